"""Sentences on how covariates and outcomes were related to the classes after the fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from latentmix.models.relations import Relation
from latentmix.report.document import count
from latentmix.report.labels import Labels
from latentmix.report.methods import references as works
from latentmix.report.methods.model import class_in_text, named
from latentmix.report.methods.references import cite

_METHODS = {
    "ml": f"the three-step method with the maximum-likelihood correction {cite(works.VERMUNT)}",
    "bch": f"the three-step method with the BCH correction {cite(works.BOLCK, works.VERMUNT)}",
    "naive": "assigning each case to its likeliest class, with no correction for errors of assignment",
}


def on_relations(relations: Sequence[Relation]) -> Iterator[str]:
    estimated = [relation for relation in relations if not relation.error]
    yield from map(_on_relation, estimated)
    kinds = {relation.first_step_known for relation in estimated}
    if kinds == {False}:
        yield f"The third step's robust standard errors allow for the estimation of the classes {cite(works.BAKK)}."
    elif kinds == {True}:
        yield "The third step's robust standard errors take the estimates of the classes as known."
    elif kinds:
        yield "The note to each table says whether its standard errors allow for the estimation of the classes."


def _on_relation(relation: Relation) -> str:
    schema, classes = relation.schema, relation.classes
    titles = [Labels.of(schema).variable(covariate.name) for covariate in schema.covariates]
    where = f", in each group of “{schema.group.title}”," if schema.group else ""
    if relation.outcome is None:
        reference = class_in_text(classes.names[classes.reference], is_named=classes.are_named)
        done = f"Class membership was regressed on {named(titles, 'covariate')}{where}"
        detail = f", with {reference} as the reference"
    else:
        done = f"The classes were compared on “{relation.outcome.title}”{where}"
        detail = f", adjusted for {named(titles, 'covariate')}" if titles else ""
    lacking = f"; {count(relation.left_out)} left out" if relation.left_out else ""
    return f"{done} by {_METHODS[relation.method]}{detail} (n = {count(relation.n)}{lacking})."
