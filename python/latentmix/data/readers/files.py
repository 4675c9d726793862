"""A path: finding the file, unpacking it, and choosing its reader."""

from __future__ import annotations

import gzip
import hashlib
import io
from os import PathLike
from pathlib import Path

from latentmix.data import limits
from latentmix.data.names import suggestion
from latentmix.data.options import ReadOptions, refuse_options
from latentmix.data.origin import Origin, printable
from latentmix.data.readers import statistical, workbook
from latentmix.data.readers.delimited import read_delimited
from latentmix.data.readers.frames import read_parquet
from latentmix.data.table import Table
from latentmix.errors import DataError

_UNSUPPORTED = (".rds", ".rda", ".rdata", ".json", ".zip", ".bz2", ".xz", ".zst", ".feather", ".arrow", ".pkl", ".npy")


def read_file(source: str | PathLike[str], options: ReadOptions) -> Table:
    path = Path(source).expanduser()
    stored = _stored_bytes(path)
    table = _read_content(_unpacked(stored), path, options)
    table.origin = Origin(printable(path.name), hashlib.sha256(stored).hexdigest(), dict(options), path.absolute())
    return table


def _read_content(content: bytes, path: Path, options: ReadOptions) -> Table:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not content:
        raise DataError(f"The file {str(path)!r} is empty.")
    if suffix in _UNSUPPORTED:
        raise DataError(f"{suffix} files cannot be read; save the data as CSV, xlsx, Parquet, SPSS, Stata or SAS.")
    if suffix in workbook.SUFFIXES or content.startswith(workbook.ZIP):
        refuse_options(options, ["encoding"], "a workbook")
        return workbook.read_workbook(content, options)
    refuse_options(options, ["sheet"], "a file that is no workbook")
    if suffix in statistical.FORMATS:
        return statistical.read_statistical(content, path, suffix, options)
    if suffix in (".parquet", ".pq"):
        refuse_options(options, ["encoding"], "a Parquet file")
        return read_parquet(content, options)
    return read_delimited(content, suffix, options)


def _stored_bytes(path: Path) -> bytes:
    if not path.exists():
        nearby = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(path.name, nearby)
        raise DataError(f"There is no file {str(path)!r}" + (f"; {hint}" if hint.endswith("?") else "."))
    limits.check(path.stat().st_size, limits.FILE_BYTES, "bytes in the file")
    return path.read_bytes()


def _unpacked(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    # The size is measured before anything is kept; the archive's own record of it wraps at 4 GB.
    with gzip.open(io.BytesIO(content)) as stream:
        limits.check(stream.seek(limits.FILE_BYTES + 1), limits.FILE_BYTES, "bytes in the unpacked file")
    return gzip.decompress(content)
