"""The top of the page: what agreement is, which models were used, and the one picture."""

from horsa.report.grid import comparison_name
from horsa.report.page.estimates import (
    RAW,
    Chart,
    Line,
    baseline_lines,
    correlation,
    drawable,
    forms_of,
    of_finding,
    strongest_row,
    surprisal_lines,
)
from horsa.report.targets import at_lag, control_labels, is_duration, name_with_unit
from horsa.report.threshold import describe_threshold
from horsa.report.verdict.findings import findings, leading, pair_rows
from horsa.report.verdict.wording import level
from horsa.result.run import RunRecord


def model_names(result: RunRecord) -> list[str]:
    """Say what each label stands for, and how its layers are named."""
    lines = []
    for label, model in result.provenance.models.items():
        names = list(result.layers.loc[result.layers["model"] == label, "name"])
        layers = f" ({len(names)} layers, {names[0]} to {names[-1]})" if len(names) > 1 else ""
        source = model.spec or "supplied as arrays"
        lines.append((label if source == label else f"{label} is {source}") + layers)
    return lines


def agreement_definition(result: RunRecord) -> str:
    """Continue the word "Agreement"."""
    unit, sample = result.unit, result.provenance.geometry.sample
    others = f"a sample of {sample:,} {unit}s" if sample else f"all other {unit}s"
    return (
        f"says how alike two layers treat one {unit}. It compares the {unit}'s distances to "
        f"{others} in one layer with those in the other, by {comparison_name(result)}. "
        "Low agreement is what “layer disagreement” means."
    )


def effect_chart(result: RunRecord) -> Chart | None:
    """Show the leading finding before and after the controls, beside surprisal and baselines."""
    found = findings(result)
    if not found or (lead := leading(found)).partial is None:
        return None
    target, link = lead.target, lead.partial
    forms, rows = forms_of(result, target), pair_rows(result, target)
    own = rows[(rows["predictor"] == link.predictor) & (rows["lag"] == link.lag)].iloc[0]
    finding = result.findings.set_index(["target", "predictor"]).loc[[(target, link.predictor)]]
    before = [correlation(result, own, form) for form in forms[:-1]]
    strongest = "strongest pair" + " under control" * len(before)
    strongest += "; provisional" * bool(lead.provisional)
    lines = [Line(link.name, strongest, (*before, of_finding(finding.iloc[0])))]
    if before and (plain := strongest_row(rows, RAW)).name != own.name:
        estimates = tuple(correlation(result, plain, form) for form in forms)
        name = at_lag(plain["predictor"], plain["lag"])
        lines.append(Line(name, "strongest pair without controls", estimates))
    baselines = list(baseline_lines(result, target, finding["model"].iloc[0]))
    lines += [*baselines, *surprisal_lines(result, target)]

    meaning = "longer reading" if is_duration(result, target) else "a higher value"
    notes = [f"For a pair, negative ρ means that lower agreement goes with {meaning}."]
    if not lead.untested:
        notes.append(
            f"A filled mark is significant: corrected p < {describe_threshold(result)}. "
            f"Lines are {level(lead.alpha)} intervals that hold for all predictors at once."
        )
    if controls := control_labels(result, [target]):
        notes.append(f"Controls: {', '.join(controls)}.")
    if not baselines:
        notes.append("No baseline was run for these layers.")
    return Chart(
        f"Agreement and {name_with_unit(result, target)}",
        f"Spearman's ρ across {lead.n:,} {result.unit}s",
        forms,
        drawable(lines),
        " ".join(notes),
    )
