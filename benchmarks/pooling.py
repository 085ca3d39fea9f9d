"""Measure the error rates and the power of pooling five corpora, on real agreement.

Give result folders that share a model. They are cut into five corpora, which keep their agreement,
texts and controls. Reading times are built from simulated word times, as in word_times.py.
Run it from the repository's root: python -m benchmarks.pooling RESULT [RESULT ...]
"""

import argparse
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.word_times import Null, skipping, word_table, wrap_up
from threadpoolctl import threadpool_limits

import horsa
from horsa.data.variables import ItemTable
from horsa.inference.correlation import estimate
from horsa.inference.effects import effects
from horsa.inference.options import AnalysisOptions
from horsa.inference.pooling import Estimate, common_effect, holm
from horsa.inference.ranked import Predictor, ranked_sets
from horsa.inference.resampling import Resampling
from horsa.inference.sample import take_sample
from horsa.inference.sign_flips import max_test
from horsa.inference.synthesis import synthesize
from horsa.inference.targets import Target, make_targets

ALPHA, CORPORA = 0.05, 5
KEPT = ["sentence_id", "text", "n_words", "word_length", "log_frequency", "document"]


@dataclass(frozen=True)
class Corpus:
    sentences: pd.DataFrame
    #: A row per sentence, and a column per pair.
    agreement: pd.DataFrame


@dataclass(frozen=True)
class Scenario:
    null: Null = wrap_up
    #: The partial correlation that the first pair is given, and its SD over corpora.
    link: float = 0
    spread: float = 0
    #: Cut each corpus into so many documents, which differ in their times.
    documents: int | None = None


SCENARIOS = {
    "no link": Scenario(),
    "no link; skips, 12 readers": Scenario(null=skipping),
    "no link; 10 documents each": Scenario(documents=10),
    "one pair at −0.12": Scenario(link=-0.12),
    "one pair at 0 ± 0.1 by corpus": Scenario(spread=0.1),
}


def cut_into_corpora(results: Sequence[horsa.Result]) -> list[Corpus]:
    """Halve the largest until there are five."""
    pairs = [p for p in results[0].pairs["pair"] if all(p in r.agreement for r in results)]
    parts = [Corpus(r.sentences.filter(KEPT), r.agreement[pairs]) for r in results]
    while len(parts) < CORPORA:
        *parts, largest = sorted(parts, key=lambda part: len(part.sentences))
        for rows in np.array_split(np.arange(len(largest.sentences)), 2):
            tables = largest.sentences, largest.agreement
            parts.append(Corpus(*(table.iloc[rows].reset_index(drop=True) for table in tables)))
    return parts


def simulated_targets(
    corpus: Corpus, scenario: Scenario, studies: int, rng: np.random.Generator
) -> list[Target]:
    """Return one target for each study: the sentences' mean times per word."""
    sentences, words = corpus.sentences, word_table(corpus.sentences["text"])
    sums = [np.bincount(words["sentence"], scenario.null(words, rng)) for _ in range(studies)]
    times = np.array(sums) / sentences["n_words"].to_numpy()
    if scenario.documents:
        document = np.arange(len(sentences)) * scenario.documents // len(sentences)
        sentences = sentences.assign(document=document.astype(str))
        times *= rng.lognormal(0, 0.07, (studies, scenario.documents))[:, document]
    table = ItemTable.describe("sentence", sentences.assign(time=times[0]))
    (target,) = make_targets(take_sample(table), ["time"], AnalysisOptions())

    first = Predictor("first", corpus.agreement.iloc[:, 0].to_numpy())
    (ranked,) = ranked_sets([first], [target])
    links = rng.normal(scenario.link, scenario.spread, (studies, 1))
    noise = np.linalg.norm(ranked.design.residuals(times[:, ranked.rows]), axis=1, keepdims=True)
    times[:, ranked.rows] += links / np.sqrt(1 - links**2) * noise * ranked.unexplained(ranked.x)
    return [replace(target, name=str(study), values=own) for study, own in enumerate(times)]


def rates(corpora: Sequence[Corpus], scenario: Scenario, studies: int) -> pd.Series:
    """Return the share of studies in which each thing happens."""
    rng, parts, alone = np.random.default_rng(13), [], []
    for number, corpus in enumerate(corpora):
        pairs = [Predictor(name, column.to_numpy()) for name, column in corpus.agreement.items()]
        targets = simulated_targets(corpus, scenario, studies, rng)
        parts.append(effects(pairs, targets).assign(corpus=str(number), model="M", kind="pair"))
        if scenario.link:
            test = max_test(
                pairs, targets, estimate(pairs, targets).rho, Resampling(count=199, seed=0)
            )
            alone.append(np.mean(np.nanmin(test.p, axis=0) <= ALPHA))
    every, first = pd.concat(parts), corpora[0].agreement.columns[0]
    # Ranks weaken a planted link a little, so its true size is what the corpora give on average.
    truth = every.query("predictor == @first")["partial_rho"].mean() if scenario.link else 0
    # One call pools all the studies, as its targets. So Holm's correction is made here, for each.
    tables = synthesize(every, equivalence=0.1)
    pooled = tables["pooled"]
    own = pooled[pooled["predictor"] == first]
    covers = ((own["ci_low"] <= truth) & (truth <= own["ci_high"])).groupby(own["method"]).mean()
    z, se = (every[name].to_numpy().reshape(CORPORA, -1) for name in ("fisher_z", "se"))
    textbook = common_effect(Estimate(z, se, np.full(z.shape, np.inf)))

    def holds(p: np.ndarray) -> float:
        return np.mean([holm(study).min() < ALPHA for study in p.reshape(studies, -1)])

    return pd.Series(
        {
            "holds": holds(pooled.loc[pooled["method"] == "common", "p"].to_numpy()),
            "holds, weights taken as known": holds(textbook.p),
            "best corpus alone": max(alone, default=np.nan),
            "transfer passes": (tables["transfer"]["p"] < ALPHA).mean(),
            **{f"{method} covers": share for method, share in covers.items()},
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--studies", type=int, default=2000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", horsa.HorsaWarning)
    corpora = cut_into_corpora([horsa.load(folder) for folder in options.results])
    sizes = ", ".join(str(len(corpus.sentences)) for corpus in corpora)
    error = 1.96 * np.sqrt(ALPHA * (1 - ALPHA) / options.studies)
    print(f"Corpora of {sizes} sentences, with {corpora[0].agreement.shape[1]} pairs.")
    print(f"{options.studies:,} studies a row: a true 5% shows within {error:.1%} of it.\n")
    for number, (name, scenario) in enumerate(SCENARIOS.items()):
        with threadpool_limits(1):
            found = rates(corpora, scenario, options.studies)
        if not number:
            print(f"| | {' | '.join(found.index)} |\n|{' --- |' * (len(found) + 1)}")
        cells = ("" if np.isnan(rate) else f"{rate:.1%}" for rate in found)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
