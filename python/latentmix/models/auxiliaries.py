"""Giving a saved fit its data again, and giving any fit further covariates and outcomes for its third step."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from latentmix.data import Columns, Dataset, ReadOptions, Source
from latentmix.data.names import listing, select
from latentmix.data.options import ROW_OPTIONS, check_options, option, refuse_options
from latentmix.data.readers import read
from latentmix.data.recipe import Recipe, third_step_digest
from latentmix.data.recoding import changed_dataset, changed_notes
from latentmix.data.rereading import places_in, read_again, with_layout
from latentmix.data.table import Table
from latentmix.data.third_step import Further, with_further
from latentmix.errors import DataError, ModelError

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

ColumnLists = tuple[Columns | None, Columns | None]
"""Some columns, and further ones or the same that are categorical."""


def with_data(fit: Fit, source: Source, options: ReadOptions) -> Fit:
    """A loaded fit with the rows that it was fitted to, and with any variables that its third step had."""
    refuse_options(options, ["missing", "valid"], "the data of a saved fit, which remembers its codes")
    table, options = _opened(fit, source, options)
    return _with_table(fit, table, options)


def with_auxiliaries(
    fit: Fit, source: Source | None, covariates: ColumnLists, distal: ColumnLists, options: ReadOptions
) -> Fit:
    if all(columns is None for columns in (*covariates, *distal)):
        raise ModelError(f"There is nothing to add; name some {option('covariates')} or {option('distal')}.")
    _check_has_third_step(fit, has_covariates=covariates != (None, None))
    if source is None:
        source, options = _own_source(fit, options)
    table, options = _opened(fit, source, options)
    if fit.source is None:
        fit = _with_table(fit, replace(table, notes=[*table.notes]), _without_codes(options))
    further = Further(
        list(dict.fromkeys(name for columns in covariates for name in select(table, columns))),
        list(dict.fromkeys(name for columns in distal for name in select(table, columns))),
        {*select(table, covariates[1]), *select(table, distal[1])},
    )
    places = places_in(table, fit.data, fit.recipe, options)
    data, auxiliary = with_further(fit.data, fit.auxiliary, table, places, further, options)
    return fit.alike(schema=data.schema, source=data, auxiliary=auxiliary)


def _check_has_third_step(fit: Fit, has_covariates: bool) -> None:
    if fit.has_grades or fit.groups_are_classes or fit.classes == 1:
        raise ModelError("Only a fit with two or more latent classes has a third step.")
    if not has_covariates:
        return
    # The first step must be the one that `three_step=True` fits: the structure's covariates predict class, no others.
    in_structure = {name for structure in fit.structures for name in structure.covariates}
    owners, terms = fit.schema.covariate_of_each_term, zip(fit.columns["block"], fit.columns["other"], strict=True)
    of_class = {owners[term] for block, term in terms if block == "class_coefficients"}
    if extra := sorted(of_class - in_structure):
        raise ModelError(
            f"This fit has {listing(extra, 3)} among its own predictors of class; fit again with every covariate, "
            f"or with {option('three_step')}."
        )
    if lacking := sorted(in_structure - of_class):
        raise ModelError(
            f"In this fit {listing(lacking, 3)} predicts items or factors but not class, which would bias a third "
            f"step; fit again with the covariates and {option('three_step')}."
        )


def _own_source(fit: Fit, options: ReadOptions) -> tuple[Source, ReadOptions]:
    if fit.source is None or fit.source.origin.source is None:
        raise ModelError("This fit no longer has the file or frame that it was read from; pass that as data.")
    return fit.source.origin.source, cast(ReadOptions, {**fit.recipe.layout, **options})


def _opened(fit: Fit, source: Source, options: ReadOptions) -> tuple[Table, ReadOptions]:
    check_options(options)
    refuse_options(options, options.keys() - set(ROW_OPTIONS), "a fit that has its items and design already")
    options = with_layout(source, fit.provenance["file"], fit.recipe, options)
    return read(source, options), options


def _without_codes(options: ReadOptions) -> ReadOptions:
    return cast(ReadOptions, {name: value for name, value in options.items() if name not in ("missing", "valid")})


def _with_table(fit: Fit, table: Table, options: ReadOptions) -> Fit:
    recipe = fit.recipe
    if recipe.digest is None:
        raise ModelError("This fit was saved by a release that kept no record of its data; fit the model again.")
    data = read_again(table, fit.schema, recipe, options)
    if table.origin.sha256 != fit.provenance["sha256"]:
        data = replace(data, notes=(*data.notes, f"The same rows were read again from {table.origin.citation}."))
    data, auxiliary = _with_saved_third_step(data, table, recipe, options)
    return replace(fit, source=data, auxiliary=auxiliary)


def _with_saved_third_step(
    data: Dataset, table: Table, recipe: Recipe, options: ReadOptions
) -> tuple[Dataset, Dataset | None]:
    """The third step's variables under their saved labels. Without any one of them, it would be another analysis."""
    saved = {variable.name: variable for variable in (*recipe.covariates, *recipe.distal)}
    if not saved:
        return data, None
    categorical = {name for name, variable in saved.items() if variable.categories is not None}
    further = Further([own.name for own in recipe.covariates], [own.name for own in recipe.distal], categorical)
    note = f"The saved third step is left out: its variables ({listing(list(saved))}) are not all here as they were."
    left_out = replace(data, notes=(*data.notes, note)), None
    if not saved.keys() <= table.position.keys():
        return left_out
    try:
        data, auxiliary = with_further(data, None, table, np.arange(len(data)), further, options)
    except DataError:
        return left_out
    if third_step_digest(data, auxiliary) != recipe.third_step_digest:
        return left_out
    covariates = () if auxiliary is None else auxiliary.schema.covariates
    labelled = replace(changed_dataset(data, saved), notes=changed_notes(data.notes, covariates, saved))
    return labelled, auxiliary and changed_dataset(auxiliary, saved)
