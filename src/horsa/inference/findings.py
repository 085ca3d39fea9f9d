"""What a study may conclude: for each target, family and model, a status, an interval and a bound.

Only the controlled max-statistic test decides. Everything that words a result starts from here.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import scipy

from horsa.inference.correlation import Family
from horsa.inference.design import Floats
from horsa.inference.inputs import Group, Inputs
from horsa.inference.options import AnalysisOptions
from horsa.inference.ranked import Predictors, complete_rows
from horsa.inference.resampling import FEWEST_ITEMS
from horsa.inference.targets import Target
from horsa.inference.variance import standard_errors

ALPHA = 0.05
HOLDS, RULED_OUT, INCONCLUSIVE, UNTESTED = "holds", "ruled_out", "inconclusive", "untested"
#: A link that passes its test without a guard that it needs.
PROVISIONAL = "provisional"
CIRCULAR = "its pairs are made of reading times, so a link with reading would be circular"

Row = dict[str, Any]


def judged(inputs: Inputs, targets: Sequence[Target]) -> list[int]:
    """Return the targets that get findings. A measure counts once, and rests on its mean."""
    names = [target.name for target in targets]
    return [k for k, name in enumerate(names) if inputs.items.variables[name].mean not in names]


def shared_alpha(inputs: Inputs, targets: Sequence[Target]) -> float:
    measures = sum(_varies(targets[k].values) for k in judged(inputs, targets))
    return ALPHA / max(measures * len({group.family for group in inputs.groups}), 1)


def find(
    inputs: Inputs,
    targets: Sequence[Target],
    tested: Mapping[str, Family],
    ceilings: pd.DataFrame,
    options: AnalysisOptions,
) -> Iterator[Row]:
    """Yield the rows of `findings`. `targets` are the first of those that were tested on."""
    alpha = shared_alpha(inputs, targets)
    for column, group in product(judged(inputs, targets), inputs.groups):
        target, test, family = (
            targets[column],
            tested[group.family].test,
            tested[group.family].predictors,
        )
        row: Row = {
            "target": target.name,
            "family": group.family,
            "model": group.model,
            "alpha": alpha,
        }
        own = np.flatnonzero([predictor.name in group.names for predictor in family])
        rho, p = test.scores.rho[own, column], test.p[own, column]
        passing = p < alpha
        best = int(np.nan_to_num(np.where(passing, 1, 0) + np.abs(rho), nan=-1).argmax())
        chosen = family[own[best]]
        used = complete_rows(~np.isnan(chosen.values), target, target.controls)
        row |= {"n": len(used), "signs_differ": bool((rho[passing] * rho[best] < 0).any())}
        if group.names[0] in inputs.circular_pairs():
            yield row | {"status": UNTESTED, "reason": CIRCULAR, "signs_differ": False}
            continue
        if not np.isnan(rho[best]):
            row |= {"predictor": chosen.name, "lag": chosen.lag, "partial_rho": rho[best]}
        if reason := _why_untested(target, used, rho, p, alpha, options.resamples):
            yield row | {"status": UNTESTED, "reason": reason}
            continue
        observed = bound([family[k] for k in own.tolist()], target, rho)
        corrected = corrected_bound(observed, ceilings[ceilings["target"] == target.name])
        status = RULED_OUT if np.fmax(observed, corrected) < options.equivalence else INCONCLUSIVE
        if passing.any():
            reason = "; ".join(lacking_guards(inputs, target, group)) or None
            status = PROVISIONAL if reason else HOLDS
        low, high = (end[own[best], column] for end in test.interval(alpha))
        yield row | {
            "status": status,
            "reason": reason,
            "p": p[best],
            "ci_low": low,
            "ci_high": high,
            "bound": observed,
            "corrected_bound": corrected,
            "detectable": test.detectable(alpha, own, column),
        }


def bound(pairs: Predictors, target: Target, rho: Floats) -> float:
    """Return the size that every pair's two one-sided tests rule out.

    All must pass, so their number needs no correction (intersection-union; Berger, 1982).
    """
    error, df = (values[:, 0] for values in standard_errors(pairs, [target]))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = np.arctanh(np.abs(rho)) + scipy.stats.t.isf(ALPHA, df) * error / (1 - rho**2)
    # A pair that could not be tested is not ruled out, unless nothing of it is left.
    return float(np.nan_to_num(np.tanh(z), nan=1)[~np.isnan(rho)].max())


def corrected_bound(bound: float, ceiling: pd.DataFrame) -> float:
    """Return the bound for times without noise, given the target's row of `ceilings` if any."""
    if ceiling["partial_split_half"].isna().all():
        return np.nan
    # Where halves of the readers do not agree there is no ceiling, and noise rules nothing out.
    return float(np.fmin(bound / ceiling["partial_ceiling"].item(), 1))


def _varies(values: Floats) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _why_untested(
    target: Target, used: np.ndarray, rho: Floats, p: Floats, alpha: float, resamples: int
) -> str | None:
    """Say why no pair could pass, whatever the data."""
    item, group = target.clusters.grouping.item, target.clusters.grouping.group
    if np.isnan(target.values).all():
        return "the target has no values"
    if not _varies(target.values):
        return "the target is constant"
    if (distinct := target.clusters.distinct(used)) < FEWEST_ITEMS:
        if distinct < len(used):
            return f"{distinct} distinct {target.clusters.grouping.stimulus}s are too few to tell"
        if len(used) < np.count_nonzero(~np.isnan(target.values)):
            return f"only {len(used)} {item}s have all controls"
        return f"{len(used)} {item}s are too few to tell"
    if np.isnan(rho).all():
        return "the controls leave nothing to correlate"
    if not resamples:
        return "resampling was turned off"
    if 1 / (resamples + 1) >= alpha:
        return f"{resamples:,} resamples are too few for any test to pass"
    # Flipping no cluster or every cluster repeats the data, which puts a floor under p.
    if np.isnan(p).all() or 2.0 ** (1 - len(np.unique(target.clusters.labels[used]))) >= alpha:
        return f"the {item}s that have all controls lie in too few {group}s"
    return None


_UNSHARED = "the test does not allow for the references that all items share"


def lacking_guards(inputs: Inputs, target: Target, group: Group) -> list[str]:
    """Say why a link between a group of predictors and a target could only be provisional."""
    items, reasons = inputs.sample.items, []
    pairs = inputs.pairs[inputs.pairs["pair"].isin(group.names)]
    if items.variables[target.name].needs_guards:
        held = {group.family, *(control.name for control in target.controls)}
        reasons += [
            f"{guard} is not controlled"
            for name, guard in items.guards.items()
            if name not in held and not _is_constant(items.table.get(name))
        ]
        labels = dict.fromkeys([*pairs["model_a"], *pairs["model_b"]])
        reasons += [
            f"{label} has seen later words, which the reader has not"
            for label in labels
            if label in inputs.seeing_ahead
        ]
    return reasons + [_UNSHARED] * (inputs.reference_folds.empty and not pairs.empty)


def _is_constant(column: pd.Series | None) -> bool:
    return column is not None and column.nunique() == 1
