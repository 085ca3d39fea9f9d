"""Columns of ids. They are categorical, so work on text is done once per distinct value."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.io.cells import from_codes, recode

Indices = NDArray[np.int64]
_SYNONYMS = {"true": "1", "false": "0"}
# Large odd numbers, which keep the terms of a hash apart.
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def codes_of(frame: pd.DataFrame, column: str) -> NDArray[Any]:
    """Return a column's codes, which may be as narrow as a byte, or zeros if it is absent."""
    return frame[column].array.codes if column in frame else np.zeros(len(frame), np.int8)


def paired(major: NDArray[Any], minor: NDArray[Any]) -> Indices:
    """Combine two columns of codes into one that sorts as they do."""
    keys = major.astype(np.int64)
    keys *= int(minor.max()) + 1
    keys += minor
    return keys


def combinations(*columns: Any) -> Indices:
    """Number the combinations of values, in the order in which they appear."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes = getattr(getattr(column, "array", column), "codes", None)
        codes = pd.factorize(column)[0] if codes is None else codes
        if keys.max() >> 31:  # or the next product could overflow
            keys = pd.factorize(keys)[0]
        keys *= int(codes.max()) + 2
        keys += codes
        keys += 1
    starts = np.flatnonzero(changes(keys))  # ids come in runs, so this leaves little to number
    return np.repeat(pd.factorize(keys[starts])[0], run_lengths(starts, len(keys)))


def in_design(frame: pd.DataFrame, texts: Any) -> Indices:
    """Number the texts, keeping apart an item's conditions even where their words are the same."""
    has_design = "item" in frame and "condition" in frame
    return combinations(texts, frame["condition"]) if has_design else combinations(texts)


def stable_order(keys: Indices) -> Indices:
    """Return the order that sorts non-negative keys, keeping equal ones as they stand."""
    rows, bits = np.arange(len(keys)), len(keys).bit_length()
    if (keys[1:] >= keys[:-1]).all():
        return rows
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting values, with the row in their low bits, is several times faster than argsort.
    rows |= keys << bits
    rows.sort()
    rows &= (1 << bits) - 1
    return rows


def take_rows(frame: pd.DataFrame, order: Indices) -> pd.DataFrame:
    """Return some rows in a given order, without a copy if that changes nothing."""
    unchanged = len(order) == len(frame) and (order[1:] > order[:-1]).all()
    return (frame if unchanged else frame.take(order)).reset_index(drop=True)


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
    used = pd.unique(column.codes[changes(column.codes)])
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
    ranks = np.arange(total)
    ranks -= np.repeat(starts, run_lengths(starts, total))
    return ranks


def sequence_numbers(
    starts: Indices,
    owners: NDArray[Any],
    words: NDArray[Any],
    positions: NDArray[Any] | None = None,
) -> Indices:
    """Give runs of rows one number if they have the same owner, words and positions."""
    # Equal 64-bit hashes stand for equal runs: a million runs collide once in 10⁷ corpora.
    mixed = ranks_in_runs(starts, len(words)).view(np.uint64)
    mixed += np.uint64(1)
    mixed *= _MIXERS[0]
    mixed += (words.astype(np.uint64) + np.uint64(1)) * _MIXERS[1]
    if positions is not None:
        mixed += positions.view(np.uint64)
    sums = np.add.reduceat(pd.util.hash_array(mixed), starts)
    return pd.factorize(sums + owners[starts].astype(np.uint64) * _MIXERS[2])[0]


def is_among(column: pd.Categorical, values: Collection[str]) -> NDArray[np.bool_]:
    """Mark the rows that hold one of the values, however it is written."""
    wanted = set(map(comparable, values))
    matches = np.array([comparable(value) in wanted for value in column.categories], bool)
    return matches[column.codes]


def comparable(value: str) -> str:
    """Let TRUE, True, 1 and 1.0 match, since programs write one value in all these ways."""
    value = value.strip().casefold().removesuffix(".0")
    return _SYNONYMS.get(value, value)
