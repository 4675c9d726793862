"""Options that come with a `Dataset`, which cannot be read again: they must say what it already is."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from latentmix.data.dataset import Dataset, Schema, Variable
from latentmix.data.declared import Declared
from latentmix.data.kinds import Kind, NamedKinds
from latentmix.data.names import listing, select
from latentmix.data.options import Columns, entries, option
from latentmix.data.recoding import changed_dataset
from latentmix.data.table import Table
from latentmix.errors import DataError


def check_kinds(dataset: Dataset, default: Kind, named: Mapping[Kind, Columns | None]) -> None:
    """The items keep the kinds that they were read with, whatever the model's default."""
    schema = dataset.schema
    if default != "categorical" and schema.nominal:
        raise DataError(
            f"This model needs continuous items, but the data set has read {schema.nominal[0].name!r} "
            "as categorical; pass the file or frame instead."
        )
    if all(columns is None for columns in named.values()):
        return
    kinds = NamedKinds(Table.of_names(dataset.header), named, "by_values")
    kinds.check_are_items(_names(schema.items))
    for item in schema.items:
        if kinds.of(item.name) not in (item.kind, "by_values"):
            raise DataError(
                f"{option(kinds.of(item.name))} cannot change a data set that is already read; "
                "pass the file or frame instead."
            )


def in_schema(dataset: Dataset, schema: Schema) -> Dataset:
    """The data set with a fit's labels and reference levels. In all else its variables must be the fit's."""
    if _as_read(dataset.schema) != _as_read(schema):
        raise DataError("The data set's items, categories, covariates or group differ from those of the fit.")
    if replace(dataset.schema, missing=schema.missing, valid=schema.valid) == schema:
        return dataset
    return changed_dataset(dataset, {variable.name: variable for variable in schema.variables})


def _as_read(schema: Schema) -> tuple[object, ...]:
    covariates = [(own.name, set(own.as_read.categories or ())) for own in schema.covariates]
    return [item.as_read for item in schema.items], covariates, schema.group and schema.group.as_read


def check_agreement(dataset: Dataset, options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and not _agrees(dataset, name, value):
            items = (
                f" with the items {listing([item.name for item in dataset.schema.items])}" if name == "items" else ""
            )
            raise DataError(
                f"{option(name)} cannot change a data set that is already read{items}; pass the file or frame instead."
            )


def _agrees(dataset: Dataset, name: str, value: Any) -> bool:
    schema = dataset.schema
    roles = {
        "items": _names(schema.items),
        "covariates": _names(schema.covariates),
        "distal": _names(dataset.distal),
        "group": [] if schema.group is None else [schema.group.name],
        "id": [] if dataset.ids is None else [dataset.ids.name],
    }
    if isinstance(value, list) and value == roles.get(name):
        return True
    categorical = {
        "categorical_covariates": _names(v for v in schema.covariates if v.categories is not None),
        "categorical_distal": _names(v for v in dataset.distal if v.categories is not None),
    }
    header = list(dict.fromkeys(column for columns in roles.values() for column in columns))
    names_only = Table.of_names(header)
    if name == "weight_kind":
        return dataset.weights is not None and value == dataset.weight_kind
    if name in dataset.design_columns:
        return str(value).casefold() == dataset.design_columns[name].casefold()
    if name == "missing":
        given, known = Declared(entries(value), names_only), Declared(schema.missing, names_only)
        return all(given.of(column) <= known.of(column) for column in header)
    if name not in roles and name not in categorical:
        return False
    try:
        chosen = set(select(names_only, value))
    except DataError:
        return False
    return chosen == set(roles[name]) if name in roles else chosen <= set(categorical[name])


def _names(variables: Iterable[Variable]) -> list[str]:
    return [variable.name for variable in variables]
