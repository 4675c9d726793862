"""Ordinal factor models: latentmix beside mirt, TAM and lavaan's WLSMV, with one start each."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import polars as pl
from common_likelihood import as_parameters, loglik
from generated import structure
from tables import duration, head, row, times
from timing import ROOT, timed

import latentmix as lm

SEEDS = 20
PATIENCE = 10
"""The seconds after which a side begins no further run."""
PEERS = {
    "mirt": ("mirt", {"method": "EM"}),
    "mirt, QMC": ("mirt", {"method": "QMCEM"}),
    "TAM": ("TAM", {}),
    "lavaan, WLSMV": ("lavaan", {}),
}
Measured = dict[str, Any]
"""A peer's `seconds`, its `reported` log-likelihood, and its `common` one with that `error`; or its `absence`."""


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    function: str
    factors: int
    options: dict[str, Any]
    peers: tuple[str, ...]

    @property
    def task(self) -> dict[str, Any]:
        model = {"kind": "ordinal", "function": self.function, "factors": self.factors, "options": self.options}
        return model | {"sizes": [1], "seeds": SEEDS, "patience": PATIENCE, "cpu_time": True}

    def common(self, parameters: pl.DataFrame) -> tuple[float, float]:
        return loglik(parameters, self.file, self.options["item_model"])

    def our_optimum(self, seed: int) -> tuple[float, float]:
        model = getattr(lm, self.function)
        fits = model(self.file, ordinal="all", starts=1, seed=seed, se="none", threads=1, **self.options)
        return self.common(fits.fits[0].parameters)

    def peer(self, name: str) -> Measured:
        package, settings = PEERS[name]
        timing = timed(package, self.file, self.task | settings)
        if timing.absence:
            return {"absence": timing.absence}
        middle = middle_run(timing.runs)
        if "estimates" not in middle:
            return {"seconds": timing.seconds}
        common, error = self.common(as_parameters(middle["estimates"], pl.read_csv(self.file, n_rows=0).columns))
        return {"seconds": timing.seconds, "reported": middle["objective"], "common": common, "error": error}


def middle_run(runs: Any) -> Any:
    """The run with the median objective, or the one just below."""
    return sorted(runs, key=lambda run: run["objective"])[(len(runs) - 1) // 2]


def cases(data: Path) -> Iterator[Case]:
    def confirmatory(factors: int, items: int, item_model: str, *peers: str) -> Case:
        options = {"structure": structure(factors, items), "item_model": item_model}
        return Case(f"{item_model}, {factors}f", data / f"ordinal_{factors}f.csv", "cfa", factors, options, peers)

    yield confirmatory(1, 20, "graded", "mirt")
    yield confirmatory(1, 20, "pcm", "mirt", "TAM")
    yield confirmatory(2, 12, "graded", "mirt")
    yield confirmatory(2, 12, "pcm", "TAM")
    yield Case("EFA, 2f", data / "ordinal_2f.csv", "efa", 2, {"factors": 2, "item_model": "graded"}, ("mirt",))
    yield confirmatory(3, 15, "graded", "mirt", "lavaan, WLSMV")
    yield confirmatory(5, 25, "graded", "mirt, QMC", "lavaan, WLSMV")
    if (file := data.parent / "reference" / "data" / "mixed_rasch.csv").is_file():
        options = {"structure": "f =~ u1:u14", "classes": 2, "item_model": "pcm", "vary": "thresholds, factor-cov"}
        yield Case("mixed Rasch", file, "fmm", 1, options, ("mirt",))


def peers_of(case: Case, record: Path) -> Iterator[tuple[str, Measured]]:
    """Each peer's figures: those in the record, or else new ones, which are added to it."""
    known = json.loads(record.read_text()) if record.exists() else {}
    for name in case.peers:
        if (key := f"{case.name}: {name}") not in known or "absence" in known[key]:
            known[key] = case.peer(name)
            record.write_text(json.dumps(known, indent=1))
        yield name, known[key]


def compare(chosen: list[Case], record: Path, is_quick: bool = False) -> None:
    head("task", "ours", "our log-likelihood", "peer", "peer's time", "ratio", "lead")
    for case in chosen:
        ours = timed("latentmix", case.file, case.task)
        if ours.absence:
            row(case.name, ours.absence, "", "", "", "", "")
            continue
        reported = median(run["objective"] for run in ours.runs)
        common, error = (reported, 0.0) if is_quick else case.our_optimum(middle_run(ours.runs)["seed"])
        first = case.name, duration(ours.seconds), f"{reported:.3f}"
        for name, peer in peers_of(case, record):
            if "absence" in peer:
                row(*first, name, peer["absence"], "", "")
                continue
            lead = f"{common - peer['common']:+.3f}" if "common" in peer else ""
            if lead and (both := (error**2 + peer["error"] ** 2) ** 0.5) > 0.005:
                lead += f" ± {both:.2f}"
            row(*first, name, duration(peer["seconds"]), times(peer["seconds"] / ours.seconds), lead)


def run(data: Path, folder: Path) -> None:
    compare(list(cases(data)), folder / "peers.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path, help="a JSON file of the peers' figures; only those it lacks are measured")
    parser.add_argument("tasks", nargs="*", help="only the tasks whose names hold one of these words")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "bench")
    parser.add_argument("--quick", action="store_true", help="take our log-likelihood as it is reported")
    options = parser.parse_intermixed_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is not a folder; name the benchmark data with --data")
    chosen = [case for case in cases(options.data) if any(word in case.name for word in options.tasks or [""])]
    compare(chosen, options.record, options.quick)


if __name__ == "__main__":
    main()
