"""The portable wheel against a build for this CPU, and against itself with narrower vector instructions."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

from headline import cases
from tables import duration, head, row
from timing import ROOT

from latentmix.models import instruction_set

CASES = ("LCA, 200x5", "LCA, 1600x20", "LCA, 100000x40", "Variational GoM, 1600x20", "ML GoM, 1600x20")
CASES += ("Factor mixture, 4f3c", "EFA with geomin, 4f3c", "Profiles, 4f3c, full")
WIDTHS = ["avx512", "avx2", "sse4.2"]


def _unpacked(folder: Path, **environment: str) -> dict[str, str]:
    """Builds a wheel, and gives the environment in which it is the one imported."""
    command = [sys.executable, "-m", "maturin", "build", "--release", "--locked", "--out", folder]
    subprocess.run(command, cwd=ROOT, env=os.environ | environment, check=True, capture_output=True)
    ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    return {"PYTHONPATH": str(folder)}


def run(data: Path, folder: Path) -> None:
    wheel = _unpacked(folder / "wheel")
    flags = {"RUSTFLAGS": "-C target-cpu=native", "CARGO_TARGET_DIR": str(ROOT / "target" / "native")}
    others = {"native build": _unpacked(folder / "native", **flags)}
    narrower = WIDTHS[WIDTHS.index(instruction_set()) + 1 :] if instruction_set() in WIDTHS else []
    others |= {f"wheel on {name}": wheel | {"LATENTMIX_SIMD": name} for name in narrower}
    head("task", f"wheel on {instruction_set()}", *others)
    for name, case in {case.name: replace(case, seeds=10) for case in cases(data) if case.name in CASES}.items():
        rounds = [[case.ours(**build).seconds for build in (wheel, *others.values())] for _ in range(3)]
        own, *rest = map(min, zip(*rounds, strict=True))
        row(name, duration(own), *(f"{seconds / own - 1:+.0%}" for seconds in rest))
