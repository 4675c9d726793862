"""The parameter table with the user's names and labels."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from latentmix.data import Schema, Variable
from latentmix.models.bridge import Plain

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]

LABELS = ("block", "class", "class_name", "group", "item", "item_label", "factor", "category", "with")
"""The columns that say what a row of the parameter table is of."""
_TEXT = {*LABELS, "note", "statement", "constraint", "free_with"} - {"class"}
_MEASURES = ("value", "se", "lower", "upper", "rhat", "ess", "note")

LOG_ODDS = ("class_intercepts", "class_coefficients")
"""The blocks of the classes' regression on covariates."""

FIXED = -1
"""A fixed row's entry in the column `free`."""


def labelled(columns: Plain, schema: Schema, factors: Sequence[str] = (), class_names: Sequence[str] = ()) -> list[Row]:
    """The core's numbered columns as rows. They have `class_name` and `item_label` where there are any."""
    measures = {key: list(columns[key]) for key in _MEASURES if key in columns}
    keys = zip(columns["block"], *(columns[key].tolist() for key in ("class", "item", "factor", "other")), strict=True)
    items, terms, groups = schema.items, schema.covariate_terms, schema.group_labels
    rows = []
    for position, (block, in_class, item, factor, other) in enumerate(keys):
        row: Row = {"block": block, "class": in_class + 1 if in_class >= 0 else None}
        if groups:
            row["group"] = groups[columns["group"][position]]
        row["item"] = items[item].name if item >= 0 else None
        row["factor"] = factors[factor] if factor >= 0 else None
        row["category"] = row["with"] = None
        if block == "item_probabilities":
            row["category"] = (items[item].categories or ())[other]
        elif block in ("category_intercepts", "category_coefficients"):
            row["category"] = (items[item].categories or ())[columns["category"][position]]
            row["with"] = terms[other] if block == "category_coefficients" else None
        elif block == "associations":
            row["category"] = _pair_label(items[item], items[other], columns["category"][position])
            row["with"] = items[other].name
        elif block in ("thresholds", "difficulties"):
            row["category"] = " | ".join((items[item].categories or ())[other : other + 2])
        elif block.endswith("_coefficients"):
            row["with"] = terms[other]
        elif other >= 0:
            row["with"] = factors[other] if factor >= 0 else items[other].name
        rows.append(row | {key: _plain(values[position]) for key, values in measures.items()})
    return with_names(rows, schema, class_names)


def with_names(rows: Iterable[Row], schema: Schema, class_names: Sequence[str]) -> list[Row]:
    """The rows with `class_name` after `class` and `item_label` after `item`, where there are any."""
    titles = {item.name: item.title for item in schema.items} if any(item.label for item in schema.items) else {}
    if not titles and not class_names:
        return list(rows)

    def named(row: Row) -> Row:
        result: Row = {}
        for key, value in row.items():
            result[key] = value
            if key == "class" and class_names:
                result["class_name"] = None if value is None else class_names[value - 1]
            elif key == "item" and titles:
                result["item_label"] = titles.get(value)
        return result

    return [named(row) for row in rows]


def _pair_label(first: Variable, second: Variable, cell: int) -> str:
    """The categories of one cell of two items' table."""
    labels, other_labels = first.categories or (), second.categories or ()
    own, other = divmod(cell, len(other_labels))
    return f"{labels[own]}, {other_labels[other]}"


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
