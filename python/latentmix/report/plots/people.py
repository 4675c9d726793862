"""What a model says of each row: factor scores and memberships. A figure's size does not grow with the rows."""

from __future__ import annotations

from collections.abc import Sequence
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
from latentmix.report.labels import Labels
from latentmix.report.plots.canvas import INK, WIDTH, add_legend, fill, grid, label, name, style
from latentmix.report.plots.lines import set_ticks
from latentmix.report.plots.profiles import class_names, standardised_means
from latentmix.report.sharing import sharing

MAX_DRAWN = 1000
"""The most rows that a figure draws one by one."""
MAX_NAMED = 3
"""More classes than this are numbered along an axis, and named only in the legend."""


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
    is_named = (fit.has_class_names or fit.groups_are_classes) and fit.classes <= MAX_NAMED
    ticks = [label(own, 24, 12) if is_named else str(k + 1) for k, own in enumerate(fit.class_names)]
    axes.set_xticks(range(fit.classes), ticks)
    axes.set_xlim(-0.6, fit.classes - 0.4)


def _has_own_origins(fit: Fit) -> bool:
    """Whether intercepts or thresholds differ between the classes, and so hold differences that the scores lack."""
    blocks = sharing(fit, "group" if fit.groups_are_classes else "class")
    return any(blocks[block].differing for block in ("intercepts", "thresholds") if block in blocks)


def _draw_scores(fit: Fit, axes: Sequence[Axes], y: str) -> None:
    for factor, (own, title) in enumerate(zip(axes, fit.factor_names, strict=False)):
        _boxes(own, fit, factor)
        name(own, label(title, 26), "Group" if fit.groups_are_classes else "Likeliest class", y)


def _columns(fit: Fit, panels: int) -> int:
    return ceil(panels / ceil(panels / (3 if fit.classes < 8 else 2)))


def _add_classes(figure: Figure, fit: Fit) -> Figure:
    add_legend(figure, [Line2D([], [], **style(k), linestyle="") for k in range(fit.classes)], class_names(fit))
    return figure


def _scores(fit: Fit) -> Figure:
    factors = fit.factor_names
    count = len(factors) + (len(factors) > 1)
    figure, axes = grid(count, _columns(fit, count), 2.6, min(WIDTH, 1 + 3 * _columns(fit, count)))
    _draw_scores(fit, axes, "Factor score")
    if len(factors) > 1:
        rows = np.unique(spaced(weights_of(fit)))
        scores, classes = fit.prediction.factor_scores[rows], fit.prediction.classes[rows]
        for k in range(fit.classes):
            axes[-1].plot(*scores[classes == k, :2].T, **style(k), linestyle="", markersize=2.8, alpha=0.6, mew=0)
        name(axes[-1], "", label(factors[0], 26), label(factors[1], 26))
    return _add_classes(figure, fit)


def _scores_with_means(fit: Fit) -> Figure:
    """The items' means come first, since that is where such classes differ."""
    count = len(fit.factor_names) + 1
    figure, (of_means, *of_scores) = grid(count, _columns(fit, count), 2.9)
    _draw_scores(
        fit, of_scores, "Score, net of the intercepts and thresholds" if fit.kinds else "Score, net of the intercepts"
    )
    names, means = standardised_means(fit)
    for k, own in enumerate(means):
        of_means.plot(own, **style(k), linewidth=1.1, markersize=3.5)
    titles = [Labels.of(fit.schema).variable(item) for item in names]
    figure.set_figheight(figure.get_figheight() + set_ticks(of_means, titles, WIDTH / _columns(fit, count) - 0.6))
    name(of_means, "Where they differ: item means", y="Standardised mean")
    return _add_classes(figure, fit)


def scores(fit: Fit) -> Picture:
    note = "The median, the middle half and the middle 95% of the rows."
    if _has_own_origins(fit):
        units = "groups" if fit.groups_are_classes else "classes"
        note = (
            f"Intercepts or thresholds differ between the {units}, and the scores leave those differences out: like "
            f"scores do not mean like answers. The first panel has the item means that the model implies. {note}"
        )
        return Picture(
            "scores", f"Item means, and factor scores within the {units}", lambda: _scores_with_means(fit), note
        )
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
