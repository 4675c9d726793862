"""Finding a fit's own rows in a source: by their answers, or by their IDs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from latentmix.data import notes
from latentmix.data.builder import Builder
from latentmix.data.cells import cell_text
from latentmix.data.dataset import Dataset, Schema
from latentmix.data.design import with_design
from latentmix.data.ids import id_series
from latentmix.data.names import counted, find
from latentmix.data.options import ReadOptions, Source, option, refuse_options
from latentmix.data.recipe import Recipe, full_digest
from latentmix.data.table import Table
from latentmix.data.weights import read_weights, with_weights
from latentmix.errors import DataError

Places = NDArray[np.intp]
"""For each row of a fit's data, its row in another table; `ABSENT` where it has none."""
ABSENT = -1

_PADDED_NUMBER = re.compile(r"0*(\d+?)(\.0*)?")


def with_layout(source: Source, file: str | None, recipe: Recipe, options: ReadOptions) -> ReadOptions:
    """The options, with the sheet, encoding and the like that a `file` of the same name was read with."""
    is_same_file = isinstance(source, str | PathLike) and Path(source).name == file
    given = {name: value for name, value in options.items() if value is not None}
    return cast(ReadOptions, {**recipe.layout, **given} if is_same_file else given)


def read_again(table: Table, schema: Schema, recipe: Recipe, options: ReadOptions) -> Dataset:
    """The items, covariates, group and design of a fit. Raises unless they are the very ones that it was fitted to."""
    options = cast(ReadOptions, {"weights": "none", **recipe.columns, **options})
    builder = Builder(table, options, schema)
    # A category that only rows left out held is unknown to the fit. Any other shows in the digest.
    items, covariates, groups = builder.all_like(schema, drop_unseen=True)
    data = replace(builder.dataset(items, covariates, groups), schema=schema)
    if (weights := read_weights(table, builder.rules, options)) is not None:
        data = with_weights(data, weights, table, options)
    if data.used.any():
        data = with_design(data, data.used, table, builder.missing, options)
    if full_digest(data) != recipe.digest:
        raise DataError("These are not the rows that the model was fitted to: some differ, or their order does.")
    data = replace(data, ordinal_by_default=recipe.ordinal_by_default)
    return builder.noted(data, list(notes.on_auxiliaries(schema.covariates, ())))


def places_in(table: Table, fitted: Dataset, recipe: Recipe, options: ReadOptions) -> Places:
    """Where the fit's rows are: in their order if the table holds the same rows, and otherwise by their IDs."""
    if fitted.ids is None:
        refuse_options(options, ["id"], "a fit that was made without one")
    try:
        return _same_rows(table, fitted, recipe, options)
    except DataError as error:
        if fitted.ids is None:
            raise DataError(f"{error} To match another file's rows by their IDs, fit with {option('id')}.") from None
    return _places_by_id(table, fitted.ids.to_list(), fitted.used, options.get("id") or fitted.ids.name)


def _same_rows(table: Table, fitted: Dataset, recipe: Recipe, options: ReadOptions) -> Places:
    # The table's notes and any declared codes are for the further columns, and not for this check.
    own_options: Any = {name: value for name, value in options.items() if name in ("decimal", "id")}
    again = read_again(replace(table, notes=[]), fitted.schema, recipe, own_options)
    if _used_ids(again) != _used_ids(fitted):
        raise DataError("These rows have the fit's answers, but other IDs.")
    places = np.full(len(fitted), ABSENT, np.intp)
    places[fitted.used] = np.flatnonzero(again.used)
    return places


def _used_ids(data: Dataset) -> list[str]:
    return [] if data.ids is None else [cell_text(label) for label in compress(data.ids.to_list(), data.used)]


def _places_by_id(table: Table, own_ids: Sequence[object], used: NDArray[np.bool_], name: str) -> Places:
    name = find(table, name)
    own, theirs = _comparable(own_ids, id_series(name, table[name]).to_list())
    rows: dict[str, int] = {}
    for row, label in enumerate(theirs):
        if label and rows.setdefault(label, row) != row:
            raise DataError(f"The ID {label[:40]!r} comes again in {table.place(row)}, so rows cannot be matched.")
    places = np.array([rows.get(label, ABSENT) for label in own], np.intp)
    is_absent = places[used] == ABSENT
    if is_absent.all():
        raise DataError(f"No ID in column {name!r} is among those of the fit.")
    lacking = f"; {counted(int(is_absent.sum()), 'row')} of the fit had no match" if is_absent.any() else ""
    table.notes.append(f"Rows are matched by {name!r}{lacking}.")
    return places


def _comparable(*columns: Sequence[object]) -> list[list[str]]:
    """IDs as text. A spreadsheet drops the zeros of 007, so those count only where a column needs them."""
    texts = [[cell_text(label) for label in column] for column in columns]
    plain = [[padded[1] if (padded := _PADDED_NUMBER.fullmatch(text)) else text for text in own] for own in texts]
    needs_zeros = any(len(set(before)) > len(set(after)) for before, after in zip(texts, plain, strict=True))
    return texts if needs_zeros else plain
