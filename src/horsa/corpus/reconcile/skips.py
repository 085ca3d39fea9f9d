"""Keeping skipped words, missing values and lost trials apart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.codes import Indices, run_lengths
from horsa.corpus.corpus_files import CorpusFiles
from horsa.corpus.formats.layout import FIRST_PASS, SELF_PACED, TOTAL, Layout
from horsa.corpus.named_rows import REGION_WORDS, NamedRows
from horsa.corpus.reconcile.checks import PLAUSIBLE_MEDIAN_MS
from horsa.corpus.reconcile.measures import Floats, needs_fixation
from horsa.errors import InputError, notify, some_of
from horsa.files.headers import name_key

#: Nobody reads this many words without a single fixation: the tracker lost the eye.
FEWEST_WORDS_OF_A_LOST_TRIAL = 5
#: Whoever spends longer on one word has stopped reading.
PAUSE_MS = 30_000


def check_first_pass(rows: NamedRows, layout: Layout, source: CorpusFiles) -> bool:
    """Tell whether the first pass will be strict, and refuse to derive one without the means."""
    if layout.first_pass_is_strict and FIRST_PASS in rows.measures:
        column = name_key(rows.columns[FIRST_PASS])
        if column == name_key(layout.measures[FIRST_PASS]):  # --column may have named another
            return True
    asked = source.options.first_pass == "strict"
    if asked and not ("first_pass_skip" in rows.frame and FIRST_PASS in rows.measures):
        raise InputError(
            f"{source}: a strict first pass needs first-pass times and a column that is 1 for "
            "words skipped in the first pass. Name it with --column first_pass_skip=NAME, or "
            "leave out --first-pass."
        )
    return asked


def settle_skips(
    frame: pd.DataFrame,
    rows: NamedRows,
    groupings: Mapping[str, Indices],
    slots: Indices,
    source: CorpusFiles,
) -> dict[str, NDArray]:
    """Return the flags and values of `word_readings`.

    `groupings` has the first rows of each reader's sentences and passages, and `slots` has each
    row's word in the corpus.
    """
    values = {name: frame[name].to_numpy(np.float64, copy=True) for name in rows.values}
    main = next((name for name in (TOTAL, FIRST_PASS) if name in values), None)
    if main is None:
        skipped = np.zeros(len(frame), bool)
        if source.options.skipped == "missing":
            skipped = _skips_without_fixation_times(values, rows, slots)
            _leave_out(values, rows, skipped, slots)
        _leave_out_pauses(values, frame, rows, slots, source)
        return {"skipped": skipped, "first_pass_skipped": skipped, **values}
    lost = _lost_trials(values[main], groupings, source)
    skipped = (values[main] == 0) & ~lost
    for name, column in values.items():
        column[lost] = np.nan
        if name in rows.durations:
            empty = np.isnan(column)
            is_skip = skipped | (~lost & (source.options.empty_cells == "skipped"))
            column[empty & is_skip] = 0
    if source.options.first_pass == "strict" and "first_pass_skip" in frame:
        is_read = ~np.isnan(np.fmax(values[main], values[FIRST_PASS]))
        values[FIRST_PASS][frame["first_pass_skip"].to_numpy() & is_read] = 0
    in_first_pass = skipped | (values[FIRST_PASS] == 0) if FIRST_PASS in values else skipped
    _report_missing(values, rows, lost, skipped, source)
    if source.options.skipped == "missing":
        _leave_out(values, rows, skipped, slots)
    _leave_out_pauses(values, frame, rows, slots, source)
    return {"skipped": skipped, "first_pass_skipped": in_first_pass, **values}


def _leave_out_pauses(
    values: Mapping[str, Floats],
    frame: pd.DataFrame,
    rows: NamedRows,
    slots: Indices,
    source: CorpusFiles,
) -> None:
    """Blank times that are no reading. A column in another unit, or of counts, is left alone."""
    sharing = frame[REGION_WORDS].to_numpy() if REGION_WORDS in frame else 1
    for name in rows.measures:
        column = values[name]
        pauses = column * sharing > PAUSE_MS
        if not pauses.any() or not _looks_like_ms(column):
            continue
        if name in (*rows.durations, SELF_PACED) or readers_differ(column, slots):
            column[pauses] = np.nan
            source.count("implausibly long durations", pauses.sum())
            notify(
                f"Values of {name} over {PAUSE_MS:,} ms are pauses, and count as missing: "
                f"{pauses.sum():,}."
            )


def _leave_out(
    values: Mapping[str, Floats], rows: NamedRows, skipped: NDArray[np.bool_], slots: Indices
) -> None:
    """Blank what readers did on skipped words. A blanked covariate would follow the outcome."""
    for name, column in values.items():
        if name in rows.durations:
            column[column == 0] = np.nan
            continue
        differ, of_fixations = readers_differ(column, slots), needs_fixation(column, skipped)
        if name in rows.measures:
            is_readers_own = of_fixations if differ is None else differ
        else:
            is_readers_own = bool(differ) and of_fixations
        if is_readers_own:
            column[skipped] = np.nan


def readers_differ(column: Floats, slots: Indices) -> bool | None:
    """Tell whether a word's value depends on the reader, or None if no word has two values."""
    known = ~np.isnan(column)
    column, slots = column[known], slots[known]
    if not len(slots) or np.bincount(slots).max() < 2:
        return None
    last = np.empty(slots.max() + 1)
    last[slots] = column
    # Readers' files may round one covariate differently.
    return not np.allclose(last[slots], column, rtol=1e-3, atol=0)


def _skips_without_fixation_times(
    values: Mapping[str, Floats], rows: NamedRows, slots: Indices
) -> NDArray[np.bool_]:
    """Find skipped words by the zeros of those measures that are times."""
    times = [n for n in rows.measures if n in rows.durations or _is_time(values[n], slots)]
    if not times:
        notify(
            f"--skipped missing changed nothing: {some_of(rows.measures)} does not look like "
            "readers' times in milliseconds, in which 0 marks a skipped word. Name such a column "
            "with --column total_fixation=NAME."
        )
        return np.zeros(len(slots), bool)
    skipped = np.fmax.reduce([values[name] for name in times]) == 0
    notify(
        f"There is no total_fixation or first_pass, so words with 0 for {some_of(times)} were "
        f"left out as skipped: {skipped.sum():,}."
    )
    return skipped


def _is_time(column: Floats, slots: Indices) -> bool:
    return _looks_like_ms(column) and readers_differ(column, slots) is not False


def _looks_like_ms(column: Floats) -> bool:
    if (column < 0).any() or not (column > 0).any():
        return False
    shortest, longest = PLAUSIBLE_MEDIAN_MS
    return bool(shortest <= np.median(column[column > 0]) <= longest)


def _lost_trials(
    times: NDArray[np.float64], groupings: Mapping[str, Indices], source: CorpusFiles
) -> NDArray[np.bool_]:
    lost = np.zeros(len(times), bool)
    for starts in groupings.values():
        lengths = run_lengths(starts, len(times))
        # Zeros tell of a lost trial. Empty cells alone tell only that one measure is missing.
        unread = np.fmax.reduceat(times, starts) == 0
        lost |= np.repeat(unread & (lengths >= FEWEST_WORDS_OF_A_LOST_TRIAL), lengths)
    starts = groupings["sentence"]
    if count := source.count("lost trials", lost[starts].sum()):
        notify(
            "Lost trials (a reader's sentence with no fixation at all) count as missing: "
            f"{count:,} of {len(starts):,}."
        )
    return lost


def _report_missing(
    values: Mapping[str, NDArray[np.float64]],
    rows: NamedRows,
    lost: NDArray[np.bool_],
    skipped: NDArray[np.bool_],
    source: CorpusFiles,
) -> None:
    source.count("skipped words", skipped.sum())
    source.count("words with a reading", (~np.isnan(values[rows.measures[0]])).sum())
    for name in rows.durations:
        if count := source.count(f"missing {name}", (np.isnan(values[name]) & ~lost).sum()):
            notify(
                f"Words with no {name} value count as missing: {count:,}. If an empty cell "
                "means that the word was skipped, use --empty-cells skipped."
            )
