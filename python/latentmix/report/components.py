"""The headings of a fit's classes and groups, and what its cells hold."""

from __future__ import annotations

from latentmix.models.fit import Fit
from latentmix.models.table import Row
from latentmix.report.labels import group_name

ALL = "All"
"""In place of a class or a group, for what they all share."""


def group_of(fit: Fit, row: Row) -> str:
    """Empty where there are no groups."""
    return group_name(fit.schema.group, row["group"]) if fit.schema.group else ""


def column_of(fit: Fit, row: Row) -> str | tuple[str, str]:
    """The heading of a row's class, of its group, or of its class under its group."""
    if fit.schema.group and fit.values.classes == 1:
        return group_of(fit, row)
    name = fit.class_names[row["class"] - 1]
    return (group_of(fit, row), name) if fit.schema.group else name


def component_of(fit: Fit, row: Row) -> str:
    """The same as one label."""
    if row["class"] is None:
        return ALL
    column = column_of(fit, row)
    return column if isinstance(column, str) else ", ".join(column)


def component_heading(fit: Fit) -> str:
    """The heading of a column of such labels."""
    if not fit.schema.group:
        return "Class"
    return f"{fit.schema.group.title}, class" if fit.values.classes > 1 else fit.schema.group.title


def in_brackets(fit: Fit) -> str:
    """A sentence on the errors beside the estimates; empty if there are none."""
    rows = fit.estimates["rows"]
    if all(row.get("se") is None for row in rows):
        return ""
    kind = "posterior standard deviations" if "rhat" in rows[0] else f"{fit.se} standard errors"
    return f"In brackets: {kind}."
