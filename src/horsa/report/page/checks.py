"""The checks behind the verdict, as small charts. Each names the file that has its numbers."""

from collections.abc import Iterator

import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.findings import HOLDS, INCONCLUSIVE, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.report.page.estimates import (
    CONTROLLED,
    Chart,
    Line,
    baseline_lines,
    best_of,
    correlation,
    drawable,
    estimate,
    forms_of,
    of_finding,
    strongest_row,
)
from horsa.report.targets import at_lag, controls_of, main_targets, prose_name
from horsa.report.verdict.findings import pair_rows
from horsa.report.verdict.wording import rounded_up
from horsa.result.run import RunRecord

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


def _findings(result: RunRecord, target: str) -> Chart:
    lines = []
    forms, rows = forms_of(result, target), _of(result.correlations, target)
    for _, row in _of(result.findings, target).dropna(subset="predictor").iterrows():
        own = rows[(rows["predictor"] == row["predictor"]) & (rows["lag"] == row["lag"])].iloc[0]
        before = (correlation(result, own, form) for form in forms[:-1])
        status = _STATUSES[row["status"]]
        if row["status"] not in (HOLDS, PROVISIONAL) and pd.notna(row["bound"]):
            status += f"; |ρ| at most {rounded_up(row['bound'])}"
        label = f"{row['model']}: {at_lag(row['predictor'], row['lag'])}"
        lines += [Line(label, status, (*before, of_finding(row)))]
        lines += baseline_lines(result, target, row["model"])
    note = "A baseline has its own strongest pairs (findings.csv, baselines.csv)."
    return Chart("Each model's finding", _RHO, forms, drawable(lines), note)


def _steps(result: RunRecord, target: str) -> Chart:
    """Follow the strongest pair without controls, and the strongest with them."""
    steps, pairs = _of(result.control_steps, target), pair_rows(result, target)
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
        lines[:0] = best_of(result, target, "Agreement", pair_rows(result, target))
    note = (
        "The strongest predictor of each kind. If one layer alone does as well as agreement, "
        "the link needs no comparison of layers (rivals.csv)."
    )
    return Chart("Simpler explanations", _RHO, forms_of(result, target), drawable(lines), note)


def _gainer(row: pd.Series) -> tuple[str, str]:
    if row["pair"] == POSITIVE_CONTROL:
        return "Surprisal", "over the other controls"
    return row["model"], "" if row["pair"] == row["model"] else f"most often {row['pair']}"


def _gain_lines(result: RunRecord, target: str) -> Iterator[Line]:
    baselines = _of(result.baselines, target)
    for _, row in _of(result.gains, target).iterrows():
        yield Line(*_gainer(row), (estimate(row["gain"], row["ci_low"], row["ci_high"]),))
        for _, own in baselines[baselines["model"] == row["model"]].iterrows():
            beats = "beats" if own["model_beats_baseline"] else "is not shown to beat"
            yield Line(
                f"{own['model']}, {own['baseline']} baseline",
                f"seed {own['seed']}; {own['model']} {beats} it",
                (estimate(own["gain"], own["gain_ci_low"], own["gain_ci_high"]),),
            )


def _gains(result: RunRecord, target: str) -> Chart:
    note = (
        "Cross-validated gain over the controls, with the pair chosen inside the folds. "
        f"{_TRUE_GAIN}, baselines.csv)."
    )
    lines = drawable(_gain_lines(result, target))
    return Chart("What agreement adds", "gain in held-out R²", ("gain",), lines, note, digits=3)


def _log_likelihoods(result: RunRecord, target: str) -> Chart:
    columns = ["delta_ll", "delta_ll_ci_low", "delta_ll_ci_high"]
    lines = (
        Line(*_gainer(row), (estimate(*(1000 * row[columns])),))
        for _, row in _of(result.gains, target).iterrows()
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
        found = (pair_rows(result, target)[f"{prefix}rho"].abs().max() for prefix in prefixes)
        lines += [
            Line("Ceiling", f"from {row['n_readers']:,} readers", ceilings),
            Line("Strongest pair", "", tuple(map(estimate, found))),
        ]
    note = (
        "The highest |ρ| that the readers' noise allows, from their split-half reliability. "
        "There is none where the halves do not agree (ceilings.csv)."
    )
    return Chart("Noise ceiling", "|ρ|", forms, drawable(lines), note)
