"""Row weights and their kind."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from latentmix.data.dataset import Floats, WeightKind
from latentmix.data.names import find
from latentmix.data.options import ReadOptions, option
from latentmix.data.table import Table
from latentmix.data.variables import CellRules
from latentmix.errors import DataError


def read_weights(table: Table, rules: CellRules, options: ReadOptions) -> tuple[Floats | None, WeightKind]:
    kind = options.get("weight_kind")
    if options.get("weights") is None:
        return None, "frequency"
    name = find(table, options["weights"])
    # A count of 9 or 99 is a count, whatever that code means among the answers.
    weights = replace(rules, missing=frozenset(c for c in rules.missing if isinstance(c, str))).numbers(
        name, table[name]
    )
    for fault, rows in (("missing", np.isnan(weights)), ("negative", weights < 0)):
        if rows.any():
            raise DataError(f"The weight in column {name!r} is {fault} in data row {rows.argmax() + 1}.")
    if not weights.any():
        raise DataError(f"Every weight in column {name!r} is zero.")
    for code in sorted(code for code in rules.missing if isinstance(code, float) and code in weights):
        table.notes.append(f"{code:g} is read as a weight in {name!r}, not as a missing value.")
    if kind is None:
        kind = "sampling" if (weights % 1).any() else "frequency"
        meaning = "counts of rows" if kind == "frequency" else "sampling weights, rescaled to sum to the number of rows"
        table.notes.append(f"The weights in {name!r} are read as {meaning}; {option('weight_kind')} changes that.")
    return weights, kind
