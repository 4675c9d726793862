"""The two ways in: data to fit, and new data for a fitted model."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from latentmix.data import already_read, notes
from latentmix.data.builder import Builder
from latentmix.data.dataset import Dataset, Schema
from latentmix.data.design import with_design
from latentmix.data.kinds import Kind, NamedKinds
from latentmix.data.names import counted, find, select
from latentmix.data.options import Columns, ReadOptions, Source, check_options, option, refuse_options
from latentmix.data.ordinal import Levels, Scales
from latentmix.data.readers import read
from latentmix.data.recoding import ReferenceLevels, changed_dataset, with_reference_levels
from latentmix.data.roles import assign
from latentmix.data.suspects import check_first_row
from latentmix.data.table import Table
from latentmix.data.usable import among, check_not_collinear, present, with_all
from latentmix.data.weights import read_weights, with_weights
from latentmix.errors import DataError


class Opened:
    """A source whose header is known before its columns get their roles. `load` does not read it again."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        check_options(options)
        self.content = source if isinstance(source, Dataset) else read(source, options)

    @property
    def header(self) -> tuple[str, ...]:
        return self.content.header if isinstance(self.content, Dataset) else tuple(self.content.names)

    @property
    def covariates(self) -> list[str]:
        """Those of a data set that is already read."""
        return [own.name for own in self.content.schema.covariates] if isinstance(self.content, Dataset) else []

    def select(self, columns: Columns | None) -> list[str]:
        """The columns of a list such as "a,b,first:last", in the source's spelling."""
        if columns is None:
            return []
        return select(Table.of_names(self.header) if isinstance(self.content, Dataset) else self.content, columns)


def load(
    source: Source | Opened,
    *,
    kind: Kind,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    together: Sequence[Sequence[str]] | Literal["all"] = (),
    covariates: Columns | None = None,
    categorical_covariates: Columns | None = None,
    reference_levels: ReferenceLevels | None = None,
    distal: Columns | None = None,
    categorical_distal: Columns | None = None,
    group: str | None = None,
    fitted_covariates: Collection[str] | None = None,
    generated: bool = False,
    **options: Unpack[ReadOptions],
) -> Dataset:
    """Read and check data to fit. Items are of `kind`, apart from those named in `ordinal`, `continuous` or `count`.

    Items that go `together` share their thresholds, and so get the same categories if they are ordinal.
    Where only some are `fitted_covariates`, the other covariates are for a third step, and a row may lack them.
    In `generated` data every number is real, however much it looks like a missing-value code.
    """
    content = (source if isinstance(source, Opened) else Opened(source, options)).content
    named: dict[Kind, Columns | None] = {"ordinal": ordinal, "continuous": continuous, "count": count}
    if isinstance(content, Dataset):
        given = {
            "levels": levels,
            "covariates": covariates,
            "categorical_covariates": categorical_covariates,
            "reference_levels": reference_levels,
            "distal": distal,
            "categorical_distal": categorical_distal,
            "group": group,
        }
        already_read.check_kinds(content, kind, named)
        already_read.check_agreement(content, {**given, **options})
        return content
    builder = Builder(content, options)
    weights = read_weights(builder.table, builder.rules, options)
    kinds, scales = NamedKinds(builder.table, named, kind), Scales(levels)
    # Beside categorical items, naming a column's kind also makes it an item.
    further_items = list(kinds.named) if kind == "categorical" else []
    roles = assign(
        builder.table, options, further_items, (covariates, categorical_covariates), (distal, categorical_distal), group
    )
    kinds.check_are_items(roles.items)
    together = [roles.items] if together == "all" else together
    columns = {
        "Item": builder.items({name: kinds.of(name) for name in roles.items}, scales, together),
        "Covariate": [builder.auxiliary(name, name in roles.categorical, "covariates") for name in roles.covariates],
        "Group": [] if roles.group is None else [builder.group(roles.group)],
        "Outcome": [builder.auxiliary(name, name in roles.categorical, "distal") for name in roles.distal],
    }
    if not generated:
        builder.check_missing_codes(roles.items)
    builder.check_counts(columns["Item"])
    for role, variables in columns.items():
        for coded in variables:
            among(None, coded, role)
    scales.check_used()
    used = np.zeros(builder.table.rows, bool)
    for coded in columns["Item"]:
        used |= present(coded)
    kept_out = [] if fitted_covariates is None else [n for n in roles.covariates if n not in fitted_covariates]
    for coded in columns["Covariate"] + columns["Group"]:
        if coded[0].name not in kept_out:
            used &= present(coded)
    if weights is not None:
        used &= weights > 0
    if not used.any():
        raise DataError("No row can be used: each lacks answers, a covariate, its group or a weight above zero.")
    as_read = [variable for variables in columns.values() for variable, _ in variables]
    with_covariates = with_all(used, columns["Covariate"])
    if not with_covariates.all():
        for role, variables in columns.items():
            columns[role] = [among(with_covariates if c[0].name in kept_out else used, c, role) for c in variables]
    as_kept = [variable for variables in columns.values() for variable, _ in variables]
    columns["Item"] = builder.on_shared_scales(columns["Item"], together)
    dataset = builder.dataset(*columns.values())
    if reference_levels is not None:
        dataset = changed_dataset(dataset, with_reference_levels(dataset.schema.covariates, reference_levels))
    by_default = tuple(item.name for item in dataset.schema.ordinal if kinds.of(item.name) == "by_values")
    dataset = replace(dataset, ordinal_by_default=by_default)
    check_first_row(dataset, builder.table.place(0))
    if dataset.covariates is not None:
        check_not_collinear(dataset.schema.covariate_terms, dataset.covariates[with_covariates])
    dataset = with_design(dataset, used, builder.table, builder.missing, options)
    if weights is not None:
        dataset = with_weights(dataset, weights, builder.table, options)
    assumed = [
        *notes.on_lost_categories(as_read, as_kept),
        *notes.on_unused_categories(as_kept, dataset.schema),
        *notes.on_auxiliaries(dataset.schema.covariates, list(dataset.distal)),
    ]
    return builder.noted(dataset, assumed, kept_out)


def load_like(source: Source, schema: Schema, **options: Unpack[ReadOptions]) -> Dataset:
    """Read new data with the items, categories, covariates, group and missing-value codes of a fit."""
    check_options(options)
    refuse_options(options, ["weights", "weight_kind", "cluster", "strata"], "prediction, which takes each row alone")
    if isinstance(source, Dataset):
        already_read.check_agreement(source, options)
        return already_read.in_schema(source, schema)
    builder = Builder(source, options, schema)
    table = builder.table
    item_names = [find(table, item.name) for item in schema.items]
    if options.get("items") is not None and set(select(table, options["items"])) != set(item_names):
        raise DataError(f"{option('items')} differs from the items of the fit; leave it out.")
    items, covariates, groups = builder.all_like(schema)
    in_use = {builder.id, *(find(table, variable.name) for variable, _ in items + covariates + groups)}
    if table.by_position and table.names[-1] not in in_use:
        raise DataError(
            f"The array has {counted(len(table.names), 'column')}, more than the fit uses; "
            f"pass only the fit's columns, or name them all with {option('names')}."
        )
    builder.check_missing_codes(item_names)
    builder.check_counts(items)
    return builder.noted(replace(builder.dataset(items, covariates, groups), schema=schema))
