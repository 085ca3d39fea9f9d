"""The groups of items that are resampled, sign-flipped and held out as wholes.

Items of one document or passage resemble each other, and so do copies of one text: neither are
independent evidence.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Labels = NDArray[np.intp]

# With fewer, too few sign patterns are left for a test of many pairs to detect anything.
FEWEST_DOCUMENTS = 20
_RUNS = 40
# Holding tiny documents constant would leave too little to test, so from ten on they stay whole.
_TINY_DOCUMENT, _FEWEST_TINY_DOCUMENTS = 3, 10
# More add no precision worth having, and this bounds the draws that are kept in memory.
_MOST_UNITS = 200


@dataclass(frozen=True, kw_only=True, eq=False)
class Grouping:
    """What ties items together."""

    #: What items and their groups are called: sentence and document, or word and passage.
    item: str
    group: str
    #: Each item's group, or None if the corpus names none.
    groups: pd.Series | None
    #: Each item's text, as a code that its copies share.
    texts: Labels
    #: Each item's sentence, if it is only a part of one.
    sentences: Labels | None = None
    #: Lags × items: the word type so many words back, which clusters items across groups.
    types: Labels | None = None
    #: Items × word types, for items of several words: each type's share of them.
    shares: sparse.csr_array | None = None

    @cached_property
    def codes(self) -> Labels | None:
        return None if self.groups is None else pd.factorize(self.groups, use_na_sentinel=False)[0]


@dataclass(frozen=True, eq=False)
class Units:
    """Each item's unit, counted from 0; -1 for an item that takes no part."""

    labels: Labels
    kind: Literal["documents", "runs", "sentences"]
    n_groups: int
    #: What the groups are worth, given their unequal sizes.
    effective_groups: float
    grouping: Grouping

    def distinct(self, rows: np.ndarray | None = None) -> int:
        """Count the texts among some items, or among all that take part."""
        texts = self.grouping.texts[self.labels >= 0 if rows is None else rows]
        return int(np.count_nonzero(np.bincount(texts)))

    @property
    def count(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def rule(self) -> str:
        """Say how groups, word types and copies are respected."""
        sentences = [self._group_rule()]
        if self.grouping.types is not None or self.grouping.shares is not None:
            sentences.append("Tests and intervals also allow for words that share a type.")
        if self.distinct() < np.count_nonzero(self.labels >= 0):
            sentences.append("Copies of a text stay together.")
        return " ".join(sentences)

    def _group_rule(self) -> str:
        start, group = "Intervals, max-statistic tests and folds", self.grouping.group
        if self.kind == "sentences":
            merged = self.count < self.distinct()
            what = f"{self.count} runs of neighbouring sentences" if merged else "the sentences"
            return f"As the corpus names no {group}s, {start.lower()} take {what} as independent."
        if self.kind == "documents":
            return (
                f"{start} keep each of the {self.n_groups:,} {group}s whole, "
                "and allow for how many there are."
            )
        start += f" use {self.count} runs of neighbouring sentences"
        if self.n_groups == 1:
            return f"With one {group}, {start.lower()}, and speak for that {group} only."
        worth = math.floor(10 * self.effective_groups + 1e-9) / 10
        uneven = f" (worth {worth:g} of equal size)" if worth < self.n_groups else ""
        return (
            f"With only {self.n_groups:,} {group}s{uneven}, {group} is a control, "
            f"and {start.lower()}; they speak for these {group}s only."
        )


def effective_count(weights: np.ndarray) -> float:
    """Return the number of equal weights that would give a mean of the same precision (Kish).

    >>> effective_count(np.array([2, 2])), effective_count(np.array([3, 1]))
    (2.0, 1.6)
    """
    return float(weights.sum() ** 2 / (weights @ weights)) if len(weights) else 0.0


def find_units(grouping: Grouping, present: NDArray[np.bool_]) -> Units:
    """Divide the items that are present into units. A copy joins its text's first unit."""
    labels = np.full(len(present), -1, dtype=np.intp)
    text_of = pd.factorize(grouping.texts[present])[0]
    if grouping.codes is None:
        labels[present] = _merge_neighbours(text_of)
        return Units(labels, "sentences", 0, 0.0, grouping)
    firsts = np.flatnonzero(present)[np.unique(text_of, return_index=True)[1]]
    codes = pd.factorize(grouping.codes[firsts])[0]
    effective = effective_count(np.bincount(codes))
    are_tiny = len(codes) < _TINY_DOCUMENT * effective
    if not (enough := effective >= (_FEWEST_TINY_DOCUMENTS if are_tiny else FEWEST_DOCUMENTS)):
        codes = _cut_into_runs(codes)
        if grouping.sentences is not None:  # a run ends only where a sentence does
            whole = pd.Series(codes).groupby(grouping.sentences[firsts]).transform("first")
            codes = pd.factorize(whole, sort=True)[0]
    labels[present] = _merge_neighbours(codes[text_of])
    count = len(np.unique(grouping.codes[present]))
    return Units(labels, "documents" if enough else "runs", count, effective, grouping)


def _cut_into_runs(groups: Labels) -> Labels:
    sizes = np.bincount(groups)
    runs = np.clip(np.round(sizes * _RUNS / max(len(groups), 1)).astype(np.intp), 1, sizes)
    position = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    return (runs.cumsum() - runs)[groups] + position * runs[groups] // sizes[groups]


def _merge_neighbours(labels: Labels) -> Labels:
    sizes = np.bincount(labels)
    if len(sizes) <= _MOST_UNITS:
        return labels
    merged = (sizes.cumsum() - sizes) * _MOST_UNITS // len(labels)
    return np.unique(merged, return_inverse=True)[1][labels]
