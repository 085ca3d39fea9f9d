"""Sources of error that all units share: the references, the readers, and the words.

Every item's agreement is taken against the same references, and its time comes from the same
readers. A chance imbalance among either moves all items together, which no spread between units
shows. As in two-way clustering (Cameron, Gelbach and Miller, 2011), a correlation's variance gains
its variance between folds of references, or between readers, less what the units count already.
Sentences share word types in the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from horsa.inference.design import Floats
from horsa.inference.ranked import Predictors, Ranked
from horsa.inference.targets import Target
from horsa.inference.word_types import part_variance

# Without the extremes, which would make the tails seem thinner than they are.
_QUANTILES = np.linspace(0.05, 0.95, 6)


@dataclass(frozen=True, eq=False)
class Crossed:
    """Arrays of predictors × targets."""

    #: What these sources add to the variance of each correlation.
    variance: Floats
    #: Satterthwaite's Σ variance² / df, which tells how well that is known.
    doubt: Floats


def crossed_variance(ranked: Ranked, predictors: Predictors, targets: Sequence[Target]) -> Crossed:
    """`predictors` and `targets` are those that `ranked` counts in."""
    (x, x_length), (y, y_length) = ranked.scaled(ranked.x), ranked.scaled(ranked.y)
    variance, doubt = np.zeros((2, len(x), len(y)))
    rows, units = ranked.rows, [slice(*span) for span in pairwise([*ranked.starts, x.shape[1]])]

    def add(cells: tuple[int | slice, ...], by_unit: Floats) -> None:
        """`by_unit` is units × correlations × replicates: each unit's part of each change."""
        between = np.square(by_unit.sum(axis=0)).sum(axis=-1)
        added = np.maximum(between - np.square(by_unit).sum(axis=(0, 2)), 0)
        variance[cells] += added
        doubt[cells] += added * between / (by_unit.shape[-1] - 1)

    def on_scale(changes: Floats, values: Floats, length: float) -> Floats:
        slopes = _rank_slopes(values)[:, np.newaxis] if ranked.is_ranked else 1
        return changes * (slopes / length)

    for k, predictor in enumerate(predictors[index] for index in ranked.predictors):
        if predictor.folds is not None:
            changes = on_scale(predictor.folds.on(rows), predictor.values[rows], x_length[k])
            products = y.T[:, :, np.newaxis] * changes[:, np.newaxis]
            add((k, slice(None)), np.add.reduceat(products, ranked.starts))
    for k, target in enumerate(targets[index] for index in ranked.targets):
        if target.readers is not None:
            moved = target.values + target.readers.on(np.arange(len(target.values))).T
            changes = (target.as_explained(moved) - target.explained).T[rows]
            changes = on_scale(changes, target.explained[rows], y_length[k])
            add((slice(None), k), np.array([x[:, unit] @ changes[unit] for unit in units]))
    if (shares := targets[ranked.targets[0]].units.grouping.shares) is not None:
        variance += part_variance(shares, ranked, x, y)
    return Crossed(variance, doubt)


def _rank_slopes(values: Floats) -> Floats:
    """Return how fast each value's unit rank rises with it: the density around it."""
    edges, places = np.unique(np.quantile(values, _QUANTILES), return_index=True)
    if len(edges) < 2:
        return np.zeros(len(values))
    shares = np.diff([*_QUANTILES[places[:-1]], _QUANTILES[-1]])
    return (shares / np.diff(edges))[np.searchsorted(edges[1:-1], values, side="right")]
