"""Runs chunks of replications on threads. Where a chunk runs makes no difference to it."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, islice

from latentmix.models.job import watching
from latentmix.study import grid
from latentmix.study.cell import Cell, Result, Stopped
from latentmix.study.design import Design
from latentmix.study.results import parquet

Chunk = tuple[grid.Levels, range]
Finished = Generator[tuple[Chunk, bytes], None, None]
Advance = Callable[[int], None]


def on_threads(design: Design, chunks: Iterable[Chunk], threads: int, advance: Advance) -> Finished:
    """Each chunk's Parquet, in order. Replications run side by side, each on one thread."""
    stop = threading.Event()

    def poll(*_: int) -> None:
        if stop.is_set():
            raise Stopped

    def run(cell: Cell, number: int) -> list[Result]:
        with watching(poll, threads=1):
            return cell.run(number)

    pool = ThreadPoolExecutor(threads)
    cells = ((Cell.of(design, levels), own) for levels, own in groupby(chunks, lambda chunk: chunk[0]))
    tasks = (
        (chunk, number, pool.submit(run, cell, number)) for cell, own in cells for chunk in own for number in chunk[1]
    )
    try:
        # Enough ahead to keep every thread busy behind a slow replication, and no more.
        waiting: deque[tuple[Chunk, int, Future[list[Result]]]] = deque(islice(tasks, 32 * threads))
        rows: list[Result] = []
        while waiting:
            chunk, number, future = waiting.popleft()
            rows += future.result()
            waiting.extend(islice(tasks, 1))
            advance(1)
            if number == chunk[1][-1]:
                yield chunk, parquet(design.factors, chunk[0], rows)
                rows = []
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
