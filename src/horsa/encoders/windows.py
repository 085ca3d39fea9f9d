"""From items to the windows of tokens that a network reads.

For vectors, a matrix of items × tokens pools a window's states. A lone sentence is one window with
one row. A passage has a row for each of its sentences or words, and several windows if it is long.
An item whose tokens lie in two windows has a row in each, and the two add up to its vector.

For predictions, a window has a row for each token that it is the first to predict.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from horsa.data.items import Items
from horsa.errors import InputError, notify, some_of
from horsa.runtime.cache import fingerprint

_UNSPACED = ("zh", "ja")


@dataclass(frozen=True, slots=True)
class Text:
    """A sentence or a passage, and the offset after each of its words."""

    string: str
    word_ends: Sequence[int]


def write_out(parts: Sequence[str]) -> Text:
    """Join words that carry their own spaces.

    >>> write_out(["我", "用", "Apple", " Watch", "。"])
    Text(string='我用Apple Watch。', word_ends=[1, 2, 7, 13, 14])
    """
    return Text("".join(parts), list(accumulate(map(len, parts))))


def are_lone_sentences(items: Items) -> bool:
    """Tell whether each item is all that a model reads with it."""
    return items.unit == "sentence" and items.context == "none"


def is_spaced(items: Items) -> bool:
    """Tell whether a space marks where a word ends. A lone sentence needs no such mark."""
    return are_lone_sentences(items) or items.language[:2].lower() not in _UNSPACED


def context_texts(items: Items) -> list[Text]:
    return list(map(write_out, items.shown(items.contexts)))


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
    if "glued" in words:  # the halves of a hyphenated word are now apart
        words["glued"] &= ~items.words["word"].shift(fill_value="").str.endswith("-")
    return replace(items, words=words, spans=spans)


def report_looking_ahead(label: str, items: Items) -> None:
    """Say, of a model that is not causal, that it knows more than the reader."""
    if not are_lone_sentences(items):
        notify(
            f"{label} reads in both directions, so a {items.unit}'s vector depends on words that "
            "the reader has not yet read. A causal model, such as openai-community/gpt2, does not."
        )


#: Stands in a token's word number when the token belongs to no word.
SPECIAL = -1

#: Each token's word number, to the token's weight before the weights are scaled to sum to 1.
Pooling = Callable[[NDArray[np.int32]], NDArray[np.floating] | NDArray[np.bool_]]


def _word_mean(words: NDArray[np.int32]) -> NDArray[np.floating]:
    _, word, n_tokens = np.unique(words, return_inverse=True, return_counts=True)
    return (words != SPECIAL) / n_tokens[word]


POOLINGS: dict[str, Pooling] = {
    "mean": lambda words: words != SPECIAL,
    "word-mean": _word_mean,
    "first": lambda words: np.arange(len(words)) == np.flatnonzero(words != SPECIAL)[0],
    "last": lambda words: np.arange(len(words)) == np.flatnonzero(words != SPECIAL)[-1],
    "cls": lambda words: np.arange(len(words)) == 0,
}


def pooling_weights(pooling: str, words: NDArray[np.int32]) -> NDArray[np.float32]:
    """Return each token's share of its item's vector.

    >>> pooling_weights("word-mean", np.array([SPECIAL, 0, 1, 1, SPECIAL])).tolist()
    [0.0, 0.5, 0.25, 0.25, 0.0]
    """
    weights = POOLINGS[pooling](words)
    return (weights / weights.sum()).astype(np.float32)


#: Arrays whose first axis is a window's tokens (or its matrix's entries); in a batch, the second.
Inputs = tuple[NDArray[Any], ...]


#: Fills a batch's tokens after the end of a shorter window.
ABSENT = -1


@dataclass(frozen=True, slots=True)
class Tokens:
    """A sentence or a passage as a network reads it."""

    arrays: Inputs
    #: The number of each token's word, or SPECIAL. A token in several words has the last.
    words: NDArray[np.int32]
    first_words: NDArray[np.int32]

    @property
    def ids(self) -> NDArray[Any]:
        return self.arrays[0]

    def take(self, index: Any) -> "Tokens":
        arrays = tuple(array[index] for array in self.arrays)
        return Tokens(arrays, self.words[index], self.first_words[index])


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """What a network reads at once, and what one readout needs to take its rows from that."""

    tokens: Inputs
    arguments: Inputs
    #: For each row that the window gives, the row of the readout's result that it adds to.
    rows: NDArray[np.intp]


def window_starts(n_tokens: int, room: int) -> range:
    """Return where windows begin. They move by half, so later text moves none of them.

    >>> list(window_starts(8, 8)), list(window_starts(13, 8))
    ([0], [0, 4, 8])
    """
    step = max(1, room // 2)
    return range(0, max(0, n_tokens - room) + step, step)


def pooling_windows(
    label: str,
    items: Items,
    contexts: Sequence[Tokens],
    pooling: str,
    *,
    size: int | None = None,
    causal: bool = False,
) -> list[Window]:
    """Cut the tokens of `items.contexts` into windows of `size` at most.

    Each has a matrix of items × tokens, as the rows, tokens and weights of its entries.
    """
    home = np.searchsorted(items.contexts[:, 0], items.spans[:, 0], side="right") - 1
    groups = np.split(np.argsort(home, kind="stable"), np.cumsum(np.bincount(home))[:-1])
    windows = []
    for tokens, own, start in zip(contexts, groups, items.contexts[:, 0], strict=True):
        if not len(tokens.ids):
            raise InputError(
                f"The tokenizer of {label} gives no token at all for {items.named(own)}, perhaps "
                "because all the characters are invisible. Correct the corpus."
            )
        rows, columns, weights = _matrix(tokens, items.spans[own] - start, pooling)
        if size is None or len(tokens.words) <= size:
            windows.append(Window(tokens.arrays, (rows, columns, weights), own))
            continue
        for read, gives in _cut(label, tokens, size, causal=causal):
            if (kept := gives[columns]).any():
                present, local = np.unique(rows[kept], return_inverse=True)
                places = np.searchsorted(read, columns[kept])
                matrix = (local.astype(np.int32), places.astype(np.int32), weights[kept])
                windows.append(Window(tokens.take(read).arrays, matrix, own[present]))
    return windows


def _matrix(tokens: Tokens, spans: NDArray[np.intp], pooling: str) -> Inputs:
    """Return the rows, columns and weights of a context's items × tokens.

    An item without a token leaves the network where it was, so it gets the state before it.
    """
    text = np.flatnonzero(tokens.words != SPECIAL).astype(np.int32)
    if pooling == "cls" or not text.size:
        rows = np.arange(len(spans), dtype=np.int32)
        return rows, np.zeros_like(rows), np.ones(len(rows), np.float32)
    starts = np.searchsorted(tokens.words[text], spans[:, 0])
    stops = np.searchsorted(tokens.first_words[text], spans[:, 1])
    stops = np.maximum(stops, 1)
    owned = [text[min(start, stop - 1) : stop] for start, stop in zip(starts, stops, strict=True)]
    weights = np.concatenate([pooling_weights(pooling, tokens.words[own]) for own in owned])
    rows = np.repeat(np.arange(len(owned), dtype=np.int32), list(map(len, owned)))
    return rows[weights > 0], np.concatenate(owned)[weights > 0], weights[weights > 0]


def _cut(
    label: str, tokens: Tokens, size: int, *, causal: bool
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.bool_]]]:
    """Yield the tokens that each window reads, and a mask of those whose states it gives."""
    special = tokens.words == SPECIAL
    text = np.flatnonzero(~special)
    if (room := size - int(special.sum())) < 1:
        raise InputError(f"{label} reads only {size} tokens, and no text fits. Use another model.")
    parts = [text[start : start + room] for start in window_starts(len(text), room)]
    giver, best = np.full(len(special), -1), np.full(len(special), -1)
    for number, part in enumerate(parts):
        # A causal model's token is best in the first window; another's, far from both edges.
        margins = np.zeros_like(part) if causal else np.minimum(part - part[0], part[-1] - part)
        better = margins > best[part]
        giver[part[better]], best[part[better]] = number, margins[better]
    for number, part in enumerate(parts):
        yield np.union1d(np.flatnonzero(special), part), giver == number


def predicting_windows(
    ids: NDArray[np.int32], start: list[int], size: int | None, first_row: int, *, to_end: bool
) -> Iterator[Window]:
    """Yield the windows of one context, which predict its tokens, and `to_end` what follows them.

    Each has the token after each of its own, and a mask of those that it predicts. It reads a
    text's last token whenever that fits, as a window for vectors does, so one pass serves both.
    """
    n_predicted = len(ids) + to_end
    following = np.pad(ids, (0, 1))  # any token: only the distribution at its place is used
    room, done = size - len(start) if size else len(ids), 0
    for first in window_starts(n_predicted - 1, room):
        read = np.concatenate([start, ids[first : first + room]], dtype=np.int32)
        targets = np.concatenate([start[1:], following[first : first + room + 1]]).astype(np.int32)
        places = first + np.arange(len(read)) - (len(start) - 1)
        wanted = (done <= places) & (places < n_predicted)
        yield Window((read, np.zeros_like(read)), (targets, wanted), first_row + places[wanted])
        done = first + room + 1
