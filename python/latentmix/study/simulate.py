"""Running a design: what is left to do, doing it, and single replications."""

from __future__ import annotations

import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from latentmix.data import Dataset
from latentmix.errors import DesignError
from latentmix.files import write_whole
from latentmix.models.job import thread_count, watching
from latentmix.models.model import Sample
from latentmix.study import grid, runner
from latentmix.study.cell import Cell
from latentmix.study.design import MAX_REPS, Design, DesignLike
from latentmix.study.store import Store, gaps
from latentmix.study.study import Study

if TYPE_CHECKING:
    import polars as pl

CHUNK = 20
"""Replications to a file, and so the most that a killed run loses."""
MAX_TOTAL = 100_000_000
Shard = str | tuple[int, int] | None


@dataclass(frozen=True)
class Plan:
    """A checked design, with the cells and the share of the work that were asked for."""

    design: Design
    where: dict[str, list[grid.Level]]
    cells: list[Cell]
    shard: tuple[int, int]

    @classmethod
    def of(cls, design: Design, where: grid.Where, shard: Shard = None) -> Plan:
        text = "/".join(map(str, shard)) if isinstance(shard, tuple) else shard or "1/1"
        if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())) or not 1 <= int(match[1]) <= int(match[2]):
            raise DesignError(f"A shard is written i/n, with i from 1 to n, not {text!r}.")
        kept = grid.narrowed(design.factors, where)
        levels = grid.cells(design.factors, kept)
        if len(levels) * design.reps > MAX_TOTAL:
            raise DesignError(
                f"reps: that makes {len(levels) * design.reps:,} replications, and the limit is {MAX_TOTAL:,}."
            )
        return cls(design, kept, [Cell.of(design, own) for own in levels], (int(match[1]), int(match[2])))

    def chunks(self, done: Mapping[str, list[range]]) -> Iterator[runner.Chunk]:
        """This shard's unfinished work. Which shard owns a replication does not depend on what is done."""
        (index, shards), end = self.shard, self.design.reps + 1
        firsts = range(1, end, CHUNK)
        for position, cell in enumerate(self.cells):
            for gap in gaps(done.get(grid.digest(cell.levels), []), range(1, end)):
                for block in range((gap.start - 1) // CHUNK, (gap.stop - 2) // CHUNK + 1):
                    if (position * len(firsts) + block) % shards == index - 1:
                        yield cell, range(max(gap.start, firsts[block]), min(gap.stop, firsts[block] + CHUNK))

    def estimate(self, threads: int | None = None, seconds: float = 5.0) -> dict[str, Any]:
        """The size, and the time that a few replications from across the cells predict."""
        total, spent, timed = sum(len(numbers) for _, numbers in self.chunks({})), 0.0, 0
        with watching(None, threads=1):
            while timed < min(total, 60) and spent < seconds:
                # Multiples of the golden ratio visit the cells evenly, whatever the pattern of their costs.
                cell, began = self.cells[int(timed * 0.6180339887 % 1 * len(self.cells))], time.perf_counter()
                cell.run(timed + 1)
                spent, timed = spent + time.perf_counter() - began, timed + 1
        size = {
            "cells": len(self.cells),
            "reps": self.design.reps,
            "replications": total,
            "analyses": list(self.design.analyses),
        }
        return size | {
            "threads": thread_count(threads),
            "timed": timed,
            "seconds": total * spent / max(timed, 1) / thread_count(threads),
        }

    def run(
        self, out: str | PathLike[str], threads: int | None, scheduler: Any, progress: Callable[[int, int], None] | None
    ) -> None:
        workers, store = thread_count(threads), Store.for_design(out, self.design.described())
        store.record_request(self.where, self.design.reps)
        done = store.chunks()
        total, finished = sum(len(numbers) for _, numbers in self.chunks(done)), 0

        def advance(count: int) -> None:
            nonlocal finished
            finished += count
            if progress:
                progress(finished, total)

        advance(0)
        run, place = (runner.on_threads, workers) if scheduler is None else (runner.on_dask, scheduler)
        with closing(run(self.design, self.chunks(done), place, advance)) as finished_chunks:
            for (cell, numbers), content in finished_chunks:
                write_whole(store.path(cell.levels, numbers), content)


def simulate(
    design: DesignLike | Design,
    *,
    out: str | PathLike[str] | None = None,
    reps: int | None = None,
    where: grid.Where = None,
    analyses: str | Iterable[str] | None = None,
    seed: int | None = None,
    threads: int | None = None,
    shard: Shard = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Study:
    """Run a preset, a TOML file, a mapping or a `Design`, or whatever of it the folder `out` still lacks.

    Without `out`, results last as long as the returned study. `shard` is `"3/20"`; `scheduler` is a Dask client or
    its address; `progress` is called with the replications done and to do.

    >>> study = simulate("gom-vs-lca", reps=2, where={"items": 5, "n": 200, "ratio": "0.5/0.5", "gap": 0.3})
    >>> study.select("accuracy")["n_reps"].to_list()
    [2, 2, 2, 2]
    """
    plan = Plan.of(Design.of(design, reps=reps, seed=seed, analyses=analyses), where, shard)
    temporary = tempfile.TemporaryDirectory(prefix="latentmix-") if out is None else None
    folder = temporary.name if temporary else out or ""
    plan.run(folder, threads, scheduler, progress)
    study = Study(folder, temporary)
    if plan.shard[1] == 1:
        study.write_summary()
    return study


def generate(
    design: DesignLike | Design, where: grid.Where = None, *, rep: int = 1, seed: int | None = None
) -> pl.DataFrame:
    """The data that replication `rep` of one cell analyses, with each row's `true_class`.

    >>> generate("fmm-procedures", "situation=C1").columns
    ['y1', 'y2', 'y3', 'y4', 'y5', 'true_class']
    """
    checked = Design.of(design, seed=seed)
    levels = grid.cells(checked.factors, where)
    if len(levels) > 1:
        open_factors = [name for name in checked.factors if len({own[name] for own in levels}) > 1]
        raise DesignError(f"The selection leaves {len(levels)} cells; choose one level of {', '.join(open_factors)}.")
    if not 1 <= rep <= MAX_REPS:
        raise DesignError(f"A replication's number runs from 1 to {MAX_REPS:,}, not {rep}.")
    drawn = Cell.of(checked, levels[0]).draw(rep)
    if not isinstance(drawn.data, Dataset):
        raise DesignError("This design's generator is a function of your own; call it to see its data.")
    return Sample(drawn.data, drawn.classes).to_frame()
