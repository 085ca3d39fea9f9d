"""What is asked of a feature that was written elsewhere."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from horsa.corpus.words import word_ids
from horsa.errors import InputError, some_of
from horsa.features.feature import SUMMARIES, Feature

_NUMBERS = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")


def check_description(feature: Feature) -> None:
    name = feature.name
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(
            f"A feature is named {name!r:.60}. Name it with letters, digits and underscores, "
            "starting with a letter."
        )
    summary = getattr(feature, "summary", "mean")
    if not isinstance(summary, str) or summary not in SUMMARIES:
        raise InputError(
            f"The summary of the feature {name} is {summary!r:.60}. "
            f"Choose from {some_of(SUMMARIES)}."
        )
    for key in ("label", "unit", "source", "citation"):
        if not isinstance(value := getattr(feature, key, None), str | None):
            raise InputError(f"The {key} of the feature {name} is {value!r:.60}. Make it text.")
    try:
        json.dumps(dict(getattr(feature, "settings", None) or {}), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The settings of the feature {name} cannot be recorded ({error}). "
            "Make them a dict of texts, numbers and lists."
        ) from error


def checked_values(name: str, given: Any, words: pd.DataFrame) -> NDArray[np.float64]:
    """Return what a feature gave as one float for each word, or say what is wrong with it."""

    def wrong(what: str) -> InputError:
        return InputError(
            f"The feature {name} gave {what}. Its word_values must return a number for each of "
            f"the {len(words):,} rows of items.words, in their order, with NaN for none."
        )

    def first(rows: NDArray[np.bool_]) -> str:
        row = int(rows.argmax())
        return f"the word {word_ids(words).iloc[row]} ({words['word'].iloc[row]!r})"

    if isinstance(given, pd.Series) and _is_reordered(given.index, words.index):
        raise wrong("a Series whose rows are in another order")
    if np.ma.isMaskedArray(given):
        given = given.tolist()  # which has None for what is masked
    cells = np.asarray(list(given) if isinstance(given, Iterator) else given, object)
    if cells.ndim != 1 or isinstance(given, Mapping):
        raise wrong(f"an array of shape {cells.shape}" if cells.ndim else f"{given!r:.60}")
    if len(cells) != len(words):
        raise wrong(f"{len(cells):,} values")
    known = ~pd.isna(cells)
    if infer_dtype(cells[known]) not in _NUMBERS:
        is_odd = known & np.array([infer_dtype([cell]) not in _NUMBERS for cell in cells])
        if is_odd.any():
            raise wrong(f"{cells[is_odd][0]!r:.60} for {first(is_odd)}")
    values = np.where(known, cells, np.nan).astype(np.float64)
    if np.isinf(values).any():
        raise wrong(f"an infinite value for {first(np.isinf(values))}")
    if not known.any():
        raise wrong("no value for any word")
    return values


def _is_reordered(index: pd.Index, expected: pd.Index) -> bool:
    is_numbered = index.dtype.kind in "iu"
    return is_numbered and not index.equals(expected) and index.sort_values().equals(expected)
