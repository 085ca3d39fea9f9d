"""Measure the third order's false positives, coverage and power on seeded, simulated studies.

For real agreement, see error_rates.py.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from horsa.corpus.sample import take_sample
from horsa.data.variables import ItemTable
from horsa.inference.correlation import (
    estimate,
    within_few_groups,
    without_controls,
)
from horsa.inference.findings import bound
from horsa.inference.gain import cross_validate
from horsa.inference.options import AnalysisOptions
from horsa.inference.ranked import Predictor, Predictors
from horsa.inference.resampling import Resampling
from horsa.inference.sample import FEWEST_GROUPS
from horsa.inference.sign_flips import max_test
from horsa.inference.targets import Target, make_targets

ALPHA = 0.05
LAYERS = 12
POPULATION = 100_000
RESAMPLES = 200
DEFAULTS = AnalysisOptions()

Study = tuple[Predictors, Target]


@dataclass(frozen=True, kw_only=True)
class World:
    """Where simulated studies come from: 66 pairs that share 12 layers, and one target."""

    n: int
    documents: int = 0
    unequal: bool = False
    #: The share of each variable's noise that belongs to its document.
    icc: float = 0.1
    #: Whether agreement and the target both depend on length, along different curves.
    length: bool = True
    #: The correlation of the target's noise with that of the first pair.
    effect: float = 0.0
    #: Draw new sentences from the same documents, as the rule for few documents assumes.
    same_documents: bool = False

    def draw(self, rng: np.random.Generator) -> Study:
        of_documents = np.random.default_rng(0) if self.same_documents else rng
        sizes = np.ones(max(self.documents, 1))
        if self.unequal:
            sizes = np.resize(np.geomspace(1, 6, 20), len(sizes))
        document = np.searchsorted(sizes.cumsum() / sizes.sum(), (np.arange(self.n) + 0.5) / self.n)
        icc = self.icc if self.documents else 0.0

        def noise(rows: int) -> np.ndarray:
            shared = of_documents.normal(size=(rows, len(sizes)))[:, document]
            return np.sqrt(icc) * shared + np.sqrt(1 - icc) * rng.normal(size=(rows, self.n))

        a, b = np.array(list(combinations(range(LAYERS), 2))).T
        layers = noise(LAYERS)
        pairs = 0.6 * layers[a] + 0.6 * layers[b] + np.sqrt(0.28) * noise(len(a))
        target = self.effect * pairs[0] + np.sqrt(1 - self.effect**2) * noise(1)[0]
        n_words = np.ceil(rng.gamma(4, 5, self.n)) + 1
        if self.length:
            # As in real data, both are noisier for short sentences.
            spread = np.sqrt(20 / n_words)
            pairs = pairs * spread + np.linspace(1, 4, len(a))[:, None] * np.log(n_words)
            target = target * spread + 20 / n_words
        columns = {"n_words": n_words, "target": target}
        columns |= dict(zip(("word_length", "log_frequency"), noise(2), strict=True))
        if self.documents:
            columns["document"] = document
        return _study([Predictor(str(k), values) for k, values in enumerate(pairs)], columns)

    def population(self) -> "World":
        """Return the world of one study so large that its correlations are the true ones."""
        new_documents = self.documents and not self.same_documents
        documents = POPULATION // 10 if new_documents else self.documents
        return replace(self, n=POPULATION, documents=documents)


def _study(pairs: Predictors, columns: dict) -> Study:
    table = pd.DataFrame(columns)
    table["sentence_id"] = table["text"] = table.index.astype("str")
    (target,) = make_targets(
        take_sample(ItemTable.describe("sentence", table)), ["target"], DEFAULTS
    )
    return pairs, target


CORPORA = {
    "30 sentences": World(n=30),
    "400 sentences": World(n=400),
    "80 sentences, 12 documents": World(n=80, documents=12),
    "400 sentences, 20 documents": World(n=400, documents=20),
    "2,368 sentences, 40 unequal documents": World(n=2368, documents=40, unequal=True),
    "80 sentences, 2 documents": World(n=80, documents=2),
    "1,200 sentences, 4 documents": World(n=1200, documents=4),
}


def _studies(draw: Callable, studies: int) -> Iterator[tuple]:
    for seed in range(studies):
        yield *draw(np.random.default_rng([7, seed])), Resampling(count=RESAMPLES, seed=seed)


def false_positives(draw: Callable, studies: int, *, partial: bool) -> pd.Series:
    """Return the share of studies in which any pair is significant, by each correction."""
    rows = []
    for pairs, target, resampling in _studies(draw, studies):
        targets = [target] if partial else without_controls([target])
        found = estimate(pairs, targets)
        tested = targets if partial else within_few_groups(targets)
        p = max_test(pairs, tested, found.rho, resampling).p
        rows.append({"maxstat": np.nanmin(p), "bonferroni": found.p.min() * len(p)})
    return (pd.DataFrame(rows) < ALPHA).mean()


def detection(world: World, studies: int) -> pd.Series:
    """Return how often the first pair and a gain are found, and the gain's coverage."""
    pairs, target = world.population().draw(np.random.default_rng(2))
    truth = cross_validate(pairs[:1], target, Resampling(count=1, seed=0), np.nan).gain
    rows = []
    for pairs, target, resampling in _studies(world.draw, studies):
        test = max_test(pairs, [target], estimate(pairs, [target]).rho, resampling)
        gain = cross_validate(pairs, target, resampling, test.critical(ALPHA).item())
        covered = gain.ci_low <= max(truth, 0) <= gain.ci_high
        rows.append({"pair": test.p[0, 0] < ALPHA, "gain": gain.ci_low > 0, "covered": covered})
    return pd.DataFrame(rows).mean()


def bounds(world: World, studies: int) -> pd.Series:
    """Return how often the simultaneous intervals and the bound hold the truth, and the power.

    The power is for a planted effect of the size that the studies without one call detectable.
    """

    def truth(world: World) -> np.ndarray:
        pairs, target = world.population().draw(np.random.default_rng(2))
        return estimate(pairs, [target]).rho

    def tests(world: World) -> Iterator:
        for pairs, target, resampling in _studies(world.draw, studies):
            rho = estimate(pairs, [target]).rho
            yield max_test(pairs, [target], rho, resampling), bound(pairs, target, rho[:, 0])

    every_pair = np.arange(LAYERS * (LAYERS - 1) // 2)
    without_effect = islice(tests(replace(world, effect=0.0)), 40)
    sizes = [test.detectable(ALPHA, every_pair, 0) for test, _ in without_effect]
    detectable = np.nanmedian(sizes)
    # The planted correlation is between noises; the partial ρ that it gives is a little smaller.
    trial = replace(world, effect=-detectable)
    planted = replace(world, effect=-min(detectable**2 / abs(truth(trial)[0, 0]), 1))
    true, rows = truth(planted), []
    for test, limit in tests(planted):
        low, high = test.interval(ALPHA)
        covered = ((low <= true) & (true <= high)).all()
        rows.append((covered, limit >= abs(true).max(), test.p[0, 0] < ALPHA))
    shares = np.mean(rows, axis=0)
    return pd.Series([detectable, *shares], index=["detectable", "intervals", "bound", "power"])


def _print_header(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def _print_row(name: str, *shares: float) -> None:
    print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def print_false_positives(studies: int) -> None:
    _print_header("no true effect", "`p_maxstat`", "`p_bonferroni`", "`partial_p_maxstat`")
    for name, world in CORPORA.items():
        plain = false_positives(replace(world, length=False).draw, studies, partial=False)
        partial = false_positives(world.draw, studies, partial=True)
        _print_row(name, *plain, partial["maxstat"])


def _planted(world: World, effect: float) -> World:
    return replace(world, effect=effect, same_documents=0 < world.documents < FEWEST_GROUPS)


def print_power(studies: int) -> None:
    _print_header("corpus: planted effect", "pair found", "gain found", "gain's interval covers")
    for name, world in CORPORA.items():
        for effect in (0.0, -0.3 if world.n > 100 else -0.5):
            found = detection(_planted(world, effect), studies)
            _print_row(f"{name}: {effect:g}".replace("-", "−"), *found)


def print_bounds(studies: int) -> None:
    _print_header("corpus: detectable", "all intervals cover", "bound covers", "found at that size")
    for name, world in CORPORA.items():
        if world.n > 30:
            detectable, *shares = bounds(_planted(world, 0), studies)
            _print_row(f"{name}: {detectable:.2f}", *shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, help="a cell (default: 200 to 1,000, by table)")
    parser.add_argument("--only", choices=["null", "power", "bounds"])
    options = parser.parse_args()
    tables = {
        "null": (1000, print_false_positives),
        "power": (200, print_power),
        "bounds": (300, print_bounds),
    }
    for name, (default, show) in tables.items():
        if options.only in (None, name):
            studies = options.studies or default
            error = 1.96 * np.sqrt(ALPHA * (1 - ALPHA) / studies)
            print(f"\n{studies:,} studies a cell: a true 5% or 95% shows within {error:.1%} of it.")
            with threadpool_limits(1):
                show(studies)


if __name__ == "__main__":
    main()
