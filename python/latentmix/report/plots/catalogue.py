"""The pictures that each result offers, its default first."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

from latentmix.models.answers import curves
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.nested import NestedTest
from latentmix.models.relations import Relation, Relations
from latentmix.procedures.exploration import Exploration
from latentmix.report.contents import Analysis, is_ladder, shown_fit
from latentmix.report.document import Picture
from latentmix.report.plots.categories import categories
from latentmix.report.plots.criteria import Comparison, criteria
from latentmix.report.plots.curves import information, item_curves
from latentmix.report.plots.loadings import loadings
from latentmix.report.plots.people import memberships, scores
from latentmix.report.plots.profiles import is_polytomous, profiles
from latentmix.report.plots.relations import one_step_pictures, relation_pictures, third_step_pictures
from latentmix.report.plots.trajectories import trajectories

if TYPE_CHECKING:
    from latentmix.study.study import Study


def _of_fit(fit: Fit) -> list[Picture]:
    has_rows, has_latent_classes = fit.source is not None, fit.values.classes > 1
    is_growth = bool(fit.asked.waves)
    has_loadings = fit.has_factors and not is_growth
    has_curves = fit.has_item_curves and not is_growth and bool(curves(fit, [0.0]))
    offers = (
        (trajectories, is_growth),
        (loadings, has_loadings and not has_latent_classes),
        (profiles, fit.components > 1 or not fit.has_factors),
        (categories, is_polytomous(fit.schema.categorical)),
        (loadings, has_loadings and has_latent_classes),
        (item_curves, has_curves),
        (information, has_curves),
        (scores, fit.has_factors and fit.classes > 1 and has_rows),
        (memberships, has_latent_classes and has_rows),
    )
    return [picture(fit) for picture, applies in offers if applies] + one_step_pictures(fit)


def comparison_pictures(result: object) -> list[Picture]:
    """The picture of the models that a result compares, if there are several."""
    comparisons: list[Comparison] = []
    if isinstance(result, Fits):
        comparisons = [("", result, shown_fit(result))]
    elif isinstance(result, Exploration):
        steps = enumerate(result.steps, 1)
        comparisons = [(f"Step {at}. {step.title}", step.fits, step.choice.fit) for at, step in steps]
    several = [(title, fits, best) for title, fits, best in comparisons if len(fits) > 1]
    # The levels of invariance are judged by their tests.
    in_report = not (isinstance(result, Fits) and is_ladder(result))
    return [replace(criteria(several), in_report=in_report)] if several else []


def result_pictures(result: object) -> list[Picture]:
    """Without those of a fit's third step."""
    if isinstance(result, Analysis):
        fit = shown_fit(result)
        return comparison_pictures(result) + (_of_fit(fit) if fit else [])
    if isinstance(result, Relation | Relations):
        return relation_pictures([result] if isinstance(result, Relation) else result)
    if isinstance(result, NestedTest):
        return []
    # Studies bring in Polars and pydantic, which a fit's figures do not need.
    from latentmix.report.plots.studies import study_pictures

    return study_pictures(cast("Study", result))


def pictures(result: object) -> list[Picture]:
    """With those of a fit's third step, which take the place of any of their kind."""
    fit = shown_fit(result) if isinstance(result, Analysis) else None
    further = third_step_pictures(fit) if fit else []
    kinds = {picture.kind for picture in further}
    return [picture for picture in result_pictures(result) if picture.kind not in kinds] + further
