"""Results for people: documents of tables and text, shown in a terminal, a notebook or a page, with plots."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from latentmix.display import Displayable

__all__ = ["write_report"]


def write_report(
    result: Displayable | Sequence[Displayable],
    folder: str | PathLike[str],
    *,
    title: str | None = None,
    diagnostics: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write a result's `report.html` and `report.docx`, with its `figures` and `tables`, and return the page's path.

    A list of results makes one report of a whole paper: the last model is shown in full, after the comparisons that
    led to it. `diagnostics` adds the quality of its classification, its tests of fit and its bivariate residuals.
    `overwrite` replaces an earlier report there. No other file is ever replaced.
    """
    from latentmix.report import page

    return page.write(result, Path(folder), title=title, diagnostics=diagnostics, overwrite=overwrite)
