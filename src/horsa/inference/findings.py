"""What a study may conclude: for each target and model, a status, an interval and a bound.

Only the controlled max-statistic test decides. Everything that words a result starts from here.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from horsa.inference.design import Floats
from horsa.inference.inputs import Inputs
from horsa.inference.max_test import MaxTest
from horsa.inference.options import AnalysisOptions
from horsa.inference.ranked import complete_rows
from horsa.inference.resampling import FEWEST_ITEMS
from horsa.inference.targets import Target

ALPHA = 0.05
HOLDS, RULED_OUT, INCONCLUSIVE, UNTESTED = "holds", "ruled_out", "inconclusive", "untested"
#: A link that passes its test without a guard that it needs.
PROVISIONAL = "provisional"
CIRCULAR = "its pairs are made of reading times, so a link with reading would be circular"

Row = dict[str, Any]


def find(
    inputs: Inputs, targets: Sequence[Target], test: MaxTest, options: AnalysisOptions
) -> list[Row]:
    """Return the rows of `findings`. `test` is of `inputs.family()`, with `targets` first."""
    names = [target.name for target in targets]
    # A measure counts once, and its finding rests on the mean.
    judged = [k for k, name in enumerate(names) if inputs.items.variables[name].mean not in names]
    alpha = ALPHA / max(sum(_varies(targets[k].values) for k in judged), 1)
    p, (low, high) = test.p, test.interval(alpha)
    family = inputs.family()
    predictors = pd.Index([predictor.name for predictor in family])
    circular = inputs.circular_pairs()
    rows = []
    for column in judged:
        target = targets[column]
        for model, pairs in inputs.pairs_by_model().items():
            row: Row = {"target": target.name, "model": model, "alpha": alpha}
            own = np.flatnonzero(predictors.isin(pairs))
            rho, own_p = test.rho[own, column], p[own, column]
            passing = own_p < alpha
            best = int(np.nan_to_num(np.where(passing, 1, 0) + np.abs(rho), nan=-1).argmax())
            chosen = family[own[best]]
            used = complete_rows(~np.isnan(chosen.values), target, target.controls)
            row |= {"n": len(used), "signs_differ": bool((rho[passing] * rho[best] < 0).any())}
            if pairs[0] in circular:
                rows.append(row | {"status": UNTESTED, "reason": CIRCULAR, "signs_differ": False})
                continue
            if not np.isnan(rho[best]):
                row |= {"predictor": chosen.name, "lag": chosen.lag, "partial_rho": rho[best]}
            if reason := _why_untested(target, used, rho, own_p, alpha, options.resamples):
                rows.append(row | {"status": UNTESTED, "reason": reason})
                continue
            # A pair that could not be tested is not ruled out, unless nothing of it is left.
            ends = np.where(np.isnan(own_p), 1, np.maximum(-low, high)[own, column])
            bound = ends[~np.isnan(rho)].max()
            status = RULED_OUT if bound < options.equivalence else INCONCLUSIVE
            row |= {
                "status": HOLDS if passing.any() else status,
                "p": own_p[best],
                "ci_low": low[own[best], column],
                "ci_high": high[own[best], column],
                "bound": bound,
                "detectable": test.detectable(alpha, own, column),
            }
            rows.append(row)
    return rows


def _varies(values: Floats) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _why_untested(
    target: Target, used: np.ndarray, rho: Floats, p: Floats, alpha: float, resamples: int
) -> str | None:
    """Say why no pair could pass, whatever the data."""
    item, group = target.units.grouping.item, target.units.grouping.group
    if np.isnan(target.values).all():
        return "the target has no values"
    if not _varies(target.values):
        return "the target is constant"
    if (distinct := target.units.distinct(used)) < FEWEST_ITEMS:
        if distinct < len(used):
            return f"{distinct} distinct texts are too few to tell"
        if len(used) < np.count_nonzero(~np.isnan(target.values)):
            return f"only {len(used)} {item}s have all controls"
        return f"{len(used)} {item}s are too few to tell"
    if np.isnan(rho).all():
        return "the controls leave nothing to correlate"
    if not resamples:
        return "resampling was turned off (--resamples 0)"
    if 1 / (resamples + 1) >= alpha:
        return f"{resamples:,} resamples are too few for any test to pass (raise --resamples)"
    # Flipping no unit or every unit repeats the data, which puts a floor under p.
    if np.isnan(p).all() or 2.0 ** (1 - len(np.unique(target.units.labels[used]))) >= alpha:
        return f"the {item}s that have all controls lie in too few {group}s"
    return None
