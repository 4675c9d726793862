"""Runs chunks of replications on threads or on Dask. Where a chunk runs makes no difference to it."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, islice
from typing import Any

from latentmix.errors import DesignError, EstimationError
from latentmix.models import VERSION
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


def _run_chunk(design: Design, levels: grid.Levels, numbers: range, version: str) -> bytes:
    if version != VERSION:
        raise DesignError(f"A worker has latentmix {VERSION}, and the study was started with {version}.")
    cell = Cell.of(design, levels)
    with watching(None, threads=1):
        return parquet(design.factors, levels, [row for number in numbers for row in cell.run(number)])


def on_dask(design: Design, chunks: Iterable[Chunk], scheduler: Any, advance: Advance) -> Finished:
    """Each chunk's Parquet as it is done. `scheduler` is an address or a client; workers need no shared disk."""
    try:
        import distributed
    except ImportError:
        raise DesignError("Running on a scheduler needs Dask: install latentmix with its 'dask' extra.") from None
    dask: Any = distributed  # Its calls have no types.
    try:
        client = dask.Client(scheduler, timeout=10, set_as_default=False) if isinstance(scheduler, str) else scheduler
    except (OSError, ValueError) as error:
        raise DesignError(f"Cannot reach the scheduler at {scheduler}: {error}.") from None

    running: dict[Any, Chunk] = {}
    chunks, completed = iter(chunks), dask.as_completed(loop=client.loop)

    def top_up() -> None:
        for chunk in islice(chunks, max(0, 16 + 4 * sum(client.nthreads().values()) - len(running))):
            future = client.submit(_run_chunk, design, *chunk, VERSION, pure=False)
            running[future] = chunk
            completed.add(future)

    try:
        top_up()
        for future in completed:
            content = future.result()
            yield running[future], content
            advance(len(running.pop(future)[1]))
            top_up()
    except (dask.KilledWorker, dask.CancelledError, OSError) as error:
        raise EstimationError(f"The cluster lost a task ({type(error).__name__}); the same command resumes.") from None
    finally:
        if client is not scheduler:
            client.close()
        elif running:
            client.cancel(list(running))
