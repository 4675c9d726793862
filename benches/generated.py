"""Generated data sets, as files that every package can read."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import latentmix as lm

CATEGORICAL = ("lca", "variational", "ml")


def structure(factors: int, items: int) -> str:
    """Equal blocks of the items y1, y2, … on each factor."""
    each = items // factors
    return str(
        lm.Structure.numbered(
            [range(k * each, (k + 1) * each) for k in range(factors)], [f"y{j + 1}" for j in range(items)]
        )
    )


def write(file: Path, generator: dict[str, Any], replication: int = 1) -> Path:
    """One replication of a study's generator, without its true classes."""
    design = {"generator": generator, "analyses": {"any": {"model": "lpa" if generator["model"] == "fmm" else "lca"}}}
    lm.generate(design, rep=replication, seed=8).drop("true_class").write_csv(file, float_precision=4)
    return file


def usual(
    folder: Path, kind: str, rows: int, items: int, classes: int, categories: int = 2, missing: float = 0.0
) -> tuple[Path, dict[str, Any]]:
    """A file of well-separated classes that suits a kind of model, and what its task must say of factors."""
    generator: dict[str, Any] = {"n": rows, "classes": classes, "missing": {"rate": missing}}
    factors = 1 if items < 20 else 4
    if kind in CATEGORICAL:
        generator |= {"model": "lca" if kind == "lca" else "gom", "items": items, "categories": categories}
        generator |= {"gap": 0.8 / max(classes - 1, 1), "ladder": "permuted"}
    else:
        generator |= {"model": "fmm", "factors": factors, "items_per_factor": items // factors, "distance": 3.0}
    file = folder / f"{generator['model']}-{rows}-{items}-{classes}-{categories}-{missing}.csv"
    task = {} if kind in CATEGORICAL else {"factors": factors, "structure": structure(factors, items)}
    return file if file.exists() else write(file, generator), task
