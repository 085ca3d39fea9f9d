"""Columns of ids. They are categorical, so work on text is done once per distinct value."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.files.cells import from_codes, recode

Indices = NDArray[np.int64]


def codes_of(frame: pd.DataFrame, column: str) -> Indices:
    """Return a column's codes, or zeros if the frame lacks it."""
    if column not in frame:
        return np.zeros(len(frame), np.int64)
    return frame[column].array.codes.astype(np.int64)


def constant(value: str, length: int) -> pd.Categorical:
    """Return a column that holds one value."""
    return from_codes(np.zeros(length, np.int8), [value])


def joined(parts: Sequence[pd.Categorical]) -> pd.Categorical:
    """Join ids with hyphens. The result is empty wherever a part is.

    >>> list(joined([pd.Categorical(["1", "1"]), pd.Categorical(["2", ""])]))
    ['1-2', '']
    """
    left = parts[0]
    for right in parts[1:]:
        size = max(1, len(right.categories))
        codes, pairs = pd.factorize(left.codes.astype(np.int64) * size + right.codes)
        first, second = left.categories[pairs // size], right.categories[pairs % size]
        names = first + "-" + second
        filled = (first != "") & (second != "")
        if not names[filled].is_unique:  # "1-2" with "3", against "1" with "2-3"
            names = first + " / " + second
        merged, distinct = names.where(filled, "").factorize()
        left = from_codes(merged[codes], distinct)
    return left


def unique_within(outer: pd.Categorical, inner: pd.Categorical) -> pd.Categorical:
    """Prefix `inner` ids with `outer` ones if, as when numbering restarts, they are shared."""
    owner = np.zeros(len(inner.categories), outer.codes.dtype)
    owner[inner.codes] = outer.codes
    shared = (owner[inner.codes] != outer.codes) & np.asarray(inner != "")
    return joined([outer, inner]) if shared.any() else inner


def renamed(column: pd.Categorical, pattern: str, replacement: str) -> pd.Categorical:
    """Substitute a pattern in every id."""
    return recode(column, lambda ids: ids.str.replace(pattern, replacement, regex=True))


def in_order(column: pd.Categorical, *, natural: bool) -> pd.Categorical:
    """Keep the categories in use, in natural order (s2 before s10) or that of first appearance."""
    used = pd.unique(column.codes)
    if natural:
        names = column.categories[used].tolist()
        used = used[sorted(range(len(used)), key=lambda index: natural_key(names[index]))]
    places = np.zeros(len(column.categories), np.int32)
    places[used] = np.arange(len(used))
    return from_codes(places[column.codes], column.categories[used])


def natural_key(name: str) -> tuple[list[Any], str]:
    """Return a key that sorts the numbers inside ids by value."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def changes(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the first row, and every row that differs from the one before in any column."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def run_lengths(starts: Indices, total: int) -> Indices:
    """Return the lengths of the runs that begin at `starts`."""
    return np.diff(starts, append=total)


def ranks_in_runs(starts: Indices, total: int) -> Indices:
    """Number the rows of each run from 0."""
    return np.arange(total) - np.repeat(starts, run_lengths(starts, total))


def sequence_numbers(starts: Indices, *columns: NDArray[Any]) -> Indices:
    """Give runs of rows the same number if their columns hold the same sequences."""
    # Equal 64-bit hashes stand for equal sequences; a million runs collide once in 10⁷ corpora.
    mixed = pd.util.hash_array(ranks_in_runs(starts, len(columns[0])) + 1)
    for column in columns:
        mixed = pd.util.hash_array(mixed + np.asarray(column, np.float64).view(np.uint64))
    return pd.factorize(np.add.reduceat(mixed, starts))[0]
