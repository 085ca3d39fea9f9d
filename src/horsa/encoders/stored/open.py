"""Files and objects that hold vectors or RDMs."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from horsa.data.ids import rows_by_id
from horsa.data.items import ITEM, Items
from horsa.encoders import rsatoolbox
from horsa.encoders.checked import CheckedModel, Request
from horsa.encoders.options import choose_layers, layer_names
from horsa.encoders.stored import arrays as stored
from horsa.encoders.stored.array_files import read_arrays
from horsa.encoders.stored.arrays import StoredArrays
from horsa.encoders.stored.table_files import read_frame, read_r_file, read_table_file
from horsa.errors import InputError, notify, some_of
from horsa.io.streams import one_file, read_start
from horsa.io.table import Hints
from horsa.io.tables import R_SIGNATURE
from horsa.rsa.vectors import check_rdm, finite_rows, refuse_rows
from horsa.runtime.cache import file_checksum


def split_file_spec(spec: str) -> tuple[Path, str | None] | None:
    """Return the file and the array that FILE or FILE:NAME means, or None if there is no file."""
    file, _, member = spec.rpartition(":")
    for path, name in ((spec, None), (file, member or None)):
        if os.path.isfile(path := os.path.expanduser(path)):  # noqa: PTH111, PTH113 (never raise)
            return Path(path), name
    return None


def read_stored(label: str, spec: Any, items: Items, hints: Hints) -> StoredArrays:
    """Read a file of arrays, a table, an array, a list of layers, or rsatoolbox's RDMs."""
    if rsatoolbox.is_rdms(spec):
        named = (
            name for name in stored.label_names(items.unit) if name in spec.pattern_descriptors
        )
        # rsatoolbox numbers `index` by itself, so in an evaluation that alone only gives an order.
        is_bare = items.unit == ITEM and set(spec.pattern_descriptors) == {"index"}
        if is_bare:
            rsatoolbox.check_in_order(label, spec.pattern_descriptors["index"])
        rdms = rsatoolbox.from_rsatoolbox(
            spec, descriptor="index" if is_bare else next(named, None)
        )
        return StoredArrays(
            label,
            {name: rdm.to_numpy() for name, rdm in rdms.items()},
            ids=None if is_bare else tuple(next(iter(rdms.values())).index),
            are_rdms=True,
            provenance={"kind": "rsatoolbox", "measure": str(spec.dissimilarity_measure)},
        )
    if not isinstance(spec, str | os.PathLike):
        return from_python(label, spec, items)
    found = split_file_spec(os.fspath(spec))
    assert found
    path, member = found
    held = read_arrays(path, member, items)
    if held is None:
        file = replace(one_file(path), part=member)
        if re.match(R_SIGNATURE, read_start(file, 8)):
            held = read_r_file(file, items, hints.encoding)
        else:
            held = read_table_file(file, items, hints)
    spec = f"{path.resolve()}{f':{member}' if member else ''}"
    return replace(held, provenance={"kind": "file", "spec": spec, "revision": file_checksum(path)})


def open_stored(spec: Any, request: Request) -> CheckedModel:
    held = read_stored(f"Model {request.label}", spec, request.items, request.hints)
    model, unit = check_arrays(held, request), request.items.unit
    if held.provenance["kind"] != "file":
        return model
    name = Path(held.place).name
    if model.provenance["matched_by"] == "order" and held.texts is None:
        notify(f"{name} has no {unit} ids, so its rows were taken in the corpus's order.")
    if len(held.arrays) > 1:
        pairs = map(" = ".join, zip(model.names, model.provenance["arrays"], strict=True))
        notify(f"The arrays of {name} became layers: {some_of(pairs, 4)}.")
    return model


def from_python(place: str, value: Any, items: Items) -> StoredArrays:
    if isinstance(value, pd.DataFrame | pd.Series):
        held = read_frame(place, pd.DataFrame(value), items)
    elif isinstance(value, list | tuple) and all(getattr(v, "ndim", 0) == 2 for v in value):
        held = StoredArrays(place, {f"[{i}]": _array(place, v) for i, v in enumerate(value)})
    else:
        held = StoredArrays(place, {"": _array(place, value)})
    return replace(held, provenance={"kind": "array"})


def _array(place: str, value: Any) -> Any:
    if sparse.issparse(value):
        return value
    if (torch := sys.modules.get("torch")) and torch.is_tensor(value):
        value = value.detach().cpu()
        return (value if value.dtype == torch.float64 else value.float()).numpy()
    if isinstance(value, pd.DataFrame):
        raise InputError(
            f"{place} is a list of DataFrames, whose ids would be lost. "
            "Give each as a model of its own, or give arrays in the corpus's order."
        )
    if np.ma.is_masked(value):
        raise InputError(f"{place} has masked values. Remove those dimensions, or fill them.")
    if isinstance(value, Mapping):
        raise InputError(
            f"{place} is a mapping, which is no array. Give layers × sentences × dimensions. For "
            "what horsa.encode returned, give the model itself: its vectors are in the cache."
        )
    try:
        if value is None:
            raise TypeError
        return value if isinstance(value, np.memmap) else np.asarray(value)
    except (TypeError, ValueError):
        raise InputError(
            f"{place} is a {type(value).__name__} that is no array. Give sentences × dimensions, "
            "or layers × sentences × dimensions; a model may also be a name, a path or a function."
        ) from None


def check_arrays(held: StoredArrays, request: Request) -> CheckedModel:
    """Join arrays to the items, and refuse any that cannot be their layers."""
    label, items, options, distance = (
        request.label,
        request.items,
        request.options,
        request.distance,
    )
    if held.are_rdms and distance:
        raise InputError(
            f"The model {label} is RDMs already, so its distance cannot be {distance}."
        )
    held = replace(held, are_rdms=held.are_rdms or request.holds_distances)
    held = stored.with_item_ids(held, items)
    named = rows_by_id(held.place, held.columns, items.ids) if held.columns else None
    rows = stored.find_rows(held, items)
    by_origin = stored.split_layers(held, items, are_vectors=distance is not None)
    layers = choose_layers(label, options.layers, len(by_origin))
    origins = [list(by_origin)[layer - 1] for layer in layers]
    columns = rows if held.are_rdms and named is None else named
    matrices = []
    for name, origin in zip(layer_names(label, layers, len(by_origin)), origins, strict=True):
        place = f"{held.place}, array {origin}" if origin else held.place
        given = stored.mirrored(place, by_origin[origin]) if held.are_rdms else by_origin[origin]
        matrices.append(stored.in_order(given, rows, columns, len(layers)))
        if held.are_rdms:
            check_rdm(f"{name} ({place})", matrices[-1], items.ids, items.unit)
        else:
            # Said now, before the other models of the study are run.
            bad, fault = ~finite_rows(matrices[-1]), "has a missing or infinite value"
            if bad.all():
                matrices[-1] = stored.without_empty_dimensions(place, matrices[-1], len(layers))
                bad = ~finite_rows(matrices[-1])
            remedy = "Complete its vector."
            refuse_rows(f"{name} ({place})", items.ids, bad, fault, remedy, items.unit)
            stored.warn_of_rdm(place, by_origin[origin], distance)
    return CheckedModel(
        label=label,
        layers=layers,
        depth=len(by_origin),
        widths=tuple(matrix.shape[1] for matrix in matrices),
        gives_distances=held.are_rdms,
        vector_distance=distance,
        provenance={
            **held.provenance,
            "matched_by": "order" if held.ids is None else "id",
            **({"arrays": origins} if any(origins) else {}),
        },
        compute=lambda work: matrices,
    )
