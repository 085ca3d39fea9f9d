"""The paper's figures, as functions that take and return Matplotlib axes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from horsa.errors import InputError, some_of
from horsa.report import grid
from horsa.report.text import printable
from horsa.result import targets
from horsa.result.conclusion.wording import (
    at_lag,
    shortened,
    signed,
)
from horsa.result.run import RunRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

__all__ = ["heatmap", "layer_groups", "rsm", "scatter"]

# Labels hold users' names, in which a dollar sign or an underscore is not mathematics.
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_TITLE: dict[str, Any] = {**_AS_TEXT, "fontsize": "medium"}  # any larger runs into the colour bar
_LONGEST_LABEL = 31
_LONGEST_AXIS = 36
_MOST_TICKS = 9
_MOST_VECTOR_MARKS = 5000  # beyond this a PDF is slow to open, so the marks become an image


def heatmap(
    result: RunRecord,
    target: str | None = None,
    *,
    controlled: bool = False,
    model: str | None = None,
    lag: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw Spearman's ρ between each layer pair's agreement and a target.

    The colours are centred on zero, and all the heatmaps of a target share one scale.

    Parameters
    ----------
    result : Result
    target : str, optional
        A value of `result.correlations["target"]`. By default the main one.
    controlled : bool, default False
        Draw the partial ρ, given the target's controls.
    model : str, optional
        Keep only the layers of the model with this label.
    lag : int, default 0
        For words: take the agreement of the word so many words before the one that was read.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the result has no pair of layers, or no such target, model or lag.
    """
    target = _target(result, target)
    rows = grid.pair_rows(result, target, _lag(result, lag))
    values = grid.pair_grid(result, rows["partial_rho" if controlled else "rho"])
    if model is not None:
        layers = grid.paired_layers(result)
        _choose("model", model, layers["model"])
        names = layers.loc[layers["model"] == model, "name"]
        values = values.loc[names, names]
    ax = _axes(ax)
    label = f"{'partial' if controlled else 'Spearman’s'} ρ with {at_lag('agreement', lag)}"
    _draw_grid(ax, result, values, grid.color_limit(result, target), label)
    _set_title(ax, result, target, _name(result, target) + (", controlled" if controlled else ""))
    return ax


def rsm(result: RunRecord, *, ax: Axes | None = None) -> Axes:
    """Draw the representational similarity matrix: how alike the layers' whole RDMs are.

    Parameters
    ----------
    result : Result
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the result has no RSM.
    """
    if result.rsm.empty:
        raise InputError("This result has no RSM. Run it again with two or more layers.")
    ax = _axes(ax)
    measure = grid.comparison_name(result, "rsm_comparison")
    _draw_grid(ax, result, result.rsm, 1.0, measure)
    ax.set_title("similarity of whole RDMs\n(positive: similar geometry)", **_TITLE)
    return ax


def scatter(
    result: RunRecord,
    target: str | None = None,
    *,
    pair: str | None = None,
    lag: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw each analysed item's agreement against a target, coloured by the item's length.

    Parameters
    ----------
    result : Result
    target : str, optional
        A value of `result.correlations["target"]`. By default the main one.
    pair : str, optional
        A pair such as "B11-B12". By default the one with the largest |ρ| at this lag.
    lag : int, default 0
        For words: take the agreement of the word so many words before the one that was read.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the result has no pair of layers, or no such target, pair or lag.
    """
    target = _target(result, target)
    lag = _lag(result, lag)
    pair = grid.strongest_pair(result, target, lag) if pair is None else pair
    _choose("pair", pair, result.pairs["pair"])
    rows = grid.analyzed_rows(result)
    length = targets.length_of(result)
    ax = _axes(ax)
    points = ax.scatter(
        result.agreement[pair].iloc[rows - lag],
        targets.values_of(result, target)[rows],
        c=targets.values_of(result, length)[rows] if length else grid.RAW_COLOR,
        cmap="viridis" if length else None,
        s=float(np.clip(6000 / len(rows), 2, 24)),
        linewidths=0,
        rasterized=len(rows) > _MOST_VECTOR_MARKS,
    )
    if length:
        _color_bar(ax, points, _name(result, length))
    found = grid.pair_rows(result, target, lag).loc[pair]
    numbers = f"ρ = {signed(found['rho'])}, controlled {signed(found['partial_rho'])}"
    _set_title(ax, result, target, numbers)
    name = at_lag(_label(pair), lag)
    ax.set_xlabel(f"agreement of {name}\n({grid.comparison_name(result)})", **_AS_TEXT)
    named = targets.name_with_unit(result, target)
    fits = len(named) <= _LONGEST_AXIS
    ax.set_ylabel(printable(named) if fits else _name(result, target), **_AS_TEXT)
    return ax


def layer_groups(
    result: RunRecord,
    target: str | None = None,
    *,
    model: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean and SD of ρ over the pairs of each layer group at lag 0, raw and controlled.

    Parameters
    ----------
    result : Result
    target : str, optional
        A value of `result.anova_groups["target"]`. By default the main one.
    model : str, optional
        A model's label. By default the first that has layer groups.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    InputError
        If the result has no layer groups, or none for that target or model.
    """
    groups = result.anova_groups
    if groups.empty:
        raise InputError("This result has no layer groups. They need more layers of one model.")
    model = groups["model"].iloc[0] if model is None else model
    _choose("model with layer groups", model, groups["model"])
    groups = groups[groups["model"] == model]
    target = _target(result, target)
    _choose("target with layer groups", target, groups["target"])
    groups = groups[groups["target"] == target]
    ax = _axes(ax)
    places = np.arange(len(groups))
    for label, prefix, shift, color, marker in (
        ("raw", "", -0.1, grid.RAW_COLOR, "o"),
        ("controlled", "partial_", 0.1, grid.CONTROLLED_COLOR, "s"),
    ):
        means, sds = groups[f"{prefix}mean"], groups[f"{prefix}sd"].fillna(0)
        if means.notna().any():
            ax.errorbar(places + shift, means, sds, fmt=marker, color=color, capsize=3, label=label)
            ax.legend()
    reach = max(map(abs, ax.get_ylim()))
    ax.set(ylim=(-reach, reach), xlim=(-0.5, len(groups) - 0.5))
    ax.axhline(0, color="0.5", linewidth=0.8)
    ax.set_xticks(places, [f"{row.group}\n({row.n_pairs})" for row in groups.itertuples()])
    ax.set_xlabel(f"layer group of {_label(model)} (number of pairs)", **_AS_TEXT)
    ax.set_ylabel("ρ with agreement, mean ± SD", **_AS_TEXT)
    _set_title(ax, result, target, _name(result, target))
    return ax


def _choose(kind: str, name: str, known: Iterable[str]) -> None:
    choices = list(dict.fromkeys(known))
    if name not in choices:
        raise InputError(f"This result has no {kind} {name!r}. Choose from {some_of(choices, 12)}.")


def _target(result: RunRecord, target: str | None) -> str:
    known = targets.all_targets(result)
    if result.pairs.empty or not known:
        raise InputError("This result has no pair of layers to draw. Add a layer or a model.")
    target = targets.first_target(result) if target is None else target
    _choose("target", target, known)
    return target


def _lag(result: RunRecord, lag: int) -> int:
    if lag not in grid.lags(result):
        known = ", ".join(map(str, grid.lags(result)))
        raise InputError(f"This result has no lag {lag!r}. Choose from {known}.")
    return int(lag)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # only pyplot's figures show themselves in a notebook

    return plt.subplots(layout="constrained")[1]


def _label(text: str) -> str:
    return shortened(printable(text), _LONGEST_LABEL)


def _name(result: RunRecord, target: str) -> str:
    return _label(targets.prose_name(result, target))


def _set_title(ax: Axes, result: RunRecord, target: str, title: str) -> None:
    sign = printable(targets.sign_meaning(result, target))
    ax.set_title(f"{title}\n(negative: {sign})", **_TITLE)


def _color_bar(ax: Axes, colors: ScalarMappable, label: str, **options: Any) -> None:
    # An inset keeps the bar as tall as a square grid, whatever the shape of the axes' slot.
    bar = ax.figure.colorbar(colors, cax=ax.inset_axes((1.04, 0, 0.05, 1)), **options)
    bar.set_label(label, **_AS_TEXT)


def _draw_grid(ax: Axes, result: RunRecord, values: pd.DataFrame, limit: float, label: str) -> None:
    edges = np.arange(len(values) + 1) - 0.5
    ax.set(aspect="equal", facecolor=grid.MISSING_COLOR)
    mesh = ax.pcolormesh(
        edges,
        edges,
        values.to_numpy(dtype=float),
        cmap=grid.DIVERGING,
        vmin=-limit,
        vmax=limit,
        rasterized=values.size > _MOST_VECTOR_MARKS,
    )
    models = result.layers.set_index("name")["model"].reindex(values.index).to_numpy()
    starts = [0, *(np.flatnonzero(models[1:] != models[:-1]) + 1)]
    for start in starts[1:]:
        ax.axhline(start - 0.5, color="black", linewidth=0.6)
        ax.axvline(start - 0.5, color="black", linewidth=0.6)
    ticks = _ticks(starts, len(values))
    names = [_label(values.index[tick]) for tick in ticks]
    ax.set_xticks(ticks, names, rotation=90, **_AS_TEXT)
    ax.set_yticks(ticks, names, **_AS_TEXT)
    _color_bar(ax, mesh, label, ticks=[-limit, 0, limit])


def _ticks(starts: list[int], count: int) -> list[int]:
    """Thin out the layers' labels from each model's top layer down, so every model has one."""
    step = math.ceil(count / _MOST_TICKS)
    spans = zip(starts, [*starts[1:], count], strict=True)
    return sorted(tick for start, end in spans for tick in range(end - 1, start - 1, -step))
