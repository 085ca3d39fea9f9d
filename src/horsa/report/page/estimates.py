"""The page's small charts as data: labelled lines of estimates, each with its interval."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.report.targets import at_lag, controls_of
from horsa.report.threshold import threshold
from horsa.result.run import RunRecord

RAW, CONTROLLED = "raw", "controlled"
_PREFIXES = {RAW: "", CONTROLLED: "partial_"}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None
    #: None where nothing was tested.
    significant: bool | None = None


@dataclass(frozen=True)
class Line:
    label: str
    detail: str
    #: One for each of the chart's series.
    estimates: tuple[Estimate | None, ...]


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    series: tuple[str, ...]
    lines: tuple[Line, ...]
    note: str
    digits: int = 2

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def estimate(
    value: Any, low: Any = None, high: Any = None, significant: bool | None = None
) -> Estimate | None:
    if pd.isna(value):
        return None
    if not np.isfinite(np.array([low, high], float)).all():
        return Estimate(float(value), significant=significant)
    return Estimate(float(value), float(low), float(high), significant)


def drawable(lines: Iterable[Line]) -> tuple[Line, ...]:
    return tuple(line for line in lines if any(line.estimates))


def forms_of(result: RunRecord, target: str) -> tuple[str, ...]:
    return (RAW, CONTROLLED) if controls_of(result, target) else (RAW,)


def correlation(result: RunRecord, row: pd.Series, form: str) -> Estimate | None:
    """Read a row like those of `correlations`."""
    rho, low, high, p = (
        row[_PREFIXES[form] + k] for k in ("rho", "ci_low", "ci_high", "p_maxstat")
    )
    return estimate(rho, low, high, None if pd.isna(p) else bool(p < threshold(result)))


def of_finding(row: pd.Series) -> Estimate | None:
    """Read a row of `findings`, whose interval holds for all pairs at once."""
    passes = None if pd.isna(row["p"]) else bool(row["p"] < row["alpha"])
    return estimate(row["partial_rho"], row["ci_low"], row["ci_high"], passes)


def strongest_row(rows: pd.DataFrame, form: str) -> pd.Series:
    return rows.iloc[int(rows[_PREFIXES[form] + "rho"].abs().fillna(-1).argmax())]


def best_of(result: RunRecord, target: str, label: str, rows: pd.DataFrame) -> Iterator[Line]:
    """Yield the strongest of some rows, picked anew under control, and name both picks."""
    if rows.empty:
        return
    best = {form: strongest_row(rows, form) for form in forms_of(result, target)}
    names = [_picked(row, form) for form, row in best.items()]
    detail = names[0] if len(set(names)) == 1 else f"raw: {names[0]}; controlled: {names[1]}"
    yield Line(label, detail, tuple(correlation(result, row, form) for form, row in best.items()))


def _picked(row: pd.Series, form: str) -> str:
    if "predictor" in row:
        return at_lag(row["predictor"], row["lag"])
    pair = row[_PREFIXES[form] + "pair"]
    return "no pair" if pd.isna(pair) else at_lag(pair, row[_PREFIXES[form] + "lag"])


def baseline_lines(result: RunRecord, target: str, model: str) -> Iterator[Line]:
    rows = result.baselines
    rows = rows[(rows["target"] == target) & (rows["model"] == model)]
    for kind, seeds in rows.groupby("baseline", sort=False):
        among = f", best of {len(seeds)} seeds" if len(seeds) > 1 else ""
        yield from best_of(result, target, f"{model}, {kind} baseline{among}", seeds)


def surprisal_lines(result: RunRecord, target: str) -> Iterator[Line]:
    """Yield surprisal at the lag where it is strongest under control."""
    rows = result.correlations
    rows = rows[(rows["target"] == target) & (rows["predictor"] == POSITIVE_CONTROL)]
    if rows.empty:
        return
    row = strongest_row(rows, CONTROLLED)
    estimates = tuple(correlation(result, row, form) for form in forms_of(result, target))
    yield Line(at_lag("Surprisal", row["lag"]), "for comparison", estimates)
