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

_TEXT = {
    *("block", "class_name", "group", "item", "item_label", "factor", "category", "with"),
    *("note", "statement", "constraint", "free_with"),
}
_MEASURES = ("value", "se", "lower", "upper", "rhat", "ess", "note")

FIXED = -1
"""A fixed row's entry in the column `free`."""


def labelled(columns: Plain, schema: Schema, factors: Sequence[str] = (), class_names: Sequence[str] = ()) -> list[Row]:
    """The core's numbered columns as rows. They have `class_name` and `item_label` where there are any."""
    measures = {key: list(columns[key]) for key in _MEASURES if key in columns}
    keys = zip(columns["block"], *(columns[key].tolist() for key in ("class", "item", "factor", "other")), strict=True)
    items, terms, groups = schema.items, schema.covariate_terms, schema.group_labels
    has_labels = any(item.label for item in items)
    rows = []
    for position, (block, in_class, item, factor, other) in enumerate(keys):
        row: Row = {"block": block, "class": in_class + 1 if in_class >= 0 else None}
        if class_names:
            row["class_name"] = class_names[in_class] if in_class >= 0 else None
        if groups:
            row["group"] = groups[columns["group"][position]]
        row["item"] = items[item].name if item >= 0 else None
        if has_labels:
            row["item_label"] = items[item].title if item >= 0 else None
        row["factor"] = factors[factor] if factor >= 0 else None
        row["category"] = row["with"] = None
        if block == "item_probabilities":
            row["category"] = (items[item].categories or ())[other]
        elif block in ("thresholds", "difficulties"):
            row["category"] = " | ".join((items[item].categories or ())[other : other + 2])
        elif block.endswith("_coefficients"):
            row["with"] = terms[other]
        elif other >= 0:
            row["with"] = factors[other] if factor >= 0 else items[other].name
        rows.append(row | {key: _plain(values[position]) for key, values in measures.items()})
    return rows


def _plain(value: float | str | None) -> float | str | None:
    return (float(value) if math.isfinite(value) else None) if isinstance(value, float) else value


def frame(rows: Iterable[Row], columns: Sequence[str] = ()) -> pl.DataFrame:
    """Rows as a Polars frame, with these `columns` or else one for every key that any row has."""
    import polars as pl

    def column(name: str) -> pl.Series:
        values = [row.get(name) for row in listed]
        kind = None if any(value is not None for value in values) else pl.String if name in _TEXT else pl.Float64
        return pl.Series(name, values, kind, strict=False)

    # Column by column needs none of Polars' threads, which a forked child lacks.
    listed = list(rows)
    names = columns or dict.fromkeys(name for row in listed for name in row)
    return pl.DataFrame([column(name) for name in names])
