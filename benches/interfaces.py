"""Every model, test and procedure at its defaults, through the crate, Python and the command line."""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from generated import structure, usual
from tables import duration, head, row
from timing import ROOT, whole

import latentmix as lm
from latentmix.data import load

SIZES = {"small": (300, 8), "large": (30_000, 24)}
"""Rows and items; there are three classes."""
DRAWS, SWEEPS = 19, 400
TASKS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "lca": ("lca", "lca", {"classes": 3}),
    "lca, diagnostics": ("lca", "lca", {"classes": 3, "diagnostics": True}),
    "lca, vlmr": ("lca", "lca", {"classes": 3, "vlmr": True}),
    "lca, blrt": ("lca", "lca", {"classes": 3, "blrt": True, "draws": DRAWS}),
    "lca, bootstrap errors": ("lca", "lca", {"classes": 3, "se": "bootstrap", "draws": DRAWS}),
    "lca, three-step": ("lca", "lca", {"classes": 3, "distal": "u1"}),
    "gom, ml": ("gom", "ml", {"classes": 3}),
    "gom, variational": ("gom", "ml", {"classes": 3, "method": "variational"}),
    "gom, gibbs": ("gom", "ml", {"classes": 3, "method": "gibbs", "sweeps": SWEEPS}),
    "lpa": ("lpa", "lpa", {"classes": 3}),
    "efa": ("efa", "lpa", {"factors": 2}),
    "cfa": ("cfa", "lpa", {"structure": None}),
    "fmm": ("fmm", "lpa", {"structure": None, "classes": 3}),
    **{f"explore, {name}": ("explore", "lpa", {"procedure": name}) for name in ("1", "2", "3", "joint")},
    "compare": ("compare", "ml", {"classes": 3, "draws": DRAWS}),
}
"""The function, the kind of data, and the options."""


def shortest(work: Callable[[], object]) -> float:
    """Of up to five runs, as many as begin within a second."""
    runs: list[float] = []
    while len(runs) < 5 and sum(runs) < 1:
        began = time.perf_counter()
        work()
        runs.append(time.perf_counter() - began)
    return min(runs)


@cache
def _crate() -> str:
    command = ["cargo", "bench", "-p", "latentmix-benches", "--bench", "calls", "--no-run", "--message-format=json"]
    built = map(json.loads, subprocess.check_output(command, cwd=ROOT, stderr=subprocess.DEVNULL).splitlines())
    return str(next(line["executable"] for line in built if line.get("executable")))


def _in_rust(name: str, file: Path, factors: int) -> str:
    seconds = subprocess.check_output([_crate(), name, file, *map(str, (factors, DRAWS, SWEEPS))], text=True)
    return duration(float(seconds)) if seconds else ""


def _in_python(function: str, file: Path, options: dict[str, Any]) -> str:
    """From arrays in memory to every number that the command prints."""
    kind: Any = "categorical" if function in ("lca", "gom", "compare") else "continuous"
    data = load(file, kind=kind, distal=options.get("distal"))
    given = {key: value for key, value in options.items() if key != "diagnostics"}

    def work() -> None:
        result = getattr(lm, function)(data.take(data.answered), **given)
        result.to_dict()
        if "diagnostics" in options:
            result.best().diagnostics.to_dict()
        if "distal" in options:
            result.best().three_step()

    return duration(shortest(work))


def _in_shell(function: str, file: Path, options: dict[str, Any], repeats: int) -> str:
    words = [word for key, value in options.items() for word in [f"--{key}", value][: 2 - (value is True)]]
    command = [function] if function in ("explore", "compare") else ["fit", function]
    seconds, peak = whole(sys.executable, "-m", "latentmix", *command, file, *words, repeats=repeats)
    return f"{duration(seconds)}, {peak} MB"


def run(_: Path, folder: Path) -> None:
    for words in (["--help"], ["fit", "lca", lm.datasets.path("carcinoma"), "--classes", "1-4"]):
        seconds, peak = whole(sys.executable, "-m", "latentmix", *words, repeats=10)
        print(f"latentmix {' '.join(map(str, words[:2]))}: {duration(seconds)}, {peak} MB")
    head("task", *(f"{size}: {way}" for size in SIZES for way in ("crate", "Python", "command")))
    for name, (function, kind, given) in TASKS.items():
        cells = []
        for size, (rows, items) in SIZES.items():
            file, task = usual(folder, kind, rows, items, 3)
            factors = task.get("factors", 0)
            options = given | ({"structure": structure(factors, items)} if "structure" in given else {})
            cells += [_in_rust(name, file, factors), _in_python(function, file, options)]
            cells.append(_in_shell(function, file, options, 3 if size == "small" else 1))
        row(name, *cells)
