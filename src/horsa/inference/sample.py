"""The analysed items, and the clusters in which they are sign-flipped and held out as wholes.

Items of one group resemble each other, and so do copies of one stimulus: neither are independent
evidence. A corpus says which those are, and what they are called.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from horsa.data.variables import ItemTable

Labels = NDArray[np.intp]

# With fewer, too few sign patterns are left for a test of many pairs to detect anything.
FEWEST_GROUPS = 20
_RUNS = 40
# Holding tiny groups constant would leave too little to test, so from ten on they stay whole.
_TINY_GROUP, _FEWEST_TINY_GROUPS = 3, 10
# More add no precision worth having, and this bounds the draws that are kept in memory.
_MOST_CLUSTERS = 200


@dataclass(frozen=True, kw_only=True, eq=False)
class Grouping:
    """What ties items together."""

    #: What things are called: an item, a group, a stimulus, one of `wholes`, and a type's member.
    item: str = "item"
    group: str = "group"
    stimulus: str = "stimulus"
    whole: str = "item"
    part: str = "item"
    #: Each item's group, or None if there are none.
    groups: pd.Series | None
    #: Each item's stimulus, as a code that its copies share.
    stimuli: Labels
    #: For items that are parts of larger ones: which. A run of items never splits those.
    wholes: Labels | None = None
    #: Lags × items: the type of the item so many back, which ties items across groups.
    types: Labels | None = None
    #: Items × types, for items of several parts: each type's share of them.
    shares: sparse.csr_array | None = None

    @cached_property
    def codes(self) -> Labels | None:
        return None if self.groups is None else pd.factorize(self.groups, use_na_sentinel=False)[0]


def lagged(name: str, lag: int) -> str:
    """Name the column that holds a variable's value `lag` items back."""
    return f"{name}_lag{lag}" if lag else name


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """The analysed rows of a table of items, with a column for each lag of its numbers."""

    items: ItemTable
    #: Lags × analysed items: the row of the whole table that is so many items back.
    rows: Labels
    grouping: Grouping
    #: The variables whose lags are controls whenever they are.
    spilling: tuple[str, ...] = ()
    #: How many items are not analysed, by the reason.
    left_out: Mapping[str, int] = field(default_factory=dict)
    #: What else a result should record of its size.
    counts: Mapping[str, Any] = field(default_factory=dict)
    #: Whether a model's mean agreement gets a held-out gain too.
    judges_means: bool = False

    @property
    def lags(self) -> range:
        return range(len(self.rows))


def every_item(items: ItemTable) -> Sample:
    """Take items of which nothing is known to tie them together."""
    rows = np.arange(len(items.table))
    return Sample(items, rows[np.newaxis], Grouping(groups=None, stimuli=rows))


@dataclass(frozen=True, eq=False)
class Clusters:
    """Each item's cluster, counted from 0; -1 for an item that takes no part."""

    labels: Labels
    #: Whole groups, runs within them, or single items; named as a result stores it.
    kind: Literal["documents", "runs", "sentences"]
    n_groups: int
    #: What the groups are worth, given their unequal sizes.
    effective_groups: float
    grouping: Grouping

    def distinct(self, rows: np.ndarray | None = None) -> int:
        """Count the stimuli among some items, or among all that take part."""
        stimuli = self.grouping.stimuli[self.labels >= 0 if rows is None else rows]
        return int(np.count_nonzero(np.bincount(stimuli)))

    @property
    def count(self) -> int:
        return int(self.labels.max(initial=-1)) + 1

    @property
    def rule(self) -> str:
        """Say how groups, types and copies are respected."""
        rules, of = [self._group_rule()], self.grouping
        if of.types is not None or of.shares is not None:
            rules.append(f"Tests and intervals also allow for {of.part}s that share a type.")
        if self.distinct() < np.count_nonzero(self.labels >= 0):
            rules.append(f"Copies of a {of.stimulus} stay together.")
        return " ".join(rules)

    def _group_rule(self) -> str:
        start, group = "Intervals, max-statistic tests and folds", self.grouping.group
        runs = f"{self.count} runs of neighbouring {self.grouping.whole}s"
        if self.kind == "sentences":
            what = runs if self.count < self.distinct() else f"the {self.grouping.item}s"
            return f"As the corpus names no {group}s, {start.lower()} take {what} as independent."
        if self.kind == "documents":
            return (
                f"{start} keep each of the {self.n_groups:,} {group}s whole, "
                "and allow for how many there are."
            )
        start += f" use {runs}"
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


def find_clusters(grouping: Grouping, present: NDArray[np.bool_]) -> Clusters:
    """Divide the items that are present into clusters. A copy joins that of its first."""
    labels = np.full(len(present), -1, dtype=np.intp)
    stimulus_of = pd.factorize(grouping.stimuli[present])[0]
    if grouping.codes is None:
        labels[present] = _merge_neighbours(stimulus_of)
        return Clusters(labels, "sentences", 0, 0.0, grouping)
    firsts = np.flatnonzero(present)[np.unique(stimulus_of, return_index=True)[1]]
    codes = pd.factorize(grouping.codes[firsts])[0]
    effective = effective_count(np.bincount(codes))
    are_tiny = len(codes) < _TINY_GROUP * effective
    if not (enough := effective >= (_FEWEST_TINY_GROUPS if are_tiny else FEWEST_GROUPS)):
        codes = _cut_into_runs(codes)
        if grouping.wholes is not None:  # a run ends only where a whole does
            whole = pd.Series(codes).groupby(grouping.wholes[firsts]).transform("first")
            codes = pd.factorize(whole, sort=True)[0]
    labels[present] = _merge_neighbours(codes[stimulus_of])
    count = len(np.unique(grouping.codes[present]))
    return Clusters(labels, "documents" if enough else "runs", count, effective, grouping)


def _cut_into_runs(groups: Labels) -> Labels:
    sizes = np.bincount(groups)
    runs = np.clip(np.round(sizes * _RUNS / max(len(groups), 1)).astype(np.intp), 1, sizes)
    position = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    return (runs.cumsum() - runs)[groups] + position * runs[groups] // sizes[groups]


def _merge_neighbours(labels: Labels) -> Labels:
    sizes = np.bincount(labels)
    if len(sizes) <= _MOST_CLUSTERS:
        return labels
    merged = (sizes.cumsum() - sizes) * _MOST_CLUSTERS // len(labels)
    return np.unique(merged, return_inverse=True)[1][labels]
