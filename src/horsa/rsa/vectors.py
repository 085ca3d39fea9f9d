"""A layer's arrays: what they must satisfy, and passes over them that go a chunk at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from horsa.errors import InputError
from horsa.rsa.kernel.simd import compiled, summing

_CHUNK_VALUES = 1 << 16  # as float64, this stays in the processor's cache


def chunks(start: int, stop: int, size: int) -> Iterator[slice]:
    """Cut a range into the fewest parts of at most `size`, as equal as can be.

    >>> [(part.start, part.stop) for part in chunks(0, 7, 3)]
    [(0, 2), (2, 4), (4, 7)]
    """
    parts = -(-(stop - start) // max(1, size))
    for k in range(parts):
        yield slice(start + (stop - start) * k // parts, start + (stop - start) * (k + 1) // parts)


def row_chunks(data: Any) -> Iterator[slice]:
    return chunks(0, data.shape[0], max(32, _CHUNK_VALUES // data.shape[1]))


def dense_copy(rows: Any) -> NDArray[np.float64]:
    return rows.toarray() if sparse.issparse(rows) else np.array(rows, np.float64, order="C")


def converted(
    rows: Any,
    shift: NDArray[np.float64] | None = None,
    scale: NDArray[np.float64] | None = None,
    center_rows: bool = False,
) -> NDArray[np.float64]:
    """Return (rows − shift) × scale as a new array, in one trip through memory.

    `center_rows` then subtracts each row's mean, and scales by the width, which a correlation
    ignores, so that whole numbers stay whole.
    """
    if isinstance(rows, np.ndarray) and rows.dtype == np.float32:
        source, out = np.ascontiguousarray(rows).view(), np.empty(rows.shape)
    else:
        out = np.ascontiguousarray(dense_copy(rows))
        source = out.view()
    source.flags.writeable = False  # as mapped vectors are, or Numba would compile for both
    shift = np.zeros(rows.shape[1]) if shift is None else shift
    _convert(source, shift, np.ones(len(shift)) if scale is None else scale, center_rows, out)
    return out


@compiled
def _convert(source: Any, shift: Any, scale: Any, center_rows: bool, out: Any) -> None:
    width = len(shift)
    line = np.empty(width)
    for row in range(len(out)):
        given, vector = source[row], out[row]
        # Measured from the first value, so that a constant vector becomes exactly zero.
        first = (given[0] - shift[0]) * scale[0] if center_rows else 0.0
        for k in range(width):
            line[k] = (given[k] - shift[k]) * scale[k] - first
        factor, total = (width, _sum(line)) if center_rows else (1, 0.0)
        for k in range(width):
            vector[k] = line[k] * factor - total


@summing
def _sum(values: Any) -> float:
    total = 0.0
    for k in range(len(values)):
        total += values[k]
    return total


def finite_rows(data: Any) -> NDArray[np.bool_]:
    if sparse.issparse(data):
        return np.isfinite(abs(data).sum(axis=1))
    return np.concatenate([np.isfinite(data[rows]).all(axis=1) for rows in row_chunks(data)])


def first_copies(data: Any) -> NDArray[np.intp]:
    """Return, for each row, the number of the first row that equals it."""

    def content(row: int) -> bytes:
        if not sparse.issparse(data):
            return (data[row] + 0).tobytes()  # adding 0 turns -0.0 into 0.0
        span = slice(data.indptr[row], data.indptr[row + 1])
        return data.indices[span].tobytes() + data.data[span].tobytes()

    first = np.arange(data.shape[0])
    suspects = first
    if not sparse.issparse(data):
        # Rows of a network nearly always differ in their first value already.
        _, group, sizes = np.unique(data[:, 0], return_inverse=True, return_counts=True)
        suspects = np.flatnonzero(sizes[group] > 1)
    by_hash: dict[int, list[int]] = {}
    for row in suspects.tolist():
        own = content(row)
        earlier = by_hash.setdefault(hash(own), [])
        first[row] = next((other for other in earlier if content(other) == own), row)
        if first[row] == row:
            earlier.append(row)
    return first


def whiten(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return coordinates whose Euclidean distance is the vectors' Mahalanobis distance.

    The covariance is shrunk towards a multiple of the identity (Ledoit and Wolf, 2004). Differences
    between items lie in the span of the data, so with more dimensions than items the work
    is done there; scikit-learn would need a dimensions × dimensions matrix.
    """
    n, width = vectors.shape
    centered = vectors - vectors.mean(axis=0)
    wide = width > n
    variances, axes = np.linalg.eigh((centered @ centered.T if wide else centered.T @ centered) / n)
    mean_variance, squares = variances.sum() / width, (variances**2).sum()
    spread = squares - width * mean_variance**2
    noise = ((np.einsum("ij,ij->i", centered, centered) ** 2).mean() - squares) / n
    shrinkage = float(np.clip(noise / spread, 0, 1)) if spread > 0 else 0.0
    kept = variances > variances[-1] * max(n, width) * np.finfo(np.float64).eps
    variances, axes = variances[kept], axes[:, kept]
    coordinates = axes * np.sqrt(n * variances) if wide else centered @ axes
    return coordinates / np.sqrt((1 - shrinkage) * variances + shrinkage * mean_variance)


FEWEST_SENTENCES = 3


def as_matrix(name: str, data: Any, unit: str = "sentence") -> Any:
    """Return a two-dimensional real array or sparse array, without copying if it is one."""
    if sparse.issparse(data):
        matrix = sparse.csr_array(data, dtype=np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    elif np.ma.is_masked(data):
        raise InputError(f"Layer {name} has masked values. Remove or fill them first.")
    else:
        try:
            matrix = np.asarray(data)
            if matrix.dtype.kind == "O":
                matrix = matrix.astype(np.float64)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"Layer {name} is not an array of numbers: {error}") from error
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"Layer {name} holds {matrix.dtype} values, but must hold real numbers.")
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(
            f"Layer {name} has the shape {matrix.shape}, but must be {unit}s × dimensions."
        )
    if matrix.shape[0] < FEWEST_SENTENCES:
        raise InputError(
            f"Layer {name} has {matrix.shape[0]} {unit}s, but comparing distances needs at "
            f"least {FEWEST_SENTENCES}."
        )
    return matrix


def refuse_rows(
    name: str,
    ids: Sequence[Any] | None,
    bad: NDArray[np.bool_],
    fault: str,
    remedy: str,
    unit: str = "sentence",
) -> None:
    """Raise an error that names the first bad row, if there is one."""
    rows = np.flatnonzero(bad)
    if len(rows) == 0:
        return
    first = f"{unit} {str(ids[rows[0]])!r}" if ids is not None else f"row {rows[0]}"
    more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
    raise InputError(f"In layer {name}, {first}{more} {fault}. {remedy}")


def check_rdm(name: str, rdm: Any, ids: Sequence[Any] | None, unit: str = "sentence") -> None:
    """Refuse what cannot be a dissimilarity matrix. Its diagonal is never used."""
    n = rdm.shape[0]
    if sparse.issparse(rdm) or rdm.shape[1] != n:
        raise InputError(
            f"Layer {name} has the shape {rdm.shape}, but a precomputed distance needs a dense "
            "N × N matrix. For vectors, choose a distance such as correlation."
        )
    not_finite, lopsided, self_is_far = np.zeros((3, n), np.bool_)
    for start in range(0, n, 256):
        rows = slice(start, min(start + 256, n))
        block, mirror = rdm[rows].astype(np.float64), rdm[:, rows].T.astype(np.float64)
        own = (np.arange(len(block)), np.arange(rows.start, rows.stop))
        to_self = block[own]
        block[own] = mirror[own] = 0
        not_finite[rows] = ~np.isfinite(block).all(axis=1)
        with np.errstate(invalid="ignore", over="ignore"):
            lopsided[rows] = abs(block - mirror).max(axis=1) > 1e-3 * abs(block).max(axis=1)
            block[own] = -np.inf
            self_is_far[rows] = (to_self > 0) & (to_self > block.max(axis=1))
    refuse_rows(name, ids, not_finite, "has a NaN or infinite distance", "Leave it out.", unit)
    refuse_rows(
        name,
        ids,
        lopsided,
        "has a row that differs from its column",
        "A dissimilarity matrix is symmetric; for vectors, choose a distance such as correlation.",
        unit,
    )
    if self_is_far.mean() > 0.5:
        raise InputError(
            f"In layer {name}, {unit}s are farthest from themselves, so the matrix seems to hold "
            "similarities. Give dissimilarities, such as 1 minus the similarity."
        )
