"""CSV and its relatives.

CleverCSV tells the separator. Arrow reads a file in which every line is a row. Python's csv module,
which is slower, reads the rest and can name the row that is wrong.
"""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, tee
from statistics import mode
from typing import IO, Any, NamedTuple

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from horsa.errors import InputError
from horsa.io import limits
from horsa.io.cells import check_rows, gather
from horsa.io.streams import File, codec_of, decoding, open_text
from horsa.io.table import (
    HEAD_ROWS,
    Hints,
    Row,
    TableFile,
    column_names,
    header_row,
    is_number,
    known_names,
)

_BLOCK_CHARACTERS = 1 << 22
_LONG_LINE = 500


class _Shape(NamedTuple):
    separator: str
    width: int
    header_line: int


def open_delimited(file: File, expected: Collection[str] | None, hints: Hints) -> TableFile:
    """Find the separator and the header."""
    encoding, named = (hints.encoding, hints.separator) if hints.are_binding else (None, None)
    lines = _head(file, codec_of(file, encoding, hints.encoding))
    if not any(map(str.strip, lines)):
        raise InputError(f"{file} is empty. Check that it was saved or exported in full.")
    separator = named or _separator(file, lines, hints.separator)
    rows, known = [_split(line, separator or "\t") for line in lines], expected or ()
    if named or (separator and _has_columns(rows, known, separator, lines[0])):
        index, header = header_row(rows, expected)
    else:  # one column, in which a comma is text
        separator, rows = "\t", [_split(line, "\t") for line in lines]
        filled = [number for number, line in enumerate(lines) if line.strip()]
        headed = [number for number in filled if known_names(rows[number], known)]
        index = (filled if file.suffix == ".txt" else headed or filled)[0]
        index, header = (index - 1, ["1"]) if expected is None else (index, rows[index])
    sample = [row for row in rows[index + 1 :] if any(row)]
    if _has_row_names(header, sample, separator, quoted=lines[index].startswith('"')):
        header = ["", *header]
    while len(header) > max(map(len, sample), default=0) > 0 and not header[-1].strip():
        header = header[:-1]
    columns = column_names(header or [""])
    shape = _Shape(separator, len(columns), index + 1)

    def read(indices: Sequence[int], legacy: str | None) -> Any:
        with decoding(file, encoding, legacy or hints.encoding) as codec:
            return _read(file, shape, indices, codec)

    return TableFile(str(file), columns, read, index + 1, sample, separator, expected is None)


def _head(file: File, codec: str) -> list[str]:
    lines: list[str] = []
    with open_text(file, codec, errors="replace") as stream:
        for line in islice(_lines(stream, file), HEAD_ROWS):
            lines.append(line.strip("\ufeff\n").replace("\0", ""))
            if sum(len(line) > _LONG_LINE for line in lines) > 10:  # a few long lines tell enough
                break
    return lines


def _lines(stream: IO[str], file: File) -> Iterator[str]:
    while line := stream.readline(limits.MAX_LINE_CHARACTERS + 1):
        if len(line) > limits.MAX_LINE_CHARACTERS:
            raise InputError(
                f"{file} has a line of over {limits.MAX_LINE_CHARACTERS:,} characters, which is "
                "the limit. Check that it is a table."
            )
        yield line


@lru_cache(maxsize=4)
def _dialect(sample: str, marks: str) -> Any:
    """Only " quotes a cell here. The detector gives up where other marks would quote as well."""
    return clevercsv.Detector().detect(re.sub("['`~]", "", sample), delimiters=marks)


def _separator(file: File, lines: Sequence[str], likely: str | None) -> str:
    """Return "" for a single column."""
    # A long first line tells enough, and is the same in every reader's file.
    sample = "\n".join(lines[:1] if len(lines[0]) > _LONG_LINE else lines)
    # Any sentence has spaces, so they cannot compete with a mark in the first line.
    marks = "\t;,|" if re.search("[\t;,|]", lines[0]) else "\t;,| "
    separator = getattr(_dialect(sample[:20_000], marks), "delimiter", likely)
    if separator is None:
        raise InputError(
            f"{file}: it is not clear what separates the cells. Name it with --separator, or use "
            "--format text for one sentence a line."
        )
    return separator


def _standard_row(lines: Iterable[str], mark: str) -> list[str] | None:
    with suppress(csv.Error):
        return next(csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True), [])
    return None


def _split(line: str, mark: str) -> list[str]:
    """Split a line alone, taking a mark that quotes no cell for part of a word."""
    line = line.strip(" \n") if mark == " " else line.rstrip("\n")
    if (row := _standard_row([line], mark)) is None:  # it may only be padded, as in "a" , "b"
        row = _standard_row([re.sub(f'" +(?=[{mark}]|$)', '"', line)], mark)
    return line.split(mark) if row is None else row


def _has_columns(rows: Sequence[Row], expected: Collection[str], mark: str, first: str) -> bool:
    """Tell a table from sentences that happen to hold the separator."""
    rows = [row for row in rows if row]
    width = mode([len(row) for row in rows if len(row) > 1] or [0])
    even = [row for row in rows if len(row) == width]
    if mark == " ":  # only a table has a column of numbers, or R's quoted names
        has_numbers = any(all(map(is_number, column)) for column in zip(*even[1:], strict=True))
        is_from_r = re.fullmatch(r'"[^"]*"( "[^"]*")+', first)
        return bool(is_from_r) or (has_numbers and len(even) > 0.6 * len(rows))
    if len(rows[0]) > 1 or any(known_names(row, expected) > 1 for row in rows):
        return True
    is_named = any(len(row) == 1 and known_names(row, expected) for row in rows[:3])
    return not is_named and 2 * len(even) >= len(rows)


def _has_row_names(header: Row, sample: Sequence[Row], mark: str, *, quoted: bool) -> bool:
    """R's write.table starts each row with its name, for which the header has no cell."""
    if not all(len(row) == len(header) + 1 for row in sample) or not any(r[-1] for r in sample):
        return False
    # An id in a row that has one cell too many looks the same, but no other id follows it.
    has_id = header[0].casefold() in ("id", "sentence_id")
    is_sure = not has_id or (mark != "," and not any(" " in row[1] for row in sample))
    are_names = quoted or all(row[0].isdecimal() for row in sample)
    return is_sure and are_names and len({row[0] for row in sample}) == len(sample) > 2


def _read(file: File, shape: _Shape, indices: Sequence[int], codec: str) -> Any:
    """Read some columns as text, with a row for every row below the header, empty ones too."""
    # Quotes count as quoting only where the rows do not split evenly without it.
    for quoted in (False, True):
        with open_text(file, codec) as stream, suppress(pa.ArrowInvalid):
            return _regular_columns(stream, file, shape, indices, quoted=quoted), {}
    uneven: dict[int, str] = {}
    with open_text(file, codec) as stream:
        lines = islice(_lines(stream, file), shape.header_line, None)
        return gather(_rows(lines, file, shape, uneven), indices, str(file)), uneven


def _regular_columns(
    stream: IO[str], file: File, shape: _Shape, indices: Sequence[int], *, quoted: bool
) -> list[Any]:
    names, mark = [str(index) for index in range(shape.width)], shape.separator
    wanted = [names[index] for index in indices]
    cell = rf'(?:"(?:[^"\n]|"")*"|(?: *[^" \n{mark}][^\n{mark}]*| *))'
    well_quoted = rf"\A(?:{cell}[\n{mark}])*\z"
    blocks, count, has_marks, lines = [], 0, False, _lines(stream, file)
    list(islice(lines, shape.header_line))
    while text := stream.read(max(_BLOCK_CHARACTERS, min(shape.width, 10_000) << 13)):
        data = (text + next(lines, "")).removesuffix("\n").encode() + b"\n"
        has_marks |= b'"' in data
        if quoted and not pc.match_substring_regex([data], well_quoted)[0].as_py():
            raise pa.ArrowInvalid("a quotation mark does more than enclose a cell in one line")
        block = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(
                delimiter=mark, quote_char=quoted and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())
            ),
        )
        check_rows(count := count + block.num_rows, str(file))
        blocks.append(block)
    columns = pa.concat_tables(blocks).columns
    return [_unquoted(column, mark) for column in columns] if has_marks and not quoted else columns


def _unquoted(column: Any, mark: str) -> Any:
    """Remove a column's quoting, unless its quotation marks are part of the text."""
    if not pc.any(pc.match_substring(column, '"')).as_py():
        return column
    encoded = column.dictionary_encode().combine_chunks()
    values = encoded.dictionary.to_pandas().str.strip(" ")
    quoted = values.str.fullmatch(r'(?s)"(?:[^"]|"")*"')
    # No program quotes one plain word and leaves the others bare.
    needless, bare = values.str.fullmatch(r'"\w+"'), values.str.fullmatch(r"[A-Za-z]{3,}")
    is_mixed = mark in "\t " and needless.any() and (bare & (values != "NaN")).any()
    if is_mixed or (values.str.contains('"') & ~quoted).any():
        return column
    values = values.mask(quoted, values.str.slice(1, -1).str.replace('""', '"'))
    return pa.chunked_array([pa.array(values.tolist(), pa.string()).take(encoded.indices)])


def _rows(lines: Iterator[str], file: File, shape: _Shape, uneven: dict[int, str]) -> Iterator[Row]:
    """Yield each row with a cell for every column, and note those that had more or fewer."""
    mark, width, number = shape

    def is_full(row: Row | None) -> bool:
        return row is not None and len(row) >= width and not "".join(row[width:]).strip()

    while line := next(lines, ""):
        number, row = number + 1, _split(line, mark)
        if '"' in line and _standard_row([line], mark) is None:
            # A cell may hold line breaks, unless each line that it would swallow is a row.
            lines, ahead = tee(lines)
            taken: list[str] = []
            joined = _standard_row(chain([line], _noted(ahead, taken)), mark)
            swallows = all(is_full(_split(own, mark)) for own in (line, *taken) if own.strip())
            if joined and is_full(joined) and not swallows:
                lines, row = ahead, joined
            elif len(row) != width:
                raise InputError(
                    f'{file}, row {number:,}: a quotation mark (") opens a cell and is not closed. '
                    'In a cell, write it twice and quote the cell: """Yes".'
                )
        if not is_full(row) and "".join(row).strip(" \t\0\x1a"):
            uneven[number] = (
                f"the table has {width} columns, but this row has {len(row)}: "
                f"{mark.join(row)[:80]!r}. Remove it if it is not data, put quotes around any "
                f"cell that holds {mark!r}, or name another --separator."
            )
        yield row + [""] * (width - len(row))


def _noted(lines: Iterable[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line
