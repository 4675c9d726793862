"""Hard problems: how often each package's defaults reach the best optimum that any run found."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from generated import structure, write
from tables import head, row
from timing import timed

DATA_SETS = 10
SAME = 0.1
"""Wide enough that a peer's loose tolerance does not count against it."""
LONG_SEARCH = 300
PEERS = {
    "lca": ("poLCA", "poLCAParallel", "stepmix"),
    "variational": ("mixedMem",),
    "ml": (),
    "lpa": ("sklearn", "mclust"),
    "fmm": ("OpenMx",),
}
Problem = tuple[str, dict[str, Any], dict[str, Any]]
"""A name, the generator and the task."""


def problems() -> Iterator[Problem]:
    """Every likelihood here is bounded, so no package can win by a collapsed variance."""
    small = [0.6, 0.32, 0.05, 0.03]
    answers = {"model": "lca", "n": 600, "items": 12, "ladder": "permuted"}
    for name, generator, size in (
        ("too many classes", {"classes": 3, "gap": 0.3}, 6),
        ("small classes", {"shares": small, "gap": 0.2}, 4),
        ("weak separation", {"classes": 4, "gap": 0.08}, 4),
    ):
        yield f"LCA, {name}", answers | generator, {"kind": "lca", "sizes": [size]}

    grades = answers | {"model": "gom", "n": 150, "items": 8}
    for kind, title in (("variational", "Variational"), ("ml", "ML")):
        for name, generator, size in (
            ("too many profiles", {"classes": 2, "gap": 0.6}, 3),
            ("a small profile", {"shares": [0.6, 0.33, 0.07], "gap": 0.4}, 3),
            ("weak separation", {"classes": 2, "gap": 0.2}, 2),
        ):
            yield f"{title} GoM, {name}", grades | generator, {"kind": kind, "sizes": [size]}

    scores = {"model": "fmm", "n": 400, "factors": 2, "items_per_factor": 3, "correlation": 0.3}
    for name, generator, size in (
        ("too many classes", {"classes": 2, "distance": 3.0}, 4),
        ("small classes", {"shares": small, "means": [[0, 0], [3, 0], [0, 3.5], [-3, -2]]}, 4),
        ("weak separation", {"classes": 3, "distance": 1.0}, 3),
    ):
        yield f"Profiles, {name}", scores | generator, {"kind": "lpa", "sizes": [size], "covariance": "tied"}
        task = {"kind": "fmm", "sizes": [size], "factors": 2, "structure": structure(2, 6)}
        yield f"Factor mixture, {name}", scores | generator, task


def run(_: Path, folder: Path) -> None:
    print(f"Of {DATA_SETS} data sets, those within {SAME} of the best optimum known; in brackets, the mean shortfall.")
    head("problem", "ours", "peers")
    for name, generator, task in sorted(problems(), key=lambda problem: list(PEERS).index(problem[2]["kind"])):
        shortfalls: dict[str, list[float]] = {}
        for number in range(1, DATA_SETS + 1):
            file = write(folder / "hard.csv", generator, number)
            found = [timed(package, file, task | {"seeds": 1}) for package in ("latentmix", *PEERS[task["kind"]])]
            reached = {own.package: own.runs[0]["objective"] for own in found if own.runs}
            longer = timed("latentmix", file, task | {"seeds": 2, "starts": LONG_SEARCH})
            best = max(*reached.values(), *(own["objective"] for own in longer.runs))
            for package, objective in reached.items():
                shortfalls.setdefault(package, []).append(best - objective)
        scores = {
            package: f"{sum(gap < SAME for gap in gaps)} ({sum(gaps) / len(gaps):.2f})"
            for package, gaps in shortfalls.items()
        }
        row(name, scores.pop("latentmix"), "; ".join(f"{package} {score}" for package, score in scores.items()))
