"""Columns of text, stored as each distinct value once and a code for every row."""

import datetime
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from horsa.errors import InputError
from horsa.files import limits

_PADDING = " \t\r\n\0\x1a\ufeff"


def cell_text(value: Any) -> str:
    """Write a typed cell as a person would have typed it.

    >>> [cell_text(value) for value in (12.0, 1.5, None, float("nan"), "null")]
    ['12', '1.5', '', '', 'null']
    """
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def recode(column: pd.Categorical, change: Callable[[pd.Index], Any]) -> pd.Categorical:
    """Change a column's distinct values, merging those that become equal."""
    changed = pd.Index(change(column.categories), dtype="str")
    if changed.equals(column.categories):
        return column
    codes, values = changed.factorize()
    return from_codes(codes.astype(np.int32)[column.codes], values)


def from_codes(codes: Any, values: Iterable[str]) -> pd.Categorical:
    """Make a column from each row's index into distinct `values`."""
    return pd.Categorical.from_codes(codes, pd.Index(values, dtype="str"), validate=False)


def tidy(column: pd.Categorical) -> pd.Categorical:
    """Drop padding, and store accents one way, so that equal text compares equal."""

    def tidied(values: pd.Index) -> pd.Index:
        values = values.str.strip(_PADDING)
        return values if values.str.isascii().all() else values.str.normalize("NFC")

    return recode(column, tidied)


def as_text(column: Any) -> pd.Categorical:
    """Turn a column of any type into text, with "" where it has no value."""
    series = pd.Series(column)
    if series.dtype == object:  # 1, 1.0 and True would otherwise count as one value
        series = series.map(cell_text)
    codes, values = series.factorize(use_na_sentinel=False)
    texts, distinct = pd.Index([cell_text(value) for value in values], dtype="str").factorize()
    return tidy(from_codes(texts.astype(np.int32)[codes], distinct))


def gather(
    rows: Iterable[Sequence[Any]], indices: Sequence[int], name: str
) -> list[pd.Categorical]:
    """Collect some columns from rows of cells."""
    columns: list[tuple[int, dict[str, int], array[int]]] = [(i, {}, array("i")) for i in indices]
    for count, row in enumerate(rows):
        check_rows(count, name)
        for index, known, codes in columns:
            codes.append(known.setdefault(cell_text(row[index]), len(known)))
    return [from_codes(np.asarray(codes), list(known)) for _, known, codes in columns]


def check_rows(count: int, name: str) -> None:
    """Refuse a table that is longer than the limit."""
    if count > limits.MAX_ROWS:
        raise InputError(
            f"{name} has over {limits.MAX_ROWS:,} rows, which is the limit. Keep only the "
            "readers or texts that you need."
        )
