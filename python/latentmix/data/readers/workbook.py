"""Excel and OpenDocument workbooks, through calamine."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from latentmix.data import limits
from latentmix.data.cells import cell_text, decimal_mark
from latentmix.data.names import new_names, suggestion
from latentmix.data.options import ReadOptions, option
from latentmix.data.readers import merged
from latentmix.data.readers.grid import grid_table
from latentmix.data.readers.layout import SAMPLE_ROWS, NumberedRow, find_layout
from latentmix.data.table import Table
from latentmix.errors import DataError

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

ZIP = b"PK\x03\x04"
SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    from zipfile import ZipFile

    from python_calamine import CalamineWorkbook

    open_document = None
    if content.startswith(ZIP):
        archive = ZipFile(io.BytesIO(content))
        size = sum(part.file_size for part in archive.infolist())
        limits.check(size, limits.FILE_BYTES, "bytes in the unpacked workbook")
        if "content.xml" in archive.namelist():
            open_document = archive.read("content.xml")
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    notes = []
    for name in _candidates(book, options.get("sheet")):
        sheet = book.get_sheet_by_name(name, load_merged_cells=open_document is None)
        # A cover sheet has a single row or column.
        if min(sheet.height, sheet.width) > 1:
            break
    if options.get("sheet") is None and len(book.sheet_names) > 1:
        notes.append(f"Sheet {sheet.name!r} is read; {option('sheet')} chooses another.")
    limits.check_shape(sheet.height, sheet.width)
    stored = sheet.to_python()
    origin = sheet.start or (0, 0)
    if open_document is None:
        ranges = sheet.merged_cell_ranges or []
    else:
        ranges = list(merged.open_document_ranges(open_document, sheet.name))
    merged.fill(stored, origin, ranges)
    typed = (cell for row in stored[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    decimal = options.get("decimal") or decimal_mark(typed)

    def rows() -> Iterator[NumberedRow]:
        for number, row in enumerate(stored, origin[0] + 1):
            yield number, [_text(cell, decimal) for cell in row]

    layout = find_layout(list(islice(rows(), SAMPLE_ROWS)), new_names(options.get("names")), "row")
    if any(top + 1 >= layout.start for (top, _), _ in ranges):
        notes.append("A merged cell gives its value to every row that it covers.")
    return grid_table(rows, layout, decimal, notes)


def _candidates(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    """The sheets to try in turn, the last being read if none holds a table. A hidden one is read only by name."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    shown = [sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is None:
        names = [sheet.name for sheet in shown if sheet.typ == SheetTypeEnum.WorkSheet]
        if not names:
            raise DataError(f"The workbook shows no sheet of cells; name a hidden one with {option('sheet')}.")
        return [*names, names[0]]
    if (name := cell_text(wanted)) in book.sheet_names:
        return [name]
    if name.isdecimal() and 1 <= int(name) <= len(shown):
        return [shown[int(name) - 1].name]
    raise DataError(f"There is no sheet {wanted!r}; {suggestion(str(wanted), book.sheet_names)}")


def _text(cell: object, decimal: str | None) -> str:
    """A cell as text, true numbers taking the decimal mark of those that were typed as text."""
    if not isinstance(cell, float):
        return cell_text(cell).replace("\0", "")
    text = repr(cell).removesuffix(".0")
    return text.replace(".", ",") if decimal == "," else text
