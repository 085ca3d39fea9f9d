"""Which columns are reading times. Every corpus has its own names for them, so the values tell."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from horsa.corpus.measures import readers_differ, value_columns

# A typical fixation is longer, and counts, ratings and percentages are lower.
_LEAST_MEDIAN_MS = 100
# Pupil sizes and places on the screen are in the hundreds too.
_OTHER_GAZE_VALUE = re.compile(r"pupil|(?<![a-z])[xy](?![a-z])")
_TIME = re.compile(r"time|dur|fix|pas[st]|gaze|dwell|(?<![a-z])([ft]?rt|ms|[fs]fd|gd|gpt)(?![a-z])")


def reading_times(table: pd.DataFrame, measures: Collection[str]) -> set[str]:
    """Return the columns that could be milliseconds, and in which readers differ on one item.

    `table` has a row for each reading of a word or sentence, or else for each item. Without
    readers to compare, a measure of words counts. One of sentences needs a time's name too, since
    there every column of numbers is a measure.
    """
    keys = [name for name in ("sentence_id", "position") if name in table]
    slots, times = table.groupby(keys, observed=True).ngroup().to_numpy(), set()
    for name in value_columns(table.select_dtypes("number")):
        values = table[name].to_numpy(float, na_value=np.nan)
        if _OTHER_GAZE_VALUE.search(name.lower()) or not _could_be_milliseconds(values):
            continue
        is_named = name in measures and ("word" in table or _TIME.search(name.lower()))
        if is_named if (differ := readers_differ(values, slots)) is None else differ:
            times.add(name)
    return times


def _could_be_milliseconds(values: np.ndarray) -> bool:
    """There is no upper limit, since a row may be a whole sentence."""
    if (values < 0).any() or not (values > 0).any():
        return False
    return bool(np.median(values[values > 0]) > _LEAST_MEDIAN_MS)
