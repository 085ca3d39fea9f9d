"""Telling a corpus's format, built in or another's, and which of its files hold the rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from horsa.corpus.columns import called
from horsa.corpus.formats import LAYOUTS
from horsa.corpus.layout import ITEMS, SENTENCES, TEXT, WORDS, Layout
from horsa.corpus.options import FORMAT_NAMES, PLUGINS, Format, ReadOptions
from horsa.corpus.shapes import (
    Reshaped,
    join_stimuli,
    refuse_by_header,
    refuse_screens,
    unpack_lists,
)
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.errors import InputError, notify, some_of
from horsa.io.streams import File, read_start
from horsa.io.table import TableFile, is_number, known_names, name_key
from horsa.io.tables import open_table
from horsa.options import FROM_PYTHON
from horsa.plugins import load_plugin, plugin_names

TABLE_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".dat", ".parquet", ".pq", ".mat"),
    *(".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".rda", ".rdata", ".rds"),
    *(".dta", ".conll", ".conllu", ".conllx"),
}
_DOCUMENTATION = re.compile(
    r"readme|changelog|(?<![^\W\d_])(licen[cs]e|notice|citation)s?(?![^\W\d_])", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A file, and what could be told from its beginning."""

    file: File | None
    table: TableFile | None = None
    format: Layout | None = None
    error: InputError | None = None


def recognise(source: CorpusFiles, frame: pd.DataFrame | None) -> tuple[Layout, list[Candidate]]:
    """Return the format, and the files that hold its rows."""
    options = source.options
    if frame is not None:
        candidates = [_by_rows(None, open_table(frame, name=source.stand_in), source)]
    else:
        candidates = _data_files(source)
        if options.format == TEXT.name:
            return TEXT, candidates
    found = {candidate.format for candidate in candidates}
    best = next((layout for layout in LAYOUTS if layout in found), None)
    if best is None:
        if len(candidates) == 1 and _lists_items(candidates[0].table, options):
            return ITEMS, candidates
        if options.format is None and not options.columns and all(map(_is_prose, candidates)):
            return TEXT, candidates
        named, *others = _allowed(options)
        if named.load is not None and not others and frame is None:  # its reader tells the fault
            return named, candidates
        raise _unrecognised(source, candidates)
    if best.refusal:
        raise InputError(f"{source}: {best.refusal}")
    rivals = {layout.name for layout in found if layout and not layout.is_own} - {best.name}
    if rivals:
        raise InputError(
            f"{source} holds files of several formats: {some_of([best.name, *sorted(rivals)])}. "
            "Choose one with --format, or name its file."
        )
    chosen = [candidate for candidate in candidates if candidate.format is best]
    if best in (WORDS, SENTENCES) and (table := chosen[0].table):
        words = table.find(options.columns.get("word", "word")) if best is WORDS else None
        refuse_by_header(table, words, source)
    _account_for([c for c in candidates if c.format is not best], chosen[0], best)
    return best, chosen


def is_published(source: CorpusFiles) -> bool:
    """Tell whether any file has the layout of a corpus that horsa knows by name."""
    layouts = (_examine(file, source).format for file in source.files)
    return any(layout is not None and not layout.is_own for layout in layouts)


def _data_files(source: CorpusFiles) -> list[Candidate]:
    if source.path is not None and source.files == (File(source.path),):
        return [_examine(source.files[0], source)]
    data, documentation = [], []
    beside = {file.path.resolve() for file in source.used} if source.stimuli is not None else ()
    for file in source.files:
        if file.suffix in TABLE_SUFFIXES and file.path.resolve() not in beside:
            candidate = _examine(file, source)
            if _DOCUMENTATION.search(file.name) and not _holds_rows(candidate):
                documentation.append(file)
            else:
                data.append(candidate)
    # Beside tables, a README.txt is plainly no reader. Among texts, it could be a document.
    has_tables = any(map(_holds_rows, data))
    if doubtful := [file.name for file in documentation if file.suffix != ".txt" or not has_tables]:
        notify(
            f"Not read, since they are named like documentation: {some_of(doubtful)}. "
            "If one is data, rename it."
        )
    if not data:
        raise InputError(
            f"{source} holds no table or text file ({', '.join(sorted(TABLE_SUFFIXES))}). "
            "Check the path, or name the file itself."
        )
    return data


def _holds_rows(candidate: Candidate) -> bool:
    table = candidate.table
    return candidate.format is not None and (table is None or len(table.columns) > 1)


def _allowed(options: ReadOptions) -> list[Layout]:
    return [layout for layout in LAYOUTS if options.format in (None, layout.name)]


def _examine(file: File, source: CorpusFiles) -> Candidate:
    options = source.options
    if options.format == TEXT.name:
        return Candidate(file)
    expected = {part for name in options.columns.values() for part in name.split("+")}
    for layout in _allowed(options):
        if layout.load is None:
            expected.update(layout.recognised_by)
    expected.update(ITEMS.columns, WORDS.columns, WORDS.measures, options.measures)
    try:
        # The patterns are ASCII, which also shows through UTF-16.
        start = read_start(file, 8192).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        for layout in _allowed(options):
            if layout.starts_with and re.match(layout.starts_with, start):
                return Candidate(file, format=layout)
        table = open_table(file, hints=source.hints, expected=expected)
        if _lacks_header(table, expected, options):
            table = open_table(file, hints=source.hints, expected=None)
        return _by_rows(file, table, source)
    except InputError as error:
        return Candidate(file, error=error)


def _by_rows(file: File | None, table: TableFile, source: CorpusFiles) -> Candidate:
    """Tell a table's format, once a lab's own has a row for each word or sentence."""
    if _table_format(table, source.options) in (None, WORDS, SENTENCES):
        table = unpack_lists(table, source)
        if source.stimuli is not None:
            table = join_stimuli(table, source.stimuli, source)
    return Candidate(file, table, _table_format(table, source.options))


def _lacks_header(table: TableFile, expected: set[str], options: ReadOptions) -> bool:
    named = [part for name in options.columns.values() for part in name.split("+")]
    known = known_names(table.columns, set(map(name_key, expected)))
    if named and all(map(str.isdecimal, named)) and not table.has(named):
        return known < 2
    # Columns may be named by numbers, as in text,1,2. Between spaces, one known word is chance.
    return table.starts_with_data and known < 1 + (table.separator == " ")


def _table_format(table: TableFile, options: ReadOptions) -> Layout | None:
    for layout in _allowed(options):
        if layout.load is not None or layout is TEXT:
            continue
        # Beside a column of words, the text only tells what those lack.
        takes_text = layout is SENTENCES or (
            layout is WORDS
            and (isinstance(table, Reshaped) or {"word", "position"} & set(options.columns))
        )
        if "text" in options.columns and not takes_text and not layout.refusal:
            continue
        own = {**layout.columns, **layout.measures}
        # Mapped names say nothing of where a file is from, unless the user names its format.
        mapped = options.columns if options.format or layout in (WORDS, SENTENCES) else {}
        instead = {own[role]: name for role, name in mapped.items() if role in own}
        if table.has(instead.get(name, name) for name in layout.recognised_by):
            return layout
    return (
        SENTENCES if SENTENCES in _allowed(options) and _lists_sentences(table, options) else None
    )


def _lists_sentences(table: TableFile, options: ReadOptions) -> bool:
    """Beside its words, under whatever name, a sentence would stand in row after row."""
    cells = table.head.get(table.find("sentence") or "", ())
    has_words = called(table.columns, "word") or {"word", "text"} & set(options.columns)
    rows = zip_longest(cells, table.head.get(table.find("condition") or "", ()), fillvalue="")
    repeats = sum(row == before for before, row in pairwise(rows))
    are_sentences = 2 * sum(" " in cell for cell in cells) > len(cells)
    return are_sentences and not has_words and repeats < len(cells) / 10


def _lists_items(table: TableFile | None, options: ReadOptions) -> bool:
    """Where an id repeats or a column holds sentences, the text has only not been found."""
    if table is None or options.format or not set(options.columns) <= {"item_id", *ITEMS.measures}:
        return False
    ids = table.head.get(table.find(options.columns.get("item_id", "item_id")) or "", ())
    has_prose = any(
        min((c.count(" ") for c in cells), default=0) > 2 for cells in table.head.values()
    )
    return 0 < len(ids) == len(set(ids)) and ("item_id" in options.columns or not has_prose)


def _is_prose(candidate: Candidate) -> bool:
    """Tell a text from a table whose columns are unknown."""
    if candidate.file is None or candidate.table is None:
        return False
    table = candidate.table
    if candidate.file.suffix not in (".txt", ".text", ".tok", "") or table.separator is None:
        return False
    rows = list(table.sample) if table.is_numbered else [table.columns, *table.sample]
    if table.separator == " ":  # numbered sentences may all have the same length
        numeric = list(map(is_number, rows[-1]))
        return table.is_numbered and sum(numeric) < 2 and not numeric[-1]
    with_numbers = sum(
        len(row) > 1 and any(re.fullmatch(r"-?[\d.,]*\d", cell.strip()) for cell in row)
        for row in rows
    )
    with_tabs = sum(len(row) > 1 for row in rows) if table.separator == "\t" else 0
    is_aligned = all(re.search(r"\s-?[\d.]+\s+-?[\d.]+\s*$", " ".join(row)) for row in rows[1:])
    is_table = max(with_numbers, with_tabs) >= len(rows) / 2 or (is_aligned and len(rows) > 1)
    return not is_table


def _unrecognised(source: CorpusFiles, candidates: Sequence[Candidate]) -> InputError:
    tables = [c.table for c in candidates if c.table is not None and not _is_prose(c)]
    errors = [candidate.error for candidate in candidates if candidate.error]
    if errors and not tables:
        return errors[0]
    table = (tables or [c.table for c in candidates if c.table is not None])[0]
    options = source.options
    has = f"It has {some_of(table.columns, 20)}."
    if table.is_numbered:
        cells = ", ".join(f"{n}: {cell[:20]!r}" for n, cell in enumerate(table.sample[0][:20], 1))
        has = f"It has no header, so its columns are named by number. The first row is {cells}."
    if absent := [name for name in options.columns.values() if not table.has(name.split("+"))]:
        return InputError(f"{table.name} has no column {some_of(absent)} (--column). {has}")
    if options.format is not None:
        layouts = [layout for layout in _allowed(options) if layout.recognised_by]
        lacking = [[n for n in layout.recognised_by if not table.has([n])] for layout in layouts]
        lacking.sort(key=len)
        detail = f": it has no column {some_of(lacking[0])}" if lacking else ""
        return InputError(
            f"{table.name} is not in the format {options.format}{detail}. {has} "
            "Leave out --format, or map the names with --column."
        )
    lettered = sum(any(map(str.isalpha, "".join(row))) for row in table.sample)
    if 2 * lettered < len(table.sample):
        return InputError(
            f"{table.name}: most of its lines hold only numbers, so it has no words or sentences. "
            "Give a table that has them in a column."
        )
    refuse_by_header(table, None, source)
    guesses = [(role, name) for role in ("word", "text") for name in called(table.columns, role)]
    for _, name in guesses[:1]:
        refuse_screens(table.head.get(name, ()), name, table.name)
    return Mendable(
        f"{table.name} is in no known format, and has no column 'word' or 'text'. {has} Name the "
        "column with --column word=NAME (a row per word) or --column text=NAME (a row per "
        "sentence), give the sentences with --stimuli FILE, or use --format text for one "
        "sentence a line.",
        *({"columns": {role: name}} for role, name in guesses),
    )


def _account_for(others: Sequence[Candidate], model: Candidate, layout: Layout) -> None:
    """Make sure that no reader's file is lost without a word."""
    left_out = []
    for other in others:
        if other.file is None or re.search(layout.companions, other.file.name, re.IGNORECASE):
            continue
        if model.file is not None and other.file.suffix == model.file.suffix:
            if other.error:
                raise InputError(f"{other.error} If it is not data, move it out of the folder.")
            if other.table and model.table:
                _check_not_a_sibling(other.table, model.table)
        left_out.append(other.file.name)
    if left_out:
        notify(f"Not read, since they are not in the format {layout.name}: {some_of(left_out)}.")


def _check_not_a_sibling(table: TableFile, model: TableFile) -> None:
    keys = set(map(name_key, table.columns))
    lacking = [name for name in model.columns if name_key(name) not in keys]
    if lacking and len(lacking) <= len(model.columns) / 3:
        raise InputError(
            f"{table.name} has no column {some_of(lacking)}, though {model.name} does. "
            "Add it, or move the file out of the folder."
        )


def find_other_format(source: CorpusFiles) -> Format | None:
    """Return the format that was asked for or that claims the files, unless it is built in.

    A corpus that horsa knows goes before an installed format, and that before a plain table.
    """
    asked = source.options.format
    if asked == FROM_PYTHON:
        raise InputError(
            "The corpus's format was given in Python, which a file cannot hold. Give it again, "
            "or name an installed one with --format."
        )
    if asked is not None:
        return None if asked in FORMAT_NAMES else _opened(asked)
    if source.path is None:
        return None
    claims = [name for name in plugin_names(PLUGINS) if _claims(name, source.path)]
    if not claims or is_published(source):
        return None
    if len(claims) > 1:
        raise InputError(
            f"{source} is recognised by the formats {some_of(claims)}. Choose one with --format."
        )
    return _opened(claims[0])


def rows_from(other: Format, source: CorpusFiles) -> pd.DataFrame:
    if source.path is None:
        raise InputError(f"The format {other.name} reads files. Give a path, or leave it out.")
    rows = other.read(source.path)
    is_table = isinstance(rows, pd.DataFrame)
    if not is_table or not {"word", "text"} & set(rows):
        found = f"the columns {some_of(rows.columns, 20)}" if is_table else f"{rows!r:.60}"
        raise InputError(
            f"The format {other.name} gave {found} for {source}. Its read must return a DataFrame "
            "with a column word (a row per word) or text (a row per sentence)."
        )
    return rows


def _claims(name: str, path: Path) -> bool:
    try:
        recognises = getattr(_opened(name), "recognises", None)
        return bool(recognises and recognises(path))
    except Exception as error:  # a format that nobody asked for must not stop the work
        notify(f"The installed format {name!r} failed, and was passed over: {error}")
        return False


def _opened(given: Any) -> Format:
    found = load_plugin(PLUGINS, given) if isinstance(given, str) else given
    other = found() if isinstance(found, type) else found
    if not isinstance(other, Format):
        raise InputError(
            f"The plug-in {given!r} is no format, which has a name and a method read. "
            "Repair or uninstall its package."
        )
    if not isinstance(other.name, str) or other.name in ("", *FORMAT_NAMES):
        raise InputError(f"A format is named {other.name!r:.60}. Give it a name of its own.")
    for key in ("citation", "licence", "language"):
        if not isinstance(value := getattr(other, key, None), str | None):
            raise InputError(
                f"The {key} of the format {other.name} is {value!r:.60}. Make it text."
            )
    return other
