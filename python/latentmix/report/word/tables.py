"""A table in Word: rules above and below and under the headings, and columns that fit the page."""

# The library's `add_row` has no types.
# mypy: allow-untyped-calls

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from docx.document import Document as File
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches
from docx.table import Table as Grid
from docx.table import _Cell, _Row
from rich.cells import cell_len

from latentmix.report.document import SYMBOLS, Table
from latentmix.report.word.styles import write

DIGIT = 0.0625
PADDING = 0.1
"""The width of a digit, and of the space around a cell's text, in inches."""
MARGIN = Inches(0.04)
"""On either side of a cell's text. It leaves a little of the padding for a font that runs wider."""
LEAST_LABELS = 2.0
"""The width to which the columns of labels may be wrapped, to keep a table in one piece."""

_W = nsdecls("w")


def least_width(table: Table) -> float:
    """In inches."""
    widths = _widths(table)
    return min(sum(widths[: table.labels]), LEAST_LABELS) + sum(widths[table.labels :])


def add_table(file: File, table: Table, room: float) -> None:
    """In several parts, if it is wider than the room."""
    widths = _widths(table)
    panels = table.panels(widths, room) if least_width(table) > room else [list(range(len(widths)))]
    for place, columns in enumerate(panels):
        if place:
            write(file.add_paragraph(), "Note")
        _add_panel(file, table, columns, _fitted([widths[column] for column in columns], table.labels, room))


def _length(text: str) -> float:
    """About how many digits wide a text is."""
    wide, narrow = sum(sign.isupper() or sign in "mw%" for sign in text), sum(sign in " .,()[]/iltf" for sign in text)
    return cell_len(text) + 0.6 * wide - 0.35 * narrow


def _widths(table: Table) -> list[float]:
    """What each column needs. A heading may wrap between its words."""
    widths = []
    for column, heading in enumerate(table.header):
        texts = [*heading.split(), *(row[column] for row in table.rows)]
        widths.append(PADDING + DIGIT * max(map(_length, texts), default=0))
    return widths


def _fitted(widths: list[float], labels: int, room: float) -> list[float]:
    """Columns that fill the room. If it is short, the widest columns of labels give way."""
    if sum(widths) <= room:
        return [width + (room - sum(widths)) / len(widths) for width in widths]
    fitted, left = list(widths), room - sum(widths[labels:])
    for done, column in enumerate(sorted(range(labels), key=widths.__getitem__)):
        fitted[column] = min(widths[column], left / (labels - done))
        left -= fitted[column]
    return fitted


def _rule(side: str) -> str:
    return f'<w:{side} w:val="single" w:sz="6" w:color="000000"/>'


def _add_panel(file: File, table: Table, columns: list[int], widths: list[float]) -> None:
    grid = file.add_table(0, len(columns))
    grid.autofit = False
    borders = parse_xml(f"<w:tblBorders {_W}>{_rule('top')}{_rule('bottom')}</w:tblBorders>")
    grid._tbl.tblPr.insert_element_before(borders, "w:tblLayout")
    margins = "".join(f'<w:{side} w:w="{MARGIN.twips}" w:type="dxa"/>' for side in ("left", "right"))
    grid._tbl.tblPr.insert_element_before(parse_xml(f"<w:tblCellMar {_W}>{margins}</w:tblCellMar>"), "w:tblLook")
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Inches(width)

    if table.spans:
        _add_spans(grid, [table.spans[column] for column in columns])
    sides = ["Left" if column < table.labels else "Right" for column in columns]
    for cell, column, side in zip(_add_heading_row(grid), columns, sides, strict=True):
        _write_heading(cell, table.header[column], side)
    for index, row in enumerate(table.typeset_rows):
        for cell, column, side in zip(grid.add_row().cells, columns, sides, strict=True):
            text = row[column]
            paragraph = write(cell.paragraphs[0], side, text)
            if text and index == table.marked:
                paragraph.runs[0].bold = True


def _add_heading_row(grid: Grid) -> tuple[_Cell, ...]:
    """A row that Word repeats on each page of the table."""
    row: _Row = grid.add_row()
    row._tr.get_or_add_trPr().append(parse_xml(f"<w:tblHeader {_W}/>"))
    return row.cells


def _add_spans(grid: Grid, spans: Sequence[str]) -> None:
    for span, run in groupby(zip(spans, _add_heading_row(grid), strict=True), lambda pair: pair[0]):
        cells = [cell for _, cell in run]
        merged = cells[0].merge(cells[-1])
        if span:
            _write_heading(merged, span, "Center")
        else:
            write(merged.paragraphs[0], "Left")


def _write_heading(cell: _Cell, text: str, side: str) -> None:
    cell._tc.get_or_add_tcPr().append(parse_xml(f"<w:tcBorders {_W}>{_rule('bottom')}</w:tcBorders>"))
    cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
    paragraph = write(cell.paragraphs[0], side, text)
    if text in SYMBOLS:
        paragraph.runs[0].italic = True
