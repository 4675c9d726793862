"""Any source as a `Table`."""

from __future__ import annotations

from os import PathLike
from typing import Unpack

from latentmix.data.dataset import Dataset
from latentmix.data.options import ReadOptions, Source, check_options
from latentmix.data.readers.files import read_file
from latentmix.data.readers.frames import read_frame
from latentmix.data.table import Table, reading


def read(source: Source, options: ReadOptions) -> Table:
    if isinstance(source, str | PathLike):
        with reading(repr(str(source))):
            return read_file(source, options)
    with reading("the data"):
        return read_frame(source, options)


def column_names(source: Source, **options: Unpack[ReadOptions]) -> list[str]:
    """The source's columns. A file is read in full."""
    if isinstance(source, Dataset):
        return [variable.name for variable in source.schema.items]
    check_options(options)
    return read(source, options).names
