"""Time and peak memory as rows, items, categories, missing answers and classes grow, on generated data.

Each case runs in a process of its own, on one thread, with two starts.
"""

from __future__ import annotations

import json
import resource
import subprocess
import sys
import time
from typing import Any

import latentmix as lm
from latentmix.study.cell import Cell

BASE = {"rows": 10_000, "items": 20, "categories": 2, "missing": 0.0, "classes": 3}
CHANGES: list[dict[str, Any]] = [
    {"rows": 100},
    {},
    {"rows": 100_000},
    {"rows": 1_000_000},
    {"items": 5},
    {"items": 200},
    {"items": 500},
    {"categories": 7},
    {"missing": 0.3},
    {"classes": 12},
]
MODELS = ("lca", "variational", "ml", "lpa", "fmm", "efa")
LARGE_FMM = [{"rows": rows, "items": 50, "missing": 0.1, "classes": 4, "factors": 5} for rows in (10_000, 100_000)]


def measure(model: str, case: dict[str, Any]) -> str:
    factors, classes = case.get("factors", 1 if case["items"] == 5 else 4), case["classes"]
    generator = {"n": case["rows"], "classes": classes, "missing": {"rate": case["missing"]}}
    if model in MODELS[:3]:
        generator |= {
            "model": "lca" if model == "lca" else "gom",
            "items": case["items"],
            "categories": case["categories"],
        }
        generator |= {"gap": 0.8 / (classes - 1), "ladder": "permuted"}
    else:
        generator |= {"model": "fmm", "factors": factors, "items_per_factor": case["items"] // factors, "distance": 3.0}
    analysis = {"model": "lca" if model in MODELS[:3] else "lpa"}
    drawn = Cell.of(lm.Design(generator=generator, analyses={"any": analysis}), {}).draw(1)
    options: Any = {"starts": 2, "threads": 1}
    calls = {
        "lca": lambda: lm.lca(drawn.data, classes, **options),
        "variational": lambda: lm.gom(drawn.data, classes, method="variational", **options),
        "ml": lambda: lm.gom(drawn.data, classes, **options),
        "lpa": lambda: lm.lpa(drawn.data, classes, variances="varying", **options),
        "fmm": lambda: lm.fmm(drawn.data, drawn.truth.structures[0], classes, **options),
        "efa": lambda: lm.efa(drawn.data, factors, **options),
    }
    # Looking the function up first keeps its import out of the time.
    fit_one, _ = calls[model], (lm.lca, lm.gom, lm.fmm)
    began = time.process_time()
    passes = sum(start["iterations"] for start in fit_one().fits[0].record["starts"])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return f"{time.process_time() - began:.3g} s, {passes}, {peak} MB"


def in_a_process(model: str, change: dict[str, Any]) -> str:
    if model in MODELS[3:] and "categories" in change:
        return ""
    try:
        return subprocess.check_output(
            [sys.executable, __file__, model, json.dumps(BASE | change)], text=True, timeout=60
        ).strip()
    except subprocess.TimeoutExpired:
        return "over 60 s"


def main() -> None:
    if len(sys.argv) > 1:
        return print(measure(sys.argv[1], json.loads(sys.argv[2])))
    print(f"CPU time, passes over the data, and peak memory. The base is {BASE}.\n")
    print(f"| change | {' | '.join(MODELS)} |\n|{' --- |' * (1 + len(MODELS))}")
    for change in CHANGES:
        label = ", ".join(f"{key} {value:,}" for key, value in change.items()) or "base"
        print(f"| {label} | {' | '.join(in_a_process(model, change) for model in MODELS)} |", flush=True)
    for case in LARGE_FMM:
        print(f"\nfmm with {case}: {in_a_process('fmm', case)}")
    return None


if __name__ == "__main__":
    main()
