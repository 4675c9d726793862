"""What surrounds the kernels: start-up, reading, standard errors, threads and Python's share of a study."""

from __future__ import annotations

import os

os.environ.update(OPENBLAS_NUM_THREADS="1")

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import latentmix as lm
from latentmix.data import load
from latentmix.study import grid
from latentmix.study.cell import Cell

DATA = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "shared" / "bench"
STRUCTURE = {f"f{k}": [f"y{5 * k + j}" for j in range(1, 6)] for k in range(4)}
STUDIES = {
    "gom-vs-lca": (["n=400,800", "ratio=0.75/0.25", "gap=0.2"], 15),
    "fmm-procedures": (["situation=A4,B2,D5,C3,H4,K2"], 10),
}


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of some runs."""

    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def command(*arguments: object, repeats: int = 5) -> str:
    """A whole command's time and peak memory."""
    peaks = []

    def run() -> None:
        child = subprocess.Popen(
            [sys.executable, "-m", "latentmix", *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        peaks.append(usage.ru_maxrss // 1024)

    return f"{seconds(run, repeats):.2f} s, {max(peaks)} MB"


def errors(name: str, model: Any, file: str, kind: Any, *arguments: object) -> None:
    data, fits = load(DATA / file, kind=kind), []
    fitting = seconds(lambda: fits.extend(model(data, *arguments, threads=1)), 3)
    inference = seconds(lambda: fits.pop().uncertainty, 3)
    print(f"{name}: fit {1000 * fitting:.3g} ms, standard errors {1000 * inference:.3g} ms")


def study(name: str, where: list[str], reps: int) -> None:
    one, two = (
        seconds(lambda count=threads: lm.simulate(name, where=where, reps=reps, threads=count), 2) for threads in (1, 2)
    )
    # The calling thread holds the GIL for nearly all of its own CPU time, and the core's threads never do.
    design = lm.Design.of(name)
    cells = [Cell.of(design, levels) for levels in grid.cells(design.factors, where)]
    python, everything = time.thread_time(), time.process_time()
    for cell in cells:
        cell.run(1)
    share = (time.thread_time() - python) / (time.process_time() - everything)
    print(f"{name}: {one:.1f} s on one thread, {two:.1f} s on two ({one / two:.2f}×); Python's share {share:.1%}")


def main() -> None:
    # These come first, since a child's peak memory starts from its parent's.
    print("latentmix --help:", command("--help"))
    print("fit lca, carcinoma:", command("fit", "lca", lm.datasets.path("carcinoma"), "--classes", "1-4"))
    large = ["fit", "lca", DATA / "binary_100000x40.csv.gz", "--classes", "8", "--starts", "5", "--threads", "1"]
    print("fit lca, 100,000 × 40, five starts:", command(*large, "--no-se", repeats=2))
    print("The same with standard errors:", command(*large, repeats=1))
    errors("LCA, 1,600 × 20, 3 classes", lm.lca, "binary_1600x20.csv", "categorical", 3)
    errors("LCA, 100,000 × 40, 8 classes", lm.lca, "binary_100000x40.csv.gz", "categorical", 8)
    errors("GoM, 1,600 × 20, 2 profiles", lm.gom, "binary_1600x20.csv", "categorical", 2)
    errors("Profiles, 1,500 × 20, 3 classes", lm.lpa, "fmm_4f3c.csv", "continuous", 3)
    errors("Factor mixture, 1,500 × 20, 3 classes", lm.fmm, "fmm_4f3c.csv", "continuous", STRUCTURE, 3)
    errors("CFA, 1,500 × 20", lm.cfa, "fmm_4f3c.csv", "continuous", STRUCTURE)
    for name, (where, reps) in STUDIES.items():
        study(name, where, reps)


if __name__ == "__main__":
    main()
