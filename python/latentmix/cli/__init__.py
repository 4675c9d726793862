"""The command line: parse, call, show. Each command imports what it needs only when it runs."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys

from latentmix.errors import LatentmixError


def main() -> None:
    # All heavy work is the Rust core's; a BLAS pool would only slow the start and spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; searching them for cycles would take a quarter of a small fit's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    _keep_every_character()
    try:
        from latentmix.cli.app import app

        # Left to itself, Typer would turn --missing "*" into the names of files on Windows.
        app(windows_expand_args=False)
    except (LatentmixError, MemoryError, OSError) as error:
        from latentmix.cli.output import say

        say(f"Error: {_in_lines(str(error)) or 'there is not enough memory for this.'}", "red")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _in_lines(message: str) -> str:
    """One line; or three, where a mark points to a place in some syntax."""
    *before, last = message.split("\n")
    if before and set(last.strip()) == {"^"}:
        return message.replace("\t", " ")
    return message.replace("\n", " ")


def _keep_every_character() -> None:
    """Write UTF-8 to pipes and files, where Windows would use a code page without α₀ or χ²."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
