"""Each model's gain over the controls, and the same questions asked of its baselines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from horsa.inference.checks.gain import Gain, cross_validate
from horsa.inference.correlation import Family, correlate, with_length
from horsa.inference.inputs import Baseline, Inputs, mean_name
from horsa.inference.resampling import Resampling
from horsa.inference.targets import Target

Row = dict[str, Any]
#: By the group of pairs, or the one predictor, and by the target.
Gains = Mapping[tuple[str, str], Gain]

#: The feature that is known to predict reading, and so shows what a real gain looks like.
POSITIVE_CONTROL = "surprisal"

_OF_BEST = ("lag", "rho", "p_maxstat", "ci_low", "ci_high")


def held_out_gains(
    inputs: Inputs, targets: Sequence[Target], main: Family, means: Family, resampling: Resampling
) -> Gains:
    """Cross-validate each group's best pair, and surprisal; for words, each group's mean too."""
    groups = inputs.pairs_by_model()
    rows = [(model, main, set(names)) for model, names in groups.items()]
    if inputs.items.unit == "word":
        rows += [(name, means, {name}) for name in map(mean_name, groups)]
    gains = {}
    for model, family, names in [*rows, (POSITIVE_CONTROL, main, {POSITIVE_CONTROL})]:
        candidates = [predictor for predictor in family.predictors if predictor.name in names]
        own = {predictor.column for predictor in candidates}
        for target in (target for target in targets if target.name not in own):
            others = tuple(control for control in target.controls if control.name not in own)
            without, critical = replace(target, controls=others), family.critical[target.name]
            gains[model, target.name] = cross_validate(candidates, without, resampling, critical)
    return {key: gain for key, gain in gains.items() if gain}


def baseline_rows(
    baseline: Baseline,
    targets: Sequence[Target],
    length: Target,
    model_gains: Gains,
    resampling: Resampling,
    alpha: float,
) -> Iterator[Row]:
    """Yield, for each target, the baseline's own best pairs, its gain and the model's advantage."""
    pairs = baseline.pairs
    (family,) = correlate([pairs], targets, resampling, alpha)
    table = with_length(family, length)
    for target in targets:
        rows = table[table["target"] == target.name]
        plain, partial = _best(rows, ""), _best(rows, "partial_")
        gain = cross_validate(pairs, target, resampling, family.critical[target.name])
        yield {
            "model": baseline.model,
            "baseline": baseline.kind,
            "seed": baseline.seed,
            "target": target.name,
            "n": rows["n"].max(),
            **plain,
            **{f"partial_{name}": value for name, value in partial.items()},
            **_compare(model_gains.get((baseline.model, target.name)), gain),
        }


def _best(rows: pd.DataFrame, prefix: str) -> Row:
    if rows[prefix + "rho"].isna().all():
        return {}
    best = rows.loc[rows[prefix + "rho"].abs().idxmax()]
    values = {name: best.get(prefix + name, best[name]) for name in ("n", *_OF_BEST)}
    return {"pair": best["predictor"], "rho_length": best["rho_length"], **values}


def _compare(model: Gain | None, baseline: Gain | None) -> Row:
    row: Row = {"model_beats_baseline": False}
    if baseline:
        row |= {"gain": baseline.gain, "gain_ci_low": baseline.ci_low}
        row |= {"gain_ci_high": baseline.ci_high}
    if baseline and model:
        least = model.ci_low - baseline.ci_high
        row |= {
            "advantage": model.gain - baseline.gain,
            "advantage_ci_low": least,
            "advantage_ci_high": model.ci_high - baseline.ci_low,
            "model_beats_baseline": bool(np.greater(least, 0)),
        }
    return row
