"""Files of arrays: NumPy's, safetensors, HDF5, rsatoolbox's and MATLAB's. None is a pickle."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from horsa.corpus.formats.zuco import declared_sizes, is_hdf5
from horsa.data.ids import id_names, id_texts
from horsa.data.items import Items
from horsa.encoders.rsatoolbox import check_in_order, id_descriptor
from horsa.encoders.stored.arrays import Members, StoredArrays, ids_of, label_names
from horsa.errors import InputError, notify, some_of
from horsa.io.streams import Allowance, File
from horsa.io.table import name_key
from horsa.runtime.memory import allocate, row_blocks

#: The field in which a struct of the RSA toolbox holds its matrix.
RDM_FIELD = "RDM"


@contextmanager
def open_matlab(path: Path) -> Iterator[Members]:
    """Give each variable under its name, and a struct's fields as in `RDMs(2)/RDM`."""
    import h5py
    import scipy.io

    allowance = Allowance(File(path))
    if is_hdf5(File(path)):
        with h5py.File(path, "r") as stored:
            names = [name for name in stored if not name.startswith("#")]
            found = {name: _from_hdf5(stored[name], allowance) for name in names}
    else:
        with path.open("rb") as stream:
            allowance.take(sum(declared_sizes(stream)))
            found = scipy.io.loadmat(stream, simplify_cells=True)
    variables = {name: value for name, value in found.items() if not name.startswith("__")}
    yield {name: partial(_as_array, value) for name, value in _flattened("", variables)}


def _from_hdf5(item: Any, allowance: Allowance) -> Any:
    """Read format 7.3 into what SciPy makes of the older ones."""
    import h5py

    if "MATLAB_sparse" in item.attrs:  # its number of rows; the values are stored by column
        allowance.take(sum(part.nbytes for part in item.values()))
        values, rows, starts = (item[k][()] if k in item else () for k in ("data", "ir", "jc"))
        shape = int(item.attrs["MATLAB_sparse"]), len(starts) - 1
        return _checked_sparse(sparse.csc_array((values, rows, starts), shape, dtype=float))
    if isinstance(item, h5py.Group):
        fields = {name: _from_hdf5(part, allowance) for name, part in item.items()}
        # The fields of a struct array hold references, and have no class of their own.
        if any("MATLAB_class" in part.attrs for part in item.values()):
            return fields
        return [dict(zip(fields, one, strict=True)) for one in zip(*fields.values(), strict=True)]
    allowance.take(item.nbytes)
    values = np.empty(0) if item.attrs.get("MATLAB_empty") else item[()].T
    if h5py.check_ref_dtype(item.dtype) is not None:
        return [_from_hdf5(item.file[reference], allowance) for reference in values.ravel("F")]
    if item.attrs.get("MATLAB_class") == b"char":
        texts = ["".join(map(chr, row)) for row in np.atleast_2d(values).astype(int)]
        return texts[0] if len(texts) == 1 else texts
    return values.squeeze()


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(value, "_fieldnames"):  # SciPy leaves the structs of a matrix as they are
        value = {field: getattr(value, field) for field in value._fieldnames}
    if getattr(value, "dtype", None) == np.dtype(object):
        value = list(value.ravel("F"))  # as MATLAB counts them
    if isinstance(value, dict):
        for field in [RDM_FIELD] if name and RDM_FIELD in value else value:
            yield from _flattened(f"{name}/{field}".lstrip("/"), value[field])
    elif isinstance(value, list) and not all(map(np.isscalar, value)):
        for number, part in enumerate(value, start=1):
            yield from _flattened(f"{name}({number})", part)
    elif not np.isscalar(value):
        yield name, value


def _as_array(value: Any) -> Any:
    """MATLAB stacks matrices along the last axis."""
    array = value if hasattr(value, "tocsr") else np.asarray(value)
    return np.moveaxis(array, -1, 0) if array.ndim == 3 else array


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
        if not has_ids:
            check_in_order(place, descriptors["index"])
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


_IDS = re.compile("(sentence_|word_|item_)?ids?")


@contextmanager
def _npy(path: Path) -> Iterator[Members]:
    yield {"": lambda: np.load(path, mmap_mode="r", allow_pickle=False)}


@contextmanager
def _npz(path: Path) -> Iterator[Members]:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
        Allowance(File(path)).take(sum(part.file_size for part in stored.zip.infolist()))
        if {"format", "shape", "data"} <= set(stored):
            yield {"": lambda: _checked_sparse(sparse.load_npz(path))}
        else:
            yield _members(stored, lambda name: _kept(stored[name], len(stored)))


def _checked_sparse(matrix: Any) -> Any:
    if hasattr(matrix, "check_format"):  # indices out of range would crash SciPy's own loops
        matrix.check_format(full_check=True)
    return matrix


@contextmanager
def _safetensors(path: Path) -> Iterator[Members]:
    from safetensors import safe_open

    with safe_open(path, framework="numpy") as stored:
        names = stored.keys()

        def read(name: str) -> Any:
            if not re.match("BF|F8", stored.get_slice(name).get_dtype()):
                return _kept(stored.get_tensor(name), len(names))
            with safe_open(path, framework="pt") as tensors:  # NumPy lacks these types
                return _kept(tensors.get_tensor(name).float().numpy(), len(names))

        # A tensor cannot hold text, so ids may be a JSON list among the metadata.
        notes = stored.metadata() or {}
        listed = [name for name in notes if _IDS.fullmatch(name) and notes[name].startswith("[")]
        yield _members(names, read) | _members(
            listed, lambda name: np.array(json.loads(notes[name]), object)
        )


@contextmanager
def _hdf5(path: Path) -> Iterator[Members]:
    import h5py

    with h5py.File(path, "r") as stored:
        names: list[str] = []
        stored.visit(names.append)
        arrays = [name for name in names if isinstance(stored[name], h5py.Dataset)]
        allowance = Allowance(File(path))

        def read(name: str) -> Any:
            allowance.take(stored[name].nbytes)
            return _kept(stored[name], len(arrays))

        # rsatoolbox keeps a descriptor that is a tuple of texts among its group's attributes.
        noted = {
            f"{name}/{key}": value
            for name in names
            if name.endswith(ROW_LABELS) and "rsatoolbox_version" in stored.attrs
            for key, value in stored[name].attrs.items()
        }
        yield _members(arrays, read) | _members(noted, lambda name: np.asarray(noted[name]))


def _members(names: Any, read: Callable[[str], Any]) -> dict[str, Callable[[], Any]]:
    return {name: partial(read, name) for name in names}


def _kept(array: Any, n_arrays: int) -> Any:
    """Copy an array out of its file: into memory, or onto disk where it can be mapped."""
    if array.ndim < 2 or array.dtype.kind not in "biuf":
        return np.asarray(array[()])
    kept = allocate(array.shape, array.dtype, layers=n_arrays)
    for block in row_blocks(array.shape):
        kept[block] = array[block]
    return kept


#: By the bytes that a file starts with, and the suffixes that promise them.
_FORMATS = (
    (rb"MATLAB \d\.\d MAT-file", (".mat",), open_matlab),
    (rb"\x93NUMPY", (".npy",), _npy),
    (rb"\x89HDF", (".h5", ".hdf", ".hdf5"), _hdf5),
    (rb"(?s).{4}\0{4}\{", (".safetensors",), _safetensors),
    (rb"(?s)PK\x03\x04.{26}.{0,200}?\.npy", (".npz",), _npz),
)

_OTHER_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".pickle", ".joblib", ".gguf")


def read_arrays(path: Path, member: str | None, items: Items) -> StoredArrays | None:
    """Read a file of arrays, or those that `member` names, with * for any letters.

    Return None for any other file.
    """
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise InputError(
            f"{path} is in a format that horsa does not load. For vectors, save them as .npy, "
            ".npz, .safetensors, .mat, HDF5 or a table; for a model, give its folder."
        )
    try:
        with path.open("rb") as stream:
            start = stream.read(256)
        readers = [read for magic, _, read in _FORMATS if re.match(magic, start)]
        readers += [read for _, suffixes, read in _FORMATS if path.suffix.lower() in suffixes]
        if not readers:
            return None
        with readers[0](path) as members:
            saved = read_saved(str(path), members, member, id_names(items.unit)[0])
            return saved or _arrays(str(path), members, member, items)
    except InputError:
        raise
    except Exception as error:  # damage surfaces as almost any error of these libraries
        if re.search("Object arrays|Python objects", str(error)):
            raise InputError(
                f"{path} holds Python objects, which only a pickle can load. Save vectors as "
                "floats, and ids as np.array(ids, dtype=str)."
            ) from error
        cause = "it is not what its suffix says" if "pickle" in str(error) else str(error)[:200]
        raise InputError(f"Cannot read {path}: {cause}. Save or copy it again.") from error


def _arrays(place: str, members: Members, member: str | None, items: Items) -> StoredArrays:
    inside = [
        name
        for name in members
        if member and re.match(rf"{re.escape(member)}(\(|/{RDM_FIELD}$)", name)
    ]
    if member and member not in members and not inside:
        inside = [
            name for name in members if fnmatchcase(name, member) and not _IDS.fullmatch(name)
        ]
    if member is not None and member.strip("/") not in members and not inside:
        raise InputError(f"{place} has no array {member!r}. It has {some_of(members, 20)}.")
    if member is None and len(members) > 2 and set(members) & set(items.ids):
        vectors = [read() for read in members.values()]
        if {vector.shape for vector in vectors} == {vectors[0].shape[-1:]}:
            return StoredArrays(place, {"": np.stack(vectors)}, ids=id_texts(members))
    id_member = _beside(members, member, label_names(items.unit))
    text_names = ("text",) if items.unit == "sentence" else ("word", "text")
    text_member = _beside(members, member, text_names)
    names = (
        inside or [member.strip("/")]
        if member
        else [n for n in members if n not in (id_member, text_member)]
    )
    if all(re.search(r"\d", name) for name in names):  # layer_2 comes before layer_10
        names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    rdms = [name for name in names if name.endswith(f"/{RDM_FIELD}")]
    arrays = {name: members[name]() for name in rdms or names}
    ids = id_texts(members[id_member]().ravel()) if id_member else None
    texts = id_texts(members[text_member]().ravel()) if text_member else None
    # Beside matrices, a value for each item describes it.
    labels = [name for name, array in arrays.items() if array.shape == (len(items),)]
    for name in labels:
        if arrays[name].dtype.kind not in "biuf":
            ids = ids or ids_of(id_texts(arrays[name]), items)
    if (ids or texts) and any(array.ndim > 1 for array in arrays.values()):
        arrays = {name: array for name, array in arrays.items() if name not in labels}
    if unused := [name for name in names if name not in arrays]:
        notify(f"In {place}, these arrays are no layers: {some_of(unused)}.")
    return StoredArrays(place, arrays, ids=ids, texts=texts, are_rdms=bool(rdms))


def _beside(members: Members, member: str | None, names: Sequence[str]) -> str | None:
    """Find the ids or the texts: in the chosen array's own HDF5 group, or else at the top."""
    groups = {name.strip("/").rpartition("/")[0] for name in ([member] if member else members)}
    for group in (*groups, "") if len(groups) == 1 else ("",):
        for name in names:
            for found in members:
                if found.rpartition("/")[0] == group and name_key(found.rpartition("/")[2]) == name:
                    return found
    return None
