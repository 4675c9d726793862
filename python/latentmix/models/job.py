"""How a call into the Rust core runs: its search, its threads, and who watches it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple, TypedDict

from latentmix.data import Dataset
from latentmix.errors import ModelError
from latentmix.models.limits import MAX_ITERATIONS, MAX_STARTS, MAX_THREADS

Poll = Callable[[int, int], None]
"""Called at the outset and twenty times a second, with the units done and planned. What it raises stops the work."""


class _Watch(NamedTuple):
    poll: Poll | None = None
    threads: int | None = None
    on_read: Callable[[Dataset], None] | None = None


_watch: ContextVar[_Watch] = ContextVar("watch", default=_Watch())  # noqa: B039 (it is immutable)


class RunOptions(TypedDict, total=False):
    """How each start runs. `None` means the default."""

    threads: int | None
    """By default, one per available core."""
    tolerance: float | None
    max_iterations: int | None


class SearchOptions(RunOptions, total=False):
    """How hard to look for the best optimum."""

    starts: int | None
    """Exactly this many. By default, rounds of starts go on until the best optimum is replicated."""
    seed: int | None
    """The same seed gives the same result on any number of threads. The default is 0."""


def whole(name: str, value: object, least: int, most: int) -> int:
    """The value as an integer, if it is one within these limits. R's 3 arrives as 3.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, (int, Integral)) or isinstance(value, bool) or not least <= int(value) <= most:
        raise ModelError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}.")
    return int(value)


def thread_count(threads: int | None) -> int:
    """The threads to use: as asked, as `watching` set, or one per core that this process may use."""
    threads = _watch.get().threads if threads is None else threads
    if threads is not None:
        return whole("The number of threads", threads, 1, MAX_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def watching(
    poll: Poll | None, threads: int | None = None, on_read: Callable[[Dataset], None] | None = None
) -> Iterator[None]:
    """Within this block, report progress to `poll` and data read to `on_read`, and run on `threads` by default."""
    token = _watch.set(_Watch(poll, threads, on_read))
    try:
        yield
    finally:
        _watch.reset(token)


def announce(data: Dataset) -> Dataset:
    """Tell the watcher, if any, what was read."""
    if on_read := _watch.get().on_read:
        on_read(data)
    return data


@dataclass(frozen=True)
class Job:
    """What the extension reads: `search`, `threads` and `poll`."""

    search: dict[str, Any] = field(default_factory=dict)
    asked_threads: int | None = None

    @classmethod
    def of(cls, options: SearchOptions) -> Job:
        search: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        threads = search.pop("threads", None)
        for key, least, most in (
            ("starts", 1, MAX_STARTS),
            ("seed", 0, 2**64 - 1),
            ("max_iterations", 1, MAX_ITERATIONS),
        ):
            if key in search:
                search[key] = whole(key.capitalize(), search[key], least, most)
        if not isinstance(tolerance := search.get("tolerance", 0.5), float) or not 0 < tolerance < 1:
            raise ModelError(f"The tolerance must lie between 0 and 1, not {tolerance!r}.")
        return cls(search, threads)

    def searching(self, **changes: int | float | None) -> Job:
        return Job({**self.search, **changes}, self.asked_threads)

    @property
    def threads(self) -> int:
        return thread_count(self.asked_threads)

    @property
    def poll(self) -> Poll | None:
        return _watch.get().poll
