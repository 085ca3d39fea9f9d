"""What else could explain a link, and how far it can be trusted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import scipy

from horsa.data.variables import POSITIVE_CONTROL, tie_rounding
from horsa.inference.correlation import Family, correlate, estimate, with_length
from horsa.inference.design import Floats
from horsa.inference.gain import Gain, cross_validate
from horsa.inference.inputs import Baseline, Group, Inputs, Readings, mean_name
from horsa.inference.options import AGREEMENT
from horsa.inference.ranked import Predictor, Predictors
from horsa.inference.resampling import Resampling
from horsa.inference.sample import lagged
from horsa.inference.targets import Target, beyond_values

Row = dict[str, Any]
#: By the family, the group's model or the one predictor, and the target.
Gains = Mapping[tuple[str, str, str], Gain]

_OF_BEST = ("lag", "rho", "p_maxstat", "ci_low", "ci_high")


def held_out_gains(
    inputs: Inputs,
    targets: Sequence[Target],
    tested: Mapping[str, Family],
    means: Family,
    resampling: Resampling,
) -> Gains:
    """Cross-validate each group's best predictor, surprisal, each layer and each judged mean."""
    rows = [(group, tested[group.family]) for group in inputs.groups]
    for group, family in list(rows):
        if group.family == AGREEMENT and inputs.sample.judges_means:
            rows.append((Group(AGREEMENT, name := mean_name(group.model), [name]), means))
        elif group.family != AGREEMENT and len(group.names) > 1:
            rows += [(Group(group.family, name, [name]), family) for name in group.names]
    rows.append((Group(POSITIVE_CONTROL, POSITIVE_CONTROL, [POSITIVE_CONTROL]), tested[AGREEMENT]))
    gains = {}
    for (group, family), target in product(rows, targets):
        candidates = [predictor for predictor in family.predictors if predictor.name in group.names]
        given = gained_on(target, group.family, candidates)
        if given and (
            gain := cross_validate(candidates, given, resampling, family.critical[target.name])
        ):
            gains[group.family, group.model, target.name] = gain
    return gains


def gained_on(target: Target, family: str, candidates: Predictors) -> Target | None:
    """Return a target with the controls that some predictors must improve on; None for itself."""
    own = {predictor.column for predictor in candidates}
    if target.name in own:
        return None
    target = replace(target, controls=tuple(c for c in target.controls if c.name not in own))
    surprisals = {lagged(POSITIVE_CONTROL, predictor.lag) for predictor in candidates}
    return target if family == AGREEMENT else beyond_values(target, surprisals)


def baseline_rows(
    baseline: Baseline,
    targets: Sequence[Target],
    length: Target | None,
    model_gains: Gains,
    resampling: Resampling,
    alpha: float,
) -> Iterator[Row]:
    """Yield, for each target, the baseline's own best, its gain and the model's advantage."""
    predictors, group = baseline.predictors, baseline.group
    (family,) = correlate([predictors], targets, resampling, alpha)
    table = with_length(family, length)
    for target in targets:
        rows = table[table["target"] == target.name]
        plain, partial = _best(rows, ""), _best(rows, "partial_")
        given = gained_on(target, group.family, predictors)
        critical = family.critical[target.name]
        gain = cross_validate(predictors, given, resampling, critical) if given else None
        yield {
            "family": group.family,
            "model": group.model,
            "baseline": baseline.kind,
            "seed": baseline.seed,
            "target": target.name,
            "n": rows["n"].max(),
            **plain,
            **{f"partial_{name}": value for name, value in partial.items()},
            **_compare(model_gains.get((group.family, group.model, target.name)), gain),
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
        row |= {"delta_ll": baseline.delta_ll, "per_sd": baseline.per_sd}
    if baseline and model:
        least = model.ci_low - baseline.ci_high
        row |= {
            "advantage": model.gain - baseline.gain,
            "advantage_ci_low": least,
            "advantage_ci_high": model.ci_high - baseline.ci_low,
            "model_beats_baseline": bool(np.greater(least, 0)),
        }
    return row


_STRONGEST = 3


def control_steps(
    predictors: Predictors, targets: Sequence[Target], correlations: pd.DataFrame
) -> Iterator[dict[str, Any]]:
    """Yield rows for each target's three strongest predictors, and its strongest under control."""
    by_key = {(predictor.name, predictor.lag): predictor for predictor in predictors}
    own = correlations[correlations["predictor"].isin([name for name, _ in by_key])]
    own = own.set_index(["predictor", "lag"])
    for target in targets:
        size = own.loc[own["target"] == target.name, ["rho", "partial_rho"]].abs()
        keys = [
            *size["rho"].dropna().nlargest(_STRONGEST).index,
            *size["partial_rho"].dropna().nlargest(1).index,
        ]
        chosen = [by_key[key] for key in dict.fromkeys(keys)]
        added = ["none", *(control.name for control in target.controls)]
        stages = [replace(target, controls=target.controls[:step]) for step in range(len(added))]
        found = estimate(chosen, stages)
        for row, predictor in enumerate(chosen):
            for step, control in enumerate(added):
                yield {
                    "predictor": predictor.name,
                    "lag": predictor.lag,
                    "target": target.name,
                    "step": step,
                    "control": control,
                    "n": found.n[row, step],
                    "rho": found.rho[row, step],
                }


def ceiling_row(
    readings: Readings | None, target: Target, resampling: Resampling
) -> dict[str, Any] | None:
    """Return a target's reliability, raw and controlled, if several readers have it."""
    if readings is None:
        return None
    items, readers, values = readings.items, readings.readers, readings.values

    def means(half: np.ndarray) -> Floats:
        counts = np.bincount(items[half], minlength=len(target.values))
        sums = np.bincount(items[half], values[half], minlength=len(target.values))
        return tie_rounding(sums / np.where(counts > 0, counts, np.nan))

    def split_half(in_first: np.ndarray) -> tuple[float, float, int]:
        first, second = means(in_first[readers]), means(~in_first[readers])
        controlled = replace(target, values=second)
        plain, partial = (
            estimate([Predictor("first half", replace(one, values=first).explained)], [one])
            for one in (replace(controlled, controls=()), controlled)
        )
        return plain.rho.item(), partial.rho.item(), plain.n.item()

    splits = resampling.map(split_half, resampling.halves(readings.count))
    plain, partial, n = pd.DataFrame(list(splits)).mean()
    return {
        "target": target.name,
        "n_readers": readings.count,
        "n": round(n),
        **_spearman_brown(plain),
        **{f"partial_{name}": value for name, value in _spearman_brown(partial).items()},
    }


def _spearman_brown(split_half: float) -> dict[str, float]:
    # Halves that do not agree at all give no reliability, rather than a negative one.
    reliability = 2 * split_half / (1 + split_half) if split_half > 0 else np.nan
    return {"split_half": split_half, "reliability": reliability, "ceiling": np.sqrt(reliability)}


GROUPS = ("low", "middle", "high", "out")


def layer_group(layer_a: int, layer_b: int, depth: int) -> str | None:
    """Return a pair's group, or None for close layers in different thirds of the model.

    >>> [layer_group(a, b, 24) for a, b in [(1, 8), (9, 16), (17, 18), (1, 9), (8, 9)]]
    ['low', 'middle', 'high', 'out', None]
    """
    if 3 * abs(layer_a - layer_b) >= depth:
        return "out"
    third_a, third_b = (max(math.ceil(3 * layer / depth), 1) for layer in (layer_a, layer_b))
    return GROUPS[third_a - 1] if third_a == third_b else None


def layer_anova(
    correlations: pd.DataFrame, pairs: pd.DataFrame, layers: pd.DataFrame, *, ungrouped: str
) -> tuple[list[Row], list[Row]]:
    """Return the paper's ANOVA of pairs by layer group and adjacency, and its groups.

    Only a model with a depth has one. Pairs share layers, so the p-values are descriptive.
    """
    depth = dict(layers.dropna(subset="depth")[["model", "depth"]].to_numpy())
    pairs = pairs[pairs["model_a"].isin(depth)]
    within = correlations[(correlations["kind"] == "within") & correlations["rho"].notna()]
    if within.empty or pairs.empty:
        return [], []
    groups = [
        layer_group(a, b, depth[model]) or ("out" if ungrouped == "out" else None)
        for a, b, model in zip(pairs["layer_a"], pairs["layer_b"], pairs["model_a"], strict=True)
    ]
    factors = pd.DataFrame(
        {
            "predictor": pairs["pair"],
            "model": pairs["model_a"],
            "group": groups,
            "adjacent": (pairs["layer_a"] - pairs["layer_b"]).abs() == 1,
        }
    )
    terms: list[Row] = []
    means: list[Row] = []
    for (model, target), rows in within.merge(factors).groupby(["model", "target"], sort=False):
        key = {"model": model, "target": target}
        grouped = rows.dropna(subset="group")
        counts = {"n_pairs": len(grouped), "n_omitted": len(rows) - len(grouped)}
        terms += [key | term | counts for term in _type_two(grouped)]
        means += [key | group for group in _describe(grouped)]
    return terms, means


def _describe(rows: pd.DataFrame) -> Iterator[Row]:
    for group in GROUPS:
        members = rows[rows["group"] == group]
        if len(members):
            yield {
                "group": group,
                "n_pairs": len(members),
                "mean": members["rho"].mean(),
                "sd": members["rho"].std(),
                "partial_mean": members["partial_rho"].mean(),
                "partial_sd": members["partial_rho"].std(),
            }


def _type_two(rows: pd.DataFrame) -> Iterator[Row]:
    """Test each term against the model without it. Empty cells cost no degrees of freedom."""
    if rows["group"].nunique() < 2:
        return
    rho = rows["rho"].to_numpy()
    group = pd.get_dummies(rows["group"]).to_numpy(float)
    adjacent = rows[["adjacent"]].to_numpy(float)

    def fit(*columns: np.ndarray) -> tuple[float, int]:
        design = np.hstack([np.ones_like(adjacent), *columns])
        weights, _, rank, _ = np.linalg.lstsq(design, rho, rcond=1e-10)
        return float(np.sum((rho - design @ weights) ** 2)), len(rho) - int(rank)

    additive, full = fit(group, adjacent), fit(group, adjacent, group * adjacent)
    error, error_df = full
    if error_df == 0:
        return
    comparisons = {
        "group": (fit(adjacent), additive),
        "adjacency": (fit(group), additive),
        "group:adjacency": (additive, full),
    }
    for term, (without, including) in comparisons.items():
        df = without[1] - including[1]
        sum_sq = max(without[0] - including[0], 0.0) if df else np.nan
        ratio = (sum_sq / df) / (error / error_df) if df and error > 1e-20 else np.nan
        p = scipy.stats.f.sf(ratio, df, error_df)
        yield {"term": term, "sum_sq": sum_sq, "df": df, "F": ratio, "p": p}
    yield {"term": "residual", "sum_sq": error, "df": error_df}
