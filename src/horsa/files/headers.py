"""Finding the row of column names, and a column by its name."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from horsa.errors import InputError, some_of

#: How far down a file its header may lie.
HEAD_ROWS = 100

_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


def name_key(name: str) -> str:
    """Return what is left of a name when case and the way that words are joined do not count.

    >>> name_key(" Sentence ID"), name_key("firstrun.dur")
    ('sentence_id', 'firstrun_dur')
    """
    return re.sub(r"[\s_.\-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def find_column(columns: Sequence[str], name: str, place: str) -> str | None:
    """Return the column that is called `name`, exactly or else in another case or spacing."""
    key = name_key(name)
    found = [column for column in columns if column == name] or [
        column for column in columns if name_key(column) == key
    ]
    if len(found) > 1:
        raise InputError(
            f"{place} has {len(found)} columns that could be {name!r}: {some_of(found)}. "
            "Rename or remove all but one."
        )
    return found[0] if found else None


def known_names(row: Sequence[str], expected: Collection[str]) -> int:
    """Count the distinct cells of a row that are among the `expected` keys."""
    return len({name_key(cell) for cell in row if len(cell) < 100}.intersection(expected))


def header_row(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """Return the index of the header among a table's first rows, passing titles and notes."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [known_names(row, expected) for row in rows]
    if max(known) >= 2:
        return known.index(max(known))
    counts = sorted(count for count in filled if count)
    usual = counts[len(counts) // 2] if counts else 0
    for index, row in enumerate(rows):
        # The column of row names, as R and pandas write it, has no name of its own.
        unnamed = int(len(row) > 1 and not row[0].strip())
        if filled[index] and filled[index] + unnamed >= usual:
            return _names_above(rows, filled, index)
    return 0


def _names_above(rows: Sequence[Sequence[str]], filled: Sequence[int], index: int) -> int:
    """Prefer a header that leaves some columns unnamed to the row of numbers below it."""

    def has_number(row: Sequence[str]) -> bool:
        return any(_NUMBER.fullmatch(cell.strip()) for cell in row)

    above = index - 1
    if index and filled[above] > 1 and has_number(rows[index]) and not has_number(rows[above]):
        return above
    return index


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    """Tidy a header. A column without a name is called by its place, as in `Unnamed: 0`."""
    return tuple(
        unicodedata.normalize("NFC", cell.strip(" \t\n\0\u00a0\ufeff")) or f"Unnamed: {index}"
        for index, cell in enumerate(header)
    )


def is_unnamed(column: str) -> bool:
    """Tell whether a column had no name in its file."""
    return column.startswith("Unnamed: ")
