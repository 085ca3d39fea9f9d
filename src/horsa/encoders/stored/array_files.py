"""Files of arrays: NumPy's, safetensors, HDF5 and MATLAB's. None is read as a pickle."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from horsa.data.ids import id_names, id_texts
from horsa.data.items import Items
from horsa.encoders.stored.arrays import Members, StoredArrays
from horsa.encoders.stored.matlab_files import RDM_FIELD, open_matlab
from horsa.encoders.stored.rsatoolbox_files import ROW_LABELS, read_saved
from horsa.errors import InputError, some_of
from horsa.io.streams import Allowance, File
from horsa.io.table import name_key
from horsa.runtime.memory import allocate, row_blocks

_IDS = re.compile("(sentence_|word_)?ids?")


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
    """Read a file of arrays, or just its array `member`. Return None for any other file."""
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
    if member is not None and member.strip("/") not in members and not inside:
        raise InputError(f"{place} has no array {member!r}. It has {some_of(members, 20)}.")
    if member is None and len(members) > 2 and set(members) & set(items.ids):
        vectors = [read() for read in members.values()]
        if {vector.shape for vector in vectors} == {vectors[0].shape[-1:]}:
            return StoredArrays(place, {"": np.stack(vectors)}, ids=id_texts(members))
    id_member = _beside(members, member, id_names(items.unit))
    text_names = ("word", "text") if items.unit == "word" else ("text",)
    text_member = _beside(members, member, text_names)
    names = (
        inside or [member.strip("/")]
        if member
        else [n for n in members if n not in (id_member, text_member)]
    )
    if all(re.search(r"\d", name) for name in names):  # layer_2 comes before layer_10
        names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return StoredArrays(
        place,
        {name: members[name]() for name in names},
        ids=id_texts(members[id_member]().ravel()) if id_member else None,
        texts=id_texts(members[text_member]().ravel()) if text_member else None,
        are_rdms=bool(names) and all(name.endswith(f"/{RDM_FIELD}") for name in names),
    )


def _beside(members: Members, member: str | None, names: Sequence[str]) -> str | None:
    """Find the ids or the texts: in the chosen array's own HDF5 group, or else at the top."""
    groups = {name.strip("/").rpartition("/")[0] for name in ([member] if member else members)}
    for group in (*groups, "") if len(groups) == 1 else ("",):
        for name in names:
            for found in members:
                if found.rpartition("/")[0] == group and name_key(found.rpartition("/")[2]) == name:
                    return found
    return None
