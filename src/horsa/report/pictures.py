"""Figures as data: panels of lines and points, which `figures.py` draws and the page shows."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    #: The ends of each value's interval.
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    _: KW_ONLY
    #: Whether a line joins the points.
    joined: bool = True
    #: A baseline is drawn in grey.
    muted: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    #: The names of the places 0, 1, 2 and so on, where those are categories.
    ticks: Sequence[str] = ()
    #: A range of y to shade, and its name.
    band: tuple[float, float, str] | None = None
    #: Whether 0 means no effect, and so gets a line.
    has_zero: bool = True


@dataclass(frozen=True)
class Picture:
    #: Its file in figures/, without a suffix.
    name: str
    title: str
    caption: str
    #: Without any, its report draws it.
    panels: Sequence[Panel] = ()
    #: The number of the conclusion that it stands beside, if any.
    leads: int | None = None
