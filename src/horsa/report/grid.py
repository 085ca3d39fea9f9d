"""What the figures and the page draw alike: layer × layer grids, their colours and their order."""

import math

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from horsa.result.record import Record

DIVERGING = "RdBu_r"  # ColorBrewer's, which is colour-blind-safe
MISSING_COLOR = "#a6a6a6"
RAW_COLOR, CONTROLLED_COLOR = "#0072b2", "#d55e00"  # Okabe and Ito's
_COMPARISONS = {
    "tau-a": "Kendall's τ-a",
    "tau-b": "Kendall's τ-b",
    "spearman": "Spearman's ρ",
    "pearson": "Pearson's r",
    "mutual-knn": "mutual nearest neighbours",
    "cka": "linear CKA",
    "cka-debiased": "debiased linear CKA",
}


def comparison_name(record: Record, setting: str = "comparison") -> str:
    name = record.manifest["geometry"][setting]
    return _COMPARISONS.get(name, name)


def pair_rows(record: Record, target: str) -> pd.DataFrame:
    """Return a target's correlations, indexed by pair, in the order of `record.pairs`."""
    rows = record.correlations
    rows = rows[(rows["target"] == target) & (rows["kind"] != "feature")]
    return rows.set_index("predictor").reindex(record.pairs["pair"])


def strongest_pair(record: Record, target: str) -> str:
    return record.pairs["pair"].iloc[pair_rows(record, target)["rho"].abs().fillna(-1).argmax()]


def paired_layers(record: Record) -> pd.DataFrame:
    """Return the rows of `record.layers` that are in some pair."""
    used = pd.concat([record.pairs["name_a"], record.pairs["name_b"]])
    return record.layers[record.layers["name"].isin(used)].reset_index(drop=True)


def pair_grid(record: Record, values: ArrayLike) -> pd.DataFrame:
    """Spread one value per pair over a symmetric layer × layer grid, NaN where there is no pair."""
    names = pd.Index(paired_layers(record)["name"])
    a, b = (names.get_indexer(record.pairs[side]) for side in ("name_a", "name_b"))
    grid = np.full((len(names), len(names)), np.nan)
    grid[a, b] = grid[b, a] = values
    return pd.DataFrame(grid, index=names, columns=names)


def color_limit(record: Record, target: str) -> float:
    """Return one scale for raw and controlled ρ, so that what the controls remove shows."""
    largest = pair_rows(record, target)[["rho", "partial_rho"]].abs().max(axis=None)
    return 1.0 if pd.isna(largest) else min(1.0, max(0.1, math.ceil(largest * 10) / 10))


def analyzed_rows(record: Record) -> np.ndarray:
    """Return the row numbers of the sentences that the third order used."""
    excluded = record.manifest["excluded"]["sentences"]
    return np.flatnonzero(~record.sentences["sentence_id"].isin(excluded))
