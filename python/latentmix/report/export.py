"""The folder that `--out` fills with an analysis's results."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from latentmix.errors import StorageError
from latentmix.files import csv_bytes, write_whole
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.table import Row
from latentmix.procedures.exploration import Exploration
from latentmix.report.document import Document

RESULT = "result.json"
"""It lists the `files` that belong to the result, which are all that `overwrite` may remove."""


def replaceable(folder: Path, inputs: Iterable[Path], overwrite: bool) -> list[Path]:
    """The files of an earlier result that a new one would replace. Refuses a folder that holds anything else."""
    if folder.exists() and not folder.is_dir():
        raise StorageError(f"{folder} is a file; --out needs a folder.")
    present = (
        [path for path in folder.rglob("*") if not path.is_dir()]
        if (folder / RESULT).exists() or not any(folder.glob("*"))
        else None
    )
    try:
        own = {folder / name for name in json.loads((folder / RESULT).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        own = set()
    if present is None or (present and not own):
        raise StorageError(f"{folder} holds other files; choose a new or empty folder for --out.")
    if present and not overwrite:
        raise StorageError(
            f"{folder} holds earlier results; add --overwrite to replace them, or choose another folder."
        )
    if any(path.exists() and path.samefile(earlier) for path in inputs for earlier in present):
        raise StorageError(f"The input file is in {folder}; choose another folder for --out.")
    return [path for path in present if path in own]


def write(
    folder: Path, earlier: list[Path], result: Fits | Exploration, fit: Fit | None, summary: Row, document: Document
) -> None:
    """Write the comparison, and the shown fit's rows, parameters, starts and saved form."""
    files = {"models.csv": csv_bytes(result.table)}
    if fit:
        files |= {
            "rows.csv": csv_bytes(fit.posterior),
            "parameters.csv": csv_bytes(fit.parameters),
            "starts.csv": csv_bytes(fit.starts),
        }
        files["fit.json"] = fit.to_bytes()
    if foreign := [name for name in files if (folder / name).exists() and folder / name not in earlier]:
        raise StorageError(f"{folder / foreign[0]} is not from an earlier result; move it, or choose another folder.")
    for name, content in (
        {RESULT: json.dumps(summary | {"files": [RESULT, *files]}, indent=1).encode()} | files
    ).items():
        write_whole(folder / name, content)
    for path in earlier:
        if path.relative_to(folder).as_posix() not in (RESULT, *files):
            path.unlink()
