"""A study's results, read from its folder."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from latentmix.display import Displayable
from latentmix.errors import DesignError, StorageError
from latentmix.files import csv_bytes, write_whole
from latentmix.study import anova, grid
from latentmix.study.results import batches, with_levels
from latentmix.study.settings import suggestion
from latentmix.study.store import Store, gaps
from latentmix.study.summary import moments, summarize

SUMMARY = "summary.csv"


class Study(Displayable):
    """What a study's folder held when it was opened, whichever runs and shards put it there."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._store = Store.open(folder)
        self._done = self._store.chunks()
        self._requests = self._store.requests()

    @property
    def folder(self) -> Path:
        return self._store.folder

    @property
    def design(self) -> dict[str, Any]:
        """The design as it was run, with its seed."""
        return self._store.design

    @property
    def factors(self) -> list[str]:
        return list(self.design["factors"])

    @property
    def requests(self) -> list[dict[str, Any]]:
        """What each run was asked for (`where`, `reps`), with its `package_version` and `instruction_set`."""
        return self._requests

    def _cells(self, where: grid.Where = None) -> Iterator[tuple[grid.Levels, Iterator[pl.DataFrame]]]:
        for levels in grid.cells(self.design["factors"], where):
            if done := self._done.get(grid.digest(levels)):
                yield levels, batches(self._store, levels, done)

    def results(self, where: grid.Where = None) -> pl.DataFrame:
        """One row per replication and metric, for the cells that `where` keeps."""
        factors, cells = self.design["factors"], self._cells(where)
        return self._joined([with_levels(table, factors, levels) for levels, tables in cells for table in tables])

    def _joined(self, tables: list[pl.DataFrame]) -> pl.DataFrame:
        if not tables:
            raise StorageError(f"{self.folder} holds no such results yet.")
        return pl.concat(tables, rechunk=True)

    @cached_property
    def _summaries(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        summaries, errors = [], []
        for levels, tables in self._cells():
            parts = []
            for table in tables:
                parts.append(moments(table))
                errors.append(table.drop_nulls("error").group_by("analysis", "error").len("count"))
            summaries.append(with_levels(summarize(parts), self.design["factors"], levels))
        counted = self._joined(errors).group_by("analysis", "error").sum()
        return self._joined(summaries), counted.sort("count", "analysis", "error", descending=[True, False, False])

    @property
    def summary(self) -> pl.DataFrame:
        """The factors, then analysis, criterion, metric, value, its Monte Carlo error `mcse`, and `n_reps`."""
        return self._summaries[0]

    @property
    def failures(self) -> pl.DataFrame:
        """Each error that stopped an analysis, with its count."""
        return self._summaries[1]

    @cached_property
    def progress(self) -> pl.DataFrame:
        """Each cell that was asked for, with its replications: `n_asked`, `n_done` and `n_missing`."""
        asked: dict[str, int] = {}
        for request in self.requests:
            for levels in grid.cells(self.design["factors"], request["where"]):
                asked[grid.digest(levels)] = max(request["reps"], asked.get(grid.digest(levels), 0))
        rows = []
        for levels in grid.cells(self.design["factors"]):
            if reps := asked.get(key := grid.digest(levels)):
                missing = sum(map(len, gaps(self._done.get(key, []), range(1, reps + 1))))
                rows.append(levels | {"n_asked": reps, "n_done": reps - missing, "n_missing": missing})
        return pl.DataFrame(rows, infer_schema_length=None, strict=False)

    @property
    def missing(self) -> int:
        """The replications that were asked for and are not there."""
        return int(self.progress["n_missing"].sum()) if len(self.progress) else 0

    def write_summary(self) -> Path:
        path = self.folder / SUMMARY
        write_whole(path, csv_bytes(self.summary))
        return path

    def select(
        self, metric: str, *, analysis: str | None = None, criterion: str | None = None, where: grid.Where = None
    ) -> pl.DataFrame:
        """The summary's rows for one metric, with `method` naming the analysis and criterion together."""
        rows = self.summary
        for column, wanted in (("metric", metric), ("analysis", analysis), ("criterion", criterion)):
            if wanted is not None:
                if wanted not in (known := rows[column].drop_nulls().unique(maintain_order=True).to_list()):
                    raise DesignError(f"The study has no {column} {wanted!r} here. {suggestion(wanted, known)}")
                rows = rows.filter(pl.col(column) == wanted)
        for name, levels in grid.narrowed(self.design["factors"], where).items():
            rows = rows.filter(pl.col(name).is_in(pl.Series(levels, dtype=rows[name].dtype, strict=False).implode()))
        return rows.with_columns(method=pl.concat_str("analysis", "criterion", separator=" ", ignore_nulls=True))

    def anova(
        self,
        metric: str,
        *,
        analysis: str | None = None,
        criterion: str | None = None,
        where: grid.Where = None,
        order: int | None = None,
        family: int = 1,
    ) -> pl.DataFrame:
        """Main effects and interactions of the factors and of `method`, with F, Bonferroni-adjusted p and η².

        An RMSE is analysed as the squared errors that it is the root mean of.
        """
        rows = self.select(metric, analysis=analysis, criterion=criterion, where=where)
        if metric.endswith("relative_bias_median"):
            raise DesignError("A median has no ANOVA; use the metric without '_median'.")
        if metric.startswith("rmse_"):
            rows = rows.with_columns(pl.col("value") ** 2, pl.col("mcse") * 2 * pl.col("value"))
        return anova.anova(rows, [*self.factors, "method"], order, family)
