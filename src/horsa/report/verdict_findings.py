"""What the tests allow the verdict to say. Only columns that respect documents decide."""

from dataclasses import dataclass

import pandas as pd

from horsa.report.notation import ALPHA
from horsa.result.record import Record
from horsa.stats.resampling import FEWEST_SENTENCES

# An interval wider than this cannot tell no link from one of moderate size.
_WIDE_INTERVAL = 0.4


@dataclass(frozen=True)
class Link:
    """The strongest of some predictors that pass the test or, if none does, of them all."""

    predictor: str
    rho: float
    p: float
    low: float
    high: float
    #: Whether it passes the max-statistic test at the level asked for.
    significant: bool
    #: Whether another predictor passes with the opposite sign.
    mixed: bool


@dataclass(frozen=True)
class Finding:
    """Agreement against one target, with the tests corrected for the number of targets."""

    target: str
    n: int
    plain: Link
    partial: Link | None
    #: The level that a p-value must fall below.
    alpha: float
    imprecise: bool
    #: Why no test could pass, whatever the data.
    untested: str | None

    @property
    def holds(self) -> bool:
        """Whether a link is significant under control."""
        return self.partial is not None and self.partial.significant


def strongest(rows: pd.DataFrame, prefix: str = "", alpha: float = 0.0) -> Link | None:
    """Pick from rows like those of `correlations`; `prefix` is "" or "partial_"."""
    rho, p, low, high = (rows[prefix + name] for name in ("rho", "p_maxstat", "ci_low", "ci_high"))
    if rho.isna().all():
        return None
    passing = rho[p < alpha]
    best = (passing if len(passing) else rho).abs().idxmax()
    return Link(
        predictor=rows["predictor"][best],
        rho=rho[best],
        p=p[best],
        low=low[best],
        high=high[best],
        significant=len(passing) > 0,
        mixed=bool((passing * rho[best] < 0).any()),
    )


def reading_layers(record: Record) -> list[str]:
    """List the representations made of reading times, which would predict them trivially."""
    models = record.manifest["models"]
    labels = [label for label, model in models.items() if model.get("kind") == "reading"]
    return list(record.layers.loc[record.layers["model"].isin(labels), "name"])


def judged_pairs(record: Record) -> list[str]:
    pairs, circular = record.pairs, reading_layers(record)
    if pairs.empty:
        return []
    return list(
        pairs.loc[~(pairs["name_a"].isin(circular) | pairs["name_b"].isin(circular)), "pair"]
    )


def pair_rows(record: Record, target: str) -> pd.DataFrame:
    rows = record.correlations
    return rows[(rows["target"] == target) & rows["predictor"].isin(judged_pairs(record))]


def gain_rows(record: Record, target: str) -> pd.DataFrame:
    rows = record.gains
    return rows[(rows["target"] == target) & rows["pair"].isin(judged_pairs(record))]


def findings(record: Record) -> list[Finding]:
    """Return a finding for each main target that has any correlation with agreement."""
    analysis = record.manifest["analysis"]
    tables = {target: pair_rows(record, target) for target in analysis["targets"]}
    alpha = ALPHA / max(sum(rows["rho"].notna().any() for rows in tables.values()), 1)
    found = []
    for target, rows in tables.items():
        if plain := strongest(rows, "", alpha):
            width = (rows["partial_ci_high"] - rows["partial_ci_low"]).dropna()
            finding = Finding(
                target=target,
                n=int(rows["n"].max()),
                plain=plain,
                partial=strongest(rows, "partial_", alpha),
                alpha=alpha,
                imprecise=bool(width.empty or width.median() > _WIDE_INTERVAL),
                untested=_why_untested(rows, analysis["resamples"], alpha),
            )
            found.append(finding)
    return found


def _why_untested(rows: pd.DataFrame, resamples: int, alpha: float) -> str | None:
    if not resamples:
        return "resampling was turned off (--resamples 0)"
    if rows["n"].max() < FEWEST_SENTENCES:
        return f"{rows['n'].max()} sentences are too few to tell"
    if rows["p_maxstat"].isna().all():
        return "nothing varies within the documents, which are too few to compare"
    if 1 / (resamples + 1) >= alpha:
        return f"{resamples:,} resamples are too few for any test to pass (raise --resamples)"
    return None


def leading(found: list[Finding]) -> Finding:
    """Choose the first finding that holds under control, else without, else the main target's."""
    return max(found, key=lambda each: (each.holds, each.plain.significant, not each.untested))


def baseline_rows(record: Record, target: str) -> pd.DataFrame:
    rows = record.baselines
    return rows[(rows["target"] == target) & rows["pair"].isin(judged_pairs(record))]


def shown_by_baseline(rows: pd.DataFrame, link: Link, prefix: str) -> pd.Series:
    """Mark the rows of `baselines` whose best pair passes its own test with the link's sign."""
    return (rows[prefix + "p_maxstat"] < ALPHA) & (rows[prefix + "rho"] * link.rho > 0)
