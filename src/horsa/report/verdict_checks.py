"""The verdict's lines on other explanations of a finding, and on how far to trust it."""

from collections.abc import Iterator

import pandas as pd

from horsa.report.notation import ALPHA, signed
from horsa.report.targets import controls_of
from horsa.report.verdict_findings import (
    Finding,
    baseline_rows,
    judged_pairs,
    pair_rows,
    reading_layers,
    shown_by_baseline,
    strongest,
)
from horsa.report.verdict_wording import share, target_name, with_interval
from horsa.result.record import Record

# From here on, length accounts for about half of the variance of agreement's ranks.
_MOSTLY_LENGTH = 0.7
_AS_WELL = 0.9


def length(record: Record) -> Iterator[str]:
    rho = pair_rows(record, "n_words")["rho"].dropna()
    if rho.empty:
        return
    line = "Agreement"
    line += " mostly measures" if rho.abs().median() >= _MOSTLY_LENGTH else " against"
    line += f" sentence length: {'median ' if len(rho) > 1 else ''}ρ {signed(rho.median())}"
    centered = _rivals(record, "n_words", "centered")["rho"].dropna()
    if len(centered):
        line += f" ({signed(centered.median())} with centred layers)"
    yield line + "."


def simpler_explanations(record: Record, finding: Finding) -> Iterator[str]:
    yield from length(record)
    name = target_name(record, finding.target)
    steps = record.control_steps
    steps = steps[(steps["target"] == finding.target) & steps["rho"].notna()]
    steps = steps[steps["predictor"] == finding.plain.predictor]
    if len(steps) > 1:
        path = ", ".join(
            f"{signed(step.rho)} {'with' if step.step == 1 else 'adding'} "
            f"{target_name(record, step.control)}"
            for step in steps.iloc[1:].itertuples()
        )
        yield (
            f"{finding.plain.predictor} against {name}: {signed(finding.plain.rho)} alone, {path}."
        )

    rows = _rivals(record, finding.target, "row_mean", "row_sd")
    labels = rows["kind"].map({"row_mean": "the row mean of ", "row_sd": "the row SD of "})
    rows = rows.assign(predictor=labels.astype(str) + rows["predictor"])
    if rival := strongest(rows):
        best_pair = pair_rows(record, finding.target)["rho"].abs().max()
        how = "about as strongly as" if abs(rival.rho) >= _AS_WELL * best_pair else "less than"
        how = "at least as strongly as" if abs(rival.rho) >= best_pair else how
        yield (
            f"One layer alone ({rival.predictor}) correlates with {name} {how} the best pair: "
            f"ρ {signed(rival.rho)}{_under_control(record, rows, finding)}."
        )

    rows = _rivals(record, finding.target, "centered")
    if centered := strongest(rows):
        yield (
            f"With centred layers the strongest ρ is {signed(centered.rho)}"
            f"{_under_control(record, rows, finding)}."
        )


def gains(record: Record, finding: Finding) -> Iterator[str]:
    rows = record.gains
    rows = rows[(rows["target"] == finding.target) & rows["pair"].isin(judged_pairs(record))]
    for row in rows.itertuples():
        yield (
            f"{row.model} {'improves' if row.ci_low > 0 else 'is not shown to improve'} held-out "
            f"prediction of {target_name(record, finding.target)}: R² changes by {share(row.gain)} "
            f"({share(row.ci_low)} to {share(row.ci_high)}) from {share(row.r2_controls).lstrip('+')}"
            " with the controls alone."
        )


def baselines(record: Record, finding: Finding) -> Iterator[str]:
    if record.baselines.empty:
        yield "No baseline was run: --baseline untrained,shuffled tests if training or word order matters."
    rows = baseline_rows(record, finding.target)
    for (model, kind), seeds in rows.groupby(["model", "baseline"], sort=False):
        line = f"The {kind} baseline of {model}"
        link, prefix = finding.plain, ""
        if finding.partial and finding.holds:
            link, prefix = finding.partial, "partial_"
        shown = shown_by_baseline(seeds, link, prefix)
        if link.holds and shown.any():
            line += f" shows the {'controlled' if prefix else 'plain'} link too"
            line += f" ({shown.sum()} of {len(seeds)} seeds)" if len(seeds) > 1 else ""
        line += f": its strongest ρ is {_span(seeds['rho'])}"
        if controls_of(record, finding.target):
            line += f", {_span(seeds['partial_rho'])} under control"
        if seeds["advantage"].notna().any():
            beats = "beats" if seeds["model_beats_baseline"].all() else "is not shown to beat"
            line += f". {model} {beats} it on held-out sentences"
        yield line + "."


def reliability(record: Record, finding: Finding) -> Iterator[str]:
    name = target_name(record, finding.target)
    for row in record.ceilings[record.ceilings["target"] == finding.target].itertuples():
        if pd.isna(row.split_half):
            continue
        start = f"Halves of the {row.n_readers:,} readers"
        if pd.isna(row.ceiling):
            yield f"{start} do not agree on {name} (ρ {signed(row.split_half)}): it may be noise."
            continue
        line = f"{start} agree on {name} at ρ {signed(row.split_half)}, so |ρ| can reach about {row.ceiling:.2f}"
        if controls_of(record, finding.target) and pd.notna(row.partial_split_half):
            left = f"{row.partial_ceiling:.2f}" if pd.notna(row.partial_ceiling) else "nothing"
            line += f" ({left} under control)"
        yield line + "."


def circularity(record: Record) -> Iterator[str]:
    if (layers := reading_layers(record)) and not record.pairs.empty:
        yield (
            f"Pairs with {', '.join(layers)} are not judged: they are made of reading times, "
            "so a link with reading would be circular."
        )


def _rivals(record: Record, target: str, *kinds: str) -> pd.DataFrame:
    rows = record.rivals
    judged = {*judged_pairs(record), *record.layers["name"]} - set(reading_layers(record))
    return rows[
        (rows["target"] == target) & rows["kind"].isin(kinds) & rows["predictor"].isin(judged)
    ]


def _under_control(record: Record, rows: pd.DataFrame, finding: Finding) -> str:
    link = strongest(rows, "partial_", ALPHA)
    if link is None or not controls_of(record, finding.target):
        return ""
    return f"; under control, {with_interval(link)}"


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys([signed(values.min()), signed(values.max())]))
