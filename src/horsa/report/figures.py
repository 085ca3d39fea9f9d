"""The folder of figures, each as PDF and PNG."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from horsa.errors import notify
from horsa.inference.findings import ALPHA
from horsa.inference.meta_analysis import estimate_of
from horsa.report import pictures, plot
from horsa.report.grid import lags, pair_rows, strongest_lag
from horsa.report.text import file_stems, printable
from horsa.result.conclusion.comparison import Pooled
from horsa.result.conclusion.wording import (
    shortened,
)
from horsa.result.run import RunRecord
from horsa.result.targets import all_targets, controls_of, main_targets, targets_in_twos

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
# Labels hold users' names, in which a dollar sign or an underscore is not mathematics.
_FOREST_STYLE: dict[Any, Any] = {"text.parse_math": False, "axes.titley": None, "savefig.dpi": 200}
_FOREST_COLUMNS, _LONGEST_LABEL, _POOLED_COLOR = 3, 24, "#1c5d99"

_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's

Panel = Callable[..., object]


def write_figures(result: RunRecord, folder: Path) -> None:
    """Draw the figures that this result has data for."""
    with _drawing(" Choose a font in Matplotlib and draw them with horsa.plot."):
        for name, panels in _figures(result):
            _save(_side_by_side(panels), folder / name)


@contextmanager
def _drawing(remedy: str = "") -> Iterator[None]:
    """Draw in our own style, whatever the user's matplotlibrc says."""
    with (
        matplotlib.style.context(["default", _STYLE]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        yield
    if any("missing from font" in str(warning.message) for warning in caught):
        notify(f"The font of figures/ lacks some characters of your labels.{remedy}")


def _save(figure: Figure, stem: Path) -> None:
    stem.parent.mkdir(exist_ok=True)
    # Without a date, the same result gives the same bytes.
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.savefig(stem.with_suffix(".png"), pil_kwargs={"compress_level": 3})


def _figures(result: RunRecord) -> Iterator[tuple[str, list[Panel]]]:
    if len(result.rsm) > 1 and result.rsm.notna().any(axis=None):
        yield "rsm", [partial(plot.rsm, result)]
    if result.pairs.empty:
        return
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


def _side_by_side(panels: list[Panel]) -> Figure:
    figure = Figure()
    axes = [figure.add_axes((0, 0, 1, 1)) for _ in panels]
    for draw, ax in zip(panels, axes, strict=True):
        draw(ax=ax)
    _arrange(figure, axes)
    return figure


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


def write_forest(rows: list[Pooled], corpora: list[str], folder: Path) -> None:
    """Draw a comparison's forest plot, with a panel for each predictor of its table."""
    with _drawing(), matplotlib.style.context(_FOREST_STYLE):
        _save(_forest(rows, corpora), folder / "forest")


def _forest(rows: list[Pooled], corpora: list[str]) -> Figure:
    baselines = list(dict.fromkeys(kind for row in rows for kind in row.baselines.index))
    columns = 2 if len(rows) == 4 else min(len(rows), _FOREST_COLUMNS)
    lines = math.ceil(len(rows) / columns)
    size = 1.2 + 2 * columns, 0.4 + lines * (0.9 + 0.17 * len(corpora + baselines))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for row, ax in zip(rows, axes, strict=False):
        _forest_panel(ax, row, corpora, baselines)
        title = "\n".join(map(_label, (row.name, row.target)))
        ax.set_title(title, fontsize="medium")
    for ax in axes[len(rows) :]:
        ax.set_visible(False)
    for ax in axes[len(rows) - columns : len(rows)]:
        ax.tick_params(labelbottom=True)
    labels = [*map(_label, corpora), "common effect", "random effects", *baselines]
    axes[0].set_yticks(range(len(labels)), labels)
    axes[0].set_ylim(len(labels) - 0.4, -0.6)
    figure.supxlabel(
        "Partial ρ, with 95% intervals;\nthe common effect's is corrected, like its test",
        fontsize="medium",
    )
    return figure


def _label(name: str) -> str:
    return shortened(printable(name), _LONGEST_LABEL)


def _forest_panel(ax: Axes, row: Pooled, corpora: list[str], baselines: list[str]) -> None:
    places = [corpora.index(name) for name in row.effects.index]
    weights = row.effects["se"] ** -2
    ax.axvline(0, color="0.6", linewidth=0.6)
    ax.hlines(places, *estimate_of(row.effects).interval(ALPHA), color="black", linewidth=0.8)
    sizes = 4 + 40 * weights / weights.sum()
    ax.scatter(row.effects["partial_rho"], places, sizes, color="black", marker="s")
    diamonds = {0: (row.common, _POOLED_COLOR), 1: (row.random, "white")}
    diamonds |= {2 + baselines.index(str(k)): (own, "0.8") for k, own in row.baselines.iterrows()}
    for below, (pooled, fill) in diamonds.items():
        place = len(corpora) + below
        corners = pooled[["ci_low", "rho", "ci_high", "rho"]].to_numpy(float)
        heights = [place, place - 0.3, place, place + 0.3]
        ax.fill(corners, heights, facecolor=fill, edgecolor=_POOLED_COLOR, linewidth=0.8)


def write_pictures(shown: Sequence[pictures.Picture], folder: Path) -> None:
    with _drawing(), matplotlib.style.context(_FOREST_STYLE):
        for picture in shown:
            columns = min(len(picture.panels), _FOREST_COLUMNS)
            lines = math.ceil(len(picture.panels) / columns)
            width = max(2.7, *(0.9 + 0.22 * len(panel.ticks) for panel in picture.panels))
            figure = Figure(figsize=(max(columns * width, 4.4), lines * 2.7), layout="constrained")
            for place, panel in enumerate(picture.panels, start=1):
                _draw_panel(figure.add_subplot(lines, columns, place), panel)
            _save(figure, folder / picture.name)


def _draw_panel(ax: Axes, panel: pictures.Panel) -> None:
    if panel.has_zero:
        ax.axhline(0, color="0.6", linewidth=0.6)
    if panel.band:
        ax.axhspan(*panel.band[:2], color="0.85", linewidth=0, label=panel.band[2])
    colors, with_ends = cycle(_COLORS), sum(one.low is not None for one in panel.series)
    for number, series in enumerate(panel.series):
        color = "0.55" if series.muted else next(colors)
        # Intervals at one place stand side by side.
        x = np.add(series.x, 0.2 * (number / (with_ends - 1) - 0.5) if with_ends > 1 else 0)
        line = "none" if not series.joined else "--" if series.muted else "-"
        style = {"color": color, "linestyle": line, "linewidth": 1, "markersize": 3}
        ax.plot(x, series.y, marker="o", label=_label(series.label), **style)  # type: ignore[arg-type]
        if series.low is not None and series.high is not None:
            ax.vlines(x, series.low, series.high, color=color, linewidth=0.8)
    if panel.ticks:
        ax.set_xticks(range(len(panel.ticks)), map(_label, panel.ticks), rotation=45, ha="right")
        ax.set_xlim(-0.6, len(panel.ticks) - 0.4)
    elif all(np.issubdtype(np.asarray(one.x).dtype, np.integer) for one in panel.series):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(printable(shortened(panel.title, 2 * _LONGEST_LABEL)), fontsize="medium")
    ax.set(xlabel=printable(panel.x_label), ylabel=printable(shortened(panel.y_label, 48)))
    ax.spines[["top", "right"]].set_visible(False)
    if len(panel.series) + bool(panel.band) > 1:
        # Given as a list, a label that begins with an underscore is not left out.
        named = [*ax.patches, *ax.lines[panel.has_zero :]]
        ax.legend(named, [str(one.get_label()) for one in named], frameon=False, fontsize="small")
