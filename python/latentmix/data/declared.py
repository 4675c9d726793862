"""The codes that a user declares missing or valid, for every column or for some."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from latentmix.data.cells import folded, parse_number, tidy
from latentmix.data.names import select
from latentmix.data.table import Table
from latentmix.errors import DataError

Answer = float | str
"""What makes two cells one answer: the number, or else the folded text."""


def answer_of(text: str) -> Answer:
    text = tidy(text)
    number = parse_number(text)
    return folded(text) if number is None else number


class Declared:
    """Entries such as "-99" and "Refused" hold for every column, and "age=99" or "q1:q5=9" for those named."""

    def __init__(self, entries: Iterable[str] = (), table: Table | None = None) -> None:
        self._everywhere: set[Answer] = set()
        self._by_column: dict[str, set[Answer]] = {}
        spelled = []
        for entry in entries:
            columns, _, code = entry.rpartition("=")
            names = _columns_named(table, columns.strip())
            for name in names:
                self._by_column.setdefault(name, set()).update(_forms(code))
                spelled.append(f"{name}={code.strip()}")
            if not names:
                self._everywhere.update(_forms(entry))
                spelled.append(entry)
        self.entries = tuple(dict.fromkeys(spelled))
        """The entries with their ranges spelled out, as new data may have its columns in another order."""

    def of(self, name: str) -> frozenset[Answer]:
        return frozenset(self._everywhere.union(self.only_of(name)))

    def limited_to(self, names: Collection[str], known: Collection[str]) -> tuple[str, ...]:
        """The entries that are not `known` yet, as entries for these columns alone."""
        limited = []
        for entry in (entry for entry in self.entries if entry not in known):
            column = entry.rpartition("=")[0]
            if column not in self._by_column:
                limited += [f"{name}={entry}" for name in names]
            elif column in names:
                limited.append(entry)
        return tuple(limited)

    def only_of(self, name: str) -> frozenset[Answer]:
        """The codes that were declared for this column by its name."""
        return frozenset(self._by_column.get(name, ()))


def check_columns(entries: Iterable[str], table: Table) -> None:
    """Stop at an entry such as "agee=99", which is meant for a column that the table lacks."""
    for entry in entries:
        columns, _, code = entry.rpartition("=")
        if columns and not columns.endswith(" ") and parse_number(code) is not None:
            select(table, columns)


def _columns_named(table: Table | None, columns: str) -> list[str]:
    """No columns where the text names none: a label such as "9 = Refused" holds an equals sign too."""
    if table is None or not columns:
        return []
    try:
        return select(table, columns)
    except DataError:
        return []


def _forms(text: str) -> set[Answer]:
    """A code, and what becomes of a fractional one that was stored in 32 bits, as Stata stores 99.9."""
    code = answer_of(text)
    if isinstance(code, float) and abs(code) < 1e30 and not code.is_integer():
        return {code, float(np.float32(code))}
    return {code}
