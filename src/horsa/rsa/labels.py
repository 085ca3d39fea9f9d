"""Layers as users give them: plain arrays in one order, or DataFrames joined by their ids."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.data.ids import match_ids, repeated_ids
from horsa.data.layers import PRECOMPUTED, Distances, Layer, Vectors
from horsa.errors import InputError, some_of
from horsa.rsa.checks import as_matrix

_ID_COLUMNS = ("word_id", "sentence_id", "id")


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
    unit = unit or (
        "word" if ids is not None and str(ids.name).lower() == "word_id" else "sentence"
    )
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
