"""Standard errors of correlations by the cluster jackknife, with what clusters share added."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from horsa.inference.crossed import crossed_variance
from horsa.inference.design import Floats
from horsa.inference.ranked import Predictors, Ranked, ranked_sets
from horsa.inference.resampling import FEWEST_ITEMS, Resampling
from horsa.inference.targets import Target
from horsa.inference.word_types import SharedTypes, type_variance

_SERIAL = Resampling(count=0, seed=0)


def standard_errors(
    predictors: Predictors, targets: Sequence[Target], resampling: Resampling = _SERIAL
) -> tuple[Floats, Floats]:
    """Return the standard error of each ρ and its degrees of freedom, as predictors × targets."""
    error, df = np.full((2, len(predictors), len(targets)), np.nan)

    def fill(ranked: Ranked) -> None:
        if ranked.distinct < FEWEST_ITEMS or ranked.units[0] == ranked.units[-1]:
            return
        x, y = ranked.unexplained(ranked.x), ranked.unexplained(ranked.y)
        by_type = np.zeros((len(y), len(x)))
        if (types := targets[ranked.targets[0]].units.grouping.types) is not None:
            shared = SharedTypes(types[:, ranked.rows], ranked.units)
            by_type = type_variance(shared.covariance(np.nan_to_num(y)), shared.exposure(x))
        jackknife, crossed = Jackknife(ranked, x), crossed_variance(ranked, predictors, targets)
        count = np.maximum(jackknife.count, 2)[:, np.newaxis]
        # What all clusters share is missing from their spread, which makes that too small as well.
        own = np.transpose([jackknife.variance(one) for one in y]) + by_type.T * count / (count - 1)
        error[ranked.cells] = np.sqrt(variance := own + crossed.variance)
        with np.errstate(invalid="ignore"):
            df[ranked.cells] = variance**2 / (own**2 / (count - 1) + crossed.doubt)

    list(resampling.ahead(fill, ranked_sets(predictors, targets)))
    return error, df


def _refit(basis: Floats) -> Floats:
    """Scale a cluster's principal components of the controls by what the others have of each."""
    if len(basis) > basis.shape[1]:
        leverages, axes = np.linalg.eigh(basis.T @ basis)
        components = basis @ axes
    else:
        axes, roots, _ = np.linalg.svd(basis, full_matrices=False)
        leverages, components = roots**2, axes * roots
    return components / np.sqrt(np.where(leverages < 1 - 1e-8, 1 - leverages, np.inf))


class Jackknife:
    """Partial correlations without each cluster in turn, with the controls fitted again."""

    def __init__(self, ranked: Ranked, x: Floats) -> None:
        self._x, self._starts = x, ranked.starts
        self._rows = [slice(*span) for span in pairwise([*self._starts, x.shape[1]])]
        # What the other clusters lack of the controls, on a scale that makes it a sum of squares.
        self._refits = [_refit(ranked.design.basis[rows]) for rows in self._rows]
        self._x_shares, self._x_refits = self._parts(x)
        #: For each row of `x`, Kish's number of clusters, by their shares of its variance.
        shares = self._x_shares
        self.count: Floats = shares.sum(axis=1) ** 2 / np.vecdot(shares, shares)

    def _parts(self, values: Floats) -> tuple[Floats, list[Floats]]:
        refits = [
            values[..., rows] @ refit for rows, refit in zip(self._rows, self._refits, strict=True)
        ]
        lost = np.stack([np.vecdot(refit, refit) for refit in refits], axis=-1)
        return np.add.reduceat(values**2, self._starts, axis=-1) + lost, refits

    def variance(self, y: Floats) -> Floats:
        y_shares, y_refits = self._parts(y)
        scores = np.add.reduceat(self._x * y, self._starts, axis=1)
        rho = scores.sum(axis=1, keepdims=True)
        scores += np.column_stack([a @ b for a, b in zip(self._x_refits, y_refits, strict=True)])
        left = np.maximum((1 - self._x_shares) * (1 - y_shares), 1e-12)
        change = np.clip((rho - scores) / np.sqrt(left), -1, 1) - rho
        return np.vecdot(change, change) * (1 - 1 / len(self._rows))
