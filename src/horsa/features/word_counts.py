"""Read a user's word counts: Kilgarriff's BNC list, or any list or table of words and counts."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from horsa.errors import InputError, notify, some_of
from horsa.features.words import CLITICS, FUSED, fold
from horsa.io.table import NO_HINTS, Hints, Table, is_number
from horsa.io.tables import open_table, read_table

#: Column names, in order of preference. They cover the SUBTLEX lists.
WORD_COLUMNS = ("word", "words", "spelling", "token", "form", "term", "character")
COUNT_COLUMNS = (
    *("count", "counts", "freqcount", "wffreqcount", "frequency", "freq", "n"),
    *("wcount", "chrcount"),
)

_BNC_SIZE = "!!WHOLE_CORPUS"
_TABLE_ADVICE = (
    "Give --frequencies a table with the columns word and count, or name its own with "
    "--frequency-columns WORD,COUNT."
)

Entry = tuple[str, float]


@dataclass(frozen=True)
class WordCounts:
    """How often each folded word occurs in a corpus of `total` words."""

    counts: dict[str, float]
    total: float
    is_bnc: bool
    #: The columns of the words and of the counts.
    columns: tuple[str, str]


def read_word_counts(
    path: Path, language: str, columns: Sequence[str] = (), hints: Hints = NO_HINTS
) -> WordCounts:
    """Return a file's counts, summed over the entries that differ only in case or tag."""
    expected = (*columns, *WORD_COLUMNS, *COUNT_COLUMNS)
    head = open_table(path, hints=hints, expected=expected)
    is_bnc = any(_BNC_SIZE in row for row in (head.columns, *head.sample))
    if is_bnc and language != "en":
        raise InputError(
            f"{path} is the English BNC list, but the corpus's language is {language!r}. "
            "Correct --language, or give --frequencies counts for that language."
        )
    is_pair = len(head.columns) == 2 and any(map(is_number, head.columns))
    is_named = bool(columns) and head.has(columns) and not all(map(is_number, columns))
    is_bare = is_bnc or ((is_pair or head.starts_with_data) and not is_named)
    table = read_table(path, expected=None if is_bare else expected, hints=hints)
    word, count = ("2", "1") if is_bnc else _columns(table, columns, is_bare=is_bare)
    counts = table.numbers(count, are_counts=True)
    if (wrong := ~(counts >= 0)).any():
        raise InputError(
            f"{table.place(int(wrong.argmax()), count)}: the count is missing or negative. "
            "Correct it or remove the row. Counts must not be logarithms."
        )
    if (counts % 1).any() and is_bare and not columns:
        raise InputError(f"{path} has no header, and its numbers are not whole. {_TABLE_ADVICE}")
    if 1 < counts.max() < 10 and (counts % 1).any():
        raise InputError(f"{path}: the column {count} looks like logarithms. {_TABLE_ADVICE}")
    entries = list(zip(table.text(word).tolist(), counts.tolist(), strict=True))
    folded, total = _from_bnc(entries) if is_bnc else _from_list(entries, path, language)
    summed: dict[str, float] = {}
    for entry, number in folded:
        if entry and number:
            summed[entry] = summed.get(entry, 0) + number
    if not summed or not 0 < total < np.inf:
        raise InputError(f"{path} has no usable counts. {_TABLE_ADVICE}")
    return WordCounts(summed, total, is_bnc, (word, count))


def _columns(table: Table, named: Sequence[str], *, is_bare: bool) -> tuple[str, str]:
    if is_bare and not named and len(table.columns) == 2:
        return ("1", "2") if table.is_numeric("2") else ("2", "1")
    choices = (named[:1], named[1:]) if named else (WORD_COLUMNS, COUNT_COLUMNS)
    words, counts = (list(filter(None, map(table.find, names))) for names in choices)
    if not (words and counts):
        has = "no header, and the columns" if is_bare else "the columns"
        raise InputError(f"{table.name} has {has} {some_of(table.columns, 10)}. {_TABLE_ADVICE}")
    for found, what in ((words, "words"), (counts, "counts")):
        if len(found) > 1:
            notify(
                f"{table.name} could have its {what} in {some_of(found)}, and {found[0]!r} was "
                "taken. --frequency-columns WORD,COUNT chooses."
            )
    return words[0], counts[0]


def _from_list(entries: list[Entry], path: Path, language: str) -> tuple[Iterable[Entry], float]:
    if len(entries) >= 5 and all(count == row for row, (_, count) in enumerate(entries, start=1)):
        raise InputError(f"{path} has ranks (1, 2, 3, ...) instead of counts. {_TABLE_ADVICE}")
    total = sum(count for _, count in entries)
    last_word, last_count = entries[-1]
    if last_word.casefold() in ("", "total", "sum") and last_count == total / 2:
        total -= entries.pop()[1]  # a spreadsheet's last row, which adds up the others
    return ((fold(word.strip(), language), count) for word, count in entries), total


def _from_bnc(listed: list[Entry]) -> tuple[Iterable[Entry], float]:
    entries, total = [], 0.0
    for entry, count in listed:
        if entry == _BNC_SIZE:
            total = count
            continue
        if "&" in entry:  # the list drops the semicolon of an entity that ends a word
            entry = html.unescape(re.sub(r"&\w+$", r"\g<0>;", entry))
        # Fixed phrases are listed whole: nearly every "according" is in according_to.
        for word in fold(entry, "en").split("_"):
            # The tagger split contractions, so a listed "don't" counts only its rare slips.
            if word in CLITICS or word == "let's" or not _is_contraction(word):
                entries.append((word, count))
    return entries, total


def _is_contraction(word: str) -> bool:
    return word.endswith(CLITICS) or word in FUSED
