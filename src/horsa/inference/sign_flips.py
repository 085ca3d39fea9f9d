"""The max-statistic test: is a predictor stronger than the best of all would be by chance?

The target's residuals are randomised as in Freedman and Lane's test, by flipping the sign of whole
clusters. Shuffling them would need clusters of one size, and residuals of one spread, which real
ones lack. The statistic is studentised over the clusters for the same reason. Flips undo what a
type shares across clusters, so each resample draws that anew.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from horsa.inference.design import Floats
from horsa.inference.max_test import MaxTest, Scores
from horsa.inference.ranked import NOTHING_LEFT, Predictors, Ranked, ranked_sets
from horsa.inference.resampling import Resampling, batches
from horsa.inference.sample import Labels
from horsa.inference.targets import Target
from horsa.inference.variance import SharedTypes, type_variance
from horsa.rsa.kernel.simd import compiled

_FLIPS_AT_ONCE = 125
_FLIPPED_VALUES = 8_000_000  # for each thread
# Enough to tell the power, which is averaged over the predictors too.
_FLIPS_KEPT = 50
# Up to so many pairs within clusters, per item, one product beats one for each cluster.
_FEW_PAIRS = 2


def max_test(
    predictors: Predictors, targets: Sequence[Target], rho: Floats, resampling: Resampling
) -> MaxTest:
    """Test each target's predictors as one family. Those whose `rho` is NaN take no part."""
    (test,) = max_tests(predictors, [slice(None)], targets, rho, resampling)
    return test


def max_tests(
    predictors: Predictors,
    families: Sequence[slice],
    targets: Sequence[Target],
    rho: Floats,
    resampling: Resampling,
) -> list[MaxTest]:
    """Test several families apart. They share the flipped targets, which are most of the work."""
    family_of = np.full(len(predictors), -1)
    for number, family in enumerate(families):
        family_of[family] = number
    scores = Scores.untested(rho.shape)
    first = slice(0, min(resampling.count, _FLIPS_KEPT))
    kept = np.full((4, *rho.shape, first.stop), np.nan)
    strongest = np.zeros((len(families), len(targets), resampling.count))
    sets = ranked_sets(predictors, targets) if resampling.count else ()

    def prepare(ranked: Ranked) -> _Flips:
        scores.fill(ranked, predictors, targets)
        return _Flips(ranked, targets[ranked.targets[0]], resampling)

    testable_sets = (ranked for ranked in sets if resampling.applies_to(ranked.distinct))
    for flips in resampling.ahead(prepare, testable_sets):
        ranked, q = flips.ranked, flips.q
        parts = batches(resampling.count, min(_FLIPS_AT_ONCE, _FLIPPED_VALUES // len(ranked.rows)))
        # Given the length, a sum mostly has the ranks of its mean.
        alike: dict[bytes, list[int]] = defaultdict(list)
        for place, ranks in enumerate(ranked.y):
            alike[ranks.tobytes()].append(place)
        for places in alike.values():
            residuals, own = ranked.unexplained(ranked.y[places[:1]])[0], ranked.targets[places]
            testable = ~np.isnan(rho[np.ix_(ranked.predictors, own)].T + q[:, 0] + residuals[0])
            if not testable.any():
                continue
            null = flips.null_of(residuals)
            drawn = resampling.map(partial(flips.statistics, null), parts)  # runs meanwhile
            planted = flips.planting_sums(null, first).mT
            flipped = np.abs(np.vstack(list(drawn)))
            for target, tested in zip(own, testable, strict=True):
                kept[:, ranked.predictors[tested], target] = planted[:, tested]
                for number, maxima in enumerate(strongest[:, target]):
                    members = tested & (family_of[ranked.predictors] == number)
                    np.maximum(maxima, flipped[:, members].max(axis=1, initial=0), out=maxima)
    scores = replace(scores, rho=rho)
    return [
        MaxTest(scores[own], np.sort(maxima, axis=1), kept[:, own])
        for own, maxima in zip(families, strongest, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class _Null:
    """What is flipped, and where there are types the root of the covariance of a type's effects."""

    y: Floats
    #: Controls × clusters: each cluster's part of the controls' fit to `y`.
    fits: Floats
    root: NDArray[np.float32] | None


class _Flips:
    """Targets without a link, and their scores with some predictors.

    Every set of a target draws the same signs and effects, so their maxima can be combined. Flipped
    targets are items × resamples.
    """

    def __init__(self, ranked: Ranked, target: Target, resampling: Resampling) -> None:
        self.ranked, n = ranked, len(ranked.rows)
        self._columns = ranked.unexplained(ranked.x).T.copy()
        self.starts = ranked.starts
        #: Predictors × clusters: each cluster's part of a predictor's variance.
        self.q = np.column_stack(
            [np.einsum("ip,ip->p", own, own) for own in np.split(self._columns, self.starts[1:])]
        )
        self._signs = resampling.signs(target.clusters.count)[:, ranked.clusters[self.starts]]
        self._pairs = None
        sizes = np.diff(self.starts, append=n)
        if sizes @ (sizes + 1) / 2 <= _FEW_PAIRS * n:
            clusters = ranked.clusters
            near = [
                np.flatnonzero(clusters[gap:] == clusters[: n - gap]) for gap in range(max(sizes))
            ]
            a, b = np.concatenate(near), np.concatenate([k + gap for gap, k in enumerate(near)])
            self._pairs = a, b, self._columns[a] * self._columns[b] * (1 + (a != b))[:, np.newaxis]
        self._shared = None
        if (types := target.clusters.grouping.types) is not None:
            self._shared = SharedTypes(types[:, ranked.rows], ranked.clusters)
            self._exposure = self._shared.exposure(self._columns.T)
            self._normal = resampling.normal(len(types), types.max() + 1)
            self._type_fits = self._shared.sums_by_type(ranked.design.basis, types.max() + 1).T

    def type_variance(self, y: Floats) -> Floats:
        if self._shared is None:
            return np.zeros((len(y), 1))
        return type_variance(self._shared.covariance(y), self._exposure)

    def null_of(self, y: Floats) -> _Null:
        root = None
        if self._shared is not None:
            variances, axes = np.linalg.eigh(self._shared.covariance(y[np.newaxis])[0])
            root = ((axes * np.sqrt(np.maximum(variances, 0))) @ axes.T).astype(np.float32)
            # The residuals have length 1, of which the types' effects now take their share.
            y = y * np.sqrt(max(1 - len(y) * variances.sum(), 0))
        fits = np.add.reduceat(self.ranked.design.basis * y[:, np.newaxis], self.starts)
        return _Null(y, fits.T, root)

    def statistics(self, null: _Null, resamples: slice) -> Floats:
        """Return resamples × predictors: the summed scores over their root sum of squares."""
        flipped = self._draw(null, resamples)
        if self._pairs is None:
            total, squares = np.zeros((2, flipped.shape[1], self._columns.shape[1]))
            for scores in self.scores(flipped):
                total += scores
                squares += np.square(scores, out=scores)
        else:  # the square of a cluster's score is a sum over its pairs of items
            a, b, products = self._pairs
            total, squares = flipped.T @ self._columns, (flipped[a] * flipped[b]).T @ products
        return total / np.sqrt(np.maximum(squares + self.type_variance(flipped.T), 1e-20))

    def planting_sums(self, null: _Null, resamples: slice) -> Floats:
        """Return `MaxTest.flipped`, as sums × resamples × predictors."""
        flipped = self._draw(null, resamples)
        left = np.einsum("ir,ir->r", flipped, flipped)
        flipped /= np.sqrt(np.where(left > NOTHING_LEFT, left, np.inf))
        s = np.array(list(self.scores(flipped)))
        ss = np.einsum("urp,urp->rp", s, s) + self.type_variance(flipped.T)
        sq = np.einsum("urp,pu->rp", s, self.q)
        return np.array(np.broadcast_arrays(s.sum(axis=0), ss, sq, np.vecdot(self.q, self.q)))

    def _draw(self, null: _Null, resamples: slice) -> Floats:
        """Return what the controls leave of flipped targets.

        Their fit follows from sums by cluster and by type, of which there are far fewer than items.
        """
        signs = self._signs[resamples].T.astype(np.float64, order="C")
        fit = null.fits @ signs
        effects, types = np.empty((0, 0, 0)), np.empty((0, 0), np.intp)
        if self._shared is not None and null.root is not None:
            drawn = null.root @ self._normal[resamples]
            effects, types = drawn.transpose(1, 2, 0).astype(np.float64, "C"), self._shared.types
            fit += self._type_fits @ effects.reshape(-1, len(drawn))
        flipped = self.ranked.design.basis @ -fit
        _add_draws(flipped, null.y, self.starts, signs, effects, types)
        return flipped

    def scores(self, flipped: Floats) -> Iterator[Floats]:
        """Yield each cluster's scores, as resamples × predictors."""
        for start, stop in pairwise([*self.starts, len(self._columns)]):
            yield np.dot(flipped[start:stop].T, self._columns[start:stop])


@compiled
def _add_draws(
    flipped: Floats, y: Floats, starts: Labels, signs: Floats, effects: Floats, types: Labels
) -> None:
    """Add to items × resamples each item's flipped value, and the effects of each lag's type."""
    for cluster in range(len(starts)):
        for item in range(
            starts[cluster], starts[cluster + 1] if cluster + 1 < len(starts) else len(y)
        ):
            own, value, sign = flipped[item], y[item], signs[cluster]
            for k in range(len(own)):
                own[k] += value * sign[k]
            for lag in range(len(types)):
                effect = effects[lag, types[lag, item]]
                for k in range(len(own)):
                    own[k] += effect[k]
