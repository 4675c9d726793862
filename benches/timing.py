"""Timing our calls and the peers' on one thread each."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

PEERS = Path(__file__).with_name("peers") / "peers.R"


@dataclass(frozen=True)
class Timing:
    """Medians over seeds, by model size."""

    seconds: dict[int, float]
    objectives: dict[int, float]

    @classmethod
    def of(cls, runs: Iterable[dict[str, Any]]) -> Timing:
        by_size: dict[int, list[dict[str, Any]]] = {}
        for run in runs:
            by_size.setdefault(run["size"], []).append(run)
        seconds, objectives = (
            {size: median(run[key] for run in own) for size, own in by_size.items()} for key in ("seconds", "objective")
        )
        return cls(seconds, objectives)


def in_python(call: Callable[[int, int], float], sizes: Iterable[int], seeds: int) -> Timing:
    """Times `call(size, seed)`, which gives the objective that it reached."""
    runs = []
    for size in sizes:
        for seed in range(seeds):
            began = time.perf_counter()
            objective = call(size, seed)
            runs.append({"size": size, "seconds": time.perf_counter() - began, "objective": objective})
    return Timing.of(runs)


def in_r(package: str, file: Path, **task: Any) -> Timing | None:
    """The package's timing under the first R that has it, among those in $RSCRIPTS; `None` if none has."""
    for rscript in filter(shutil.which, os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep)):
        probe = f"quit(status = !all(nzchar(sapply(c('{package}', 'jsonlite'), function(p) system.file(package = p)))))"
        if subprocess.run([rscript, "-e", probe], capture_output=True).returncode == 0:
            done = subprocess.run([rscript, PEERS, package, file, json.dumps(task)], capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{package} failed: {done.stderr[-500:]}")
            return Timing.of(json.loads(line) for line in done.stdout.splitlines() if line.startswith("{"))
    return None
