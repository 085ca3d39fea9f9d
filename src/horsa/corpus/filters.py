"""Choosing rows: `--where`."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from horsa.errors import some_of

_SYNONYMS = {"true": "1", "false": "0"}


def column_of(key: str) -> str:
    """Return a filter's column. `--where practice!=1` arrives as the key "practice!"."""
    return key.removesuffix("!").strip()


def kept_rows(
    where: Mapping[str, str], labels: Callable[[str], pd.Categorical], length: int
) -> NDArray[np.bool_]:
    """Mark the rows that pass every filter."""
    keep = np.ones(length, bool)
    for key, values in where.items():
        column = labels(column_of(key))
        wanted = {_comparable(value) for value in (values, *values.split(","))}
        matches = np.array([_comparable(value) in wanted for value in column.categories], bool)
        keep &= matches[column.codes] != key.endswith("!")
    return keep


def describe(where: Mapping[str, str], labels: Callable[[str], pd.Categorical]) -> str:
    """Say what each filter asked for, and what its column holds."""
    return "; ".join(
        f"{key}={values}, where the column holds {some_of(labels(column_of(key)).categories, 15)}"
        for key, values in where.items()
    )


def _comparable(value: str) -> str:
    """Let TRUE, True, 1 and 1.0 match, since programs write one value in all these ways."""
    value = value.strip().casefold().removesuffix(".0")
    return _SYNONYMS.get(value, value)
