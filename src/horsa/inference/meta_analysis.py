"""From the effects of several corpora to the tables of their comparison."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy

from horsa.inference.dependence import Dependence
from horsa.inference.findings import (
    ALPHA,
    HOLDS,
    INCONCLUSIVE,
    PROVISIONAL,
    RULED_OUT,
    UNTESTED,
    Row,
)
from horsa.inference.max_test import POWER
from horsa.inference.pooling import (
    Effects,
    Estimate,
    common_effect,
    heterogeneity,
    holm,
    holm_level,
    random_effects,
    weighted_mean,
)
from horsa.inference.tables import COLUMNS as RESULT_COLUMNS
from horsa.inference.tables import with_columns

COMMON, RANDOM = "common", "random"
#: The values of `kind`. A column is a readout's or the items'. A feature has no model or family.
PAIR, MEAN, COLUMN, FEATURE = "pair", "mean", "column", "feature"

_KEYS = {"target": "str", "model": "str", "predictor": "str", "lag": "int64", "kind": "str"}
_FAMILY = {"family": "str"}
_GROUP = ["target", "family", "model"]
#: What `gains` pools.
SIZES = ("delta_ll", "per_sd")


def _numbers(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "float64")


COLUMNS: Mapping[str, Mapping[str, str]] = {
    # `measure` is the corpus's own column for the target, and `ceiling` its partial noise ceiling.
    "effects": {
        "corpus": "str",
        **_KEYS,
        "measure": "str",
        "n": "int64",
        **_numbers("partial_rho", "fisher_z", "se", "df", "ceiling"),
        **_FAMILY,
    },
    "pooled": {
        **_KEYS,
        "method": "str",
        "k": "int64",
        "n": "int64",
        **_numbers("rho", "ci_low", "ci_high", "p", "p_holm", "fisher_z", "se", "df"),
        **_numbers("tau2", "q", "p_q", "i2"),
        **_FAMILY,
    },
    "transfer": {
        "corpus": "str",
        "target": "str",
        "model": "str",
        "predictor": "str",
        "lag": "int64",
        "n": "int64",
        **_numbers("rho_elsewhere", "partial_rho", "ci_low", "ci_high", "p"),
        "same_sign": "bool",
        **_FAMILY,
    },
    "findings": {**RESULT_COLUMNS["findings"], "k": "int64"},
    # The common effect of each predictor under a baseline, over the corpora in which that ran.
    "baselines": {
        "baseline": "str",
        **_KEYS,
        "k": "int64",
        "n": "int64",
        **_numbers("rho", "ci_low", "ci_high", "p", "fisher_z", "se", "df"),
        **_FAMILY,
    },
    # For each finding and for surprisal: a row per corpus, and one per `method`. `predictor` is the
    # finding's, and has the `per_sd`. `baseline` is empty for the model itself.
    "gains": {
        **dict.fromkeys([*_GROUP, "baseline", "predictor", "corpus", "method"], "str"),
        "k": "int64",
        "n": "int64",
        **_numbers(*(size + end for size in SIZES for end in ("", "_se", "_ci_low", "_ci_high"))),
    },
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """Rows of `effects`, corpus by corpus, and how their errors depend on one another."""

    effects: pd.DataFrame
    dependence: Dependence

    @cached_property
    def usable(self) -> pd.DataFrame:
        """Those with a standard error. The index and `code` are their places in `dependence`."""
        effects = typed("effects", self.effects)
        return effects.assign(code=pd.factorize(effects["corpus"])[0]).dropna(subset="se")


def synthesize(
    evidence: Evidence, equivalence: float, baselines: Mapping[str, Evidence]
) -> dict[str, pd.DataFrame]:
    """Return every table of a comparison. The effects list their lacking guards under `lacks`."""
    pooled = pool(evidence)
    return {
        "effects": typed("effects", evidence.effects),
        "pooled": pooled,
        "transfer": transfer(evidence),
        "findings": typed("findings", _findings(evidence.effects, pooled, equivalence)),
        "baselines": typed("baselines", _baselines(baselines)),
    }


def estimate_of(rows: pd.DataFrame) -> Estimate:
    """Take rows of `effects` or `pooled` as estimates."""
    return Estimate(*(rows[name].to_numpy() for name in ("fisher_z", "se", "df")))


def typed(name: str, rows: pd.DataFrame | Iterable[Row]) -> pd.DataFrame:
    return with_columns(rows, COLUMNS[name])


def _by_corpora(
    effects: pd.DataFrame, dependence: Dependence, fewest: int
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame, Effects]]:
    """Yield the predictors that the same number of corpora have, their rows, and their effects."""
    groups = effects.groupby(["target", "predictor", "lag"], sort=False)
    effects = effects.assign(
        place=groups.ngroup(), k=groups["n"].transform("size"), n=groups["n"].transform("sum")
    )
    for k, rows in effects[effects["k"] >= fewest].sort_values("place", kind="stable").groupby("k"):
        columns = rows.index, rows["code"], rows["fisher_z"], rows["se"], rows["df"]
        places, codes, z, se, df = (column.to_numpy().reshape(-1, k).T for column in columns)
        # Each of two corpora estimates their correlation in its own clusters.
        correlation = dependence.correlation[places[:, np.newaxis], codes]
        correlation = (correlation + correlation.swapaxes(0, 1)) / 2
        overlap = dependence.overlap[codes[:, np.newaxis], codes]
        keys = rows.iloc[::k][[*_KEYS, *_FAMILY, "place", "k", "n"]]
        yield keys, rows, Effects(z, se, df, correlation, overlap)


def _described(one: Estimate) -> dict[str, Any]:
    low, high = one.interval(ALPHA)
    scale = {"fisher_z": one.z, "se": one.se, "df": one.df}
    return {"rho": np.tanh(one.z), "ci_low": low, "ci_high": high, "p": one.p, **scale}


def pool(evidence: Evidence) -> pd.DataFrame:
    parts = []
    for keys, _, corpora in _by_corpora(evidence.usable, evidence.dependence, fewest=2):
        common, (random, tau2) = common_effect(corpora), random_effects(corpora)
        keys = keys.assign(**heterogeneity(corpora, common))
        parts.append(keys.assign(method=COMMON, **_described(common)))
        parts.append(keys.assign(method=RANDOM, tau2=tau2, **_described(random)))
    if not parts:
        return typed("pooled", ())
    pooled = typed("pooled", pd.concat(parts).sort_values(["place", "method"]))
    deciding = pooled["method"] == COMMON
    pooled.loc[deciding, "p_holm"] = holm(pooled.loc[deciding, "p"].to_numpy())
    return pooled


def _baselines(baselines: Mapping[str, Evidence]) -> Iterator[Row]:
    for kind, evidence in baselines.items():
        for keys, _, corpora in _by_corpora(evidence.usable, evidence.dependence, fewest=1):
            pooled = keys.assign(baseline=kind, **_described(common_effect(corpora)))
            yield from pooled.to_dict("records")


def pool_gains(evidence: Evidence, gains: pd.DataFrame) -> Iterator[Row]:
    """Yield each corpus's row of `gains`, and pool them. Their errors covary as those of ρ do.

    A small ΔLL has a small standard error, so inverse variances would pull the mean towards 0.
    The common value weights corpora by their items instead.
    """
    effects = evidence.usable.query("lag == 0").drop(columns=["family", "model", "n"])
    joined = effects.reset_index().merge(gains, on=["corpus", "target", "predictor"])
    for _, rows in joined.set_index("index").groupby(_GROUP, sort=False):
        found: dict[str, Row] = {COMMON: {}, RANDOM: {}}
        for size in SIZES:
            error = rows[f"{size}_se"]
            margin = Estimate(*(rows[size], error, rows["df"])).margin(ALPHA)
            rows = rows.assign(**_with_ends(size, rows[size], error, margin))
            unit = error.median()  # REML's search is for values near 1
            own = rows.assign(fisher_z=rows[size] / unit, se=error / unit)[error > 0]
            for keys, _, corpora in _by_corpora(own, evidence.dependence, fewest=1):
                means = {COMMON: weighted_mean(corpora, own[["n"]].to_numpy())}
                means |= {RANDOM: random_effects(corpora)[0]} if len(own) > 1 else {}
                for method, one in means.items():
                    values = (unit * value.item() for value in (one.z, one.se, one.margin(ALPHA)))
                    found[method] |= {**keys.iloc[0], **_with_ends(size, *values)}
        yield from rows.assign(k=1).to_dict("records")
        yield from (row | {"method": method} for method, row in found.items() if row)


def _with_ends(name: str, value: Any, error: Any, margin: Any) -> Row:
    ends = {f"{name}_ci_low": value - margin, f"{name}_ci_high": value + margin}
    return {name: value, f"{name}_se": error, **ends}


def transfer(evidence: Evidence) -> pd.DataFrame:
    """Choose a pair without a corpus, so that its test on that corpus needs no correction."""
    return typed("transfer", _transferred(evidence))


def _transferred(evidence: Evidence) -> Iterator[Row]:
    usable, dependence = evidence.usable, evidence.dependence
    pairs = usable[usable["kind"].isin([PAIR, COLUMN])]
    for code, own in pairs.groupby("code"):
        others = []
        for keys, rows, corpora in _by_corpora(pairs[pairs["code"] != code], dependence, fewest=1):
            one = common_effect(corpora)
            each = dependence.correlation[rows.index, code].reshape(len(keys), -1).T
            shared = np.sum(each * corpora.weights * corpora.se, axis=0) / one.se
            found = {"rho_elsewhere": np.tanh(one.z), "t": one.z / one.se, "shared": shared}
            others.append(keys[list(_KEYS)].assign(**found))
        if not others:
            continue
        both = own.merge(pd.concat(others), on=list(_KEYS))
        # What the others share with this corpus's error must have no say in the choice.
        both["strength"] = (both["t"] - both["shared"] * both["fisher_z"] / both["se"]).abs()
        chosen = both.loc[both.groupby(_GROUP, sort=False)["strength"].idxmax()]
        same_sign = chosen["partial_rho"] * chosen["rho_elsewhere"] > 0
        tested = chosen.assign(**_described(estimate_of(chosen)), same_sign=same_sign)
        yield from tested.to_dict("records")


def _findings(effects: pd.DataFrame, pooled: pd.DataFrame, equivalence: float) -> Iterator[Row]:
    common = pooled[pooled["method"] == COMMON]
    level = holm_level(common["p_holm"].to_numpy(), ALPHA)
    for group, rows in effects.groupby(_GROUP, sort=False):
        row: Row = {**dict(zip(_GROUP, group, strict=True)), "alpha": ALPHA}
        own = common[(common[_GROUP] == list(group)).all(axis=1)]
        if own.empty:
            nothing = {"n": 0, "k": 0, "lag": 0, "signs_differ": False}
            yield row | nothing | {"status": UNTESTED, "reason": _why_untested(rows)}
            continue
        entering = rows.dropna(subset="se")
        found, rho = estimate_of(own), own["rho"].to_numpy()
        passing, (low, high) = own["p_holm"].to_numpy() < ALPHA, found.interval(level)
        best = int(np.argmax(passing + np.abs(rho)))
        row |= _bounds(own, entering)
        if passing.any():
            reason = _lacking(entering)
            row |= {"status": PROVISIONAL if reason else HOLDS, "reason": reason or None}
        else:
            is_small = np.fmax(row["bound"], row["corrected_bound"]) < equivalence
            row["status"] = RULED_OUT if is_small else INCONCLUSIVE
        needed = (
            scipy.stats.t.isf(level / 2, found.df) + scipy.stats.t.ppf(POWER, found.df)
        ) * found.se
        yield row | {
            **own.iloc[best][["predictor", "lag", "n", "k"]],
            "partial_rho": rho[best],
            "p": own["p_holm"].iloc[best],
            "ci_low": low[best],
            "ci_high": high[best],
            "detectable": np.tanh(np.median(needed)),
            "signs_differ": bool((rho[passing] * rho[best] < 0).any()),
        }


def _bounds(pooled: pd.DataFrame, effects: pd.DataFrame) -> Row:
    """To show that every predictor is small, its two one-sided tests need no correction."""
    low, high = estimate_of(pooled).interval(2 * ALPHA)
    bounds, corrected = np.maximum(-low, high), np.nan
    if effects["ceiling"].notna().any():
        # Noise shrinks each corpus's effect by its ceiling, and so their mean by the ceilings'.
        weights = effects["se"] ** -2
        sums = effects.assign(weight=weights, ceiling=weights * effects["ceiling"].fillna(1))
        sums = sums.groupby(["predictor", "lag"])[["weight", "ceiling"]].sum()
        ceilings = pooled.join(sums, on=["predictor", "lag"]).eval("ceiling / weight")
        corrected = (bounds / np.maximum(ceilings, bounds)).max()
    return {"bound": bounds.max(), "corrected_bound": corrected}


def _lacking(effects: pd.DataFrame) -> str:
    """Name each lacking guard, and the corpora that lack it."""
    lacks = effects.drop_duplicates("corpus").explode("lacks").dropna(subset="lacks")
    by_guard = lacks.groupby("lacks", sort=False)["corpus"]
    return "; ".join(f"{guard} (in {', '.join(corpora)})" for guard, corpora in by_guard)


def _why_untested(rows: pd.DataFrame) -> str:
    if len(corpora := rows["corpus"].unique()) == 1:
        return f"only {corpora[0]} has it"
    return "fewer than two corpora have enough data for a standard error"
