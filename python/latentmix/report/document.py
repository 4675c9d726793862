"""What a result has to say, apart from where it is shown."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Table:
    """Cells are finished text. The first `labels` columns name the rows, and the rest are numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    note: str = ""
    marked: int | None = None
    """The row of the chosen model."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


Document = list[Heading | Text | Table]


def number(value: Any, digits: int = 3) -> str:
    """A value as a table's cell. A number far from one keeps its significant digits."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value)
    if not math.isfinite(value) or abs(value) >= 1e9:
        return f"{value:.3g}"
    text = f"{value:.{digits}f}"
    return text.removeprefix("-") if float(text) == 0 else text


def significant(value: float | None) -> str:
    """For quantities in the user's own units, which may be of any size."""
    if value and not 0.01 <= abs(value) < 1000:
        return f"{value:.3g}" if abs(value) < 1 else number(value, 0)
    return number(value)


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.0005 else number(value)


def pivot(title: str, names: Sequence[str], cells: Iterable[tuple[tuple[str, ...], str, str]], note: str = "") -> Table:
    """A table from (row labels, column, text), with rows and columns in order of first appearance."""
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    columns: dict[str, None] = {}
    for labels, column, text in cells:
        rows.setdefault(labels, {})[column], columns[column] = text, None
    body = [[*labels, *(row.get(column, "") for column in columns)] for labels, row in rows.items()]
    return Table(title, [*names, *columns], body, len(names), note)


def listing(title: str, rows: Sequence[Mapping[str, Any]], labels: int = 1, note: str = "") -> Table:
    """A table with a column for each key of the rows."""
    keys = list(dict.fromkeys(key for row in rows for key in row))
    body = [[(p_value if key in ("p", "p_adjusted") else number)(row.get(key)) for key in keys] for row in rows]
    return Table(title, [key.replace("_", " ") for key in keys], body, labels, note)
