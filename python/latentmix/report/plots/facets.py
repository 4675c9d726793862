"""A metric over one factor, with a line for each method and a panel for each level of up to two more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from matplotlib.figure import Figure

from latentmix.report.document import BAYES
from latentmix.report.outcomes import UNIDENTIFIED, averaged
from latentmix.report.plots.lines import Panel, Point, line_figure

Z = 1.96
INTERVALS = "Bars are 95% Monte Carlo intervals."
_PANELS_ACROSS = 4


def facets(rows: pl.DataFrame, x: str, panels: Sequence[str], blank: Panel, series: str = "method") -> Figure:
    """Means over the other factors. `blank` has the axes' settings, and a `title` to format with a panel's levels."""
    levels = rows[x].unique(maintain_order=True)
    ticks = [str(level) for level in (levels.sort() if levels.dtype.is_numeric() else levels)]
    made: dict[tuple[object, ...], Panel] = {}
    for row in averaged(rows, list(dict.fromkeys([*panels, x, series]))).iter_rows(named=True):
        key, value, position = tuple(row[name] for name in panels), row["value"], ticks.index(str(row[x]))
        panel = made.setdefault(key, replace(blank, ticks=ticks, series={}, title=blank.title.format(*key)))
        known = row["mcse"] is not None and row[series] != BAYES
        lower, upper = (value - Z * row["mcse"], value + Z * row["mcse"]) if known else (None, None)
        panel.add(str(row[series]), Point(position, value, lower, upper, hollow=row[UNIDENTIFIED] == 1))
    across = min(rows[panels[-1]].n_unique(), _PANELS_ACROSS) if panels else 1
    return line_figure(list(made.values()), across, shared=True, legend=series * (series != "method"))
