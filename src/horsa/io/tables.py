"""The one reader of tables: text, DataFrames, workbooks, Parquet, R data and Stata."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from horsa.errors import InputError, notify, some_of
from horsa.io import limits
from horsa.io.cells import as_text, cell_text, check_rows, gather
from horsa.io.delimited import open_delimited
from horsa.io.streams import (
    ZIP_SIGNATURE,
    Allowance,
    File,
    FileLike,
    check_unpacked,
    one_file,
    read_bytes,
    read_start,
)
from horsa.io.table import (
    HEAD_ROWS,
    NO_HINTS,
    Hints,
    Table,
    TableFile,
    column_names,
    header_row,
    known_names,
    name_key,
)

_UNDECODED = "Exception while decoding"
R_SIGNATURE = rb"RD[XA][23]\n|X\n\0\0\0[\2\3]"
Expected = Collection[str] | None


def open_table(
    source: FileLike | pd.DataFrame,
    *,
    hints: Hints = NO_HINTS,
    expected: Iterable[str] | None = (),
    name: str = "The DataFrame",
) -> TableFile:
    """Find a table's header. The file may be compressed, or alone in a zip.

    `expected` names help to find it below titles, or among sheets; None says that it has none,
    and numbers the columns. `name` is what messages call a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        return open_frame(name, source)
    file, keys = one_file(source), None if expected is None else set(map(name_key, expected))
    start = read_start(file, 8)
    opener = next((how for mark, how in _TYPED.items() if re.match(mark, start)), None)
    if file.part and opener not in (open_workbook, open_r_data):
        raise InputError(f"{file} holds one table, with no name. Leave out :{file.part}.")
    if opener is open_r_data:
        return open_r_data(file, keys, hints.encoding)
    return opener(file, keys) if opener else open_delimited(file, keys, hints)


def read_table(
    source: FileLike | pd.DataFrame, *, expected: Iterable[str] | None = (), hints: Hints = NO_HINTS
) -> Table:
    """Read a whole table."""
    table = open_table(source, hints=hints, expected=expected)
    return table.read(likely_decimal=hints.decimal).checked()


def open_frame(name: str, frame: pd.DataFrame) -> TableFile:
    """Open a DataFrame. Named levels of its index count as columns."""
    if levels := [one for one in frame.index.names if one is not None and one not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = column_names([cell_text(column) for column in frame.columns])
    head = frame.head(HEAD_ROWS if len(columns) < 200 else 3).to_numpy(object)
    sample = [list(map(cell_text, row)) for row in head]
    return TableFile(name, columns, lambda indices, _: _cells(frame.iloc[:, indices]), 0, sample)


def _cells(frame: pd.DataFrame) -> Any:
    return [c.array if c.dtype.kind in "iufb" else as_text(c) for _, c in frame.items()], {}


def open_parquet(file: File, expected: Expected) -> TableFile:
    import pyarrow as pa
    import pyarrow.parquet

    source = file.path if file.is_bare else pa.py_buffer(read_bytes(file))
    with parsing(file, "Parquet"):
        schema = pyarrow.parquet.read_schema(source)
        check_parquet_size(file, pyarrow.parquet.read_metadata(source))
        stored = [name for name in schema.names if not name.startswith("__index_level_")]
        # An index that counts up is stored only as its start and its stop.
        index = (schema.pandas_metadata or {}).get("index_columns", ())
        ranges = {one["name"]: one for one in index if isinstance(one, dict) and one["name"]}
        names = [*(name for name in ranges if name not in stored), *stored]
        batches = pyarrow.parquet.ParquetFile(source).iter_batches(HEAD_ROWS, columns=stored)
        head = [row for batch in islice(batches, len(names) < 200) for row in batch.to_pylist()]
        sample = [[cell_text(row.get(name)) for name in names] for row in head]

    def read(indices: Sequence[int], legacy: str | None) -> Any:
        wanted = [names[index] for index in indices if names[index] in stored]
        with parsing(file, "Parquet"):
            table = pyarrow.parquet.read_table(source, columns=wanted, read_dictionary=wanted)
            table.validate(full=True)
            frame = table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
            for name in set(names).difference(stored):
                frame[name] = range(*(ranges[name][key] for key in ("start", "stop", "step")))
            return _cells(frame[[names[index] for index in indices]])

    return TableFile(str(file), column_names(list(map(str, names))), read, 0, sample)


def check_parquet_size(file: File, metadata: Any, *, bytes_per_value: int = 0) -> None:
    """Apply the limits. A run of equal values takes no room, unless `bytes_per_value` says so."""
    check_rows(metadata.num_rows, str(file))
    allowance = Allowance(file)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            allowance.take(max(column.total_uncompressed_size, column.num_values * bytes_per_value))


def open_workbook(file: File, expected: Expected) -> TableFile:
    """Open the sheet that was named, or that has the most expected names, or else the first."""
    from python_calamine import CalamineWorkbook

    data = read_bytes(file)
    with parsing(file, "a workbook"):
        if data.startswith(ZIP_SIGNATURE):
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
            check_unpacked(file, sum(part.file_size for part in parts), len(data))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = named_parts(file, book.sheet_names)
        heads = {
            sheet: [list(map(cell_text, row)) for row in islice(sheet.iter_rows(), HEAD_ROWS)]
            for sheet in (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            if sheet.height
        }
    if not heads:
        raise InputError(f"{file} is empty. Check that it was saved or exported in full.")
    scores = {s: max(known_names(row, expected or ()) for row in heads[s]) for s in heads}
    sheet, *rivals = (sheet for sheet in scores if scores[sheet] == max(scores.values()))
    if rivals:
        notify(
            f"Only the sheet {sheet.name!r} of {file.name} was read, not "
            f"{some_of(rival.name for rival in rivals)}. To read another, write FILE:NAME."
        )
    index, header = header_row(heads[sheet], expected)

    def read(indices: Sequence[int], legacy: str | None) -> Any:
        with parsing(file, "a workbook"):
            return gather(islice(sheet.iter_rows(), index + 1, None), indices, str(file)), {}

    sample = heads[sheet][index + 1 :]
    return TableFile(
        str(file), column_names(header), read, index + 1, sample, None, expected is None
    )


def named_parts(file: File, names: Collection[str]) -> list[str]:
    """Return the one that FILE:NAME chooses, or else all."""
    if file.part is not None and file.part not in names:
        raise InputError(f"{file} has no {file.part!r}. It has {some_of(names, 20) or 'no names'}.")
    return [name for name in names if file.part in (None, name)]


def r_objects(file: File, encoding: str | None = None, **classes: Any) -> dict[str, Any]:
    """Return the objects of an .rda or .rds file, built as `classes` says. No R code is run."""
    from rdata import conversion, parser

    data = read_bytes(file)
    with parsing(file, "R data"), warnings.catch_warnings(action="ignore"):  # of unknown classes
        warnings.filterwarnings("error", _UNDECODED)
        parsed = parser.parse_data(data, extension=".rda" if data[:2] == b"RD" else ".rds")
        own = {"data.frame": _r_frame, "integer64": _r_integer64, **classes}
        known: Any = dict([*conversion.DEFAULT_CLASS_MAP.items(), *own.items()])
        # Text that is not marked is in the code page of Windows, which only format 3 records.
        native = str(parsed.extra.encoding)
        codec = encoding or (native if native.startswith("CP") else "utf-8")
        convert = conversion.SimpleConverter(known, default_encoding=codec).convert
        is_workspace = data[:2] == b"RD"
        found = dict(_r_workspace(parsed.object, convert)) if is_workspace else convert(parsed)
    objects = (
        {str(k): item for k, item in found.items()} if isinstance(found, dict) else {"": found}
    )
    return {name: objects[name] for name in named_parts(file, objects)}


def _r_workspace(node: Any, convert: Callable[[Any], Any]) -> Iterator[tuple[str, Any]]:
    """Yield the arrays and data frames. Functions and fitted models may not convert at all."""
    while node.info.type.name == "LIST":
        name, (item, node) = convert(node.tag), node.value
        kind = item.info.type.name
        classes = (
            convert(item.attributes).get("class", ()) if kind == "VEC" and item.attributes else ()
        )
        if kind in ("LGL", "INT", "REAL", "STR") or "data.frame" in classes:
            yield name, convert(item)


def _r_frame(columns: Any, attributes: Any) -> pd.DataFrame:
    """Flatten a column that is a matrix, as `scale` and `poly` leave it, and name it as R does."""
    from rdata.conversion import dataframe_constructor

    if not isinstance(columns, dict):
        return dataframe_constructor(columns, attributes)
    flat = {}
    for name, column in columns.items():
        if getattr(column, "ndim", 1) != 2 or isinstance(column, pd.DataFrame):
            flat[name] = column
            continue
        parts = (column.data if hasattr(column, "dims") else column).T  # an xarray, if it has names
        for number, part in enumerate(parts, start=1):
            flat[name if len(parts) == 1 else f"{name}.{number}"] = part
    return dataframe_constructor(flat, attributes)


def _r_integer64(doubles: Any, attributes: Any) -> Any:
    """bit64 keeps each integer in the bits of a double, and NA as the lowest one."""
    values = np.asarray(doubles, np.float64).view(np.int64)
    missing = values == np.iinfo(np.int64).min
    if values.ndim == 1:
        return pd.arrays.IntegerArray(values, missing)
    floats = np.where(missing, np.nan, values)
    return doubles.copy(data=floats) if hasattr(doubles, "dims") else floats


def open_r_data(file: File, expected: Expected, encoding: str | None = None) -> TableFile:
    objects = r_objects(file, encoding)
    frames = {k: item for k, item in objects.items() if isinstance(item, pd.DataFrame)}
    if not frames:
        raise InputError(f"{file} holds no data frame. Make one with as.data.frame, and save that.")
    if len(frames) > 1:
        best = max(frames, key=lambda k: known_names(list(map(str, frames[k])), expected or ()))
        raise InputError(
            f"{file} holds the data frames {some_of(frames, 20)}. Choose one, as in {file}:{best}."
        )
    return open_frame(str(file), *frames.values())


def open_stata(file: File, expected: Expected) -> TableFile:
    with parsing(file, "Stata data"), warnings.catch_warnings(action="ignore"):
        return open_frame(str(file), pd.read_stata(io.BytesIO(read_bytes(file))))


@contextmanager
def parsing(file: File, kind: str) -> Iterator[None]:
    """Report a library's failure on a file as damage: it surfaces as almost any exception."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a Rust library is not an Exception
        if str(error).startswith((_UNDECODED, "unknown encoding")):
            raise InputError(
                f"{file} holds text in an encoding that it does not name. Give it with "
                "--encoding. R on Windows in Western Europe and America writes --encoding cp1252."
            ) from error
        if "Cell limit exceeded" in str(error):  # one stray cell can make a sheet enormous
            raise InputError(
                f"{file} has a sheet that spans over {limits.MAX_SHEET_CELLS:,} cells, which is "
                "the limit. Copy the table to a new workbook."
            ) from error
        raise InputError(
            f"{file} cannot be read as {kind} ({str(error)[:200] or type(error).__name__}). "
            "Copy or export it again, or save it as CSV."
        ) from error


#: By the bytes that a file starts with.
_TYPED = {
    ZIP_SIGNATURE + rb"|\xd0\xcf\x11\xe0": open_workbook,
    rb"PAR1": open_parquet,
    R_SIGNATURE: open_r_data,
    rb"<stata_d|[f-s][\x01\x02]\x01": open_stata,
}
