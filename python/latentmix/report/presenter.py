"""How any result prints, shows in a notebook and plots: the `Presenter` that results are given.

Studies, pages and plots are imported where they are used, so that printing a fit stays quick.
"""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, cast

from rich.console import Console

from latentmix.errors import ModelError
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.nested import NestedTest
from latentmix.models.relations import Relation, Relations
from latentmix.procedures.exploration import Exploration
from latentmix.report import terminal
from latentmix.report.comparison import describe_fits
from latentmix.report.constraints import describe_test
from latentmix.report.document import Document, Text
from latentmix.report.estimates import describe_fit, describe_reading
from latentmix.report.exploration import describe_exploration
from latentmix.report.relations import describe_relation, describe_relations

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from latentmix.study.study import Study


def describe(result: object, *, details: bool = False) -> Document:
    """With `details`, the chosen model's estimates, or a study's ANOVA and design."""
    if isinstance(result, Fit):
        return describe_reading(result.reading) + describe_fit(result)
    if isinstance(result, Fits):
        return describe_reading(result.reading) + describe_fits(result, details=details)
    if isinstance(result, Exploration):
        return describe_reading(result.reading) + describe_exploration(result, details=details)
    if isinstance(result, Relation):
        return describe_relation(result)
    if isinstance(result, Relations):
        return describe_relations(result) or [Text("No covariate or outcome was set aside for a third step.")]
    if isinstance(result, NestedTest):
        return describe_test(result)
    from latentmix.report.studies import describe_study

    return describe_study(cast("Study", result), details=details)


def text(result: object) -> str:
    buffer = io.StringIO()
    terminal.show(describe(result), Console(file=buffer, width=120, force_jupyter=False, color_system=None))
    return buffer.getvalue().strip("\n")


def html(result: object) -> str:
    from latentmix.report.markup import fragment

    return fragment(describe(result))


def plot(result: object, kind: str | None) -> Figure:
    from latentmix.report.plots.catalogue import pictures

    offered = pictures(result)
    for picture in offered:
        if kind in (None, picture.kind):
            return picture.draw()
    if not offered:
        raise ModelError("This result has nothing to plot.")
    raise ModelError(f"This result has no plot {kind!r}; choose from {', '.join(own.kind for own in offered)}.")
