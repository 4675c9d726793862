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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        from latentmix.cli.app import app

        app()
    except (LatentmixError, MemoryError, OSError) as error:
        from latentmix.cli.output import say

        say(f"Error: {str(error) or 'there is not enough memory for this.'}".replace("\n", " "), "red")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
