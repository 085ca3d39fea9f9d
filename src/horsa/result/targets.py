"""The targets of a result: their order and names, their threshold, and the pairs judged on them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from horsa.data.variables import LENGTH
from horsa.inference.findings import ALPHA
from horsa.inference.options import AGREEMENT
from horsa.inference.sample import lagged
from horsa.result.run import RunRecord

_LONGEST_NAME = 20


def length_of(result: RunRecord) -> str:
    """Name the column of the items' own length; "" for items without text."""
    return LENGTH.get(result.unit, "")


def all_targets(result: RunRecord) -> list[str]:
    """List every target that has correlations, the main one first."""
    present = list(result.correlations["target"].unique())
    chosen = [target for target in result.provenance.analysis.targets if target in present]
    return list(dict.fromkeys([*chosen, *present]))


def main_targets(result: RunRecord) -> list[str]:
    """List the reading measures and chosen targets or, if there are none, the features."""
    targets = all_targets(result)
    chosen = [target for target in targets if target in result.provenance.analysis.targets]
    return chosen or [target for target in targets if target != length_of(result)] or targets


def first_defined(result: RunRecord, targets: list[str]) -> str:
    """Return the first of some targets that has any correlation defined, if one has."""
    defined = set(result.correlations.dropna(subset="rho")["target"])
    return next((target for target in targets if target in defined), targets[0])


def first_target(result: RunRecord) -> str:
    return first_defined(result, main_targets(result))


def values_of(result: RunRecord, target: str) -> np.ndarray:
    """Return a target's value for every item. The target may be a lag of a column."""
    items, lags = result.items, range(result.provenance.analysis.spillover + 1)
    name, lag = next((name, lag) for lag in lags for name in items if lagged(name, lag) == target)
    return items[name].astype("Float64").shift(lag).to_numpy(float, na_value=np.nan)


def controls_of(result: RunRecord, target: str) -> list[str]:
    return list(result.provenance.analysis.controls.get(target, ()))


def split_form(result: RunRecord, column: str) -> tuple[str, str]:
    """Return a column's name in prose, and "per word", "summed" or "" if it has one form only."""
    variable = result.provenance.variables[column]
    return variable.label, {"mean": "per word", "sum": "summed", None: ""}[variable.form]


def targets_in_twos(result: RunRecord) -> Iterator[tuple[str, list[str]]]:
    """Yield the main targets of one form, two at a time: what fits a page or 80 columns."""
    for form in ("per word", "summed", ""):
        targets = [name for name in main_targets(result) if split_form(result, name)[1] == form]
        for start in range(0, len(targets), 2):
            yield form, targets[start : start + 2]


def prose_name(result: RunRecord, column: str) -> str:
    return ", ".join(filter(None, split_form(result, column)))


def unit_of(result: RunRecord, column: str) -> str:
    variable = result.provenance.variables[column]
    per = {"mean": " per word", "sum": " per sentence", None: ""}[variable.form]
    return variable.unit + per if variable.duration else variable.unit


def name_with_unit(result: RunRecord, column: str) -> str:
    """Name a column as an axis does: "total fixation (ms per word)"."""
    name, unit = prose_name(result, column), unit_of(result, column)
    if is_duration(result, column):  # whose unit tells the form
        name = split_form(result, column)[0]
    return f"{name} ({unit})" if unit else name


def is_duration(result: RunRecord, target: str) -> bool:
    return result.provenance.variables[target].duration


def sign_meaning(result: RunRecord, target: str) -> str:
    """Say what a negative correlation of agreement with `target` stands for."""
    if is_duration(result, target):
        return "lower agreement, longer reading"
    name = split_form(result, target)[0]
    # This goes under a figure's title, which gives a long name in full.
    return f"lower agreement, higher {name if len(name) <= _LONGEST_NAME else 'value'}"


def control_labels(result: RunRecord, targets: list[str]) -> list[str]:
    """Name the controls of some targets in prose, each with its lags."""
    names = dict.fromkeys(name for target in targets for name in controls_of(result, target))
    spillover = result.provenance.analysis.spillover
    lags = {name: [lagged(name, lag) for lag in range(1, spillover + 1)] for name in names}
    spilling = [name for name in names if spillover and all(lag in names for lag in lags[name])]
    covered = {lag for name in spilling for lag in lags[name]}
    suffix = f" (lags 0 to {spillover})"
    return [
        prose_name(result, name) + suffix * (name in spilling)
        for name in names
        if name not in covered
    ]


def describe_controls(result: RunRecord, targets: list[str]) -> str:
    """Name the controls of some targets in one sentence."""
    if not (listed := ", ".join(control_labels(result, targets))):
        return "No controls were used."
    return f"Controlled: partial ρ given {listed} (no variable is its own control)."


def threshold(result: RunRecord) -> float:
    """Return the findings' alpha: the one level for a corrected p-value, wherever it is shown."""
    return float(next(iter(result.findings["alpha"].dropna()), ALPHA))


def sharing_alpha(result: RunRecord) -> str:
    """Say what 0.05 is divided among, as in "2 measures and 3 families"; empty if nothing."""
    families = max(result.findings["family"].nunique(), 1)
    counts = {"measures": round(ALPHA / threshold(result) / families), "families": families}
    return " and ".join(f"{count} {name}" for name, count in counts.items() if count > 1)


def describe_threshold(result: RunRecord) -> str:
    """Write the threshold with its reason, as in "0.025 (0.05 divided among 2 measures)"."""
    among = sharing_alpha(result)
    return f"{threshold(result):.3g}" + f" ({ALPHA} divided among {among})" * bool(among)


def reading_layers(result: RunRecord) -> list[str]:
    """List the representations made of reading times, which would predict them trivially."""
    models = result.provenance.models
    labels = [label for label, model in models.items() if model.circular]
    return list(result.layers.loc[result.layers["model"].isin(labels), "name"])


def judged_pairs(result: RunRecord) -> list[str]:
    pairs, circular = result.pairs, reading_layers(result)
    if pairs.empty:
        return []
    return list(
        pairs.loc[~(pairs["name_a"].isin(circular) | pairs["name_b"].isin(circular)), "pair"]
    )


def judged_names(result: RunRecord, family: str = AGREEMENT) -> list[str]:
    if family == AGREEMENT:
        return judged_pairs(result)
    return [name for group in result.groups if group.family == family for name in group.names]


def family_rows(result: RunRecord, target: str, family: str = AGREEMENT) -> pd.DataFrame:
    """Return a target's rows of `correlations` for the pairs, or for another family."""
    rows = result.correlations
    return rows[(rows["target"] == target) & rows["predictor"].isin(judged_names(result, family))]
