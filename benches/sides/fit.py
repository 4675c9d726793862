"""Times latentmix or a Python peer on one task. Usage: python fit.py PACKAGE FILE TASK_JSON

Says when the file is read, then prints one JSON row per run: the seconds inside the fitting call, and the objective.
No seed begins after the task's `patience`, in seconds. With `cpu_time`, the seconds are the process's own.
"""

from __future__ import annotations

import json
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import takewhile
from typing import Any

import polars as pl

Task = dict[str, Any]
Call = Callable[[int, int], float]
"""From a model's size and a seed to the objective reached."""

PROFILES = {
    "diag": {"variances": "varying"},
    "tied": {"covariances": "equal"},
    "full": {"variances": "varying", "covariances": "varying"},
}
INVARIANCE = ("configural", "metric", "strong", "strict")


def ordinal(file: str, task: Task) -> Call:
    """The task names the package's `function` and its `options`."""
    import latentmix as lm
    from latentmix.data import load

    data, model = load(file, kind="ordinal"), getattr(lm, task["function"])
    options = task["options"] | {"starts": 1, "threads": 1, "se": "none"}
    return lambda _, seed: model(replace(data), seed=seed, **options).fits[0].record["loglik"]


def latentmix(file: str, task: Task) -> Call:
    import latentmix as lm
    from latentmix.data import load
    from latentmix.models.selection import bootstrap_test

    kind = task["kind"]
    if kind == "ordinal":
        return ordinal(file, task)
    structure = lm.Structure.of(task["structure"], pl.read_csv(file, n_rows=0).columns) if "structure" in task else None
    data = load(
        file,
        kind="categorical" if kind in ("lca", "blrt", "variational", "ml") else "continuous",
        items=task.get("waves") or (structure and structure.items),
        covariates=task.get("covariates"),
        group=task.get("group"),
    )
    search: Any = {key: task.get(key) for key in ("starts", "tolerance", "max_iterations")}
    search |= {"threads": 1, "se": "none"}
    if kind == "blrt":
        tested = cache(lambda size: lm.lca(data, [size - 1, size], threads=1))
        for size in task["sizes"]:
            tested(size)

        def test(size: int, seed: int) -> float:
            null, larger = tested(size)
            larger = replace(larger, job=larger.job.searching(seed=seed))
            return float(bootstrap_test(null, larger, task["draws"], task["starts"])["blrt_p"])

        return test
    groups: Any = {key: task[key] for key in ("invariance", "partial") if key in task}
    growth: Any = {"items": task.get("waves"), "structure": task.get("regressions"), "vary": task.get("vary")}
    growth["covariates"] = task.get("covariates")
    model: Any = {
        "lca": lm.lca,
        "variational": lambda data, size, **options: lm.gom(data, size, method="variational", **options),
        "ml": lm.gom,
        "lpa": lambda data, size, **options: lm.lpa(data, size, **PROFILES[task["covariance"]], **options),
        "fmm": lambda data, size, **options: lm.fmm(data, structure, size, **options),
        "mtmm": lambda data, size, **options: lm.fmm(data, structure, size, vary=task["vary"], **options),
        "growth": lambda data, size, **options: lm.growth(data, size, **growth, **options),
        "confirmatory": lambda data, _, **options: lm.cfa(data, structure, **groups, **options),
        "efa_geomin": lm.efa,
        "invariance": lambda data, level, **options: lm.cfa(data, structure, invariance=INVARIANCE[level], **options),
    }[kind]
    objective = "elbo" if kind == "variational" else "loglik"
    # Each call gets its own copy of the data, so that preparing it is timed too.
    return lambda size, seed: model(replace(data), size, seed=seed, **search).fits[0].record[objective]


def sklearn(file: str, task: Task) -> Call:
    from sklearn.mixture import GaussianMixture

    values = pl.read_csv(file).to_numpy()
    # Its default tolerance of 0.001 a row stops short of the optimum.
    search = {"n_init": task["starts"], "tol": 1e-6, "max_iter": 2000} if task.get("starts") else {}

    def fit(size: int, seed: int) -> float:
        model = GaussianMixture(size, covariance_type=task["covariance"], random_state=seed, **search)
        return float(model.fit(values).lower_bound_ * len(values))

    return fit


def stepmix(file: str, task: Task) -> Call:
    import numpy as np
    from stepmix.stepmix import StepMix

    values = pl.read_csv(file).to_numpy().astype(float)
    family = f"gaussian_{task['covariance']}" if task["kind"] == "lpa" else "categorical"
    family = family.replace("categorical", "binary") if np.nanmax(values) == 1 else family
    search = {"n_init": task["starts"]} if task.get("starts") else {}

    def fit(size: int, seed: int) -> float:
        measurement = family + "_nan" * bool(np.isnan(values).any())
        model = StepMix(size, measurement=measurement, random_state=seed, verbose=0, progress_bar=0, **search)
        return float(model.fit(values).lower_bound_ * len(values))

    return fit


def main(package: str, file: str, text: str) -> None:
    warnings.simplefilter("ignore")
    task = json.loads(text)
    call = {side.__name__: side for side in (latentmix, sklearn, stepmix)}[package](file, task)
    clock = time.process_time if task.get("cpu_time") else time.perf_counter
    print("ready", flush=True)
    end = time.perf_counter() + task.get("patience", 1e9)
    for seed in takewhile(lambda _: time.perf_counter() < end, range(1, task["seeds"] + 1)):
        for size in task["sizes"]:
            began = clock()
            objective = call(size, seed)
            seconds = clock() - began
            print(json.dumps({"size": size, "seed": seed, "seconds": seconds, "objective": objective}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
