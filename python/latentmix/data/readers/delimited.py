"""Text files as rows of cells. Python's `csv` module parses every one, whatever its size."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from latentmix.data import limits
from latentmix.data.cells import UNSURE, decimal_mark
from latentmix.data.names import new_names
from latentmix.data.options import ReadOptions, option
from latentmix.data.readers.grid import grid_table
from latentmix.data.readers.layout import SAMPLE_ROWS, NumberedRow, Row, find_layout, usual_width
from latentmix.data.table import Table
from latentmix.errors import DataError

_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WHITESPACE = " "
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "'|'", ",": "commas", _WHITESPACE: "spaces"}


def read_delimited(content: bytes, suffix: str, options: ReadOptions) -> Table:
    notes: list[str] = []
    lines = _lines(_decode(content, options.get("encoding"), notes))
    names = new_names(options.get("names"))
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        separator, lines[0] = declared[1], ""
    else:
        separator = _separator(lines, len(names), whitespace=bool(names) or suffix != ".csv")
    if any('\\"' in line for line in lines) and not _is_well_quoted(lines, separator):
        # R's write.table puts a backslash before a quotation mark inside a cell, where the standard doubles the mark.
        lines = [line.replace('\\"', '""') for line in lines]

    sample = list(islice(_rows(lines, separator), SAMPLE_ROWS))
    layout = find_layout(sample, names, "line")
    limits.check_shape(len(lines) - layout.start, len(layout.header))
    if separator != "," and len(layout.header) > 1:
        notes.append(f"The columns are separated by {_SEPARATORS.get(separator, repr(separator))}.")
    cells = chain.from_iterable(row for number, row in sample if number >= layout.start)
    decimal = decimal_mark(cells, UNSURE if separator == ";" else None)
    return grid_table(partial(_rows, lines, separator), layout, decimal, notes)


def _decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    if encoding:
        try:
            return content.decode(encoding)
        except LookupError:
            raise DataError(f"There is no encoding {encoding!r}; {option('encoding')} takes Python's names.") from None
        except UnicodeError:
            raise DataError(f"The file is not text in {encoding}; name its {option('encoding')}.") from None

    from charset_normalizer import from_bytes

    # The library's scores are made for prose, and would take some tables in UTF-8 for Windows-1252. With one byte to
    # score, it settles on the first of these encodings in which the whole file is valid.
    match = from_bytes(
        content, steps=1, chunk_size=1, threshold=100, cp_isolation=_USUAL_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DataError(f"The file is not text in a usual encoding; name its {option('encoding')}.")
    if match.encoding == "cp1252" and not content.isascii():
        notes.append(f"The text is read as Windows-1252; {option('encoding')} changes that.")
    return str(match)


def _lines(text: str) -> list[str]:
    if "\0" in text:
        raise DataError(f"The file is not text, or not in the encoding tried; name its {option('encoding')}.")
    if "\r" in text:
        # Python's csv module writes two carriage returns on Windows unless it is told not to.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # A byte-order mark outlives a named codec such as utf-8, and DOS programs end a file with Ctrl-Z.
    return text.removeprefix("\ufeff").removesuffix("\x1a").split("\n")


def _separator(lines: Sequence[str], names: int, whitespace: bool) -> str:
    """The separator that gives the most rows one width. The comma loses ties, as it may be the decimal mark.

    `csv.Sniffer` is no substitute: a title, a decimal comma or a single column misleads it.
    """
    first_lines = [line.replace('\\"', "") for line in lines[: 10 * SAMPLE_ROWS]]
    widths = {}
    for separator in _SEPARATORS:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows.extend(islice(csv.reader(_fed(first_lines, separator), _dialect(separator)), SAMPLE_ROWS))
        width, count = usual_width(rows)
        if count:
            widths[separator] = (width == names, count)
    if not whitespace or (not names and len(widths) > 1):
        widths.pop(_WHITESPACE, None)
    return max(widths, key=widths.__getitem__, default=";")


def _rows(lines: Sequence[str], separator: str) -> Iterator[NumberedRow]:
    """Each row with the line on which it starts."""
    # With a blank line added, a quotation mark left open on the last line runs over a line's end like any other.
    reader = csv.reader(_fed(chain(lines, [""]), separator), _dialect(separator))
    lines_read = 0
    with suppress(csv.Error):
        for row in reader:
            # A cell may hold line breaks, but a stray quotation mark must not swallow the rows below it.
            spans_lines = reader.line_num > lines_read + 1
            if spans_lines and not _is_well_quoted(lines[lines_read : reader.line_num], separator):
                break
            yield lines_read + 1, row
            lines_read = reader.line_num
        else:
            return
    raise DataError(f"Line {lines_read + 1} has a quotation mark that is never closed, or an enormous cell.")


def _is_well_quoted(lines: Sequence[str], separator: str) -> bool:
    try:
        for _ in csv.reader(_fed(lines, separator), _dialect(separator), strict=True):
            pass
    except csv.Error:
        return False
    return True


def _dialect(separator: str) -> type[csv.Dialect]:
    class Dialect(csv.excel):
        delimiter = separator
        skipinitialspace = True

    return Dialect


def _fed(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Lines as the parser takes them: with their ends, and with any white space as spaces where that separates."""
    if separator == _WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return (line + "\n" for line in lines)
