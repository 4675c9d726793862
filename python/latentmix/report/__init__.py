"""Results for people: documents of tables and text, shown in a terminal, a notebook or a page, with plots."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from latentmix.display import Displayable

__all__ = ["write_report"]


def write_report(result: Displayable, folder: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write any result's `report.html`, with its `figures` and `tables`, and return the page's path.

    `overwrite` replaces an earlier report there. No other file is ever replaced.
    """
    from latentmix.report import page

    return page.write(result, Path(folder), overwrite=overwrite)
