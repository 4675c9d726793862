"""The folder that `--out` fills with an analysis's results."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from latentmix.errors import StorageError
from latentmix.files import csv_bytes
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.table import Row
from latentmix.procedures.exploration import Exploration
from latentmix.report import owned
from latentmix.report.contents import Part
from latentmix.report.document import Document

RESULT = "result.json"
_LITTER = (".", "Thumbs.db", "desktop.ini")
"""How the names begin of what file managers, version control and killed runs leave in a folder."""


def replaceable(folder: Path, inputs: Iterable[Path], overwrite: bool) -> list[Path]:
    """The files of an earlier result that a new one would replace. Refuses a folder that is in some other use."""
    earlier = owned.earlier(folder / RESULT, overwrite)
    if not earlier and any(not path.name.startswith(_LITTER) for path in folder.glob("*")):
        raise StorageError(f"{folder} holds other files; choose a new or empty folder for --out.")
    if any(path.exists() and path.samefile(own) for path in inputs for own in earlier):
        raise StorageError(f"The input file is one of the results in {folder}; choose another folder for --out.")
    return earlier


def write(
    folder: Path, earlier: list[Path], result: Fits | Exploration, fit: Fit | None, summary: Row, document: Document
) -> None:
    """Write the comparison, the report, and the shown fit's rows, parameters, starts and saved form."""
    from latentmix.report import page

    files = {"models.csv": csv_bytes(result.table)}
    if fit:
        files |= {
            "rows.csv": csv_bytes(fit.posterior),
            "parameters.csv": csv_bytes(fit.parameters),
            "starts.csv": csv_bytes(fit.starts),
            "fit.json": fit.to_bytes(),
        }
        if fit.kinds:
            files["expected_answers.csv"] = csv_bytes(fit.expected_answers)
        if fit.has_item_curves:
            curves = {"item_curves.csv": fit.item_curves(), "information_curves.csv": fit.information_curves()}
            files |= {name: csv_bytes(table) for name, table in curves.items() if len(table)}
    owned.replace(folder / RESULT, summary, files | page.files([Part(result, document)]), overwrite=bool(earlier))
