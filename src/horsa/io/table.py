"""A table's header, and its cells as they were saved: text, until asked for as numbers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import zip_longest
from statistics import median_high, mode
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from horsa.errors import InputError, notify, some_of
from horsa.io.cells import (
    as_text,
    cell_text,
    is_missing,
    plain_floats,
    proven_mark,
    reads_as_number,
    to_floats,
)

#: How far down a file its header may lie.
HEAD_ROWS = 100

Row = Sequence[str]


MARKS = {None: None, "point": ".", "comma": ","}
SEPARATORS = {None: None, "tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
#: The label under which a corpus counts such words.
RENUMBERED = "renumbered words"


@dataclass(frozen=True)
class Hints:
    """What the reading flags say of a file."""

    encoding: str | None = None
    decimal: str | None = None
    separator: str | None = None
    #: They bind the corpus. For a file beside it, they count only where it does not tell itself.
    are_binding: bool = False
    #: Whether the corpus's own positions differ from those in horsa's ids of words.
    renumbered: bool = False

    @classmethod
    def of(cls, provenance: Mapping[str, Any]) -> Self:
        """Take the flags from what a corpus records."""
        options = provenance.get("options", {})
        return cls(
            options.get("encoding"),
            MARKS[options.get("decimal")],
            SEPARATORS[options.get("separator")],
            renumbered=RENUMBERED in provenance.get("counts", {}),
        )


NO_HINTS = Hints()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*", cell))


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    """Return what is left of a name when case and the way that words are joined do not count.

    >>> name_key(" Sentence ID"), name_key("firstrun.dur")
    ('sentence_id', 'firstrun_dur')
    """
    return re.sub(r"[\s_.\-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


@dataclass(frozen=True, eq=False)
class Header:
    """The names of a table's columns, and what messages call the table."""

    name: str
    columns: tuple[str, ...]

    @cached_property
    def places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, column in enumerate(self.columns):
            places[name_key(column)].append(index)
        return dict(places)

    def has(self, names: Iterable[str]) -> bool:
        return all(name_key(name) in self.places for name in names)

    def find(self, name: str) -> str | None:
        """Return the column that is called `name`, exactly or else in another case or spacing."""
        alike = [self.columns[index] for index in self.places.get(name_key(name), ())]
        found = [column for column in alike if column == name] or alike
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns that could be {name!r}: {some_of(found)}. "
                "Rename or remove all but one."
            )
        return found[0] if found else None


def known_names(row: Row, expected: Collection[str]) -> int:
    """Count the distinct cells of a row that are among the `expected` keys."""
    names = {name_key(cell) for cell in row if len(cell) < 100 and not cell[:1].isdigit()}
    return len(names.intersection(expected))


def header_row(rows: Sequence[Row], expected: Collection[str] | None) -> tuple[int, Row]:
    """Return the index and cells of the header among a table's first rows, passing titles.

    Without `expected` names there is no header: the columns are numbered, above the first data.
    """
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    usual = median_high([count for count in filled if count] or [0])
    if expected is None:
        first = next((index for index, count in enumerate(filled) if 2 * count > usual), 0)
        return first - 1, [str(n + 1) for n in range(mode(len(r) for r in rows[first:] if r))]
    known = [known_names(row, expected) for row in rows]
    if max(known) >= 2:
        return (index := known.index(max(known))), rows[index]
    for index, row in enumerate(rows):
        # The column of row names, as R and pandas write it, has no name of its own.
        if filled[index] and filled[index] + (len(row) > 1 and not row[0].strip()) >= usual:
            # A header that leaves some columns unnamed goes before the row of numbers below it.
            above = rows[index - 1] if index and filled[index - 1] > 1 else row
            is_named = any(map(is_number, row)) and not any(map(is_number, above))
            return index - is_named, rows[index - is_named]
    return 0, rows[0]


def column_names(header: Row) -> tuple[str, ...]:
    """Tidy a header. A column without a name is called by its place, as in `Unnamed: 0`."""
    return tuple(
        unicodedata.normalize("NFC", cell.strip(" \t\n\0\u00a0\ufeff")) or f"Unnamed: {index}"
        for index, cell in enumerate(header)
    )


def is_unnamed(column: str) -> bool:
    return column.startswith("Unnamed: ")


#: Anything larger is infinite, or would become so when it is squared.
_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Table(Header):
    #: Each column as Arrow's text or as typed values, until `labels` has tidied it.
    cells: list[Any]
    #: The row numbers that a spreadsheet would show, and which of the cells' rows they are.
    rows: NDArray[np.int64]
    kept: Any = field(default_factory=lambda: slice(None))
    #: The decimal mark that the user named: for this file, or only where nothing else tells it.
    decimal: str | None = None
    likely_decimal: str | None = None
    #: What is wrong with each row that has too few or too many cells, by its number.
    uneven: Mapping[int, str] = field(default_factory=dict)
    _floats: dict[int, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, row: int, column: str) -> str:
        """Say where a cell is, for a message. `row` counts this table's rows from 0."""
        return f"{self.name}, row {self.rows[row]:,}, column {column}"

    def take(self, keep: NDArray[np.bool_]) -> Self:
        """Return the rows that are marked."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep) if isinstance(self.kept, slice) else self.kept[keep]
        return replace(self, rows=self.rows[keep], kept=kept)

    def checked(self) -> Self:
        """Refuse a table without rows, or with an uneven one."""
        if not len(self):
            raise InputError(
                f"{self.name} has no rows below its header. Check that it is complete."
            )
        if self.uneven and len(left := np.intersect1d(self.rows, list(self.uneven))):
            raise InputError(f"{self.name}, row {left[0]:,}: {self.uneven[left[0]]}")
        return self

    def labels(self, column: str) -> pd.Categorical:
        """Return a column as text, each distinct value stored once. An empty cell is ""."""
        return _labels(self.cells, self._index(column))[self.kept]

    def first(self, column: str) -> str:
        """Return a column's first cell, without the work of tidying the others."""
        cell = self.cells[self._index(column)][0 if isinstance(self.kept, slice) else self.kept[0]]
        return cell_text(cell.as_py() if isinstance(cell, pa.Scalar) else cell).strip()

    def text(self, column: str) -> pd.Series:
        """Return a column as text, indexed from 0. An empty cell is "", and "NA" stays "NA"."""
        return pd.Series(self.labels(column), name=column).astype("str")

    def numbers(self, column: str, *, are_counts: bool = False) -> NDArray[np.float64]:
        """Return a column as numbers, with NaN where one is missing."""
        values = self._plain(column)
        values = self._parse(column, are_counts) if values is None else values.copy()
        if (infinite := np.abs(values) > _LARGEST).any():
            raise self._not_a_number(int(infinite.argmax()), column)
        return values

    def is_numeric(self, column: str) -> bool:
        """Tell whether most of a column's values are numbers, so that any others are mistakes."""
        if (values := self._plain(column)) is not None:
            return bool(np.isfinite(values).any())
        texts = pd.Index(self.labels(column)[:: max(1, len(self) // 1000)].astype("str"))
        texts = texts[~is_missing(texts)]
        valid = reads_as_number(texts, ".") | reads_as_number(texts, ",")
        return bool(valid.sum() > len(texts) / 2)

    def _index(self, column: str) -> int:
        if (found := self.find(column)) is None:
            has = some_of(self.columns, 20)
            raise InputError(f"{self.name} has no column {column!r}. It has {has}.")
        return next(i for i in self.places[name_key(found)] if self.columns[i] == found)

    def _plain(self, column: str) -> NDArray[np.float64] | None:
        cells = self.cells[index := self._index(column)]
        if _is_typed(cells):
            return cells.to_numpy(np.float64, na_value=np.nan)[self.kept]
        if self.decimal == ",":
            return None
        # In a long column, it is quicker to convert each distinct value once.
        if isinstance(cells, pa.ChunkedArray) and len(cells) < 10_000:
            if index not in self._floats:
                self._floats[index] = plain_floats(cells)
            return None if self._floats[index] is None else self._floats[index][self.kept]
        labels = self.labels(column)
        values = plain_floats(labels.categories)
        return None if values is None else values[labels.codes]

    def _parse(self, column: str, are_counts: bool) -> NDArray[np.float64]:
        labels = self.labels(column)
        mark = self.decimal or proven_mark(labels.categories)
        values = to_floats(labels.categories, mark or self._likely_mark(column, are_counts))
        wrong = (np.isnan(values) & ~is_missing(labels.categories))[labels.codes]
        if wrong.any():
            raise self._not_a_number(int(wrong.argmax()), column)
        return values[labels.codes]

    @cached_property
    def _proven_marks(self) -> list[str]:
        names = [self.columns[places[0]] for places in self.places.values() if len(places) == 1]
        numeric = (self.labels(name).categories for name in names if self.is_numeric(name))
        return list(filter(None, set(map(proven_mark, numeric))))

    def _likely_mark(self, column: str, are_counts: bool) -> str:
        """Tell 1,234 from 1.234 by the other columns, or else by the sizes of the other values."""
        labels = self.labels(column)
        values = np.abs(to_floats(labels.categories, "."))[labels.codes]
        unclear = np.asarray(labels.categories.str.contains("[.,]"))[labels.codes] & (values > 0)
        if not unclear.any():
            return "."
        if mark := self._proven_marks[0] if len(self._proven_marks) == 1 else self.likely_decimal:
            return mark
        row, bare = int(unclear.argmax()), values[~unclear & (values > 0)]
        if are_counts and len(bare):
            notify(f"{self.place(row, column)}: {labels[row]} was read as a whole number.")
            return "," if "." in labels[row] else "."
        # Numbers just over a thousand, taken for decimals, would lie far below the bare ones.
        looks_grouped = len(bare) and np.median(values[unclear]) < np.median(bare) / 10
        if "." in labels[row] and not looks_grouped:
            notify(
                f"{self.name} has numbers with three digits after a point, which were read as "
                "decimals. If the points group thousands, use --decimal comma."
            )
            return "."
        raise InputError(
            f"{self.place(row, column)}: {labels[row]!r} could have a decimal mark or a thousands "
            "separator. Name the decimal mark with --decimal comma or --decimal point."
        )

    def _not_a_number(self, row: int, column: str) -> InputError:
        return InputError(
            f"{self.place(row, column)}: {self.labels(column)[row][:60]!r} is not a number. "
            "Correct it, leave the cell empty if the value is missing, or remove the row if it "
            "is not data."
        )


@dataclass(frozen=True, eq=False)
class TableFile(Header):
    """A table whose header is known, and whose cells have not been read yet."""

    #: From the columns' indices and a legacy encoding to their cells, and the uneven rows.
    read_cells: Callable[[Sequence[int], str | None], tuple[list[Any], Mapping[int, str]]]
    header_line: int = 0
    sample: Sequence[Row] = ()
    separator: str | None = None
    is_numbered: bool = False

    @cached_property
    def head(self) -> dict[str, Sequence[str]]:
        """The first cells of each column."""
        return dict(zip(self.columns, zip_longest(*self.sample, fillvalue=""), strict=False))

    @property
    def starts_with_data(self) -> bool:
        """Whether the supposed header has numbers, just where the row below it does."""
        own, *below = ([*map(is_number, row)] for row in [self.columns, *self.sample[:1]])
        return any(own) and [own] == below

    def read(
        self, columns: Collection[str] | None = None, *, legacy: str | None = None, **marks: Any
    ) -> Table:
        """Read the named columns, or all, leaving out rows in which they are all empty."""
        keys = self.places if columns is None else set(map(name_key, columns))
        indices = sorted(index for key in keys for index in self.places.get(key, ()))
        cells, uneven = self.read_cells(indices, legacy) if indices else ([], {})
        empty = np.ones(len(cells[0]) if cells else 0, bool)
        for place in range(len(cells)):
            if not (empty := empty & _blanks(cells, place)).any():
                break
        names = {
            place: self.columns[index]
            for place, index in enumerate(indices)
            if not (is_unnamed(self.columns[index]) and _blanks(cells, place).all())
        }
        rows, cells = np.arange(len(empty)) + self.header_line + 1, [cells[p] for p in names]
        table = Table(self.name, tuple(names.values()), cells, rows, uneven=uneven, **marks)
        return table.take(~empty)


def _is_typed(cells: Any) -> bool:
    return not isinstance(cells, pa.ChunkedArray) and cells.dtype.kind in "iufb"


def _labels(cells: list[Any], index: int) -> pd.Categorical:
    if isinstance(cells[index], pa.ChunkedArray):
        cells[index] = as_text(cells[index])
    return as_text(cells[index]) if _is_typed(cells[index]) else cells[index]


def _blanks(cells: list[Any], index: int) -> NDArray[np.bool_]:
    column = cells[index]
    return np.asarray(column.isna() if _is_typed(column) else _labels(cells, index) == "")
