"""Writing files safely: whole or not at all, and with users' text kept as text."""

from __future__ import annotations

import os
import re
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from latentmix.errors import StorageError

if TYPE_CHECKING:
    import polars as pl

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?$"

PARTIAL = ".partial"
"""The ending of a file that is still being written, or whose writer was killed."""


def write_whole(path: Path, content: bytes, *, replace: bool = True) -> None:
    """Write to disk under another name, then rename. Without `replace`, a file that is already there stays."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            partial.replace(path)
        else:
            with suppress(FileExistsError):
                os.link(partial, path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}. What was finished before is intact.") from None
    finally:
        with suppress(OSError):
            partial.unlink()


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
