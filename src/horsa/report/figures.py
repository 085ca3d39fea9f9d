"""The folder of figures, each as PDF and PNG."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from horsa.errors import notify
from horsa.report import plot
from horsa.report.grid import lags, pair_rows, strongest_lag
from horsa.report.targets import all_targets, controls_of, main_targets, targets_in_twos
from horsa.report.text import file_stems
from horsa.result.run import RunRecord

_STYLE: dict[Any, Any] = {
    # Both come with Matplotlib. STIX matches Times, and embeds in a fraction of DejaVu's time.
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 9,
    "axes.titley": 1.0,  # saves measuring every tick to place the title
    "axes.linewidth": 0.6,
    "pdf.fonttype": 42,  # publishers refuse Matplotlib's default, Type 3
    "savefig.dpi": 300,
}
_PANEL_INCHES = 2.1
_LABEL_INCHES, _BAR_INCHES, _TITLE_INCHES = 0.46, 0.8, 0.45

Panel = Callable[..., object]


def write_figures(result: RunRecord, folder: Path) -> None:
    """Draw the figures that this result has data for, whatever the user's matplotlibrc says."""
    folder.mkdir(exist_ok=True)
    with (
        matplotlib.style.context(["default", _STYLE]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        for name, panels in _figures(result):
            _save(panels, folder / name)
    if any("missing from font" in str(warning.message) for warning in caught):
        notify(
            "The font of figures/ lacks some characters of your labels. "
            "Choose a font in Matplotlib and draw them with horsa.plot."
        )


def _figures(result: RunRecord) -> Iterator[tuple[str, list[Panel]]]:
    if len(result.rsm) > 1:
        yield "rsm", [partial(plot.rsm, result)]
    targets = [name for name in all_targets(result) if pair_rows(result, name)["rho"].notna().any()]
    if not targets:
        return
    if len(result.pairs) > 1:
        yield from _heatmaps(result, targets)
    lag = strongest_lag(result, targets[0])
    yield "scatter", [partial(plot.scatter, result, targets[0], lag=lag)]
    groups = result.anova_groups
    for model, stem in file_stems(groups["model"].unique()).items():
        counts = groups.loc[groups["model"] == model, "target"].value_counts()
        # The paper's ANOVA is of the Yngve score.
        shown = [name for name in dict.fromkeys([targets[0], "yngve"]) if counts.get(name, 0) > 1]
        if shown:
            yield (
                f"layer-groups-{stem}",
                [partial(plot.layer_groups, result, name, model=model) for name in shown],
            )


def _heatmaps(result: RunRecord, defined: list[str]) -> Iterator[tuple[str, list[Panel]]]:
    """Set each main target's raw heatmap beside its controlled one; then the features' raw ones."""
    copies: Counter[str] = Counter()
    for form, targets in targets_in_twos(result):
        panels: list[Panel] = [
            partial(plot.heatmap, result, target, controlled=controlled)
            for target in targets
            for controlled in (False, True)
            if target in defined and (controls_of(result, target) or not controlled)
        ]
        if panels:
            name = f"heatmaps-{(form or f'per {result.unit}').replace(' ', '-')}"
            copies[name] += 1
            name += f"-{copies[name]}" if copies[name] > 1 else ""
            for lag in lags(result):
                at_lag: list[Panel] = [partial(panel, lag=lag) for panel in panels]
                yield name + (f"-lag{lag}" if lag else ""), at_lag
    if others := [target for target in defined if target not in main_targets(result)]:
        yield "heatmaps-features", [partial(plot.heatmap, result, target) for target in others]


def _save(panels: list[Panel], stem: Path) -> None:
    figure = Figure()
    axes = [figure.add_axes((0, 0, 1, 1)) for _ in panels]
    for draw, ax in zip(panels, axes, strict=True):
        draw(ax=ax)
    _arrange(figure, axes)
    # Without a date, the same result gives the same bytes.
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.savefig(stem.with_suffix(".png"), pil_kwargs={"compress_level": 3})


def _arrange(figure: Figure, axes: list[Axes]) -> None:
    """Set square panels two abreast, with room for the longest tick label.

    Matplotlib's layout engines draw everything twice more, and clip the labels of square axes.
    """
    renderer = FigureCanvasAgg(figure).get_renderer()
    longest = max(
        (label for ax in axes for label in ax.get_yticklabels()),
        key=lambda label: len(label.get_text()),
    )
    margin = _LABEL_INCHES + max(0.25, longest.get_window_extent(renderer).width / figure.dpi)
    width, height = margin + _PANEL_INCHES + _BAR_INCHES, margin + _PANEL_INCHES + _TITLE_INCHES
    columns = min(len(axes), 2)
    rows = math.ceil(len(axes) / columns)
    figure.set_size_inches(columns * width, rows * height)
    for place, ax in enumerate(axes):
        row, column = divmod(place, columns)
        left, bottom = column * width + margin, (rows - 1 - row) * height + margin
        inches = Bbox.from_bounds(left, bottom, _PANEL_INCHES, _PANEL_INCHES)
        ax.set_position(inches.transformed(figure.dpi_scale_trans - figure.transFigure))
