"""The HDF5 files that rsatoolbox saves, whose ids lie apart from their values."""

from collections import defaultdict

import numpy as np

from horsa.data.ids import id_texts
from horsa.encoders.rsatoolbox import id_descriptor
from horsa.encoders.stored.arrays import Members, StoredArrays
from horsa.errors import InputError

_RDMS = "dissimilarities"
#: The array of an `RDMs` object and of a `Dataset`, and the group that labels its sentences.
_LAYOUTS = {_RDMS: "pattern_descriptors", "measurements": "obs_descriptors"}
ROW_LABELS = tuple(_LAYOUTS.values())


def read_saved(
    place: str, members: Members, member: str | None, id_name: str
) -> StoredArrays | None:
    """Read the object that a file holds, or that `member` is part of, if it is rsatoolbox's."""
    for name in [member.strip("/")] if member else _LAYOUTS:
        kind = name.rpartition("/")[2]
        if name not in members or kind not in _LAYOUTS:
            continue
        group = name.removesuffix(kind)
        descriptors = _descriptors(members, f"{group}{_LAYOUTS[kind]}/")
        if not descriptors:
            continue
        # rsatoolbox numbers `index` by itself, so that alone names no sentence.
        has_ids = set(descriptors) != {"index"}
        asked = id_name if id_name in descriptors else None
        ids = descriptors[id_descriptor(place, descriptors, asked)] if has_ids else None
        values = members[name]()
        if kind != _RDMS:
            return StoredArrays(place, {name: values}, ids=ids)
        if values.ndim != 2:
            raise InputError(f"{place}: {name} must have a row for each RDM. Save it again.")
        names = _descriptors(members, f"{group}rdm_descriptors/").get("name", ())
        if not len(set(names)) == len(names) == len(values):
            names = tuple(f"{name}[{row}]" for row in range(len(values)))
        return StoredArrays(place, dict(zip(names, values, strict=True)), ids=ids, are_rdms=True)
    return None


def _descriptors(members: Members, group: str) -> dict[str, tuple[str, ...]]:
    """Read a group's descriptors. A list of mixed types is saved as items named 0, 1 and so on."""
    found: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
    inside = [name for name in members if name.startswith(group)]
    for name in sorted(inside, key=lambda name: (len(name), name)):
        found[name.removeprefix(group).partition("/")[0]] += id_texts(np.ravel(members[name]()))
    return dict(found)
