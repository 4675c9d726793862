"""What a model says of each row: factor scores and memberships. A figure's size does not grow with the rows."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from latentmix.data.dataset import Floats
from latentmix.models.fit import Fit
from latentmix.report.document import Picture
from latentmix.report.plots.canvas import INK, WIDTH, add_legend, fill, grid, label, name, style
from latentmix.report.plots.profiles import class_names

MAX_DRAWN = 1000
"""The most rows that a figure draws one by one."""


def weights_of(fit: Fit) -> Floats:
    """Zero for the rows that the fit leaves out."""
    return np.where(fit.data.used, 1.0 if fit.data.weights is None else fit.data.weights, 0.0)


def spaced(weights: Floats, count: int = MAX_DRAWN) -> NDArray[np.intp]:
    """Rows at even steps of the running total of their weights."""
    totals = weights.cumsum()
    return np.asarray(totals.searchsorted((np.arange(count) + 0.5) / count * totals[-1]))


def _boxes(axes: Axes, fit: Fit, factor: int) -> None:
    scores, weights, classes = fit.prediction.factor_scores[:, factor], weights_of(fit), fit.prediction.classes
    for k in range(fit.classes):
        if (own := (classes == k) & (weights > 0) & np.isfinite(scores)).any():
            shares, colour = [0.025, 0.25, 0.5, 0.75, 0.975], style(k)["color"]
            low, first, median, third, high = np.quantile(
                scores[own], shares, weights=weights[own], method="inverted_cdf"
            )
            axes.vlines(k, low, high, color=colour, linewidth=1)
            axes.vlines(k, first, third, color=colour, linewidth=min(16, 70 / fit.classes), alpha=0.45)
            axes.plot(k, median, **style(k), markeredgecolor=INK, markeredgewidth=0.5)
    axes.set_xticks(range(fit.classes), [str(k + 1) for k in range(fit.classes)])
    axes.set_xlim(-0.6, fit.classes - 0.4)


def _scores(fit: Fit) -> Figure:
    factors = [label(own, 26) for own in fit.factor_names]
    count = len(factors) + (len(factors) > 1)
    columns = ceil(count / ceil(count / (3 if fit.classes < 8 else 2)))
    figure, axes = grid(count, columns, 2.6, min(WIDTH, 1 + 3 * columns))
    for factor, title in enumerate(factors):
        _boxes(axes[factor], fit, factor)
        name(axes[factor], title, "Group" if fit.groups_are_classes else "Likeliest class", "Factor score")
    if len(factors) > 1:
        rows = np.unique(spaced(weights_of(fit)))
        scores, classes = fit.prediction.factor_scores[rows], fit.prediction.classes[rows]
        for k in range(fit.classes):
            axes[-1].plot(*scores[classes == k, :2].T, **style(k), linestyle="", markersize=2.8, alpha=0.6, mew=0)
        name(axes[-1], "", *factors[:2])
    add_legend(figure, [Line2D([], [], **style(k), linestyle="") for k in range(fit.classes)], class_names(fit))
    return figure


def scores(fit: Fit) -> Picture:
    note = "The median, the middle half and the middle 95% of the rows."
    if len(fit.factor_names) > 1:
        note += f" The scatter plot has up to {MAX_DRAWN:,} rows."
    return Picture("scores", "Factor scores by class", lambda: _scores(fit), note)


def _memberships(fit: Fit, title: str) -> Figure:
    grades, classes = fit.prediction.posterior, fit.prediction.classes
    order = np.lexsort((grades @ np.arange(fit.classes), classes))
    tops = grades[order[spaced(weights_of(fit)[order])]].cumsum(axis=1).T
    figure, (axes,) = grid(1, 1, 2.8)
    edges = np.linspace(0, 1, MAX_DRAWN + 1)
    bands = [
        axes.stairs(top, edges, baseline=tops[k - 1] if k else 0, fill=True, linewidth=0, **fill(k))
        for k, top in enumerate(tops)
    ]
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    name(axes, "", "Share of the sample", title)
    add_legend(figure, bands, class_names(fit))
    return figure


def memberships(fit: Fit) -> Picture:
    title = "Grade of membership" if fit.has_grades else "Posterior probability"
    note = "Each vertical slice is a row of the data. Rows are grouped by their largest part."
    return Picture("membership", f"{title}, row by row", lambda: _memberships(fit, title), note)
