"""Per-replication results as Parquet, and their summary with Monte Carlo errors."""

from __future__ import annotations

import io
from collections.abc import Iterable

import polars as pl

from latentmix.errors import StorageError
from latentmix.study import grid
from latentmix.study.store import Store

COLUMNS = {
    "rep": pl.Int64,
    "analysis": pl.String,
    "criterion": pl.String,
    "metric": pl.String,
    "value": pl.Float64,
    "error": pl.String,
}
KEYS = ["analysis", "criterion", "metric"]


def _with_levels(table: pl.DataFrame, factors: grid.Factors, levels: grid.Levels) -> pl.DataFrame:
    """The cell's levels as first columns, each of its whole factor's type."""
    kinds = {name: pl.Series(list(own), strict=False).dtype for name, own in factors.items()}
    return table.select(*(pl.lit(level, kinds[name]).alias(name) for name, level in levels.items()), pl.all())


def parquet(factors: grid.Factors, levels: grid.Levels, rows: Iterable[tuple[object, ...]]) -> bytes:
    buffer = io.BytesIO()
    columns = dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))
    _with_levels(pl.DataFrame(columns, COLUMNS), factors, levels).write_parquet(buffer, statistics=False)
    return buffer.getvalue()


def read_cell(store: Store, levels: grid.Levels, done: list[range]) -> pl.DataFrame:
    """A cell's results in order of replication. Runs of different lengths may have stored a replication twice."""
    paths = [store.path(levels, numbers) for numbers in done]
    try:
        table = pl.read_parquet(paths, glob=False)
    except (pl.exceptions.PolarsError, OSError):
        for path in paths:
            try:
                pl.read_parquet(path, glob=False)
            except (pl.exceptions.PolarsError, OSError):
                raise StorageError(f"{path} is damaged; delete it and run the study again to replace it.") from None
        raise StorageError(f"The results of one cell in {store.folder} do not belong together.") from None
    if any(later.start < earlier.stop for earlier, later in zip(done, done[1:], strict=False)):  # noqa: RUF007
        table = table.unique(["rep", *KEYS], keep="first", maintain_order=True).sort("rep", maintain_order=True)
    return table


def summarize(results: pl.DataFrame, factors: grid.Factors, levels: grid.Levels) -> pl.DataFrame:
    """One cell's mean of each metric. A mean squared error is reported as its root, and a relative bias's median too."""
    # Each group's values are gathered and sorted first, so that sums never depend on threads or files.
    groups = results.group_by(KEYS).agg(pl.col("value").sort())
    values, metric = pl.col("value").list, pl.col("metric")
    count = values.len().cast(pl.Int64).alias("n_reps")
    means = groups.select(*KEYS, values.mean(), (values.std() / count.sqrt()).alias("mcse"), count)
    is_square, root = metric.str.starts_with("mse_"), pl.col("value").sqrt()
    means = means.with_columns(
        metric=pl.when(is_square).then("r" + metric).otherwise(metric),
        value=pl.when(is_square).then(root).otherwise("value"),
        mcse=pl.when(is_square & (root > 0)).then(pl.col("mcse") / (2 * root)).otherwise("mcse"),
    )
    # The median's rank has a standard deviation of √n / 2.
    low, high = (
        values.get(((count - 1 + sign * count.sqrt()) / 2).round().clip(0, count - 1).cast(pl.Int64))
        for sign in (-1, 1)
    )
    medians = groups.filter(metric.str.ends_with("relative_bias")).select(
        "analysis",
        "criterion",
        metric + "_median",
        values.median(),
        pl.when(count > 1).then((high - low) / 2).alias("mcse"),
        count,
    )
    table = pl.concat([means, medians]).with_columns(pl.col("value", "mcse").round_sig_figs(10).round(15)).sort(KEYS)
    return _with_levels(table, factors, levels)
