"""The first order: any rows of a layer's dissimilarity matrix, computed when they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from horsa.data.layers import PRECOMPUTED, Distances, Layer
from horsa.errors import InputError, some_of
from horsa.rsa.kernel.simd import SLACK, aligned, compiled
from horsa.rsa.normalization import Normalization, fit_normalization
from horsa.rsa.vectors import (
    check_rdm,
    chunks,
    dense_copy,
    finite_rows,
    first_copies,
    refuse_rows,
    row_chunks,
    whiten,
)

#: Vectors are turned into float64 this many values at a time.
TILE_VALUES = 1 << 22

#: Takes a mask of rows, their fault and the remedy, and raises an error if there is such a row.
Refuse = Callable[[NDArray[np.bool_], str, str], None]


@dataclass(frozen=True)
class Distinct:
    """The distances between distinct vectors, and the row and the column that each item has."""

    block: NDArray[np.float64]
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]

    def expanded(self) -> NDArray[np.float64]:
        """Return items × items."""
        if _counts_up(self.rows) and self._in_order:
            return self.block
        out = np.empty((len(self.rows), len(self.columns)))
        return _expand(self.block, self.rows, self.columns, out)

    def fill_without(self, part: slice, gaps: NDArray[np.intp], out: NDArray[np.float64]) -> None:
        """Write the distances of some of the items, leaving out one column for each."""
        _close_gaps(self.block, self.rows[part], self.columns, self._in_order, gaps, out)

    @cached_property
    def _in_order(self) -> bool:
        return _counts_up(self.columns)


@dataclass(frozen=True)
class Rdm:
    """One layer's RDM, computed on demand. It holds the caller's array, not a copy.

    Inner products are taken before any division, so whole-numbered vectors, such as counts, give
    exactly equal distances wherever their products and lengths are equal.
    """

    name: str
    #: None where `data` holds the distances themselves.
    distance: str | None
    data: Any
    first_copy: NDArray[np.intp]
    normalization: Normalization = field(default_factory=Normalization)
    squared_lengths: NDArray[np.float64] | None = None

    def __len__(self) -> int:
        return len(self.first_copy)

    @property
    def dense_width(self) -> int:
        """The float64 values that one of its vectors takes while distances are computed."""
        return 1 if self.distance is None or self._stays_sparse else self.data.shape[1]

    @property
    def _stays_sparse(self) -> bool:
        is_shifted = self.normalization.shift is not None or self.distance == "correlation"
        return sparse.issparse(self.data) and not is_shifted

    def coordinates(self, rows: Any) -> Any:
        """Return the vectors whose inner products give the distances."""
        if self._stays_sparse:
            return self.data[rows]
        return self.normalization.apply(self.data, rows, self.distance == "correlation")

    def mean_squares(self) -> NDArray[np.float64]:
        """Return each item's mean squared distance to all, which must be Euclidean or ready."""
        if self.squared_lengths is None:
            sums = [
                np.square(self.data[rows], dtype=float).sum(1) for rows in row_chunks(self.data)
            ]
            return (np.concatenate(sums) - np.square(self.data.diagonal(), dtype=float)) / len(self)
        parts = list(row_chunks(self.data))
        mean = sum(self.coordinates(rows).sum(axis=0) for rows in parts) / len(self)
        products = np.concatenate([self.coordinates(rows) @ mean for rows in parts])
        return self.squared_lengths - 2 * products + self.squared_lengths.mean()

    def among(self, items: NDArray[np.intp]) -> Self:
        """Keep some of the items, in rising order, normalised as they were among all."""
        if len(items) == len(self):
            return self
        _, first, group = np.unique(self.first_copy[items], return_index=True, return_inverse=True)
        if self.squared_lengths is None:
            return replace(self, data=self.data[np.ix_(items, items)], first_copy=first[group])
        return replace(
            self,
            data=self.data[items],
            first_copy=first[group],
            normalization=self.normalization.among(items),
            squared_lengths=self.squared_lengths[items],
        )

    def distances(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the distances from some items to others; both lists are in rising order."""
        return self.distinct(rows, columns).expanded()

    def distinct(
        self,
        rows: NDArray[np.intp],
        columns: NDArray[np.intp],
        room: NDArray[np.float64] | None = None,
    ) -> Distinct:
        """The same, with each vector once. The result may lie in `room`, from `make_room`."""
        if self.squared_lengths is None:
            block = self.data[np.ix_(rows, columns)].astype(np.float64, order="C", copy=False)
            return Distinct(block, np.arange(len(rows)), np.arange(len(columns)))
        # A matrix product gives copies of a vector different last bits, so each enters it once.
        own, row_copy = np.unique(self.first_copy[rows], return_inverse=True)
        others, column_copy = np.unique(self.first_copy[columns], return_inverse=True)
        block = self._products(own, others, room)
        _to_distances(
            block,
            self.squared_lengths[own],
            self.squared_lengths[others],
            self.distance in ANGULAR,
        )
        _, at_row, at_column = np.intersect1d(own, others, True, return_indices=True)
        block[at_row, at_column] = 0
        return Distinct(block, row_copy, column_copy)

    def _products(
        self, rows: NDArray[np.intp], columns: NDArray[np.intp], room: NDArray[np.float64] | None
    ) -> NDArray[np.float64]:
        left = self.coordinates(_as_slice(rows))
        if self._stays_sparse:
            return (left @ self.data[columns].T).toarray()
        size = len(rows) * len(columns)
        block = (make_room(size) if room is None else room)[:size].reshape(len(rows), -1)
        start = int(np.searchsorted(columns, rows[0]))
        stop = start + len(rows)
        if np.array_equal(rows, columns[start:stop]):  # that square is symmetric: half the work
            np.matmul(left, left.T, out=block[:, start:stop])
        else:
            stop = start = 0
        most = TILE_VALUES // 2 // self.dense_width
        for tile in (*chunks(0, start, most), *chunks(stop, len(columns), most)):
            np.matmul(left, self.coordinates(_as_slice(columns[tile])).T, out=block[:, tile])
        return block


def make_room(size: int) -> NDArray[np.float64]:
    """Return memory for so many products. They come faster if it starts on a cache line."""
    return aligned(np.empty(size + SLACK))


def _as_slice(numbers: NDArray[np.intp]) -> Any:
    """Slicing spares a copy."""
    gapless = numbers[-1] - numbers[0] == len(numbers) - 1
    return slice(numbers[0], numbers[-1] + 1) if gapless else numbers


def _counts_up(numbers: NDArray[np.intp]) -> bool:
    return np.array_equal(numbers, np.arange(len(numbers)))


@compiled
def _to_distances(block: Any, row_squares: Any, column_squares: Any, angular: bool) -> None:
    inverse_lengths = 1 / np.sqrt(column_squares)
    for i in range(len(block)):
        row, square = block[i], row_squares[i]
        if angular:
            inverse = 1 / np.sqrt(square)
            for j in range(len(row)):
                row[j] = min(max(1 - row[j] * (inverse * inverse_lengths[j]), 0.0), 2.0)
        else:
            for j in range(len(row)):
                row[j] = np.sqrt(max(square + column_squares[j] - 2 * row[j], 0.0))


@compiled
def _expand(block: Any, rows: Any, columns: Any, out: Any) -> Any:
    for i in range(len(rows)):
        source, target = block[rows[i]], out[i]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]
    return out


@compiled
def _close_gaps(block: Any, rows: Any, columns: Any, in_order: bool, gaps: Any, out: Any) -> None:
    for i in range(len(rows)):
        source, before, after = block[rows[i]], out[i, : gaps[i]], out[i, gaps[i] :]
        rest, other_columns = source[gaps[i] + 1 :], columns[gaps[i] + 1 :]
        for k in range(len(before)):
            before[k] = source[k] if in_order else source[np.uintp(columns[k])]
        for k in range(len(after)):
            after[k] = rest[k] if in_order else source[np.uintp(other_columns[k])]


def _measured(rdm: Rdm, refuse: Refuse) -> Rdm:
    """Add the squared lengths of the vectors."""
    squares = np.empty(len(rdm))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in row_chunks(rdm.data):
            vectors = rdm.coordinates(rows)
            is_sparse = sparse.issparse(vectors)
            squares[rows] = (vectors**2).sum(axis=1) if is_sparse else np.vecdot(vectors, vectors)
    fault = "has values too large to square"
    refuse(~(squares < 1e300), fault, "Scale the layer down.")
    return replace(rdm, squared_lengths=squares[rdm.first_copy])


def _angular(rdm: Rdm, refuse: Refuse) -> Rdm:
    correlation = rdm.distance == "correlation"
    fewest = 3 if correlation else 2
    if rdm.data.shape[1] < fewest:
        raise InputError(
            f"Layer {rdm.name} has {rdm.data.shape[1]} dimension(s), but a {rdm.distance} "
            f"distance needs at least {fewest}. Use the euclidean distance for it."
        )
    rdm = _measured(rdm, refuse)
    assert rdm.squared_lengths is not None
    refuse(
        rdm.squared_lengths < 1e-280,
        f"has a {'constant' if correlation else 'zero'} vector"
        + (" after normalising" if rdm.normalization.shift is not None else "")
        + f", for which the {rdm.distance} distance is undefined",
        "Leave it out of the corpus, or use the euclidean distance.",
    )
    return rdm


def _euclidean(rdm: Rdm, refuse: Refuse) -> Rdm:
    normalization = rdm.normalization
    if normalization.trend is not None:  # what is left of the vectors lies around zero already
        return _measured(rdm, refuse)
    shift = None
    if normalization.scale is not None or not sparse.issparse(rdm.data):
        # An origin amid the data keeps the subtraction of squares accurate, and one made of the
        # data's own values keeps whole numbers whole.
        some = dense_copy(rdm.data[:: len(rdm) // 15 + 1])
        shift = np.sort(some, axis=0)[len(some) // 2]
    return _measured(replace(rdm, normalization=replace(normalization, shift=shift)), refuse)


def _mahalanobis(rdm: Rdm, refuse: Refuse) -> Rdm:
    if not rdm.first_copy.any():  # a single distinct vector has no covariance
        return _euclidean(rdm, refuse)
    coordinates = whiten(rdm.normalization.apply(rdm.data, slice(None)))
    return _measured(replace(rdm, data=coordinates, normalization=Normalization()), refuse)


_PREPARATIONS: dict[str, Callable[[Rdm, Refuse], Rdm]] = {
    "correlation": _angular,
    "cosine": _angular,
    "euclidean": _euclidean,
    "mahalanobis": _mahalanobis,
}
DISTANCES = (*_PREPARATIONS, PRECOMPUTED)

#: The distances that change when a layer is centred.
ANGULAR = ("correlation", "cosine")


def make_rdm(
    name: str,
    layer: Layer,
    *,
    normalize: str = "none",
    lengths: NDArray[np.float64] | None = None,
    ids: Sequence[Any] | None = None,
    unit: str = "sentence",
) -> Rdm:
    """Check a layer whose data passed `as_matrix`, and prepare it. `ids` name items in errors."""
    data = layer.data
    if isinstance(layer, Distances):
        check_rdm(name, data, ids, unit)
        return Rdm(name, None, data, np.arange(data.shape[0]))
    if layer.distance not in tuple(_PREPARATIONS):
        choices = some_of(DISTANCES)
        raise InputError(f"distance cannot be {layer.distance!r}. Choose from {choices}.")
    refuse = partial(refuse_rows, name, ids, unit=unit)
    remedy = "Leave it out of the corpus, or repair its vector."
    refuse(~finite_rows(data), "has a NaN or infinite value", remedy)
    copies = first_copies(data)
    if normalize == "length":  # equal vectors of unequal length are no longer equal
        assert lengths is not None
        both = np.column_stack([copies, lengths])
        _, first, group = np.unique(both, axis=0, return_index=True, return_inverse=True)
        copies = first[group.ravel()]
    rdm = Rdm(name, layer.distance, data, copies, fit_normalization(data, normalize, lengths))
    return _PREPARATIONS[layer.distance](rdm, refuse)
