"""How any result prints, shows in a notebook and plots: the `Presenter` that results are given."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from rich.console import Console

from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.procedures.exploration import Exploration
from latentmix.report import terminal
from latentmix.report.comparison import describe_exploration, describe_fits
from latentmix.report.document import Document
from latentmix.report.estimates import describe_fit

if TYPE_CHECKING:
    pass


def describe(result: object) -> Document:
    if isinstance(result, Fit):
        return describe_fit(result)
    if isinstance(result, Fits):
        return describe_fits(result, details=False)
    if isinstance(result, Exploration):
        return describe_exploration(result, details=False)
    from latentmix.report.studies import describe_study
    from latentmix.study.study import Study

    assert isinstance(result, Study)
    return describe_study(result)


def text(result: object) -> str:
    buffer = io.StringIO()
    terminal.show(describe(result), Console(file=buffer, width=120, force_jupyter=False, color_system=None))
    return buffer.getvalue().strip("\n")
