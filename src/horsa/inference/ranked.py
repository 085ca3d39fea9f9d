"""Predictors and targets, ranked in sets that share their items and their controls.

Missing values are dropped for each predictor and target separately, and a variable is never its
own control. Within a set neither matters, so its work is a few matrix products.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from horsa.inference.design import Control, Design, Floats, design_on, doubled_ranks, unit_ranks
from horsa.inference.resampling import batches
from horsa.inference.targets import Replicates, Target

Indices = NDArray[np.intp]

# Values in one set's predictors. This bounds the memory for any number of items.
VALUES_AT_ONCE = 24_000_000
#: What is left of a variable counts as rounding error below this share of its variance.
NOTHING_LEFT = 1e-10


@dataclass(frozen=True, eq=False)
class Predictor:
    """One value per item."""

    name: str
    values: Floats
    #: How many items back the values come from.
    lag: int = 0
    #: Its column in the table of items, if it can be a target or a control as well.
    column: str | None = None
    #: For what is taken against references: its changes from one fold of them to another.
    folds: Replicates | None = None
    _latest: dict[bytes, NDArray[np.uint32]] = field(default_factory=dict, init=False, repr=False)

    def ranks_on(self, rows: Indices, key: bytes) -> Floats:
        """Return `unit_ranks` of some items, which `key` names. Every test asks for the same."""
        if (doubled := self._latest.get(key)) is None:
            doubled = doubled_ranks(self.values[rows])
            self._latest.clear()
            self._latest[key] = doubled
        return doubled / 2 / len(rows) - 0.5


Predictors = Sequence[Predictor]


@dataclass(frozen=True, eq=False)
class Ranked:
    """Ranks, or else centred values, on complete items, which are sorted by cluster."""

    predictors: Indices
    targets: Indices
    rows: Indices
    #: Each row's cluster, numbered as in the targets' `Clusters`.
    clusters: Indices
    x: Floats
    y: Floats
    design: Design
    #: The number of distinct stimuli among the rows.
    distinct: int
    is_ranked: bool = True

    @property
    def starts(self) -> Indices:
        """The first row of each cluster."""
        return np.flatnonzero(np.diff(self.clusters, prepend=-1))

    @property
    def cells(self) -> tuple[Indices, ...]:
        """Index the set's part of a predictors × targets array."""
        return np.ix_(self.predictors, self.targets)

    @property
    def df(self) -> int:
        """The degrees of freedom of a correlation's t statistic."""
        return len(self.rows) - self.design.basis.shape[1] - 1

    def unexplained(self, ranks: Floats) -> Floats:
        """Return residuals of length 1, or NaN where a row is constant given the controls."""
        return self.scaled(ranks)[0]

    def scaled(self, ranks: Floats) -> tuple[Floats, Floats]:
        """Return the same, and the lengths that they had."""
        residuals = self.design.residuals(ranks)
        left = np.vecdot(residuals, residuals)
        defined = (left > NOTHING_LEFT * np.vecdot(ranks, ranks)) & (self.df > 0)
        lengths = np.sqrt(np.where(defined, left, np.nan))
        residuals /= lengths[:, np.newaxis]
        return residuals, lengths


def ranked_sets(
    predictors: Predictors, targets: Sequence[Target], *, ranked: bool = True
) -> Iterator[Ranked]:
    """Yield sets that cover each predictor and target once, if they share any item."""
    for members, column in _alike_predictors(predictors, targets):
        present = ~np.isnan(predictors[members[0]].values)
        alike: dict[object, list[int]] = defaultdict(list)
        for index, target in enumerate(targets):
            names = tuple(control.name for control in _controls(target, column))
            alike[target.clusters, names].append(index)
        # Sets with the same clusters follow each other, so that they can share work.
        order = list(dict.fromkeys(target.clusters for target in targets))
        sets = sorted(alike.values(), key=lambda own: order.index(targets[own[0]].clusters))
        for part in batches(len(members), VALUES_AT_ONCE // max(present.sum(), 1)):
            x, ranked_rows = np.empty((0, 0)), np.empty(0, np.intp)
            for indices in sets:
                first = targets[indices[0]]
                controls = _controls(first, column)
                rows = complete_rows(present, first, controls)
                if not len(rows):
                    continue
                if not np.array_equal(rows, ranked_rows):
                    own = [predictors[index] for index in members[part]]
                    x = _ranks_on(own, rows) if ranked else _centred(_values_on(own, rows))
                    ranked_rows = rows
                values = np.array([targets[index].explained[rows] for index in indices])
                y = unit_ranks(values) if ranked else _centred(values)
                distinct, clusters = first.clusters.distinct(rows), first.clusters.labels[rows]
                design = design_on(tuple(controls), rows, distinct)
                cells = members[part], np.array(indices)
                yield Ranked(*cells, rows, clusters, x, y, design, distinct, ranked)


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=1, keepdims=True)


def _values_on(predictors: Predictors, rows: Indices) -> Floats:
    return np.array([predictor.values[rows] for predictor in predictors])


def _ranks_on(predictors: Predictors, rows: Indices) -> Floats:
    ranks, key = np.empty((len(predictors), len(rows))), rows.tobytes()
    for own, predictor in zip(ranks, predictors, strict=True):
        own[:] = predictor.ranks_on(rows, key)
    return ranks


def complete_rows(
    present: NDArray[np.bool_], target: Target, controls: Sequence[Control]
) -> Indices:
    """Return the present items that have the target and every control, sorted by cluster."""
    complete = present & ~np.isnan(target.values)
    for control in controls:
        complete &= ~np.isnan(control.values)
    rows = np.flatnonzero(complete)
    return rows[np.argsort(target.clusters.labels[rows], kind="stable")]


def _controls(target: Target, column: str | None) -> list[Control]:
    return [control for control in target.controls if control.name != column]


def _alike_predictors(
    predictors: Predictors, targets: Sequence[Target]
) -> list[tuple[Indices, str | None]]:
    """Group predictors by their missing values; one that is also a control stands alone."""
    controls = {control.name for target in targets for control in target.controls}
    groups: dict[tuple[bytes, str | None], list[int]] = defaultdict(list)
    for index, predictor in enumerate(predictors):
        missing = np.packbits(np.isnan(predictor.values)).tobytes()
        groups[missing, predictor.column if predictor.column in controls else None].append(index)
    return [(np.array(members), column) for (_, column), members in groups.items()]
