"""The three public functions on arrays."""

from collections.abc import Mapping
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from horsa.data.layers import PRECOMPUTED, Distances, Layer
from horsa.errors import InputError, notify, some_of
from horsa.rsa.agreement import check_comparison, reference_items
from horsa.rsa.labels import Aligned, align
from horsa.rsa.normalization import check_normalize
from horsa.rsa.rsm import MOST_ITEMS, check_rsm_comparison, for_rsm, rsm_items, whole_rdm
from horsa.rsa.second_order import SecondOrder, report_undefined
from horsa.runtime.work import Work


def rdm(
    x: Any, distance: str | None = None, *, normalize: str = "none", lengths: Any = None
) -> NDArray[np.float64]:
    """Return the representational dissimilarity matrix of some vectors.

    Parameters
    ----------
    x : array, sparse array, DataFrame, Vectors or Distances, shape (items, dimensions)
        The items are sentences or words.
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
    return whole_rdm(layer.space)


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
        DataFrames are joined by a column `word_id`, `sentence_id` or `id`, or else their index.
        If the mapping has `ids`, as what `encode` returns does, they are the result's index.
    distance : str or mapping of str to str
        As in `rdm`, for all layers or for each by name.
    comparison : {"tau-a", "tau-b", "spearman", "pearson", "mutual-knn"}
        "mutual-knn" is the share of the ten nearest neighbours that the layers have in common.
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
    (found,) = order.agreement(
        [order.prepare(aligned.layers, normalize)],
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
