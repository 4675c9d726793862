"""The fast path: a text file whose every line is one full row goes through Polars' reader."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from latentmix.data.cells import UNSURE, is_blank, is_number, tidy
from latentmix.data.options import ReadOptions
from latentmix.data.readers.frames import polars_column
from latentmix.data.readers.grid import Layout, Row, is_total
from latentmix.data.table import Table


def read_regular(
    text: str, separator: str, sample: Sequence[Row], layout: Layout, decimal: str | None, options: ReadOptions
) -> Table | None:
    """The table, or None if the file needs `grid_table`: Polars pads short rows and keeps blank lines unseen."""
    width = len(layout.header)
    if width < 2 or not separator.isascii() or any("\n" in cell for row in sample[: layout.start] for cell in row):
        return None
    *above, rest = text.split("\n", layout.start)
    body = rest.rstrip("\n").encode()
    del rest
    if len(above) < layout.start or not _is_regular(body, separator.encode(), width, above[-1:]):
        return None
    import polars as pl

    mark = options.get("decimal") or decimal
    # Where a point or a comma may group thousands, the cell stays text for `parse_numbers` to judge.
    floats = mark not in (",", UNSURE) or b"." not in body
    comma = mark == "," and separator != "," and floats
    rows = [row for row in sample[layout.start :] if len(row) == width]
    id_name = tidy(str(options.get("id") or "")).casefold()
    narrow: list[type[pl.DataType]] = []
    for j, cells in enumerate(zip(*rows, strict=True)):
        seen = [cell for cell in set(cells) if not is_blank(cell)]
        if (layout.header[j] or f"column{j + 1}").casefold() == id_name or not all(map(is_number, seen)):
            narrow.append(pl.String)
        elif all(cell.isdecimal() and len(cell) < 4 for cell in seen):
            narrow.append(pl.Int16)
        else:
            narrow.append(pl.Float64 if floats else pl.String)
    wide = [pl.Float64 if dtype is pl.Int16 and floats else dtype for dtype in narrow]
    # The types come from the first rows, so a later cell may need a wider one.
    attempts: list[list[type[pl.DataType]]] = [narrow, wide, [pl.String] * width]
    for dtypes, _ in groupby(attempts):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(
                body,
                has_header=False,
                separator=separator,
                schema={str(j): dtype for j, dtype in enumerate(dtypes)},
                null_values=None if id_name else ["NA", "."],
                decimal_comma=comma,
            )
            break
    else:
        return None
    if frame.shape != (body.count(b"\n") + 1, width):
        return None
    return Table(layout.header, frame.height, lambda j: polars_column(frame.to_series(j)), decimal, layout.notes)


def _is_regular(body: bytes, separator: bytes, width: int, header: list[str]) -> bool:
    """Polars refuses long rows, so the right total of separators means that no row is short."""
    last_row = body[body.rfind(b"\n") + 1 :].replace(b'"', b"").decode().split(separator.decode())
    if not "".join(last_row).strip() or is_total(last_row) or any(line.encode() in body for line in header):
        return False
    if b'"' in body:
        # Only quotes that enclose a whole cell on one line are left to Polars.
        edge = re.escape(separator) + rb"\n"
        body = re.sub(rb'"(?<![^' + edge + rb']")[^"\n]*"(?![^' + edge + rb"])", b"", body)
    return b'"' not in body and body.count(separator) == (body.count(b"\n") + 1) * (width - 1)
