"""The tables of Finch's study, with the Bayes limit beside accuracy."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from latentmix.report.document import Document, Heading, Table, Text, number, pivot
from latentmix.study.study import Study

FACTORS = ["generator", "items", "n", "ratio", "gap"]
GROUPS = pl.col("ratio").str.count_matches("/") + 1


def matches(study: Study) -> bool:
    """Whether the study is the preset or an edited copy that the paper's tables still fit."""
    factors, analyses = study.design["factors"], study.design["analyses"].values()
    same = (
        study.design["name"] == "gom-vs-lca"
        and study.factors == FACTORS
        and all(isinstance(level, str) for level in factors["ratio"])
    )
    return same and all(isinstance(own, dict) for own in [study.design["generator"], *analyses])


def margins(title: str, rows: pl.DataFrame, factors: Sequence[str], column: str, note: str = "") -> Table:
    """The mean over cells at each level of each factor, with its Monte Carlo error."""
    error = (pl.col("mcse") ** 2).sum().sqrt() / pl.len()
    cells = [
        (
            (factor, str(level)),
            label,
            number(value, 2 if abs(value) < 100 else 0) + (f" ({number(mcse, 2 if mcse < 10 else 0)})" if mcse else ""),
        )
        for factor in factors
        for level, label, value, mcse in rows.group_by(factor, column, maintain_order=True)
        .agg(pl.col("value").mean(), error)
        .iter_rows()
    ]
    return pivot(title, ["factor", "level"], cells, note)


def outcomes(study: Study) -> pl.DataFrame:
    """The summary with `groups`, and a `column` label; the Bayes limit stands once, as a method of accuracy."""
    limit = pl.col("metric") == "bayes_accuracy"
    method = (
        pl.when(limit)
        .then(pl.lit("Bayes limit"))
        .otherwise(pl.concat_str("analysis", "criterion", separator=" ", ignore_nulls=True))
    )
    rows = study.summary.with_columns(
        groups=GROUPS, method=method, metric=pl.col("metric").replace("bayes_accuracy", "accuracy")
    )
    rows = rows.unique([*FACTORS, "method", "metric"], keep="first", maintain_order=True).sort(
        pl.col("method") == "Bayes limit", maintain_order=True
    )
    return rows.with_columns(
        column=pl.format(
            "{} data: {}", pl.col("generator").str.replace("gom", "GoM").str.replace("lca", "LCA"), "method"
        )
    )


def tables(study: Study) -> Document:
    rows, by = outcomes(study), ["n", "ratio", "gap", "items"]
    document: Document = [Text("Each entry is a mean over cells, with its Monte Carlo error in brackets.")]
    for (groups,), part in rows.sort("groups", maintain_order=True).group_by("groups", maintain_order=True):
        document.append(Heading(f"{groups} groups"))
        if groups > 2 and study.design["generator"].get("ladder", "plain") == "plain":
            unidentified = "GoM data (the middle profiles are blends of the outer two), and LCA data with five items"
            document.append(
                Text(f"Not identified by this design: {unidentified}. No method can recover those groups.", True)
            )
        for (generator,), own in part.filter(metric="classes_retained").group_by("generator", maintain_order=True):
            document.append(margins(f"Groups retained, {generator} data", own, by, "method"))
        for metric in ("accuracy", "sensitivity", "specificity"):
            if len(own := part.filter(metric=metric).sort("generator", maintain_order=True)):
                note = "The Bayes limit is the accuracy with the true parameters known." * (metric == "accuracy")
                document.append(margins(f"{metric.capitalize()} at the true number of groups", own, by, "column", note))
        names = {
            "alpha0_relative_bias": "mean",
            "alpha0_relative_bias_median": "median",
            "alpha0_at_bound": "at a bound",
        }
        if len(own := part.filter(pl.col("metric").is_in(list(names)))):
            own = own.with_columns(column=pl.format("{}: {}", "method", pl.col("metric").replace(names)))
            document.append(
                margins(
                    "Relative bias of α₀, GoM data",
                    own,
                    by,
                    "column",
                    "(estimate − true) / true. Medians are within cells.",
                )
            )
    return document
