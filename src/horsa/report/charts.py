"""The page's small charts as data: the opening picture, and the checks behind the conclusion.

A chart is labelled lines of estimates. Each check names the file that has its numbers.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.findings import HOLDS, INCONCLUSIVE, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.inference.options import AGREEMENT
from horsa.report.pictures import Panel, Picture, Series
from horsa.result.conclusion.findings import are_families, group_name
from horsa.result.conclusion.run import findings_of, leading
from horsa.result.conclusion.wording import (
    at_lag,
    level,
    rounded_up,
)
from horsa.result.run import RunRecord
from horsa.result.targets import (
    control_labels,
    controls_of,
    describe_threshold,
    family_rows,
    is_duration,
    main_targets,
    name_with_unit,
    prose_name,
    threshold,
)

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


def _like(table: pd.DataFrame, row: pd.Series) -> pd.DataFrame:
    keys = ["target", "family", "model"]
    return table[(table[keys] == row[keys]).all(axis=1)]


def baseline_lines(result: RunRecord, finding: pd.Series) -> Iterator[Line]:
    rows, target, model = _like(result.baselines, finding), finding["target"], group_name(finding)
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


def effect_chart(result: RunRecord) -> Chart | None:
    """Show the leading finding before and after the controls, beside surprisal and baselines."""
    found = findings_of(result)
    if not found or pd.isna((lead := leading(result, found)).link.rho):
        return None
    target, link, is_pair = lead.target, lead.link, lead.family == AGREEMENT
    forms, rows = forms_of(result, target), family_rows(result, target, lead.family)
    own = rows[(rows["predictor"] == link.predictor) & (rows["lag"] == link.lag)].iloc[0]
    before = [correlation(result, own, form) for form in forms[:-1]]
    kind = "strongest pair" if is_pair else "strongest"
    strongest = kind + " under control" * len(before)
    strongest += "; provisional" * (lead.status == PROVISIONAL)
    lines = [Line(link.name, strongest, (*before, of_finding(lead.best)))]
    if before and (plain := strongest_row(rows, RAW)).name != own.name:
        estimates = tuple(correlation(result, plain, form) for form in forms)
        name = at_lag(plain["predictor"], plain["lag"])
        lines.append(Line(name, f"{kind} without controls", estimates))
    baselines = list(baseline_lines(result, lead.best))
    others = [one for one in found if one.target == target and one is not lead and one.tested]
    lines += [*baselines, *(_finding_line(result, one.best) for one in others)]
    if all(one.family != POSITIVE_CONTROL for one in found):
        lines += surprisal_lines(result, target)

    meaning = "longer reading" if is_duration(result, target) else "a higher value"
    notes = [f"For a pair, negative ρ means that lower agreement goes with {meaning}."]
    notes *= any(one.family == AGREEMENT for one in found)
    if lead.tested:
        notes.append(
            f"A filled mark is significant: corrected p < {describe_threshold(result)}. "
            f"Lines are {level(threshold(result))} intervals that hold for all predictors at once."
        )
    if controls := control_labels(result, [target]):
        notes.append(f"Controls: {', '.join(controls)}.")
    if not baselines:
        notes.append("No baseline was run.")
    opening = "Predictors of" if are_families(found) else "Agreement and"
    return Chart(
        f"{opening} {name_with_unit(result, target)}",
        f"Spearman's ρ across {lead.best['n']:,} {result.unit}s",
        forms,
        drawable(lines),
        " ".join(notes),
    )


_RHO = "Spearman's ρ"
_STATUSES = {
    HOLDS: "a link holds",
    PROVISIONAL: "provisional",
    RULED_OUT: "negligible",
    INCONCLUSIVE: "inconclusive",
    UNTESTED: "untested",
}
_RIVALS = {
    "row_mean": "One layer's mean distance",
    "row_sd": "One layer's spread",
    "centered": "Centred layers",
    "zscored": "Z-scored layers",
    "length_free": "Length-free layers",
}
_DELTA_LL = ["delta_ll", "delta_ll_ci_low", "delta_ll_ci_high"]
_TRUE_GAIN = "A line is for the true gain, so a held-out value can lie below it (gains.csv"


def check_charts(result: RunRecord) -> dict[str, list[Chart]]:
    """Return the charts of each main target that has any."""
    makers = (_findings, _rivals, _gains, _log_likelihoods, _means, _ceiling, _steps)
    charts = {
        target: [chart for make in makers if (chart := make(result, target)).lines]
        for target in main_targets(result)
    }
    return {target: own for target, own in charts.items() if own}


def _of(table: pd.DataFrame, target: str) -> pd.DataFrame:
    return table[table["target"] == target]


def _finding_line(result: RunRecord, row: pd.Series) -> Line:
    rows = _of(result.correlations, row["target"])
    own = rows[(rows["predictor"] == row["predictor"]) & (rows["lag"] == row["lag"])].iloc[0]
    before = (correlation(result, own, form) for form in forms_of(result, row["target"])[:-1])
    status = _STATUSES[row["status"]]
    if row["status"] not in (HOLDS, PROVISIONAL) and pd.notna(row["bound"]):
        status += f"; |ρ| at most {rounded_up(row['bound'])}"
    label = f"{row['model']}: " * (row["family"] == AGREEMENT) + at_lag(
        row["predictor"], row["lag"]
    )
    return Line(label, status, (*before, of_finding(row)))


def _findings(result: RunRecord, target: str) -> Chart:
    lines, forms = [], forms_of(result, target)
    for _, row in _of(result.findings, target).dropna(subset="predictor").iterrows():
        lines += [_finding_line(result, row), *baseline_lines(result, row)]
    note = "A baseline has its own strongest pairs (findings.csv, baselines.csv)."
    return Chart("Each model's finding", _RHO, forms, drawable(lines), note)


def _steps(result: RunRecord, target: str) -> Chart:
    """Follow the strongest pair without controls, and the strongest with them."""
    steps, pairs = _of(result.control_steps, target), family_rows(result, target)
    paths = {}
    for form in forms_of(result, target) if len(pairs) and controls_of(result, target) else ():
        best = strongest_row(pairs, form)
        own = steps[(steps["predictor"] == best["predictor"]) & (steps["lag"] == best["lag"])]
        if len(own):
            paths[at_lag(best["predictor"], best["lag"])] = own.sort_values("step")["rho"]
    labels = ["No controls", *(f"+ {prose_name(result, c)}" for c in controls_of(result, target))]
    lines = (
        Line(label, "", tuple(map(estimate, values)))
        for label, values in zip(labels, zip(*paths.values(), strict=True), strict=False)
    )
    note = (
        "The strongest pair without controls and the strongest with them, as each control joins "
        "those above it (control_steps.csv)."
    )
    return Chart("Controls, one at a time", _RHO, tuple(paths), drawable(lines), note)


def _means(result: RunRecord, target: str) -> Chart:
    forms = forms_of(result, target)
    lines = (
        Line(
            at_lag(row["predictor"], row["lag"]),
            "",
            tuple(correlation(result, row, form) for form in forms),
        )
        for _, row in _of(result.correlations, target).query("kind == 'mean'").iterrows()
    )
    note = "Agreement averaged over a model's pairs, so that no pair is picked (correlations.csv)."
    return Chart("Mean over pairs", _RHO, forms, drawable(lines), note)


def _rivals(result: RunRecord, target: str) -> Chart:
    lines: list[Line] = []
    for kind, rows in _of(result.rivals, target).groupby("kind", sort=False):
        lines += best_of(result, target, _RIVALS[str(kind)], rows)
    if lines:
        lines[:0] = best_of(result, target, "Agreement", family_rows(result, target))
    note = (
        "The strongest predictor of each kind. If one layer alone does as well as agreement, "
        "the link needs no comparison of layers (rivals.csv)."
    )
    return Chart("Simpler explanations", _RHO, forms_of(result, target), drawable(lines), note)


def _gainer(row: pd.Series) -> tuple[str, str]:
    if row["pair"] == POSITIVE_CONTROL:
        return "Surprisal", "over the other controls"
    return group_name(row), "" if row["pair"] == row["model"] else f"most often {row['pair']}"


def _whole_gains(result: RunRecord, target: str) -> pd.DataFrame:
    """Leave out the rows of a readout's single layers."""
    rows = _of(result.gains, target)
    return rows[~rows["model"].isin(result.readout_columns["name"])]


def gains_by_layer(result: RunRecord) -> list[Picture]:
    layers = result.readout_columns.rename(columns={"model": "label", "name": "model"})
    rows, panels = result.gains.merge(layers.dropna(subset="layer"), on="model"), []
    for (target, family), own in rows.groupby(["target", "family"], sort=False):
        series = [
            Series(str(label), one["layer"].to_numpy(int), *(1000 * one[_DELTA_LL].to_numpy().T))
            for label, one in own.groupby("label", sort=False)
        ]
        title = f"{family}, {prose_name(result, target)}"
        panels.append(Panel(title, "layer", f"ΔLL (nats per 1,000 {result.unit}s)", series))
    caption = f"What each layer adds to the controls, on held-out {result.unit}s. {_TRUE_GAIN})."
    return [Picture("gains-by-layer", "ΔLL by layer", caption, panels)] if panels else []


def _gain_lines(result: RunRecord, target: str) -> Iterator[Line]:
    for _, row in _whole_gains(result, target).iterrows():
        yield Line(*_gainer(row), (estimate(row["gain"], row["ci_low"], row["ci_high"]),))
        for _, own in _like(result.baselines, row).iterrows():
            beats = "beats" if own["model_beats_baseline"] else "is not shown to beat"
            yield Line(
                f"{group_name(own)}, {own['baseline']} baseline",
                f"seed {own['seed']}; {own['model']} {beats} it",
                (estimate(own["gain"], own["gain_ci_low"], own["gain_ci_high"]),),
            )


def _gains(result: RunRecord, target: str) -> Chart:
    note = (
        "Cross-validated gain over the controls, with the pair chosen inside the folds. "
        f"{_TRUE_GAIN}, baselines.csv)."
    )
    lines = drawable(_gain_lines(result, target))
    return Chart("What a predictor adds", "gain in held-out R²", ("gain",), lines, note, digits=3)


def _log_likelihoods(result: RunRecord, target: str) -> Chart:
    lines = (
        Line(*_gainer(row), (estimate(*(1000 * row[_DELTA_LL])),))
        for _, row in _whole_gains(result, target).iterrows()
    )
    return Chart(
        "Held-out log-likelihood",
        f"nats per 1,000 {result.unit}s",
        ("ΔLL",),
        drawable(lines),
        f"Above zero, the predictor improves on the controls. {_TRUE_GAIN}).",
        digits=1,
    )


def _ceiling(result: RunRecord, target: str) -> Chart:
    forms, lines = forms_of(result, target), []
    prefixes = ["partial_" * (form == CONTROLLED) for form in forms]
    for _, row in _of(result.ceilings, target).iterrows():
        ceilings = tuple(estimate(row[f"{prefix}ceiling"]) for prefix in prefixes)
        found = (family_rows(result, target)[f"{prefix}rho"].abs().max() for prefix in prefixes)
        lines += [
            Line("Ceiling", f"from {row['n_readers']:,} readers", ceilings),
            Line("Strongest pair", "", tuple(map(estimate, found))),
        ]
    note = (
        "The highest |ρ| that the readers' noise allows, from their split-half reliability. "
        "There is none where the halves do not agree (ceilings.csv)."
    )
    return Chart("Noise ceiling", "|ρ|", forms, drawable(lines), note)
