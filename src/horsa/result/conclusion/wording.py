"""How numbers and names are written for people."""

import math
from collections.abc import Iterable

import pandas as pd

from horsa.inference.findings import ALPHA

UNDEFINED = "n/a"
COMPARISON_NAMES = {
    "tau-a": "Kendall's τ-a",
    "tau-b": "Kendall's τ-b",
    "spearman": "Spearman's ρ",
    "rho-a": "ρ-a",
    "pearson": "Pearson's r",
    "mutual-knn": "mutual nearest neighbours",
    "shift": "minus the shift in mean distance",
    "cka": "linear CKA",
    "cka-debiased": "debiased linear CKA",
}


def decimal(value: float, digits: int = 2, sign: str = "") -> str:
    """Write a number with a true minus sign, and no sign before a zero.

    >>> decimal(-0.5), decimal(-0.004), decimal(float("nan"))
    ('−0.50', '0.00', 'n/a')
    """
    if pd.isna(value):
        return UNDEFINED
    return f"{value:{sign}z.{digits}f}".replace("-", "−").replace("inf", "∞")


def signed(value: float, digits: int = 2) -> str:
    """Write a correlation or a gain, always with its sign, since the sign is the finding.

    >>> signed(0.5), signed(-0.004), signed(-0.002, 3)
    ('+0.50', '+0.00', '−0.002')
    """
    return decimal(value, digits, "+")


def signed_size(value: float, like: float | None = None) -> str:
    """Write a value in its own unit, with the decimals that give it, or `like`, 2 or 3 digits.

    >>> signed_size(144.52), signed_size(-2.346), signed_size(0.00812), signed_size(3.14, like=50)
    ('+145', '−2.3', '+0.0081', '+3')
    """
    size = abs(value if like is None else like)
    return signed(
        value, min(max(1 - math.floor(math.log10(size)), 0), 6) if 0 < size < math.inf else 1
    )


def signed_ends(low: float, high: float) -> tuple[str, str]:
    """Write an interval's ends, with more digits where two would hide its side of zero.

    >>> signed_ends(-0.25, -0.0021), signed_ends(-0.25, 0.0021)
    (('−0.25', '−0.002'), ('−0.25', '+0.002'))
    """

    def end(value: float) -> str:
        if (low * high > 0 or abs(value) >= 0.0005) and round(value, 2) == 0:
            return f"{value:+.1g}".replace("-", "−")
        return signed(value)

    return end(low), end(high)


def interval(low: float, high: float) -> str:
    return " to ".join(signed_ends(low, high))


def level(alpha: float) -> str:
    """Write the confidence level of a finding's interval.

    >>> level(0.05), level(0.025), level(0.05 / 3)
    ('95%', '97.5%', '98.3%')
    """
    return f"{math.floor(round(1000 * (1 - alpha), 6)) / 10:g}%"


def rounded_up(bound: float) -> str:
    """Write a bound so that it stays one.

    >>> rounded_up(0.251), rounded_up(0.25)
    ('0.26', '0.25')
    """
    return f"{math.ceil(round(100 * bound, 6)) / 100:.2f}"


def p_digits(p: float) -> str:
    """Write a p-value so that rounding never lifts it to a threshold that it passes.

    >>> [p_digits(p) for p in (0.5, 0.0312, 50 / 1001, 5 / 201)]
    ['0.50', '0.031', '0.04995', '0.02488']
    """
    short = f"{p:.2g}" if p < 0.1 else f"{p:.2f}"
    thresholds = (ALPHA / tests for tests in range(1, 13))
    return f"{p:.4g}" if any(p < alpha <= float(short) for alpha in thresholds) else short


def per_thousand(nats: float) -> str:
    """Write a log-likelihood per item as nats per 1,000 items.

    >>> per_thousand(0.0552), per_thousand(-0.00031), per_thousand(-0.00001)
    ('+55.2', '−0.3', '+0.0')
    """
    return signed(1000 * nats, 1)


def at_lag(predictor: str, lag: int) -> str:
    return f"{predictor} at lag {lag}" if lag else predictor


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], most: int | None = None, *, joint: str = "and") -> str:
    """Join some names as prose does.

    >>> listed("a"), listed("abc"), listed("abcd", most=2)
    ('a', 'a, b and c', 'a, b and 2 more')
    """
    names = list(map(str, items))
    if most and len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    *others, last = names
    return f"{', '.join(others)} {joint} {last}" if others else last


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long string, since a layer's number is at the end of its name.

    >>> shortened("abcdefghij12", 7)
    'abc…j12'
    """
    kept = (most - 1) // 2
    return text if len(text) <= most else f"{text[:kept]}…{text[-kept:]}"
