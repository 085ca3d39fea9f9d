"""MATLAB's files: matrices, and the RDMs of the RSA toolbox."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from horsa.corpus.formats.zuco import declared_sizes, is_hdf5
from horsa.encoders.stored.arrays import Members
from horsa.io.streams import Allowance, File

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
    is_list = isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object)
    if isinstance(value, dict):
        for field in [RDM_FIELD] if name and RDM_FIELD in value else value:
            yield from _flattened(f"{name}/{field}".lstrip("/"), value[field])
    elif is_list and not all(map(np.isscalar, value)):
        for number, part in enumerate(value, start=1):
            yield from _flattened(f"{name}({number})", part)
    elif not np.isscalar(value):
        yield name, value


def _as_array(value: Any) -> Any:
    """MATLAB stacks matrices along the last axis."""
    array = value if hasattr(value, "tocsr") else np.asarray(value)
    return np.moveaxis(array, -1, 0) if array.ndim == 3 else array
