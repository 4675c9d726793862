"""How often `fit fmm` and `explore` are right about ordinal items. docs/choosing.md has the figures.

    python benches/recovery_ordinal.py study benches/studies/ordinal-one-class.toml --samples 90
    python benches/recovery_ordinal.py questionnaires FOLDER

A study's samples go through its cells in a shuffled order, so any number of them is a fair sample of the design.
The questionnaires are the CSV files that `Rscript benches/sides/questionnaires.R FOLDER` writes.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from tables import duration, head, row

import latentmix as lm
from latentmix.data import load
from latentmix.models.job import watching
from latentmix.procedures.structure_search import find_structure
from latentmix.procedures.workbench import Workbench
from latentmix.study.cell import Cell
from latentmix.study.plan import Plan


def _samples(design: lm.Design) -> Iterator[tuple[Cell, int]]:
    cells = Plan.of(design, None).cells
    order = np.random.default_rng(design.seed).permutation(len(cells))
    for number in range(1, design.reps + 1):
        for position in order:
            yield Cell.of(design, cells[position]), number


def study(design: lm.Design, samples: int, threads: int | None) -> None:
    """Of each analysis: the samples that kept one class and that found the structure, in all and at each level."""
    rows: list[dict[str, Any]] = []
    try:
        for cell, number in islice(_samples(design), samples):
            with watching(None, threads):
                results = cell.run(number)
            for analysis in design.analyses:
                # An analysis that failed has neither metric, and counts as wrong.
                metrics = {metric: value for _, name, _, metric, value, _ in results if name == analysis}
                right = {
                    "one class": metrics.get("classes_retained") == 1,
                    "structure": metrics.get("true_structure") == 1,
                }
                rows.append({"analysis": analysis, "all": "", **cell.levels, **right})
    except KeyboardInterrupt:
        print("Stopped early.")
    head("analysis", "samples with", "samples", "one class", "true structure")
    for (analysis,), own in pl.DataFrame(rows).group_by("analysis", maintain_order=True):
        has_structure = design.analyses[str(analysis)]["model"] == "explore"
        for factor in ("all", *design.factors):
            for (level,), part in own.sort(factor).group_by(factor, maintain_order=True):
                found = part["structure"].sum() if has_structure else ""
                row(analysis, f"{factor} {level}", len(part), part["one class"].sum(), found)


def questionnaires(folder: Path) -> None:
    """The factors by each rule, with the items as ordinal."""
    head("data", "rows × items", "BIC", "parallel analysis", "MAP", "explore", "items of its factors", "time")
    for file in sorted(folder.glob("*.csv")):
        bench, began = Workbench(load(file, kind="ordinal", generated=True), {}), time.perf_counter()
        found = find_structure(bench.on_correlations(), bench.retention, "")
        counts = bench.retention.parallel_analysis, bench.retention.map, len(found.structure)
        by_bic = found.efas.choice.fit
        row(
            file.stem,
            f"{len(bench.data):,} × {len(bench.items)}",
            f"{by_bic.factors}{' or more' if by_bic is found.efas.fits.fits[-1] else ''}",
            *counts,
            ", ".join(str(len(items)) for _, items in found.structure.factors),
            duration(time.perf_counter() - began),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["study", "questionnaires"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--analyses")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    if given.what == "questionnaires":
        questionnaires(given.path)
    else:
        study(lm.Design.of(given.path, analyses=given.analyses, seed=given.seed), given.samples, given.threads)


if __name__ == "__main__":
    main()
