"""A column's cells: as text, with each distinct value stored once, and as numbers."""

import datetime
import json
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from horsa.errors import InputError
from horsa.io import limits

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
    return json.dumps(value.tolist(), default=str) if isinstance(value, np.ndarray) else str(value)


def recode(column: pd.Categorical, change: Callable[[pd.Index], Any]) -> pd.Categorical:
    """Change a column's distinct values, merging those that become equal."""
    changed = pd.Index(change(column.categories), dtype="str")
    if changed.equals(column.categories):
        return column
    codes, values = changed.factorize()
    return from_codes(codes.astype(np.int32)[column.codes], values)


def from_codes(codes: Any, values: Iterable[str]) -> pd.Categorical:
    """Make a column from each row's index into distinct `values`."""
    kind = pd.CategoricalDtype(pd.Index(values, dtype="str"))
    return pd.Categorical.from_codes(codes, dtype=kind, validate=False)


def as_text(column: Any) -> pd.Categorical:
    """Turn a column of any type into text, with "" where it has no value.

    Padding is dropped, and accents are stored one way, so that equal text compares equal.
    """
    if isinstance(column, pa.ChunkedArray):
        encoded = column.dictionary_encode().combine_chunks()
        codes, texts = np.asarray(encoded.indices), encoded.dictionary
    else:
        series = pd.Series(column)
        if series.dtype == object:  # 1, 1.0 and True would otherwise count as one value
            series = series.map(cell_text)
        codes, values = series.factorize(use_na_sentinel=False)
        texts = pa.array(map(cell_text, values), pa.large_string())
    texts = pc.utf8_trim(texts, _PADDING)
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pa.array([normalize("NFC", text) for text in texts.to_pylist()], texts.type)
    merged = texts.dictionary_encode()
    if len(merged.dictionary) < len(texts):
        codes = np.asarray(merged.indices)[codes]
    return from_codes(codes, merged.dictionary)


def gather(rows: Iterable[Sequence[Any]], indices: Sequence[int], name: str) -> list[Any]:
    """Collect some columns from rows of cells, as Arrow's text."""
    rows, count = iter(rows), 0
    chunks: list[list[Any]] = [[] for _ in indices]
    while block := list(islice(rows, 10_000)):
        check_rows(count := count + len(block), name)
        for index, column in zip(indices, chunks, strict=True):
            column.append(pa.array([cell_text(row[index]) for row in block], pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def check_rows(count: int, name: str) -> None:
    """Refuse a table that is longer than the limit."""
    if count > limits.MAX_ROWS:
        raise InputError(
            f"{name} has over {limits.MAX_ROWS:,} rows, which is the limit. Keep only the "
            "readers or texts that you need."
        )


MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")
#: What programs write for a missing label. "None" and "-" can be labels themselves.
MISSING_CATEGORY = ("", "NA", "NaN", "#N/A", "<NA>")

_MISSING = pa.array(MISSING, pa.large_string())
#: For each decimal mark, what may group thousands.
_GROUPS = {".": "[, \u00a0\u202f\u2009']", ",": "[. \u00a0\u202f\u2009']"}


def _arrow(texts: Any) -> Any:
    return pa.array(texts, pa.large_string()) if isinstance(texts, pd.Index) else texts


def is_missing(texts: Any) -> NDArray[np.bool_]:
    """Tell which texts stand for a missing number."""
    return np.asarray(pc.is_in(pc.utf8_lower(_arrow(texts)), _MISSING), bool)


def reads_as_number(texts: pd.Index, mark: str) -> NDArray[np.bool_]:
    """Tell which texts are numbers when `mark` is the decimal mark.

    >>> reads_as_number(pd.Index(["1,5", "1.234,5", "1.5", "inf"]), ",").tolist()
    [True, True, False, False]
    """
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{_GROUPS[mark]}[0-9]{{3}})+)"
    number = rf"^[+\-−]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"
    return np.asarray(pc.match_substring_regex(_arrow(texts), number), bool)


def proven_mark(texts: pd.Index) -> str | None:
    """Return the decimal mark under which more of the texts are numbers, if there is one."""
    point, comma = reads_as_number(texts, ".").sum(), reads_as_number(texts, ",").sum()
    return None if point == comma else "." if point > comma else ","


def to_floats(texts: pd.Index, mark: str) -> NDArray[np.float64]:
    """Convert texts to numbers, with NaN for whatever is not one."""
    plain = pc.if_else(reads_as_number(texts, mark), _arrow(texts), None)
    plain = pc.replace_substring_regex(plain, rf"{_GROUPS[mark]}|\+", "")
    plain = pc.replace_substring(pc.replace_substring(plain, "−", "-"), mark, ".")
    return np.asarray(plain.cast(pa.float64()))


def plain_floats(texts: Any) -> NDArray[np.float64] | None:
    """Convert texts quickly if they are as a program writes numbers, and no point could group."""
    array = _arrow(texts)
    try:
        values = np.asarray(array.cast(pa.float64()))
    except pa.ArrowInvalid:
        try:
            array = pc.if_else(is_missing(array), None, array)
            values = np.asarray(array.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
    sizes = np.abs(values[np.isfinite(values)])
    is_sure = ((sizes > 0) & (sizes < 1)).any() or (sizes.clip(max=1e9).round(3) != sizes).any()
    return values if is_sure or not pc.any(pc.match_substring(array, ".")).as_py() else None
