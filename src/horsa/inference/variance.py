"""The variance of a correlation: between clusters, and from what the clusters share.

The first part comes from the jackknife, or from the scores of a test. The others are added to it as
in two-way clustering (Cameron, Gelbach and Miller, 2011).

- Types. Items of one type, such as every "the", share both their agreement and their residual. A
  few types are so frequent that a sandwich estimate is unstable, so one covariance serves for all,
  as a random effect would.
- References and readers. All items have the same, so a chance imbalance among them moves all items
  together. A correlation gains its variance between folds of references, or between readers, less
  what the clusters count already.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from horsa.inference.design import Floats
from horsa.inference.ranked import Predictors, Ranked, ranked_sets
from horsa.inference.resampling import FEWEST_ITEMS, Resampling
from horsa.inference.sample import Labels
from horsa.inference.targets import Target
from horsa.rsa.kernel.simd import compiled

# A type's own effect outweighs its items' noise from about this many items on. It only weights
# the types, so another value would cost precision and add no bias.
ITEMS_OF_A_KNOWN_TYPE = 5
_DRAWS = 20


class SharedTypes:
    """Which items share a type across clusters. `types` is lags × items; `clusters` rise."""

    def __init__(self, types: Labels, clusters: Labels) -> None:
        items = np.arange(len(clusters))
        self.types = np.ascontiguousarray(types)
        self._clusters = sparse.csr_array((np.ones(len(clusters)), (clusters, items)))
        # Every item at every lag, in the order of types and then of clusters.
        cells = (types * (clusters.max() + 1) + clusters).ravel()
        order = np.argsort(cells, kind="stable")
        lags, items = np.divmod(order, len(clusters))
        cell_ends = np.flatnonzero(np.diff(cells[order], append=-1)) + 1
        type_of_cell = types.ravel()[order[cell_ends - 1]]
        type_ends = np.flatnonzero(np.diff(type_of_cell, append=-1)) + 1
        self._layout = lags, items, np.r_[0, cell_ends], np.r_[0, type_ends]
        sizes = np.bincount(types.ravel())[type_of_cell[type_ends - 1]] / len(types)
        self._weights = 1 / (sizes + ITEMS_OF_A_KNOWN_TYPE) ** 2
        self._ones = np.ones((1, len(clusters)))
        self._pairs = self._across(self._ones, self._weights)[0]

    def covariance(self, residuals: Floats) -> Floats:
        """Return, for each row of residuals, lags × lags: the covariance of one type's effects."""
        # Residuals sum to 0, so even items of different types covary a little, negatively.
        unrelated = self._between_clusters(residuals) / max(
            self._between_clusters(self._ones)[0], 1
        )
        products = self._across(residuals, self._weights) - unrelated[:, None, None] * self._pairs
        variances, axes = np.linalg.eigh(
            products / np.where(self._pairs > 1e-9, self._pairs, np.inf)
        )
        return (axes * np.maximum(variances, 0)[:, np.newaxis]) @ axes.mT

    def exposure(self, x: Floats) -> Floats:
        """Return, for each row of `x`, lags × lags: how much of that covariance it takes on."""
        return self._across(x, np.ones_like(self._weights))

    def sums_by_type(self, values: Floats, count: int) -> Floats:
        """Sum items × columns by each lag's type. The rows are lags × `count` types."""
        lags, items = np.indices(self.types.shape).reshape(2, -1)
        cells = np.ones(len(items)), (lags * count + self.types.ravel(), items)
        return sparse.csr_array(cells, shape=(len(self.types) * count, len(values))) @ values

    def _across(self, values: Floats, weights: Floats) -> Floats:
        """Sum the products of the pairs of items that share a type and not a cluster."""
        sums = np.zeros((len(self.types), len(self.types), len(values)))
        _add_across(np.require(values.T, np.float64, ["C", "W"]), *self._layout, weights, sums)
        return sums.T + sums.T.mT

    def _between_clusters(self, values: Floats) -> Floats:
        sums = self._clusters @ values.T
        return sums.sum(axis=0) ** 2 - np.square(sums).sum(axis=0)


def part_variance(shares: sparse.csr_array, ranked: Ranked, x: Floats, y: Floats) -> Floats:
    """Return predictors × targets: what the types add where an item is a mean over several.

    `shares` is items × types. The variance of a type's effect is that which would give the
    products that the residuals `y` have across clusters.
    """
    shares = shares[ranked.rows].tocoo()
    cells, cell = np.unique(
        ranked.clusters[shares.row] * shares.shape[1] + shares.col, return_inverse=True
    )
    by_cell = sparse.csr_array((shares.data, (shares.row, cell)), (shares.shape[0], len(cells)))

    def across(values: Floats, weights: Floats) -> Floats:
        within = np.square(values @ by_cell) @ weights[cells % len(weights)]
        return np.square(values @ shares) @ weights - within

    sizes = np.bincount(shares.col, minlength=shares.shape[1])
    weights = 1 / (sizes + ITEMS_OF_A_KNOWN_TYPE) ** 2
    # What effects of variance 1 would give, once the controls have taken their part.
    effects = np.random.default_rng(0).normal(size=(_DRAWS, len(sizes))) @ shares.T
    expected = across(ranked.design.residuals(effects), weights).mean()
    variances = np.maximum(across(y, weights), 0) / (expected if expected > 0 else np.inf)
    return np.outer(np.maximum(across(x, np.ones(len(sizes))), 0), variances)


def type_variance(covariance: Floats, exposure: Floats) -> Floats:
    """Return residuals × predictors: what shared types add to the variance of their product."""
    return np.maximum(np.tensordot(covariance, exposure, axes=([1, 2], [1, 2])), 0)


@compiled
def _add_across(
    values: Floats,
    lags: Labels,
    items: Labels,
    cells: Labels,
    types: Labels,
    weights: Floats,
    sums: Floats,
) -> None:
    """Add each item's products with its type's items in earlier clusters. `values` is items × rows.

    `cells` bounds the entries of `lags` and `items` that share a type and a cluster, and `types`
    bounds the cells.
    """
    count, _, width = sums.shape
    earlier = np.empty((count, width))
    for kind in range(len(weights)):
        first, last, weight = types[kind], types[kind + 1] - 1, weights[kind]
        if first == last:
            continue
        for lag in range(count):
            for k in range(width):
                earlier[lag, k] = 0
        for cell in range(first, last):
            for entry in range(cells[cell], cells[cell + 1]):
                own, item = lags[entry], items[entry]
                for k in range(width):
                    earlier[own, k] += weight * values[item, k]
            for entry in range(cells[cell + 1], cells[cell + 2]):
                own, item = lags[entry], items[entry]
                for lag in range(count):
                    for k in range(width):
                        sums[own, lag, k] += values[item, k] * earlier[lag, k]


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
    rows, clusters = ranked.rows, [slice(*span) for span in pairwise([*ranked.starts, x.shape[1]])]

    def add(cells: tuple[int | slice, ...], by_cluster: Floats) -> None:
        """`by_cluster` is clusters × correlations × replicates: their parts of each change."""
        between = np.square(by_cluster.sum(axis=0)).sum(axis=-1)
        added = np.maximum(between - np.square(by_cluster).sum(axis=(0, 2)), 0)
        variance[cells] += added
        doubt[cells] += added * between / (by_cluster.shape[-1] - 1)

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
            changes = on_scale(target.readers_changes()[rows], target.explained[rows], y_length[k])
            add(
                (slice(None), k),
                np.array([x[:, cluster] @ changes[cluster] for cluster in clusters]),
            )
    if (shares := targets[ranked.targets[0]].clusters.grouping.shares) is not None:
        variance += part_variance(shares, ranked, x, y)
    return Crossed(variance, doubt)


def _rank_slopes(values: Floats) -> Floats:
    """Return how fast each value's unit rank rises with it: the density around it."""
    edges, places = np.unique(np.quantile(values, _QUANTILES), return_index=True)
    if len(edges) < 2:
        return np.zeros(len(values))
    shares = np.diff([*_QUANTILES[places[:-1]], _QUANTILES[-1]])
    return (shares / np.diff(edges))[np.searchsorted(edges[1:-1], values, side="right")]


_SERIAL = Resampling(count=0, seed=0)


def standard_errors(
    predictors: Predictors, targets: Sequence[Target], resampling: Resampling = _SERIAL
) -> tuple[Floats, Floats]:
    """Return the standard error of each ρ and its degrees of freedom, as predictors × targets."""
    error, df = np.full((2, len(predictors), len(targets)), np.nan)

    def fill(ranked: Ranked) -> None:
        if ranked.distinct < FEWEST_ITEMS or ranked.clusters[0] == ranked.clusters[-1]:
            return
        x, y = ranked.unexplained(ranked.x), ranked.unexplained(ranked.y)
        by_type = np.zeros((len(y), len(x)))
        if (types := targets[ranked.targets[0]].clusters.grouping.types) is not None:
            shared = SharedTypes(types[:, ranked.rows], ranked.clusters)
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
