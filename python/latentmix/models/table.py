"""The parameter table with the user's names and labels."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from latentmix.data import Schema
from latentmix.models.bridge import Plain

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]

_TEXT = {"block", "group", "item", "factor", "category", "with", "note"}


def labelled(columns: Plain, schema: Schema, factors: Sequence[Sequence[str]] = ()) -> list[Row]:
    """The core's numbered columns as rows. `factors` has each class's factor names, or one list for all."""
    extras = {
        key: list(columns[key]) for key in ("value", "se", "lower", "upper", "rhat", "ess", "note") if key in columns
    }
    indices = zip(
        columns["block"], *(columns[key].tolist() for key in ("class", "item", "factor", "other")), strict=True
    )
    items, terms, rows = schema.items, schema.covariate_terms, []
    for position, (block, group, item, factor, other) in enumerate(indices):
        names = factors[min(group, len(factors) - 1)] if factor >= 0 else ()
        row: Row = {"block": block, "class": group + 1 if group >= 0 else None}
        if schema.group and schema.group.categories:
            row["group"] = schema.group.categories[group]
        row |= {"item": items[item].name if item >= 0 else None, "factor": names[factor] if factor >= 0 else None}
        row |= {"category": None, "with": None}
        if block == "item_probabilities":
            row["category"] = (items[item].categories or ())[other]
        elif other >= 0:
            row["with"] = (
                terms[other] if block == "class_coefficients" else names[other] if names else items[other].name
            )
        rows.append(row | {key: _plain(values[position]) for key, values in extras.items()})
    return rows


def _plain(value: float | str | None) -> float | str | None:
    return (float(value) if math.isfinite(value) else None) if isinstance(value, float) else value


def frame(rows: Iterable[Row]) -> pl.DataFrame:
    """Rows as a Polars frame, with a column for every key that any row has."""
    import polars as pl

    def column(name: str) -> pl.Series:
        values = [row.get(name) for row in listed]
        kind = None if any(value is not None for value in values) else pl.String if name in _TEXT else pl.Float64
        return pl.Series(name, values, kind, strict=False)

    # Column by column needs none of Polars' threads, which a forked child lacks.
    listed = list(rows)
    return pl.DataFrame([column(name) for name in dict.fromkeys(name for row in listed for name in row)])
