"""A text's words, its sentences and its language."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain, groupby, islice, pairwise
from operator import itemgetter
from unicodedata import category

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from horsa.corpus.source import CorpusFiles
from horsa.errors import InputError, notify
from horsa.io import limits

Words = tuple[str, ...]

_QUOTES = "'\"‘’“”„«»`"
# As in: called "hang loose", it ...
_BESIDE_PUNCTUATION = re.compile(rf"[{_QUOTES}]+(?=\W)|(?<=\W)[{_QUOTES}]+")
_HAN_OR_KANA = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
#: As in "pre- and post-war", in the languages that write so.
_AFTER_OPEN_HYPHEN = re.compile(
    r"and|n?or|to|versus|vs\.?|und|oder|bis|bzw\.|sowie|en|of|tot|og|eller|och|ja|tai|või"
)
_STOP = re.compile("[.!?。！？؟।]")


@lru_cache(maxsize=1 << 16)
def bare(word: str) -> str:
    """Return a word without case and punctuation, in which published exports differ."""
    return "".join(filter(str.isalnum, word.casefold()))


def split_words(text: str) -> Words:
    """Split a sentence at white space."""
    return tuple(text.split())


def is_unspaced(sentences: Sequence[Sequence[str]]) -> bool:
    """Tell whether a text is Chinese or Japanese, which readers see without spaces."""
    words = [word for word in islice(chain.from_iterable(sentences), 2_000) if bare(word)]
    return 2 * sum(bool(_HAN_OR_KANA.search(word)) for word in words) > len(words)


def follows_on(before: str, word: str, *, unspaced: bool, hyphens: bool = False) -> bool:
    """Tell whether no space was shown between two words.

    A script without spaces still has one between two words in Latin letters.
    """
    if unspaced:
        return not (before[-1] + word[0]).isascii()
    is_part = hyphens and before.endswith("-") and before[-2:-1].isalnum() and word[0].isalnum()
    return is_part and not _AFTER_OPEN_HYPHEN.fullmatch(word)


def _as_shown(words: Words, **how: bool) -> str:
    rest = (" " * (not follows_on(before, word, **how)) + word for before, word in pairwise(words))
    return words[0] + "".join(rest)


def sentence_starts(words: Words, language: str) -> list[int]:
    """Return the indices of the words that begin a sentence.

    >>> sentence_starts(split_words('Mr. Smith left the U.S. Army. "Why?" Nobody knew.'), "en")
    [0, 6, 7]
    >>> sentence_starts(split_words('It is called "hang loose", for luck. We agree.'), "en")
    [0, 7]
    """
    import sentencex

    # The splitter would keep a whole quoted speech together, so it sees no quotation marks.
    plain = [_BESIDE_PUNCTUATION.sub("", word).strip(_QUOTES) or word for word in words]
    index_at = {at: i for i, at in enumerate(accumulate((len(w) + 1 for w in plain), initial=0))}
    starts = {0}
    for sentence in sentencex.get_sentence_boundaries(language, " ".join(plain)):
        text = sentence["text"]
        # A boundary inside a word is none.
        start = index_at.get(sentence["start_index"] + len(text) - len(text.lstrip(" ")), 0)
        # Marks alone belong to the sentence before, as does the end of: "Stop!" he said.
        goes_on = text.lstrip()[:1].islower() and not words[start - 1].endswith(".")
        if any(map(str.isalnum, text)) and not goes_on:
            starts.add(start + (0 < start < len(words) - 1 and words[start] in "”’"))
    return sorted(starts - {len(words)})


def mostly_several(texts: Sequence[Words], language: str | None) -> bool:
    """Tell whether most of the first texts hold more than one sentence."""
    sample = texts[:50]
    stopped = [words for words in sample if any(map(_STOP.search, words[:-1]))]
    if 2 * len(stopped) <= len(sample):
        return False
    return 2 * sum(len(sentence_starts(w, language or "en")) > 1 for w in stopped) > len(sample)


def cut_passages(
    ids: Sequence[str],
    passages: Sequence[Words],
    labels: np.ndarray | None,
    language: str,
) -> tuple[list[str], list[Words]]:
    """Return the sentences' ids and words. `labels` has each word's sentence id, or ""."""
    sentences: list[tuple[str, list[str]]] = []
    offset, n_split = 0, 0
    for name, words in zip(ids, passages, strict=True):
        own = [] if labels is None else labels[offset : offset + len(words)].tolist()
        offset += len(words)
        if any(own):
            labelled = zip(_filled(own, words, language), words, strict=True)
            for label, run in groupby(labelled, itemgetter(0)):
                if not sentences or sentences[-1][0] != label:  # else it runs over two screens
                    sentences.append((label, []))
                sentences[-1][1].extend(word for _, word in run)
        else:
            starts = sentence_starts(words, language)
            n_split += 1
            for number, span in enumerate(zip(starts, [*starts[1:], None], strict=True), start=1):
                sentences.append((f"{name}-{number}", list(words[slice(*span)])))
    if n_split == len(sentences) == len(ids):
        return list(ids), list(passages)
    return _distinct([name for name, _ in sentences]), [tuple(words) for _, words in sentences]


def _filled(labels: Sequence[str], words: Words, language: str) -> list[str]:
    """Give words without a sentence id that of a neighbour, as the splitter suggests."""
    filled, start = list(labels), 0
    turns = [] if all(labels) else sentence_starts(words, language)
    for has_label, run in groupby(labels, bool):
        end = start + len(list(run))
        if not has_label:
            before = labels[start - 1] if start else labels[end]
            after = labels[end] if end < len(labels) else before
            turn = max((index for index in turns if start <= index <= end), default=end)
            filled[start:end] = [before] * (turn - start) + [after] * (end - turn)
        start = end
    return filled


def _distinct(ids: Sequence[str]) -> list[str]:
    seen: Counter[str] = Counter()
    taken, names = set(ids), []
    for name in ids:
        seen[name] += 1
        while seen[name] > 1 and f"{name}.{seen[name]}" in taken:
            seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}.{seen[name]}")
    if again := [name for name, count in seen.items() if count > 1]:
        notify(
            f"Sentence ids that come back after another: {len(again):,} (first: {again[0]!r}). "
            "Each stretch is a sentence of its own, with .2 and so on after its id."
        )
    return names


def describe_sentences(
    ids: Sequence[str], words: Sequence[Words], source: CorpusFiles, *, hyphens: bool = False
) -> pd.DataFrame:
    """Return the columns that every corpus has. `text` is what was shown, and what models read."""
    counts = np.array([len(sentence) for sentence in words], np.int64)
    if len(counts) and counts.max() > limits.MAX_SENTENCE_WORDS:
        raise InputError(
            f"{source}: sentence {ids[int(counts.argmax())]!r} has {counts.max():,} words, and the "
            f"limit is {limits.MAX_SENTENCE_WORDS:,}. Put one sentence on a line, or name the "
            "sentences with --column sentence_id=NAME."
        )
    unspaced = is_unspaced(words)
    hyphens = hyphens and any("- " in " ".join(sentence) for sentence in words)
    join = (
        partial(_as_shown, unspaced=unspaced, hyphens=hyphens) if unspaced or hyphens else " ".join
    )
    texts = pd.Series(list(map(join, words)), dtype="str")
    if not unspaced and (glued := texts[texts.str.count(" ") < counts - 1]).size:
        notify(
            f"Rows that end in a hyphen are read with the next, in {len(glued):,} sentences "
            f"(first: {glued.iloc[0][:80]!r}). Each keeps its time. --regions keep leaves a space."
        )
    letters = pc.replace_substring_regex(pa.array(texts), r"[^\pL\pM\pN]+", "")
    return pd.DataFrame(
        {
            "sentence_id": pd.Series(ids, dtype="str"),
            "text": texts,
            "n_words": counts,
            "word_length": np.asarray(pc.utf8_length(letters)) / counts,
        }
    )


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
