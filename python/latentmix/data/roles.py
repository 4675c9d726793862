"""Which column plays which part."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from latentmix.data import limits
from latentmix.data.cells import is_blank, tidy
from latentmix.data.design import design_columns
from latentmix.data.names import find, select
from latentmix.data.options import Columns, ReadOptions, option
from latentmix.data.table import Table
from latentmix.data.weights import weight_column
from latentmix.errors import DataError


@dataclass(frozen=True)
class Roles:
    items: list[str]
    covariates: list[str]
    distal: list[str]
    categorical: set[str]
    """The covariates and outcomes that were declared categorical."""
    group: str | None


def assign(
    table: Table,
    options: ReadOptions,
    further_items: list[str],
    covariates: tuple[Columns | None, Columns | None],
    distal: tuple[Columns | None, Columns | None],
    group: str | None,
) -> Roles:
    """`covariates` and `distal` each pair a list with its categorical list, which may add to it."""
    named = {"covariates": covariates, "distal": distal}
    lists = {role: list(dict.fromkeys(select(table, a) + select(table, b))) for role, (a, b) in named.items()}
    for role, name in (("id", options.get("id")), ("weights", weight_column(table, options)), ("group", group)):
        lists[role] = [] if name is None else [find(table, name)]
    lists["items"] = list(dict.fromkeys(select(table, options.get("items")) + further_items))
    taken: dict[str, str] = {}
    for role, names in lists.items():
        for name in names:
            if taken.setdefault(name, role) != role:
                raise DataError(f"Column {name!r} is in both {option(taken[name])} and {option(role)}.")
    _add_design(taken, design_columns(table, options))
    items = lists["items"]
    if options.get("items") is None:
        items = [name for name in table.names if taken.get(name, "items") == "items" and not _is_margin(table, name)]
    if not items:
        raise DataError(f"No column is left to be an item; list the items with {option('items')}.")
    limits.check(len(items), limits.ITEMS, "items")
    limits.check_shape(table.rows, len(items))
    categorical = {*select(table, covariates[1]), *select(table, distal[1])}
    return Roles(items, lists["covariates"], lists["distal"], categorical, next(iter(lists["group"]), None))


def _add_design(taken: dict[str, str], design: dict[str, str]) -> None:
    """Clusters and strata may also be IDs, groups, covariates or outcomes, as a region often is."""
    for role, name in design.items():
        if taken.get(name) in ("items", "weights", "cluster"):
            raise DataError(f"Column {name!r} is in both {option(taken[name])} and {option(role)}.")
        taken[name] = role


def _is_margin(table: Table, name: str) -> bool:
    """Whether a column without a name is empty, or holds the row names that R and pandas write."""
    if name not in table.unnamed:
        return False
    column = table[name]
    if column.texts is None:
        is_empty, distinct = np.isnan(column.data).all(), len(np.unique(column.data))
    else:
        cells = {column.texts[i] for i in np.unique(column.data).tolist()}
        is_empty, distinct = all(is_blank(tidy(cell)) for cell in cells), len(cells)
    if is_empty:
        return True
    if table.position[name] == 0 and distinct == table.rows:
        table.notes.append(f"The unnamed first column is left out as row names; it is {name!r} to {option('id')}.")
        return True
    raise DataError(
        f"Column {table.position[name] + 1} has values but no name; name it, or list the items with {option('items')}."
    )
