"""Totals over an item's parts, which only their values give away.

A total is a mean times the length, and additive controls cannot remove a product. Given the length,
the total tells no more than the total per part, which they can.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from horsa.inference.design import Control, Floats

# A total grows as length to the power 1, and a mean to the power 0. This lies halfway.
_TOTAL_POWER = 0.5
# A mean hardly follows length this closely. A total does, on any scale.
_FOLLOWS_LENGTH = 0.8
_SURE = 0.001


@dataclass(frozen=True, eq=False)
class Total:
    length: Control
    #: For a total on another scale, such as a logarithm: values, and the lengths of equal rank.
    scale: tuple[Floats, Floats] | None = None

    def per_part(self, values: Floats) -> Floats:
        """The items are the last axis."""
        return (np.interp(values, *self.scale) if self.scale else values) / self.length.values


def find_total(values: Floats, length: Control) -> Total | None:
    """Tell whether values grow with length as a total does."""
    known = ~np.isnan(values) & (length.values > 0)
    values, lengths = values[known], length.values[known]
    if len(np.unique(lengths)) < 2 or len(np.unique(values)) < 2:
        return None
    if (values >= 0).all() or (values <= 0).all():
        sizes, of = np.abs(values[values != 0]), lengths[values != 0]
        fit = scipy.stats.linregress(np.log(of), np.log(sizes)) if np.ptp(of) else None
        if fit and fit.slope - scipy.stats.t.isf(_SURE, len(of) - 2) * fit.stderr > _TOTAL_POWER:
            return Total(length)
    rho, p = scipy.stats.spearmanr(values, lengths)
    if not (rho > _FOLLOWS_LENGTH and p < _SURE):
        return None
    distinct, counts = np.unique(lengths, return_counts=True)
    shares = np.r_[0, (counts.cumsum() - counts / 2) / len(lengths), 1]
    matched = np.r_[distinct[0] / 2, distinct, distinct[-1] + 1 / 2]
    return Total(length, (np.asarray(np.quantile(values, shares)), matched))
