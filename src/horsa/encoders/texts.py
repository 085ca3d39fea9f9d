"""What a model reads of the items: their contexts as text, in order or shuffled."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from horsa.data.items import Items
from horsa.errors import notify, some_of
from horsa.runtime.cache import fingerprint

_UNSPACED = ("zh", "ja")


@dataclass(frozen=True, slots=True)
class Text:
    """A sentence or a passage, and the offset after each of its words."""

    string: str
    word_ends: Sequence[int]


def write_out(words: Sequence[str], *, spaced: bool = True) -> Text:
    """Join words. A script without spaces still has one between two words in Latin letters.

    >>> write_out(["我", "用", "Apple", "Watch", "。"], spaced=False)
    Text(string='我用Apple Watch。', word_ends=[1, 2, 7, 13, 14])
    """
    parts = [words[0]] + [
        f" {word}" if spaced or (before[-1:] + word[:1]).isascii() else word
        for before, word in pairwise(words)
    ]
    return Text("".join(parts), list(accumulate(map(len, parts))))


def are_lone_sentences(items: Items) -> bool:
    """Tell whether each item is all that a model reads with it."""
    return items.unit == "sentence" and items.context == "none"


def is_spaced(items: Items) -> bool:
    """A lone sentence is read as the corpus's `text` has it, whatever its language."""
    return are_lone_sentences(items) or items.language[:2].lower() not in _UNSPACED


def context_texts(items: Items) -> list[Text]:
    spaced = is_spaced(items)
    return [write_out(words, spaced=spaced) for words in items.words_in(items.contexts)]


def name_contexts(items: Items, numbers: Iterable[int]) -> str:
    """Name some of `items.contexts` for a message."""
    kind = "passage" if items.context == "passage" else "sentence"
    column = items.words["passage" if kind == "passage" else "sentence_id"]
    names = column.iloc[items.contexts[list(numbers), 0]].tolist()
    return f"{kind}{'s' * (len(names) > 1)} {some_of(names)}"


def shuffled(items: Items, seed: int) -> Items:
    """Put each sentence's words in a random order. Sentences stay where they are in a passage.

    The order follows from the seed and the sentence alone, so copies stay copies (for an uncased
    model too), and the rest of the corpus does not matter. An item that is a word moves with it.
    """
    orders = []
    for start, words in zip(items.sentences[:, 0], items.words_in(items.sentences), strict=True):
        rng = np.random.default_rng(int(fingerprint(seed, " ".join(words).casefold()), 16))
        orders.append(start + rng.permutation(len(words)))
    order, spans = np.concatenate(orders), items.spans
    if items.unit == "word":
        spans = np.argsort(order)[spans[:, :1]] + np.arange(2)
    words = items.words.assign(word=items.words["word"].array[order])
    return replace(items, words=words, spans=spans)


def report_looking_ahead(label: str, items: Items) -> None:
    """Say, of a model that is not causal, that it knows more than the reader."""
    if not are_lone_sentences(items):
        notify(
            f"{label} reads in both directions, so a {items.unit}'s vector depends on words that "
            "the reader has not yet read. A causal model, such as openai-community/gpt2, does not."
        )
