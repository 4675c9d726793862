"""Binary formats, each through its library."""

from __future__ import annotations

import io
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from latentmix import forking
from latentmix.data import limits
from latentmix.data.cells import cell_text, decimal_mark
from latentmix.data.names import new_names, suggestion
from latentmix.data.options import ReadOptions, option
from latentmix.data.readers.frames import any_column, read_frame
from latentmix.data.readers.grid import SAMPLE_ROWS, find_layout, grid_table
from latentmix.data.table import Column, Table, renamed
from latentmix.errors import DataError

ZIP = b"PK\x03\x04"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    from zipfile import ZipFile

    from python_calamine import CalamineWorkbook

    if content.startswith(ZIP):
        size = sum(part.file_size for part in ZipFile(io.BytesIO(content)).infolist())
        limits.check(size, limits.FILE_BYTES, "bytes in the unpacked workbook")
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet, notes = options.get("sheet"), []
    load_sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
    if sheet is None:
        # A cover sheet has a single row or column.
        tables = (s.name for s in map(load_sheet, book.sheet_names) if min(s.height, s.width) > 1)
        sheet = next(tables, book.sheet_names[0])
        if len(book.sheet_names) > 1:
            notes.append(f"Sheet {sheet!r} is read; {option('sheet')} chooses another.")
    elif str(sheet) not in book.sheet_names:
        if not (str(sheet).isdecimal() and 1 <= int(sheet) <= len(book.sheet_names)):
            raise DataError(f"There is no sheet {sheet!r}; {suggestion(str(sheet), book.sheet_names)}")
        sheet = book.sheet_names[int(sheet) - 1]
    cells = load_sheet(str(sheet))
    limits.check_shape(cells.height, cells.width)
    stored = cells.to_python()
    typed = (cell for row in stored[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    decimal = options.get("decimal") or decimal_mark(typed)
    rows = [[_workbook_text(cell, decimal) for cell in row] for row in stored]
    table = grid_table(rows, find_layout(rows[:SAMPLE_ROWS], new_names(options.get("names"))), decimal)
    table.notes += notes
    return table


def _workbook_text(cell: object, decimal: str | None) -> str:
    """A cell as text, true numbers taking the decimal mark of those that were typed as text."""
    text = cell_text(cell)
    return text.replace(".", ",") if decimal == "," and isinstance(cell, float) else text


def read_statistical(content: bytes, path: Path, suffix: str, options: ReadOptions) -> Table:
    """SPSS, Stata or SAS. The library turns the values that the file declares missing into nulls."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{STATISTICAL[suffix]}")
    settings: dict[str, Any] = {"output_format": "dict"}
    if options.get("encoding"):
        settings["encoding"] = options["encoding"]
    _, meta = read(io.BytesIO(content), metadataonly=True, **settings)
    limits.check_shape(meta.number_rows or 0, meta.number_columns)
    data, meta = read(io.BytesIO(content), **settings)
    labels = meta.variable_value_labels
    # SAS keeps value labels in a catalogue beside the data.
    catalogues = [p for p in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if p.is_file()]
    if suffix == ".sas7bdat" and catalogues:
        formats = pyreadstat.read_sas7bcat(catalogues[0], output_format="dict")[1].value_labels
        labels = {name: formats.get(label_set, {}) for name, label_set in meta.variable_to_label.items()}
    header = list(data)

    def fetch(i: int) -> Column:
        return replace(any_column(data[header[i]]), labels=labels.get(header[i], {}))

    return Table(renamed(header, new_names(options.get("names"))), len(data[header[0]]) if header else 0, fetch)


def read_parquet(content: bytes, options: ReadOptions) -> Table:
    forking.require_polars("a Parquet file")
    import polars as pl

    frame = pl.scan_parquet(io.BytesIO(content))
    limits.check_shape(frame.select(pl.len()).collect().item(), len(frame.collect_schema()))
    return read_frame(frame, options)
