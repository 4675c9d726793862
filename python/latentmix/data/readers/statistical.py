"""SPSS, Stata and SAS files, through pyreadstat, which turns the values that a file declares missing into nulls."""

from __future__ import annotations

import codecs
import io
import re
import struct
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from latentmix.data import limits
from latentmix.data.cells import tidy
from latentmix.data.names import new_names
from latentmix.data.options import ReadOptions, refuse_options
from latentmix.data.readers.frames import any_column
from latentmix.data.table import Column, Table, renamed

FORMATS = {".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}

_DURATION_FORMAT = re.compile(r"([DM]?TIME|HHMM|MMSS)[\d.]*", re.IGNORECASE)
_DATE_FORMAT = re.compile(r"^%-?[td]|DAT|YMD|YY|MMDD|DDMM|8601|TOD", re.IGNORECASE)


def read_statistical(content: bytes, path: Path, suffix: str, options: ReadOptions) -> Table:
    import pyreadstat

    settings: dict[str, Any] = {"output_format": "dict"}
    if suffix == ".por":
        refuse_options(options, ["encoding"], "an SPSS portable file")
    if encoding := options.get("encoding"):
        settings["encoding"] = _iconv_name(encoding)

    def read(**choices: Any) -> Any:
        return getattr(pyreadstat, f"read_{FORMATS[suffix]}")(io.BytesIO(content), **settings, **choices)

    is_sav = FORMATS[suffix] == "sav"
    _, meta = read(metadataonly=True, user_missing=True) if is_sav else read(metadataonly=True)
    declares_missing = set(meta.missing_ranges or ())
    limits.check_shape(meta.number_rows or 0, meta.number_columns)
    # Dates are converted only in a column that is used, so that an impossible one elsewhere does no harm.
    data, meta = read(disable_datetime_conversion=True)
    labels = meta.variable_value_labels
    # SAS keeps value labels in a catalogue beside the data.
    catalogues = [p for p in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if p.is_file()]
    notes = []
    if suffix == ".sas7bdat" and catalogues:
        formats = pyreadstat.read_sas7bcat(catalogues[0], output_format="dict")[1].value_labels
        labels = {name: formats.get(label_set, {}) for name, label_set in meta.variable_to_label.items()}
        notes.append(f"The value labels come from {catalogues[0].name!r}.")
    header = list(data)

    def fetch(position: int) -> Column:
        name = header[position]
        label = tidy(meta.column_names_to_labels.get(name) or "")
        return replace(cells_of(name), label=label if label not in ("", name) else None)

    def cells_of(name: str) -> Column:
        if name in declares_missing:
            notes.append("The values that the file declares missing are read as missing.")
        shown_as = meta.original_variable_types.get(name) or ""
        if _DURATION_FORMAT.fullmatch(shown_as):
            notes.append(f"The times in {name!r} are read as seconds.")
        elif _DATE_FORMAT.search(shown_as) and name not in labels:
            return any_column(read(usecols=[name])[0][name])
        column = any_column(data[name])
        if meta.readstat_variable_types.get(name) == "float":
            # In its own precision, Stata's 99.9 is 99.9 and not 99.9000015.
            column = Column(column.data.astype(np.float32))
        return replace(column, labels=labels.get(name, {}))

    rows = len(data[header[0]]) if header else 0
    table = Table(renamed(header, new_names(options.get("names"))), rows, fetch, notes=notes)
    if is_sav and (weight := _spss_weight(content, header)) is not None:
        table.saved_weight = table.names[weight]
    return table


def _iconv_name(encoding: str) -> str:
    """The library knows iconv's names, which most of Python's own names for its codecs match."""
    with suppress(LookupError):
        name = codecs.lookup(encoding).name
        return {"utf-8-sig": "utf-8", "mac-roman": "macintosh"}.get(name, name.replace("euc_", "euc-"))
    return encoding


def _spss_weight(content: bytes, header: list[str]) -> int | None:
    """The position of the column that was set by WEIGHT BY when the file was saved; the library does not tell.

    The file's header counts to it in variable records, which follow at byte 176 and hold names of eight bytes.
    """
    order = "<" if struct.unpack_from("<i", content, 64)[0] in (2, 3) else ">"
    (records,) = struct.unpack_from(f"{order}i", content, 76)
    if records <= 0:
        return None
    offset, short_name = 176, b""
    for _ in range(records):
        has_label, missing_values, short_name = struct.unpack_from(f"{order}8xii8x8s", content, offset)
        offset += 32
        if has_label:
            (length,) = struct.unpack_from(f"{order}i", content, offset)
            offset += 4 + (length + 3) // 4 * 4
        offset += 8 * abs(missing_values)
    # A later record pairs each short name with the full one, in the order of the columns.
    name = short_name.rstrip()
    if start := re.search(re.escape(struct.pack(f"{order}iii", 7, 13, 1)), content):
        (length,) = struct.unpack_from(f"{order}i", content, start.end())
        pairs = content[start.end() + 4 : start.end() + 4 + length].split(b"\t")
        return [pair.partition(b"=")[0] for pair in pairs].index(name)
    return [column.casefold() for column in header].index(name.decode("latin-1").casefold())
