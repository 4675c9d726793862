"""Per-replication results as Parquet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

import polars as pl

from latentmix.study import grid, results_file
from latentmix.study.store import CHUNK, Store, file_name

BATCH = 50 * CHUNK
"""The replications that are read at once. No file spans two batches, so batches are the same however runs were cut."""


def with_levels(table: pl.DataFrame, factors: grid.Factors, levels: grid.Levels) -> pl.DataFrame:
    """The cell's levels as first columns, each of its whole factor's type."""
    kinds = {name: pl.Series(list(own), strict=False).dtype for name, own in factors.items()}
    return table.select(*(pl.lit(level, kinds[name]).alias(name) for name, level in levels.items()), pl.all())


def parquet(factors: grid.Factors, levels: grid.Levels, rows: Iterable[tuple[object, ...]]) -> bytes:
    """The results file of these rows, which come in order of replication."""
    columns = dict(zip(results_file.COLUMNS, zip(*rows, strict=True), strict=True))
    table = pl.DataFrame(columns, results_file.COLUMNS)
    name = file_name(levels, range(table["rep"][0], table["rep"][-1] + 1))
    return results_file.encode(name, with_levels(table, factors, levels))


def batches(store: Store, levels: grid.Levels, done: list[range]) -> Iterator[pl.DataFrame]:
    """A cell's results in order of replication, without its levels."""
    for _, group in groupby(done, lambda numbers: (numbers.start - 1) // BATCH):
        ranges = list(group)
        if all(earlier.stop <= later.start for earlier, later in pairwise(ranges)):
            yield store.read(levels, ranges)
            continue
        # Simultaneous runs of different lengths stored some replications twice; each counts from one file.
        parts, first = [], 1
        for numbers in ranges:
            parts.append(store.read(levels, [numbers]).filter(pl.col("rep") >= first))
            first = max(first, numbers.stop)
        yield pl.concat(parts)
