"""Merged cells, which show one value over a range but store it only in the first cell."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

Cell = tuple[int, int]
"""A row and a column of a sheet, from zero."""
Range = tuple[Cell, Cell]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def fill(stored: list[list[Any]], origin: Cell, ranges: Iterable[Range]) -> None:
    """Copy each merged cell's value over its range. `stored` starts at the sheet's cell `origin`.

    Text is copied only downwards: across columns it is a title or a remark, not an answer to each.
    """
    first_row, first_column = origin
    for (top, left), (bottom, right) in ranges:
        if not (0 <= top - first_row < len(stored) and 0 <= left - first_column < len(stored[0])):
            continue
        value = stored[top - first_row][left - first_column]
        last = left if isinstance(value, str) else right
        for row in stored[top - first_row : bottom - first_row + 1]:
            for column in range(left - first_column, min(last - first_column + 1, len(row))):
                row[column] = value


def open_document_ranges(xml: bytes, sheet: str) -> Iterator[Range]:
    """The merged ranges of an OpenDocument sheet, which calamine lists only for Excel's formats."""
    if b"-spanned=" not in xml:
        return
    from xml.etree.ElementTree import Element, fromstring

    def number(element: Element, what: str) -> int:
        return int(element.get(f"{_TABLE}number-{what}", 1))

    table = next(table for table in fromstring(xml).iter(f"{_TABLE}table") if table.get(f"{_TABLE}name") == sheet)
    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            last = (top + number(cell, "rows-spanned") - 1, left + number(cell, "columns-spanned") - 1)
            if last != (top, left):
                yield (top, left), last
            left += number(cell, "columns-repeated")
        top += number(row, "rows-repeated")
