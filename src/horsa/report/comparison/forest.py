"""The forest plot: a panel for each row of the comparison's table."""

import math
import warnings
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from horsa.errors import notify
from horsa.inference.findings import ALPHA
from horsa.inference.meta_analysis import estimate_of
from horsa.report.comparison.rows import Shown, shown_rows, target_label
from horsa.report.figures import _STYLE
from horsa.report.text import printable, shortened
from horsa.result.comparison import ComparisonRecord

# Labels hold users' names, in which a dollar sign or an underscore is not mathematics.
_OWN_STYLE: dict[Any, Any] = {"text.parse_math": False, "axes.titley": None}
_COLUMNS, _LONGEST_LABEL = 3, 24
_POOLED = "#1c5d99"


def write_forest(comparison: ComparisonRecord, stem: Path) -> bool:
    """Write a PDF and a PNG, and say whether there was anything to draw."""
    if not (rows := shown_rows(comparison)):
        return False
    stem.parent.mkdir(exist_ok=True)
    with (
        matplotlib.style.context(["default", _STYLE, _OWN_STYLE]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        figure = _figure(comparison, rows)
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(stem.with_suffix(".png"), dpi=200)
    if any("missing from font" in str(warning.message) for warning in caught):
        notify("The forest plot's font lacks some characters of your names.")
    return True


def _figure(comparison: ComparisonRecord, rows: list[Shown]) -> Figure:
    corpora = list(comparison.provenance.corpora)
    baselines = list(comparison.baselines["baseline"].unique())
    columns = 2 if len(rows) == 4 else min(len(rows), _COLUMNS)
    lines = math.ceil(len(rows) / columns)
    size = 1.2 + 2 * columns, 0.4 + lines * (0.9 + 0.17 * len(corpora + baselines))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(lines, columns, sharex=True, sharey=True, squeeze=False).ravel()
    for row, ax in zip(rows, axes, strict=False):
        _draw(ax, row, corpora, baselines)
        title = "\n".join(map(_label, (row.name, target_label(comparison, row.target))))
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


def _draw(ax: Axes, row: Shown, corpora: list[str], baselines: list[str]) -> None:
    places = [corpora.index(name) for name in row.effects.index]
    weights = row.effects["se"] ** -2
    ax.axvline(0, color="0.6", linewidth=0.6)
    ax.hlines(places, *estimate_of(row.effects).interval(ALPHA), color="black", linewidth=0.8)
    sizes = 4 + 40 * weights / weights.sum()
    ax.scatter(row.effects["partial_rho"], places, sizes, color="black", marker="s")
    diamonds = {0: (row.common, _POOLED), 1: (row.random, "white")}
    diamonds |= {2 + baselines.index(str(k)): (own, "0.8") for k, own in row.baselines.iterrows()}
    for below, (pooled, fill) in diamonds.items():
        place = len(corpora) + below
        corners = pooled[["ci_low", "rho", "ci_high", "rho"]].to_numpy(float)
        heights = [place, place - 0.3, place, place + 0.3]
        ax.fill(corners, heights, facecolor=fill, edgecolor=_POOLED, linewidth=0.8)
