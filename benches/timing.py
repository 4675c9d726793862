"""Running any package on a task in a process of its own, on one thread, for its time, objective and peak memory."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).parents[1]
SIDES = ROOT / "benches" / "sides"
IN_PYTHON = ("latentmix", "sklearn", "stepmix")
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")

# A process starts from its parent's peak memory, so this small one stands between. Linux gives kilobytes.
LAUNCHER = """
import json, os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(); print(json.dumps({"seconds": time.perf_counter() - began, "peak": usage.ru_maxrss // 1024}))
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    """One package's runs of one task, or the reason that there are none."""

    package: str
    runs: Sequence[Mapping[str, Any]] = ()
    peak: int = 0
    """In MB."""
    absence: str = ""

    def _medians(self, key: str) -> dict[int, float]:
        sizes = dict.fromkeys(run["size"] for run in self.runs)
        return {size: median(run[key] for run in self.runs if run["size"] == size) for size in sizes}

    @property
    def seconds(self) -> float:
        """The median over seeds, summed over the sizes."""
        return sum(self._medians("seconds").values())

    def lead(self, other: Timing) -> float:
        """This median objective less the other's, at the size where that is worst."""
        theirs = other._medians("objective")
        return min(objective - theirs[size] for size, objective in self._medians("objective").items())


def _launch(command: Sequence[object], environment: Mapping[str, str]) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | ONE_THREAD | environment,
        start_new_session=True,
    )


def whole(*command: object, repeats: int = 1) -> tuple[float, int]:
    """A whole command's shortest time, and its peak memory in MB."""
    runs = []
    for _ in range(repeats):
        with _launch(command, {}) as child:
            runs.append(json.loads(child.communicate()[0].splitlines()[-1]))
        if child.returncode:
            raise RuntimeError(f"This failed: {' '.join(map(str, command))}")
    return min(run["seconds"] for run in runs), max(run["peak"] for run in runs)


@cache
def _program(package: str) -> tuple[object, ...] | None:
    """An R package runs under the first R that has it, among those in $RSCRIPTS."""
    if package in IN_PYTHON:
        return (sys.executable, SIDES / "fit.py") if importlib.util.find_spec(package) else None
    probe = f"quit(status = !all(nzchar(sapply(c('{package}', 'jsonlite'), function(p) system.file(package = p)))))"
    for rscript in filter(shutil.which, os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep)):
        if subprocess.run([rscript, "-e", probe], capture_output=True).returncode == 0:
            return rscript, SIDES / "fit.R"
    return None


def timed(
    package: str, file: Path, task: Mapping[str, Any], limit: float = 3600, environment: Mapping[str, str] = {}
) -> Timing:
    """The runs that end within `limit` seconds of the file having been read."""
    if not (program := _program(package)):
        return Timing(package, absence="not installed")
    with _launch([*program, package, file, json.dumps(task)], environment) as child:
        assert child.stdout
        clock, rows = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL)), []
        try:
            for line in child.stdout:
                if line.startswith("ready"):
                    clock.start()
                elif line.startswith("{"):
                    rows.append(json.loads(line))
        except BaseException:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            clock.cancel()
    runs = [row for row in rows if isinstance(row.get("objective"), int | float)]
    absence = "" if runs else "too slow" if child.returncode == -signal.SIGKILL else "failed"
    return Timing(package, runs, rows[-1].get("peak", 0) if rows else 0, absence)
