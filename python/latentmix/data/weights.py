"""Row weights and their kind."""

from __future__ import annotations

import math
import re
from dataclasses import replace

import numpy as np

from latentmix.data.dataset import Dataset, Floats, WeightKind
from latentmix.data.declared import Declared
from latentmix.data.names import find
from latentmix.data.options import ReadOptions, option, refuse_options
from latentmix.data.table import Table
from latentmix.data.variables import CellRules
from latentmix.errors import DataError

_UNWEIGHTED = "none"
_COUNT_NAME = re.compile(r"_?(n|len|counts?|freq|frequency|frequencies)_?", re.IGNORECASE)


def weight_column(table: Table, options: ReadOptions) -> str | None:
    name = options.get("weights")
    if name is None or (str(name).casefold() == _UNWEIGHTED and _UNWEIGHTED not in table.by_case):
        return None
    return find(table, name)


def read_weights(table: Table, rules: CellRules, options: ReadOptions) -> Floats | None:
    name, saved = weight_column(table, options), table.saved_weight
    if saved is not None and options.get("weights") is None:
        raise DataError(
            f"The file was saved with {saved!r} as its weight; set {option('weights')} to {saved!r} to use it, "
            f"or to {_UNWEIGHTED!r} to count each row once."
        )
    if saved is not None and saved != name:
        table.notes.append(f"The file's own weight, {saved!r}, is not applied.")
    if name is None:
        refuse_options(options, ["weight_kind"], f"data without {option('weights')}")
        return None
    # A count of 9 or 99 is a count, whatever that code means among the answers.
    words = Declared(code for code in rules.missing.of(name) if isinstance(code, str))
    weights = replace(rules, missing=words).numbers(name, table[name])
    for fault, rows in (("missing", np.isnan(weights)), ("negative", weights < 0)):
        if rows.any():
            raise DataError(f"The weight in column {name!r} is {fault} in {table.place(int(rows.argmax()))}.")
    if not weights.any():
        raise DataError(f"Every weight in column {name!r} is zero.")
    for code in sorted(code for code in rules.missing.of(name) if isinstance(code, float) and code in weights):
        table.notes.append(f"{code:g} is read as a weight in {name!r}, not as a missing value.")
    return weights


def with_weights(dataset: Dataset, weights: Floats, table: Table, options: ReadOptions) -> Dataset:
    """The data set with its weights, of the kind that was declared or is certain."""
    name = find(table, options["weights"])
    kind = options.get("weight_kind") or _certain_kind(dataset, name, weights)
    if kind is None:
        raise DataError(
            f"The weights in {name!r} are whole numbers, so the data may be {weights.sum():,.0f} people or "
            f"{np.count_nonzero(weights):,}; set {option('weight_kind')} to 'frequency' if they count rows, "
            "or to 'sampling' if they are survey weights."
        )
    meaning = "counts of rows" if kind == "frequency" else "sampling weights, rescaled to sum to the number of rows"
    table.notes.append(f"The weights in {name!r} are read as {meaning}.")
    columns = {"weights": name} | dataset.design_columns
    return replace(dataset, weights=weights, weight_kind=kind, design_columns=columns)


def _certain_kind(dataset: Dataset, name: str, weights: Floats) -> WeightKind | None:
    if (weights % 1).any():
        return "sampling"
    # Zeros and ones only choose rows, whatever their kind.
    if weights.max() == 1 or _is_table_of_counts(dataset, name):
        return "frequency"
    return None


def _is_table_of_counts(dataset: Dataset, name: str) -> bool:
    """Whether the rows are patterns of answers, not people.

    No two rows may be alike. On a long test no two people are alike either, so the weights must also be named as
    counts, or the possible patterns be so few that as many people would have shared one.
    """
    if dataset.ids is not None or dataset.design_columns:
        return False
    parts = [dataset.codes, dataset.values, dataset.covariates, dataset.groups, *dataset.distal.values()]
    cells = np.nan_to_num(np.column_stack([part for part in parts if part is not None]), nan=np.inf)
    rows = len(cells)
    if len({row.tobytes() for row in cells}) < rows:
        return False
    if _COUNT_NAME.fullmatch(name):
        return True
    patterns = math.prod(len(np.unique(column)) for column in cells.T)
    # The birthday problem. People are likeliest to differ when every pattern is equally common, so this is a bound.
    log_chance_that_all_differ = sum(math.log1p(-earlier / patterns) for earlier in range(rows))
    return log_chance_that_all_differ < math.log(0.01)
