"""The numbers and texts that the page's script draws, packed small."""

import json
from typing import Any

import numpy as np
import pandas as pd

from horsa.data.items import id_column
from horsa.report import grid, targets
from horsa.report.page.checks import check_charts
from horsa.report.page.opening import effect_chart
from horsa.report.page.packing import packed
from horsa.report.page.passages import Passages
from horsa.report.page.residuals import Regressions
from horsa.report.threshold import threshold
from horsa.report.verdict.findings import reading_layers
from horsa.result.run import RunRecord

MOST_SENTENCES = 5000  # more points than this make a scatter plot slow, and no clearer
MOST_WORDS = 12_000  # more, since a reader wants to find the passages whole
BUDGET_BYTES = 13_000_000
_FEWEST_ITEMS = 20
_STATISTICS = ("rho", "p_bonferroni", "p_maxstat", "ci_low", "ci_high")
_LEVELS = 65534  # of the 16 bits of a packed agreement; the last stands for NaN


def page_data(result: RunRecord) -> dict[str, Any]:
    """Return JSON values for the page: all the correlations, and the items that fit."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    effect = effect_chart(result)
    data: dict[str, Any] = {
        "corpus": result.provenance.corpus.name,
        "effect": effect and effect.as_json(),
        "checks": [
            {
                "name": name,
                "label": targets.name_with_unit(result, name),
                "charts": [chart.as_json() for chart in charts],
            }
            for name, charts in check_charts(result).items()
        ],
        "colors": {
            "diverging": [
                to_hex(color) for color in colormaps[grid.DIVERGING](np.linspace(0, 1, 101))
            ],
            "lengths": [to_hex(color) for color in colormaps["viridis"](np.linspace(0, 0.85, 4))],
            # Light enough for dark text.
            "words": [to_hex(color) for color in colormaps["YlOrBr"](np.linspace(0, 0.6, 31))],
            "missing": grid.MISSING_COLOR,
            "raw": grid.RAW_COLOR,
            "controlled": grid.CONTROLLED_COLOR,
        },
        "rsm": {
            "layers": list(result.rsm.index),
            "values": packed(result.rsm, "<f4"),
            "measure": grid.comparison_name(result, "rsm_comparison"),
        },
    }
    names = targets.all_targets(result)
    if result.pairs.empty or not names:
        return data
    layers = pd.Index(grid.paired_layers(result)["name"])
    a, b = (layers.get_indexer(result.pairs[side]).tolist() for side in ("name_a", "name_b"))
    data |= {
        "firstTarget": names.index(targets.first_target(result)),
        "unit": result.unit,
        "alpha": f"{threshold(result):.3g}",
        "circular": reading_layers(result),
        "lags": len(grid.lags(result)),
        "comparison": grid.comparison_name(result),
        "layers": list(layers),
        "pairs": {"names": list(result.pairs["pair"]), "a": a, "b": b},
        "targets": [_target(result, name) for name in names],
    }
    return data | {"items": _items_that_fit(result, layers, BUDGET_BYTES - _size(data))}


def _target(result: RunRecord, name: str) -> dict[str, Any]:
    by_lag = [grid.pair_rows(result, name, lag) for lag in grid.lags(result)]
    columns = [
        "n",
        "partial_n",
        "rho_length",
        *_STATISTICS,
        *(f"partial_{key}" for key in _STATISTICS),
    ]
    groups = result.anova_groups[result.anova_groups["target"] == name]
    lag = grid.strongest_lag(result, name)
    return {
        "name": name,
        "label": targets.prose_name(result, name),
        "axis": targets.name_with_unit(result, name),
        "isMain": name in targets.main_targets(result),
        "colorsWords": name in (*targets.main_targets(result), "surprisal"),
        "sign": targets.sign_meaning(result, name),
        "controls": targets.control_labels(result, [name]),
        "limits": [grid.color_limit(result, name, [key]) for key in ("rho", "partial_rho")],
        "strongest": by_lag[lag].index.get_loc(grid.strongest_pair(result, name, lag)),
        "strongestLag": lag,
        "statistics": [
            {key: packed(rows[key], "<f4") for key in columns}
            # Decided here, since 32 bits could move a p-value across the threshold.
            | {
                f"{prefix}passes": packed(rows[f"{prefix}p_maxstat"] < threshold(result), "<f4")
                for prefix in ("", "partial_")
            }
            for rows in by_lag
        ],
        "groups": groups.astype(object).where(groups.notna(), None).to_dict("records"),
    }


def _items_that_fit(result: RunRecord, layers: pd.Index, budget: int) -> dict[str, Any]:
    """Shrink a seeded sample until it fits. Its size depends on how many neighbours it shares."""
    sample = grid.analyzed_sample(result)
    analyzed, regressions = sample.rows[0], Regressions(result, sample)
    rng = np.random.default_rng(result.provenance.analysis.seed)
    passages = Passages(result.words, rng) if result.unit == "word" else None
    order = passages.order if passages else rng.permutation(analyzed)
    count = min(len(order), MOST_WORDS if passages else MOST_SENTENCES)
    while True:
        chosen = np.sort(passages.whole_parts(count) if passages else order[:count])
        points = np.intersect1d(chosen, analyzed)
        # The script finds a point's lag k by going back k places.
        rows = np.union1d(chosen, points[:, np.newaxis] - grid.lags(result))
        data, listed = _items(result, layers, rows)
        data |= {"points": packed(rows.searchsorted(points), "<i4"), "count": len(rows)}
        data |= {"regressions": regressions.at(points)}
        if passages:
            data |= {"parts": passages.parts(chosen, rows), "contexts": passages.contexts(listed)}
        size = _size(data)
        if size <= budget or count <= _FEWEST_ITEMS:
            return data | {"drawn": len(points), "total": len(analyzed)}
        count = max(_FEWEST_ITEMS, int(0.9 * count * budget / size))


def _items(
    result: RunRecord, layers: pd.Index, rows: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """Pack some items. `ids`, `texts` and the returned rows list them, then their neighbours."""
    near = result.neighbors[result.neighbors[result.unit].isin(rows)]
    near = near[near["layer"].isin(layers)]
    layer = layers.get_indexer(near["layer"])
    item, rank, neighbor = (
        near[column].to_numpy(dtype=np.int64) for column in (result.unit, "rank", "neighbor")
    )
    listed = pd.Index(np.concatenate([rows, np.setdiff1d(neighbor, rows)]))
    neighbors = np.full((len(layers), len(rows), rank.max(initial=0)), -1)
    neighbors[layer, listed.get_indexer(item), rank - 1] = listed.get_indexer(neighbor)
    agreement = result.agreement.iloc[rows][result.pairs["pair"]].to_numpy(dtype=float).T
    levels = np.rint((np.clip(agreement, -1, 1) + 1) / 2 * _LEVELS)
    shown, named = result.items.iloc[rows], result.items.iloc[listed]
    return {
        "ids": named[id_column(result.unit)].tolist(),
        "texts": named["word" if result.unit == "word" else "text"].tolist(),
        "lengths": packed(shown[targets.length_of(result)], "<f4"),
        "values": [
            packed(targets.values_of(result, name)[rows], "<f4")
            for name in targets.all_targets(result)
        ],
        "agreement": packed(np.nan_to_num(levels, nan=_LEVELS + 1), "<u2"),
        "levels": _LEVELS,
        "neighbors": packed(neighbors, "<i4"),
        "neighborsEach": neighbors.shape[2],
    }, listed.to_numpy()


def to_script(data: dict[str, Any]) -> str:
    r"""Write JSON that cannot end the script element that holds it.

    >>> print(to_script({"text": "</script>"}))
    {"text":"\u003c/script>"}
    """
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.replace("<", r"\u003c")


def _size(data: dict[str, Any]) -> int:
    return len(to_script(data).encode())
