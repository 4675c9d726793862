"""Covariates and outcomes that join data which a model was already fitted to."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from latentmix.data import limits, notes
from latentmix.data.builder import Builder, as_floats
from latentmix.data.dataset import MISSING, Dataset, Floats, Variable
from latentmix.data.names import listing
from latentmix.data.options import ReadOptions
from latentmix.data.present import on_third_step_rows
from latentmix.data.rereading import ABSENT, Places
from latentmix.data.table import Table
from latentmix.data.usable import Coded, among, check_not_collinear, with_all
from latentmix.errors import DataError


@dataclass(frozen=True)
class Further:
    """The columns to add."""

    covariates: Sequence[str]
    distal: Sequence[str]
    categorical: Collection[str]

    @property
    def names(self) -> list[str]:
        return [*self.covariates, *self.distal]


def with_further(
    fitted: Dataset, auxiliary: Dataset | None, table: Table, places: Places, further: Further, options: ReadOptions
) -> tuple[Dataset, Dataset | None]:
    """The fit's data with its outcomes, and the same rows with the third step's covariates if there are any.

    A further column takes the place of an earlier one of its name.
    """
    _check_roles(fitted, further)
    builder = Builder(table, {**options, "id": None}, fitted.schema)
    covariates = [_read(builder, name, further, "covariates", places) for name in further.covariates]
    distal = [_read(builder, name, further, "distal", places) for name in further.distal]
    builder.check_missing_codes([])
    covariates = [*(coded for coded in _covariates(auxiliary) if coded[0].name not in further.names), *covariates]
    distal = [among(fitted.used, coded, "Outcome") for coded in distal]

    outcomes = {outcome: values for outcome, values in fitted.distal.items() if outcome.name not in further.names}
    outcomes |= {coded[0]: as_floats(coded) for coded in distal}
    # Codes declared now hold for the further columns alone.
    schema = replace(
        fitted.schema,
        missing=fitted.schema.missing + builder.missing.limited_to(further.names, fitted.schema.missing),
        valid=fitted.schema.valid + builder.valid.limited_to(further.names, fitted.schema.valid),
    )
    data = replace(fitted, schema=schema, distal=outcomes)
    with_covariates = _with_covariates(data, covariates) if covariates else None

    outdated = _on_third_step(fitted, auxiliary)
    sentences = [
        *(sentence for sentence in fitted.notes if sentence not in outdated),
        f"Added for the third step{_from_file(table, fitted)}: {listing(further.names, 20)}.",
        *builder.assumptions(),
        *_on_third_step(data, with_covariates),
    ]
    return replace(data, notes=tuple(dict.fromkeys(sentences))), with_covariates


def _check_roles(fitted: Dataset, further: Further) -> None:
    schema = fitted.schema
    roles = {item.name: "an item" for item in schema.items}
    if schema.group:
        roles[schema.group.name] = "the group"
    if "weights" in fitted.design_columns:
        roles[fitted.design_columns["weights"]] = "the weight"
    of_outcomes = roles | dict.fromkeys([*further.covariates, *schema.covariate_of_each_term], "a covariate")
    for names, taken in ((further.covariates, roles), (further.distal, of_outcomes)):
        for name in names:
            if name in taken:
                raise DataError(f"Column {name!r} is {taken[name]} already, and cannot take a second part.")


def _read(builder: Builder, name: str, further: Further, role: str, places: Places) -> Coded:
    coded = builder.auxiliary(name, name in further.categorical, role)
    return _coded(coded[0], np.where(places == ABSENT, np.nan, as_floats(coded)[places]))


def _covariates(auxiliary: Dataset | None) -> list[Coded]:
    if auxiliary is None:
        return []
    return [_coded(covariate, auxiliary.covariate_values(covariate)) for covariate in auxiliary.schema.covariates]


def _coded(variable: Variable, values: Floats) -> Coded:
    return variable, values if variable.categories is None else np.nan_to_num(values, nan=MISSING).astype(np.uint8)


def _with_covariates(fitted: Dataset, covariates: Sequence[Coded]) -> Dataset:
    complete = with_all(fitted.used, covariates)
    covariates = [among(complete, coded, "Covariate") for coded in covariates]
    schema = replace(fitted.schema, covariates=tuple(variable for variable, _ in covariates))
    limits.check(len(schema.covariate_terms), limits.COVARIATE_TERMS, "covariate terms")
    limits.check_shape(len(fitted), len(schema.covariate_terms))
    terms = np.column_stack([term for coded in covariates for term in coded[0].term_columns(as_floats(coded))])
    check_not_collinear(schema.covariate_terms, terms[complete])
    return replace(fitted, schema=schema, covariates=terms)


def _on_third_step(fitted: Dataset, auxiliary: Dataset | None) -> list[str]:
    if auxiliary is None:
        return list(notes.on_auxiliaries(fitted.schema.covariates, list(fitted.distal)))
    covariates = {own.name: own for own in (*auxiliary.schema.covariates, *fitted.schema.covariates)}
    return [
        *on_third_step_rows(fitted, auxiliary),
        *notes.on_auxiliaries(list(covariates.values()), list(fitted.distal)),
    ]


def _from_file(table: Table, fitted: Dataset) -> str:
    return "" if table.origin.sha256 == fitted.origin.sha256 else f", from {table.origin.citation}"
