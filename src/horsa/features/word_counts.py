"""Read a user's word counts: Kilgarriff's BNC list, or any list or table of words and counts."""

import codecs
import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from horsa.errors import InputError, some_of
from horsa.features.words import CLITICS, FUSED, fold
from horsa.files.streams import one_file, read_start
from horsa.files.tables import read_table
from horsa.files.text import read_text

#: Column names, in order of preference. They cover the SUBTLEX lists.
WORD_COLUMNS = ("word", "words", "spelling", "token", "form", "term")
COUNT_COLUMNS = ("count", "counts", "freqcount", "wffreqcount", "frequency", "freq", "n")

_COUNT = r'"?(?P<count>[0-9]{1,18})(?:\.0)?"?'
_BNC_LINE = re.compile(rf"{_COUNT}\s+(?P<word>\S+)\s+\S+\s+[0-9]+")
_LIST_PATTERNS = [
    re.compile(pattern)
    for word, gap in [
        (r"(?P<word>[^\t]+)", r"\t *"),
        (r'(?P<word>".+"|[^;\t]+)', "; *"),
        (r'(?P<word>".+"|[^,;\t]+)', ", *"),
        (r"(?P<word>\S+)", " +"),
    ]
    for pattern in (word + gap + _COUNT, _COUNT + gap + word)
]
# Tables are not split at spaces, so a list with such a header is read as a list.
_SPACED_HEADER = re.compile("({0}) +({0})".format("|".join(WORD_COLUMNS + COUNT_COLUMNS)), re.I)
_MARK_BYTES = codecs.BOM_UTF8 + codecs.BOM_UTF16
_BNC_SIZE = "!!WHOLE_CORPUS"
_TABLE_ADVICE = "Give --frequencies a table with the columns word and count."


@dataclass(frozen=True)
class WordCounts:
    """How often each folded word occurs in a corpus of `total` words."""

    counts: dict[str, float]
    total: float
    is_bnc: bool


def read_word_counts(path: Path, language: str) -> WordCounts:
    """Return a file's counts, summed over the entries that differ only in case or tag."""
    # The layouts without a header are told by their ASCII alone, which also shows through UTF-16.
    first_bytes = read_start(one_file(path), 4096).replace(b"\0", b"").lstrip(_MARK_BYTES)
    start = first_bytes.decode("ascii", "replace")
    if _BNC_SIZE in start:
        if language != "en":
            raise InputError(
                f"{path} is the English BNC list, but the corpus's language is {language!r}. "
                "Correct --language, or give --frequencies counts for that language."
            )
        return _read_bnc(path)
    pattern = _list_pattern([line.strip() for line in start.splitlines() if line.strip()])
    entries = list(_read_list(path, pattern) if pattern else _read_table(path))
    if len(entries) >= 5 and all(count == row for row, (_, count) in enumerate(entries, start=1)):
        raise InputError(f"{path} has ranks (1, 2, 3, ...) instead of counts. {_TABLE_ADVICE}")
    total = sum(count for _, count in entries)
    last_word, last_count = entries[-1]
    if last_word.casefold() in ("", "total", "sum") and last_count == total / 2:
        total -= entries.pop()[1]  # a spreadsheet's last row, which adds up the others
    folded = ((fold(word.strip(), language), count) for word, count in entries)
    return _summed(folded, total, path, is_bnc=False)


def _summed(
    entries: Iterable[tuple[str, float]], total: float, path: Path, *, is_bnc: bool
) -> WordCounts:
    counts: dict[str, float] = {}
    for word, count in entries:
        if word and count:
            counts[word] = counts.get(word, 0) + count
    if not counts or not 0 < total < np.inf:
        raise InputError(f"{path} has no usable counts. {_TABLE_ADVICE}")
    return WordCounts(counts, total, is_bnc)


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    lines = (line.strip(" \t\0\x1a") for line in read_text(path).split("\n"))
    return ((number, line) for number, line in enumerate(lines, start=1) if line)


def _read_bnc(path: Path) -> WordCounts:
    entries = []
    total = 0
    for number, line in _numbered_lines(path):
        if not (match := _BNC_LINE.fullmatch(line)):
            raise InputError(
                f"{path}, line {number:,}: {line[:60]!r} is not a count, a word, a tag and a "
                "number of files. Give --frequencies the BNC list as it was published."
            )
        count, entry = int(match["count"]), match["word"]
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
    return _summed(entries, total, path, is_bnc=True)


def _is_contraction(word: str) -> bool:
    return word.endswith(CLITICS) or word in FUSED


def _list_pattern(lines: list[str]) -> re.Pattern[str] | None:
    """Return the form of the lines, if they are bare pairs of a word and a count."""
    if lines and _SPACED_HEADER.fullmatch(lines[0]):
        lines = lines[1:]
    for pattern in _LIST_PATTERNS:
        if lines and all(map(pattern.fullmatch, lines[:5])):
            return pattern
    return None


def _read_list(path: Path, pattern: re.Pattern[str]) -> Iterator[tuple[str, float]]:
    for number, line in _numbered_lines(path):
        if match := pattern.fullmatch(line):
            yield re.sub(r'^"(.+)"$', r"\1", match["word"].strip()), int(match["count"])
        elif not _SPACED_HEADER.fullmatch(line):
            raise InputError(
                f"{path}, line {number:,}: {line[:60]!r} is not a word and a whole number, as the "
                f"first lines are. Correct or remove it. {_TABLE_ADVICE}"
            )


def _read_table(path: Path) -> Iterator[tuple[str, float]]:
    table = read_table(path, expected=WORD_COLUMNS + COUNT_COLUMNS)
    word = next(filter(None, map(table.find, WORD_COLUMNS)), None)
    count = next(filter(None, map(table.find, COUNT_COLUMNS)), None)
    if word is None or count is None:
        raise InputError(f"{path} has the columns {some_of(table.columns, 10)}. {_TABLE_ADVICE}")
    counts = table.numbers(count)
    if (wrong := ~(counts >= 0)).any():
        raise InputError(
            f"{table.place(int(wrong.argmax()), count)}: the count is missing or negative. "
            "Correct it or remove the row. Counts must not be logarithms."
        )
    if 1 < counts.max() < 10 and (counts % 1).any():
        raise InputError(f"{path}: the column {count} looks like logarithms. {_TABLE_ADVICE}")
    return zip(table.text(word).tolist(), counts.tolist(), strict=True)
