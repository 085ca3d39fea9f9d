"""What a run's conclusion says of other explanations of a finding, and of how far to trust it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from horsa.data.variables import POSITIVE_CONTROL
from horsa.inference.findings import ALPHA
from horsa.inference.inputs import group_names, mean_name
from horsa.inference.options import AGREEMENT
from horsa.result.conclusion.findings import Finding, Link, group_name, short_name, strongest
from horsa.result.conclusion.statements import BASELINES, READING, Statement, say
from horsa.result.conclusion.wording import at_lag, decimal, listed, p_digits, per_thousand, signed
from horsa.result.run import RunRecord
from horsa.result.targets import (
    controls_of,
    family_rows,
    judged_names,
    judged_pairs,
    length_of,
    reading_layers,
)

_SIMPLER, _ADDS = "Simpler explanations", "Does it add anything?"
#: From this share on, length is worth taking out of the layers.
NOTABLE_LENGTH = 0.2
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
# The share of a correlation whose loss needs a cause, and the share of that loss to explain.
_NOTABLE_FALL, _MOST_OF_A_FALL = 0.25, 2 / 3


def plain_link(result: RunRecord, finding: Finding) -> Link | None:
    """Return its family's strongest predictor without controls."""
    return strongest(family_rows(result, finding.target, finding.family), "", finding.best["alpha"])


def _explained(result: RunRecord, finding: Finding) -> Link | None:
    """Return the link that the checks try to explain."""
    return finding.link if finding.passes else plain_link(result, finding)


def _judged(result: RunRecord, table: pd.DataFrame, finding: Finding) -> pd.DataFrame:
    is_own = (table["target"] == finding.target) & (table["family"] == finding.family)
    is_own &= table["model"].isin(finding.rows["model"])
    return table[is_own & table["pair"].isin(judged_names(result, finding.family))]


def _name(result: RunRecord, column: str) -> str:
    return short_name(result.provenance.variables[column])


def has_network(result: RunRecord) -> bool:
    """Tell whether some model can have an untrained baseline."""
    return any("untrained" in model.baselines for model in result.provenance.models.values())


def lacks_untrained(result: RunRecord, finding: Finding) -> bool:
    is_of_models = finding.family in (AGREEMENT, *result.readout_columns["readout"])
    return (
        is_of_models
        and has_network(result)
        and "untrained" not in set(result.baselines["baseline"])
    )


def _shows(rows: pd.DataFrame, finding: Finding, link: Link) -> pd.Series:
    """Mark the rows of `baselines` whose best pair passes its own test with the link's sign."""
    prefix = "partial_" * finding.passes
    passing = rows[prefix + "p_maxstat"] < finding.best["alpha"]
    return passing & (rows[prefix + "rho"] * link.rho > 0)


def baseline_with_link(result: RunRecord, finding: Finding) -> str | None:
    rows = _judged(result, result.baselines, finding)
    return next(iter(rows.loc[_shows(rows, finding, finding.link), "baseline"]), None)


def strongest_baselines(result: RunRecord, finding: Finding, lead: Finding) -> Iterator[Statement]:
    """Set each kind's strongest value beside the model's, under the same controls."""
    rows = _judged(result, result.baselines, finding).dropna(subset="partial_rho")
    for kind, own in rows.groupby("baseline", sort=False):
        best = own.loc[own["partial_rho"].abs().idxmax()]
        rho, p = best["partial_rho"], best["partial_p_maxstat"]
        details = at_lag(best["partial_pair"], best["partial_lag"])
        details += f"; p = {p_digits(p)}" if pd.notna(p) else ""
        which = ", for comparison" if finding is lead else f", for {finding.name}"
        text = f"The {kind} baseline{which}: {finding.rho_name} {signed(rho)} ({details})."
        yield say(BASELINES, text, first_screen=True, rho=rho, p=p)


def baselines(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    if lacks_untrained(result, finding):
        text = "No untrained baseline was run, so it is not known whether training matters."
        yield say(BASELINES, text, first_screen=finding.passes)
    if (link := _explained(result, finding)) is None:
        return
    rows = _judged(result, result.baselines, finding)
    for (model, kind), seeds in rows.groupby(["model", "baseline"], sort=False):
        text, shown = f"The {kind} baseline of {model}", _shows(seeds, finding, link)
        if link.significant and shown.any():
            text += " shows the link too" if finding.passes else " shows the uncontrolled link too"
            text += f" ({shown.sum()} of {len(seeds)} seeds)" if len(seeds) > 1 else ""
        text += f": its strongest ρ is {_span(seeds['rho'])}"
        if finding.controlled:
            text += f", and {_span(seeds['partial_rho'])} under control"
        if seeds["advantage"].notna().any():
            beats = "beats" if seeds["model_beats_baseline"].all() else "is not shown to beat"
            text += f". {model} {beats} it on held-out {result.unit}s"
        ends = seeds[["rho", "partial_rho"]].agg(["min", "max"]).stack()
        numbers = {f"{end}_{name}": value for (end, name), value in ends.items()}
        yield say(BASELINES, text + ".", **numbers)


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys([signed(values.min()), signed(values.max())]))


def surprisal_rows(result: RunRecord) -> dict[str, pd.Series]:
    """Return, by target, surprisal's strongest lag as a row of `findings` would have it."""
    rows = result.correlations.dropna(subset="partial_rho")
    rows = rows[rows["predictor"] == POSITIVE_CONTROL].sort_values("partial_rho", key=abs)
    tested = {"p": "partial_p_maxstat", "ci_low": "partial_ci_low", "ci_high": "partial_ci_high"}
    gains = result.gains[result.gains["model"] == POSITIVE_CONTROL].set_index("target")
    rows = rows.assign(**{name: rows[column] for name, column in tested.items()})
    return {
        row["target"]: row
        for _, row in rows.join(gains[["delta_ll", "per_sd"]], on="target").iterrows()
    }


def surprisal(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    rows = result.correlations.query("kind == 'feature' and target == @finding.target")
    if (link := strongest(rows[rows["predictor"] == POSITIVE_CONTROL], "partial_")) is None:
        return
    text = at_lag(f"Surprisal, for comparison: {signed(link.rho)}", link.lag)
    numbers = {"rho": link.rho}
    gains = result.gains[result.gains["target"] == finding.target].dropna(subset="delta_ll")
    of_pairs = _judged(result, gains, finding)["delta_ll"]
    own = gains.loc[gains["model"] == POSITIVE_CONTROL, "delta_ll"]
    if result.unit == "word" and len(own) and len(of_pairs):
        numbers |= {"delta_ll": own.item(), "delta_ll_of_agreement": of_pairs.max()}
        text += (
            f". Held-out ΔLL per 1,000 words: {per_thousand(own.item())} for surprisal, "
            f"{per_thousand(of_pairs.max())} for agreement"
        )
    yield say(BASELINES, text + ".", first_screen=True, **numbers)


def shares_of_length(result: RunRecord, finding: Finding) -> pd.Series:
    """Those of the pair with the strongest plain correlation, and of its model's median pair."""
    if finding.family != AGREEMENT or (plain := plain_link(result, finding)) is None:
        return pd.Series([float("nan")] * 2)
    groups, pair = group_names(result.pairs).set_axis(result.pairs["pair"]), plain.predictor
    rows = family_rows(result, length_of(result)).query("lag == 0")
    shares = rows.set_index("predictor")["r2_length"].reindex(groups.index)
    return pd.Series([shares[pair], shares[groups == groups[pair]].median()])


def confound(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    """Name the controls that take a plain correlation away, which need not be length."""
    if (plain := plain_link(result, finding)) is None:
        return
    own, median = shares_of_length(result, finding)
    numbers = {"rho": plain.rho, "r2_length": own, "median_r2_length": median}
    steps = _steps(result, finding, plain)
    falls = -(steps["rho"] * np.sign(plain.rho)).diff().set_axis(steps["control"]).iloc[1:]
    parts = [
        f"{'Without controls ' * finding.controlled}ρ reaches {signed(plain.rho)} ({plain.name})"
    ]
    if falls.sum() > abs(plain.rho) * _NOTABLE_FALL:
        by_size = falls.sort_values(ascending=False)
        causes = by_size[by_size.cumsum() - by_size < _MOST_OF_A_FALL * falls.sum()].index
        names = listed((_name(result, control) for control in causes), 2)
        parts.append(f"most of the fall under control comes with {names}")
    elif pd.notna(own) and max(own, median) >= NOTABLE_LENGTH:
        parts.append(f"{result.unit} length explains {own:.0%} of that pair's agreement")
    if len(parts) > 1 or finding.family == AGREEMENT:
        yield say(_SIMPLER, "; ".join(parts) + ".", first_screen=len(parts) > 1, **numbers)


def _steps(result: RunRecord, finding: Finding, link: Link) -> pd.DataFrame:
    rows = result.control_steps.dropna(subset="rho")
    rows = rows[(rows["target"] == finding.target) & (rows["predictor"] == link.predictor)]
    return rows[rows["lag"] == link.lag]


def without_controls(result: RunRecord, shown: list[Finding]) -> Iterator[Statement]:
    for finding in shown:
        if not finding.controlled or (link := plain_link(result, finding)) is None:
            continue
        if not finding.tested or pd.isna(link.p):
            outcome = "untested"
        elif link.significant:
            outcome = f"significant, {finding.direction(link)}"
        else:
            outcome = "not significant" + (" across targets" if link.p < ALPHA else "")
        text = f"For {finding.name} without controls: ρ {link}, {outcome}."
        yield say(_SIMPLER, text, **link.numbers)


def _beside(result: RunRecord) -> str:
    return next((kind for kind in _BESIDE if (result.rivals["kind"] == kind).any()), "centered")


def length(result: RunRecord) -> Iterator[Statement]:
    """A signed ρ would hide a curve, and pairs of opposite signs, so the share decides."""
    name, beside = length_of(result), _beside(result)
    rows = family_rows(result, name).query("lag == 0").dropna(subset="r2_length")
    others = _rivals(result, name, beside).query("lag == 0").set_index("predictor")["r2_length"]
    for model, pairs in result.pairs.groupby(group_names(result.pairs), sort=False):
        own = rows[rows["predictor"].isin(pairs["pair"])]
        if own.empty:
            continue
        share, rho = own["r2_length"].median(), own["rho"].median()
        text = f"{model}'s agreement mostly measures {result.unit} length, which explains "
        if share < _MOSTLY_LENGTH:
            text = f"In {model}, {result.unit} length explains "
        text += f"{share:.0%} of the {'median ' * (len(own) > 1)}pair's agreement (ρ {signed(rho)}"
        if pd.notna(left := others.reindex(own["predictor"]).median()):
            text += f"; {left:.0%} with {_BESIDE[beside]}"
        yield say(_SIMPLER, text + ").", r2_length=share, rho=rho, normalized_r2_length=left)


def features(result: RunRecord) -> Iterator[Statement]:
    for name in result.provenance.features:
        rows = family_rows(result, name)
        if plain := strongest(rows):
            partial = strongest(rows, "partial_") if controls_of(result, name) else None
            start = f"For {_name(result, name)}: strongest ρ {plain}"
            yield _with_partial("What agreement goes with", start, plain, partial)


def _with_partial(topic: str, start: str, plain: Link, partial: Link | None) -> Statement:
    if partial is None:
        return say(topic, f"{start}.", rho=plain.rho)
    numbers = {f"partial_{name}": value for name, value in partial.numbers.items()}
    return say(topic, f"{start}; under control, {partial}.", rho=plain.rho, **numbers)


def steps(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    if (link := _explained(result, finding)) is None:
        return
    if len(rows := _steps(result, finding, link)) > 1:
        first, *others = rows.itertuples()
        path = [f"{signed(row.rho)} ({_name(result, row.control)})" for row in others]
        if len(path) > _MOST_STEPS:
            path = [path[0], f"and in the end to {signed(others[-1].rho)}"]
        text = (
            f"As the controls are added, {link.name} against {finding.name} goes from "
            f"{signed(first.rho)} to {', '.join(path)}."
        )
        yield say(_SIMPLER, text, **{f"step_{row.step}": row.rho for row in (first, *others)})


def rivals(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    def under_control(rows: pd.DataFrame) -> Link | None:
        return strongest(rows, "partial_", finding.best["alpha"]) if finding.controlled else None

    rows = _rivals(result, finding.target, *_ROW_STATISTICS)
    names = [_ROW_STATISTICS[row.kind] + row.predictor for row in rows.itertuples()]
    rows = rows.assign(predictor=names)
    if rival := strongest(rows):
        ratio = abs(rival.rho) / max(family_rows(result, finding.target)["rho"].abs().max(), 1e-9)
        how = "about as strongly as" if ratio >= _AS_WELL else "less than"
        how = "more strongly than" if ratio > 1 / _AS_WELL else how
        size = f"ρ {signed(rival.rho)} ({rival.name})"
        start = f"One layer alone correlates {how} the best pair: {size}"
        yield _with_partial(_SIMPLER, start, rival, under_control(rows))
    rows = _rivals(result, finding.target, _beside(result))
    if other := strongest(rows):
        start = f"With {_BESIDE[_beside(result)]} the strongest ρ is {signed(other.rho)}"
        yield _with_partial(_SIMPLER, start, other, under_control(rows))


def _rivals(result: RunRecord, target: str, *kinds: str) -> pd.DataFrame:
    rows = result.rivals
    judged = {*judged_pairs(result), *result.layers["name"]} - set(reading_layers(result))
    return rows[
        (rows["target"] == target) & rows["kind"].isin(kinds) & rows["predictor"].isin(judged)
    ]


def _judged_groups(result: RunRecord) -> dict[str, int]:
    """Count the pairs of each model, and of each two models, that the conclusion speaks of."""
    pairs = result.pairs[result.pairs["pair"].isin(judged_pairs(result))]
    return group_names(pairs).value_counts(sort=False).to_dict()


def mean_agreement(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    """The index that needs no choice of pair. It never decides a single study."""
    rows = result.correlations.query("kind == 'mean'")
    for model, pairs in _judged_groups(result).items():
        own = rows[(rows["target"] == finding.target) & (rows["predictor"] == mean_name(model))]
        if pairs > 1 and (link := strongest(own, "partial_")):
            start = "Under control, the" if finding.controlled else "The"
            yield say(_ADDS, f"{start} mean over {model}'s pairs has ρ {link}.", **link.numbers)


def gains(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    rows = _judged(result, result.gains, finding)
    for _, row in rows.iterrows() if result.unit != "word" else ():
        numbers = row[["r2_controls", "r2_with_pair", "gain", "ci_low", "ci_high"]]
        before, after = (decimal(value, 3) for value in numbers[:2])
        gain, low, high = (signed(value, 3) for value in numbers[2:])
        verb = "improves" if row["ci_low"] > 0 else "is not shown to improve"
        text = (
            f"{group_name(row)} {verb} held-out prediction of {finding.name}: "
            f"R² goes from {before} to {after} (gain {gain}; {low} to {high})."
        )
        yield say(_ADDS, text, **numbers)
    labels = {(POSITIVE_CONTROL, POSITIVE_CONTROL): "surprisal, for comparison,"}
    for model, pairs in _judged_groups(result).items():
        labels[AGREEMENT, model] = f"{model}'s chosen pair" if pairs > 1 else model
        labels |= {(AGREEMENT, mean_name(model)): mean_name(model)} if pairs > 1 else {}
    for _, row in result.findings[result.findings["family"] != AGREEMENT].iterrows():
        labels[row["family"], row["model"]] = group_name(row)
    rows = result.gains.dropna(subset="delta_ll")
    rows = rows.assign(label=pd.MultiIndex.from_frame(rows[["family", "model"]]).map(labels.get))
    rows = rows[rows["target"] == finding.target].dropna(subset="label")
    if found := [
        f"{row.label} {per_thousand(row.delta_ll)} "
        f"({per_thousand(row.delta_ll_ci_low)} to {per_thousand(row.delta_ll_ci_high)})"
        for row in rows.itertuples()
    ]:
        text = (
            f"Held-out ΔLL of {finding.name}, in nats per 1,000 {result.unit}s: "
            f"{'; '.join(found)}. A range is for the true gain, so a held-out value can lie "
            "below it."
        )
        numbers = {f"delta_ll of {group_name(row)}": row["delta_ll"] for _, row in rows.iterrows()}
        yield say(_ADDS, text, **numbers)


def reliability(result: RunRecord, finding: Finding) -> Iterator[Statement]:
    rows = result.ceilings.dropna(subset="split_half")
    for row in rows[rows["target"] == finding.target].itertuples():
        who = "The 2 readers" if row.n_readers == 2 else f"Halves of the {row.n_readers:,} readers"
        on = f"{finding.name} (ρ {signed(row.split_half)})"
        text = f"{who} agree on {on}, which caps |ρ| at about {row.ceiling:.2f}"
        if pd.isna(row.ceiling):
            text = f"{who} do not agree on {on}, so there may be only noise to explain"
        elif finding.controlled and pd.notna(row.partial_ceiling):
            text += f", and at {row.partial_ceiling:.2f} under control"
        elif finding.controlled and pd.notna(row.partial_split_half):
            text += "; under control they do not, so only noise may be left"
        ceilings = {"ceiling": row.ceiling, "partial_ceiling": row.partial_ceiling}
        yield say(READING, text + ".", split_half=row.split_half, **ceilings)
