"""Models against a group of subjects: scores, noise ceilings and their errors.

The arrays are RDMs × items × items. The same comparisons serve for whole RDMs and for single rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from horsa.inference.design import Floats
from horsa.inference.findings import ALPHA
from horsa.inference.resampling import Resampling, batches
from horsa.rsa.agreement import center, compare_rows
from horsa.rsa.kernel.ranks import midranks, ranked

#: Is told how many of how many steps are done.
Advance = Callable[[int, int], None]

_VALUES_AT_ONCE, _SPLITS = 1 << 20, 10


def _ranks(values: Floats) -> Floats:
    return midranks(ranked(values.reshape(-1, values.shape[-1]))).reshape(values.shape)


@dataclass(frozen=True, eq=False)
class Group:
    """Some subjects' and models' distances, each as RDMs × rows × distances."""

    subjects: Floats
    models: Floats
    comparison: str

    @classmethod
    def of(cls, subjects: Floats, models: Floats, comparison: str) -> "Group":
        """Put the subjects on one scale, on which a sum of them is their best guess at another."""
        if comparison == "pearson":
            sds = (centered := center(subjects)).std(axis=-1, keepdims=True)
            return cls(centered / np.where(sds > 0, sds, 1), models, comparison)
        return cls(_ranks(subjects), models, comparison)

    def _against(self, others: Floats, pairs: Iterable[Any]) -> Floats:
        """Return pairs × rows, for pairs of a subject and one of the others."""
        own, other = np.array(list(pairs), np.int64).T
        if self.comparison == "rho-a":  # the subjects are ranks already, which halves the time
            n = float(others.shape[-1])
            products = self.subjects.swapaxes(0, 1) @ _ranks(others).transpose(1, 2, 0)
            return products[:, own, other].T * 12 / (n**3 - n)
        numbers = np.column_stack([own, other + len(self.subjects)])
        return compare_rows(np.concatenate([self.subjects, others]), numbers, self.comparison).T

    def scores(self) -> Floats:
        """Return subjects × models × rows."""
        shape = len(self.subjects), len(self.models)
        return self._against(self.models, product(*map(range, shape))).reshape(*shape, -1)

    def upper(self) -> Floats:
        """Return subjects × rows: each subject against all."""
        everyone = self.subjects.sum(axis=0, keepdims=True)
        return self._against(everyone, product(range(len(self.subjects)), [0]))

    def lower(self, counts: NDArray[np.integer] | NDArray[np.bool_]) -> Floats:
        """Return, by row, the mean of each subject against the others, as often as each counts."""
        if len(members := np.flatnonzero(counts)) < 2:
            return np.full(self.subjects.shape[1], np.nan)
        counted = counts[members, None, None] * self.subjects[members]
        pairs = ((member, place) for place, member in enumerate(members))
        found = self._against(counted.sum(axis=0) - counted, pairs)
        return np.average(found, axis=0, weights=counts[members])

    def lower_without_each(self) -> Floats:
        """Return subjects × rows. Two who are left out share their others: half the work."""
        count, everyone = len(self.subjects), self.subjects.sum(axis=0)
        twos = np.array(list(combinations(range(count), 2)))
        others = everyone - self.subjects[twos[:, 0]] - self.subjects[twos[:, 1]]
        found = self._against(
            others, zip(twos.ravel(), np.arange(len(twos)).repeat(2), strict=True)
        )
        return np.array([found[twos[:, ::-1].ravel() == one].mean(axis=0) for one in range(count)])


def whole(subjects: Floats, models: Floats, comparison: str, items: Iterable[int]) -> Group:
    """Take the RDMs among some items as one row. An item has no distance to its own copy."""
    drawn = np.fromiter(items, np.intp)
    first, second = (drawn[side] for side in np.triu_indices(len(drawn), 1))
    places = (first * subjects.shape[1] + second)[first != second]
    own = (rdms.reshape(len(rdms), 1, -1).take(places, axis=2) for rdms in (subjects, models))
    return Group.of(next(own), next(own), comparison)


def bootstrap(
    subjects: Floats, models: Floats, comparison: str, resampling: Resampling, advance: Advance
) -> Floats:
    """Return resamples × (subjects drawn, items drawn, both) × (the models, the lower ceiling)."""
    count, n, _ = subjects.shape
    fixed = whole(subjects, models, comparison, range(n))
    scores = fixed.scores()[..., 0]

    def draw(number: int) -> list[Floats]:
        rng = np.random.default_rng([resampling.seed, number])
        counts = np.bincount(rng.integers(count, size=count), minlength=count)
        drawn = whole(subjects, models, comparison, np.sort(rng.integers(n, size=n)))
        new = drawn.scores()[..., 0]
        kinds = (fixed, scores, counts), (drawn, new, np.ones_like(counts)), (drawn, new, counts)
        return [np.append(often @ own / count, one.lower(often)) for one, own, often in kinds]

    draws = []
    for found in resampling.map(draw, range(resampling.count)):
        draws.append(found)
        advance(len(draws), resampling.count)
    return np.array(draws).reshape(-1, 3, len(models) + 1)


def two_factor_error(draws: Floats, subjects: int, items: int) -> Floats:
    """Return standard errors for new subjects and new items at once (Schütt et al., 2023).

    Drawing both counts the noise three times, and drawing each alone shows how much that is.
    """
    variances = [pd.DataFrame(draws[:, kind]).var().to_numpy() for kind in range(3)]
    (of_subjects, of_items, of_both), a, b = (
        variances,
        subjects / (subjects - 1),
        items / (items - 1),
    )
    corrected = a * of_subjects + b * of_items - a * b * (of_both - of_subjects - of_items)
    return np.sqrt(np.minimum(np.max([corrected, a * of_subjects, b * of_items], axis=0), of_both))


def t_test(estimate: Floats, se: Floats, df: float, sides: int) -> Floats:
    """Return p. With one side, it is for an estimate above 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where((estimate == 0) & (se == 0), 0, estimate / se)
    return sides * scipy.stats.t.sf(np.abs(t) if sides == 2 else t, df)


def with_interval(estimate: Floats, se: Floats, df: float) -> dict[str, Floats]:
    margin = scipy.stats.t.isf(ALPHA / 2, df) * se
    return {"se": se, "ci_low": estimate - margin, "ci_high": estimate + margin}


def fdr(p: Iterable[float]) -> Floats:
    """Correct as Benjamini and Hochberg do, over the values that are defined."""
    values = np.fromiter(p, float)
    if (known := ~np.isnan(values)).any():
        values[known] = scipy.stats.false_discovery_control(values[known])
    return values


def jackknife_error(replicates: Floats) -> Floats:
    return np.sqrt(len(replicates) - 1) * replicates.std(axis=0)


@dataclass(frozen=True, eq=False)
class ByItem:
    """The last axis is the items. What needs more subjects than there are is NaN."""

    #: Models × items.
    scores: Floats
    lower: Floats
    upper: Floats
    #: Subjects × models × items: the gaps without each subject.
    replicates: Floats
    #: Splits × halves × models × items: the gaps in each half of the subjects.
    halves: Floats

    @property
    def gaps(self) -> Floats:
        return self.lower - self.scores

    def p(self) -> Floats:
        """Test for a gap above the model's mean gap, since nearly every gap is above 0."""
        own, others = (one - _item_mean(one) for one in (self.gaps, self.replicates))
        return t_test(own, jackknife_error(others), len(others) - 1, sides=1)

    def reliability(self) -> Floats:
        """Return each model's mean correlation between the gaps of two halves of the subjects."""
        by_split = [pd.DataFrame(a).corrwith(pd.DataFrame(b), axis=1) for a, b in self.halves]
        return pd.DataFrame(by_split).mean().to_numpy()


def _item_mean(values: Floats) -> Floats:
    return np.ma.masked_invalid(values).mean(axis=-1, keepdims=True).filled(np.nan)


def by_item(
    subjects: Floats, models: Floats, comparison: str, resampling: Resampling, advance: Advance
) -> ByItem:
    """Compare each item's row of distances, a few items at a time."""
    count, n, _ = subjects.shape
    splits = Resampling(count=_SPLITS, seed=resampling.seed).halves(count) if count > 3 else ()

    def evaluate(part: slice) -> tuple[Floats, ...]:
        is_other = np.arange(n)[part, None] != np.arange(n)
        rows = [
            one[:, part][:, is_other].reshape(len(one), -1, n - 1) for one in (subjects, models)
        ]
        group = Group.of(rows[0], rows[1], comparison)
        scores = group.scores()
        lower, unknown = group.lower(np.ones(count, int)), np.full_like(scores, np.nan)
        upper = group.upper().mean(axis=0) if count > 1 else lower
        replicates = unknown
        if count > 2:
            without = (scores.sum(axis=0) - scores) / (count - 1)
            replicates = group.lower_without_each()[:, None] - without
        halves = [
            [group.lower(half) - scores[half].mean(axis=0) for half in (first, ~first)]
            for first in splits
        ]
        in_halves = np.array(halves) if halves else unknown[[[0, 0]]]
        return scores.mean(axis=0), lower, upper, replicates, in_halves

    parts, found = batches(n, _VALUES_AT_ONCE // (n * (count**2 // 2 + len(models)))), []
    for one in resampling.map(evaluate, parts):
        found.append(one)
        advance(len(found), len(parts))
    return ByItem(*(np.concatenate(own, axis=-1) for own in zip(*found, strict=True)))


def against_column(gaps: Floats, replicates: Floats, values: Floats) -> tuple[float, float]:
    """Return Spearman's ρ of one model's gaps with a column, and p over items and subjects."""
    both = pd.DataFrame(np.vstack([gaps, replicates]).T)[~np.isnan(gaps + values)]
    column = pd.Series(values)[both.index]
    if len(both) < 4 or column.nunique() < 2 or both[0].nunique() < 2:
        return np.nan, np.nan
    rhos = both.rank().corrwith(column.rank()).to_numpy()
    z = np.arctanh(rhos.clip(-0.999999, 0.999999))
    # The first is the variance of Fieller, Hartley and Pearson (1957).
    variances = np.array([1.06 / (len(both) - 3), jackknife_error(z[1:]) ** 2])
    df = variances.sum() ** 2 / (variances**2 / [len(both) - 3, max(len(z) - 2, 1)]).sum()
    return rhos[0], float(t_test(z[0], np.sqrt(variances.sum()), df, sides=2))
