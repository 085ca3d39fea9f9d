"""The predictors that a comparison shows: each finding's own, its model's mean, and surprisal."""

from dataclasses import dataclass

import pandas as pd

from horsa.inference.findings import ALPHA, HOLDS, PROVISIONAL, UNTESTED
from horsa.inference.meta_analysis import COMMON, FEATURE, MEAN, RANDOM, estimate_of
from horsa.inference.pooling import holm_level
from horsa.report.targets import at_lag
from horsa.result.comparison import ComparisonRecord

#: More would not fit a page. The CSV files have them all.
MOST_FINDINGS = 8
#: The statuses of a link that passes its test.
PASSING = (HOLDS, PROVISIONAL)


@dataclass(frozen=True, eq=False)
class Shown:
    """One target and predictor: its rows of `pooled`, of `effects` and of `baselines`."""

    target: str
    name: str
    #: Its interval is the one that agrees with `p_holm`.
    common: pd.Series
    random: pd.Series
    effects: pd.DataFrame
    baselines: pd.DataFrame


def target_label(comparison: ComparisonRecord, target: str) -> str:
    return comparison.provenance.targets[target].label


def shown_findings(comparison: ComparisonRecord) -> pd.DataFrame:
    """Return the tested findings. If there are too many, those that pass are kept first."""
    tested = comparison.findings[comparison.findings["status"] != UNTESTED]
    by_interest = tested.sort_values(
        "status", key=lambda status: ~status.isin(PASSING), kind="stable"
    )
    return by_interest.head(MOST_FINDINGS).sort_index()


def shown(comparison: ComparisonRecord, target: str, predictor: str, lag: int) -> Shown:
    pooled, effects, baselines = (
        rows[(rows["target"] == target) & (rows["predictor"] == predictor) & (rows["lag"] == lag)]
        for rows in (comparison.pooled, comparison.effects, comparison.baselines)
    )
    level = holm_level(comparison.pooled["p_holm"].dropna().to_numpy(), ALPHA)
    low, high = estimate_of(pooled).interval(level)
    return Shown(
        target,
        at_lag(predictor, lag),
        pooled.assign(ci_low=low, ci_high=high).set_index("method").loc[COMMON],
        pooled.set_index("method").loc[RANDOM],
        effects.dropna(subset="se").set_index("corpus"),
        baselines.set_index("baseline"),
    )


def shown_rows(comparison: ComparisonRecord) -> list[Shown]:
    plain, keys = comparison.pooled.query("lag == 0"), []
    for target, findings in shown_findings(comparison).groupby("target", sort=False):
        own = plain[plain["target"] == target]
        for finding in findings.itertuples():
            means = own["predictor"][(own["kind"] == MEAN) & (own["model"] == finding.model)]
            keys += [(target, finding.predictor, finding.lag), *((target, m, 0) for m in means)]
        keys += [(target, name, 0) for name in own["predictor"][own["kind"] == FEATURE]]
    return [shown(comparison, *key) for key in dict.fromkeys(keys)]
