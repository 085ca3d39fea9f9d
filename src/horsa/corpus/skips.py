"""Keeping skipped words, missing values and lost trials apart."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.corpus.description import FIRST_PASS, TOTAL, Format, Rows
from horsa.corpus.labels import Indices, run_lengths
from horsa.corpus.source import Source
from horsa.errors import InputError, notify

#: Nobody reads this many words without a single fixation: the tracker lost the eye.
FEWEST_WORDS_OF_A_LOST_TRIAL = 5


def check_first_pass(rows: Rows, layout: Format, source: Source) -> None:
    """Refuse `--first-pass strict` where it cannot be derived."""
    can = layout.first_pass_is_strict or "first_pass_skip" in rows.frame
    if source.options.first_pass == "strict" and not (can and FIRST_PASS in rows.measures):
        raise InputError(
            f"{source}: a strict first pass needs first-pass times and a column that is 1 for "
            "words skipped in the first pass. Name it with --column first_pass_skip=NAME, or "
            "leave out --first-pass."
        )


def settle_skips(
    frame: pd.DataFrame, rows: Rows, groupings: Mapping[str, Indices], source: Source
) -> dict[str, NDArray]:
    """Return the flags and values of `word_readings`.

    `groupings` has the first rows of each reader's sentences and passages.
    """
    values = {name: frame[name].to_numpy(np.float64, copy=True) for name in rows.values}
    main = next((name for name in (TOTAL, FIRST_PASS) if name in values), None)
    if main is None:
        skipped = np.zeros(len(frame), bool)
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
        values[FIRST_PASS][frame["first_pass_skip"].to_numpy() & ~np.isnan(values[main])] = 0
    in_first_pass = skipped | (values[FIRST_PASS] == 0) if FIRST_PASS in values else skipped
    _report_missing(values, rows, lost, skipped, source)
    if source.options.skipped == "missing":
        for name, column in values.items():
            column[column == 0 if name in rows.durations else skipped] = np.nan
    return {"skipped": skipped, "first_pass_skipped": in_first_pass, **values}


def _lost_trials(
    times: NDArray[np.float64], groupings: Mapping[str, Indices], source: Source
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
    rows: Rows,
    lost: NDArray[np.bool_],
    skipped: NDArray[np.bool_],
    source: Source,
) -> None:
    source.count("skipped words", skipped.sum())
    source.count("words with a reading", (~np.isnan(values[rows.measures[0]])).sum())
    for name in rows.durations:
        if count := source.count(f"missing {name}", (np.isnan(values[name]) & ~lost).sum()):
            notify(
                f"Words with no {name} value count as missing: {count:,}. If an empty cell "
                "means that the word was skipped, use --empty-cells skipped."
            )
