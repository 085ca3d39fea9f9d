"""Measure false findings and power on real agreement, with simulated times.

    python benchmarks/error_rates.py CORPUS MODEL [--unit word] [--predictor NAME ...]

The corpus's texts, its default controls and the model's agreement are kept. The times are drawn
anew for each study, from effects that owe nothing to the predictor, or with one planted link. A
predictor is agreement, a readout, or word_senses for a column that is constant within word types.
"""

import argparse
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from measuring import record
from scipy import signal, stats
from scipy.special import expit
from threadpoolctl import threadpool_limits
from wordfreq import zipf_frequency

import horsa
from horsa.corpus.words import describe_words
from horsa.data.layers import Vectors
from horsa.data.variables import ItemTable
from horsa.inference import max_test as max_test_module
from horsa.inference.correlation import estimate
from horsa.inference.inputs import Inputs, fold_table, in_sds
from horsa.inference.options import AGREEMENT, AnalysisOptions
from horsa.inference.ranked import Predictor, Ranked, ranked_sets
from horsa.inference.resampling import Resampling
from horsa.inference.sign_flips import max_test
from horsa.inference.variance import Crossed
from horsa.rsa.agreement import cut_into_folds, reference_items
from horsa.rsa.second_order import SecondOrder
from horsa.runtime.work import Work

ALPHA, RESAMPLES = 0.05, 199
TARGET = "time"
_AT_ONCE = 10

Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class Real:
    """A finished study, its words (with `zipf` and `surprisal`), and one layer's vectors."""

    inputs: Inputs
    words: pd.DataFrame
    vectors: np.ndarray
    family: str = AGREEMENT

    @classmethod
    def of(
        cls, corpus: horsa.Corpus, model: str, unit: str, surprisal: str, family: str = AGREEMENT
    ) -> "Real":
        result = horsa.run(
            corpus,
            {"M": model},
            unit=unit,
            features=["log_frequency"],
            surprisal=surprisal,
            resamples=0,
            predictors=[family],
        )
        items = corpus.items(unit)
        words = describe_words(items.words[["word", "sentence_id", "position", "passage"]])
        words["zipf"] = [zipf_frequency(word, "en") for word in words["word"]]
        as_read = {
            "context": items.context,
            "word_boundary": result.provenance.features["surprisal"].word_boundary,
        }
        bits = horsa.score(corpus, {"S": surprisal}, **as_read)["S:surprisal"]
        layers = list(horsa.encode(corpus, model, unit=unit).values())
        return cls(result.inputs(), words.assign(surprisal=np.nan_to_num(bits)), layers[-2], family)

    @property
    def n(self) -> int:
        return len(self.inputs.items.table)

    @cached_property
    def item_of(self) -> np.ndarray:
        key = self.inputs.items.id
        return pd.Index(self.inputs.items.table[key]).get_indexer(self.words[key])

    def per_item(self, times: np.ndarray) -> np.ndarray:
        """Average readers × words over each item's words."""
        starts = np.flatnonzero(np.diff(self.item_of, prepend=-1))
        return np.add.reduceat(np.atleast_2d(times), starts, axis=1) / np.bincount(self.item_of)

    def effects(self, column: str, rng: Rng) -> np.ndarray:
        codes, levels = pd.factorize(self.words[column])
        return rng.normal(size=len(levels))[codes]

    @cached_property
    def clusters(self) -> np.ndarray:
        table = self.inputs.items.table
        name = "passage" if self.inputs.items.unit == "word" else "document"
        return pd.factorize(table.get(name, table.index))[0]

    @cached_property
    def link(self) -> np.ndarray:
        """What the controls leave of the middle pair's ranks, with an SD of 1."""
        inputs = with_times(self.inputs, [np.arange(self.n, dtype=float)[np.newaxis]])
        pairs = [one for one in inputs.family(self.family) if one.lag == 0]
        pairs = [one for one in pairs if _is_judged(one, self.family)]
        (ranked,) = ranked_sets([pairs[len(pairs) // 2]], inputs.targets(["t0"], AnalysisOptions()))
        link = np.zeros(self.n)
        link[inputs.sample.rows[0, ranked.rows]] = stats.zscore(ranked.unexplained(ranked.x)[0])
        return link


def with_times(inputs: Inputs, studies: list[np.ndarray]) -> Inputs:
    """Give each study a column. Its times are readers × items."""
    items, names = inputs.items, [f"t{k}" for k in range(len(studies))]
    table = items.table.drop(columns=items.having("measure"))
    means = {name: times.mean(axis=0) for name, times in zip(names, studies, strict=True)}
    features = {name: {} for name in items.having("feature")}
    readers, n = studies[0].shape
    readings = {"reader": np.arange(readers).repeat(n), items.id: np.tile(table[items.id], readers)}
    readings |= {name: times.ravel() for name, times in zip(names, studies, strict=True)}
    described = ItemTable.describe(items.unit, table.assign(**means), features=features)
    return replace(inputs, items=described, readings=pd.DataFrame(readings))


def _is_judged(predictor: Predictor, family: str) -> bool:
    """Features are corrected for along with agreement, but are no finding of it."""
    return family != AGREEMENT or predictor.column is None


def passing(
    inputs: Inputs, studies: list[np.ndarray], seed: int, name: str = AGREEMENT
) -> np.ndarray:
    """Tell for each study whether some pair passes, in the family that a run tests."""
    inputs = with_times(inputs, studies)
    targets = inputs.targets([f"t{k}" for k in range(len(studies))], AnalysisOptions())
    family = inputs.family(name)
    rho = estimate(family, targets).rho
    p = max_test(family, targets, rho, Resampling(count=RESAMPLES, seed=seed)).p
    return np.nanmin(p[[_is_judged(one, name) for one in family]], axis=0) <= ALPHA


# Times as they arise. Each function returns readers × items.


def _expected(real: Real) -> np.ndarray:
    words = real.words
    return (
        300 + 18 * words["word_length"] - 25 * words["zipf"] + 5 * words["surprisal"]
    ).to_numpy()


def linear(real: Real, rng: Rng, readers: int = 1) -> np.ndarray:
    noise = rng.normal(0, 55 * np.sqrt(readers), (readers, len(real.words)))
    return real.per_item(_expected(real) + rng.normal(0, 45, len(real.words)) + noise)


def repeated(real: Real, rng: Rng) -> np.ndarray:
    return linear(real, rng) - real.per_item(25 * np.log1p(real.words["repetitions"].to_numpy()))


def curved(real: Real, rng: Rng, power: float) -> np.ndarray:
    """Times follow a curve of surprisal too, which spills over."""
    curve = stats.zscore(real.words["surprisal"].to_numpy().clip(0) ** power)
    return linear(real, rng) + real.per_item(signal.lfilter([25, 12], [1], curve))


def total(real: Real, rng: Rng) -> np.ndarray:
    return linear(real, rng) * np.bincount(real.item_of)


def log_total(real: Real, rng: Rng) -> np.ndarray:
    return np.log(np.maximum(total(real, rng), 1))


def skipping(real: Real, rng: Rng) -> np.ndarray:
    """Twelve readers differ in speed, have log-normal fixations, and skip easy words."""
    letters, zipf, bits = real.words[["word_length", "zipf", "surprisal"]].to_numpy().T
    speed = rng.normal(0, 0.2, (12, 1))
    times = rng.lognormal(5.5 + 0.03 * letters - 0.05 * zipf + 0.012 * bits + speed, 0.45)
    fixated = rng.random(times.shape) < expit(0.35 * letters - 0.2 * zipf + 0.03 * bits)
    return real.per_item(times * fixated)


def in_context(real: Real, rng: Rng) -> np.ndarray:
    """Types and passages have effects of their own, which spill over, and attention drifts."""
    own = _expected(real) + 25 * real.effects("word_type", rng)
    drift = signal.lfilter([45], [1, -0.6], rng.normal(size=len(own)))
    is_last = real.words["sentence_id"] != real.words["sentence_id"].shift(-1)
    spilled = signal.lfilter([0.6, 0.3, 0.1], [1], own) + 100 * is_last.to_numpy()
    return real.per_item(spilled + 20 * real.effects("passage", rng) + drift)


def own_slopes(real: Real, rng: Rng, readers: int) -> np.ndarray:
    """Each reader has a link, of mean 0. Its SD is twice the standard error of the study's."""
    times = linear(real, rng, readers)
    size = 2 * _noise_sd(real, times) / np.sqrt(real.n)
    return times + rng.normal(0, size, (readers, 1)) * real.link


def planted(real: Real, rng: Rng, readers: int) -> np.ndarray:
    """Every reader has a link of four standard errors."""
    times = linear(real, rng, readers)
    return times - 4 * _noise_sd(real, times) / np.sqrt(real.n) * real.link


def _noise_sd(real: Real, times: np.ndarray) -> float:
    return (times.mean(axis=0) - real.per_item(_expected(real))).std()


def on_real_agreement(draw: Callable, real: Real, studies: int) -> Iterator[bool]:
    for start in range(0, studies, _AT_ONCE):
        own = range(start, min(start + _AT_ONCE, studies))
        times = [draw(real, np.random.default_rng(k)) for k in own]
        yield from passing(real.inputs, times, start, real.family)


# Layers that encode the target. By symmetry, agreement has no link with it.


def coin(real: Real, rng: Rng) -> np.ndarray:
    return rng.choice([-1.0, 1.0], real.n)


def normal(real: Real, rng: Rng) -> np.ndarray:
    return rng.normal(size=real.n)


def by_cluster(real: Real, rng: Rng) -> np.ndarray:
    return np.sqrt(0.3) * normal(real, rng)[real.clusters] + np.sqrt(0.7) * normal(real, rng)


def encoding_layers(
    draw: Callable, real: Real, studies: int, *, size: float = 0.2, sample: int | None = None
) -> Iterator[bool]:
    """The second layer is the first, with one more dimension that holds the target."""
    first = np.column_stack([real.vectors, np.zeros(real.n)])
    spread = size * np.sqrt(real.vectors.var(axis=0).sum())
    order, key = SecondOrder(work=Work(cache=False, threads=1)), real.inputs.items.id
    for seed in range(studies):
        target = draw(real, np.random.default_rng(seed))
        layers = {"a": first, "b": np.column_stack([real.vectors, spread * target])}
        references = reference_items(real.n, sample, seed)
        (found,) = order.agreement(
            [order.prepare({k: Vectors(v, "euclidean") for k, v in layers.items()}, "none")],
            [("a", "b")],
            comparison="tau-a",
            references=references,
            folds=cut_into_folds(references, real.clusters, seed),
        )
        values = found["agreement"][:, 0]
        folds = {(AGREEMENT, 0, "a-b"): in_sds(found["agreement_by_fold"][:, 0], values)}
        agreement = real.inputs.agreement[[key]].assign(**{"a-b": values})
        items = real.inputs.items
        plain = {name: one for name, one in items.variables.items() if one.role != "feature"}
        inputs = replace(
            real.inputs,
            items=replace(items, variables=plain),
            agreement=agreement,
            reference_folds=fold_table(folds),
        )
        yield from passing(inputs, [target[np.newaxis]], seed)


_times = partial(partial, on_real_agreement)
_layers = partial(partial, encoding_layers)
NULLS = {
    "length, frequency and surprisal": _times(linear),
    "the same and repetition": _times(repeated),
    "surprisal squared": _times(partial(curved, power=2)),
    "the root of surprisal": _times(partial(curved, power=0.5)),
    "a total per sentence": _times(total),
    "the logarithm of a total": _times(log_total),
    "log-normal with skips": _times(skipping),
    "word types, spillover, wrap-up, passages and drift": _times(in_context),
    "4 readers with slopes of their own": _times(partial(own_slopes, readers=4)),
    "12 readers with slopes of their own": _times(partial(own_slopes, readers=12)),
    "a layer encodes a coin": _layers(coin),
    "a layer encodes a normal target": _layers(normal),
    "a layer encodes a target that documents share": _layers(by_cluster),
    "a layer encodes a coin, --sample 50": _layers(coin, sample=50),
}
LINKS = {
    "planted, means only": _times(partial(planted, readers=1)),
    "planted, 4 readers": _times(partial(planted, readers=4)),
    "planted, 12 readers": _times(partial(planted, readers=12)),
}


def _no_variance(ranked: Ranked, *_: object) -> Crossed:
    return Crossed(*np.zeros((2, len(ranked.x), len(ranked.y))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("model")
    parser.add_argument("--unit", default="sentence")
    parser.add_argument("--predictor", nargs="+", default=[AGREEMENT])
    parser.add_argument("--first-sentences", type=int)
    parser.add_argument("--surprisal", default="openai-community/gpt2")
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--only", default="", help="a pattern for the names of the rows")
    parser.add_argument(
        "--uncrossed",
        action="store_true",
        help="leave out references, readers and types",
    )
    options = parser.parse_args()
    if options.uncrossed:
        max_test_module.crossed_variance = _no_variance
    warnings.simplefilter("ignore", horsa.HorsaWarning)
    corpus = horsa.read_corpus(options.corpus, first_sentences=options.first_sentences)
    for family in options.predictor:
        real = Real.of(corpus, options.model, options.unit, options.surprisal, family)
        unfit = ["total"] * (options.unit == "word") + ["layer"] * (family != AGREEMENT)
        tested = family + ", uncrossed" * options.uncrossed
        for name, simulate in (NULLS | LINKS).items():
            if re.search(options.only, name) and not any(word in name for word in unfit):
                with threadpool_limits(1):
                    share = np.mean(list(simulate(real, options.studies)))
                key = {"corpus": corpus.name, "unit": options.unit, "model": options.model}
                key |= {"predictor": tested, "times": name}
                record(key, studies=options.studies, found=share)


if __name__ == "__main__":
    main()
