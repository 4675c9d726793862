"""A growth model's mean curves, over some of the rows that it was fitted to."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentmix.data.dataset import Floats
from latentmix.models.answers import expected_moments
from latentmix.models.fit import Fit
from latentmix.models.growth import FACTORS
from latentmix.report.document import Picture
from latentmix.report.labels import Labels
from latentmix.report.plots.canvas import WIDTH, add_legend, grid, label, name, style
from latentmix.report.plots.people import spaced, weights_of
from latentmix.report.plots.profiles import class_names

MAX_DRAWN = 120
"""The most rows that a panel draws."""
MAX_PANELS = 12
MAX_TICKS = 13
JITTER = 0.12
"""The furthest that a row of ordinal answers is moved, in steps of their scale."""


def _waves(fit: Fit) -> tuple[Floats, list[str]]:
    """The times, rising, and each one's item."""
    waves = sorted(fit.asked.waves, key=lambda wave: wave[1])
    return np.array([time for _, time in waves]), [item for item, _ in waves]


def _curve(fit: Fit, component: int, times: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The polynomial; or straight lines between the means, where the structure or the link makes them leave it."""
    factor_means = dict(zip(fit.factor_names, fit.values.factor_means()[component], strict=True))
    polynomial = np.polynomial.Polynomial([factor_means.get(factor, 0.0) for factor in FACTORS])
    if not np.allclose(polynomial(times), means, rtol=1e-6):
        return times, means
    between = np.linspace(times[0], times[-1], 100)
    return between, np.asarray(polynomial(between))


def _draw_rows(axes: Axes, fit: Fit, group: int) -> None:
    """Observed rows in the colour of their likeliest class. A line passes over missing answers."""
    weights, (times, items) = weights_of(fit), _waves(fit)
    if fit.data.groups is not None:
        weights = weights * (fit.data.groups == group)
    rows = np.unique(spaced(weights, MAX_DRAWN))
    observed = np.column_stack([fit.data.numbers(item)[rows] for item in items])
    if scores := next((item.scores for item in fit.schema.ordinal if item.name in items), None):
        # Rows with the same answers would hide one another.
        observed += np.linspace(-JITTER, JITTER, len(rows))[:, None] * np.diff(scores).min()
    lines = [np.column_stack([times, answers])[~np.isnan(answers)] for answers in observed]
    colours = [style(k)["color"] for k in fit.prediction.classes[rows]]
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=0.5, alpha=0.22))


def _draw_means(axes: Axes, fit: Fit, group: int) -> None:
    (times, items), moments = _waves(fit), expected_moments(fit)
    for k in range(fit.classes):
        component, look = group * fit.classes + k, style(k)
        means = np.array([moments[item][0][component] for item in items])
        curve = _curve(fit, component, times, means)
        axes.plot(*curve, color="white", linewidth=3.6, alpha=0.8)
        axes.plot(*curve, color=look["color"], linewidth=2)
        axes.plot(times, means, **look, linestyle="", markersize=5.5, markeredgecolor="white", markeredgewidth=0.6)
    if len(times) <= MAX_TICKS:
        axes.set_xticks(times, [f"{time:g}" for time in times])


def _draw(fit: Fit) -> Figure:
    groups = fit.schema.group_labels[:MAX_PANELS] or ("",)
    columns = ceil(len(groups) / ceil(len(groups) / 3))
    figure, panels = grid(len(groups), columns, 3.2 if columns == 1 else 2.7, min(WIDTH, 2.2 + 3.2 * columns))
    first, last = (Labels.of(fit.schema).variable(item) for item, _ in (fit.asked.waves[0], fit.asked.waves[-1]))
    for group, (axes, title) in enumerate(zip(panels, groups, strict=True)):
        if group > 0:
            axes.sharey(panels[0])
        if fit.source is not None:
            _draw_rows(axes, fit, group)
        _draw_means(axes, fit, group)
        name(axes, label(title), "Time", f"{label(first, 20)} to {label(last, 20)}" if group % columns == 0 else "")
    add_legend(figure, [Line2D([], [], **style(k), linewidth=2) for k in range(fit.classes)], class_names(fit))
    return figure


def trajectories(fit: Fit) -> Picture:
    note = "Thick lines are the means that the model implies."
    if fit.source is not None:
        note += f" Thin lines are up to {MAX_DRAWN} rows of the data, in the colour of their likeliest class."
    if len(fit.schema.group_labels) > MAX_PANELS:
        note += f" The first {MAX_PANELS} groups are shown."
    return Picture("trajectories", "Trajectories", lambda: _draw(fit), note)
