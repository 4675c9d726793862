"""What a written report is about: one result, or the several results of one paper."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.relations import Relation
from latentmix.procedures.exploration import Exploration
from latentmix.report.document import Document, Heading

Analysis = Fit | Fits | Exploration
"""The results that come from fitting models to the user's data."""


@dataclass(frozen=True)
class Part:
    """A result, with what the report says of it."""

    result: object
    document: Document

    @property
    def relations(self) -> Sequence[Relation]:
        """The results of a third step that the document shows."""
        subjects = (block.about for block in self.document if isinstance(block, Heading))
        return [subject for subject in subjects if isinstance(subject, Relation)]


def shown_fit(result: Analysis) -> Fit | None:
    """The fit whose estimates are shown."""
    if isinstance(result, Exploration):
        return result.winner
    if isinstance(result, Fits):
        return result.shown.fit if result.shown else None
    return result


def is_ladder(fits: Fits) -> bool:
    """Whether the fits are levels of invariance."""
    return len({fit.asked.invariance for fit in fits}) > 1


def data_fit(result: Analysis) -> Fit:
    """A fit to the result's own data, which stands for the others in what they have in common."""
    if isinstance(result, Exploration):
        return next(step.choice.fit for step in result.steps if step.fits.data is result.data)
    if isinstance(result, Fits):
        return shown_fit(result) or result.fits[0]
    return result
