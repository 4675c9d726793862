"""Standardised loadings as heat maps."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentmix.data.dataset import Floats
from latentmix.models.fit import Fit
from latentmix.report.document import Picture, number
from latentmix.report.labels import Labels
from latentmix.report.plots.canvas import FONT, INK, WIDTH, grid, label, name
from latentmix.report.plots.lines import LETTER
from latentmix.report.plots.profiles import component_names

PANEL_ITEMS = 50
MAX_PANELS = 24
MAX_NUMBERS = 1200
"""More cells than this are told by their colour alone."""


def _matrices(fit: Fit) -> list[tuple[str, tuple[str, ...], Floats]]:
    """Each component's name, factors and loadings, or one for all if they agree. NaN is a loading fixed at zero."""
    tables = [np.nan_to_num(fit.standardized_loadings(k)) for k in range(fit.components)]
    titles = [""] if all(np.allclose(table, tables[0]) for table in tables) else component_names(fit)
    matrices = []
    for title, table in zip(titles, tables, strict=False):
        # A factor has no items if it is of a higher order, or absent from this class.
        kept = np.flatnonzero(table.any(axis=0)) if table.any() else np.arange(table.shape[1])
        names = tuple(fit.factor_names[factor] for factor in kept)
        matrices.append((title, names, np.where(table == 0, np.nan, table)[:, kept]))
    return matrices


def _write_numbers(axes: Axes, table: Floats) -> None:
    for item, factor in np.argwhere(~np.isnan(table)):
        value = float(table[item, factor])
        text, colour = number(value, 2).replace("-", "−"), "white" if abs(value) > 0.6 else INK
        axes.text(factor, item, text, ha="center", va="center", fontsize=FONT - 1, color=colour, in_layout=False)


def _draw(fit: Fit) -> Figure:
    labels = Labels.of(fit.schema)
    items, factors = [label(labels.variable(item.name)) for item in fit.loading_items], fit.factors or 1
    length = ceil(len(items) / ceil(len(items) / PANEL_ITEMS))
    starts = range(0, len(items), length)
    parts = [(*own, slice(start, start + length)) for own in _matrices(fit) for start in starts]
    cut, parts = len(parts) > MAX_PANELS, parts[:MAX_PANELS]
    width = max(1.1, 0.48 * factors) + LETTER * max(map(len, items)) + 0.3
    columns = ceil(len(parts) / ceil(len(parts) / max(1, int(1.6 * WIDTH / width))))
    figure, axes = grid(len(parts), columns, max(1.8, 0.9 + 0.19 * length), columns * width + 1)
    for own, (title, names, table, rows) in zip(axes, parts, strict=True):
        edges = np.arange(len(names) + 1) - 0.5, np.arange(len(items[rows]) + 1) - 0.5
        mesh = own.pcolormesh(*edges, table[rows], cmap="RdBu", vmin=-1, vmax=1, edgecolors="white", linewidth=0.5)
        if len(parts) * np.isfinite(table[rows]).sum() <= MAX_NUMBERS:
            _write_numbers(own, table[rows])
        own.set_yticks(range(len(items[rows])), items[rows])
        own.set_xticks(range(len(names)), [label(factor, 20) for factor in names])
        if max(map(len, names)) > 5 and factors > 1:
            own.set_xticklabels(own.get_xticklabels(), rotation=40, ha="right", rotation_mode="anchor")
        own.set(ylim=(length - 0.5, -0.5), facecolor="#f3f3f3")
        own.spines[:].set_visible(False)
        own.tick_params(length=0)
        name(own, label(title, 24))
    bar = figure.colorbar(mesh, ax=axes, shrink=min(1, 2.5 / figure.get_figheight()), ticks=[-1, -0.5, 0, 0.5, 1])
    bar.set_label("Standardised loading", fontsize=FONT)
    bar.ax.tick_params(labelsize=FONT)
    if cut:
        figure.suptitle(f"The first {MAX_PANELS} panels; the tables have every loading.", fontsize=FONT)
    return figure


def loadings(fit: Fit) -> Picture:
    sentences = ["Standardised within classes."] if fit.components > 1 else []
    if fit.schema.counts:
        sentences.append("Those of counts are approximate.")
    if not fit.is_exploratory:
        sentences.append("Empty cells are fixed at zero.")
    return Picture("loadings", "Standardised loadings", lambda: _draw(fit), " ".join(sentences))
