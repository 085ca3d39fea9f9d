"""Phrases that the parts of the verdict share."""

import pandas as pd

from horsa.report.notation import signed
from horsa.report.targets import is_duration, split_form
from horsa.report.verdict_findings import Link
from horsa.result.record import Record


def target_name(record: Record, column: str) -> str:
    """Name a column so that it reads as a part of a sentence."""
    name, form = split_form(record, column)
    return {"per word": f"{name} per word", "summed": f"summed {name}"}.get(form, name)


def direction(record: Record, target: str, link: Link) -> str:
    """Say what a link's sign means. Only for reading times does the hypothesis predict one."""
    if link.mixed:
        return "with signs that differ between pairs"
    if not is_duration(target):
        return f"lower agreement, {'higher' if link.rho < 0 else 'lower'} {split_form(record, target)[0]}"
    return "in the predicted direction" if link.rho < 0 else "against the predicted direction"


def with_interval(link: Link) -> str:
    """Write a correlation with its predictor, its interval and its corrected p-value."""
    details = [link.predictor]
    if pd.notna(link.low):
        details.append(f"{signed(link.low)} to {signed(link.high)}")
    if pd.notna(link.p):
        details.append(f"p = {link.p:.2g}" if link.p < 0.1 else f"p = {link.p:.2f}")
    return f"{signed(link.rho)} ({'; '.join(details)})"


def share(value: float) -> str:
    """Write a change in R², which is often small.

    >>> share(0.01234), share(-0.002)
    ('+0.012', '−0.002')
    """
    return "n/a" if pd.isna(value) else f"{value:+.3f}".replace("-", "−")
