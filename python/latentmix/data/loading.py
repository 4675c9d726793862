"""The two ways in: data to fit, and new data for a fitted model."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from latentmix.data.builder import Builder
from latentmix.data.dataset import Dataset, Schema
from latentmix.data.options import Columns, ReadOptions, Source
from latentmix.data.roles import assign
from latentmix.data.suspects import check_first_row
from latentmix.data.usable import among, check_not_collinear, present
from latentmix.errors import DataError


def load(
    source: Source,
    *,
    kind: Literal["categorical", "continuous"],
    continuous: Columns | None = None,
    covariates: Columns | None = None,
    categorical_covariates: Columns | None = None,
    distal: Columns | None = None,
    categorical_distal: Columns | None = None,
    group: str | None = None,
    **options: Unpack[ReadOptions],
) -> Dataset:
    """Read and check data to fit. Items are of `kind`, apart from those named in `continuous`."""
    if isinstance(source, Dataset):
        return source
    builder = Builder(source, options)
    roles = assign(
        builder.table, options, continuous, (covariates, categorical_covariates), (distal, categorical_distal), group
    )
    columns = {
        "Item": [builder.item(name, kind == "continuous" or name in roles.continuous) for name in roles.items],
        "Covariate": [builder.auxiliary(name, name in roles.categorical) for name in roles.covariates],
        "Group": [] if roles.group is None else [builder.group(roles.group)],
        "Outcome": [builder.auxiliary(name, name in roles.categorical) for name in roles.distal],
    }
    for role, variables in columns.items():
        for coded in variables:
            among(None, coded, role)
    used = np.zeros(builder.table.rows, bool)
    for coded in columns["Item"]:
        used |= present(coded)
    for coded in columns["Covariate"] + columns["Group"]:
        used &= present(coded)
    if builder.weights is not None:
        used &= builder.weights > 0
    if not used.any():
        raise DataError("No row can be used: each lacks answers, a covariate, its group or a weight above zero.")
    if not used.all():
        columns = {role: [among(used, coded, role) for coded in variables] for role, variables in columns.items()}
    dataset = builder.dataset(*columns.values())
    check_first_row(dataset)
    if dataset.covariates is not None:
        check_not_collinear(dataset.schema.covariate_terms, dataset.covariates[used])
    return dataset


def load_like(source: Source, schema: Schema, **options: Unpack[ReadOptions]) -> Dataset:
    """Read new data with the items, categories, covariates, group and missing-value codes of a fit."""
    if isinstance(source, Dataset):
        if replace(source.schema, missing=schema.missing) != schema:
            raise DataError("The data set's items, categories, covariates or group differ from those of the fit.")
        return source
    builder = Builder(source, options, schema.missing)
    items, covariates, groups = (
        [builder.like(variable) for variable in variables]
        for variables in (schema.items, schema.covariates, [schema.group] if schema.group else [])
    )
    return replace(builder.dataset(items, covariates, groups), schema=schema)
