"""The document of a study: its state, then its paper's tables or, for any other design, a table per metric."""

from __future__ import annotations

from types import ModuleType

import polars as pl

from latentmix.report import finch, state, su_chen
from latentmix.report.document import Document, Heading, Table, Text, pivot
from latentmix.report.effects import Question, describe_effects
from latentmix.report.outcomes import entry, margins, metrics, outcomes
from latentmix.study.study import Study

MAX_CELL_ROWS = 60
"""With more cells than this, a metric is shown by each factor's levels."""
MAX_SATURATED = 800
"""An ANOVA of every interaction takes time as the cube of cells × methods; above this, it stops at pairs."""


def paper_of(study: Study) -> ModuleType | None:
    """The module with the tables of the study's paper. Those have no place for a user's own metrics."""
    return next((paper for paper in (finch, su_chen) if not study.design["metrics"] and paper.matches(study)), None)


def _metric_table(rows: pl.DataFrame, factors: list[str], metric: str) -> Table:
    if len(factors) > 1 and rows.select(factors).n_unique() > MAX_CELL_ROWS:
        return pivot(metric, ["factor", "level"], margins(rows, factors), "Means over the cells at each level.")
    cells = (
        (tuple(str(row[name]) for name in factors) or ("all",), row["method"], entry(row["value"], row["mcse"]))
        for row in rows.iter_rows(named=True)
    )
    return pivot(metric, factors or ["cell"], cells)


def _tables(study: Study) -> Document:
    rows = outcomes(study)
    tables = [_metric_table(rows.filter(metric=metric), study.factors, metric) for metric in metrics(rows)]
    return [Heading("Tables"), Text("In brackets: Monte Carlo standard errors."), *tables]


def _questions(study: Study) -> list[Question]:
    if paper_of(study) is finch:
        rows = finch.results(study)
        return [
            Question(f"{title}, {groups} groups", metric, {"ratio": own["ratio"].unique().to_list()})
            for groups in sorted(rows["groups"].unique())
            for metric, title in finch.OUTCOMES.items()
            if len(own := rows.filter(groups=groups, metric=metric))
        ]
    rows = outcomes(study)
    wanted = ("msa", "ca", "classes_retained", "factors_retained") if paper_of(study) else metrics(rows)
    return [
        Question(metric, metric, order=2 if count > MAX_SATURATED else None)
        for metric in wanted
        if (count := len(rows.filter(metric=metric))) and not metric.endswith("relative_bias_median")
    ]


def describe_study(study: Study, *, details: bool = False) -> Document:
    """With `details`, also the health of the fits, the ANOVAs and the design."""
    document: Document = [Heading(study.design["name"])]
    if description := study.design["description"]:
        document.append(Text(description))
    document += state.status(study)
    if state.replications(study):
        paper = paper_of(study)
        document += state.trouble(study) if details else []
        document += paper.tables(study) if paper else _tables(study)
        document += describe_effects(study, _questions(study)) if details else []
    return document + (state.describe_design(study) if details else [])
