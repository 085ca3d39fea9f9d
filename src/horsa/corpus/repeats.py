"""Putting rows in reading order, so that each reader has each word once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import (
    Indices,
    changes,
    codes_of,
    in_order,
    paired,
    run_lengths,
    sequence_numbers,
    stable_order,
    take_rows,
)
from horsa.corpus.columns import other_ids
from horsa.corpus.source import CorpusFiles, Mendable
from horsa.errors import notify

Mask = NDArray[np.bool_]

_ROWS_THAT_SHOW_THE_ORDER = 100_000


def reading_keys(frame: pd.DataFrame) -> Indices:
    """Number each pair of a reader and a passage, in that order."""
    return paired(codes_of(frame, "reader"), codes_of(frame, "passage"))


def whose(frame: pd.DataFrame, row: int) -> str:
    """Name the reading that a row belongs to, for a message."""
    reader = f"reader {frame['reader'].iloc[row]!r}, " if "reader" in frame else ""
    return f"{reader}id {frame['passage'].iloc[row]!r}"


def first_readings(
    frame: pd.DataFrame, values: Sequence[str], source: CorpusFiles, *, sort_ids: bool
) -> pd.DataFrame:
    """Sort rows by reader, passage and position, and drop repeated rows and re-readings."""
    shuffled = "position" in frame and is_shuffled(frame)
    if shuffled and not sort_ids:
        notify("The rows are not in reading order, so the sentences are in the order of their ids.")
    frame = frame.assign(passage=in_order(frame["passage"].array, natural=sort_ids or shuffled))
    if "reader" in frame:
        frame["reader"] = in_order(frame["reader"].array, natural=True)
    order = _reading_order(frame)
    frame = take_rows(frame, order)
    keys = reading_keys(frame)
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
    if reread.mean() > 0.4:
        source.doubt(
            "Most sentences were read again by the same reader. If those are other people's "
            "readings, name the readers with --column reader=NAME.",
            *other_ids(source, readers=True),
            sign="re-readings",
        )
    extra = repeated | reread
    return frame[~extra].reset_index(drop=True) if extra.any() else frame


def _reading_order(frame: pd.DataFrame) -> Indices:
    keys = reading_keys(frame)
    if "position" in frame:
        positions = frame["position"].to_numpy()
        goes_on = (keys[1:] == keys[:-1]) & (positions[1:] > positions[:-1])
        if (goes_on | (keys[1:] > keys[:-1])).all():
            return np.arange(len(keys))
        keys = paired(keys, pd.factorize(positions, sort=True)[0])
    order = stable_order(keys)
    if "trial" not in frame:
        return order
    trials = frame["trial"].to_numpy()
    ties = np.flatnonzero(~changes(keys[order]))
    in_time = not (trials[order[ties]] < trials[order[ties - 1]]).any()
    return order if in_time else np.lexsort([trials, keys])


def is_shuffled(frame: pd.DataFrame) -> bool:
    frame = frame.iloc[:_ROWS_THAT_SHOW_THE_ORDER]
    places = pd.DataFrame({"key": reading_keys(frame), "position": frame["position"].to_numpy()})
    steps = places.drop_duplicates().groupby("key")["position"].diff().dropna()
    return bool((steps < 0).sum() > len(steps) / 5)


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
    source: CorpusFiles,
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
        raise Mendable(
            f"{source}: {whose(frame, row)} has both {frame['word'].iloc[first][:60]!r} and "
            f"{frame['word'].iloc[row][:60]!r} in one place. If ids restart in each text, name it "
            "with --column document=NAME; if the file mixes conditions, choose one with --where; "
            "if it has several readers, name them with --column reader=NAME; or else correct "
            "the positions.",
            *other_ids(source, readers="reader" not in frame),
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
        raise Mendable(
            f"{source}: {whose(frame, row)} has {frame['word'].iloc[row][:60]!r} twice, with "
            "different values. Name the readers with --column reader=NAME, tell readings apart "
            "with --column trial=NAME, or choose rows with --where. A row must hold a word's "
            "total, not one fixation. With --stimuli, name the words' numbers with --column "
            "position=NAME.",
            *other_ids(source, readers=True),
        )
    reread[rows[~copy]] = True
    repeated[rows[copy & ~np.isin(keys[rows], keys[reread])]] = True
    reread[rows[~repeated[rows]]] = True
    return repeated, reread


def _by_order(
    frame: pd.DataFrame, keys: Indices, order: Indices, values: Sequence[str], source: CorpusFiles
) -> tuple[Mask, Mask]:
    """Without positions, a repeat shows only in the words themselves."""
    words = codes_of(frame, "word")
    starts = np.flatnonzero(changes(keys))
    lengths = run_lengths(starts, len(frame))
    reread = np.zeros(len(frame), bool)
    restarts = words == np.repeat(words[starts], lengths)
    restarts[starts] = False
    if "trial" in frame:
        begun = np.cumsum(restarts & changes(np.nan_to_num(frame["trial"].to_numpy())))
        reread = begun > np.repeat(begun[starts], lengths)
    repeated = _doubled_rows(frame, keys, starts, values, source)
    for start, row, end in _second_passes(frame, restarts & ~reread & ~repeated, starts):
        rows = np.arange(row, end)
        is_copy = _same(frame, values, rows, rows - (row - start)).all()
        if not is_copy and "reader" not in frame:
            raise Mendable(
                f"{source}: {whose(frame, row)} occurs more than once, with different values. "
                "Name the readers with --column reader=NAME.",
                *other_ids(source, readers=True),
            )
        (repeated if is_copy else reread)[row:end] = True
    _check_unbroken(frame, keys, order, ~(repeated | reread), source)
    return repeated, reread & ~repeated


def _second_passes(
    frame: pd.DataFrame, restarts: Mask, starts: Indices
) -> list[tuple[int, int, int]]:
    """Find readings that go through all their words again: the start, restart and end of each."""
    words, lengths = codes_of(frame, "word"), run_lengths(starts, len(frame))
    shortest = _shortest(codes_of(frame, "passage")[starts], lengths)
    rows = np.flatnonzero(restarts)
    readings = np.searchsorted(starts, rows) - 1
    firsts, ends = starts[readings], (starts + lengths)[readings]
    fits = (lengths[readings] % (rows - firsts) == 0) & (words[rows - 1] == words[ends - 1])
    found: dict[int, tuple[int, int, int]] = {}
    for reading, start, row, end in np.column_stack([readings, firsts, rows, ends])[fits].tolist():
        period = row - start
        if reading in found or (words[row:end] != words[start : end - period]).any():
            continue
        # "no no" may be the sentence itself, unless someone read just "no".
        is_whole = period >= 3 or period == shortest[reading]
        if is_whole or frame["word"].iloc[row - 1].endswith((".", "?")):
            found[reading] = start, row, end
    return list(found.values())


def _doubled_rows(
    frame: pd.DataFrame, keys: Indices, starts: Indices, values: Sequence[str], source: CorpusFiles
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
    copies = np.add.reduceat(doubled, starts, dtype=np.int64)
    in_pairs = np.logical_and.reduceat(doubled | np.roll(doubled, -1), starts)
    is_sure = in_pairs & (lengths - copies > 1)
    if (lengths > _shortest(passages[starts], lengths)).any():
        is_sure |= _others_agree(passages, words, keys, starts, doubled)
    sure = doubled & np.repeat(is_sure, lengths)
    # Two skipped words in a row have equal values as a matter of course.
    is_read = frame[values[0]].to_numpy() > 0 if values else True
    if unsure := np.flatnonzero(doubled & ~sure & is_read).tolist():
        notify(
            f"Rows that equal the row before were kept as words written twice: {len(unsure):,} "
            f"(first: {whose(frame, unsure[0])}, {frame['word'].iloc[unsure[0]]!r}). "
            "A `position` column would settle it."
        )
    return sure


def _others_agree(
    passages: Indices, words: Indices, keys: Indices, starts: Indices, doubled: Mask
) -> Mask:
    """Mark the readings that have as many like them without their doubled rows as with them."""
    kept = np.flatnonzero(~doubled)
    as_given, undoubled = sequence_numbers(
        np.concatenate([starts, len(words) + np.flatnonzero(changes(keys[kept]))]),
        np.concatenate([passages, passages[kept]]),
        np.concatenate([words, words[kept]]),
    ).reshape(2, -1)
    votes = np.bincount(as_given, minlength=undoubled.max() + 1)
    return votes[undoubled] >= votes[as_given]


def _shortest(passages: Indices, lengths: Indices) -> Indices:
    """Return for each reading the length of the shortest reading of its passage."""
    return pd.Series(lengths).groupby(passages).transform("min").to_numpy()


def _check_unbroken(
    frame: pd.DataFrame, keys: Indices, order: Indices, kept: Mask, source: CorpusFiles
) -> None:
    """Refuse a sentence whose rows lie apart, since two sentences may share its id."""
    if (order[1:] > order[:-1]).all():
        return
    rows = np.flatnonzero(kept)
    in_file = rows[stable_order(paired(codes_of(frame, "reader")[rows], order[rows]))]
    blocks = in_file[changes(keys[in_file])]
    if len(blocks) > changes(keys[rows]).sum():
        row = blocks[pd.Index(keys[blocks]).duplicated().argmax()]
        raise Mendable(
            f"{source}: the rows of {whose(frame, row)} lie in more than one place. If ids restart "
            "in each text, name it with --column document=NAME; if the rows were sorted or "
            "shuffled, name the words' order with --column position=NAME.",
            *other_ids(source, readers="reader" not in frame),
        )
