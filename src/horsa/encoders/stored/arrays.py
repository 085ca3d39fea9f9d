"""Arrays as they were given, and how they become a corpus's layers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import squareform

from horsa.data.ids import id_names, rows_by_id
from horsa.data.items import ITEM, Items
from horsa.encoders.checked import Matrix
from horsa.errors import InputError, notify, some_of
from horsa.rsa.api import looks_like_rdm
from horsa.rsa.distances import PRECOMPUTED
from horsa.runtime.memory import allocate, row_blocks

#: The arrays of an open file, each read when it is called.
Members = Mapping[str, Callable[[], Any]]


@dataclass(frozen=True, eq=False)
class StoredArrays:
    """What a file or an object holds, in its own order."""

    place: str  # its name in messages
    arrays: dict[str, Any]  # by name; "" where there is one and it has none
    ids: tuple[str, ...] | None = None
    texts: tuple[str, ...] | None = None
    columns: tuple[str, ...] | None = None  # of a table
    are_rdms: bool = False  # where the file, the object or the user says so
    provenance: dict[str, Any] = field(default_factory=dict)


def label_names(unit: str) -> tuple[str, ...]:
    """Return what the rows' labels may be called. A corpus of lone words has them as sentences."""
    others = ["item_id", "item_ids", "word_id", *["sentence_id"] * (unit == ITEM)]
    return tuple(dict.fromkeys([*id_names(unit), *others]))


def ids_of(labels: Sequence[str] | None, items: Items) -> tuple[str, ...] | None:
    """Return the item of each label, if the labels are the items' ids or texts, one to one."""
    if labels is None or len(labels) != len(items):
        return None
    if set(labels) == set(items.ids):
        return tuple(labels)
    for key in (str, letters):
        by_text = dict(zip(map(key, items.texts), items.ids, strict=True))
        if len(by_text) == len(items) and set(map(key, labels)) == set(by_text):
            return tuple(by_text[key(label)] for label in labels)
    return None


def with_item_ids(held: StoredArrays, items: Items) -> StoredArrays:
    """Label rows, and an RDM's columns, by id where the file labels them by text."""
    columns = ids_of(held.columns, items) if held.are_rdms else None
    # An RDM without labels for its rows has them in its columns' order.
    ids = ids_of(held.ids or held.texts, items) or held.ids or columns
    if ids is not None and ids not in (held.ids, held.columns):
        notify(f"The rows of {held.place} were joined to the {items.unit}s by their text.")
    return replace(held, ids=ids, columns=columns)


def absent_rows(held: StoredArrays, n: int) -> NDArray[np.intp]:
    """Return the items that some array has only as a row of NaN, apart from an RDM's diagonal."""
    is_absent = np.zeros(n, bool)
    for array in held.arrays.values():
        if array.dtype.kind == "f" and not sparse.issparse(array) and array.shape[-2:-1] == (n,):
            is_nan = np.isnan(array)
            if array.shape[-1] == n:  # with one triangle, only the row and the column together tell
                is_nan = (is_nan & is_nan.swapaxes(-1, -2)) | np.eye(n, dtype=bool)
            is_absent |= is_nan.all(axis=-1).reshape(-1, n).any(axis=0)
    return np.flatnonzero(is_absent)


def without_rows(held: StoredArrays, rows: NDArray[np.intp], *, square: bool) -> StoredArrays:
    def kept(labels: Any) -> Any:
        return labels and tuple(np.delete(labels, rows).tolist())

    arrays = {name: np.delete(array, rows, axis=-2) for name, array in held.arrays.items()}
    if square:
        arrays = {name: np.delete(array, rows, axis=-1) for name, array in arrays.items()}
    columns = kept(held.columns) if square else held.columns
    return replace(held, arrays=arrays, ids=kept(held.ids), texts=kept(held.texts), columns=columns)


def mirrored(place: str, rdm: Any) -> Any:
    """Complete an RDM of which one triangle is empty or 0, as people type and export it."""
    for half in () if sparse.issparse(rdm) else (rdm, rdm.T):
        if np.nan_to_num(half[0, 1:]).any() or np.nan_to_num(np.triu(half, 1)).any():
            continue
        if (lower := np.tril(half, -1)).any():
            notify(f"{place} has only one triangle of an RDM, which was mirrored.")
            return np.where(np.tri(len(half), dtype=bool), half, lower.T)
    return rdm


def split_layers(held: StoredArrays, items: Items, *, are_vectors: bool) -> dict[str, Any]:
    """Return each layer's matrix, under a name that tells where it came from.

    `are_vectors` is whether the user has said so, as a square array needs.
    """
    layers, n, unit = {}, len(items), items.unit
    for name, array in held.arrays.items():
        place = f"{held.place} (array {name})" if name else held.place
        if array.dtype.kind not in "biuf":
            raise InputError(
                f"{place} must hold real numbers, in rows of one length, but it holds "
                f"{array.dtype}.{_one_array(held)}"
            )
        if held.are_rdms and array.shape[-2:] != (n, n):
            array = _from_triangles(place, array, n, unit)
        elif array.shape == (n,):
            if len(held.arrays) > 1:
                raise InputError(
                    f"{place} has one number for each {unit}, which is too few for a layer. If "
                    f"these are the ids, name them {unit}_id.{_one_array(held)}"
                )
            array = array.reshape(n, 1)
        if array.ndim not in (2, 3) or array.shape[-2] != n or 0 in array.shape:
            raise InputError(_wrong_shape(place, array.shape, n, unit) + _one_array(held))
        if array.shape[-1] == n and not (are_vectors or held.are_rdms):
            raise InputError(
                f"{place} is square ({n:,} × {n:,}), so it could be distances or vectors. Give "
                f"this model a distance of its own: --model-distance LABEL={PRECOMPUTED} for an "
                "RDM, or for vectors one such as LABEL=correlation (in Python, `distances`)."
            )
        if array.ndim == 2:
            layers[name] = array
        else:
            layers.update({f"{name}[{index}]": layer for index, layer in enumerate(array)})
    if not layers:
        raise InputError(f"{held.place} holds no vectors. Check that it was saved in full.")
    return layers


def _one_array(held: StoredArrays) -> str:
    several = held.provenance.get("kind") == "file" and len(held.arrays) > 1
    return " To use just one array of a file, write FILE:NAME." if several else ""


def _wrong_shape(place: str, shape: tuple[int, ...], n: int, unit: str) -> str:
    remedy = f"Give one row to each {unit} of the corpus."
    if n in shape:
        remedy = f"Reorder its axes, and flatten those after the {unit}s into one."
    elif shape == (n * (n - 1) // 2,):
        remedy = f"If it is the upper triangle of an RDM, give it the distance {PRECOMPUTED}."
    return (
        f"{place} has the shape {shape}, but for {n:,} {unit}s it must be ({n}, dimensions) or "
        f"(layers, {n}, dimensions). {remedy}"
    )


def _from_triangles(place: str, array: Any, n: int, unit: str) -> NDArray[Any]:
    vectors = sparse.issparse(array) or array.shape[:-1] == (n,)
    if vectors or array.ndim > 2 or array.shape[-1:] != (math.comb(n, 2),):
        raise InputError(
            f"{place} has the shape {array.shape}, but its distance is {PRECOMPUTED}, and an RDM "
            f"of {n:,} {unit}s is ({n}, {n}), or its upper triangle, ({math.comb(n, 2)},). "
            "If it holds vectors, give it another distance."
        )
    if array.ndim == 1:
        return squareform(array, checks=False)
    return np.array([squareform(triangle, checks=False) for triangle in array])


def find_rows(held: StoredArrays, items: Items) -> NDArray[np.intp]:
    """Return the row of each item: by id if there are ids, else in order."""
    rows = np.arange(len(items.ids))
    if held.ids is not None:
        rows = rows_by_id(held.place, held.ids, items.ids, items.unit)
    if items.has_text and held.texts is not None and len(held.texts) == len(rows):
        for item, (row, text) in enumerate(zip(rows, items.texts, strict=True)):
            if letters(held.texts[row]) != letters(text):
                raise InputError(
                    f"{held.place} has the text {held.texts[row][:80]!r} for "
                    f"{items.named([item])}, which is {text[:80]!r} in the corpus. "
                    f"Check the {items.unit}_id of each row, and correct the text."
                )
    return rows


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def in_order(
    layer: Any, rows: NDArray[np.intp], columns: NDArray[np.intp] | None, n_layers: int
) -> Matrix:
    """Return a layer as floats in corpus order; where it is that already, without a copy."""
    if sparse.issparse(layer):
        layer = sparse.csr_array(layer, dtype=np.float64)[rows]
        if columns is not None:
            return layer[:, columns].toarray()
        layer.sum_duplicates()
        return layer
    dtype = np.float32 if layer.dtype.kind == "f" and layer.dtype.itemsize <= 4 else np.float64
    as_given = np.arange(len(rows))
    if layer.dtype == dtype and all(o is None or (o == as_given).all() for o in (rows, columns)):
        return layer
    ordered = allocate(layer.shape, dtype, layers=n_layers)
    for block in row_blocks(layer.shape):
        ordered[block] = layer[rows[block]][:, slice(None) if columns is None else columns]
    return ordered


def without_empty_dimensions(place: str, layer: Matrix, n_layers: int) -> Matrix:
    """Drop the dimensions that no item has, such as voxels outside the brain."""
    if sparse.issparse(layer):
        return layer
    blocks = list(row_blocks(layer.shape))
    empty = np.logical_and.reduce([np.isnan(layer[block]).all(axis=0) for block in blocks])
    if empty.all() or not empty.any():
        return layer
    notify(
        f"Dimensions of {place} that are missing for every item were dropped: {empty.sum():,} of "
        f"{len(empty):,} (counted from 1: {some_of(np.flatnonzero(empty) + 1)})."
    )
    kept = allocate((layer.shape[0], int((~empty).sum())), layer.dtype, layers=n_layers)
    for block in blocks:
        kept[block] = layer[block][:, ~empty]
    return kept


def warn_of_rdm(place: str, layer: Any, distance: str | None) -> None:
    """Say so if what is taken for vectors looks like distances."""
    if looks_like_rdm(layer):
        notify(
            f"{place} looks like an RDM, but its rows were taken as vectors, since its distance "
            f"is {distance}. For an RDM, give it the distance {PRECOMPUTED}."
        )
