"""Runs chunks of replications on a Dask cluster. Latentmix only connects to one, and opens no port itself."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from latentmix.errors import DesignError, EstimationError
from latentmix.models import VERSION
from latentmix.models.job import watching
from latentmix.study import grid
from latentmix.study.cell import Cell
from latentmix.study.design import Design
from latentmix.study.results import parquet
from latentmix.study.runner import Advance, Chunk, Finished

_ENCRYPTED_OR_LOCAL = re.compile(r"(tls|wss|inproc)://.+|(tcp://)?(127\.0\.0\.1|localhost|\[::1\]):[0-9]+")


def check_scheduler(scheduler: Any) -> None:
    """Refuse what is neither a client nor a safe address. An open scheduler runs code for all who reach it."""
    if not isinstance(scheduler, str):
        if not hasattr(scheduler, "submit"):
            raise DesignError("scheduler must be an address or a Dask client, such as cluster.get_client().")
    elif not _ENCRYPTED_OR_LOCAL.fullmatch(scheduler):
        raise DesignError(
            f"The scheduler at {scheduler!r} does not use TLS, so anyone who can reach it can run code as you. "
            "Stop it, start it as docs/studies.md shows under Clusters, and give its tls:// address."
        )


def run_chunk(design: Design, levels: grid.Levels, numbers: range) -> bytes:
    cell = Cell.of(design, levels)
    with watching(None, threads=1):
        return parquet(design.factors, levels, [row for number in numbers for row in cell.run(number)])


def _task() -> Callable[[str, bytes, Chunk], bytes | str]:
    """What a worker runs. It gives a chunk's Parquet, or says why this worker cannot.

    Dask hangs on a task that a worker cannot unpickle. A nested function travels as its code, and the design travels
    as bytes, so neither the scheduler nor a worker needs latentmix to receive them.
    """

    def replications(version: str, pickled_design: bytes, chunk: Chunk) -> bytes | str:
        import pickle

        try:
            from latentmix import __version__ as installed
        except ImportError as error:
            return f"cannot import latentmix ({error})"
        if installed != version:
            return f"has latentmix {installed}"
        try:
            from latentmix.study.cluster import run_chunk

            design = pickle.loads(pickled_design)
        except Exception as error:
            return f"cannot load the design ({type(error).__name__}: {error})"
        return run_chunk(design, *chunk)

    return replications


def _pickled(design: Design) -> bytes:
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return bytes(cloudpickle.dumps(design))
    except Exception as error:
        raise DesignError(f"The design's functions cannot be sent to workers: {error}.") from None


def _connect(dask: Any, address: str) -> Any:
    try:
        return dask.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        advice = "Check that it runs, and that Dask's TLS settings here name its certificate and key."
        raise DesignError(f"Cannot reach the scheduler at {address}: {str(error).rstrip('.')}. {advice}") from None


def on_dask(design: Design, chunks: Iterable[Chunk], scheduler: Any, advance: Advance) -> Finished:
    """Each chunk's Parquet as it is done. `scheduler` is an address or a client; workers need no shared disk."""
    try:
        import distributed
    except ImportError:
        raise DesignError("Running on a scheduler needs Dask: install latentmix with its 'dask' extra.") from None
    dask: Any = distributed  # Its calls have no types.
    task, pickled_design = _task(), _pickled(design)
    client = _connect(dask, scheduler) if isinstance(scheduler, str) else scheduler

    running: dict[Any, Chunk] = {}
    chunks, completed = iter(chunks), dask.as_completed(loop=client.loop)

    def top_up() -> None:
        for chunk in islice(chunks, max(0, 16 + 4 * sum(client.nthreads().values()) - len(running))):
            future = client.submit(task, VERSION, pickled_design, chunk, pure=False)
            running[future] = chunk
            completed.add(future)

    try:
        top_up()
        for future in completed:
            outcome = future.result()
            if isinstance(outcome, str):
                raise DesignError(
                    f"A worker {outcome}. Every worker needs latentmix {VERSION} and the modules that the design's "
                    "functions use; then the same command resumes."
                )
            yield running[future], outcome
            advance(len(running.pop(future)[1]))
            top_up()
    except (dask.KilledWorker, dask.CancelledError, OSError) as error:
        raise EstimationError(f"The cluster lost a task ({type(error).__name__}); the same command resumes.") from None
    finally:
        if client is not scheduler:
            client.close()
        elif running:
            client.cancel(list(running))
