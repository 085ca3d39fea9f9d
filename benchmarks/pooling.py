"""Measure the error rates and the power of pooling, on real agreement.

Give result folders. Each is cut into corpora, which keep their agreement, texts and controls. Their
reading times are built from simulated word times.
python benchmarks/pooling.py RESULT [RESULT ...]
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import record
from scipy import signal
from threadpoolctl import threadpool_limits
from wordfreq import zipf_frequency

import horsa
from horsa.corpus.sample import take_sample
from horsa.corpus.words import word_type
from horsa.inference.dependence import Dependence, dependence
from horsa.inference.inputs import Inputs
from horsa.inference.meta_analysis import Evidence, pool, transfer
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.inference.pooling import effects, holm
from horsa.inference.ranked import ranked_sets
from horsa.inference.targets import Target, make_targets
from horsa.study.poolable import text_keys, type_keys

ALPHA = 0.05
STUDIES_AT_ONCE = 200

#: Where each corpus starts and ends, as shares of the result's sentences.
OTHER_TEXTS = tuple((k / 5, (k + 1) / 5) for k in range(5))
SAME_TEXTS = ((0, 0.5),) * 3
SOME_TEXTS = ((0, 0.3), (0, 0.3), (0.15, 0.45), (0.35, 0.7), (0.7, 1))


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """How times arise. Sizes are standard deviations, in units of what a text gives each word."""

    corpora: tuple[tuple[float, float], ...] = OTHER_TEXTS
    #: What is left of the readers' own noise in a word's mean.
    readers: float = 0.7
    types: float = 0.45
    shares_types: bool = True
    #: The partial correlation that the first pair is given, and its SD over corpora.
    link: float = 0
    spread: float = 0


SCENARIOS = {
    "other texts, no shared effect": Scenario(shares_types=False),
    "other texts, shared word types": Scenario(),
    "three groups read the same texts": Scenario(corpora=SAME_TEXTS),
    "the same, with noisy readers": Scenario(corpora=SAME_TEXTS, readers=3),
    "five corpora share some texts": Scenario(corpora=SOME_TEXTS),
    "a link; no shared effect": Scenario(shares_types=False, link=-0.1),
    "a link; the same texts": Scenario(corpora=SAME_TEXTS, link=-0.1),
    "a link of 0 ± 0.1 by corpus": Scenario(corpora=SOME_TEXTS, spread=0.1),
}


def item_times(
    inputs: Inputs, scenario: Scenario, studies: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield studies × items for each corpus. What a text gives is the same for all its readers."""
    table, by_word = inputs.items.table, inputs.items.unit == "word"
    words = table["word" if by_word else "text"].reset_index(drop=True).str.split().explode()
    items = words.index.to_numpy()

    def drawn_for(groups: pd.Series) -> np.ndarray:
        codes, levels = pd.factorize(groups)
        return rng.normal(size=(studies, len(levels)))[:, codes]

    def noise() -> np.ndarray:
        return signal.lfilter([0.9], [1, -0.4], rng.normal(size=(studies, len(words))))

    text = noise() + 0.3 * drawn_for(table["sentence_id"].iloc[items])
    if "document" in table:
        text += 0.15 * drawn_for(table["document"].iloc[items])
    lexical = np.array(
        [0.12 * sum(map(str.isalnum, word)) - 0.2 * zipf_frequency(word, "en") for word in words]
    )
    types = words.map(word_type)
    shared = drawn_for(types)
    starts = np.flatnonzero(np.diff(items, prepend=-1))
    for _ in scenario.corpora:
        own = lexical + scenario.types * (shared if scenario.shares_types else drawn_for(types))
        spilling = signal.lfilter([1, 0.5, 0.25] if by_word else [1], [1], own)
        times = 300 + 40 * (spilling + text + scenario.readers * noise())
        yield np.add.reduceat(times, starts, axis=1) / np.bincount(items)


def part_of(inputs: Inputs, start: float, end: float) -> Inputs:
    ids = inputs.items.table["sentence_id"].unique()
    kept = ids[round(start * len(ids)) : round(end * len(ids))]
    return replace(inputs, take_sample=partial(take_sample, excluded=set(ids) - set(kept)))


def as_targets(corpus: Inputs, times: np.ndarray, links: np.ndarray) -> list[Target]:
    """Return a target for each study, with its link planted in the first pair."""
    measure = corpus.items.having("measure")[0]
    (target,) = make_targets(corpus.sample, [measure], AnalysisOptions())
    times = np.where(np.isnan(target.values), np.nan, times[:, corpus.sample.rows[0]])
    (ranked,) = ranked_sets(corpus.predictors(corpus.agreement)[:1], [target])
    noise = np.linalg.norm(ranked.design.residuals(times[:, ranked.rows]), axis=1, keepdims=True)
    times[:, ranked.rows] += links / np.sqrt(1 - links**2) * noise * ranked.unexplained(ranked.x)
    return [replace(target, name=str(study), values=own) for study, own in enumerate(times)]


def simulated(inputs: Inputs, scenario: Scenario, studies: int, seed: int) -> Evidence:
    """Return many studies as one, in which they are the targets."""
    rng, tables, errors = np.random.default_rng([13, seed]), [], []
    each = zip(scenario.corpora, item_times(inputs, scenario, studies, rng), strict=True)
    for number, (span, times) in enumerate(each):
        corpus = part_of(inputs, *span)
        targets = as_targets(
            corpus, times, rng.normal(scenario.link, scenario.spread, (studies, 1))
        )
        pairs = corpus.predictors(corpus.agreement)
        table, own = effects(pairs, targets, text_keys(corpus), type_keys(corpus))
        tables.append(table.assign(corpus=str(number), family=AGREEMENT, model="M", kind="pair"))
        errors.append(own)
    every = pd.concat(tables, ignore_index=True)
    return Evidence(every, dependence(errors))


def as_independent(evidence: Evidence) -> Evidence:
    codes, corpora = pd.factorize(evidence.effects["corpus"])
    apart = np.eye(len(corpora))
    return replace(evidence, dependence=Dependence(apart[codes], apart))


def passing(pooled: pd.DataFrame) -> float:
    """The studies were pooled as one, so Holm's correction is made here, for each."""
    studies = pooled[pooled["method"] == "common"].groupby("target")["p"]
    return np.mean([holm(p.to_numpy()).min() < ALPHA for _, p in studies])


def outcomes(evidence: Evidence, truth: float) -> dict[str, float]:
    """Return the share of studies in which each thing happens."""
    pooled = pool(evidence)
    first = pooled[(pooled["predictor"] == pooled["predictor"][0]) & (pooled["lag"] == 0)]
    covers = ((first["ci_low"] <= truth) & (truth <= first["ci_high"])).groupby(first["method"])
    return {
        "taken as independent": passing(pool(as_independent(evidence))),
        "a link passes": passing(pooled),
        "transfer passes": np.mean(transfer(evidence)["p"] < ALPHA),
        "Q passes": np.mean(first["p_q"] < ALPHA),
        **{f"{method} covers": share for method, share in covers.mean().items()},
    }


def rates(inputs: Inputs, scenario: Scenario, studies: int) -> pd.Series:
    sizes, found = np.diff([*range(0, studies, STUDIES_AT_ONCE), studies]), []
    for seed, size in enumerate(sizes):
        evidence = simulated(inputs, scenario, size, seed)
        first = evidence.effects["predictor"][0]
        own = evidence.effects[evidence.effects["predictor"] == first].query("lag == 0")
        # Ranks weaken a planted link a little, so its true size is what corpora give on average.
        truth = own["partial_rho"].mean() if scenario.link else 0
        found.append(outcomes(evidence, truth))
    return pd.DataFrame(found).apply(np.average, weights=sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--studies", type=int, default=600)
    options = parser.parse_args()
    warnings.simplefilter("ignore", horsa.HorsaWarning)
    error = 1.96 * np.sqrt(ALPHA * (1 - ALPHA) / options.studies)
    print(f"{options.studies:,} studies a row: a true 5% shows within {error:.1%} of it.")
    for folder in options.results:
        inputs = horsa.load(folder).inputs()
        title = f"{len(inputs.items.table):,} {inputs.items.unit}s, {len(inputs.pairs)} pairs"
        for name, scenario in SCENARIOS.items():
            with threadpool_limits(1):
                found = rates(inputs, scenario, options.studies)
            record({"corpora": title, "scenario": name}, studies=options.studies, **found)


if __name__ == "__main__":
    main()
