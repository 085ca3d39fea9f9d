"""The numbers and texts that the page's script draws, packed small."""

import base64
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from horsa.data.items import id_column, runs
from horsa.data.variables import tie_rounding
from horsa.inference.design import Control, Floats, read_control, unit_ranks
from horsa.inference.sample import Sample
from horsa.inference.targets import Total, total_of
from horsa.report import grid
from horsa.report.charts import check_charts, effect_chart
from horsa.result import targets
from horsa.result.run import RunRecord

MOST_SENTENCES = 5000  # more points than this make a scatter plot slow, and no clearer
MOST_WORDS = 12_000  # more, since a reader wants to find the passages whole
BUDGET_BYTES = 13_000_000
_FEWEST_ITEMS = 20
_STATISTICS = ("rho", "p_bonferroni", "p_maxstat", "ci_low", "ci_high")
_LEVELS = 65534  # of the 16 bits of a packed agreement; the last stands for NaN
PART_WORDS = 250  # what fits on a screen above a word's neighbours
_BEFORE, _AFTER = 7, 3  # mostly what came before, which is all that a causal model has read
_LARGEST_LEVEL = np.iinfo(np.int16).max


def page_data(result: RunRecord) -> dict[str, Any]:
    """Return JSON values for the page: all the correlations, and the items that fit."""
    from matplotlib import colormaps
    from matplotlib.colors import to_hex

    effect = effect_chart(result)
    data: dict[str, Any] = {
        "corpus": result.provenance.corpus.name,
        "effect": effect and asdict(effect),
        "checks": [
            {
                "name": name,
                "label": targets.name_with_unit(result, name),
                "charts": list(map(asdict, charts)),
            }
            for name, charts in check_charts(result).items()
        ],
        "colors": {
            "diverging": [
                to_hex(color) for color in colormaps[grid.DIVERGING](np.linspace(0, 1, 101))
            ],
            "lengths": [to_hex(color) for color in colormaps["viridis"](np.linspace(0, 0.7, 4))],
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
        "alpha": f"{targets.threshold(result):.3g}",
        "circular": targets.reading_layers(result),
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
        "ends": ["shorter", "longer"] if targets.is_duration(result, name) else ["lower", "higher"],
        "controls": targets.control_labels(result, [name]),
        "limits": [grid.color_limit(result, name, [key]) for key in ("rho", "partial_rho")],
        "strongest": by_lag[lag].index.get_loc(grid.strongest_pair(result, name, lag)),
        "strongestLag": lag,
        "statistics": [
            {key: packed(rows[key], "<f4") for key in columns}
            # Decided here, since 32 bits could move a p-value across the threshold.
            | {
                f"{prefix}passes": packed(
                    rows[f"{prefix}p_maxstat"] < targets.threshold(result), "<f4"
                )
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
    lowest = float(np.nanmin(agreement, initial=-1))  # a shift has no lower limit
    levels = np.rint((agreement.clip(max=1) - lowest) / (1 - lowest) * _LEVELS)
    shown, named = result.items.iloc[rows], result.items.iloc[listed]
    return {
        "ids": named[id_column(result.unit)].tolist(),
        "texts": named[{"word": "word", "sentence": "text"}.get(result.unit, "item_id")].tolist(),
        "lengths": packed(shown.get(targets.length_of(result), np.zeros(0)), "<f4"),
        "values": [
            packed(targets.values_of(result, name)[rows], "<f4")
            for name in targets.all_targets(result)
        ],
        "agreement": packed(np.nan_to_num(levels, nan=_LEVELS + 1), "<u2"),
        "levels": _LEVELS,
        "lowest": lowest,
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


def packed(values: ArrayLike, dtype: str) -> str:
    """Write an array as text, which the script unpacks into a typed array."""
    return base64.b64encode(np.asarray(values, dtype=dtype).tobytes()).decode()


class Passages:
    """A corpus's passages, the long ones cut into parts between sentences."""

    def __init__(self, words: pd.DataFrame, rng: np.random.Generator) -> None:
        self._words = words
        spans = runs(words["passage"])
        sizes = np.diff(spans).ravel()
        self._size = np.repeat(sizes, sizes)
        self._place = np.arange(len(words)) - np.repeat(spans[:, 0], sizes)
        sentence_start = self._place - (words["position"].to_numpy() - 1)
        share = sentence_start * np.ceil(self._size / PART_WORDS) // self._size
        self._part = np.cumsum((self._place == 0) | (np.diff(share, prepend=0) != 0)) - 1
        #: Every word's row, with the parts shuffled.
        self.order = np.argsort(rng.permutation(self._part[-1] + 1)[self._part], kind="stable")

    def whole_parts(self, most: int) -> np.ndarray:
        """Return the first rows of `order`. A part is cut only if it is the only one."""
        rows, beyond = self.order[:most], self.order[most : most + 1]
        whole = rows[~np.isin(self._part[rows], self._part[beyond])]
        return whole if len(whole) else rows

    def parts(self, chosen: np.ndarray, rows: np.ndarray) -> list[dict[str, Any]]:
        """Name the parts that the `chosen` rows make up, and give their places among `rows`."""
        names, parts = self._words["passage"].to_numpy(), []
        for start, stop in runs(pd.Series(self._part[chosen])).tolist():
            first, size = chosen[start], stop - start
            label, place = str(names[first]), self._place[first]
            if size < self._size[first]:
                label += f", words {place + 1:,}–{place + size:,}"
            parts.append({"label": label, "start": int(rows.searchsorted(first)), "size": size})
        return parts

    def contexts(self, rows: np.ndarray) -> dict[str, Any]:
        """Return the words near some rows, each once, and where each row's context lies in them."""
        starts = rows - np.minimum(self._place[rows], _BEFORE)
        stops = rows + np.minimum(self._size[rows] - self._place[rows], _AFTER + 1)
        near = np.unique(rows[:, np.newaxis] + np.arange(-_BEFORE, _AFTER + 1))
        near = near[(near >= 0) & (near < len(self._words))]
        return {
            "words": self._words["word"].iloc[near].tolist(),
            "spans": packed(near.searchsorted(np.column_stack([starts, rows, stops])), "<i4"),
        }


class Regressions:
    """Each target's ranks and its controls' columns, over the analysed items.

    Residuals for every pair, lag and target would not fit on a page. So it carries each control's
    columns of the regression once, and the script fits them to the pair that is chosen. The
    splines are those of all items, so the fit is approximate for a pair that lacks some.
    """

    def __init__(self, result: RunRecord, sample: Sample) -> None:
        self._analyzed = sample.rows[0]
        self._columns: dict[tuple[str, bytes], np.ndarray] = {}
        self._targets: list[tuple[Floats, list[tuple[str, bytes]]]] = []
        for target in targets.all_targets(result):
            controls = [
                _control(result, sample, name) for name in targets.controls_of(result, target)
            ]
            values = _explained(result, sample, target)
            complete = ~np.isnan([values, *(control.values for control in controls)]).any(axis=0)
            rows, ranks, keys = np.flatnonzero(complete), np.full(len(values), np.nan), []
            if len(rows):
                ranks[rows] = unit_ranks(values[rows])
                keys = [(control.name, np.packbits(complete).tobytes()) for control in controls]
            for key, control in zip(keys, controls, strict=False):
                if key not in self._columns:
                    self._columns[key] = _columns(control, rows, sample)
            self._targets.append((ranks, keys))

    def at(self, points: np.ndarray) -> dict[str, Any]:
        """Pack the values of some analysed items, which are given by their rows in the corpus."""
        places, keys = self._analyzed.searchsorted(points), list(self._columns)
        return {
            "controls": [packed(own[:, places], "<i2") for own in self._columns.values()],
            "targets": [
                {"ranks": packed(ranks[places], "<f4"), "controls": list(map(keys.index, own))}
                for ranks, own in self._targets
            ],
        }


def _control(result: RunRecord, sample: Sample, name: str) -> Control:
    column, about = sample.items.table[name], result.provenance
    categorical = (about.analysis.group, *(about.settings.get("categorical") or ()))
    if pd.api.types.is_numeric_dtype(column) and name not in categorical:
        return read_control(column, categorical=False)
    codes = pd.factorize(column)[0]
    return Control(name, np.where(codes < 0, np.nan, codes), categorical=True)


def _explained(result: RunRecord, sample: Sample, target: str) -> Floats:
    """As `Target.explained`: given its length, a sum is taken per word."""
    table = sample.items.table
    values = table[target].astype("Float64").to_numpy(float, na_value=np.nan)
    if target in result.provenance.analysis.divided:
        length = read_control(table[targets.length_of(result)], categorical=False)
        values = (total_of(sample.items, target) or Total(length)).per_part(values)
    return tie_rounding(values)


def _columns(control: Control, rows: np.ndarray, sample: Sample) -> np.ndarray:
    """Return columns × analysed items. They are orthogonal, so 16 bits lose nothing visible."""
    distinct = len(np.unique(sample.grouping.stimuli[rows]))
    centred = control.on(rows, distinct)
    columns = np.zeros((len(centred), len(control.values)), np.int16)
    columns[:, rows] = np.rint(
        centred / np.abs(centred).max(axis=1, keepdims=True) * _LARGEST_LEVEL
    )
    return columns
