"""What the page's script needs to take the controls out of any pair's scatter plot.

Residuals for every pair, lag and target would not fit on a page. So it carries each control's
columns of the regression once, and the script fits them to the pair that is chosen. The
splines are those of all items, so the fit is approximate for a pair that lacks some.
"""

from typing import Any

import numpy as np
import pandas as pd

from horsa.data.variables import tie_rounding
from horsa.inference.design import Control, Floats, read_control, unit_ranks
from horsa.inference.sample import Sample
from horsa.inference.targets import Total, total_of
from horsa.report.page.packing import packed
from horsa.report.targets import all_targets, controls_of, length_of
from horsa.result.run import RunRecord

_LARGEST_LEVEL = np.iinfo(np.int16).max


class Regressions:
    """Each target's ranks and its controls' columns, over the analysed items."""

    def __init__(self, result: RunRecord, sample: Sample) -> None:
        self._analyzed = sample.rows[0]
        self._columns: dict[tuple[str, bytes], np.ndarray] = {}
        self._targets: list[tuple[Floats, list[tuple[str, bytes]]]] = []
        for target in all_targets(result):
            controls = [_control(result, sample, name) for name in controls_of(result, target)]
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
        length = read_control(table[length_of(result)], categorical=False)
        values = (total_of(sample.items, target) or Total(length)).per_part(values)
    return tie_rounding(values)


def _columns(control: Control, rows: np.ndarray, sample: Sample) -> np.ndarray:
    """Return columns × analysed items. They are orthogonal, so 16 bits lose nothing visible."""
    distinct = len(np.unique(sample.grouping.stimuli[rows]))
    centred = control.on(rows, distinct).axes
    columns = np.zeros((len(centred), len(control.values)), np.int16)
    columns[:, rows] = np.rint(
        centred / np.abs(centred).max(axis=1, keepdims=True) * _LARGEST_LEVEL
    )
    return columns
