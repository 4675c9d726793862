"""A study's pictures: its paper's figures, if it has any, and one for each metric."""

from __future__ import annotations

from functools import partial

import polars as pl

from latentmix.report import finch, state, su_chen
from latentmix.report.document import Picture, capital
from latentmix.report.outcomes import metrics, outcomes
from latentmix.report.plots.facets import INTERVALS, facets
from latentmix.report.plots.lines import Panel
from latentmix.report.plots.papers import finch_figures, su_chen_figures
from latentmix.report.studies import paper_of
from latentmix.study.study import Study

MAX_IN_REPORT = 12
MAX_PANEL_LEVELS = 4
_WORDS = {"msa": "Model selection accuracy", "ca": "Classification accuracy"}


def _of_metric(rows: pl.DataFrame, factors: list[str], metric: str, in_report: bool) -> Picture:
    """The factor with most levels runs along the axis, and the next two with few levels make the panels."""
    counts = {name: count for name in factors if (count := rows[name].n_unique()) > 1}
    x, *others = sorted(counts, key=lambda name: (-counts[name], not rows[name].dtype.is_numeric())) or ["method"]
    panels = [name for name in others if counts[name] <= MAX_PANEL_LEVELS][:2][::-1]
    outcome = _WORDS.get(metric) or capital(metric.replace("_", " ").replace("rmse", "RMSE"))
    level = 0.95 if metric.startswith("coverage_") else 0 if "bias" in metric.split("_") else None
    blank = Panel((), title=", ".join(f"{name} = {{}}" for name in panels), x=x, y=outcome, level=level)
    rest = ", ".join(name for name in others if name not in panels)
    note = f"Means over {rest}. {INTERVALS}" if rest else INTERVALS
    return Picture(metric, f"{outcome} by {x}", partial(facets, rows, x, panels, blank), note, in_report)


def study_pictures(study: Study) -> list[Picture]:
    if not state.replications(study):
        return []
    paper, rows = paper_of(study), outcomes(study)
    redrawn = finch_figures(study) if paper is finch else su_chen_figures(study) if paper is su_chen else []
    return redrawn + [
        _of_metric(rows.filter(metric=metric), study.factors, metric, not redrawn and place < MAX_IN_REPORT)
        for place, metric in enumerate(metrics(rows))
    ]
