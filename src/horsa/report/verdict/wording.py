"""Phrases that the parts of the verdict share."""

import math

import pandas as pd

from horsa.inference.findings import ALPHA
from horsa.report.notation import UNDEFINED, signed, signed_ends
from horsa.report.targets import is_duration, split_form
from horsa.report.verdict.findings import Link
from horsa.result.run import RunRecord


def target_name(result: RunRecord, column: str) -> str:
    """Name a column so that it reads as a part of a sentence."""
    name, form = split_form(result, column)
    return {"per word": f"{name} per word", "summed": f"summed {name}"}.get(form, name)


def direction(result: RunRecord, target: str, link: Link) -> str:
    """Say what a link's sign means. Only for reading times does the hypothesis predict one."""
    if link.mixed:
        return "with signs that differ between pairs"
    if not is_duration(result, target):
        way = "higher" if link.rho < 0 else "lower"
        return f"lower agreement with {way} {target_name(result, target)}"
    return "in the predicted direction" if link.rho < 0 else "against the predicted direction"


def interval(link: Link) -> str:
    return " to ".join(signed_ends(link.low, link.high))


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


def p_value(p: float) -> str:
    return f"p = {p_digits(p)}"


def p_digits(p: float) -> str:
    """Write a p-value so that rounding never lifts it to a threshold that it passes.

    >>> [p_digits(p) for p in (0.5, 0.0312, 50 / 1001, 5 / 201)]
    ['0.50', '0.031', '0.04995', '0.02488']
    """
    short = f"{p:.2g}" if p < 0.1 else f"{p:.2f}"
    thresholds = (ALPHA / measures for measures in range(1, 5))
    return f"{p:.4g}" if any(p < alpha <= float(short) for alpha in thresholds) else short


def with_interval(link: Link) -> str:
    """Write a correlation with its predictor, its interval and its corrected p-value."""
    details = [link.name]
    if pd.notna(link.low):
        details.append(interval(link))
    if pd.notna(link.p):
        details.append(p_value(link.p))
    return f"{signed(link.rho)} ({'; '.join(details)})"


def per_thousand(nats: float) -> str:
    """Write a log-likelihood per item as nats per 1,000 items.

    >>> per_thousand(0.0552), per_thousand(-0.00031), per_thousand(-0.00001)
    ('+55.2', '−0.3', '+0.0')
    """
    return f"{1000 * nats:+z.1f}".replace("-", "−").replace("inf", "∞")


def r_squared(value: float, sign: str = "+") -> str:
    """Write an R², or a change in it, which is often small.

    >>> r_squared(0.01234), r_squared(-0.002), r_squared(0.5, sign="")
    ('+0.012', '−0.002', '0.500')
    """
    return UNDEFINED if pd.isna(value) else f"{value:{sign}z.3f}".replace("-", "−")
