"""Messages and progress on standard error, and results on standard output."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentmix.errors import StorageError

if TYPE_CHECKING:
    import polars as pl

    from latentmix.report.document import Document


def say(message: str, style: str = "") -> None:
    from latentmix.report import terminal

    terminal.console(stderr=True).print(terminal.literal(message, style), soft_wrap=True)


def show(document: Document) -> None:
    from latentmix.report import terminal

    terminal.show(document, terminal.console())


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result))


def write_table(table: pl.DataFrame, out: Path | None, overwrite: bool, inputs: list[Path]) -> None:
    """CSV to a file, or to standard output."""
    from latentmix.files import csv_bytes, write_whole

    if out is None:
        sys.stdout.buffer.write(csv_bytes(table))
    elif out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise StorageError(f"{out} is an input; choose another name for --out.")
    elif out.exists() and not overwrite:
        raise StorageError(f"{out} exists already; add --overwrite to replace it.")
    else:
        write_whole(out, csv_bytes(table))
        say(f"Wrote {len(table):,} rows to {out}.")


@contextmanager
def progress(label: str, *, in_logs: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left, drawn once there is work to count. A log gets a line at every tenth if `in_logs`."""
    bar: Any = None
    tenths = 0

    def update(done: int, total: int) -> None:
        nonlocal bar, tenths
        if not sys.stderr.isatty():
            if in_logs and total and 10 * done // total > tenths:
                tenths = 10 * done // total
                say(f"{label}: {done:,} of {total:,}")
            return
        if not total:
            return
        if bar is None:
            from rich.progress import MofNCompleteColumn, Progress

            from latentmix.report import terminal

            columns = *Progress.get_default_columns(), MofNCompleteColumn()
            bar = stack.enter_context(
                Progress(*columns, console=terminal.console(stderr=True), transient=True, speed_estimate_period=600)
            )
            bar.add_task(label)
        bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield update
