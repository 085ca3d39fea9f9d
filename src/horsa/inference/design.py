"""What is held constant: which columns, and how they enter a regression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import orth

from horsa.data.variables import tie_rounding
from horsa.errors import InputError
from horsa.rsa.kernel.simd import compiled
from horsa.rsa.normalization import natural_splines, spline_df

Floats = NDArray[np.float64]

# Each category is a dense column in every resample's regression.
MOST_CATEGORIES = 200
_MOST_KEPT_VALUES = 20_000_000
# Sums of products square a matrix's condition; this still leaves twelve digits.
_WELL_CONDITIONED = 1e-4
_SPANNED = 1e-9


@dataclass(frozen=True, eq=False)
class Control:
    """One value per item, NaN where missing. A category is a whole-number code."""

    name: str
    values: Floats
    categorical: bool = False
    #: Whether it enters by its values, and not as a spline of its ranks.
    linear: bool = False
    #: The regressions of this analysis in which it is the first control.
    designs: dict[object, "Design"] = field(default_factory=dict, init=False, repr=False)
    _latest: dict[object, Floats] = field(default_factory=dict, init=False, repr=False)

    def on(self, rows: NDArray[np.intp], distinct: int) -> Floats:
        """Return degrees of freedom × some items: orthonormal, and of mean zero.

        Copies of a stimulus do not pay for a more flexible spline, so `distinct` counts them once.
        """
        key = rows.tobytes(), distinct
        if (axes := self._latest.get(key)) is None:  # most regressions ask for the same items
            columns = self._columns(self.values[rows], spline_df(distinct))
            axes = orth(columns - columns.mean(axis=0), rcond=_SPANNED).T.copy()
            self._latest.clear()
            self._latest[key] = axes
        return axes

    def _columns(self, values: Floats, df: int) -> Floats:
        if self.categorical or np.ptp(values) == 0:
            return (values[:, np.newaxis] == np.unique(values)[1:]).astype(float)
        if self.linear:
            return values[:, np.newaxis]
        ranks = unit_ranks(values)
        return natural_splines(ranks.min(), ranks.max(), df)(ranks)


def read_control(column: pd.Series, *, categorical: bool) -> Control:
    """Make a control of a column. One that does not hold numbers is categorical."""
    name = str(column.name)
    if pd.api.types.is_numeric_dtype(column) and not categorical:
        return Control(name, tie_rounding(column.to_numpy(float, na_value=np.nan)))
    codes, levels = pd.factorize(column)
    if len(levels) > MOST_CATEGORIES or len(levels) == len(column):
        raise InputError(
            f"The control {name!r} has {len(levels):,} categories for {len(column):,} items, "
            f"but a control needs categories that repeat, and at most {MOST_CATEGORIES}. "
            "Merge them, or leave it out of --control."
        )
    return Control(name, np.where(codes < 0, np.nan, codes), categorical=True)


def unit_ranks(values: Floats) -> Floats:
    """Rank along the last axis, ties sharing their mean, on a scale from -1/2 to 1/2."""
    # SciPy's `rankdata` gives the same, in several times the time: its sort is a stable one.
    shape = math.prod(values.shape[:-1]), values.shape[-1]
    rows = np.array(values, np.float64, order="C").reshape(shape)
    _replace_by_ranks(rows, rows.argsort(axis=1))
    return rows.reshape(values.shape)


def doubled_ranks(values: Floats) -> NDArray[np.uint32]:
    """Return 2n × (`unit_ranks` + 1/2): whole numbers, which take half the memory."""
    return np.rint((unit_ranks(values) + 0.5) * (2 * len(values))).astype(np.uint32)


@compiled
def _replace_by_ranks(rows: Floats, orders: NDArray[np.intp]) -> None:
    n = rows.shape[1]
    for k in range(len(rows) if n else 0):
        row, order, start = rows[k], orders[k], 0
        is_known = not np.isnan(row[order[n - 1]])
        while start < n:
            stop = start + 1
            while stop < n and row[order[stop]] == row[order[start]]:
                stop += 1
            for place in range(start, stop):
                row[order[place]] = (start + stop) / 2 / n - 0.5 if is_known else np.nan
            start = stop


class Design:
    """The regression on some controls, for n items."""

    def __init__(self, terms: Sequence[Floats], n: int) -> None:
        axes = np.vstack([np.full(n, n**-0.5), *terms])
        #: Items × degrees of freedom (the mean included), with orthonormal columns.
        self.basis = _orthonormal(axes.T)

    def residuals(self, values: Floats) -> Floats:
        """Remove from each row what the controls predict of it."""
        fitted = (values @ self.basis) @ self.basis.T
        return np.subtract(values, fitted, out=fitted)


def _orthonormal(columns: Floats) -> Floats:
    """Sums of products take a fraction of the time of an SVD, but cannot tell the rank."""
    variances, axes = np.linalg.eigh(columns.T @ columns)
    if variances[0] > _WELL_CONDITIONED * variances[-1]:
        return columns @ (axes / np.sqrt(variances))
    return np.ascontiguousarray(orth(columns, rcond=_SPANNED))


def design_on(controls: tuple[Control, ...], rows: NDArray[np.intp], distinct: int) -> Design:
    """Return the regression on some rows. Estimates, tests and intervals ask for the same ones."""
    kept = controls[0].designs if controls else {}
    key = controls[1:], rows.tobytes()
    design = kept.get(key)
    if design is None:
        if sum(other.basis.size for other in list(kept.values())) > _MOST_KEPT_VALUES:
            kept.clear()
        design = kept[key] = Design([control.on(rows, distinct) for control in controls], len(rows))
    return design
