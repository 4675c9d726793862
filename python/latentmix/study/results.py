"""Per-replication results as Parquet."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path

import polars as pl

from latentmix.errors import StorageError
from latentmix.study import grid
from latentmix.study.store import CHUNK, Store

COLUMNS = {
    "rep": pl.Int64,
    "analysis": pl.String,
    "criterion": pl.String,
    "metric": pl.String,
    "value": pl.Float64,
    "error": pl.String,
}
BATCH = 50 * CHUNK
"""The replications that are read at once. No file spans two batches, so batches are the same however runs were cut."""


def with_levels(table: pl.DataFrame, factors: grid.Factors, levels: grid.Levels) -> pl.DataFrame:
    """The cell's levels as first columns, each of its whole factor's type."""
    kinds = {name: pl.Series(list(own), strict=False).dtype for name, own in factors.items()}
    return table.select(*(pl.lit(level, kinds[name]).alias(name) for name, level in levels.items()), pl.all())


def parquet(factors: grid.Factors, levels: grid.Levels, rows: Iterable[tuple[object, ...]]) -> bytes:
    buffer = io.BytesIO()
    columns = dict(zip(COLUMNS, zip(*rows, strict=True), strict=True))
    with_levels(pl.DataFrame(columns, COLUMNS), factors, levels).write_parquet(buffer, statistics=False)
    return buffer.getvalue()


def _read(paths: list[Path]) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(paths, glob=False, hive_partitioning=False, schema=COLUMNS, extra_columns="ignore")
        return scan.collect()
    except (pl.exceptions.PolarsError, OSError):
        if len(paths) == 1:
            raise StorageError(f"{paths[0]} is damaged; delete it and run the study again to replace it.") from None
    return pl.concat(_read([path]) for path in paths)


def batches(store: Store, levels: grid.Levels, done: list[range]) -> Iterator[pl.DataFrame]:
    """A cell's results in order of replication, without its levels."""
    for _, group in groupby(done, lambda numbers: (numbers.start - 1) // BATCH):
        ranges = list(group)
        if all(earlier.stop <= later.start for earlier, later in pairwise(ranges)):
            yield _read([store.path(levels, numbers) for numbers in ranges])
            continue
        # Simultaneous runs of different lengths stored some replications twice; each counts from one file.
        parts, first = [], 1
        for numbers in ranges:
            parts.append(_read([store.path(levels, numbers)]).filter(pl.col("rep") >= first))
            first = max(first, numbers.stop)
        yield pl.concat(parts)
