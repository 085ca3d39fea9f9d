"""Any table, as people save it: CSV and its relatives, workbooks, Parquet and R data."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.errors import InputError, some_of
from horsa.files import numbers
from horsa.files.cells import as_text, tidy
from horsa.files.delimited import find_layout, read_columns
from horsa.files.headers import find_column, is_unnamed, name_key
from horsa.files.streams import ZIP_SIGNATURE, File, FileLike, one_file, read_start
from horsa.files.text import decoding
from horsa.files.typed_tables import Sheet, open_frame, open_parquet, open_r_data, open_workbook

#: Anything larger is infinite, or would become so when it is squared.
_LARGEST = 1e150

_TYPED = {
    ZIP_SIGNATURE: open_workbook,
    rb"\xd0\xcf\x11\xe0": open_workbook,
    rb"PAR1": open_parquet,
    rb"RD[XA][23]\n|X\n\0\0\0[\2\3]": open_r_data,
}


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as they were saved. A column is text until it is asked for as numbers.

    `cells` is indexed by the row numbers that a spreadsheet would show. `decimal` is the mark
    that the user named, and `separator` that of a delimited file.
    """

    name: str
    cells: pd.DataFrame
    decimal: str | None = None
    separator: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, name: str) -> str | None:
        """Return the column called `name`, ignoring case and spacing, or None."""
        return find_column(self.columns, name, self.name)

    def place(self, row: int, column: str) -> str:
        """Say where a cell is, for a message. `row` counts this table's rows from 0."""
        return f"{self.name}, row {self.cells.index[row]:,}, column {column}"

    def take(self, keep: NDArray[np.bool_]) -> "Table":
        """Return the rows that are marked."""
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def labels(self, column: str) -> pd.Categorical:
        """Return a column as text, each distinct value stored once. An empty cell is ""."""
        cells = self._cells(column)
        return cells.array if isinstance(cells.dtype, pd.CategoricalDtype) else as_text(cells)

    def text(self, column: str) -> pd.Series:
        """Return a column as text, indexed from 0. An empty cell is "", and "NA" stays "NA"."""
        return pd.Series(self.labels(column), name=column).astype("str")

    def numbers(self, column: str) -> NDArray[np.float64]:
        """Return a column as numbers, with NaN where one is missing."""
        cells = self._cells(column)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            values = self._parse(column, cells.array)
        else:
            values = cells.to_numpy(np.float64, copy=True, na_value=np.nan)
        if (infinite := np.abs(values) > _LARGEST).any():
            raise self._not_a_number(int(infinite.argmax()), column)
        return values

    def is_numeric(self, column: str) -> bool:
        """Tell whether most of a column's values are numbers, so that any others are mistakes."""
        cells = self._cells(column)
        if not isinstance(cells.dtype, pd.CategoricalDtype):
            return bool(cells.notna().any())
        step = max(1, len(cells) // 1000)
        texts = pd.Index(cells.iloc[::step].astype("str"))
        texts = texts[~numbers.is_missing(texts)]
        valid = numbers.is_number(texts, ".") | numbers.is_number(texts, ",")
        return bool(valid.sum() > len(texts) / 2)

    def _cells(self, column: str) -> pd.Series:
        found = self.find(column)
        if found is None:
            raise InputError(
                f"{self.name} has no column {column!r}. It has {some_of(self.columns, 20)}."
            )
        return self.cells[found]

    def _parse(self, column: str, labels: pd.Categorical) -> NDArray[np.float64]:
        texts = labels.categories
        may_group_by_points = self.decimal == "," or self.separator == ";"
        values = None if may_group_by_points else numbers.plain_floats(texts)
        if values is None:
            values = numbers.to_floats(texts, self.decimal or self._decimal_mark(column, labels))
            wrong = (np.isnan(values) & ~numbers.is_missing(texts))[labels.codes]
            if wrong.any():
                raise self._not_a_number(int(wrong.argmax()), column)
        return values[labels.codes]

    def _decimal_mark(self, column: str, labels: pd.Categorical) -> str:
        """Tell 1,234 from 1.234 by the column's other values, or else by the other columns."""
        texts = labels.categories
        if mark := numbers.proven_mark(texts):
            return mark
        unclear = (numbers.is_number(texts, ".") & texts.str.contains("[.,]"))[labels.codes]
        if not unclear.any():
            return "."
        marks = {
            numbers.proven_mark(self.labels(other).categories)
            for other in self.columns
            if self.columns.count(other) == 1 and self.is_numeric(other)
        } - {None}
        if len(marks) == 1:
            return str(marks.pop())
        if texts[numbers.is_number(texts, ".")].str.contains(".", regex=False).all():
            return "."  # rounded to three places; grouping would leave small numbers bare
        row = int(unclear.argmax())
        raise InputError(
            f"{self.place(row, column)}: {labels[row]!r} could have a decimal mark or a thousands "
            "separator. Save the numbers without thousands separators and with decimal points, "
            "or, for a corpus, use --decimal comma or --decimal point."
        )

    def _not_a_number(self, row: int, column: str) -> InputError:
        return InputError(
            f"{self.place(row, column)}: {self.labels(column)[row][:60]!r} is not a number. "
            "Correct it, leave the cell empty if the value is missing, or remove the row if it "
            "is not data."
        )


@dataclass(frozen=True, eq=False)
class TableFile:
    """A table whose header is known, and whose cells have not been read yet."""

    name: str
    columns: tuple[str, ...]
    header_line: int
    read_cells: Callable[[Sequence[int], str | None], list[Any]]
    separator: str | None = None
    sample: tuple[Sequence[str], ...] = ()

    def find(self, name: str) -> str | None:
        """Return the column called `name`, ignoring case and spacing, or None."""
        return find_column(self.columns, name, self.name)

    def has(self, names: Iterable[str]) -> bool:
        """Tell whether there is a column for each of the names."""
        return set(map(name_key, names)) <= set(map(name_key, self.columns))

    def read(
        self,
        columns: Collection[str] | None = None,
        *,
        decimal: str | None = None,
        legacy_encoding: str | None = None,
    ) -> Table:
        """Read the named columns, or all, leaving out rows in which they are all empty."""
        keys = None if columns is None else set(map(name_key, columns))
        indices = [
            i for i, name in enumerate(self.columns) if keys is None or name_key(name) in keys
        ]
        found = self.read_cells(indices, legacy_encoding) if indices else []
        cells = pd.DataFrame(dict(enumerate(found)), copy=False)
        cells.columns = pd.Index([self.columns[index] for index in indices], dtype=object)
        cells.index += self.header_line + 1
        empty = [
            np.asarray(c == "" if isinstance(c, pd.Categorical) else pd.isna(c)) for c in found
        ]
        spare = [is_unnamed(name) and blank.all() for name, blank in zip(cells, empty, strict=True)]
        if any(spare):
            cells = cells.loc[:, ~np.array(spare)]
        table = Table(self.name, cells, decimal, self.separator)
        return table.take(~np.logical_and.reduce(empty)) if found else table


def open_table(
    source: FileLike | pd.DataFrame,
    *,
    encoding: str | None = None,
    expected: Iterable[str] = (),
    name: str = "The DataFrame",
) -> TableFile:
    """Find a table's header.

    `expected` names help to find it below titles, or among sheets. `name` is what messages call
    a DataFrame.
    """
    if isinstance(source, pd.DataFrame):
        return _from_sheet(name, open_frame(source))
    file, keys = one_file(source), set(map(name_key, expected))
    start = read_start(file, 8)
    for signature, open_sheet in _TYPED.items():
        if re.match(signature, start):
            return _from_sheet(str(file), open_sheet(file, keys))
    return _from_delimited(file, encoding, keys)


def read_table(
    source: FileLike | pd.DataFrame,
    *,
    encoding: str | None = None,
    expected: Iterable[str] = (),
    decimal: str | None = None,
) -> Table:
    """Read a whole table, recognised by its contents. It may be compressed, or alone in a zip."""
    table = open_table(source, encoding=encoding, expected=expected).read(decimal=decimal)
    if not len(table):
        raise InputError(f"{table.name} has no rows below its header. Check that it is complete.")
    return table


def _from_delimited(file: File, encoding: str | None, expected: Collection[str]) -> TableFile:
    layout = find_layout(file, encoding, expected)

    def read_cells(indices: Sequence[int], legacy: str | None) -> list[Any]:
        columns = decoding(
            file, encoding, lambda codec: read_columns(file, codec, layout, indices), legacy=legacy
        )
        return list(map(tidy, columns))

    return TableFile(
        str(file), layout.columns, layout.header_line, read_cells, layout.separator, layout.sample
    )


def _from_sheet(name: str, sheet: Sheet) -> TableFile:
    def read_cells(indices: Sequence[int], legacy: str | None) -> list[Any]:
        return [c if c.dtype.kind in "iufb" else as_text(c) for c in sheet.read(indices)]

    return TableFile(name, sheet.columns, sheet.header_line, read_cells)
