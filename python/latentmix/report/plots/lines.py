"""Series of points with intervals over named positions: the form of profiles, criteria and study outcomes."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, ScalarFormatter

from latentmix.report.document import BAYES, PAPER
from latentmix.report.plots.canvas import FONT, INK, WIDTH, add_legend, grid, label, name, style

MAX_TICKS = 50
LETTER = 0.072
"""A letter's width in inches."""
NARROW_LETTER = 0.062
MAX_LINES = 4
"""A letter's width in a label that is wrapped, and the most lines of one."""
_YARDSTICKS: dict[str, dict[str, Any]] = {
    BAYES: {"color": INK, "linestyle": "--", "marker": ""},
    PAPER: {"color": INK, "linestyle": "", "marker": "_", "markersize": 8, "markeredgewidth": 1.4, "zorder": 4},
}


@dataclass(frozen=True)
class Point:
    position: int
    value: float
    lower: float | None = None
    upper: float | None = None
    run: object = None
    """Neighbours in the same run are joined by a line."""
    hollow: bool = False
    ringed: bool = False


@dataclass(frozen=True)
class Panel:
    ticks: Sequence[str]
    series: dict[str, list[Point]] = field(default_factory=dict)
    title: str = ""
    x: str = ""
    y: str = ""
    limits: tuple[float, float] | None = None
    level: float | None = None
    """A value to mark with a line, such as the truth."""
    relative: bool = False
    """The values are relative errors, from −1 up to any size."""

    def add(self, series: str, point: Point) -> None:
        self.series.setdefault(series, []).append(point)


def _draw_series(axes: Axes, points: list[Point], look: dict[str, Any], shift: float) -> None:
    path: list[tuple[float, float]] = []
    for _, run in groupby(sorted(points, key=lambda point: point.position), key=lambda point: point.run):
        path += [*((point.position + shift, point.value) for point in run), (np.nan, np.nan)]
    axes.plot(*zip(*path, strict=True), **look)
    if spans := [(p.position + shift, p.lower, p.upper) for p in points if None not in (p.lower, p.upper)]:
        places, lower, upper = np.array(spans).T
        axes.vlines(places, lower, upper, color=look["color"], linewidth=0.8, alpha=0.7)
    ring = {"marker": "o", "markersize": 11, "markerfacecolor": "none", "color": INK}
    for chosen, changes in (("hollow", {"markerfacecolor": "white"}), ("ringed", ring)):
        if marked := [(p.position + shift, p.value) for p in points if getattr(p, chosen)]:
            axes.plot(*zip(*marked, strict=True), **look | changes | {"linestyle": ""})


def set_ticks(axes: Axes, ticks: Sequence[str], inches: float) -> float:
    """Level labels where they fit, else turned ones. Returns the further height that they need."""
    places = range(0, len(ticks), ceil(len(ticks) / MAX_TICKS))
    labels, room = [label(ticks[place], 48) for place in places], inches / len(places)
    longest = LETTER * max(map(len, labels))
    axes.set_xlim(-0.5, len(ticks) - 0.5)
    if longest + 0.03 < room:
        axes.set_xticks(places, labels)
        return 0.0
    # Labels of several words, such as a question's, read best in a few level lines.
    wrapped = [textwrap.wrap(text, max(1, int(room / NARROW_LETTER)), break_long_words=False) for text in labels]
    lines, widest = max(map(len, wrapped)), max((len(line) for own in wrapped for line in own), default=0)
    if lines <= MAX_LINES and widest * NARROW_LETTER <= room:
        axes.set_xticks(places, ["\n".join(own + [""] * (lines - len(own))) for own in wrapped], fontsize=FONT - 1)
        return 0.125 * (lines - 1)
    upright = room < 0.2
    turn = {"rotation": 90, "va": "center", "fontsize": 7} if upright else {"rotation": 40}
    axes.set_xticks(places, labels, ha="right", rotation_mode="anchor", **turn)
    return longest * (0.8 if upright else 0.6)


def _set_scale(axes: Axes, panel: Panel) -> None:
    axes.grid(axis="y", color="#e4e4e4", linewidth=0.6)
    if panel.relative:
        axes.set_yscale("symlog", linthresh=1)
        axes.set_ylim(bottom=-1.2)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}".replace("-", "−")))
    else:
        axes.yaxis.set_major_formatter(ScalarFormatter(useOffset=False, useMathText=False))
    if panel.level is not None:
        axes.axhline(panel.level, color="#777777", linewidth=0.8, linestyle=":", zorder=1)
    if panel.limits:
        axes.set_ylim(*panel.limits)


def line_figure(
    panels: Sequence[Panel], columns: int = 1, *, shared: bool = False, dodged: bool = True, legend: str = ""
) -> Figure:
    """A series looks the same in every panel. `shared` panels have one scale; `legend` says what the series are."""
    positions = max(len(panel.ticks) for panel in panels)
    has_long_ticks = any(len(tick) > 12 for panel in panels for tick in panel.ticks)
    width = WIDTH if columns > 1 or has_long_ticks else min(WIDTH, 4.2 + 0.25 * positions)
    figure, axes = grid(
        len(panels), columns, 3.1 if len(panels) == 1 else 1.3 if len(panels) > 6 * columns and shared else 2.1, width
    )
    names = list(dict.fromkeys(series for panel in panels for series in panel.series))
    plain = [series for series in names if series not in _YARDSTICKS]
    size = 4.5 if positions < 25 else 3.2 if positions < 80 else 2
    looks: dict[str, dict[str, Any]] = {
        series: {"linewidth": 1.1, "markersize": size} | (_YARDSTICKS.get(series) or style(plain.index(series)))
        for series in plain + [series for series in names if series in _YARDSTICKS]
    }
    extra = 0.0
    for place, (own, panel) in enumerate(zip(axes, panels, strict=True)):
        # Series stand a little apart, so that neither intervals nor equal values hide each other.
        step = min(0.03 + 0.004 * len(panel.ticks), 0.6 / max(len(plain), 1)) * dodged
        for series, points in panel.series.items():
            shift = step * (plain.index(series) - (len(plain) - 1) / 2) if series in plain else 0.0
            _draw_series(own, points, looks[series], shift)
        # Shared panels are labelled along the left and bottom edges alone.
        inner, upper = shared and place % columns > 0, shared and place + columns < len(panels)
        extra += set_ticks(own, panel.ticks, (width - 0.6) / columns - 0.1) / columns * (not upper)
        _set_scale(own, panel)
        title = label(panel.title, 90, int(width / columns / LETTER) - 4)
        name(own, title, "" if upper else label(panel.x), "" if inner else label(panel.y, 60, 32))
        own.tick_params(labelleft=not inner, labelbottom=not upper)
    if shared:
        low, high = min(own.get_ylim()[0] for own in axes), max(own.get_ylim()[1] for own in axes)
        for own in axes:
            own.set_ylim(low, high)
    figure.set_figheight(figure.get_figheight() + extra)
    if any(looks):
        add_legend(figure, [Line2D([], [], **look) for look in looks.values()], list(looks), legend or None)
    return figure
