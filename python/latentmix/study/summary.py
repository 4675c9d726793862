"""A cell's mean of each metric, with its Monte Carlo error."""

from __future__ import annotations

import polars as pl

KEYS = ["analysis", "criterion", "metric"]

_HAS_MEDIAN = pl.col("metric").str.ends_with("relative_bias")


def moments(results: pl.DataFrame) -> pl.DataFrame:
    """All that a summary needs of one batch: counts, sums, squares about the mean, and the values for medians."""
    # Each group's values are gathered and sorted first, so that sums never depend on threads or files.
    groups, values = results.group_by(KEYS).agg(pl.col("value").sort()), pl.col("value").list
    return groups.select(
        *KEYS,
        count=values.len().cast(pl.Int64),
        total=values.sum(),
        squares=values.var(ddof=0) * values.len(),
        # Gathered anew, or else the few that are kept would hold on to the whole batch.
        values=values.head(pl.when(_HAS_MEDIAN).then(values.len()).otherwise(0)).list.sort(),
    )


def summarize(batches: list[pl.DataFrame]) -> pl.DataFrame:
    """From each batch's `moments`. A mean squared error is reported as its root, and a relative bias's median too."""
    groups = pl.concat(batches).group_by(KEYS).agg("count", "total", "squares", pl.col("values").explode().drop_nulls())
    count, metric = pl.col("count").list.sum().alias("n_reps"), pl.col("metric")
    mean = pl.col("total").list.sum() / count
    offsets = pl.col("total") / pl.col("count") - mean
    squares = (pl.col("squares") + pl.col("count") * offsets * offsets).list.sum()
    error = pl.when(count > 1).then((squares / (count - 1) / count).sqrt())
    is_square = metric.str.starts_with("mse_")
    means = groups.select(
        "analysis",
        "criterion",
        metric=pl.when(is_square).then("r" + metric).otherwise(metric),
        value=pl.when(is_square).then(mean.sqrt()).otherwise(mean),
        mcse=pl.when(is_square & (mean > 0)).then(error / (2 * mean.sqrt())).otherwise(error),
        n_reps=count,
    )
    # The median's rank has a standard deviation of √n / 2.
    values = pl.col("values").list.sort().list
    low, high = (
        values.get(((count - 1 + sign * count.sqrt()) / 2).round().clip(0, count - 1).cast(pl.Int64))
        for sign in (-1, 1)
    )
    medians = groups.filter(_HAS_MEDIAN).select(
        "analysis",
        "criterion",
        metric=metric + "_median",
        value=values.median(),
        mcse=pl.when(count > 1).then((high - low) / 2),
        n_reps=count,
    )
    return pl.concat([means, medians]).with_columns(pl.col("value", "mcse").round_sig_figs(10).round(15)).sort(KEYS)
