"""What must be in place before a link that passes its test may be called a finding."""

import pandas as pd

from horsa.inference.inputs import Inputs, group_names
from horsa.inference.targets import Target

_UNSHARED = "the test does not allow for the references that all items share"


def lacking_guards(inputs: Inputs, target: Target, model: str) -> list[str]:
    """Say why a link between a group of pairs and a target could only be provisional."""
    items, reasons = inputs.sample.items, []
    if items.variables[target.name].duration:
        held = {control.name for control in target.controls}
        guards = {items.length: "length", "log_frequency": "frequency", "surprisal": "surprisal"}
        reasons += [
            f"{guard} is not controlled"
            for name, guard in guards.items()
            if name not in held and not _is_constant(items.table.get(name))
        ]
        pairs = inputs.pairs[group_names(inputs.pairs) == model]
        labels = dict.fromkeys([*pairs["model_a"], *pairs["model_b"]])
        reasons += [
            f"{label} has seen later words, which the reader has not"
            for label in labels
            if label in inputs.seeing_ahead
        ]
    return reasons + [_UNSHARED] * inputs.reference_folds.empty


def _is_constant(column: pd.Series | None) -> bool:
    return column is not None and column.nunique() == 1
