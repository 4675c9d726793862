"""Whole studies: threads, Python's share of the time, memory as replications grow, and the report of a large one."""

from __future__ import annotations

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from interfaces import shortest
from tables import duration, head, row
from timing import whole

import latentmix as lm
from latentmix.files import write_whole
from latentmix.models.job import watching
from latentmix.study.cell import Cell
from latentmix.study.plan import Plan
from latentmix.study.results import parquet
from latentmix.study.store import Store

REPS = {"fmm-procedures": 3, "gom-vs-lca": 1}
CHEAP = {
    "generator": {"model": "lca", "n": 100, "items": 5, "classes": 2, "gap": 0.6},
    "analyses": {"lca": {"model": "lca", "starts": 1}},
}


def _python_share(design: lm.Design) -> float:
    """On two threads, as a study runs. Each holds the GIL for at most its own CPU time; the core's never do."""

    def own_time(cell: Cell) -> float:
        began = time.thread_time()
        with watching(None, threads=1):
            cell.run(1), cell.run(2)
        return time.thread_time() - began

    cells, began = [Cell.of(design, levels) for levels in Plan.of(design, None).cells], time.process_time()
    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(own_time, cells[:: 1 + len(cells) // 120])) / (time.process_time() - began)


def _synthesize(folder: Path) -> None:
    """Fills a folder of gom-vs-lca: each cell gets the rows of a real replication, with random values."""
    design, random = lm.Design.of("gom-vs-lca"), np.random.default_rng(0)
    plan, store = Plan.of(design, None), Store.for_design(folder, design.described())
    store.record_request({}, design.reps)
    small = {"items": 5, "n": 200, "ratio": "0.5/0.5", "gap": 0.3}
    real = {name: Cell.of(design, {"generator": name} | small).run(1) for name in design.factors["generator"]}
    for levels, numbers in plan.chunks(store.chunks()):
        rows = [
            (number, analysis, criterion, metric, value if value % 1 == 0 else value * random.uniform(0.9, 1.1), error)
            for number in numbers
            for _, analysis, criterion, metric, value, error in real[levels["generator"]]
        ]
        write_whole(store.path(levels, numbers), parquet(design.factors, levels, rows))


def run(_: Path, folder: Path) -> None:
    head("study", "data sets", "one thread, each", "two threads against one", "Python's share")
    for name, reps in REPS.items():
        plan = Plan.of(lm.Design.of(name, reps=reps), None)
        one, two = (
            shortest(lambda count=threads, own=plan: own.run(folder / f"{own.design.name}-{count}", count, None, None))
            for threads in (1, 2)
        )
        count = plan.size({})
        row(f"`{name}`", count, duration(one / count), f"{one / two:.2f}×", f"{_python_share(plan.design):.1%}")

    head("whole command", "time", "peak memory")
    _synthesize(folder / "large")
    simulate = [sys.executable, "-c", f"import sys, latentmix; latentmix.simulate({CHEAP!r}, reps=int(sys.argv[1]))"]
    for name, command in {
        "A small study, 1,000 replications": [*simulate, 1000],
        "The same, 20,000": [*simulate, 20_000],
        "`report`, 504,000 synthetic replications": [sys.executable, "-m", "latentmix", "report", folder / "large"],
    }.items():
        seconds, peak = whole(*command)
        row(name, duration(seconds), f"{peak} MB")
