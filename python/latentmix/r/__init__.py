"""The Python half of the bridge to R. `source(SCRIPT)` loads the other half there; docs/r.md shows its use.

Columns cross as plain lists, since reticulate's own conversion of a data frame reads a logical NA as FALSE and
refuses haven's labelled columns.
"""

from __future__ import annotations

from collections import UserDict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from latentmix.data.cells import tidy
from latentmix.data.table import Column

if TYPE_CHECKING:
    import polars as pl

SCRIPT = str(Path(__file__).with_name("latentmix.R"))


class RDataFrame(UserDict[str, Column]):
    """An R data frame's columns, under a name that tells a report's reader what they were."""


def numbers(values: ArrayLike, codes: Sequence[float], labels: Sequence[str], label: str | None) -> Column:
    """A numeric column, NaN where missing, in which each of the `codes` has one of the `labels`."""
    column = Column(np.array(values, np.float64, ndmin=1), labels=dict(zip(codes, labels, strict=True)))
    return _with_label(column, label)


def categories(
    codes: ArrayLike, levels: Sequence[str], label: str | None, *, is_factor: bool, is_ordered: bool
) -> Column:
    """A factor, or a column of text. Its `codes` count the `levels` from 1, and are 0 where missing."""
    column = Column(np.array(codes, np.intp, ndmin=1), ["", *levels], ordered=is_factor, ranked=is_ordered)
    return _with_label(column, label)


def _with_label(column: Column, label: str | None) -> Column:
    return replace(column, label=tidy(label or "") or None)


def columns_of(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Each column's `name`, the `type` that R gives it, its `values` without nulls, and where it `is_null`."""
    return [_for_r(series) for series in frame.iter_columns()]


def _for_r(series: pl.Series) -> dict[str, Any]:
    import polars as pl

    present = series.drop_nulls()
    if series.dtype == pl.Boolean:
        kind = "logical"
    elif series.dtype.is_integer() and not present.cast(pl.Int32, strict=False).has_nulls():
        # R's integers have 32 bits.
        kind = "integer"
    elif series.dtype.is_numeric():
        kind, present = "double", present.cast(pl.Float64)
    else:
        kind, present = "character", present.cast(pl.String)
    return {
        "name": series.name,
        "type": kind,
        "values": present.to_list(),
        "is_null": series.is_null().to_list(),
        "levels": series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else None,
    }
