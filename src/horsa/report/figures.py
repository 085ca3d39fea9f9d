"""The folder of figures, each as PDF and PNG."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from horsa.errors import notify
from horsa.report import plot
from horsa.report.grid import pair_rows
from horsa.report.targets import all_targets, controls_of, main_targets
from horsa.report.text import file_stems
from horsa.result.record import Record

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "pdf.fonttype": 42,  # publishers refuse Matplotlib's default, Type 3
    "savefig.dpi": 300,
}
_PANEL_INCHES = (3.9, 3.3)

Panel = Callable[..., object]


def write_figures(record: Record, folder: Path) -> None:
    """Draw the figures that this result has data for, whatever the user's matplotlibrc says."""
    folder.mkdir(exist_ok=True)
    with (
        matplotlib.style.context(["default", _STYLE]),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always", UserWarning)
        for name, panels in _figures(record):
            _save(panels, folder / name)
    if any("missing from font" in str(warning.message) for warning in caught):
        notify(
            "The font of figures/ lacks some characters of your labels. "
            "Choose a font in Matplotlib and draw them with horsa.plot."
        )


def _figures(record: Record) -> Iterator[tuple[str, list[Panel]]]:
    if len(record.rsm) > 1:
        yield "rsm", [partial(plot.rsm, record)]
    if record.pairs.empty:
        return
    targets = [name for name in all_targets(record) if pair_rows(record, name)["rho"].notna().any()]
    if len(record.pairs) > 1:
        for target, stem in file_stems(targets).items():
            forms = (False, True) if controls_of(record, target) else (False,)
            panels: list[Panel] = [
                partial(plot.heatmap, record, target, controlled=form) for form in forms
            ]
            yield f"heatmap-{stem}", panels
    if not targets:
        return
    main = next((name for name in main_targets(record) if name in targets), targets[0])
    yield "scatter", [partial(plot.scatter, record, main)]
    groups = record.anova_groups
    for model, stem in file_stems(groups["model"].unique()).items():
        # The paper's ANOVA is of the Yngve score.
        known = set(groups.loc[groups["model"] == model, "target"])
        shown = [name for name in dict.fromkeys([main, "yngve"]) if name in known]
        if shown:
            panels = [partial(plot.layer_groups, record, name, model=model) for name in shown]
            yield f"layer-groups-{stem}", panels


def _save(panels: list[Panel], stem: Path) -> None:
    width, height = _PANEL_INCHES
    figure = Figure(figsize=(width * len(panels), height), layout="constrained")
    for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(ax=ax)
    # Without a date, the same result gives the same bytes.
    figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.set_layout_engine(None)  # the layout is the slow part, and it is done
    figure.savefig(stem.with_suffix(".png"), pil_kwargs={"compress_level": 3})
