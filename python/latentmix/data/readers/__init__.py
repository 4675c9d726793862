"""Any source as a `Table`."""

from __future__ import annotations

from os import PathLike

from latentmix.data.options import ReadOptions, Source, refuse_options
from latentmix.data.origin import Origin
from latentmix.data.readers.files import read_file
from latentmix.data.readers.frames import read_frame
from latentmix.data.table import Table, reading


def read(source: Source, options: ReadOptions) -> Table:
    if isinstance(source, str | PathLike):
        with reading(repr(str(source))):
            return read_file(source, options)
    refuse_options(options, ["sheet", "encoding"], "data in memory")
    with reading("the data"):
        table = read_frame(source, options)
    table.origin = Origin(options=dict(options), source=source)
    return table
