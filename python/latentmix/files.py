"""Writing files safely: whole or not at all, and with users' text kept as text."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from latentmix.errors import StorageError

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?$"

PARTIAL = ".partial"
"""The ending of a file that is still being written, or whose writer was killed."""


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """A name beside the path that nobody else uses."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. What was finished before is intact.") from None


def write_to_disk(path: Path, content: bytes) -> None:
    """Write in place, and return once the disk has it."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_whole(path: Path, content: bytes) -> None:
    """Write to disk under another name, then rename."""
    with _writing(path) as partial:
        try:
            write_to_disk(partial, content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_once(path: Path, content: bytes) -> None:
    """Write a whole file unless it is there. Of several writers at once, all end up with the same one's content.

    No folder can be renamed onto one that holds a file. That picks the winner without locks or hard links, which
    shared and removable disks may lack.
    """
    claim = path.with_name(f".{path.name}{PARTIAL}")
    with _writing(path) as own:
        try:
            own.mkdir()
            write_to_disk(own / path.name, content)
            with suppress(OSError):
                own.rename(claim)
            content = (claim / path.name).read_bytes()
        except OSError:
            if not path.exists():
                raise
        finally:
            shutil.rmtree(own, ignore_errors=True)
    # A claim is removed only once the file is there, so a later one is never written.
    if not path.exists():
        write_whole(path, content)
    shutil.rmtree(claim, ignore_errors=True)


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if re.match(_FORMULA, text) and not re.match(_NUMBER, text) else text


def csv_bytes(table: pl.DataFrame) -> bytes:
    """CSV in which names and labels stay text when a spreadsheet opens it."""
    import polars as pl

    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    safe = table.cast({pl.Enum: pl.String, pl.Categorical: pl.String})
    safe = safe.with_columns(pl.when(risky).then(pl.lit("'") + text).otherwise(text).name.keep())
    return safe.rename(as_cell).write_csv().encode()
