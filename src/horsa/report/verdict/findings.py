"""A result's `findings`, gathered by target, with the rows of other tables that bear on them."""

from dataclasses import dataclass

import pandas as pd

from horsa.inference.findings import CIRCULAR, HOLDS, PROVISIONAL, RULED_OUT, UNTESTED
from horsa.report.targets import at_lag
from horsa.result.run import RunRecord


@dataclass(frozen=True)
class Link:
    """The strongest of some predictors that pass the test or, if none does, of them all."""

    predictor: str
    lag: int
    rho: float
    p: float
    low: float
    high: float
    #: Whether it passes the max-statistic test at the level asked for.
    significant: bool
    #: Whether another predictor passes with the opposite sign.
    mixed: bool

    @property
    def name(self) -> str:
        return at_lag(self.predictor, self.lag)


@dataclass(frozen=True)
class Finding:
    """One target's rows of `findings`: its strongest model, and the bound over all models."""

    target: str
    n: int
    #: Without controls, for comparison.
    plain: Link | None
    partial: Link | None
    alpha: float
    #: Whether a link passes its test, and why it is only provisional if so.
    passes: bool
    provisional: str | None
    ruled_out: bool
    #: For the observed times, and for times without noise; NaN without a ceiling.
    bound: float
    corrected_bound: float
    detectable: float
    #: Why no test could pass, whatever the data.
    untested: str | None

    @property
    def holds(self) -> bool:
        return self.passes and not self.provisional


def strongest(rows: pd.DataFrame, prefix: str = "", alpha: float = 0.0) -> Link | None:
    """Pick from rows like those of `correlations`; `prefix` is "" or "partial_"."""
    rho, p, low, high = (rows[prefix + name] for name in ("rho", "p_maxstat", "ci_low", "ci_high"))
    if rho.isna().all():
        return None
    passing = rho[p < alpha]
    best = (passing if len(passing) else rho).abs().idxmax()
    return Link(
        predictor=rows["predictor"][best],
        lag=rows["lag"][best],
        rho=rho[best],
        p=p[best],
        low=low[best],
        high=high[best],
        significant=len(passing) > 0,
        mixed=bool((passing * rho[best] < 0).any()),
    )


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


def pair_rows(result: RunRecord, target: str) -> pd.DataFrame:
    rows = result.correlations
    return rows[(rows["target"] == target) & rows["predictor"].isin(judged_pairs(result))]


def gain_rows(result: RunRecord, target: str) -> pd.DataFrame:
    rows = result.gains
    return rows[(rows["target"] == target) & rows["pair"].isin(judged_pairs(result))]


def findings(result: RunRecord) -> list[Finding]:
    rows = result.findings[result.findings["reason"] != CIRCULAR]
    return [_gather(result, str(name), own) for name, own in rows.groupby("target", sort=False)]


def _gather(result: RunRecord, target: str, rows: pd.DataFrame) -> Finding:
    tested, holding = rows[rows["status"] != UNTESTED], rows[rows["status"] == HOLDS]
    holding = holding if len(holding) else rows[rows["status"] == PROVISIONAL]
    among = next(some for some in (holding, tested, rows) if len(some))
    best = among.loc[among["partial_rho"].abs().fillna(-1).idxmax()]
    mixed = holding["signs_differ"] | (holding["partial_rho"] * best["partial_rho"] < 0)
    partial = Link(
        predictor=best["predictor"],
        lag=best["lag"],
        rho=best["partial_rho"],
        p=best["p"],
        low=best["ci_low"],
        high=best["ci_high"],
        significant=len(holding) > 0,
        mixed=bool(mixed.any()),
    )
    return Finding(
        target=target,
        n=int(best["n"]),
        plain=strongest(pair_rows(result, target), "", best["alpha"]),
        partial=partial if pd.notna(partial.rho) else None,
        alpha=best["alpha"],
        passes=partial.significant,
        provisional=best["reason"] if best["status"] == PROVISIONAL else None,
        ruled_out=bool((rows["status"] == RULED_OUT).all()),
        bound=rows["bound"].max(skipna=False),
        corrected_bound=rows["corrected_bound"].max(skipna=False),
        detectable=rows["detectable"].max(skipna=False),
        untested=None if len(tested) else best["reason"],
    )


def leading(found: list[Finding]) -> Finding:
    """Choose the first finding that holds under control, else without, else the main target's."""

    def weight(one: Finding) -> tuple[bool, ...]:
        return one.holds, one.passes, not one.untested, bool(one.plain and one.plain.significant)

    return max(found, key=weight)


def baseline_rows(result: RunRecord, target: str) -> pd.DataFrame:
    rows = result.baselines
    return rows[(rows["target"] == target) & rows["pair"].isin(judged_pairs(result))]


def lacks_untrained(result: RunRecord) -> bool:
    """Tell whether an untrained baseline could have run, and did not."""
    could = any("untrained" in model.baselines for model in result.provenance.models.values())
    return could and not (result.baselines["baseline"] == "untrained").any()


def shown_by_baseline(rows: pd.DataFrame, link: Link, prefix: str, alpha: float) -> pd.Series:
    """Mark the rows of `baselines` whose best pair passes its own test with the link's sign."""
    return (rows[prefix + "p_maxstat"] < alpha) & (rows[prefix + "rho"] * link.rho > 0)
