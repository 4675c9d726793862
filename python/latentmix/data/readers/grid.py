"""Rows of text cells, from a text file or a sheet: where the header is, and which rows are data."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from latentmix.data.cells import is_blank, is_number, tidy
from latentmix.data.names import counted
from latentmix.data.options import option
from latentmix.data.table import Column, Table, renamed
from latentmix.errors import DataError

Row = Sequence[str]
"""A blank line is a row without cells."""

SAMPLE_ROWS = 100
_TOTAL = re.compile(r"(grand )?totals?|sum|summe|gesamt|totaal|totale|mean|average", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    header: list[str]
    start: int
    """The index of the first row of data."""
    notes: list[str]


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))
    return (width, count) if 4 * count >= sum(map(bool, rows)) else (1, 0)


def find_layout(sample: Sequence[Row], names: Sequence[str]) -> Layout:
    """The header among a file's first rows; with `names`, the file needs none."""
    clean = cache(tidy)
    filled = [(i, list(map(clean, row))) for i, row in enumerate(sample) if "".join(row).strip()]
    if not filled:
        raise DataError("The file is empty.")
    width, _ = usual_width([row for _, row in filled])
    if names:
        renamed(range(width), names)
        i, first = filled[0]
        return Layout(list(names), i + 1 if list(map(str.casefold, first)) == list(map(str.casefold, names)) else 0, [])
    in_use = sum(any(cells) for cells in zip(*(row for _, row in filled if len(row) == width), strict=True))
    wide = [(i, row) for i, row in filled if not _is_title(row, in_use)] or filled
    # A title may hold separators too, so a row as wide as the data is preferred if it reads as a header.
    for i, row in [next((pair for pair in wide if len(pair[1]) == width), wide[0]), wide[0]]:
        if not _is_data(row, [other for j, other in filled if j > i and len(other) == len(row)]):
            titles = sum(j < i for j, _ in filled)
            return Layout(
                row, i + 1, [f"The header is on line {i + 1}; the text above it is skipped."] if titles else []
            )
    raise DataError(
        f"Line {wide[0][0] + 1} looks like data, not a header; name the columns with {option('names')} or add a header."
    )


def _is_title(row: Row, columns_in_use: int) -> bool:
    count = sum(map(bool, row))
    lacks_only_row_names = not row[0] and count == columns_in_use - 1
    return 2 * count <= columns_in_use and not lacks_only_row_names


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether most cells are numbers or come again further down their column."""
    cells = [(j, cell) for j, cell in enumerate(row) if cell]
    if len({cell for _, cell in cells if not is_number(cell)}) == len(cells) and below.count(row) < 3:
        # Answers seldom differ in every column; a header pasted in again does.
        below = [other for other in below if other != row]
    again = [any(other[j] == cell for other in below) for j, cell in cells]
    numbers = [cell for _, cell in cells if is_number(cell) or is_blank(cell)]
    if len(numbers) > 2 and all(map(str.isdecimal, numbers)) and len(below) >= 10 and not again[-1]:
        # Items are sometimes headed by their numbers.
        return list(map(int, numbers)) != list(range(1, len(numbers) + 1))
    return 2 * max(len(numbers), sum(again)) > len(cells)


def is_total(row: Row) -> bool:
    return _TOTAL.fullmatch(next(filter(None, map(tidy, row)), "").rstrip(":")) is not None and any(map(is_number, row))


def grid_table(rows: Sequence[Row], layout: Layout, decimal: str | None = None) -> Table:
    """The rows below the header.

    An empty row among the data is a respondent without answers: dropping it would shift the rows after it. Empty rows
    after the data shift nothing, and a blank line is no row, except in a single column, where it is an empty cell.
    """
    width, end = len(layout.header), len(rows)
    while end > layout.start and not "".join(rows[end - 1]).strip():
        end -= 1
    notes = list(layout.notes)
    if trailing := sum(len(row) > 1 for row in rows[end:]):
        notes.append(f"Empty rows after the data are skipped ({trailing:,}).")
    needed = max((j + 1 for j, name in enumerate(layout.header) if name), default=width)
    data = []
    for i in range(layout.start, end):
        row = rows[i]
        if len(row) != width:
            empty = not "".join(row).strip()
            if empty and len(row) <= 1 < width:
                continue
            if not empty and (len(row) < needed or "".join(row[width:]).strip()):
                raise DataError(f"Line {i + 1} has {counted(len(row), 'value')}, but the header names {needed}.")
            row = [*row[:width], *[""] * (width - len(row))]
        if row == layout.header and not is_number(row[-1]):
            raise DataError(f"Line {i + 1} repeats the header; remove it.")
        data.append(row)
    if data and is_total(data[-1]) and not any(map(is_total, data[:-1])):
        raise DataError(f"Line {end} looks like a row of totals, not a respondent; remove it.")
    return Table(layout.header, len(data), lambda j: Column.of_cells(row[j] for row in data), decimal, notes)
