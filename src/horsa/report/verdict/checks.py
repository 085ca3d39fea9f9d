"""The verdict's lines on other explanations of a finding, and on how far to trust it."""

from collections.abc import Iterator

import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.inputs import group_names, mean_name
from horsa.report.notation import signed
from horsa.report.targets import controls_of, length_of
from horsa.report.verdict.findings import (
    Finding,
    baseline_rows,
    gain_rows,
    judged_pairs,
    lacks_untrained,
    pair_rows,
    reading_layers,
    shown_by_baseline,
    strongest,
)
from horsa.report.verdict.wording import per_thousand, r_squared, target_name, with_interval
from horsa.result.run import RunRecord

_MOSTLY_LENGTH = 0.5
_AS_WELL = 0.9
_ROW_STATISTICS = {"row_mean": "row mean of ", "row_sd": "row SD of "}
#: The result that stands beside the paper's: the first of these that there is.
_BESIDE = {
    "length_free": "length-free layers",
    "zscored": "z-scored layers",
    "centered": "centred layers",
}
_MOST_STEPS = 6


def _beside(result: RunRecord) -> str:
    return next((kind for kind in _BESIDE if (result.rivals["kind"] == kind).any()), "centered")


def length(result: RunRecord) -> Iterator[str]:
    """A signed ρ would hide a curve, and pairs of opposite signs, so the share decides."""
    name, beside = length_of(result), _beside(result)
    rows = pair_rows(result, name).query("lag == 0").dropna(subset="r2_length")
    others = _rivals(result, name, beside).query("lag == 0").set_index("predictor")["r2_length"]
    for model, pairs in result.pairs.groupby(group_names(result.pairs), sort=False):
        own = rows[rows["predictor"].isin(pairs["pair"])]
        if own.empty:
            continue
        share = own["r2_length"].median()
        line = f"{model}'s agreement mostly measures {result.unit} length, which explains "
        if share < _MOSTLY_LENGTH:
            line = f"In {model}, {result.unit} length explains "
        line += f"{share:.0%} of the {'median ' * (len(own) > 1)}pair's agreement"
        line += f" (ρ {signed(own['rho'].median())}"
        if pd.notna(left := others.reindex(own["predictor"]).median()):
            line += f"; {left:.0%} with {_BESIDE[beside]}"
        yield line + ")."


def steps(result: RunRecord, finding: Finding) -> Iterator[str]:
    rows = result.control_steps
    rows = rows[(rows["target"] == finding.target) & rows["rho"].notna()]
    link = finding.partial if finding.partial and finding.passes else finding.plain
    if link is None:
        return
    rows = rows[(rows["predictor"] == link.predictor) & (rows["lag"] == link.lag)]
    if len(rows) > 1:
        first, *others = rows.itertuples()
        path = [f"{signed(row.rho)} ({target_name(result, row.control)})" for row in others]
        if len(path) > _MOST_STEPS:
            path = [path[0], f"and in the end to {signed(others[-1].rho)}"]
        yield (
            f"As the controls are added, {link.name} against "
            f"{target_name(result, finding.target)} goes from {signed(first.rho)} to "
            f"{', '.join(path)}."
        )


def rivals(result: RunRecord, finding: Finding) -> Iterator[str]:
    rows = _rivals(result, finding.target, *_ROW_STATISTICS)
    names = [_ROW_STATISTICS[row.kind] + row.predictor for row in rows.itertuples()]
    rows = rows.assign(predictor=names)
    if rival := strongest(rows):
        ratio = abs(rival.rho) / max(pair_rows(result, finding.target)["rho"].abs().max(), 1e-9)
        how = "about as strongly as" if ratio >= _AS_WELL else "less than"
        how = "more strongly than" if ratio > 1 / _AS_WELL else how
        yield (
            f"One layer alone correlates {how} the best pair: "
            f"ρ {signed(rival.rho)} ({rival.name}){_under_control(result, rows, finding)}."
        )
    rows = _rivals(result, finding.target, _beside(result))
    if other := strongest(rows):
        yield (
            f"With {_BESIDE[_beside(result)]} the strongest ρ is {signed(other.rho)}"
            f"{_under_control(result, rows, finding)}."
        )


def mean_agreement(result: RunRecord, finding: Finding) -> Iterator[str]:
    """The index that needs no choice of pair. It never decides a single study."""
    rows = result.correlations.query("kind == 'mean'")
    for model, pairs in _judged_groups(result).items():
        own = rows[(rows["target"] == finding.target) & (rows["predictor"] == mean_name(model))]
        if pairs > 1 and (link := strongest(own, "partial_")):
            start = "Under control, the" if controls_of(result, finding.target) else "The"
            yield f"{start} mean over {model}'s pairs has ρ {with_interval(link)}."


def gains(result: RunRecord, finding: Finding) -> Iterator[str]:
    name = target_name(result, finding.target)
    for row in gain_rows(result, finding.target).itertuples() if result.unit != "word" else ():
        verb = "improves" if row.ci_low > 0 else "is not shown to improve"
        yield (
            f"{row.model} {verb} held-out prediction of {name}: "
            f"R² goes from {r_squared(row.r2_controls, sign='')} to "
            f"{r_squared(row.r2_with_pair, sign='')} "
            f"(gain {r_squared(row.gain)}; {r_squared(row.ci_low)} to {r_squared(row.ci_high)})."
        )
    labels = {POSITIVE_CONTROL: "surprisal, for comparison,"}
    for model, pairs in _judged_groups(result).items():
        labels[model] = f"{model}'s chosen pair" if pairs > 1 else model
        labels |= {mean_name(model): mean_name(model)} if pairs > 1 else {}
    rows = result.gains.dropna(subset="delta_ll")
    if found := [
        f"{labels[row.model]} {per_thousand(row.delta_ll)} "
        f"({per_thousand(row.delta_ll_ci_low)} to {per_thousand(row.delta_ll_ci_high)})"
        for row in rows[
            (rows["target"] == finding.target) & rows["model"].isin(labels)
        ].itertuples()
    ]:
        yield (
            f"Held-out ΔLL of {name}, in nats per 1,000 {result.unit}s: {'; '.join(found)}. "
            "A range is for the true gain, so a held-out value can lie below it."
        )


def _judged_groups(result: RunRecord) -> dict[str, int]:
    """Count the pairs of each model, and of each two models, that the verdict speaks of."""
    pairs = result.pairs[result.pairs["pair"].isin(judged_pairs(result))]
    return group_names(pairs).value_counts(sort=False).to_dict()


def baselines(result: RunRecord, finding: Finding) -> Iterator[str]:
    if lacks_untrained(result):
        yield "No untrained baseline was run; --baseline untrained shows whether training matters."
    link, prefix = finding.plain, ""
    if finding.partial and finding.passes:
        link, prefix = finding.partial, "partial_"
    if link is None:
        return
    rows = baseline_rows(result, finding.target)
    for (model, kind), seeds in rows.groupby(["model", "baseline"], sort=False):
        line = f"The {kind} baseline of {model}"
        shown = shown_by_baseline(seeds, link, prefix, finding.alpha)
        if link.significant and shown.any():
            line += " shows the link too" if prefix else " shows the uncontrolled link too"
            line += f" ({shown.sum()} of {len(seeds)} seeds)" if len(seeds) > 1 else ""
        line += f": its strongest ρ is {_span(seeds['rho'])}"
        if controls_of(result, finding.target):
            line += f", and {_span(seeds['partial_rho'])} under control"
        if seeds["advantage"].notna().any():
            beats = "beats" if seeds["model_beats_baseline"].all() else "is not shown to beat"
            line += f". {model} {beats} it on held-out {result.unit}s"
        yield line + "."


def reliability(result: RunRecord, finding: Finding) -> Iterator[str]:
    rows = result.ceilings
    for row in rows[(rows["target"] == finding.target) & rows["split_half"].notna()].itertuples():
        who = "The 2 readers" if row.n_readers == 2 else f"Halves of the {row.n_readers:,} readers"
        on = f"{target_name(result, finding.target)} (ρ {signed(row.split_half)})"
        if pd.isna(row.ceiling):
            yield f"{who} do not agree on {on}, so there may be only noise to explain."
            continue
        line = f"{who} agree on {on}, which caps |ρ| at about {row.ceiling:.2f}"
        if controls_of(result, finding.target) and pd.notna(row.partial_ceiling):
            line += f", and at {row.partial_ceiling:.2f} under control"
        elif controls_of(result, finding.target) and pd.notna(row.partial_split_half):
            line += "; under control they do not, so only noise may be left"
        yield line + "."


def circularity(result: RunRecord) -> Iterator[str]:
    if (layers := reading_layers(result)) and not result.pairs.empty:
        yield (
            f"Pairs with {', '.join(layers)} are not judged: they are made of reading times, "
            "so a link with reading would be circular."
        )


def _rivals(result: RunRecord, target: str, *kinds: str) -> pd.DataFrame:
    rows = result.rivals
    judged = {*judged_pairs(result), *result.layers["name"]} - set(reading_layers(result))
    return rows[
        (rows["target"] == target) & rows["kind"].isin(kinds) & rows["predictor"].isin(judged)
    ]


def _under_control(result: RunRecord, rows: pd.DataFrame, finding: Finding) -> str:
    link = strongest(rows, "partial_", finding.alpha)
    if link is None or not controls_of(result, finding.target):
        return ""
    return f"; under control, {with_interval(link)}"


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys([signed(values.min()), signed(values.max())]))
