"""The work that a run was asked for: checking it, sharing it out, timing it and doing it."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from os import PathLike
from typing import Any

from latentmix.errors import DesignError
from latentmix.files import write_whole
from latentmix.models.job import thread_count, watching
from latentmix.study import cluster, grid, runner
from latentmix.study.cell import Cell, Stopped
from latentmix.study.design import Design
from latentmix.study.sameness import require_same
from latentmix.study.store import CHUNK, Store, gaps, is_study

MAX_TOTAL = 100_000_000
Shard = str | tuple[int, int] | None


@dataclass(frozen=True)
class Plan:
    """A checked design, with the cells and the share of the work that were asked for."""

    design: Design
    where: dict[str, list[grid.Level]]
    cells: list[grid.Levels]
    shard: tuple[int, int]
    described: dict[str, Any]
    """The design as a folder keeps it, taken before any of its functions has run."""

    @classmethod
    def of(cls, design: Design, where: grid.Where, shard: Shard = None) -> Plan:
        text = "1/1" if shard is None else "/".join(map(str, shard)) if isinstance(shard, tuple) else str(shard)
        if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())) or not 1 <= int(match[1]) <= int(match[2]):
            raise DesignError(f"A shard is written i/n, with i from 1 to n, not {text!r}.")
        kept = grid.narrowed(design.factors, where)
        cells = grid.cells(design.factors, kept)
        if (total := len(cells) * design.reps) > MAX_TOTAL:
            raise DesignError(f"reps: that makes {total:,} replications, and the limit is {MAX_TOTAL:,}.")
        described = design.described()
        # A checked cell holds its whole model, so it is built again when its turn comes.
        for levels in cells:
            Cell.of(design, levels)
        if callable(design.generator):
            Cell.of(design, cells[0]).draw(1)
        return cls(design, kept, cells, (int(match[1]), int(match[2])), described)

    def chunks(self, done: Mapping[str, list[range]]) -> Iterator[runner.Chunk]:
        """This shard's unfinished work. Which shard owns a replication does not depend on what is done."""
        (index, shards), end = self.shard, self.design.reps + 1
        firsts = range(1, end, CHUNK)
        for position, levels in enumerate(self.cells):
            for gap in gaps(done.get(grid.digest(levels), []), range(1, end)):
                blocks = range((gap.start - 1) // CHUNK, (gap.stop - 2) // CHUNK + 1)
                for block in blocks[(index - 1 - position * len(firsts) - blocks.start) % shards :: shards]:
                    yield levels, range(max(gap.start, firsts[block]), min(gap.stop, firsts[block] + CHUNK))

    def size(self, done: Mapping[str, list[range]]) -> int:
        return sum(len(numbers) for _, numbers in self.chunks(done))

    def estimate(
        self, threads: int | None = None, seconds: float = 5.0, *, out: str | PathLike[str] | None = None
    ) -> dict[str, Any]:
        """The size of what the folder `out` lacks, and the time that a few replications from across the cells predict.

        One that outlasts the trial is stopped, and the time is then `at_least` that given.
        """
        done: Mapping[str, list[range]] = {}
        if out is not None and is_study(out):
            store = Store.open(out)
            require_same(out, store.design, self.described, assume_same_functions=False)
            done = store.chunks()
        workers, total, spent, timed, finished = thread_count(threads), self.size(done), 0.0, 0, 0
        errors: set[str] = set()

        def poll(*_: int) -> None:
            if time.perf_counter() > began + 4 * seconds:
                raise Stopped

        while timed < min(total, 60) and spent < seconds:
            # Multiples of the golden ratio visit the cells evenly, whatever the pattern of their costs.
            cell = Cell.of(self.design, self.cells[int(timed * 0.6180339887 % 1 * len(self.cells))])
            began, timed = time.perf_counter(), timed + 1
            with suppress(Stopped), watching(poll, threads=1):
                errors |= {f"{name}: {error}" for _, name, *_, error in cell.run(timed) if error}
                finished += 1
            spent += time.perf_counter() - began
        return {
            "cells": len(self.cells),
            "reps": self.design.reps,
            "replications": total,
            "analyses": list(self.design.analyses),
            "threads": workers,
            "timed": timed,
            "seconds": total * spent / max(timed, 1) / workers,
            "at_least": finished < timed,
            "errors": sorted(errors),
        }

    def run(
        self,
        out: str | PathLike[str],
        threads: int | None,
        scheduler: Any,
        progress: Callable[[int, int], None] | None,
        *,
        assume_same_functions: bool = False,
    ) -> None:
        workers = thread_count(threads)
        if scheduler is not None:
            cluster.check_scheduler(scheduler)
            if threads is not None:
                raise DesignError("The number of threads has no effect with a scheduler; set it on Dask's workers.")
        store = Store.for_design(out, self.described, assume_same_functions=assume_same_functions)
        store.record_request(self.where, self.design.reps)
        done = store.chunks()
        total, finished = self.size(done), 0

        def advance(count: int) -> None:
            nonlocal finished
            finished += count
            if progress:
                progress(finished, total)

        advance(0)
        run, place = (runner.on_threads, workers) if scheduler is None else (cluster.on_dask, scheduler)
        with closing(run(self.design, self.chunks(done), place, advance)) as finished_chunks:
            for chunk, content in finished_chunks:
                write_whole(store.path(*chunk), content)
