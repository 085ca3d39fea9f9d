"""What the figures and the page draw alike: layer × layer grids, their colours and their order."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from horsa.corpus.sample import take_sample
from horsa.data.variables import ItemTable
from horsa.inference.sample import Sample
from horsa.inference.tables import PAIR_KINDS
from horsa.result.conclusion.wording import COMPARISON_NAMES
from horsa.result.run import RunRecord

DIVERGING = "RdBu_r"  # ColorBrewer's, which is colour-blind-safe
MISSING_COLOR = "#a6a6a6"
RAW_COLOR, CONTROLLED_COLOR = "#0072b2", "#d55e00"  # Okabe and Ito's


def comparison_name(result: RunRecord, setting: str = "comparison") -> str:
    name = getattr(result.provenance.geometry, setting)
    return COMPARISON_NAMES.get(name, name)


def pair_rows(result: RunRecord, target: str, lag: int = 0) -> pd.DataFrame:
    """Return a target's correlations, indexed by pair, in the order of `result.pairs`."""
    rows = result.correlations
    rows = rows[(rows["target"] == target) & rows["kind"].isin(PAIR_KINDS) & (rows["lag"] == lag)]
    return rows.set_index("predictor").reindex(result.pairs["pair"])


def lags(result: RunRecord) -> range:
    return range(result.provenance.analysis.spillover + 1)


def strongest_pair(result: RunRecord, target: str, lag: int = 0) -> str:
    sizes = pair_rows(result, target, lag)["rho"].abs()
    return result.pairs["pair"].iloc[sizes.fillna(-1).argmax()]


def strongest_lag(result: RunRecord, target: str) -> int:
    sizes = (pair_rows(result, target, lag)["rho"].abs().max() for lag in lags(result))
    return int(np.nan_to_num(list(sizes), nan=-1).argmax())


def paired_layers(result: RunRecord) -> pd.DataFrame:
    """Return the rows of `result.layers` that are in some pair."""
    used = pd.concat([result.pairs["name_a"], result.pairs["name_b"]])
    return result.layers[result.layers["name"].isin(used)].reset_index(drop=True)


def pair_grid(result: RunRecord, values: ArrayLike) -> pd.DataFrame:
    """Spread one value per pair over a symmetric layer × layer grid, NaN where there is no pair."""
    names = pd.Index(paired_layers(result)["name"])
    a, b = (names.get_indexer(result.pairs[side]) for side in ("name_a", "name_b"))
    grid = np.full((len(names), len(names)), np.nan)
    grid[a, b] = grid[b, a] = values
    return pd.DataFrame(grid, index=names, columns=names)


def color_limit(
    result: RunRecord, target: str, columns: Sequence[str] = ("rho", "partial_rho")
) -> float:
    """Return one scale for these columns at every lag, so that they can be compared."""
    rows = pd.concat(pair_rows(result, target, lag) for lag in lags(result))
    largest = rows[list(columns)].abs().max(axis=None)
    return 1.0 if pd.isna(largest) else min(1.0, max(0.1, math.ceil(largest * 10) / 10))


def analyzed_sample(result: RunRecord) -> Sample:
    about = result.provenance
    items = ItemTable(result.unit, result.items, about.variables)
    return take_sample(items, spillover=about.analysis.spillover, excluded=about.excluded.sentences)


def analyzed_rows(result: RunRecord) -> np.ndarray:
    """Return the row numbers of the items that the statistics use."""
    return analyzed_sample(result).rows[0]
