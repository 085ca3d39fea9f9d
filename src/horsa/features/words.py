"""From a word as it was shown to readers, to the spellings that a word list may have for it."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

#: English contractions, in the parts that taggers and treebanks give them.
CLITICS = ("n't", "'s", "'re", "'ve", "'ll", "'d", "'m")
FUSED = {
    "cannot": ("can", "not"),
    "gimme": ("gim", "me"),
    "gonna": ("gon", "na"),
    "gotta": ("got", "ta"),
    "wanna": ("wan", "na"),
}

_APOSTROPHES = dict.fromkeys(map(ord, "’‘ʼ´`′"), "'")
_HYPHENS = dict.fromkeys(map(ord, "‐‑"), "-")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_PLAIN = _APOSTROPHES | _HYPHENS | _INVISIBLE
_TURKIC = {ord("I"): "ı", ord("İ"): "i"}


def plain(text: str) -> str:
    """Write apostrophes, hyphens and ligatures as a keyboard does, and drop what is invisible."""
    return unicodedata.normalize("NFKC", text.translate(_PLAIN))


def fold(word: str, language: str) -> str:
    """Remove the differences of case and typography.

    >>> fold("Don’t", "en"), fold("IŞIK", "tr")
    ("don't", 'ışık')
    """
    word = plain(word)
    return (word.translate(_TURKIC) if language in ("tr", "az") else word).casefold()


def letters(text: str) -> str:
    """Keep only letters and digits, in lower case and without accents."""
    decomposed = unicodedata.normalize("NFD", plain(text).casefold())
    return "".join(filter(str.isalnum, decomposed))


def in_word(character: str) -> bool:
    # Vowel signs and accents are marks, which isalnum() refuses.
    return unicodedata.category(character)[0] in "LMN"


def spellings(word: str) -> list[str]:
    """Return a folded word without its attached punctuation, then with what may belong to it.

    >>> spellings('(u.s.),'), spellings("'em!"), spellings("--")
    (['u.s', 'u.s.'], ['em', "'em"], [])
    """
    inside = [place for place, character in enumerate(word) if in_word(character)]
    if not inside:
        return []
    start, end = inside[0], inside[-1] + 1
    forms = [word[start:end]]
    if word[:start].endswith("'"):
        forms.append(word[start - 1 : end])
    if word[end:].startswith((".", "'")):
        forms.append(word[start : end + 1])
    return forms


def without_accents(word: str) -> str:
    decomposed = unicodedata.normalize("NFD", word)
    return "".join(character for character in decomposed if not unicodedata.combining(character))


@dataclass(frozen=True)
class WordMeans:
    """Each sentence's mean over its words, and which words had no value of their own."""

    values: NDArray[np.float64]
    unknown_share: float
    unknown: list[str]


def mean_over_words(
    sentences: Sequence[Sequence[str]],
    look_up: Callable[[str], float | None],
    *,
    language: str,
    default: float,
) -> WordMeans:
    """Average `look_up` of the folded words, with `default` where it gives None.

    Punctuation that stands alone is not a word, so a sentence of nothing else is NaN.
    """
    distinct = dict.fromkeys(word for words in sentences for word in words)
    found = {word: look_up(fold(word, language)) for word in distinct if letters(word)}
    values = np.full(len(sentences), np.nan)
    total = unknown = 0
    for row, words in enumerate(sentences):
        scores = [found[word] for word in words if word in found]
        total += len(scores)
        unknown += scores.count(None)
        if scores:
            values[row] = fmean(default if score is None else score for score in scores)
    return WordMeans(
        values, unknown / max(total, 1), [word for word, score in found.items() if score is None]
    )
