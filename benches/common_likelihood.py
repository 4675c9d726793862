"""One likelihood for every package's estimates of an ordinal model: that of the tests' oracle."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from timing import ROOT

sys.path.append(str(ROOT / "tests"))

from oracle.families import Kinds
from oracle.likelihood import mixture
from oracle.table import Table


def as_parameters(estimates: Sequence[Mapping[str, Any]], items: Sequence[str]) -> pl.DataFrame:
    """A peer's classes, as rows of a parameter table."""
    rows = []
    for number, own in enumerate(estimates, 1):
        cells = [("class_proportions", None, None, None, own["share"])]
        for item, loadings, thresholds in zip(items, own["loadings"], own["thresholds"], strict=True):
            cells += [("loadings", item, f"f{a}", None, value) for a, value in enumerate(loadings)]
            cells += [("thresholds", item, None, None, value) for value in thresholds]
        for a, (mean, covariances) in enumerate(zip(own["means"], own["covariances"], strict=True)):
            cells += [("factor_means", None, f"f{a}", None, mean)]
            cells += [("factor_variances", None, f"f{a}", None, covariances[a])]
            cells += [("factor_covariances", None, f"f{a}", f"f{b}", covariances[b]) for b in range(a)]
        rows += [(number, *cell) for cell in cells]
    schema = {"class": int, "block": str, "item": str, "factor": str, "with": str, "value": float}
    return pl.DataFrame(rows, schema, orient="row")


def loglik(parameters: pl.DataFrame, file: Path, item_model: str) -> tuple[float, float]:
    """The log-likelihood of a file of ordinal items, and the error of its integration."""
    frame = pl.read_csv(file)
    kinds = Kinds({item: sorted(frame[item].unique()) for item in frame.columns}, model=item_model)
    rows = mixture(Table(parameters), frame, kinds=kinds)
    return float(rows.loglik.sum()), float(np.linalg.norm(rows.error))
