"""R's matrices, `dist` objects and data frames."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from horsa.data.ids import id_texts
from horsa.data.items import Items
from horsa.encoders.stored.arrays import StoredArrays
from horsa.encoders.stored.table_files import read_frame
from horsa.errors import InputError, some_of
from horsa.io.streams import File
from horsa.io.tables import r_objects


class _Dist(NamedTuple):
    """R stores the lower triangle by columns, which is SciPy's upper triangle by rows."""

    triangle: Any
    attributes: Any


def read_r_file(file: File, items: Items) -> StoredArrays:
    objects = r_objects(file, dist=_Dist)
    usable = {k: v for k, v in objects.items() if isinstance(v, _Dist) or getattr(v, "ndim", 0) > 1}
    if len(usable) != 1:
        raise InputError(
            f"{file} must hold one matrix, dist object or data frame, but it holds "
            f"{some_of(usable, 20) or 'none'}. To choose one of several, write FILE:NAME."
        )
    (found,), place = usable.values(), str(file)
    if isinstance(found, _Dist):
        labels = found.attributes.get("Labels")
        ids = None if labels is None else id_texts(labels)
        return StoredArrays(place, {"": _floats(found.triangle)}, ids=ids, are_rdms=True)
    if isinstance(found, pd.DataFrame):
        return read_frame(place, found, items, first_row=1)
    if found.ndim > 2:
        raise InputError(
            f"{file} holds an array of {found.ndim} axes. Save each layer as a matrix."
        )
    # A matrix with names arrives as an xarray.
    rows, columns = (
        id_texts(found.coords[axis].values) if axis and axis in found.coords else None
        for axis in getattr(found, "dims", (None, None))
    )
    return StoredArrays(place, {"": _floats(found)}, ids=rows, columns=columns)


def _floats(values: Any) -> Any:
    array = np.ma.asarray(values.data if hasattr(values, "dims") else values)
    return np.ma.filled(array.astype(float), np.nan) if array.dtype.kind in "biuf" else array
