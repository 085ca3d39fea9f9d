"""Noise ceilings: how well one half of the readers predicts the other."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from horsa.data.variables import tie_rounding
from horsa.inference.correlation import estimate
from horsa.inference.design import Floats
from horsa.inference.inputs import Readings
from horsa.inference.ranked import Predictor
from horsa.inference.resampling import Resampling
from horsa.inference.targets import Target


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
