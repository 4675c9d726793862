"""Rows of text cells, from a text file or a sheet, as the columns of a table."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from latentmix.data.cells import is_number, tidy
from latentmix.data.names import counted
from latentmix.data.readers.layout import Layout, NumberedRow, Row
from latentmix.data.table import Column, Table
from latentmix.errors import DataError

_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|totaal|totale|mean|average", re.IGNORECASE)
_BATCH_ROWS = 256
_JOINT = "\0"
"""No cell holds this. A column waits to be used as joined text, in a fraction of the memory of its cells."""


def grid_table(
    rows: Callable[[], Iterable[NumberedRow]], layout: Layout, decimal: str | None, notes: list[str]
) -> Table:
    """The rows below the header. `rows` starts again from the top at each call."""
    notes = [*notes, *layout.notes]
    numbers = array("q")
    pieces: list[list[str]] = [[] for _ in layout.header]
    last: Row = []
    data = _data_rows(rows(), layout, notes)
    while batch := list(islice(data, _BATCH_ROWS)):
        batch_numbers, batch_rows = zip(*batch, strict=True)
        numbers.extend(batch_numbers)
        for column, cells in zip(pieces, zip(*batch_rows, strict=True), strict=True):
            column.append(_JOINT.join(cells))
        last = batch_rows[-1]
    if _is_total(last) and not any(_is_total(row) for number, row in rows() if layout.start <= number < numbers[-1]):
        raise DataError(f"{layout.unit.title()} {numbers[-1]} looks like a row of totals, not a respondent; remove it.")

    def fetch(position: int) -> Column:
        return Column.of_texts(_JOINT.join(pieces[position]).split(_JOINT))

    return Table(layout.header, len(numbers), fetch, decimal, notes, lambda row: f"{layout.unit} {numbers[row]}")


def _data_rows(rows: Iterable[NumberedRow], layout: Layout, notes: list[str]) -> Iterator[NumberedRow]:
    """The respondents' rows, each as wide as the header.

    An empty row among the data is a respondent without answers: dropping it would shift the rows after it. Empty rows
    after the data shift nothing, and a blank line is no row, except in a single column, where it is an empty cell.
    """
    header, start = layout.header, layout.start
    width = len(header)
    empty_rows: list[int] = []
    for number, row in rows:
        if number < start:
            continue
        if not any(map(str.strip, row)):
            if len(row) > 1 or width == 1:
                empty_rows.append(number)
            continue
        if empty_rows:
            yield from ((empty, [""] * width) for empty in empty_rows)
            empty_rows.clear()
        if len(row) != width:
            row = _fitted(number, row, layout)
        if row == header and not is_number(row[-1]):
            raise DataError(f"{layout.unit.title()} {number} repeats the header; remove it.")
        yield number, row
    if empty_rows and width > 1:
        notes.append(f"Empty rows after the data are skipped ({len(empty_rows):,}).")


def _fitted(number: int, row: Row, layout: Layout) -> Row:
    """A row that differs from the header only by separators at its end, at the header's width."""
    width = len(layout.header)
    named = width
    while named > 1 and not layout.header[named - 1]:
        named -= 1
    if len(row) < named or "".join(row[width:]).strip():
        raise DataError(
            f"{layout.unit.title()} {number} has {counted(len(row), 'value')}, but the header names {named}."
        )
    return [*row[:width], *[""] * (width - len(row))]


def _is_total(row: Row) -> bool:
    first_cell = next(filter(None, map(tidy, row)), "")
    return _TOTAL.fullmatch(first_cell.rstrip(":")) is not None and any(map(is_number, row))
