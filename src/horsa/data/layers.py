"""Layers: the two kinds of thing that can represent items, and what describes each."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

#: What users write in place of a distance, for matrices that are RDMs already.
PRECOMPUTED = "precomputed"


@dataclass(frozen=True, eq=False)
class Vectors:
    """Items × dimensions, dense or sparse, and the distance to take between them."""

    data: Any
    distance: str = "correlation"


@dataclass(frozen=True, eq=False)
class Distances:
    """A ready RDM: items × items."""

    data: Any


Layer: TypeAlias = Vectors | Distances


PAIR_COLUMNS = ["pair", "name_a", "model_a", "layer_a", "name_b", "model_b", "layer_b"]


def matched_pairs(layers: pd.DataFrame) -> pd.DataFrame:
    """Pair the layers of each two models that are each other's nearest in layer / depth.

    `layers` has `name`, `model`, `layer` and `depth`. The result has the columns of a study's
    `pairs`, and `relative_depth`, the mean of the two. Of two equally near, the lower is taken.

    >>> layers = pd.DataFrame({"model": list("AABBBB"), "layer": [1, 2, 1, 2, 3, 4]})
    >>> layers = layers.assign(name="A1 A2 B1 B2 B3 B4".split(), depth=[2, 2, 4, 4, 4, 4])
    >>> matched_pairs(layers)[["pair", "relative_depth"]].to_numpy().tolist()
    [['A1-B2', 0.5], ['A2-B4', 1.0]]
    """
    models = [
        list(own.assign(depth=own["depth"].clip(lower=1)).sort_values("layer").itertuples())
        for _, own in layers.dropna(subset="depth").groupby("model", sort=False, observed=True)
    ]
    rows = []
    for first, second in combinations(models, 2):
        # In whole numbers, so that equal gaps are equal.
        gaps = np.array(
            [[abs(a.layer * b.depth - b.layer * a.depth) for b in second] for a in first]
        )
        for k, nearest in enumerate(gaps.argmin(axis=1)):
            if gaps[:, nearest].argmin() == k:
                a, b = first[k], second[nearest]
                sides = (a.name, a.model, a.layer, b.name, b.model, b.layer)
                depth = (a.layer / a.depth + b.layer / b.depth) / 2
                rows.append((f"{a.name}-{b.name}", *sides, depth))
    return pd.DataFrame(rows, columns=[*PAIR_COLUMNS, "relative_depth"])
