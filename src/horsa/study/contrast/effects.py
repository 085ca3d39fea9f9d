"""From a design and the words' values to effects, and to what may be concluded from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from horsa.inference.contrasts import over_items, over_items_and_readers, tested
from horsa.inference.findings import ALPHA, HOLDS, INCONCLUSIVE, PROVISIONAL, Row
from horsa.inference.resampling import Resampling
from horsa.study.contrast.design import CELL, REGIONS

#: The families that are no readout.
READING, PREDICTED = "reading", "predicted"
BEFORE = -1
# Words after the same beginning differ by a network's rounding, far below this share of their SD.
_ROUNDING = 1e-3
_LAGS, _FEWEST_FILLER_WORDS = 2, 50


@dataclass(frozen=True, eq=False)
class Contrasted:
    """One contrast, for some variables."""

    #: Items × (variable, region).
    effects: pd.DataFrame
    #: Conditions × (variable, region): the means over the items that have all their cells.
    means: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, variables: list[str], weights: pd.Series) -> "Contrasted":
        own = rows[rows["condition"].isin(weights.index) & rows["region"].isin(REGIONS)]
        cells = own.astype({"region": int}).groupby([*CELL, "region"])[variables].mean()
        cells = cells.rename_axis(columns="variable").unstack("region")
        items = own["item"].unique()
        cells = cells.reindex(pd.MultiIndex.from_product([weights.index, items]).swaplevel())
        each = {condition: cells.xs(condition, level=1) for condition in weights.index}
        effects = sum(weight * each[condition] for condition, weight in weights.items())
        assert isinstance(effects, pd.DataFrame)
        least = _ROUNDING * rows[variables].std().reindex(effects.columns, level="variable")
        effects = effects.mask(effects.abs() < least, 0).rename_axis("item")
        effects = effects.loc[:, effects.count() > 1]
        means = {
            name: one[effects.columns].where(effects.notna()).mean() for name, one in each.items()
        }
        return cls(effects.dropna(how="all"), pd.DataFrame(means).T.rename_axis("condition"))


def with_readers(effects: pd.DataFrame, rows: pd.DataFrame, weights: pd.Series) -> pd.DataFrame:
    """Return the estimates of reading measures, whose errors allow for readers too."""
    estimates = over_items(effects)
    for variable, region in effects if "reader" in rows else ():
        items = effects[variable, region].dropna().index
        own = rows[(rows["region"] == region) & rows["item"].isin(items)].dropna(subset=variable)
        own = own[own["condition"].isin(weights.index)]
        if own["reader"].nunique() > 1:
            share = 1 / own.groupby(CELL)[variable].transform("size") / len(items)
            own = own.assign(weight=share * own["condition"].map(weights), value=own[variable])
            estimates.loc[(variable, region), ["se", "df"]] = over_items_and_readers(own)
    return estimates


def pick(rows: pd.DataFrame) -> pd.Series:
    """Return the strongest of the first region that passes, or else that of the critical word."""
    rows = rows[rows["region"] >= min(rows["region"].max(), 0)]
    passing = rows[rows["p_maxstat"] < ALPHA]
    among = passing if len(passing) else rows
    among = among[among["region"] == among["region"].min()]
    return among.loc[among["t"].abs().fillna(0).idxmax()]


def judge(
    best: pd.Series,
    effects: pd.DataFrame,
    baselines: dict[str, pd.DataFrame],
    resampling: Resampling,
) -> Row:
    """Tell whether a model's effect goes further than region −1's, and than each baseline's.

    `effects` are those of its whole family. It was picked among them, so its paired tests are
    corrected over them too.
    """
    key, later = (
        (best["variable"], best["region"]),
        effects.drop(columns=BEFORE, level="region", errors="ignore"),
    )
    before = effects.reindex(columns=[(variable, BEFORE) for variable, _ in later])
    rivals = {"before": before.set_axis(later.columns, axis=1), "untrained": later * np.nan}
    rivals |= {kind: own.reindex_like(later) for kind, own in baselines.items()}
    row, lacking = dict(best), []
    for kind, rival in rivals.items():
        name = "region −1" if kind == "before" else f"the {kind} baseline"
        differences = later - rival
        if differences[key].count() < 2:
            lacking.append(f"it was not compared with {name}")
            continue
        test = tested(over_items(differences), differences, resampling).loc[key]
        p = test["p_maxstat"] / 2
        row |= {kind: rival[key].mean(), f"p_{kind}": p if test["t"] * best["t"] > 0 else 1 - p}
        if not row[f"p_{kind}"] < ALPHA:
            lacking.append(f"it is not shown to go further than {name}")
    if not best["p_maxstat"] < ALPHA:
        return row | {"status": INCONCLUSIVE}
    return row | {"status": PROVISIONAL if lacking else HOLDS, "reason": "; ".join(lacking) or None}


def predicted_times(
    words: pd.DataFrame, bits: pd.Series, times: pd.DataFrame, controls: pd.DataFrame
) -> tuple[pd.Series, float] | None:
    """Return the part of each word's time that surprisal predicts, and the sum of its slopes.

    The slopes are fitted to the fillers alone. `times` has the `mean` and `count` of their readers.
    """

    def lags(column: pd.Series) -> Iterator[pd.Series]:
        return (column.groupby(words["sentence_id"]).shift(lag) for lag in range(_LAGS + 1))

    own = np.column_stack(list(lags(bits)))
    others = [lag for _, column in controls.items() for lag in lags(column)]
    design = np.column_stack([own, *others, words["position"], np.ones(len(words))])
    # A sentence's last word is read longer for other reasons.
    used = words["is_filler"] & (words["position"].shift(-1) > 1) & times["mean"].notna()
    used &= ~np.isnan(design).any(axis=1)
    if used.sum() < _FEWEST_FILLER_WORDS:
        return None
    scale = np.sqrt(times["count"][used].to_numpy(float))
    fit = np.linalg.lstsq(design[used] * scale[:, np.newaxis], times["mean"][used] * scale)[0]
    slopes = fit[: _LAGS + 1]
    before_start = words[["position"]].to_numpy() <= np.arange(_LAGS + 1)
    return pd.Series(np.where(before_start, 0, own) @ slopes, words.index), float(slopes.sum())
