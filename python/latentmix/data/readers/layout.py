"""The first rows of a text file or a sheet: where the header is, and where the data start."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from latentmix.data.cells import is_blank, is_number, tidy
from latentmix.data.ids import is_id_name
from latentmix.data.options import option
from latentmix.data.table import renamed
from latentmix.errors import DataError

Row = list[str]
"""A blank line is a row without cells."""
NumberedRow = tuple[int, Row]
"""A row with the number that the user's editor or spreadsheet shows beside it."""

SAMPLE_ROWS = 100
_QUALTRICS_CAPTIONS = {("StartDate", "Start Date"), ("ResponseId", "Response ID")}


@dataclass(frozen=True)
class Layout:
    header: Row
    start: int
    """Rows with this number or a higher one are data."""
    unit: str
    """What the user calls a row: a text file has lines, and a sheet has rows."""
    notes: list[str] = field(default_factory=list)


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))
    return (width, count) if 4 * count >= sum(map(bool, rows)) else (1, 0)


def find_layout(sample: Sequence[NumberedRow], names: Sequence[str], unit: str) -> Layout:
    """The header among a file's first rows; with `names`, the file needs none."""
    clean = cache(tidy)
    filled = [(number, list(map(clean, row))) for number, row in sample if "".join(row).strip()]
    if not filled:
        raise DataError("The file is empty.")
    width, _ = usual_width([row for _, row in filled])
    if names:
        renamed(range(width), names)
        number, first = filled[0]
        has_header = list(map(str.casefold, first)) == list(map(str.casefold, names))
        return Layout(list(names), number + 1 if has_header else number, unit)

    number, header = _find_header(filled, width, unit)
    notes = []
    if number > filled[0][0]:
        notes.append(f"The header is on {unit} {number}; the text above it is skipped.")
    below = [(later, row) for later, row in filled if later > number]
    if captions := _qualtrics_captions(header, [row for _, row in below[:2]]):
        number = below[captions - 1][0]
        notes.append("The question texts that Qualtrics puts below the header are skipped.")
    if _lacks_only_row_names(header, [row for _, row in below]):
        header = ["", *header]
        notes.append("The header is one name short, so the first column is read as row names, as R writes them.")
    return Layout(header, number + 1, unit, notes)


def _find_header(filled: Sequence[NumberedRow], width: int, unit: str) -> NumberedRow:
    in_use = sum(any(cells) for cells in zip(*(row for _, row in filled if len(row) == width), strict=True))
    untitled = [(number, row) for number, row in filled if not _is_title(row, in_use)] or filled
    # A title may hold separators too, so a row as wide as the data is preferred if it reads as a header.
    full = next(((number, row) for number, row in untitled if len(row) == width), untitled[0])
    for number, row in (full, untitled[0]):
        if not _is_data(row, [other for later, other in filled if later > number and len(other) == len(row)]):
            return number, row
    raise DataError(
        f"{unit.title()} {untitled[0][0]} looks like data, not a header; "
        f"name the columns with {option('names')} or add a header."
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


def _qualtrics_captions(header: Row, below: Sequence[Row]) -> int:
    """How many rows below the header are Qualtrics' question texts and import IDs. Its workbooks lack the IDs."""
    for count, row in enumerate(below, 1):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return count
    return 1 if below and _QUALTRICS_CAPTIONS & set(zip(header, below[0], strict=False)) else 0


def _lacks_only_row_names(header: Row, below: Sequence[Row]) -> bool:
    """Whether every row starts with a name of its own that the header leaves out, as in R's `write.table`."""
    if len(below) < 2 or any(len(row) != len(header) + 1 for row in below):
        return False
    if is_id_name(header[0]) and 2 * len({row[1] for row in below}) <= len(below) + 1:
        # The second cells are no IDs, so the header has named the first column, and lacks some other name.
        return False
    ends_in_separator = not any(row[-1] for row in below)
    first_cells = {row[0] for row in below}
    are_measurements = all(map(is_number, first_cells)) and not all(map(str.isdecimal, first_cells))
    return len(first_cells) == len(below) and not ends_in_separator and not are_measurements
