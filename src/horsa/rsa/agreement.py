"""Agreement for a block of items: the unit of resuming and of cluster work.

An item's agreement needs only its own row of each dissimilarity matrix. For a block, each
layer's distances are computed a slab of rows at a time and kept only as an order; then every pair
of layers is compared row by row. Sizes follow from the data alone, so neither the number of
threads nor a restart changes a bit of the result.
"""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.errors import InputError, some_of
from horsa.rsa.distances import TILE_VALUES, Rdm, make_room
from horsa.rsa.kernel import kendall
from horsa.rsa.kernel.network import LANES
from horsa.rsa.kernel.ranks import Ranking, midranks, position_type, rank_rows, ranked
from horsa.rsa.kernel.simd import compiled, summing
from horsa.rsa.vectors import chunks
from horsa.runtime.cache import Arrays
from horsa.runtime.threads import in_threads, thread_pool

NEIGHBORS = 10


@dataclass(frozen=True)
class RankedRows:
    """Some items' distances in every layer, as layers × rows."""

    ranking: Ranking
    values: NDArray[np.float64] | None


#: Takes some of the rows and the pairs of layer numbers, and returns rows × pairs.
RowComparison = Callable[[RankedRows, slice, NDArray[np.int64]], NDArray[np.float64]]


def _kendall(
    tau: Callable[..., NDArray[np.float64]], rows: RankedRows, part: slice, pairs: NDArray[np.int64]
) -> NDArray[np.float64]:
    tied = rows.ranking.tied_pairs[:, part].T
    scores = kendall.scores(rows.ranking, part, pairs)
    return tau(scores, rows.ranking.order.shape[-1], tied[:, pairs[:, 0]], tied[:, pairs[:, 1]])


def correlations(centered: NDArray[np.float64]) -> NDArray[np.float64]:
    """Correlate the rows of a matrix that each have mean zero; NaN for a constant row."""
    products = centered @ centered.T
    with np.errstate(invalid="ignore", divide="ignore"):
        lengths = np.sqrt(np.diagonal(products))
        return np.clip(products / np.outer(lengths, lengths), -1, 1)


def center(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Subtract each row's mean; a constant row becomes exactly zero."""
    shifted = values - values[..., :1]
    return shifted - shifted.mean(axis=-1, keepdims=True)


def _spearman(rows: RankedRows, part: slice, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    ranks = (midranks(rows.ranking[:, row]) for row in range(part.start, part.stop))
    return np.array([correlations(one)[pairs[:, 0], pairs[:, 1]] for one in ranks])


def _rho_a(rows: RankedRows, part: slice, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    """Unlike Spearman's ρ, it does not reward ties (Schütt et al., 2023)."""
    ranks = (midranks(rows.ranking[:, row]) for row in range(part.start, part.stop))
    n = float(rows.ranking.order.shape[-1])
    return np.array([(one @ one.T)[pairs[:, 0], pairs[:, 1]] for one in ranks]) * 12 / (n**3 - n)


def _cosine(rows: RankedRows, part: slice, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    assert rows.values is not None
    values = (rows.values[:, row] for row in range(part.start, part.stop))
    return np.array([correlations(one)[pairs[:, 0], pairs[:, 1]] for one in values])


def _pearson(rows: RankedRows, part: slice, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    assert rows.values is not None
    values = (center(rows.values[:, row]) for row in range(part.start, part.stop))
    return np.array([correlations(one)[pairs[:, 0], pairs[:, 1]] for one in values])


def _mutual_neighbors(
    rows: RankedRows, part: slice, pairs: NDArray[np.int64]
) -> NDArray[np.float64]:
    nearest = rows.ranking.order[:, part, :NEIGHBORS]
    shared = [(nearest[a][:, :, None] == nearest[b][:, None, :]).sum(axis=(1, 2)) for a, b in pairs]
    return np.transpose(shared) / NEIGHBORS


COMPARISONS: dict[str, RowComparison] = {
    "tau-a": partial(_kendall, kendall.tau_a),
    "tau-b": partial(_kendall, kendall.tau_b),
    "spearman": _spearman,
    "rho-a": _rho_a,
    "pearson": _pearson,
    "mutual-knn": _mutual_neighbors,
    "cka": _cosine,
    "shift": lambda *_: np.zeros(()),  # it needs every item's mean, so `join_blocks` fills it in
}

#: Ranks are not enough for these.
NEEDS_VALUES = ("pearson", "cka")
#: These compare any two lists of distances, and not only an item's rows.
CORRELATIONS = ("rho-a", "spearman", "tau-a", "tau-b", "pearson")


def compare_rows(
    values: NDArray[np.float64], pairs: NDArray[np.int64], comparison: str
) -> NDArray[np.float64]:
    """Return rows × pairs, for values that are at hand as layers × rows × distances."""
    ranking = ranked(values)
    return COMPARISONS[comparison](RankedRows(ranking, values), slice(0, values.shape[1]), pairs)


#: At the paper's size one block and one slab hold every row, so symmetry halves the products.
BLOCK_BYTES = 600_000_000
MOST_BLOCK_ROWS = 3072
SLAB_BYTES = 200_000_000
_RANKED_AT_ONCE = 1 << 17  # values; they and their keys stay in the processor's cache
_COMPARED_AT_ONCE = 64  # rows
FOLDS = 10
# A smaller fold's τ is too coarse. A larger one costs time, and tells little more.
_FEWEST_IN_FOLD, _MOST_IN_FOLD = 4, 101
_DESCRIBED = ("mean", "sd", "neighbor", "neighbor_distance")
#: The arrays of a job that are items × layers.
OF_LAYERS = (*_DESCRIBED, "tied_pairs")


def reference_items(n: int, sample: int | None, seed: int) -> NDArray[np.intp]:
    """Return the items that all are compared with; the last is a spare.

    An item that is among them leaves out itself, and any other leaves out the spare, so that
    every row has the same length.
    """
    if sample is None or sample >= n - 1:
        return np.arange(n)
    return np.random.default_rng(seed).choice(n, sample + 1, replace=False).astype(np.intp)


def cut_into_folds(
    references: NDArray[np.intp], clusters: NDArray[np.intp], seed: int
) -> tuple[NDArray[np.intp], ...]:
    """Return equal, separate parts of the references; none if these are too few.

    How an item's agreement differs between them shows how much it owes to the choice of
    references. Those of one cluster are alike, so a fold takes its clusters whole where it can.
    """
    count = min(FOLDS, len(references) // _FEWEST_IN_FOLD)
    if count < 2:
        return ()
    turn = np.random.default_rng([seed, FOLDS]).permutation(clusters.max() + 1)
    in_turn = references[np.lexsort([references, turn[clusters[references]]])]
    size = min(len(references) // count, _MOST_IN_FOLD)
    return tuple(part[:size] for part in np.array_split(in_turn, count))


def check_comparison(comparison: str, row_length: int, unit: str) -> None:
    if comparison not in COMPARISONS:
        raise InputError(
            f"comparison cannot be {comparison!r}. Choose from {some_of(COMPARISONS, 9)}."
        )
    if comparison == "mutual-knn" and row_length <= NEIGHBORS:
        raise InputError(
            f"mutual-knn compares {NEIGHBORS} nearest neighbours, but each {unit} has only "
            f"{row_length} others. Use more {unit}s, or tau-a."
        )


def row_bytes(layers: int, row_length: int, comparison: str) -> float:
    """Return the memory that one item takes in a block."""
    per_value = np.dtype(position_type(row_length)).itemsize + 1 / 8
    return layers * row_length * (per_value + 8 * (comparison in NEEDS_VALUES))


@dataclass(frozen=True)
class AgreementJob:
    """A pure function from a block of items to their agreement and row statistics."""

    rdms: tuple[Rdm, ...]
    pairs: NDArray[np.int64]
    comparison: str
    references: NDArray[np.intp]
    threads: int | None = None
    folds: tuple[NDArray[np.intp], ...] = ()
    #: For CKA, each layer's `Rdm.mean_squares`.
    mean_squares: tuple[NDArray[np.float64], ...] = ()

    @property
    def row_length(self) -> int:
        return len(self.references) - 1

    def blocks(self) -> list[slice]:
        fitting = BLOCK_BYTES // row_bytes(len(self.rdms), self.row_length, self.comparison)
        return list(chunks(0, len(self.rdms[0]), min(MOST_BLOCK_ROWS, int(fitting))))

    def __call__(self, block: slice, advance: Callable[[float], None] | None = None) -> Arrays:
        """Return arrays with one row per item. `advance` is told the share that is done."""
        layers, size, n = len(self.rdms), block.stop - block.start, self.row_length
        width = n + bool(self.mean_squares)
        values = np.empty((layers, size, width)) if self.comparison in NEEDS_VALUES else None
        rows = RankedRows(Ranking.empty((layers, size), n), values)
        nearest = (size, layers, min(NEIGHBORS, n))
        found: dict[str, NDArray[Any]] = {
            "agreement": np.empty((size, len(self.pairs))),
            "mean": np.empty((size, layers)),
            "sd": np.empty((size, layers)),
            "neighbor": np.empty(nearest, np.int32),
            "neighbor_distance": np.empty(nearest, np.float32),
        }

        own = threading.local()

        def rank(task: tuple[int, slice]) -> None:
            # Each thread keeps its memory, since fresh pages cost as much as a pass over them.
            if not hasattr(own, "room"):
                own.room = make_room(max(slab.stop - slab.start for _, slab in slabs) * (n + 1))
            self._rank_slab(*task, block.start, rows, found, own.room)

        def compare(part: slice) -> None:
            found["agreement"][part] = COMPARISONS[self.comparison](rows, part, self.pairs)

        slabs = [
            task
            for layer, rdm in enumerate(self.rdms)
            for task in product([layer], chunks(0, size, _slab_rows(rdm, n)))
        ]
        parts = list(chunks(0, size, _COMPARED_AT_ONCE)) if len(self.pairs) else []
        for done, _ in enumerate(in_threads(rank, slabs, self.threads), 1):
            if advance:
                advance(0.7 * done / len(slabs))
        for done, _ in enumerate(in_threads(compare, parts, self.threads)):
            if advance:
                advance(0.7 + 0.3 * done / len(parts))
        return {**found, "tied_pairs": rows.ranking.tied_pairs.T, **self._by_fold(block)}

    def _by_fold(self, block: slice) -> Arrays:
        """Return items × columns × folds: changes that are as large as the references' own error.

        A mean over m references varies n / m times as much as one over all n.
        """
        if not self.folds:
            return {}
        share = (len(self.folds[0]) - 1) / self.row_length
        with thread_pool(1):  # holds BLAS to one thread once, which is slow to do for each fold
            each = [replace(self, references=fold, folds=())(block) for fold in self.folds]
        changes = {}
        for name in ("agreement", "mean", "sd"):
            values = np.stack([found[name] for found in each], axis=-1, dtype=np.float32)
            values -= values.mean(axis=-1, keepdims=True)
            changes[f"{name}_by_fold"] = np.nan_to_num(values * share**0.5, copy=False)
        return changes

    def _rank_slab(
        self, layer: int, slab: slice, offset: int, rows: RankedRows, found: Arrays, room: Any
    ) -> None:
        items = np.arange(slab.start, slab.stop) + offset
        columns = np.sort(self.references)
        left_out = np.where(np.isin(items, columns), items, self.references[-1])
        gaps = np.searchsorted(columns, left_out)
        distances = self.rdms[layer].distinct(items, columns, room)
        at_once = LANES * max(1, _RANKED_AT_ONCE // (LANES * self.row_length))
        scratch = np.empty((at_once, self.row_length))
        for first in range(0, len(items), at_once):
            part = slice(first, min(first + at_once, len(items)))
            target = slice(slab.start + part.start, slab.start + part.stop)
            values = scratch[: part.stop - part.start]
            distances.fill_without(part, gaps[part], values)
            ranking = rows.ranking[layer, target]
            rank_rows(values, ranking)
            if rows.values is not None:
                rows.values[layer, target] = self._kept(layer, items[part], gaps[part], values)
            _describe(
                values,
                ranking.order,
                gaps[part],
                columns,
                *(found[name][target, layer] for name in _DESCRIBED),
            )

    def _kept(self, layer: int, items: Any, gaps: Any, distances: Any) -> NDArray[np.float64]:
        """For CKA, turn distances into rows of the centred Gram matrix, with the diagonal last."""
        if not self.mean_squares:
            return distances
        means, places = self.mean_squares[layer], np.arange(self.row_length)
        columns = np.sort(self.references)[places + (places >= gaps[:, None])]
        own = means[items, None]
        # A sample stands for all the others, and the diagonal keeps its weight beside them.
        diagonal = (2 * own - means.mean()) * np.sqrt(self.row_length / (len(means) - 1))
        return np.hstack([own + means[columns] - means.mean() - distances**2, diagonal])


def _slab_rows(rdm: Rdm, row_length: int) -> int:
    return min(SLAB_BYTES // (8 * (row_length + 1)), 4 * TILE_VALUES // rdm.dense_width)


@compiled
def _describe(
    values: Any, order: Any, gaps: Any, columns: Any, mean: Any, sd: Any, nearest: Any, near: Any
) -> None:
    n = values.shape[1]
    for row in range(len(values)):
        # Measured from the median, so that the sum of squares loses no digits.
        median = values[row, order[row, n // 2]]
        total, squares = _moments(values[row], median)
        mean[row] = median + total / n
        sd[row] = np.sqrt(max(squares - total * total / n, 0.0) / (n - 1))
        for k in range(nearest.shape[1]):
            position = order[row, k]
            nearest[row, k] = columns[position + (position >= gaps[row])]
            near[row, k] = values[row, position]


@summing
def _moments(values: Any, origin: float) -> tuple[float, float]:
    total = squares = 0.0
    for k in range(len(values)):
        total += values[k] - origin
        squares += (values[k] - origin) ** 2
    return total, squares


def join_blocks(job: AgreementJob, numbered: Iterable[tuple[int, Arrays]]) -> Arrays:
    """Put the blocks of a job together, in whatever order they come."""
    blocks, n = job.blocks(), len(job.rdms[0])
    whole: dict[str, NDArray[Any]] = {}
    for number, block in numbered:
        for name, values in block.items():
            if name not in whole:
                whole[name] = np.empty((n, *values.shape[1:]), values.dtype)
            whole[name][blocks[number]] = values
    _equalize_copies(job, whole)
    if job.comparison == "shift":
        _fill_in_shifts(job.pairs, whole)
    return whole


def _fill_in_shifts(pairs: NDArray[np.int64], whole: Arrays) -> None:
    """An item that moves away from all the others keeps their order, so no correlation sees it."""
    (a, b), centered = pairs.T, center(whole["mean"].T).T
    sds = np.where(centered.any(axis=0), centered.std(axis=0), np.nan)
    differences = (centered / sds)[:, a] - (centered / sds)[:, b]
    whole["agreement"][:] = -np.abs(differences)
    if (changes := whole.get("mean_by_fold")) is not None:
        changes = np.nan_to_num((changes - changes.mean(axis=0)) / sds[:, None])
        signs = np.nan_to_num(np.sign(differences))[..., None]
        whole["agreement_by_fold"][:] = signs * (changes[:, b] - changes[:, a])


def _equalize_copies(job: AgreementJob, whole: Arrays) -> None:
    """Give copies of an item the first one's values, since the third order needs their ties.

    Their sums can differ in the last bits, and their samples by the spare item.
    """
    copies = np.transpose([rdm.first_copy for rdm in job.rdms])
    for name in ("mean", "sd"):
        whole[name][:] = np.take_along_axis(whole[name], copies, axis=0)
    repeats = (copies != np.arange(len(copies))[:, None]).any(axis=0)
    for column in np.flatnonzero(repeats[job.pairs].all(axis=1)):
        a, b = copies[:, job.pairs[column]].T
        _, first, group = np.unique(a * len(copies) + b, return_index=True, return_inverse=True)
        whole["agreement"][:, column] = whole["agreement"][first[group], column]
