"""What is done to each dimension of a layer, over its items, before distances are taken.

Only a few numbers per dimension are kept, and are applied to whichever rows are in use. So a
sparse or memory-mapped layer is never copied whole.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.errors import InputError, some_of
from horsa.rsa.vectors import converted, dense_copy, row_chunks

if TYPE_CHECKING:
    from scipy.interpolate import CubicSpline

_MOST_SPLINE_DF = 5
_ITEMS_PER_DF = 20


def spline_df(n: int) -> int:
    """Return the degrees of freedom of a spline for n items; 1 is a straight line.

    >>> [spline_df(n) for n in (39, 40, 80, 100, 2368)]
    [1, 2, 4, 5, 5]
    """
    return min(_MOST_SPLINE_DF, max(1, n // _ITEMS_PER_DF))


@lru_cache(maxsize=256)
def natural_splines(lowest: float, highest: float, df: int) -> "CubicSpline":
    """Return a function from values to `df` columns, with evenly spaced knots and no constant."""
    from scipy.interpolate import CubicSpline  # slow to import, and plain agreement needs none

    # Each basis function is 1 at its own knot and 0 at the others; the mean replaces the first.
    knots = np.linspace(lowest, highest, df + 1)
    return CubicSpline(knots, np.eye(df + 1)[:, 1:], bc_type="natural")


NORMALIZATIONS = ("none", "center", "zscore", "length")

Floats = NDArray[np.float64]

#: What is left of a dimension is rounding if it is below this share of its SD.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Normalization:
    """(vectors − shift − basis @ trend) × scale, without the parts that are None."""

    shift: Floats | None = None
    scale: Floats | None = None
    #: Items × degrees of freedom, and degrees of freedom × dimensions.
    basis: Floats | None = None
    trend: Floats | None = None

    def apply(self, data: Any, rows: Any, center_rows: bool = False) -> Floats:
        """Return some rows of a layer, as a new array. `center_rows` is as in `converted`."""
        if self.basis is None or self.trend is None:
            return converted(data[rows], self.shift, self.scale, center_rows)
        vectors = converted(data[rows], self.shift)
        vectors -= self.basis[rows] @ self.trend
        return converted(vectors, None, self.scale, center_rows)

    def among(self, rows: NDArray[np.intp]) -> Self:
        return self if self.basis is None else replace(self, basis=self.basis[rows])


def check_normalize(normalize: str) -> None:
    if normalize not in NORMALIZATIONS:
        choices = some_of(NORMALIZATIONS)
        raise InputError(f"normalize cannot be {normalize!r}. Choose from {choices}.")


def fit_normalization(data: Any, normalize: str, lengths: Floats | None) -> Normalization:
    check_normalize(normalize)
    if normalize == "none":
        return Normalization()
    # Measured from the first row, so that a constant dimension comes out as exactly zero.
    first = dense_copy(data[:1])[0]
    total = sum(converted(data[rows], first).sum(axis=0) for rows in row_chunks(data))
    centered = Normalization(shift=first + total / data.shape[0])
    if normalize == "center":
        return centered
    sd = _sd(data, centered)
    if normalize == "zscore":
        return replace(centered, scale=1 / np.where(sd > 0, sd, 1))
    assert lengths is not None
    basis = length_basis(lengths)
    trend = np.zeros((basis.shape[1], data.shape[1]))
    for rows in row_chunks(data):
        trend += basis[rows].T @ centered.apply(data, rows)
    detrended = replace(centered, basis=basis, trend=trend)
    left = _sd(data, detrended)
    return replace(detrended, scale=1 / np.where(left > _ROUNDING * sd, left, np.inf))


def _sd(data: Any, centering: Normalization) -> Floats:
    parts = (centering.apply(data, rows) for rows in row_chunks(data))
    squares = sum(np.einsum("ij,ij->j", part, part) for part in parts)
    return np.sqrt(squares / data.shape[0])


def length_basis(lengths: Floats) -> Floats:
    """Return orthonormal columns of mean zero that span the splines of ranked length."""
    ranks = pd.Series(lengths).rank().to_numpy()
    if np.ptp(ranks) == 0:
        return np.zeros((len(ranks), 0))
    curves = natural_splines(ranks.min(), ranks.max(), spline_df(len(ranks)))(ranks)
    axes, sizes, _ = np.linalg.svd(curves - curves.mean(axis=0), full_matrices=False)
    return axes[:, sizes > _ROUNDING * sizes[0]]  # few distinct lengths span fewer
