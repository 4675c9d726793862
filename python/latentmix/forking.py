"""Whether Polars can run here: a forked child inherits its thread pool without the threads, and would wait forever."""

import os
import sys

from latentmix.errors import DataError


def _imported_after_fork() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.parent_process() and multiprocessing.get_start_method() == "fork")


def _note_fork() -> None:
    global _inherited
    _inherited = "polars" in sys.modules


_inherited = "polars" in sys.modules and _imported_after_fork()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def polars_can_run() -> bool:
    return not _inherited


def require_polars(what: str) -> None:
    if _inherited:
        raise DataError(
            f"Polars cannot read {what} in a forked process; read it before the fork, or use the 'spawn' start method."
        )
