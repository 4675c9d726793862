"""The document of a study: its state, then its paper's tables or, for any other design, a table per metric."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from latentmix.report import finch, su_chen
from latentmix.report.document import Document, Heading, Table, Text, listing, number, pivot
from latentmix.study.study import Study

MAX_CELL_ROWS = 60
"""With more cells than this, a metric is shown by each factor's levels."""


def status(study: Study) -> Document:
    """What is there, what is missing, and what failed."""
    progress, document = study.progress, Document()
    if len(progress):
        document.append(
            Text(f"{progress['n_done'].sum():,} replications in {len(progress):,} cells, seed {study.design['seed']}.")
        )
    if study.missing:
        lacking = progress.filter(pl.col("n_missing") > 0)
        document.append(
            Text(
                f"Missing: {study.missing:,} replications in {len(lacking):,} cells. The same command finishes them.",
                True,
            )
        )
        document.append(
            listing(
                "Unfinished cells" + " (the first 20)" * (len(lacking) > 20),
                lacking.head(20).to_dicts(),
                len(study.factors),
            )
        )
    if len({(request["package_version"], request["instruction_set"]) for request in study.requests}) > 1:
        document.append(
            Text(
                "Parts were run by different versions or kinds of CPU, so a rerun may differ in its last digits.", True
            )
        )
    if len(study.failures):
        document.append(
            listing("Failed analyses, which the other metrics leave out", study.failures.head(10).to_dicts(), 2)
        )
    return document


def metric_table(study: Study, metric: str) -> Table:
    rows = study.select(metric)
    if len(study.factors) > 1 and rows.select(study.factors).n_unique() > MAX_CELL_ROWS:
        return finch.margins(metric, rows, study.factors, "method")
    cells = (
        (
            tuple(str(row[name]) for name in study.factors) or ("all",),
            row["method"],
            number(row["value"]) + (f" ({number(row['mcse'])})" if row["mcse"] is not None else ""),
        )
        for row in rows.iter_rows(named=True)
    )
    return pivot(metric, study.factors or ["cell"], cells)


def metrics(study: Study) -> Sequence[str]:
    """Every metric worth a table: all but the rates of trouble that never occurred."""
    calm = {"failed": 0, "converged": 1, "admissible": 1, "finished": 1}
    ranges = study.summary.group_by("metric", maintain_order=True).agg(
        low=pl.col("value").min(), high=pl.col("value").max()
    )
    return [metric for metric, low, high in ranges.iter_rows() if not low == high == calm.get(metric)]


def describe_study(study: Study) -> Document:
    document: Document = [
        Heading(study.design["name"]),
        *[Text(study.design["description"])] * bool(study.design["description"]),
        *status(study),
    ]
    for paper in (finch, su_chen):
        if paper.matches(study):
            return document + paper.tables(study)
    return [
        *document,
        Text("In brackets: Monte Carlo standard errors."),
        *(metric_table(study, metric) for metric in metrics(study)),
    ]
