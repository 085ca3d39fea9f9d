"""Numbers as people write them: decimal commas, grouped thousands, and marks for missing."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MISSING = ("", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")

_SPACES = " \u00a0\u202f\u2009'"


def _number_pattern(mark: str) -> str:
    group = f"[{_other(mark)}{_SPACES}]"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+)"
    return rf"^[+\-−]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def _other(mark: str) -> str:
    return "," if mark == "." else "."


def _arrow(texts: pd.Index) -> pa.Array:
    return pa.array(texts, type=pa.large_string())


def _mask(array: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(array, dtype=bool)


def is_missing(texts: pd.Index) -> NDArray[np.bool_]:
    """Tell which texts stand for a missing number."""
    return _mask(pc.is_in(pc.utf8_lower(_arrow(texts)), pa.array(MISSING, pa.large_string())))


def is_number(texts: pd.Index, mark: str) -> NDArray[np.bool_]:
    """Tell which texts are numbers when `mark` is the decimal mark.

    >>> is_number(pd.Index(["1,5", "1.234,5", "1.5", "inf"]), ",").tolist()
    [True, True, False, False]
    """
    return _mask(pc.match_substring_regex(_arrow(texts), _number_pattern(mark)))


def proven_mark(texts: pd.Index) -> str | None:
    """Return the decimal mark under which more of the texts are numbers, if there is one."""
    point, comma = is_number(texts, ".").sum(), is_number(texts, ",").sum()
    return None if point == comma else "." if point > comma else ","


def to_floats(texts: pd.Index, mark: str) -> NDArray[np.float64]:
    """Convert texts to numbers, with NaN for whatever is not one."""
    valid = is_number(texts, mark)
    plain = _arrow(texts).filter(pa.array(valid))
    plain = pc.replace_substring_regex(plain, f"[{_other(mark)}{_SPACES}+]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, "−", "-"), mark, ".")
    values = np.full(len(texts), np.nan)
    values[valid] = np.asarray(plain.cast(pa.float64()))
    return values


def plain_floats(texts: pd.Index) -> NDArray[np.float64] | None:
    """Convert texts quickly if all are missing or as a program writes numbers; else None."""
    array = pc.if_else(pa.array(is_missing(texts)), None, _arrow(texts))
    try:
        return array.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
