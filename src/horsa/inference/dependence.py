"""How the errors of several corpora's effects are correlated.

Corpora share errors through what they have in common. Each source has its own estimate:

- Stimuli. The cluster-robust covariance of two estimates sums the products of their scores in the
  clusters that they share, as in seemingly unrelated estimation.
- Types. Pairs of items in different clusters add to it if they share a type, as they do to
  one corpus's variance in `variance`.
- References. Corpora share the error of their references as far as they share their stimuli. So it
  is with the types of items that have several parts.

Their readers are taken to be different people.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from horsa.inference.design import Floats
from horsa.inference.ranked import Indices, Predictors, ranked_sets
from horsa.inference.resampling import batches
from horsa.inference.sample import Labels
from horsa.inference.targets import Target
from horsa.inference.variance import ITEMS_OF_A_KNOWN_TYPE, crossed_variance

#: Rows × items. Unlike a corpus's own codes, equal keys mean the same in every corpus.
Keys = NDArray[np.uint64]

_ROWS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Dependence:
    """What ties the rows of a table of effects to the other corpora, in the table's order."""

    #: Rows × corpora: how a row's error correlates with that of the same effect in each corpus.
    correlation: Floats
    #: Corpora × corpora: the share of their items that have the same stimulus.
    overlap: Floats


@dataclass(frozen=True, eq=False)
class _Residuals:
    """Those of some predictors and targets, on the items that they all have."""

    predictors: Indices
    targets: Indices
    x: NDArray[np.float32]
    y: Floats
    clusters: Labels
    stimuli: Keys
    types: Keys | None


@dataclass(frozen=True, eq=False)
class Errors:
    """What one corpus's errors arise from. Its arrays are predictors × targets."""

    predictors: pd.Index
    targets: pd.Index
    stimuli: Keys
    parts: list[_Residuals]
    #: The variance that clusters and types give, on the scale of `_covariance`.
    variance: Floats
    #: The shares of each effect's whole variance that are due to those, and to the references.
    by_items: Floats
    by_references: Floats

    @classmethod
    def of(
        cls,
        predictors: Predictors,
        targets: Sequence[Target],
        error: Floats,
        stimuli: Keys,
        types: Keys | None,
    ) -> Self:
        """`error` is each ρ's standard error.

        Items are the same if they agree in any row of `stimuli`. `types` has a row per lag.
        """
        parts, (variance, references, crossed) = [], np.full((3, *error.shape), np.nan)
        without_readers = [replace(one, readers=None) for one in targets]
        for ranked in ranked_sets(predictors, targets):
            part = _Residuals(
                ranked.predictors,
                ranked.targets,
                ranked.unexplained(ranked.x).astype(np.float32),
                ranked.unexplained(ranked.y),
                ranked.clusters,
                stimuli[:, ranked.rows],
                None if types is None else types[:, ranked.rows],
            )
            parts.append(part)
            both = (part.x, part.x), (part.y, part.y), (part.clusters, part.clusters)
            variance[ranked.cells] = _covariance(*both, part.types, part.types)
            references[ranked.cells] = crossed_variance(
                ranked, predictors, without_readers
            ).variance
            crossed[ranked.cells] = crossed_variance(ranked, predictors, targets).variance
        return cls(
            pd.MultiIndex.from_tuples([(one.name, one.lag) for one in predictors]),
            pd.Index([target.name for target in targets]),
            stimuli,
            parts,
            variance,
            by_items=np.maximum(1 - crossed / error**2, 0),
            by_references=references / error**2,
        )


def dependence(corpora: Sequence[Errors]) -> Dependence:
    """Return it for the corpora's tables of `effects`, laid end to end."""
    found = np.array(
        [[np.mean(_places(a.stimuli, b.stimuli) >= 0) for b in corpora] for a in corpora]
    )
    overlap = np.sqrt(found * found.T)
    rows = [np.ones((one.variance.size, len(corpora))) for one in corpora]
    for (a, one), (b, other) in permutations(enumerate(corpora), 2):
        rows[a][:, b] = _correlation(one, other, overlap[a, b]).T.ravel()
    return Dependence(np.vstack(rows), overlap)


def _places(known: Keys, stimuli: Keys) -> Indices:
    """Return the first item of `known` that has each item's stimulus, or -1."""
    places = np.full(stimuli.shape[1], -1)
    for own, asked in zip(known, stimuli, strict=True):
        keys, firsts = np.unique(own, return_index=True)
        found = pd.Index(keys).get_indexer(asked)
        places = np.where((places < 0) & (found >= 0), firsts[found], places)
    return places


def _correlation(one: Errors, other: Errors, overlap: float) -> Floats:
    correlation = np.zeros(one.variance.shape)
    predictors = other.predictors.get_indexer(one.predictors)
    targets = other.targets.get_indexer(one.targets)
    for a, b in product(one.parts, other.parts):
        _, x_a, x_b = np.intersect1d(predictors[a.predictors], b.predictors, return_indices=True)
        _, y_a, y_b = np.intersect1d(targets[a.targets], b.targets, return_indices=True)
        if not len(x_a) or not len(y_a) or (a.types is None and not overlap):
            continue
        # A stimulus that both have is in the first one's cluster, and any other in none.
        places = _places(a.stimuli, b.stimuli)
        clusters = a.clusters, np.where(places < 0, a.clusters.max() + 1, a.clusters[places])
        covariance = _covariance(
            (a.x[x_a], b.x[x_b]), (a.y[y_a], b.y[y_b]), clusters, a.types, b.types
        )
        here = np.ix_(a.predictors[x_a], a.targets[y_a])
        there = np.ix_(b.predictors[x_b], b.targets[y_b])
        scale = np.sqrt(one.variance[here] * other.variance[there])
        # Sharing cannot make errors opposite, so an estimate below 0 is noise.
        of_items = np.clip(covariance / np.where(scale > 0, scale, np.inf), 0, 1)
        correlation[here] = of_items * np.sqrt(one.by_items[here] * other.by_items[there])
        correlation[here] += overlap * np.sqrt(one.by_references[here] * other.by_references[there])
    return np.nan_to_num(correlation)


def _covariance(
    x: Sequence[NDArray[np.float32]],
    y: Sequence[Floats],
    clusters: Sequence[Labels],
    types: Keys | None,
    other_types: Keys | None,
) -> Floats:
    """Return predictors × targets, given two corpora's residuals and their common clusters."""
    count = 1 + max(own.max() for own in clusters)
    first, second = (_scores(*own, count) for own in zip(x, y, clusters, strict=True))
    covariance = np.sum(first * second, axis=0)
    if types is None or other_types is None:
        return covariance
    pairs = _PairsOfOneType((types, other_types), clusters)
    weighted = pairs.products([np.ones((1, len(own))) for own in clusters], pairs.weights)
    # How a type's effects on the two corpora's targets covary, from lag to lag.
    effects = pairs.products(y, pairs.weights) / np.where(weighted > 1e-9, weighted, np.inf)
    by_type = np.tensordot(pairs.products(x, 1.0), effects, axes=([1, 2], [1, 2]))
    return covariance + np.maximum(by_type, 0)


def _scores(x: NDArray[np.float32], y: Floats, clusters: Labels, count: int) -> Floats:
    """Return clusters × predictors × targets: each cluster's influence on each correlation."""
    products, shares = np.zeros((2, count, len(x), len(y)))
    for cluster, rows in pd.RangeIndex(len(clusters)).groupby(clusters).items():
        own_x, own_y = x[:, rows], y[:, rows]
        products[cluster] = own_x @ own_y.T
        shares[cluster] = np.add.outer(np.vecdot(own_x, own_x), np.vecdot(own_y, own_y)) / 2
    return products - products.sum(axis=0) * shares


class _PairsOfOneType:
    """Pairs of an item from each corpus that share a type, at any two lags, and not a cluster.

    They are all the pairs of each type, less those of each cell: a type within one cluster.
    """

    def __init__(self, types: Sequence[Keys], clusters: Sequence[Labels]) -> None:
        lags, split = len(types[0]), [len(clusters[0])]
        kinds = pd.factorize(np.hstack(types).ravel())[0].reshape(lags, -1)
        cells = kinds + (kinds.max() + 1) * (np.concatenate(clusters) + 1)
        groups = np.split(np.stack([kinds, cells]), split, axis=-1)
        common = pd.Index(np.intersect1d(groups[0], groups[1]))
        self._lags, self._signs = lags, np.where(common <= kinds.max(), 1.0, -1.0)
        self._sums = []
        for own in groups:
            places = common.get_indexer(own.ravel())
            kept = places >= 0
            _, lag, item = np.indices(own.shape).reshape(3, -1)[:, kept]
            entries = np.ones(len(item)), (lag * len(common) + places[kept], item)
            self._sums.append(sparse.csr_array(entries, shape=(lags * len(common), own.shape[-1])))
        first, second = (
            np.bincount(own[0].ravel(), minlength=kinds.max() + 1) / lags + ITEMS_OF_A_KNOWN_TYPE
            for own in groups
        )
        self.weights: Floats = 1 / (first * second)[common % (kinds.max() + 1)]

    def products(self, values: Sequence[NDArray[np.floating]], weights: Floats | float) -> Floats:
        """Sum the pairs' products, for each row of the two corpora's values: rows × lags × lags."""
        found = np.empty((len(values[0]), self._lags, self._lags))
        for rows in batches(len(found), _ROWS_AT_ONCE):
            shape = self._lags, len(self._signs), len(found[rows])
            first, second = (
                (sums @ own[rows].T).reshape(shape)
                for sums, own in zip(self._sums, values, strict=True)
            )
            first *= (self._signs * weights)[:, np.newaxis]
            found[rows] = np.einsum("lgr,mgr->rlm", first, second)
        return found
