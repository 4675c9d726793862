"""A results file: plain Parquet whose metadata holds a checksum of the file's name and of all its bytes."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from latentmix.errors import StorageError
from latentmix.files import write_whole

COLUMNS = {
    "rep": pl.Int64,
    "analysis": pl.String,
    "criterion": pl.String,
    "metric": pl.String,
    "value": pl.Float64,
    "error": pl.String,
}
_PREFIX = "latentmix-sha256:"
_DIGITS = 64
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError)


def _digits_at(content: bytes) -> slice | None:
    """Where the checksum's digits are. Metadata comes last in a file, after any text of the user's."""
    found = content.rfind(_PREFIX.encode())
    return None if found < 0 else slice(found + len(_PREFIX), found + len(_PREFIX) + _DIGITS)


def _checksum(name: str, content: bytes, digits: slice) -> bytes:
    return hashlib.sha256(name.encode() + content[: digits.start] + content[digits.stop :]).hexdigest().encode()


def encode(name: str, table: pl.DataFrame) -> bytes:
    """The content of the file of this name."""
    buffer = io.BytesIO()
    table.write_parquet(buffer, statistics=False, metadata={"checksum": _PREFIX + "0" * _DIGITS})
    content = buffer.getvalue()
    digits = _digits_at(content)
    assert digits is not None
    return content[: digits.start] + _checksum(name, content, digits) + content[digits.stop :]


def _damaged(path: Path) -> StorageError:
    return StorageError(f"{path} is damaged; delete it and run the study again to replace it.")


def _content(path: Path, checksum_required: bool) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    digits = _digits_at(content)
    is_intact = content[digits] == _checksum(path.name, content, digits) if digits else not checksum_required
    if not is_intact:
        raise _damaged(path)
    return content


def _plausible_table(contents: list[bytes], numbers: set[int]) -> pl.DataFrame | None:
    """The files' results, if they can be read and are complete. Without a checksum, no more can be known."""
    try:
        table = pl.scan_parquet(contents, schema=COLUMNS, extra_columns="ignore").collect()
        has_gaps = any(table[name].has_nulls() for name in ("rep", "analysis", "metric", "value"))
        return None if has_gaps or set(table["rep"].unique().to_list()) != numbers else table
    except _UNREADABLE:
        return None


def read(files: Mapping[Path, range], *, checksums_required: bool) -> pl.DataFrame:
    """The results in these files, each given with its replications, without the cell's levels."""
    contents = [_content(path, checksums_required) for path in files]
    table = _plausible_table(contents, set().union(*files.values()))
    if table is not None:
        return table
    if len(files) == 1:
        raise _damaged(next(iter(files)))
    # One at a time, so that the error names the file.
    return pl.concat(read({path: numbers}, checksums_required=checksums_required) for path, numbers in files.items())


def add_checksum(path: Path, numbers: range) -> None:
    """Write a file of format 1 again with a checksum, unless it has one."""
    content = _content(path, checksum_required=False)
    if _digits_at(content) is not None:
        return
    if _plausible_table([content], set(numbers)) is None:
        raise _damaged(path)
    try:
        table = pl.read_parquet(content)
    except _UNREADABLE:
        raise _damaged(path) from None
    write_whole(path, encode(path.name, table))
