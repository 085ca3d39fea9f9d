"""What the third order gives: its tables, and what a result records of it.

A table with the columns `family` and `model` names a `Group` of predictors there, and its `pair` is
one of those. Only `p_maxstat` and the intervals respect clusters.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from horsa.options import Recorded

#: The values of `kind` that mark a pair in `correlations`.
PAIR_KINDS = ("within", "between")

_TEXT, _COUNT, _NUMBER, _FLAG = "str", "int64", "float64", "bool"


def _numbers(*names: str, prefix: str = "") -> dict[str, str]:
    return {prefix + name: _NUMBER for name in names}


_INFERENCE = ("rho", "p", "p_bonferroni", "p_fdr", "p_maxstat", "ci_low", "ci_high")
_BEST = ("rho", "p_maxstat", "ci_low", "ci_high")
_RELIABILITY = ("split_half", "reliability", "ceiling")
_CORRELATIONS = {
    "predictor": _TEXT,
    "kind": _TEXT,
    "target": _TEXT,
    "n": _COUNT,
    **_numbers(*_INFERENCE),
    "partial_n": _COUNT,
    **_numbers(*_INFERENCE, prefix="partial_"),
    **_numbers("rho_length", "r2_length"),
    "lag": _COUNT,
}

COLUMNS: Mapping[str, Mapping[str, str]] = {
    # One row per group and main target, but none for a sum whose mean has one.
    "findings": {
        "target": _TEXT,
        "model": _TEXT,
        "status": _TEXT,
        "reason": _TEXT,
        "predictor": _TEXT,
        "n": _COUNT,
        **_numbers("partial_rho", "p", "alpha", "ci_low", "ci_high", "bound", "detectable"),
        "signs_differ": _FLAG,
        "lag": _COUNT,
        "corrected_bound": _NUMBER,
        "family": _TEXT,
    },
    # One row per predictor, lag and target. `kind` is "within", "between", "feature", "mean",
    # "column" or a readout's name.
    "correlations": _CORRELATIONS,
    # The strongest pairs of each main target. Step 0 has the control "none"; each step adds one.
    "control_steps": {
        "predictor": _TEXT,
        "target": _TEXT,
        "step": _COUNT,
        "control": _TEXT,
        "n": _COUNT,
        "rho": _NUMBER,
        "lag": _COUNT,
    },
    # `kind` is "row_mean" or "row_sd" (of a layer), or "centered", "zscored" or "length_free" (a
    # pair under that normalisation). Each kind is a family of its own for the corrected p-values.
    "rivals": _CORRELATIONS,
    # One row per group and main target. `pair` is the one that most folds chose. A group's mean,
    # each layer of a readout, and surprisal have rows under their own names.
    "gains": {
        "model": _TEXT,
        "target": _TEXT,
        "n": _COUNT,
        **_numbers("r2_controls", "r2_with_pair", "gain", "ci_low", "ci_high"),
        "pair": _TEXT,
        "pair_share": _NUMBER,
        **_numbers("delta_ll", "delta_ll_ci_low", "delta_ll_ci_high", "delta_ll_se"),
        **_numbers("per_sd", "per_sd_ci_low", "per_sd_ci_high", "per_sd_se"),
        "family": _TEXT,
    },
    # One row per group, baseline, seed and main target: the baseline's own best pair
    # without and with controls, its gain, and the model's gain minus that (`advantage`).
    "baselines": {
        "model": _TEXT,
        "baseline": _TEXT,
        "seed": _COUNT,
        "target": _TEXT,
        "n": _COUNT,
        "pair": _TEXT,
        **_numbers(*_BEST, "rho_length"),
        "partial_pair": _TEXT,
        **_numbers(*_BEST, prefix="partial_"),
        **_numbers("gain", "gain_ci_low", "gain_ci_high"),
        **_numbers("advantage", "advantage_ci_low", "advantage_ci_high"),
        "model_beats_baseline": _FLAG,
        "lag": _COUNT,
        "partial_lag": _COUNT,
        **_numbers("delta_ll", "per_sd"),
        "family": _TEXT,
    },
    # One row per main target that two or more readers have. `ceiling` is the highest |rho|.
    "ceilings": {
        "target": _TEXT,
        "n_readers": _COUNT,
        "n": _COUNT,
        **_numbers(*_RELIABILITY),
        **_numbers(*_RELIABILITY, prefix="partial_"),
    },
    # `term` is "group", "adjacency", "group:adjacency" or "residual".
    "anova": {
        "model": _TEXT,
        "target": _TEXT,
        "term": _TEXT,
        "sum_sq": _NUMBER,
        "df": _COUNT,
        **_numbers("F", "p"),
        "n_pairs": _COUNT,
        "n_omitted": _COUNT,
    },
    # `group` is "low", "middle", "high" or "out"; the rest describe its pairs' rho.
    "anova_groups": {
        "model": _TEXT,
        "target": _TEXT,
        "group": _TEXT,
        "n_pairs": _COUNT,
        **_numbers("mean", "sd", "partial_mean", "partial_sd"),
    },
}


def make_table(name: str, rows: pd.DataFrame | Iterable[Mapping[str, Any]] = ()) -> pd.DataFrame:
    return with_columns(rows, COLUMNS[name])


def with_columns(
    rows: pd.DataFrame | Iterable[Mapping[str, Any]], columns: Mapping[str, Any]
) -> pd.DataFrame:
    """Give rows these columns, in this order and of these types. What they lack is missing."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
    frame = frame.reindex(columns=list(columns)).fillna({"lag": 0, "partial_lag": 0})
    wrong = {name: kind for name, kind in columns.items() if frame[name].dtype != kind}
    return frame.astype(wrong).reset_index(drop=True)


Count = Annotated[int, Field(ge=0)]


class ClustersProvenance(Recorded):
    kind: str
    count: Count


class AnalysisProvenance(Recorded):
    targets: list[str]
    controls: dict[str, list[str]]
    spline_df: Count
    resamples: Count
    seed: Count
    anova_ungrouped: str
    #: The number of groups: documents, or passages for words.
    n_documents: Count
    units: dict[str, ClustersProvenance]
    rule: str
    #: The analysed items that have a value for some target.
    n_items: Count
    group: str
    spillover: Count
    #: The items that are in the RDMs and not in the statistics, by the reason.
    left_out: dict[str, Count]
    #: The totals that were taken per word under control.
    divided: list[str]
    #: The fewest readers of a target, if they are too few for tests to speak for others.
    few_readers: Count | None = None
    #: What a reader must know first, where an earlier horsa computed the statistics.
    caution: str | None = None
