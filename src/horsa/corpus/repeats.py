"""Putting rows in reading order, so that each reader has each word once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.labels import (
    Indices,
    changes,
    codes_of,
    in_order,
    ranks_in_runs,
    run_lengths,
    sequence_numbers,
)
from horsa.corpus.source import Source
from horsa.errors import InputError, notify

Mask = NDArray[np.bool_]


def reading_keys(frame: pd.DataFrame) -> Indices:
    """Number each pair of a passage and a reader, in that order."""
    readers = codes_of(frame, "reader")
    return codes_of(frame, "passage") * (readers.max() + 1) + readers


def whose(frame: pd.DataFrame, row: int) -> str:
    """Name the reading that a row belongs to, for a message."""
    reader = f"reader {frame['reader'].iloc[row]!r}, " if "reader" in frame else ""
    return f"{reader}id {frame['passage'].iloc[row]!r}"


def first_readings(
    frame: pd.DataFrame, values: Sequence[str], source: Source, *, sort_ids: bool
) -> pd.DataFrame:
    """Sort rows by passage, reader and position, and drop repeated rows and re-readings."""
    frame = frame.assign(passage=in_order(frame["passage"].array, natural=sort_ids))
    if "reader" in frame:
        frame["reader"] = in_order(frame["reader"].array, natural=True)
    order = _reading_order(frame)
    keys = reading_keys(frame)[order]
    shuffled = "position" in frame and _is_shuffled(keys, frame["position"].to_numpy(), order)
    if shuffled and not sort_ids:
        notify(
            "The rows are not in reading order, so the sentences were put in order of their ids."
        )
        return first_readings(frame, values, source, sort_ids=True)
    frame = frame.take(order).reset_index(drop=True)
    if "position" in frame:
        repeated, reread = _by_position(frame, keys, order, values, source, shuffled=shuffled)
    else:
        repeated, reread = _by_order(frame, keys, order, values, source)
    if count := source.count("repeated rows", repeated.sum()):
        notify(f"Repeated rows, which were counted once: {count:,}.")
    if count := source.count("re-readings", len(np.unique(keys[reread]))):
        notify(
            f"Re-readings of a sentence or text by the same reader: {count:,} (first: "
            f"{whose(frame, int(reread.argmax()))}). Only the first reading counts."
        )
    extra = repeated | reread
    return frame[~extra].reset_index(drop=True) if extra.any() else frame


def _reading_order(frame: pd.DataFrame) -> Indices:
    keys = reading_keys(frame)
    order = np.argsort(keys, kind="stable")
    within = [frame[name].to_numpy() for name in ("trial", "position") if name in frame]
    if not within:
        return order
    # Most files list each reading in order already, which saves a far slower sort.
    steps = np.diff(within[-1][order])
    ascending = steps > 0 if "position" in frame else steps >= 0
    if (ascending | changes(keys[order])[1:]).all():
        return order
    return np.lexsort([*within, keys])


def _is_shuffled(keys: Indices, positions: NDArray[np.float64], order: Indices) -> bool:
    firsts = changes(keys, positions[order])
    inside = ~changes(keys[firsts])[1:]
    return bool(np.count_nonzero((np.diff(order[firsts]) < 0) & inside) > inside.sum() / 5)


def _same(frame: pd.DataFrame, values: Sequence[str], rows: Indices, others: Indices) -> Mask:
    same = np.ones(len(rows), bool)
    for name in values:
        if isinstance(frame[name].dtype, pd.CategoricalDtype):
            continue
        first, second = frame[name].to_numpy()[rows], frame[name].to_numpy()[others]
        same &= (first == second) | (np.isnan(first) & np.isnan(second))
    return same


def _by_position(
    frame: pd.DataFrame,
    keys: Indices,
    order: Indices,
    values: Sequence[str],
    source: Source,
    *,
    shuffled: bool,
) -> tuple[Mask, Mask]:
    repeated, reread = np.zeros((2, len(frame)), bool)
    is_first = changes(keys, frame["position"].to_numpy())
    rows = np.flatnonzero(~is_first)
    if not len(rows):
        return repeated, reread
    firsts = np.flatnonzero(is_first)[np.cumsum(is_first)[rows] - 1]
    words = codes_of(frame, "word")
    if (differs := words[rows] != words[firsts]).any():
        row, first = rows[differs.argmax()], firsts[differs.argmax()]
        raise InputError(
            f"{source}: {whose(frame, row)} has both {frame['word'].iloc[first][:60]!r} and "
            f"{frame['word'].iloc[row][:60]!r} in one place. If ids restart in each text, name it "
            "with --column document=NAME; if the file mixes conditions, choose one with --where; "
            "if it has several readers, name them with --column reader=NAME."
        )
    later = np.zeros(len(rows), bool)
    if "trial" in frame:
        trials = frame["trial"].to_numpy()
        later = trials[rows] > trials[firsts]
        pairs = pd.MultiIndex.from_arrays([keys, trials])
        reread |= pairs.isin(pairs[rows[later]])
    copy = _same(frame, values, rows, firsts) & ~later
    unclear = ~copy & ~later
    if "reader" in frame and not shuffled:  # a second pass through the text, further down
        unclear &= order[rows] - order[rows - 1] == 1
    if unclear.any():
        row = rows[unclear.argmax()]
        raise InputError(
            f"{source}: {whose(frame, row)} has {frame['word'].iloc[row][:60]!r} twice, with "
            "different values. Name the readers with --column reader=NAME, tell readings apart "
            "with --column trial=NAME, or choose rows with --where. A row must hold a word's "
            "total, not one fixation."
        )
    reread[rows[~copy]] = True
    repeated[rows[copy & ~np.isin(keys[rows], keys[reread])]] = True
    reread[rows[~repeated[rows]]] = True
    return repeated, reread


def _by_order(
    frame: pd.DataFrame, keys: Indices, order: Indices, values: Sequence[str], source: Source
) -> tuple[Mask, Mask]:
    """Without positions, a repeat shows only in the words themselves."""
    words = codes_of(frame, "word")
    starts = np.flatnonzero(changes(keys))
    lengths = run_lengths(starts, len(frame))
    reading = np.repeat(np.arange(len(starts)), lengths)
    ranks = ranks_in_runs(starts, len(frame))
    reread = np.zeros(len(frame), bool)
    restarts = (words == words[starts][reading]) & (ranks > 0)
    if "trial" in frame:
        begun = np.cumsum(restarts & changes(np.nan_to_num(frame["trial"].to_numpy())))
        reread = begun > begun[starts][reading]
    repeated = _doubled_rows(frame, keys, starts, values, source)
    for row in _second_passes(frame, restarts & ~reread & ~repeated, starts, reading):
        start, end = starts[reading[row]], starts[reading[row]] + lengths[reading[row]]
        rows = np.arange(row, end)
        is_copy = _same(frame, values, rows, rows - (row - start)).all()
        if not is_copy and "reader" not in frame:
            raise InputError(
                f"{source}: {whose(frame, row)} occurs more than once, with different values. "
                "Name the readers with --column reader=NAME."
            )
        (repeated if is_copy else reread)[row:end] = True
    _check_unbroken(frame, keys, order, ~(repeated | reread), source)
    return repeated, reread & ~repeated


def _second_passes(
    frame: pd.DataFrame, restarts: Mask, starts: Indices, reading: Indices
) -> list[int]:
    """Find the rows at which a reading goes through all its words again."""
    words, lengths = codes_of(frame, "word"), run_lengths(starts, len(frame))
    rows = np.flatnonzero(restarts)
    periods = rows - starts[reading[rows]]
    rows = rows[lengths[reading[rows]] % periods == 0]
    rows = rows[words[rows - 1] == words[(starts + lengths - 1)[reading[rows]]]]
    passages = codes_of(frame, "passage")[starts]
    shortest = np.full(passages.max() + 1, len(frame))
    np.minimum.at(shortest, passages, lengths)
    found: dict[int, int] = {}
    for row in rows.tolist():
        number = int(reading[row])
        start, end = starts[number], starts[number] + lengths[number]
        period = row - start
        if number in found or (words[row:end] != words[start : end - period]).any():
            continue
        # "no no" may be the sentence itself, unless someone read just "no".
        is_whole = period >= 3 or period == shortest[passages[number]]
        if is_whole or frame["word"].iloc[row - 1].endswith((".", "?")):
            found[number] = row
    return list(found.values())


def _doubled_rows(
    frame: pd.DataFrame, keys: Indices, starts: Indices, values: Sequence[str], source: Source
) -> Mask:
    """Find copies of the row before, which only the other rows can tell from "had had"."""
    words = codes_of(frame, "word")
    rows = np.flatnonzero(~changes(keys, words))
    doubled = np.zeros(len(frame), bool)
    doubled[rows[_same(frame, values, rows, rows - 1)]] = True
    if not doubled.any():
        return doubled
    lengths = run_lengths(starts, len(frame))
    passages = codes_of(frame, "passage")
    as_given = sequence_numbers(starts, passages, words)
    # One hash over both versions, so that their numbers can be compared.
    kept = np.flatnonzero(~doubled)
    both = sequence_numbers(
        np.concatenate([starts, len(frame) + np.flatnonzero(changes(keys[kept]))]),
        np.concatenate([passages, passages[kept]]),
        np.concatenate([words, words[kept]]),
    )[len(starts) :]
    votes = np.bincount(as_given, minlength=both.max() + 1)
    copies = np.add.reduceat(doubled, starts, dtype=np.int64)
    all_doubled = (2 * copies >= lengths) & (lengths - copies > 1)
    sure = doubled & np.repeat(all_doubled | (votes[both] >= votes[as_given]), lengths)
    timed = np.nan_to_num(frame[values[0]].to_numpy()) != 0 if values else False
    if unsure := np.flatnonzero(doubled & ~sure & timed).tolist():
        notify(
            f"Rows that equal the row before were kept as words written twice: {len(unsure):,} "
            f"(first: {whose(frame, unsure[0])}, {frame['word'].iloc[unsure[0]]!r}). "
            "A `position` column would settle it."
        )
    return sure


def _check_unbroken(
    frame: pd.DataFrame, keys: Indices, order: Indices, kept: Mask, source: Source
) -> None:
    """Refuse a sentence whose rows lie apart, since two sentences may share its id."""
    rows = np.flatnonzero(kept)
    in_file = np.empty(len(frame), np.int64)
    in_file[order] = np.arange(len(frame))
    in_file = in_file[kept[in_file]]
    by_reader = in_file[np.argsort(codes_of(frame, "reader")[in_file], kind="stable")]
    blocks = by_reader[changes(keys[by_reader])]
    if len(blocks) > changes(keys[rows]).sum():
        row = blocks[pd.Index(keys[blocks]).duplicated().argmax()]
        raise InputError(
            f"{source}: the rows of {whose(frame, row)} lie in more than one place. If ids restart "
            "in each text, name it with --column document=NAME; if the rows were sorted or "
            "shuffled, name the words' order with --column position=NAME."
        )
