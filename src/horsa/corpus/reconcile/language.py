"""The language of a text, where neither the user nor the format names it."""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby, islice
from unicodedata import category

import numpy as np

from horsa.corpus.reconcile.matching import Words, bare
from horsa.errors import notify

#: ISO 639's code for an undetermined language.
UNKNOWN = "und"

# Frequent in English, and rare in other languages of the Latin alphabet.
_ENGLISH = frozenset(
    {"the", "and", "of", "that", "it", "with", "he", "she", "you", "this", "his", "are", "were"}
    | {"not", "they", "from", "have", "but", "be", "which", "their", "has", "would", "what"}
)
#: Shares of a text's words that are among a language's common ones. English has borrowed so many
#: that a French text can reach 0.6.
_SURELY, _PROBABLY, _POSSIBLY = 0.9, 0.7, 0.5
#: The fewest words that tell a known language, and the fewest that rule out English otherwise.
_FEWEST_TO_NAME, _FEWEST_TO_DOUBT = 10, 60
_RAREST = 1e-7


def looks_english(words: Iterable[str]) -> bool | None:
    """Tell running English by its commonest words, or return None if there are too few to tell."""
    sample = [bare(word) for word in islice(words, 5_000)]
    common = sum(word in _ENGLISH for word in sample)
    return None if len(sample) < _FEWEST_TO_DOUBT else common > 0.04 * len(sample)


def language_of(texts: Sequence[Words]) -> str:
    """Return the language in which the words are likeliest, if it has most of them."""
    words = list(islice(chain.from_iterable(texts), 5_000))
    if looks_english(words):
        return "en"
    words = [word for word in map(_letters, words) if word]
    is_latin = 2 * sum(word < "\u0250" for word in words) >= len(words)
    if is_latin and (len(words) < _FEWEST_TO_NAME or _fit(words, "en")[1] >= _SURELY):
        return "en"
    from wordfreq import available_languages

    fits = {code: _fit(words, code) for code in available_languages("small")}
    best = max(fits, key=fits.__getitem__)
    if best != "en" and fits[best][1] >= max(_PROBABLY, fits["en"][1] + 0.1):
        notify(f"The text's language was recognised as {best}. --language names another.")
        return best
    if is_latin and (len(words) < _FEWEST_TO_DOUBT or fits["en"][1] >= _POSSIBLY):
        return "en"
    notify(
        "The text does not look like English, and its language was not recognised, so nothing is "
        "computed that needs one. Name it with --language."
    )
    return UNKNOWN


def _letters(word: str) -> str:
    """Return a word's longest run of letters, as in l'homme. Numbers and codes tell nothing."""
    if any(map(str.isdigit, word)):
        return ""
    runs = groupby(word.casefold(), lambda character: category(character)[0] in "LM")
    return max(("".join(run) for is_letter, run in runs if is_letter), key=len, default="")


def _fit(words: Sequence[str], code: str) -> tuple[float, float]:
    """Return the words' mean log frequency in a language, and the share that it has."""
    from wordfreq import available_languages, cB_to_freq, read_cBpack

    # wordfreq's dictionaries would stay in memory, for every language.
    wanted = set(words)
    bands = enumerate(read_cBpack(available_languages("small")[code]))
    known = {word: cB_to_freq(-band) for band, own in bands for word in wanted.intersection(own)}
    found = np.array([known.get(word, _RAREST) for word in words])
    return float(np.log(found).mean()), float((found > _RAREST).mean())
