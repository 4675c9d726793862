"""What a study was asked to do, and how far it got."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import polars as pl

from latentmix.report.document import Document, Heading, Table, Text, listing, number, pivot
from latentmix.report.outcomes import CALM, averaged, metrics, outcomes
from latentmix.study.study import Study

MAX_LISTED = 20


def replications(study: Study) -> int:
    return int(study.progress["n_done"].sum()) if len(study.progress) else 0


def _first(title: str, rows: pl.DataFrame, labels: int) -> Table:
    more = f" (the first {MAX_LISTED})" if len(rows) > MAX_LISTED else ""
    return listing(title + more, rows.head(MAX_LISTED).to_dicts(), labels)


def status(study: Study) -> Document:
    """What is there, what is missing, and what failed."""
    progress, done = study.progress, replications(study)
    document: Document = [Text(f"{done:,} replications in {len(progress):,} cells, seed {study.design['seed']}.")]
    if study.missing:
        lacking = progress.filter(pl.col("n_missing") > 0)
        warning = f"Missing: {study.missing:,} replications in {len(lacking):,} cells. The same command finishes them."
        document += [Text(warning, True), _first("Unfinished cells", lacking, len(study.factors))]
    if len({(request["package_version"], request["instruction_set"]) for request in study.requests}) > 1:
        warning = "Parts were run by different versions or kinds of CPU, so a rerun may find other optima and differ."
        document.append(Text(warning, True))
    if done and len(study.failures):
        document.append(_first("Failed analyses, which the other metrics leave out", study.failures, 2))
    return document


def trouble(study: Study) -> Document:
    """Each method's rates of convergence and the like, where any fell short."""
    rows = outcomes(study).filter(pl.col("metric").is_in(list(CALM)))
    means = averaged(rows.filter(pl.col("metric").is_in(metrics(rows))), ["method", "metric"])
    cells = [((method,), metric, number(value)) for method, metric, value, *_ in means.iter_rows()]
    if not cells:
        return []
    return [pivot("Health of the fits", ["method"], cells, "Shares of replications, over all cells.")]


def _spelled(value: Any) -> str:
    """A setting much as its design file has it."""
    if isinstance(value, dict):
        return "; ".join(f"{key} = {_spelled(own)}" for key, own in value.items())
    if isinstance(value, list):
        return ", ".join(f"[{_spelled(own)}]" if isinstance(own, list) else _spelled(own) for own in value)
    return value if isinstance(value, str) else json.dumps(value)


def describe_design(study: Study) -> Document:
    design = study.design
    rows = [["factor", name, _spelled(list(levels))] for name, levels in design["factors"].items()]
    generator = design["generator"] if isinstance(design["generator"], dict) else {"": design["generator"]}
    rows += [["generator", key, _spelled(value)] for key, value in generator.items()]
    rows += [["analysis", name, _spelled(own)] for name, own in design["analyses"].items()]
    rows += [["metric", "", own] for own in design["metrics"]]
    note = "A setting that begins with $ takes each cell's level of that factor."
    document: Document = [Heading("Design"), Table("Settings", ["part", "name", "setting"], rows, 3, note)]
    for name, levels in design["factors"].items():
        if isinstance(levels, dict):
            cells = [((level,), key, _spelled(value)) for level, own in levels.items() for key, value in own.items()]
            table = pivot(f"Levels of {name}", [name], cells)
            document.append(replace(table, labels=len(table.header), folded=True))
    return document
