"""The number of a word's senses in WordNet."""

import functools
import lzma
from collections.abc import Mapping
from importlib.resources import files

from horsa.data.items import Items
from horsa.features.feature import Unavailable, WordValues
from horsa.features.words import look_up_words, spellings, without_accents


class WordSenses:
    name = "word_senses"
    unit = "synsets"
    source = "WordNet 3.0"
    citation = "Fellbaum, C. (ed.) (1998). WordNet: An Electronic Lexical Database. MIT Press."

    def word_values(self, items: Items) -> WordValues:
        if items.language != "en":
            raise Unavailable(
                f"WordNet is English, and the corpus's language is {items.language!r}."
            )
        found = look_up_words(items.words["word"].tolist(), count_senses, language="en", default=0)
        label = "number of senses" if items.unit == "word" else "senses per word"
        return WordValues(found.values, {"label": label, "unknown_share": found.unknown_share})


def count_senses(word: str) -> int | None:
    """Return the number of synsets of a folded word, or None if WordNet lacks it."""
    table = sense_table()
    forms = spellings(without_accents(word))
    possessors = [form for whole in forms for form in spellings(whole.removesuffix("'s"))]
    for candidates in (forms, possessors):
        # The larger count tells "no." at the end of a sentence from the abbreviation.
        if counts := [table[form] for form in candidates if form in table]:
            return max(counts)
    return None


@functools.cache
def sense_table() -> Mapping[str, int]:
    """Return the count of every word and inflection, as scripts/build_wordnet_table.py wrote it."""
    packed = files("horsa.features").joinpath("data", "wordnet-senses.txt.xz").read_bytes()
    lines = lzma.decompress(packed).decode("ascii").splitlines()
    entries = (line.split() for line in lines if not line.startswith("#"))
    return {form: int(count) for form, count in entries}
