"""CSV and its relatives.

Regular files go through Arrow, a block of lines at a time. Whatever Arrow cannot prove regular
goes through Python's csv module, which is slower but can name the row that is wrong.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from horsa.errors import InputError
from horsa.files import limits
from horsa.files.cells import check_rows, from_codes, gather, recode
from horsa.files.headers import HEAD_ROWS, column_names, header_row, known_names
from horsa.files.streams import File
from horsa.files.text import first_codec, open_text

_SEPARATORS = "\t;,|"
_BLOCK_CHARACTERS = 1 << 22
_QUOTED = r'(?s)"(?:[^"]|"")*"'


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out, as its first lines show."""

    separator: str
    columns: tuple[str, ...]
    header_line: int
    sample: tuple[Sequence[str], ...]


def find_layout(file: File, encoding: str | None, expected: Collection[str]) -> Layout:
    """Find the separator and the header."""
    with open_text(file, first_codec(file, encoding), errors="replace") as stream:
        lines = [line.strip("\ufeff\n") for line in islice(_lines(stream, file), HEAD_ROWS)]
    if not any(line.strip() for line in lines):
        raise InputError(f"{file} is empty. Check that it was saved or exported in full.")
    separators = _SEPARATORS
    if declared := re.fullmatch(r'"?sep=([\t;,| ])"?', lines[0]):  # Excel's own hint
        separators, lines[0] = declared[1], ""
    elif re.fullmatch(r'"[^"]*"( "[^"]*")+', lines[0]):  # as R's write.table leaves it
        separators = " "
    splits = {mark: [_split(line, mark) for line in lines] for mark in separators}
    separator = max(separators, key=lambda mark: _fit(splits[mark], expected))
    rows = splits[separator]
    if _fit(rows, expected)[1]:
        index = header_row(rows, expected)
    else:  # one column, in which a comma is text
        separator, rows = "\t", [_split(line, "\t") for line in lines]
        filled = [number for number, line in enumerate(lines) if line.strip()] or [0]
        named = [number for number in filled if known_names(rows[number], expected)]
        index = (filled if file.suffix == ".txt" else named or filled)[0]
    header, sample = rows[index], [row for row in rows[index + 1 :] if any(row)]
    if _has_row_names(header, sample):
        header = ["", *header]
    return Layout(separator, column_names(header or [""]), index + 1, tuple(sample))


def read_columns(
    file: File, codec: str, layout: Layout, indices: Sequence[int]
) -> list[pd.Categorical]:
    """Read some columns as text, with a row for every row below the header, empty ones too."""
    # Words such as `"Yes` and `no"` would swallow the rows between them, so quotes count as
    # quoting only where the rows do not split evenly without it.
    columns = _read_regular(file, codec, layout, indices, quoted=False)
    if columns is not None:
        return [recode(column, lambda values: _unquote(values, layout)) for column in columns]
    columns = _read_regular(file, codec, layout, indices, quoted=True)
    if columns is not None:
        return columns
    faults = []
    for split in (_standard_rows, _rows_by_line):
        with open_text(file, codec) as stream:
            lines = islice(_lines(stream, file), layout.header_line, None)
            try:
                return gather(_full_rows(split(lines, layout), layout), indices, str(file))
            except _RowError as fault:
                faults.append(fault.args)
    number, cause = max(faults)  # the way of splitting that got further is the file's own
    raise InputError(f"{file}, row {number:,}: {cause}")


class _RowError(Exception):
    """A row's number, and what is wrong with it."""


def _split(line: str, separator: str) -> list[str]:
    try:
        reader = csv.reader([line], delimiter=separator, skipinitialspace=separator != " ")
        return next(reader, [])
    except csv.Error:
        return line.split(separator)


def _fit(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, float, int]:
    """Score a separator: by the names that it reveals, then by how evenly it splits the rows."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0.0, 0
    ((width, count),) = widths.most_common(1)
    known = max(known_names(row, expected) for row in rows)
    first = next(row for row in rows if row)
    share = count / sum(map(bool, rows))
    if known < 2 and len(first) == 1 and (known_names(first, expected) or share < 0.5):
        return 0, 0.0, 0  # one column, whose text happens to hold the separator
    return known if known >= 2 else 0, share, width


def _has_row_names(header: Sequence[str], sample: Sequence[Sequence[str]]) -> bool:
    """R's write.table starts each row with its number, for which the header has no cell."""
    return (
        len({row[0] for row in sample}) == len(sample) > 2
        and all(len(row) == len(header) + 1 and row[0].isdecimal() for row in sample)
        and any(row[-1] for row in sample)
        and header[0].casefold() not in ("id", "sentence_id")
    )


def _lines(stream: IO[str], file: File) -> Iterator[str]:
    while line := stream.readline(limits.MAX_LINE_CHARACTERS + 1):
        if len(line) > limits.MAX_LINE_CHARACTERS:
            raise InputError(
                f"{file} has a line of over {limits.MAX_LINE_CHARACTERS:,} characters, which is "
                "the limit. Check that it is a table."
            )
        yield line


def _read_regular(
    file: File, codec: str, layout: Layout, indices: Sequence[int], *, quoted: bool
) -> list[pd.Categorical] | None:
    """Read a file in which every line is one full row, or return None."""
    names = [str(index) for index in range(len(layout.columns))]
    wanted = [names[index] for index in indices]
    options = {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=names, use_threads=False, block_size=1 << 26
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            quote_char='"' if quoted else False,
            ignore_empty_lines=False,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            include_columns=wanted,
            column_types=dict.fromkeys(wanted, pa.string()),
            check_utf8=False,
        ),
    }
    blocks, count = [], 0
    with open_text(file, codec) as stream:
        lines = _lines(stream, file)
        list(islice(lines, layout.header_line))
        while text := stream.read(_BLOCK_CHARACTERS):
            text += next(lines, "")
            data = (text if text.endswith("\n") else text + "\n").encode()
            try:
                block = pyarrow.csv.read_csv(pa.BufferReader(data), **options)
            except pa.ArrowInvalid:
                return None
            if quoted and _has_stray_quote(data, layout):
                return None
            blocks.append(pa.table({name: block[name].dictionary_encode() for name in wanted}))
            count += block.num_rows
            check_rows(count, str(file))
    if not blocks:
        return None
    table = pa.concat_tables(blocks)
    arrays = (table[name].combine_chunks() for name in wanted)
    return [from_codes(a.indices.to_numpy(), a.dictionary.to_pandas()) for a in arrays]


def _has_stray_quote(data: bytes, layout: Layout) -> bool:
    """Tell whether a quotation mark does anything but enclose a cell within one line."""
    cell = rf'(?:"(?:[^"\n]|"")*"|(?: *[^" \n{layout.separator}][^\n{layout.separator}]*| *))'
    whole = rf"\A(?:{cell}[\n{layout.separator}])*\z"
    block = pa.array([data], pa.large_binary())
    return not pa.compute.match_substring_regex(block, whole)[0].as_py()


def _unquote(values: pd.Index, layout: Layout) -> pd.Index:
    """Remove a column's quoting, unless its quotation marks are part of the text."""
    marked = values.str.contains('"', regex=False)
    if not marked.any():
        return values
    trimmed = values.str.strip(" ")
    quoted = trimmed.str.fullmatch(_QUOTED)
    if (marked & ~quoted).any():
        return values
    # No program quotes one plain word and leaves the others bare.
    needless, bare = trimmed.str.fullmatch(r'"\w+"'), trimmed.str.fullmatch(r"[A-Za-z]{3,}")
    if layout.separator == "\t" and needless.any() and (bare & (trimmed != "NaN")).any():
        return values
    return values.where(~quoted, trimmed.str.slice(1, -1).str.replace('""', '"', regex=False))


def _full_rows(rows: Iterable[list[str] | None], layout: Layout) -> Iterator[Sequence[str]]:
    """Yield each row with a cell for every column. None stands for faulty quoting."""
    width = len(layout.columns)
    for number, row in enumerate(rows, start=layout.header_line + 1):
        if row is None:
            raise _RowError(
                number,
                'a quotation mark (") opens a cell and is not closed. In a cell, write it twice '
                'and quote the cell: """Yes".',
            )
        if not any(cell.strip(" \t\0\x1a") for cell in row):
            row = [""] * width
        if not _is_full(row, width):
            raise _RowError(
                number,
                f"the header (row {layout.header_line}) has {width} cells, but this row has "
                f"{len(row)}: {layout.separator.join(row)[:80]!r}. Remove it if it is not data, "
                f"and put quotes around any cell that holds {layout.separator!r}.",
            )
        yield row


def _is_full(row: Sequence[str] | None, width: int) -> bool:
    return row is not None and len(row) >= width and not any(map(str.strip, row[width:]))


def _reader(lines: Iterable[str], layout: Layout) -> Iterator[list[str]]:
    mark = layout.separator
    return csv.reader(lines, delimiter=mark, skipinitialspace=mark != " ", strict=True)


def _standard_rows(lines: Iterable[str], layout: Layout) -> Iterator[list[str] | None]:
    """Split as the CSV standard says, by which a quoted cell may hold line breaks."""
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    width = len(layout.columns)
    try:
        for row in _reader(taking(), layout):
            own = _rows_by_line(filter(str.strip, taken), layout)
            swallows_rows = len(taken) > 1 and all(_is_full(line, width) for line in own)
            yield None if swallows_rows else row
            taken.clear()
    except csv.Error:
        yield None


def _rows_by_line(lines: Iterable[str], layout: Layout) -> Iterator[list[str] | None]:
    """Split each line alone, taking a mark that quotes no cell for part of a word."""
    for line in lines:
        try:
            yield next(_reader([line], layout), [])
        except csv.Error:
            bare = line.rstrip("\n").split(layout.separator)
            yield bare if len(bare) == len(layout.columns) else None
