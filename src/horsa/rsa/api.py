"""The three public functions on arrays: plain ones in one order, or DataFrames joined by id."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from horsa.data.ids import match_ids, repeated_ids
from horsa.data.layers import PRECOMPUTED, Distances, Layer, Vectors
from horsa.errors import InputError, notify, some_of
from horsa.rsa.agreement import check_comparison, reference_items
from horsa.rsa.normalization import check_normalize
from horsa.rsa.rsm import MOST_ITEMS, check_rsm_comparison, for_rsm, rsm_items, whole_rdm
from horsa.rsa.second_order import SecondOrder, report_undefined
from horsa.rsa.vectors import as_matrix
from horsa.runtime.work import Work

_ID_COLUMNS = ("word_id", "sentence_id", "item_id", "id")


def rdm(
    x: Any, distance: str | None = None, *, normalize: str = "none", lengths: Any = None
) -> NDArray[np.float64]:
    """Return the representational dissimilarity matrix of some vectors.

    Parameters
    ----------
    x : array, sparse array, DataFrame, Vectors or Distances, shape (items, dimensions)
        The items may be sentences, words, images or anything else.
    distance : {"correlation", "cosine", "euclidean", "mahalanobis", "precomputed"}
        By default "correlation", or the one that `Vectors` names. Mahalanobis distances use the
        Ledoit-Wolf covariance of the items.
    normalize : {"none", "center", "zscore", "length"}
        What is done to each dimension, over items, first. "length" regresses a spline of ranked
        `lengths` out of it, and then z-scores it.
    lengths : array or Series, shape (items,), optional
        Each sentence's number of words, for "length". A Series is joined by its ids.

    Returns
    -------
    ndarray, shape (items, items)
        Symmetric, in the order of `x`. Equal vectors have exactly equal distances.

    Raises
    ------
    InputError
        For fewer than 3 items, or a vector for which the distance is undefined.

    Examples
    --------
    >>> rdm([[0, 0], [3, 4], [6, 8]], "euclidean")[0].tolist()
    [0.0, 5.0, 10.0]
    """
    aligned = _align({"x": x}, {"x": distance} if distance is not None else None)
    (layer,) = _second_order(aligned, normalize, lengths, 1).prepare(aligned.layers, normalize)
    return whole_rdm(layer.rdm)


def agreement(
    layers: Mapping[str, Any],
    distance: str | Mapping[str, str] | None = None,
    comparison: str = "tau-a",
    threads: int | None = None,
    *,
    normalize: str = "none",
    sample: int | None = None,
    seed: int = 0,
    lengths: Any = None,
) -> pd.DataFrame:
    """Return, for each item, how far each pair of layers agrees on its distances to the rest.

    Parameters
    ----------
    layers : mapping of str to array, sparse array, DataFrame, Vectors or Distances
        Each is items × dimensions, or items × items for "precomputed". Arrays share one order;
        DataFrames are joined by `word_id`, `sentence_id`, `item_id` or `id`, or else their index.
        If the mapping has `ids`, as what `encode` returns does, they are the result's index.
    distance : str or mapping of str to str
        As in `rdm`, for all layers or for each by name.
    comparison : {"tau-a", "tau-b", "spearman", "rho-a", "pearson", "mutual-knn", "cka", "shift"}
        "mutual-knn" is the share of the ten nearest neighbours that the layers have in common.
        "cka" ignores `distance`, as in `rsm`. It and "shift" see an item that moves away from all.
    threads : int, optional
        All cores by default. The result does not depend on it.
    normalize : {"none", "center", "zscore", "length"}
        As in `rdm`. Ready distances among the layers stay as they are, with a warning.
    sample : int, optional
        Compare with this many items, drawn by `seed`, instead of all: linear time.
    seed : int
    lengths : array or Series, optional
        As in `rdm`.

    Returns
    -------
    DataFrame, shape (items, pairs)
        Columns are named "x-y". NaN where a comparison is undefined, with a warning.

    Raises
    ------
    InputError
        For layers that do not match, or a vector for which the distance is undefined.

    Examples
    --------
    >>> x, y = [[0], [1], [3], [7]], [[0], [3], [1], [7]]
    >>> agreement({"x": x, "y": y}, "euclidean")["x-y"].round(2).tolist()
    [0.33, 0.33, 0.33, 0.33]
    """
    aligned = _align(layers, distance)
    if len(layers) < 2:
        raise InputError(f"Agreement needs at least two layers, but there is {len(layers)}.")
    _check_sample(sample, seed, fewest=2)
    names = pd.Index([f"{a}-{b}" for a, b in combinations(layers, 2)])
    if names.has_duplicates:
        clash = some_of(names[names.duplicated()])
        raise InputError(f"Two pairs would be named {clash}. Name the layers without hyphens.")
    references = reference_items(len(aligned), sample, seed)
    check_comparison(comparison, len(references) - 1, aligned.unit)
    order = _second_order(aligned, normalize, lengths, threads)
    own = {name: for_rsm(layer, comparison) for name, layer in aligned.layers.items()}
    (found,) = order.agreement(
        [order.prepare(own, normalize)],
        combinations(layers, 2),
        comparison=comparison,
        references=references,
    )
    report_undefined(found["agreement"], comparison)
    return pd.DataFrame(found["agreement"], index=aligned.ids, columns=names)


def rsm(
    layers: Mapping[str, Any],
    comparison: str = "tau-a",
    *,
    distance: str | Mapping[str, str] | None = None,
    normalize: str = "none",
    threads: int | None = None,
    sample: int | None = MOST_ITEMS,
    seed: int = 0,
    lengths: Any = None,
) -> pd.DataFrame:
    """Return the representational similarity matrix: every layer's whole RDM against every other's.

    Parameters
    ----------
    layers, distance, normalize, threads
        As in `agreement`.
    comparison : {"tau-a", "tau-b", "spearman", "pearson", "cka", "cka-debiased"}
        Linear CKA uses the vectors and ignores `distance`; it takes ready matrices for Euclidean.
    sample : int or None
        With more items than this, as many are drawn by `seed`, with a warning. None uses all.
    seed : int
    lengths : array or Series, optional
        As in `rdm`.

    Returns
    -------
    DataFrame, shape (layers, layers)
        With ties, τ_A of a layer with itself is below 1.

    Raises
    ------
    InputError
        For layers that do not match, or a vector for which the distance is undefined.
    """
    aligned = _align(layers, distance)
    _check_sample(sample, seed, fewest=3)
    items = rsm_items(len(aligned), sample or len(aligned), seed)
    check_rsm_comparison(comparison, len(items), aligned.unit)
    order = _second_order(aligned, normalize, lengths, threads)
    own = {name: for_rsm(layer, comparison) for name, layer in aligned.layers.items()}
    parts = [order.rsm_part(layer, items, comparison) for layer in order.prepare(own, normalize)]
    order.report_rsm_sample(len(items), len(aligned))
    matrix = order.rsm(parts, items, comparison)
    report_undefined(matrix, comparison)
    return pd.DataFrame(matrix, index=list(layers), columns=list(layers))


@dataclass(frozen=True, eq=False)
class Aligned:
    """Layers with their rows in one order, and the ids of those rows if any were given."""

    layers: dict[str, Layer]
    ids: pd.Index | None
    unit: str

    def __len__(self) -> int:
        return next(iter(self.layers.values())).data.shape[0]

    def lengths(self, given: Any) -> NDArray[np.float64]:
        """Return a number per item. A Series is joined by its index, unless that only counts."""
        if isinstance(given, pd.Series) and self.ids is not None:
            only_counts = given.index.equals(pd.RangeIndex(len(given))) and given.index.name is None
            if not only_counts or self.ids.isin(given.index).all():
                rows = _rows("lengths", given.index, "the layers", self.ids, self.unit)
                given = given.iloc[rows]
        try:
            lengths = np.asarray(given, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"lengths must be a number for each sentence: {error}") from error
        if lengths.shape != (len(self),):
            raise InputError(
                f"lengths has the shape {lengths.shape}, but must be one number for each of the "
                f"{len(self):,} sentences."
            )
        if len(bad := np.flatnonzero(~np.isfinite(lengths))):
            raise InputError(f"lengths has {lengths[bad[0]]} in row {bad[0]}. Give every length.")
        return lengths


def align(given: Mapping[str, Any], distance: str | Mapping[str, str] | None) -> Aligned:
    """Settle each layer's kind and row order. A mapping may have `ids` and `distance`."""
    layers = _as_layers(given, getattr(given, "distance", None) if distance is None else distance)
    frames = {
        name: _indexed(layer.data)
        for name, layer in layers.items()
        if isinstance(layer.data, pd.DataFrame)
    }
    unit, ids, origin = getattr(given, "unit", None), getattr(given, "ids", None), "the ids"
    is_stated = ids is not None
    if is_stated:
        ids = pd.Index(ids, name=f"{unit}_id" if unit else getattr(ids, "name", None))
    elif frames:
        first = next(iter(frames))
        ids, origin = frames[first].index, f"the rows of {first}"
    units = {"word_id": "word", "item_id": "item"}
    unit = unit or units.get(str(getattr(ids, "name", None)).lower(), "sentence")
    for name, frame in frames.items():
        assert ids is not None
        rows = _rows(f"the rows of {name}", frame.index, origin, ids, unit)
        if not is_stated and len(frames) < len(layers) and not frame.index.equals(ids):
            raise InputError(
                f"{next(iter(frames))} and {name} list their {unit}s in different orders, so it is "
                "unclear which order the plain arrays have. Give every layer as a DataFrame with "
                "ids."
            )
        if isinstance(layers[name], Distances) and frame.shape[0] == frame.shape[1]:
            if isinstance(frame.columns, pd.RangeIndex) and set(frame.columns) != set(ids):
                frame = frame.set_axis(frame.index, axis=1)
            frame = frame.iloc[
                :, _rows(f"the columns of {name}", frame.columns, "its rows", ids, unit)
            ]
        layers[name] = replace(layers[name], data=frame.iloc[rows])
    layers = {
        name: replace(one, data=as_matrix(name, one.data, unit)) for name, one in layers.items()
    }
    sizes = {name: layer.data.shape[0] for name, layer in layers.items()}
    if ids is not None and is_stated:
        sizes["the list of ids"] = len(ids)
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{name} has {size:,}" for name, size in sizes.items())
        raise InputError(f"Every layer needs the same {unit}s, but {listed}.")
    return Aligned(layers, ids, unit)


def _as_layers(
    given: Mapping[str, Any], distance: str | Mapping[str, str] | None
) -> dict[str, Layer]:
    if not isinstance(given, Mapping) or not given:
        raise InputError('Give the layers as a mapping from names to arrays: {"x": x, "y": y}.')
    if not isinstance(distance, Mapping):
        return {name: _as_layer(data, distance) for name, data in given.items()}
    plain = [name for name, data in given.items() if not isinstance(data, Layer)]
    if unmatched := [name for name in (*plain, *distance) if (name in given) != (name in distance)]:
        raise InputError(f"distance must name each layer and no other; see {some_of(unmatched)}.")
    for name, own in distance.items():
        if name not in plain and isinstance(given[name], Distances) != (own == PRECOMPUTED):
            kind = type(given[name]).__name__
            raise InputError(f"Layer {name} is given as {kind}, so its distance cannot be {own!r}.")
    return {name: _as_layer(data, distance.get(name)) for name, data in given.items()}


def _as_layer(data: Any, distance: str | None) -> Layer:
    """A distance that is common to all layers never changes what kind one of them is."""
    if isinstance(data, Vectors) and distance is not None and distance != PRECOMPUTED:
        return replace(data, distance=distance)
    if isinstance(data, Layer):
        return data
    if distance is None:
        return Vectors(data)
    return Distances(data) if distance == PRECOMPUTED else Vectors(data, distance)


def _indexed(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbered ids must not be taken for one more dimension."""
    found = [
        column
        for name in _ID_COLUMNS
        for column in frame.columns
        if str(column).lower() == name and column not in frame.index
    ]
    if str(frame.index.name).lower() == "word_id":
        return frame.drop(columns=found)
    return frame.set_index(found[0]).drop(columns=found[1:]) if found else frame


def _rows(what: str, found: pd.Index, other: str, expected: pd.Index, unit: str) -> Any:
    if repeated := repeated_ids(found):
        raise InputError(f"The {unit} ids must be unique, but {what} repeat {some_of(repeated)}.")
    if found.equals(expected):
        return slice(None)  # spares a copy
    match = match_ids(found, expected)
    if match.extra or match.lacking:
        raise InputError(
            f"The {unit} ids differ. Only in {what}: {some_of(match.extra) or 'none'}. "
            f"Only in {other}: {some_of(match.lacking) or 'none'}."
        )
    return match.rows


def _align(layers: Mapping[str, Any], distance: str | Mapping[str, str] | None) -> Aligned:
    """An RDM is never taken for vectors, unless the user gives it a distance for vectors."""
    given = layers if isinstance(layers, Mapping) else {}
    if marked := {name: Distances(one) for name, one in given.items() if _is_marked_rdm(one)}:
        layers = {**layers, **marked}
    aligned = align(layers, distance)
    for name, layer in aligned.layers.items() if distance is None else ():
        is_bare = not isinstance(layers[name], Layer) and not hasattr(layers, "distance")
        if is_bare and looks_like_rdm(layer.data):
            raise InputError(
                f"Layer {name} is symmetric with a diagonal of zeros, as an RDM is. Give "
                f'distance="{PRECOMPUTED}" if it is one, or else a distance for its vectors.'
            )
    return aligned


def _is_marked_rdm(layer: Any) -> bool:
    """`from_rsatoolbox` marks its frames."""
    return isinstance(layer, pd.DataFrame) and layer.attrs.get("distance") == PRECOMPUTED


def looks_like_rdm(matrix: Any) -> bool:
    if sparse.issparse(matrix) or matrix.shape[0] != matrix.shape[1]:
        return False
    corner = matrix[:256, :256].astype(np.float64)
    rounding = 1e-5 * np.abs(corner).max(initial=0)
    with np.errstate(invalid="ignore", over="ignore"):  # infinite values are refused elsewhere
        is_symmetric = (np.abs(corner - corner.T) < rounding).all()
    return bool(is_symmetric and (np.abs(corner.diagonal()) < rounding).all())


def _check_sample(sample: int | None, seed: int, *, fewest: int) -> None:
    for name, value, least in (
        (("sample", sample, fewest), ("seed", seed, 0)) if sample is not None else ()
    ):
        if not (isinstance(value, Integral) and value >= least):
            raise InputError(
                f"{name} is {value!r}, but must be a whole number of at least {least}."
            )


def _second_order(
    aligned: Aligned, normalize: str, lengths: Any, threads: int | None
) -> SecondOrder:
    check_normalize(normalize)
    if normalize != "none" and all(isinstance(one, Distances) for one in aligned.layers.values()):
        raise InputError(
            f"Layer {next(iter(aligned.layers))} holds ready distances, which cannot be "
            "normalised, and no layer holds vectors. Leave normalize out."
        )
    if normalize == "length" and lengths is None:
        raise InputError('normalize="length" needs lengths=, the number of words of each sentence.')
    if normalize != "length" and lengths is not None:
        notify('lengths has no effect here; it is for normalize="length".')
    return SecondOrder(
        work=Work(cache=False, threads=threads),
        ids=aligned.ids,
        unit=aligned.unit,
        lengths=aligned.lengths(lengths) if normalize == "length" else None,
    )
