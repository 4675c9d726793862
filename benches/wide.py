"""Generated data that grows in one direction at a time: our time and memory, and the fastest peer beside each."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from generated import CATEGORICAL, usual
from tables import duration, head, row, times
from timing import Timing, timed

BASE = {"rows": 1000, "items": 20, "classes": 3, "categories": 2, "missing": 0.0}
LADDERS = {
    "rows": [100, 10_000, 100_000, 1_000_000],
    "items": [5, 200, 500],
    "categories": [7, 20],
    "missing": [0.02, 0.3],
    "classes": [1, 12, 30],
}
LIMIT = 20
"""A peer's seconds for its runs."""
MODELS: dict[str, tuple[dict[str, Any], tuple[str, ...]]] = {
    "LCA": ({"kind": "lca", "starts": 5}, ("poLCAParallel", "stepmix")),
    "variational GoM": ({"kind": "variational", "starts": 1, "tolerance": 1e-6, "max_iterations": 500}, ("mixedMem",)),
    "ML GoM": ({"kind": "ml", "starts": 1}, ("sirt",)),
    "profiles": ({"kind": "lpa", "starts": 1, "covariance": "diag"}, ("sklearn", "stepmix")),
    "tied profiles": ({"kind": "lpa", "starts": 1, "covariance": "tied"}, ("sklearn",)),
    "factor mixture": ({"kind": "fmm", "starts": 1}, ("OpenMx",)),
    "EFA": ({"kind": "efa_geomin"}, ("lavaan",)),
    "CFA": ({"kind": "invariance"}, ("lavaan",)),
}


def _changes() -> Iterator[dict[str, Any]]:
    yield {}
    yield from ({key: value} for key, values in LADDERS.items() for value in values)


def _applies(kind: str, change: dict[str, Any]) -> bool:
    if kind in ("variational", "ml") and change.get("classes", 0) > 20:
        return False
    return kind in CATEGORICAL or not (
        "categories" in change or ("classes" in change and kind in ("efa_geomin", "invariance"))
    )


def _can(package: str, change: dict[str, Any]) -> bool:
    return not (
        ("missing" in change and package in ("mixedMem", "sklearn")) or ("categories" in change and package == "sirt")
    )


def measure(folder: Path, model: str, change: dict[str, Any]) -> tuple[Path, dict[str, Any], Timing]:
    """The file, the task, and our runs of it."""
    case, task = BASE | change, MODELS[model][0]
    file, factors = usual(folder, task["kind"], **case)  # type: ignore[arg-type]
    size = {"efa_geomin": factors.get("factors"), "invariance": 0}.get(task["kind"], case["classes"])
    task = task | factors | {"sizes": [size], "seeds": 5, "patience": 2}
    return file, task, timed("latentmix", file, task, 60)


def _against(ours: Timing, peers: list[Timing]) -> str:
    if finished := [peer for peer in peers if not peer.absence]:
        peer = min(finished, key=lambda peer: peer.seconds)
        lead = "" if peer.package == "sirt" else f" ({ours.lead(peer):+,.2f})".replace("-0.00", "+0.00")
        return times(peer.seconds / ours.seconds) + "ˢ" * (peer.package == "stepmix") + lead
    if any(peer.absence == "too slow" for peer in peers):
        return f"> {times(LIMIT / ours.seconds)}"
    return peers[0].absence if peers else "no peer"


def run(_: Path, folder: Path) -> None:
    print(f"The base is {BASE}.")
    head("change", *MODELS)
    # A peer that ran out of time is not run on anything larger in that direction.
    beaten: set[tuple[str, str, str | None]] = set()
    ratios = []
    for change in _changes():
        label = ", ".join(f"{key} {value:,}" for key, value in change.items()) or "base"
        larger = next((key for key, value in change.items() if value > BASE[key]), "")
        own, against = [], []
        for model, (settings, packages) in MODELS.items():
            if not _applies(settings["kind"], change):
                own.append("")
                against.append("")
                continue
            file, task, ours = measure(folder, model, change)
            peers = []
            for package in (package for package in packages if _can(package, change)):
                if larger and beaten & {(model, package, larger), (model, package, None)}:
                    peers.append(Timing(package, absence="too slow"))
                    continue
                peers.append(timed(package, file, task, LIMIT))
                if peers[-1].absence == "too slow":
                    beaten.add((model, package, larger if change else None))
            own.append(ours.absence or f"{duration(ours.seconds)}, {ours.peak} MB")
            against.append(ours.absence or _against(ours, peers))
        row(label, *own)
        ratios.append((label, *against))
    head("change", *MODELS)
    for cells in ratios:
        row(*cells)
