"""Word types as a second kind of cluster: every "the" shares both its agreement and its residual.

The variance of a correlation has two parts, as in two-way clustering (Cameron, Gelbach and Miller,
2011). Pairs of words in one unit give the first. Pairs in different units give the second, if
they share a type at any lag. A few types are so frequent that a sandwich estimate of that part
is unstable, so it uses one covariance for all types, as a random effect would.
"""

import numpy as np
from scipy import sparse

from horsa.inference.clusters import Labels
from horsa.inference.design import Floats
from horsa.inference.ranked import Ranked
from horsa.rsa.kernel.simd import compiled

# A type's own effect outweighs its words' noise from about this many words on. It only weights
# the types, so another value would cost precision and add no bias.
_WORDS_OF_A_KNOWN_TYPE = 5
_DRAWS = 20


class SharedTypes:
    """Which words share a type across units. `types` is lags × words, and `units` is sorted."""

    def __init__(self, types: Labels, units: Labels) -> None:
        words = np.arange(len(units))
        self.types = np.ascontiguousarray(types)
        self._units = sparse.csr_array((np.ones(len(units)), (units, words)))
        # Every word at every lag, in the order of types and then of units.
        cells = (types * (units.max() + 1) + units).ravel()
        order = np.argsort(cells, kind="stable")
        lags, words = np.divmod(order, len(units))
        cell_ends = np.flatnonzero(np.diff(cells[order], append=-1)) + 1
        type_of_cell = types.ravel()[order[cell_ends - 1]]
        type_ends = np.flatnonzero(np.diff(type_of_cell, append=-1)) + 1
        self._layout = lags, words, np.r_[0, cell_ends], np.r_[0, type_ends]
        sizes = np.bincount(types.ravel())[type_of_cell[type_ends - 1]] / len(types)
        self._weights = 1 / (sizes + _WORDS_OF_A_KNOWN_TYPE) ** 2
        self._ones = np.ones((1, len(units)))
        self._pairs = self._across(self._ones, self._weights)[0]

    def covariance(self, residuals: Floats) -> Floats:
        """Return, for each row of residuals, lags × lags: the covariance of one type's effects."""
        # Residuals sum to 0, so even words of different types covary a little, negatively.
        unrelated = self._between_units(residuals) / max(self._between_units(self._ones)[0], 1)
        products = self._across(residuals, self._weights) - unrelated[:, None, None] * self._pairs
        variances, axes = np.linalg.eigh(
            products / np.where(self._pairs > 1e-9, self._pairs, np.inf)
        )
        return (axes * np.maximum(variances, 0)[:, np.newaxis]) @ axes.mT

    def exposure(self, x: Floats) -> Floats:
        """Return, for each row of `x`, lags × lags: how much of that covariance it takes on."""
        return self._across(x, np.ones_like(self._weights))

    def sums_by_type(self, values: Floats, count: int) -> Floats:
        """Sum words × columns by each lag's type. The rows are lags × `count` types."""
        lags, words = np.indices(self.types.shape).reshape(2, -1)
        cells = np.ones(len(words)), (lags * count + self.types.ravel(), words)
        return sparse.csr_array(cells, shape=(len(self.types) * count, len(values))) @ values

    def _across(self, values: Floats, weights: Floats) -> Floats:
        """Sum the products of the pairs of words that share a type and not a unit."""
        sums = np.zeros((len(self.types), len(self.types), len(values)))
        _add_across(np.require(values.T, np.float64, ["C", "W"]), *self._layout, weights, sums)
        return sums.T + sums.T.mT

    def _between_units(self, values: Floats) -> Floats:
        sums = self._units @ values.T
        return sums.sum(axis=0) ** 2 - np.square(sums).sum(axis=0)


def part_variance(shares: sparse.csr_array, ranked: Ranked, x: Floats, y: Floats) -> Floats:
    """Return predictors × targets: what the types add where an item is a mean over several.

    `shares` is items × types. The variance of a type's effect is that which would give the
    products that the residuals `y` have across units.
    """
    shares = shares[ranked.rows].tocoo()
    cells, cell = np.unique(
        ranked.units[shares.row] * shares.shape[1] + shares.col, return_inverse=True
    )
    by_cell = sparse.csr_array((shares.data, (shares.row, cell)), (shares.shape[0], len(cells)))

    def across(values: Floats, weights: Floats) -> Floats:
        within = np.square(values @ by_cell) @ weights[cells % len(weights)]
        return np.square(values @ shares) @ weights - within

    sizes = np.bincount(shares.col, minlength=shares.shape[1])
    weights = 1 / (sizes + _WORDS_OF_A_KNOWN_TYPE) ** 2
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
    words: Labels,
    cells: Labels,
    types: Labels,
    weights: Floats,
    sums: Floats,
) -> None:
    """Add each word's products with its type's words in earlier units. `values` is words × rows.

    `cells` bounds the entries of `lags` and `words` that share a type and a unit, and `types`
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
                own, word = lags[entry], words[entry]
                for k in range(width):
                    earlier[own, k] += weight * values[word, k]
            for entry in range(cells[cell + 1], cells[cell + 2]):
                own, word = lags[entry], words[entry]
                for lag in range(count):
                    for k in range(width):
                        sums[own, lag, k] += values[word, k] * earlier[lag, k]
