"""A data set whose variables have new labels, or whose covariates have other reference levels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from latentmix.data import notes
from latentmix.data.dataset import Dataset, Floats, Schema, Variable
from latentmix.data.labels import Category, mapping_of, required_code
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.errors import DataError

ReferenceLevels = Mapping[str, Category]
"""For some categorical covariates, the category against which the others are compared."""
Changed = Mapping[str, Variable]
"""Variables by their names, to take the place of those of the same name."""

_Entry = TypeVar("_Entry")


def with_reference_levels(covariates: Sequence[Variable], levels: ReferenceLevels) -> dict[str, Variable]:
    """The covariates that `levels` names, each with that category first and the others in their order."""
    by_name = {covariate.name.casefold(): covariate for covariate in covariates}
    by_name |= {covariate.name: covariate for covariate in covariates}
    changed = {}
    for name, level in mapping_of("reference_levels", levels, "{'sex': 'Female'}").items():
        covariate = by_name.get(name) or by_name.get(str(name).casefold())
        if covariate is None:
            known = (
                f"the covariates are {listing([own.name for own in covariates])}" if covariates else "there are none"
            )
            raise DataError(f"{option('reference_levels')} names {name!r}, which is no covariate; {known}.")
        if covariate.categories is None:
            raise DataError(
                f"Covariate {covariate.name!r} was read as numbers, so it has no reference level; "
                f"name it in {option('categorical_covariates')}."
            )
        code = required_code(covariate, level)
        read_as = covariate.read_as and _with_first(covariate.read_as, code)
        changed[covariate.name] = replace(
            covariate, categories=_with_first(covariate.categories, code), read_as=read_as
        )
    return changed


def _with_first(entries: tuple[_Entry, ...], place: int) -> tuple[_Entry, ...]:
    return (entries[place], *entries[:place], *entries[place + 1 :])


def new_codes(old: Variable, new: Variable) -> list[int]:
    """Where each category has gone."""
    places = {label: code for code, label in enumerate(new.as_read.categories or ())}
    return [places[label] for label in old.as_read.categories or ()]


def changed_variables(variables: Sequence[Variable], changed: Changed) -> tuple[Variable, ...]:
    return tuple(changed.get(variable.name, variable) for variable in variables)


def changed_schema(schema: Schema, changed: Changed) -> Schema:
    return replace(
        schema,
        categorical=changed_variables(schema.categorical, changed),
        continuous=changed_variables(schema.continuous, changed),
        covariates=changed_variables(schema.covariates, changed),
        group=schema.group and changed.get(schema.group.name, schema.group),
    )


def changed_dataset(data: Dataset, changed: Changed) -> Dataset:
    schema = changed_schema(data.schema, changed)
    pairs = zip(data.schema.covariates, schema.covariates, strict=True)
    terms = [term for old, new in pairs for term in new.term_columns(recoded(data.covariate_values(old), old, new))]
    outcomes = zip(data.distal, changed_variables(list(data.distal), changed), strict=True)
    return replace(
        data,
        schema=schema,
        covariates=np.column_stack(terms) if terms else None,
        distal={new: recoded(data.distal[old], old, new) for old, new in outcomes},
    )


def recoded(values: Floats, old: Variable, new: Variable) -> Floats:
    """A variable's values, with its codes in the new order of its categories."""
    if old.categories is None:
        return values
    lookup = np.array([*new_codes(old, new), np.nan])
    return lookup[np.nan_to_num(values, nan=len(old.categories)).astype(np.intp)]


def changed_notes(sentences: Sequence[str], covariates: Sequence[Variable], changed: Changed) -> tuple[str, ...]:
    """The notes on what was read, with each covariate's present reference level."""
    for old, new in zip(covariates, changed_variables(covariates, changed), strict=True):
        if old.categories is not None:
            sentences = [text.replace(notes.on_reference(old), notes.on_reference(new)) for text in sentences]
    return tuple(sentences)
