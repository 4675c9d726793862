"""Example data: three published tables, as in R's poLCA and lavaan packages, and one simulated survey."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING

from latentmix.datasets.pupils import write_pupils
from latentmix.errors import DataError

if TYPE_CHECKING:
    import polars as pl

__all__ = ["NAMES", "carcinoma", "holzinger", "path", "values", "write_pupils"]

NAMES = ("carcinoma", "holzinger", "values")


def path(name: str) -> Path:
    """The CSV file of an example."""
    if name not in NAMES:
        raise DataError(f"There is no example {name!r}; there are {', '.join(NAMES)}.")
    return Path(__file__).with_name(f"{name}.csv")


def carcinoma() -> pl.DataFrame:
    """Seven pathologists' ratings (A to G) of 118 slides, from Agresti (2002), as in R's poLCA."""
    return _read("carcinoma")


def values() -> pl.DataFrame:
    """216 people's answers to four dilemmas (A to D), from Stouffer & Toby (1951), as in R's poLCA."""
    return _read("values")


def holzinger() -> pl.DataFrame:
    """301 pupils' id, school and nine test scores (x1 to x9), from Holzinger & Swineford (1939), as in R's lavaan."""
    return _read("holzinger")


def _read(name: str) -> pl.DataFrame:
    import polars as pl

    # Polars' own reader would hang in a forked child, and these files are small.
    with path(name).open(encoding="utf-8", newline="") as file:
        columns = [pl.Series(header, cells) for header, *cells in zip(*csv.reader(file), strict=True)]
    return pl.DataFrame([_typed(column) for column in columns])


def _typed(column: pl.Series) -> pl.Series:
    for dtype in (int, float):
        if not (numbers := column.cast(dtype, strict=False)).has_nulls():
            return numbers
    return column
