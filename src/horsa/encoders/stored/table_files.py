"""Tables and matrices with a row for each item: files, DataFrames and R's objects."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet
from numpy.typing import NDArray

from horsa.corpus.columns import called, id_columns
from horsa.data.ids import id_texts
from horsa.data.items import Items
from horsa.encoders.stored.arrays import StoredArrays, ids_of, label_names
from horsa.errors import InputError, notify, some_of
from horsa.io.cells import is_missing
from horsa.io.streams import File
from horsa.io.table import Hints, Table, is_number, is_unnamed, name_key
from horsa.io.tables import check_parquet_size, open_table, parsing, r_objects, read_table

_DESCRIPTOR = re.compile(
    "(sub|ses|run|chunks?|onset|offset|duration|rep|repetition|fold)(_?(nr|id))?"
)


def read_table_file(file: File, items: Items, hints: Hints) -> StoredArrays:
    """Read a table of vectors or distances."""
    if file.path.suffix.lower() == ".parquet":
        with parsing(file, "Parquet"):
            check_parquet_size(file, pyarrow.parquet.read_metadata(file.path), bytes_per_value=4)
            frame = pd.read_parquet(file.path)  # whole, for its index and its columns of lists
        return read_frame(str(file), frame, items)
    head = open_table(file, hints=hints, expected=(*label_names(items.unit), "text"))
    # Whole numbers could be the numbers of the columns, or ids.
    first = [cell for cell in head.columns if cell.lower() != "nan"]
    could_be_names = all(map(str.isdecimal, first)) and len(set(first)) == len(first)
    if all(map(is_number, first)) and not could_be_names:
        table = read_table(file, expected=None, hints=hints)
        if len(table) == len(items) or not len(items):  # an evaluation may not know its items yet
            notify(f"{file.name} has no header, so its first row was read as data.")
            return _arrays(str(file), table, items)
    return _arrays(str(file), head.read(likely_decimal=hints.decimal).checked(), items)


def read_frame(place: str, frame: pd.DataFrame, items: Items, first_row: int = 0) -> StoredArrays:
    """Read a DataFrame. Its ids are a column, or else any index that does not just count rows."""
    if not any(
        name_key(str(name)) in label_names(items.unit)
        for name in (*frame.columns, *frame.index.names)
    ):
        counts = id_texts(frame.index) == tuple(map(str, range(first_row, first_row + len(frame))))
        if frame.index.name is not None or not counts:
            frame = frame.set_axis(pd.Index(id_texts(frame.index), name=label_names(items.unit)[0]))
        else:
            _check_not_both(place, id_texts(frame.index), items)
    frame = frame.copy(deep=False)
    for index, (_, column) in enumerate(frame.items()):
        if len(column) and isinstance(column.iloc[0], list | tuple | np.ndarray):
            frame.isetitem(index, [json.dumps(np.asarray(cell).tolist()) for cell in column])
    return _arrays(place, open_table(frame, name=place).read().checked(), items)


def _arrays(place: str, table: Table, items: Items) -> StoredArrays:
    columns = list(table.columns)
    id_column = next(filter(None, map(table.find, label_names(items.unit))), None)
    # pandas and R write their row names first, in a column without a name.
    row_names = columns.pop(0) if is_unnamed(columns[0]) else None
    if id_column is None and row_names and _are_ids(table, row_names, items):
        id_column = row_names
    text_column = table.find("text")
    others = [id_column, text_column]
    if items.unit == "word":
        text_column = table.find("word") or text_column
        others += [text_column, *_word_places(table, has_ids=id_column is not None)]
    columns = [name for name in columns if name not in others]
    ids = tuple(table.text(id_column)) if id_column else None
    if ids_of(columns, items) is None:  # or else they are those of an RDM
        descriptors = _descriptors(table, columns)
        columns = [name for name in columns if name not in descriptors]
        ids = ids or _ids_among(table, descriptors, items)
    if not columns:
        raise InputError(f"{place} has no columns of numbers. Add one for each dimension.")
    if ids is None:
        _check_without_ids(table, columns, items)
    return StoredArrays(
        place,
        {"": np.column_stack([_dimensions(table, name) for name in columns])},
        ids=ids,
        texts=tuple(table.text(text_column)) if text_column else None,
        columns=tuple(columns),
    )


def _descriptors(table: Table, columns: Sequence[str]) -> list[str]:
    """Return the columns before and after the dimensions that only describe the rows."""

    def describes(name: str) -> bool:
        is_text = re.match(r"[^\W\d]", table.first(name)) and not table.is_numeric(name)
        is_text = is_text and not is_missing(table.labels(name).categories).all()
        return bool(is_text or _DESCRIPTOR.fullmatch(name_key(name)) or id_columns([name]))

    found = [*takewhile(describes, columns), *takewhile(describes, reversed(columns))]
    found = list(dict.fromkeys(found))
    stems = {name: re.sub(r"\d+", "#", name) for name in columns if name not in found}
    counts = Counter(stems.values())
    strays = [name for name, stem in stems.items() if "#" not in stem]
    if strays and max(counts.values()) >= max(8, 0.75 * len(stems)):
        raise InputError(
            f"{table.name} has {some_of(strays)} beside its numbered columns. Remove what only "
            "describes the rows. What is a dimension too needs a number in its name."
        )
    if found:
        notify(f"In {table.name}, {some_of(found, 10)} describe the rows, and are no dimensions.")
    return found


def _ids_among(table: Table, descriptors: Sequence[str], items: Items) -> tuple[str, ...] | None:
    """Find a label that matches one to one: a column that the corpus has too, its ids or texts."""
    for name in descriptors:
        labels = tuple(table.text(name))
        if name in items.table and name not in called([name], "order"):
            own = dict(zip(id_texts(items.table[name]), items.ids, strict=True))
            if len(labels) == len(own) == len(items) and set(labels) == set(own):
                return tuple(map(own.__getitem__, labels))
        if ids := ids_of(labels, items):
            if called([name], "sentence", "item") or not table.is_numeric(name):
                return ids
            if ids != items.ids:  # trials from 1 to N look like ids, and may be none
                _check_without_ids(table, [name], items)
    return None


def _word_places(table: Table, *, has_ids: bool) -> list[str]:
    """Return the columns that say where a word stands, which are no dimensions."""
    places = list(filter(None, map(table.find, ("sentence_id", "position", "passage", "document"))))
    if places and not has_ids:
        raise InputError(
            f"{table.name} has {some_of(places)}, but no word_id. Add it: a word's sentence_id, "
            "a colon, and its position from 1, as in 12:3."
        )
    return places


def _are_ids(table: Table, column: str, items: Items) -> bool:
    """Tell ids from row numbers, which count from 0 or from 1."""
    cells = list(table.text(column))
    if all(cells != [str(start + row) for row in range(len(cells))] for start in (0, 1)):
        return True
    _check_not_both(table.name, cells, items)
    return set(cells) == set(items.ids)


def _check_not_both(place: str, numbers: Sequence[str], items: Items) -> None:
    if set(numbers) == set(items.ids) and list(numbers) != list(items.ids):
        raise InputError(
            f"The rows of {place} are named {some_of(numbers, 3)}, which could be row numbers or "
            f"the corpus's ids in another order. Put the ids into a column named {items.unit}_id."
        )


def _check_without_ids(table: Table, columns: Sequence[str], items: Items) -> None:
    if len(table) == (n := len(items) or len(columns) * columns[0].isdecimal()) - 1:
        raise InputError(
            f"{table.name} has {len(table):,} rows below its first, for {n:,} "
            f"{items.unit}s. If the first row is data, add a row of column names above it."
        )
    wanted = set(items.ids)
    for name in columns:
        if table.first(name) in wanted and set(table.text(name)) == wanted:
            raise InputError(
                f"The column {name!r} of {table.name} holds the corpus's {items.unit} ids, or "
                f"numbers like them. Rename it to {items.unit}_id, or else remove it."
            )


def _dimensions(table: Table, column: str) -> NDArray[np.float64]:
    """Return a column of numbers, or the many that a column of lists holds, as APIs give them."""
    if not table.first(column).startswith("["):
        return table.numbers(column)
    vectors: list[NDArray[np.float64]] = []
    for row, cell in enumerate(table.text(column)):
        try:
            vectors.append(np.array(json.loads(cell), np.float64))
            if vectors[-1].shape != (vectors[0].size,):
                raise ValueError
        except (ValueError, TypeError, RecursionError):
            raise InputError(
                f"{table.place(row, column)}: {cell[:40]!r} is not a list of numbers as long as "
                "the others. Write each vector in full, as in [0.1, 0.2]."
            ) from None
    return np.stack(vectors)


class _Dist(NamedTuple):
    """R stores the lower triangle by columns, which is SciPy's upper triangle by rows."""

    triangle: Any
    attributes: Any


def read_r_file(file: File, items: Items, encoding: str | None) -> StoredArrays:
    objects = r_objects(file, encoding, dist=_Dist)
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
