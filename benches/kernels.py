"""One pass of each kernel, by criterion, against an estimate of this machine's limit."""

from __future__ import annotations

import subprocess
from pathlib import Path

from timing import ROOT


def run(*_: Path) -> None:
    command = ["cargo", "bench", "--quiet", "-p", "latentmix-benches", "--bench", "passes", "--", "--quiet", "--noplot"]
    subprocess.run(command, cwd=ROOT, check=True)
