"""The shared benchmark files: latentmix beside each installed peer, with the same data and starts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from constrained import CONSTRAINED_CFA, CONSTRAINED_MIXTURES
from generated import structure
from tables import duration, head, row, times
from timing import Timing, timed

import latentmix as lm

SEEDS = 100
"""Ours. Where two optima are about as likely, the median of only 20 falls on either."""
ABILITIES = "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    task: dict[str, Any]
    peers: dict[str, int]
    """Each peer's number of seeds."""
    seeds: int = SEEDS
    comparable: bool = True
    """Whether both sides maximise the same objective."""

    def ours(self, **environment: str) -> Timing:
        return timed("latentmix", self.file, self.task | {"seeds": self.seeds}, environment=environment)


def constrained(folder: Path) -> Iterator[Case]:
    """Published models with constraints. Both sides have the same number of starts, and reach the same optimum."""
    for name, file, task in CONSTRAINED_CFA:
        yield Case(f"CFA, {name}", folder / file, {"kind": "confirmatory", "sizes": [1]} | task, {"lavaan": 5})
    for name, file, task in CONSTRAINED_MIXTURES:
        yield Case(name, folder / file, {"sizes": [2], "starts": 1} | task, {"OpenMx": 5})


def cases(data: Path) -> Iterator[Case]:
    binary = {name: data / f"binary_{name}.csv" for name in ("200x5", "800x10", "1600x20")}
    for name, file in binary.items():
        yield Case(
            f"LCA, {name}", file, {"kind": "lca", "sizes": [1, 2, 3, 4, 5, 6], "starts": 5}, {"poLCAParallel": 20}
        )
    task: dict[str, Any] = {"kind": "lca", "sizes": [8], "starts": 5}
    yield Case("LCA, 100000x40", data / "binary_100000x40.csv.gz", task, {"poLCAParallel": 3}, 20)
    task = {"kind": "blrt", "sizes": [3, 4], "starts": 5, "draws": 20}
    yield Case("BLRT, 800x10, 20 draws", binary["800x10"], task, {"poLCAParallel": 1}, 5, False)

    task = {"kind": "variational", "starts": 1, "tolerance": 1e-6, "max_iterations": 500}
    for name, most, seeds in (("200x5", 6, 5), ("800x10", 6, 1), ("1600x20", 3, 1)):
        for size in range(2, most + 1):
            yield Case(f"Variational GoM, {name}", binary[name], task | {"sizes": [size]}, {"mixedMem": seeds})
    for size in (2, 4):
        yield Case(
            "ML GoM, 1600x20", binary["1600x20"], {"kind": "ml", "sizes": [size], "starts": 1}, {"sirt": 1}, 5, False
        )

    for name, factors, classes, seeds in (("2f2c", 2, 2, 5), ("4f3c", 4, 3, 1)):
        file = data / f"fmm_{name}.csv"
        task = {"kind": "fmm", "sizes": [classes], "starts": 1, "factors": factors}
        yield Case(
            f"Factor mixture, {name}", file, task | {"structure": structure(factors, 5 * factors)}, {"OpenMx": seeds}
        )
        task = {"kind": "efa_geomin", "sizes": list(range(1, factors + 1))}
        yield Case(f"EFA with geomin, {name}", file, task, {"lavaan": seeds})
    task = {"kind": "invariance", "sizes": [0, 1, 2, 3], "structure": ABILITIES, "group": "school"}
    yield Case("Two-group CFA, four levels", lm.datasets.path("holzinger"), task, {"lavaan": 5})
    for covariance in ("diag", "tied", "full"):
        task = {"kind": "lpa", "sizes": [2, 3, 4], "starts": 1, "covariance": covariance}
        yield Case(f"Profiles, 4f3c, {covariance}", data / "fmm_4f3c.csv", task, {"sklearn": 20, "mclust": 1})
    if (reference := data.parent / "reference" / "data").is_dir():
        yield from constrained(reference)


def run(data: Path, _: Path) -> None:
    head("task", "sizes", "ours", "peer", "peer's time", "ratio", "lead", "MB, ours", "MB, peer's")
    for case in cases(data):
        ours = case.ours()
        first = case.name, ", ".join(map(str, case.task["sizes"])), duration(ours.seconds)
        for package, seeds in case.peers.items():
            if (peer := timed(package, case.file, case.task | {"seeds": seeds})).absence:
                row(*first, package, peer.absence, "", "", ours.peak, "")
            else:
                lead = f"{ours.lead(peer):+.3f}" if case.comparable else ""
                row(
                    *first,
                    package,
                    duration(peer.seconds),
                    times(peer.seconds / ours.seconds),
                    lead,
                    ours.peak,
                    peer.peak,
                )
