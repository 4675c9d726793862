"""A study's summary as tables and figures use it: by method, and averaged over cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import polars as pl

from latentmix.report.document import BAYES, Cell, number
from latentmix.study.study import Study

UNIDENTIFIED = "not identified"
"""A column, named as no factor can be."""
CALM = {"failed": 0, "converged": 1, "admissible": 1, "finished": 1}
"""The rates of trouble, with their values where there is none."""
_LEADING = ("msa", "accuracy", "ca", "classes_retained", "factors_retained", "sensitivity", "specificity")


def outcomes(study: Study) -> pl.DataFrame:
    """The summary with each row's `method`. The Bayes limit stands once, as the last method of accuracy.

    No row is `UNIDENTIFIED` until a design that knows better says so.
    """
    criterion = pl.col("criterion").str.to_uppercase().replace({"CHI2_TR": "χ²tr", "ELBO_BIC": "ELBO BIC"})
    method = pl.concat_str("analysis", criterion, separator=" ", ignore_nulls=True)
    limit = pl.col("metric") == "bayes_accuracy"
    rows = study.summary.with_columns(
        method=pl.when(limit).then(pl.lit(BAYES)).otherwise(method),
        metric=pl.col("metric").replace("bayes_accuracy", "accuracy"),
    ).with_columns(pl.lit(False).alias(UNIDENTIFIED))
    rows = rows.unique([*study.factors, "method", "metric"], keep="first", maintain_order=True)
    return rows.filter(pl.col("value").is_finite()).sort(pl.col("method") == BAYES, maintain_order=True)


def metrics(rows: pl.DataFrame) -> list[str]:
    """The main outcomes first, and none of the rates of trouble that never occurred."""
    ranges = rows.group_by("metric", maintain_order=True).agg(low=pl.col("value").min(), high=pl.col("value").max())
    names = [metric for metric, low, high in ranges.iter_rows() if not low == high == CALM.get(metric)]
    # A metric of the user's own is why the study was run, so it goes before the many of recovery.
    return sorted(
        names, key=lambda name: ((*_LEADING, name).index(name), name in CALM, name.startswith(("bias_", "rmse_")))
    )


def averaged(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The mean over cells and its Monte Carlo error, with the share of those cells that are not identified."""
    error = pl.when(pl.col("mcse").null_count() == 0).then((pl.col("mcse") ** 2).sum().sqrt() / pl.len())
    return rows.group_by(keys, maintain_order=True).agg(pl.col("value").mean(), error, pl.col(UNIDENTIFIED).mean())


def entry(value: float, mcse: float | None, digits: int = 3) -> str:
    digits *= abs(value) < 100
    return number(value, digits) + (f" ({number(mcse, digits)})" if mcse is not None else "")


def margins(rows: pl.DataFrame, factors: Sequence[str], span: str = "") -> Iterator[Cell]:
    """Each method's mean at each level of each factor: † where no cell is identified, and ‡ where only some are."""
    for factor in factors:
        for level, method, value, mcse, share in averaged(rows, [factor, "method"]).iter_rows():
            mark = "†" if share == 1 else "‡" if share > 0 else ""
            yield (factor, str(level)), (span, method), entry(value, mcse) + mark
