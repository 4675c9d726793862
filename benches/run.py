"""Times latentmix beside the installed peers, and prints ratios and objectives as a Markdown table.

One thread each, the same data and starts, no standard errors, and the time inside the fitting call.
"""

from __future__ import annotations

import os

os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1"))

import argparse
import importlib.util
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from timing import Timing, in_python, in_r

import latentmix as lm
from latentmix.data import load
from latentmix.models import instruction_set
from latentmix.models.selection import bootstrap_test

SEEDS = 20
ABILITIES = "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"


@dataclass(frozen=True)
class Case:
    name: str
    sizes: list[int]
    ours: Callable[[int, int], float]
    peers: dict[str, Callable[[], Timing | None]]
    seeds: int = SEEDS
    comparable: bool = True
    """Whether both sides maximise the same objective."""


def fitting(
    model: Any, file: Path, kind: Any, objective: str = "loglik", read: Any = None, **options: Any
) -> Callable[[int, int], float]:
    """Our fit of one size. Each call gets its own copy of the data, so preparing it is timed too."""
    data = load(file, kind=kind, **read or {})
    return lambda size, seed: (
        model(replace(data), size, seed=seed, threads=1, se="none", **options).fits[0].record[objective]
    )


def r(
    package: str, file: Path, kind: str, sizes: list[int], seeds: int, **task: Any
) -> dict[str, Callable[[], Timing | None]]:
    return {package: partial(in_r, package, file, kind=kind, sizes=sizes, seeds=seeds, **task)}


def scikit(file: Path, sizes: list[int], covariance: str, starts: int, seeds: int) -> Timing | None:
    if not importlib.util.find_spec("sklearn"):
        return None
    from sklearn.mixture import GaussianMixture

    values = pl.read_csv(file).to_numpy()

    def fit(size: int, seed: int) -> float:
        # Its default tolerance of 0.001 a row stops short of the optimum.
        model = GaussianMixture(
            size, covariance_type=covariance, n_init=starts, tol=1e-6, max_iter=2000, random_state=seed
        )
        return float(model.fit(values).lower_bound_ * len(values))

    return in_python(fit, sizes, seeds)


def latent_classes(folder: Path, seeds: int) -> Iterator[Case]:
    for name, sizes in (
        ("200x5.csv", range(1, 7)),
        ("800x10.csv", range(1, 7)),
        ("1600x20.csv", range(1, 7)),
        ("100000x40.csv.gz", [8]),
    ):
        file, large = folder / f"binary_{name}", len(sizes) == 1
        peer = r("poLCAParallel", file, "lca", list(sizes), 2 if large else SEEDS, starts=5)
        yield Case(
            f"LCA, {name.partition('.')[0]}",
            list(sizes),
            fitting(lm.lca, file, "categorical", starts=5),
            peer,
            5 if large else SEEDS,
        )


def bootstrap(folder: Path, seeds: int) -> Iterator[Case]:
    file = folder / "binary_800x10.csv"
    fits = lm.lca(file, "2-4", threads=1)

    def test(size: int, seed: int) -> float:
        larger = replace(fits[size], job=fits[size].job.searching(seed=seed))
        return float(bootstrap_test(fits[size - 1], larger, 20, 5)["blrt_p"])

    yield Case(
        "BLRT, 800x10, 20 draws",
        [3, 4],
        test,
        r("poLCAParallel", file, "blrt", [3, 4], 1, starts=5, draws=20),
        3,
        False,
    )


def variational(folder: Path, seeds: int) -> Iterator[Case]:
    for name, sizes, runs in (("200x5", [2, 3, 4, 5, 6], 3 * seeds), ("800x10", [2, 3, 4], 1), ("1600x20", [2, 3], 1)):
        file = folder / f"binary_{name}.csv"
        ours = fitting(
            lm.gom, file, "categorical", "elbo", method="variational", starts=1, tolerance=1e-6, max_iterations=500
        )
        for size in sizes:
            yield Case(f"Variational GoM, {name}", [size], ours, r("mixedMem", file, "variational_gom", [size], runs))


def likelihood(folder: Path, seeds: int) -> Iterator[Case]:
    file = folder / "binary_1600x20.csv"
    for size in (2, 4):
        yield Case(
            "ML GoM, 1600x20",
            [size],
            fitting(lm.gom, file, "categorical", starts=1),
            r("sirt", file, "grid_gom", [size], 1),
            5,
            False,
        )


def factor_mixtures(folder: Path, seeds: int) -> Iterator[Case]:
    for factors, classes, runs in ((2, 2, seeds), (4, 3, 1)):
        file = folder / f"fmm_{factors}f{classes}c.csv"
        structure = lm.Structure.of({f"f{k}": [f"y{5 * k + j}" for j in range(1, 6)] for k in range(factors)})
        ours = fitting(
            lambda data, size, own=structure, **options: lm.fmm(data, own, size, **options),
            file,
            "continuous",
            starts=1,
        )
        yield Case(
            f"Factor mixture, {file.stem[4:]}",
            [classes],
            ours,
            r("OpenMx", file, "factor_mixture", [classes], runs, factors=factors),
        )


def factors(folder: Path, seeds: int) -> Iterator[Case]:
    for name, sizes in (("2f2c", [1, 2]), ("4f3c", [1, 2, 3, 4])):
        file = folder / f"fmm_{name}.csv"
        yield Case(
            f"EFA with geomin, {name}",
            sizes,
            fitting(lm.efa, file, "continuous"),
            r("lavaan", file, "exploratory", sizes, seeds),
        )

    def groups(data: Any, level: int, **options: Any) -> lm.Fits:
        invariance: Any = ("configural", "metric", "strong", "strict")[level]
        return lm.cfa(data, ABILITIES, invariance=invariance, **options)

    file, levels = lm.datasets.path("holzinger"), [0, 1, 2, 3]
    ours = fitting(groups, file, "continuous", read={"items": "x1:x9", "group": "school"})
    yield Case(
        "Two-group CFA, four levels",
        levels,
        ours,
        r("lavaan", file, "multigroup", levels, 5, structure=ABILITIES, group="school"),
    )


def profiles(folder: Path, seeds: int) -> Iterator[Case]:
    file, sizes = folder / "fmm_4f3c.csv", [2, 3, 4]
    for covariance, model, options in (
        ("diag", "VVI", {"variances": "varying"}),
        ("tied", "EEE", {"covariances": "equal"}),
        ("full", "VVV", {"variances": "varying", "covariances": "varying"}),
    ):
        # mclust has one start, from a hierarchical clustering.
        peers = r("mclust", file, "profiles", sizes, seeds, model=model) | {
            "scikit-learn": partial(scikit, file, sizes, covariance, 1, SEEDS)
        }
        yield Case(
            f"Profiles, 1500x20, {covariance}", sizes, fitting(lm.lpa, file, "continuous", starts=1, **options), peers
        )


GROUPS = {
    group.__name__: group
    for group in (latent_classes, bootstrap, variational, likelihood, factor_mixtures, factors, profiles)
}


def report(case: Case) -> None:
    case.ours(case.sizes[0], 0)
    ours = in_python(case.ours, case.sizes, case.seeds)
    head = f"| {case.name} | {', '.join(map(str, case.sizes))} | {1000 * sum(ours.seconds.values()):.3g} ms |"
    for name, run in case.peers.items():
        if (peer := run()) is None:
            print(f"{head} {name} | not installed | | |", flush=True)
            continue
        ratio = sum(peer.seconds.values()) / sum(ours.seconds.values())
        lead = (
            f"{min(ours.objectives[size] - peer.objectives[size] for size in case.sizes):+.3f}"
            if case.comparable
            else ""
        )
        print(f"{head} {name} | {sum(peer.seconds.values()):.3g} s | {ratio:,.0f}× | {lead} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default, all")
    parser.add_argument(
        "--data", type=Path, default=Path(__file__).parents[2] / "shared" / "bench", help="the folder of data"
    )
    parser.add_argument("--slow-seeds", type=int, default=3, help="the runs of peers that take seconds a start")
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; name the benchmark data with --data")
    warnings.simplefilter("ignore")
    print(f"latentmix {lm.__version__} on {instruction_set()}.")
    print("Lead: our median objective less the peer's, at the worst size.\n")
    print("| task | sizes | ours | peer | peer's time | ratio | lead |\n| --- | --- | --- | --- | --- | --- | --- |")
    for name in options.groups or GROUPS:
        for case in GROUPS[name](options.data, options.slow_seeds):
            report(case)


if __name__ == "__main__":
    main()
