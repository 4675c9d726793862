"""Text files: the encoding, the separator, and the choice between Polars and the row-by-row reader."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from latentmix import forking
from latentmix.data import limits
from latentmix.data.cells import UNSURE, decimal_mark
from latentmix.data.names import new_names
from latentmix.data.options import ReadOptions, option
from latentmix.data.readers.grid import SAMPLE_ROWS, Row, find_layout, grid_table, usual_width
from latentmix.data.readers.regular import read_regular
from latentmix.data.table import Table
from latentmix.errors import DataError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WHITESPACE = " "
_WORTH_POLARS = 100_000
"""Up to this many characters, reading row by row takes less time than importing Polars."""


def read_delimited(content: bytes, suffix: str, options: ReadOptions) -> Table:
    text, notes = _decode(content, options.get("encoding"))
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    # DOS programs end a file with Ctrl-Z.
    text = text.removesuffix("\x1a")
    names = new_names(options.get("names"))
    if declared := re.match(r'"?sep=(.)"?\n', text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(text, len(names), whitespace=bool(names) or suffix != ".csv")
    if separator == _WHITESPACE:
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    sample = list(islice(_rows(text, separator), SAMPLE_ROWS))
    layout = find_layout(sample, names)
    layout.notes.extend(notes)
    limits.check_shape(text.count("\n") - layout.start, len(layout.header))
    decimal = decimal_mark(chain.from_iterable(sample[layout.start :]), UNSURE if separator == ";" else None)
    table = None
    if forking.polars_can_run() and (len(text) > _WORTH_POLARS or "polars" in sys.modules):
        table = read_regular(text, separator, sample, layout, decimal, options)
    return table or grid_table(list(_rows(text, separator)), layout, decimal)


def _decode(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    from charset_normalizer import from_bytes

    # The threshold lets through tables, which have more punctuation than the prose that the library expects.
    match = from_bytes(content, cp_isolation=[encoding] if encoding else _ENCODINGS, threshold=100).best()
    if match is None or "\0" in (text := str(match)):
        raise DataError(f"The file is not text in {encoding or 'a usual encoding'}; name its {option('encoding')}.")
    guessed = match.encoding == "cp1252" and not encoding and not text.isascii()
    return text, [f"The text is read as Windows-1252; {option('encoding')} changes that."] if guessed else []


def _separator(text: str, names: int, whitespace: bool) -> str:
    """The separator that gives the most rows one width. The comma loses ties, as it may be the decimal mark."""
    widths = {}
    for separator in "\t;|," + _WHITESPACE * whitespace:
        rows: list[Row] = []
        with suppress(DataError):
            rows.extend(islice(_rows(text, separator), SAMPLE_ROWS))
        if (found := usual_width(rows))[1]:
            widths[separator] = found
    if not names and len(widths) > 1:
        widths.pop(_WHITESPACE, None)
    return max(widths, key=lambda s: (widths[s][0] == names, widths[s][1]), default=";")


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    if separator == _WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    # A quotation mark that is never closed swallows every later line, so the added last one comes back changed.
    reader = csv.reader(chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for row in reader:
            if row == ["\0"]:
                return
            if row and row[-1].endswith("\0"):
                break
            yield row
            line = reader.line_num + 1
    raise DataError(f"Line {line} has a quotation mark that is never closed.")
