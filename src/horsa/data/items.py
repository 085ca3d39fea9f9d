"""Items: the things that get one vector and one agreement, such as sentences, words or images."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from horsa.errors import some_of
from horsa.options import Options, option

#: Rows of [start, stop), in rows of the words table.
Spans = NDArray[np.intp]


@dataclass(frozen=True, kw_only=True)
class ItemOptions(Options):
    """What is analysed, and what a model reads with it."""

    unit: str = option(
        "sentence", "What gets a vector, an agreement and a time.", choices=("sentence", "word")
    )
    context: str | None = option(
        None,
        "What models read at once: each sentence alone, or its passage. "
        "Default: none for sentences, passage for words.",
        choices=("none", "passage"),
    )


#: The unit of items that have no text, such as images.
ITEM = "item"


def id_column(unit: str) -> str:
    return f"{unit}_id"


def runs(labels: pd.Series) -> Spans:
    """Return the spans over which a column of the words table stays the same.

    >>> runs(pd.Series(list("aabba"))).tolist()
    [[0, 2], [2, 4], [4, 5]]
    """
    starts = np.flatnonzero(np.diff(pd.factorize(labels)[0], prepend=-2))
    return np.column_stack([starts, np.append(starts[1:], len(labels))])


def split_at(spans: Spans, cuts: ArrayLike) -> Spans:
    """Split adjoining spans before each of the rows `cuts`.

    >>> split_at(np.array([[0, 2], [2, 6]]), [2, 3]).tolist()
    [[0, 2], [2, 3], [3, 6]]
    """
    edges = np.union1d(spans, np.asarray(cuts, np.intp))
    return np.column_stack([edges[:-1], edges[1:]])


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Items:
    """A table of items, and their text if they have one, as encoders and features are given them.

    Attributes
    ----------
    unit : str
        "sentence" or "word" for a text, and else "item".
    table : DataFrame
        One row per item: its id (`sentence_id`, `word_id`, and so on), and all that is known of
        it, the user's own columns too.
    factors : tuple of str
        The columns of `table` that are factors of a design.
    context : {"none", "passage"}
    language : str
        An ISO 639 code.
    words : DataFrame
        One row per word of the corpus, in order: `word`, `sentence_id`, `position` (in the
        sentence, from 1) and `passage`; and `glued`, if some were shown without a space before.
        Items without text have none.
    spans : ndarray, shape (items, 2)
        Each item's first row in `words`, and the row after its last.
    cuts : tuple of int
        The rows of `words` before which the readers read something that the corpus lacks.
    """

    unit: str
    table: pd.DataFrame
    factors: tuple[str, ...] = ()
    context: str = "none"
    language: str = "zxx"  # ISO 639's code for what holds no language
    words: pd.DataFrame = field(default_factory=pd.DataFrame)
    spans: Spans = field(default_factory=lambda: np.empty((0, 2), np.intp))
    cuts: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.table)

    @property
    def has_text(self) -> bool:
        return len(self.words) > 0

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(self.table[id_column(self.unit)])

    @cached_property
    def texts(self) -> list[str]:
        """Each item's text, as it was shown; or its id, if it has none."""
        return list(map("".join, self.shown(self.spans)) if self.has_text else self.ids)

    @cached_property
    def sentences(self) -> Spans:
        return runs(self.words["sentence_id"])

    @cached_property
    def contexts(self) -> Spans:
        """The stretches that a model reads at once. Every item lies within one."""
        whole = runs(self.words["passage"]) if self.context == "passage" else self.sentences
        # A cut inside a sentence that is an item takes effect at its end.
        ends = np.sort(self.spans[:, 1])
        return split_at(whole, ends[np.searchsorted(ends, self.cuts)])

    def words_in(self, spans: Spans) -> list[tuple[str, ...]]:
        words = self.words["word"].tolist()
        return [tuple(words[start:stop]) for start, stop in spans.tolist()]

    def shown(self, spans: Spans) -> list[list[str]]:
        """Return the words of each span, with any space that was shown before them."""
        words = self.words["word"]
        spaced = (" " + words).mask(self.words.get("glued", words == ""), words).tolist()
        plain = words.tolist()
        return [[plain[start], *spaced[start + 1 : stop]] for start, stop in spans.tolist()]

    def named(self, rows: Iterable[int]) -> str:
        """Name some items for a message."""
        ids = [self.ids[row] for row in rows]
        return f"{self.unit}{'s' * (len(ids) > 1)} {some_of(ids)}"
