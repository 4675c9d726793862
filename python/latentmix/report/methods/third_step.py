"""Sentences on how covariates and outcomes were related to the classes after the fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from latentmix.models.fit import Fit
from latentmix.models.relations import Relation


def on_relations(fit: Fit, relations: Sequence[Relation]) -> Iterator[str]:
    yield from ()
