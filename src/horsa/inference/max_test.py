"""Correlations as sums over clusters, and what a max-statistic test makes of them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import scipy

from horsa.inference.design import Floats
from horsa.inference.ranked import Indices, Predictors, Ranked, ranked_sets
from horsa.inference.resampling import FEWEST_ITEMS
from horsa.inference.targets import Target
from horsa.inference.variance import SharedTypes, crossed_variance, type_variance

#: The share of studies in which a `detectable` effect is found.
POWER = 0.8

# Flipping no cluster or every cluster repeats the observed statistic, but for rounding.
_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays of predictors × targets; NaN where there is no test.

    Each cluster has a score s, its part of the correlation, and a weight w, its part of the two
    variances. If the true correlation is r, then s − r·w has mean 0.
    """

    #: The estimate, and Σs. They differ if the test holds more constant; then both must pass.
    rho: Floats
    total: Floats
    #: Σs² with all variance that clusters share, Σs·w and Σw².
    ss: Floats
    sw: Floats
    ww: Floats
    #: The part of `ss` that flips do not imitate, and its degrees of freedom.
    crossed: Floats
    df: Floats

    @classmethod
    def untested(cls, shape: tuple[int, int]) -> Self:
        return cls(*np.full((len(fields(cls)), *shape), np.nan))

    def __getitem__(self, cells: Any) -> Self:
        return type(self)(*(getattr(self, one.name)[cells] for one in fields(self)))

    def fill(self, ranked: Ranked, predictors: Predictors, targets: Sequence[Target]) -> None:
        """Fill in one set's cells."""
        x, y, starts = ranked.unexplained(ranked.x), ranked.unexplained(ranked.y), ranked.starts
        crossed, q = crossed_variance(ranked, predictors, targets), np.add.reduceat(x**2, starts, 1)
        shared = crossed.variance.T
        if (types := targets[ranked.targets[0]].clusters.grouping.types) is not None:
            of = SharedTypes(types[:, ranked.rows], ranked.clusters)
            shared = shared + type_variance(of.covariance(np.nan_to_num(y)), of.exposure(x))
        for k, target in enumerate(ranked.targets):
            cells = ranked.predictors, target
            s = np.add.reduceat(x * y[k], starts, axis=1)
            w = (q + np.add.reduceat(y[k] ** 2, starts)) / 2
            self.rho[cells] = self.total[cells] = s.sum(axis=1)
            self.ss[cells] = np.vecdot(s, s) + shared[k]
            self.sw[cells], self.ww[cells] = np.vecdot(s, w), np.vecdot(w, w)
        self.crossed[ranked.cells] = crossed.variance
        with np.errstate(divide="ignore", invalid="ignore"):
            self.df[ranked.cells] = self.ss[ranked.cells] ** 2 / crossed.doubt

    @property
    def statistic(self) -> Floats:
        """The size of each studentised score, on the scale of a variance that is known."""
        size = np.minimum(np.abs(self.rho), np.abs(self.total)) * (self.rho * self.total >= 0)
        t = size / np.sqrt(np.maximum(self.ss, 1e-20))
        known = scipy.stats.norm.isf(scipy.stats.t.sf(t, self.df))
        return np.where(np.isfinite(self.df), known, t)

    def threshold(self, critical: Floats | float) -> Floats:
        """Turn a critical value of `statistic` into each one of a studentised score."""
        wider = scipy.stats.t.isf(scipy.stats.norm.sf(critical), self.df)
        return np.where(np.isfinite(self.df), wider, critical)

    def interval(self, critical: Floats | float) -> tuple[Floats, Floats]:
        """Return the correlations that a test with this critical value does not reject."""
        square = self.threshold(critical) ** 2
        ends = [end for rho in (self.rho, self.total) for end in self._around(rho, square)]
        untested = np.isnan(self.rho + self.total + square)
        low, high = np.maximum(np.min(ends, axis=0), -1), np.minimum(np.max(ends, axis=0), 1)
        return np.where(untested, np.nan, low), np.where(untested, np.nan, high)

    def _around(self, rho: Floats, square: Floats) -> tuple[Floats, Floats]:
        # Solve (ρ − r)² = c² Σ(s − r·w)² for the step from ρ to r, as in Fieller's interval.
        variance = np.maximum(self.ss - 2 * rho * self.sw + rho**2 * self.ww, 0)
        a, b, c = 1 - square * self.ww, square * (self.sw - rho * self.ww), square * variance
        with np.errstate(invalid="ignore", divide="ignore"):
            root = np.sqrt(b**2 + a * c)
            # Too few clusters may leave a side without a root, and so without an end.
            down, up = (np.where(part > 0, c / part, np.inf) for part in (root - b, root + b))
        return rho - down, rho + up


def scores(predictors: Predictors, targets: Sequence[Target], *, ranked: bool = True) -> Scores:
    """Return the scores of the correlations of ranks, or else of values."""
    found = Scores.untested((len(predictors), len(targets)))
    for one in ranked_sets(predictors, targets, ranked=ranked):
        if one.distinct >= FEWEST_ITEMS:
            found.fill(one, predictors, targets)
    return found


@dataclass(frozen=True, eq=False)
class MaxTest:
    """The outcome of a max-statistic test of one family."""

    scores: Scores
    #: Targets × resamples, in rising order: the largest absolute statistic of the family.
    maxima: Floats
    #: Σs, Σs², Σs·q and Σq², each predictors × targets × some flips; q is a cluster's part of x².
    flipped: Floats

    @property
    def p(self) -> Floats:
        """Two-sided, and corrected over each target's predictors."""
        count, statistic = self.maxima.shape[1], self.scores.statistic
        p = np.empty(statistic.shape)
        for target, maxima in enumerate(self.maxima):
            weaker = np.searchsorted(maxima, statistic[:, target] - _TIE)
            p[:, target] = (count - weaker + 1) / (count + 1)
        return np.where(np.isnan(statistic), np.nan, p)

    def critical(self, alpha: float) -> Floats:
        """Return what each target's statistics must exceed for p < alpha; NaN if none can."""
        count = self.maxima.shape[1]
        passing = np.count_nonzero(np.arange(1, count + 1) / (count + 1) < alpha)
        return self.maxima[:, -passing] + _TIE if passing else np.full(len(self.maxima), np.nan)

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        """Return simultaneous intervals, which exclude 0 exactly where p < alpha."""
        return self.scores.interval(self.critical(alpha))

    def detectable(self, alpha: float, predictors: Indices, target: int) -> float:
        """Return the true ρ at which one of these passes with `POWER`; NaN if none is enough."""
        # Each flip is a study without a link. Plant one: the target becomes √(1 − r²)·y + r·x.
        s, ss, sq, qq = self.flipped[:, predictors, target]
        own = self.scores[predictors, target, np.newaxis]
        critical = own.threshold(self.critical(alpha)[target])

        def is_enough(r: float) -> bool:
            rest = np.sqrt(1 - r**2)
            variance = np.maximum(rest**2 * ss + 2 * rest * r * sq + r**2 * qq, 0) + own.crossed
            passes = rest * s + r > critical * np.sqrt(variance)
            return bool(np.mean(passes[~np.isnan(s)]) >= POWER)

        sizes = np.arange(1000) / 1000
        place = bisect_left(sizes, True, key=is_enough)
        return float(sizes[place]) if place < len(sizes) else np.nan
