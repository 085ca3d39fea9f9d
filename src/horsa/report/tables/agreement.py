"""The tables `profile` and `disagreements`, for the CSV files and for JSON."""

import pandas as pd

from horsa.inference.inputs import group_names
from horsa.result.disagreements import disagreements, pairs_between, profile
from horsa.result.run import RunRecord

_IN_A_FILE = 100


def compared_models(result: RunRecord) -> dict[str, tuple[str, str]]:
    """Name each two models that were compared or, if none were, each model with itself."""
    pairs = result.pairs
    between = pairs[pairs["model_a"] != pairs["model_b"]]
    pairs = between if len(between) else pairs
    sides = zip(pairs["model_a"], pairs["model_b"], strict=True)
    return dict(zip(group_names(pairs), sides, strict=True))


def agreement_tables(result: RunRecord, n: int = _IN_A_FILE) -> dict[str, pd.DataFrame]:
    """Return the profile, and the `n` items of most disagreement for each of `compared_models`."""
    if result.pairs.empty:
        return {}
    lowest = {
        group: disagreements(result, pairs_between(result, *sides), n=n, adjust=True)
        for group, sides in compared_models(result).items()
    }
    stacked = pd.concat(lowest, names=["model", None]).reset_index(level="model")
    return {"profile": profile(result), "disagreements": stacked.reset_index(drop=True)}
