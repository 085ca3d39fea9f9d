"""The log frequency of words on the Zipf scale, from wordfreq or from a user's file of counts."""

import html
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from horsa.data.items import Items
from horsa.errors import InputError, notify, some_of
from horsa.features.feature import Unavailable, WordValues
from horsa.features.words import (
    CLITICS,
    FUSED,
    fold,
    in_word,
    look_up_words,
    spellings,
    without_accents,
)
from horsa.io.streams import split_part
from horsa.io.table import NO_HINTS, Hints, Table, is_number
from horsa.io.tables import open_table, read_table
from horsa.runtime.cache import file_checksum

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


WORDFREQ_CITATION = "Speer, R. (2022). rspeer/wordfreq: v3.0. Zenodo. doi:10.5281/zenodo.7199437"
BNC_CITATION = (
    "Kilgarriff, A. BNC database and word frequency lists. "
    "https://www.kilgarriff.co.uk/bnc-readme.html"
)

#: Above this share of unknown words, the list or the language is probably the wrong one.
NOTABLE_UNKNOWN_SHARE = 0.05

# wordfreq's own search for the nearest language would answer for Welsh or Swahili in English.
_WORDFREQ_CODES = {"no": "nb", "bs": "sh", "hr": "sh", "sr": "sh", "tl": "fil"}
_BEFORE_NOT = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}


@dataclass(frozen=True)
class Lexicon:
    """Word frequencies in one language. `listed` gives an entry's Zipf value, or None."""

    listed: Callable[[str], float | None]
    rarest: float
    language: str
    provenance: dict[str, Any]

    @property
    def floor(self) -> float:
        """The value of an unknown word: half as frequent as the list's rarest."""
        return self.rarest - math.log10(2)

    def zipf(self, word: str) -> float | None:
        """Return the value of a folded word, from its parts if it is not listed whole."""
        found = self._whole(word)
        if found is None:
            runs = groupby(word, key=lambda character: in_word(character) or character == "'")
            parts = ["".join(run) for is_part, run in runs if is_part]
            found = _combine([self._part(part) for part in parts if part.strip("'")])
        return None if found is None else max(found, self.floor)

    def _whole(self, word: str) -> float | None:
        # The commonest reading tells "no." at the end of a sentence from "U.S." or "etc.".
        values = [value for value in map(self.listed, spellings(word)) if value is not None]
        if not values and self.language == "en" and without_accents(word) != word:
            return self._whole(without_accents(word))
        return max(values, default=None)

    def _part(self, part: str) -> float | None:
        if (found := self._whole(part)) is not None:
            return found
        if self.language != "en":  # l'homme
            return _combine([self._whole(f"{piece}'") for piece in part.split("'") if piece])
        host, clitics = part.strip("'"), []
        while clitic := next(filter(host[1:].endswith, CLITICS), None):
            host = host.removesuffix(clitic)
            clitics.append(clitic)
        if "n't" in clitics and self.listed("n't") is None:
            host = _BEFORE_NOT.get(host, host)
        # A list without clitics as entries still knows the word that they lean on.
        known = [value for value in map(self.listed, clitics) if value is not None]
        return _combine([*map(self._whole, FUSED.get(host, (host,))), *known])


def _combine(parts: list[float | None]) -> float | None:
    """Apply wordfreq's rule, 1/f = 1/f1 + 1/f2 + ..., in which the rarest part weighs most."""
    known = [value for value in parts if value is not None]
    if not known or len(known) < len(parts):
        return None
    lowest = min(known)
    return lowest - math.log10(sum(10 ** (lowest - value) for value in known))


@dataclass(frozen=True)
class LogFrequency:
    #: A file of counts, to use instead of wordfreq.
    counts: str | None
    columns: Sequence[str] = ()
    hints: Hints = NO_HINTS

    name = "log_frequency"
    label = "log frequency"

    def word_values(self, items: Items) -> WordValues:
        language, path = items.language, None if self.counts is None else Path(self.counts)
        if path is None:
            lexicon = wordfreq_lexicon(language)
        else:
            lexicon = file_lexicon(path, language, self.columns, self.hints)
        words = items.words["word"].tolist()
        found = look_up_words(words, lexicon.zipf, language=language, default=lexicon.floor)
        source = lexicon.provenance["source"]
        remedy = "Check --language" + ("." if path is None else " and --frequencies.")
        if found.unknown_share == 1:
            problem = f"none of the corpus's words is in {source}. {remedy}"
            raise Unavailable(problem) if path is None else InputError(f"{path}: {problem}")
        if found.unknown_share > NOTABLE_UNKNOWN_SHARE:
            notify(
                f"{found.unknown_share:.0%} of the words are not in {source} and count as very "
                f"rare: {some_of(found.unknown, 3)}. {remedy}"
            )
        details = {
            **lexicon.provenance,
            "unit": "log10 per billion words (Zipf scale)",
            "unknown_share": found.unknown_share,
            "floor": lexicon.floor,
        }
        return WordValues(found.values, details)


def wordfreq_lexicon(language: str) -> Lexicon:
    """Return the wordfreq package's frequencies for exactly this language."""
    import wordfreq

    code = _WORDFREQ_CODES.get(language, language)
    if code not in wordfreq.available_languages():
        raise Unavailable(
            f"wordfreq has no list for the language {language!r}. --frequencies takes your own."
        )
    try:
        wordfreq.tokenize("a", code)
    except ImportError as error:
        raise Unavailable(
            f"wordfreq needs a tokenizer for {language!r}. Run `pip install 'wordfreq[cjk]'`, "
            "or give --frequencies."
        ) from error
    source = f"wordfreq {metadata.version('wordfreq')} ({code})"
    return Lexicon(
        listed=lambda word: wordfreq.zipf_frequency(word, code) or None,
        # The list has one bucket per centibel, from a frequency of 1 down to its rarest words.
        rarest=wordfreq.cB_to_zipf(1 - len(wordfreq.get_frequency_list(code))),
        language=language,
        provenance={"source": source, "citation": WORDFREQ_CITATION},
    )


def file_lexicon(
    path: Path, language: str, columns: Sequence[str] = (), hints: Hints = NO_HINTS
) -> Lexicon:
    """Return the frequencies in a file of counts."""
    found = read_word_counts(path, language, columns, hints)
    shift = 9 - math.log10(found.total)
    values = {word: math.log10(count) + shift for word, count in found.counts.items()}
    provenance = {
        "source": f"the BNC list {path.name}" if found.is_bnc else f"the counts in {path.name}",
        "citation": BNC_CITATION if found.is_bnc else None,
        "files": {path.name: file_checksum(split_part(path)[0])},
        "columns": list(found.columns),
    }
    return Lexicon(values.get, min(values.values()), language, provenance)
