"""Which kind each item is: as the options name it, or else by the model's default."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from latentmix.data.codes import Tally, shown
from latentmix.data.dataset import Floats
from latentmix.data.names import select
from latentmix.data.options import Columns, option
from latentmix.data.table import Table
from latentmix.errors import DataError

Kind = Literal["categorical", "ordinal", "continuous", "count", "by_values"]
"""`categorical` answers have no order. An item that goes `by_values` is ordinal or continuous, as `is_rating` says."""

MOST_RATINGS = 11
"""The longest usual rating scale runs from 0 to 10."""
ANSWERS_PER_VALUE = 5
"""With this many answers for each distinct value, the values that were seen are about all that there are."""


class NamedKinds:
    """The columns of the options `ordinal`, `continuous` and `count`. A named column is an exception to `all`."""

    def __init__(self, table: Table, given: Mapping[Kind, Columns | None], default: Kind) -> None:
        for_all = [kind for kind, columns in given.items() if _means_all(table, columns)]
        if len(for_all) > 1:
            raise DataError(f"Only one of {option(for_all[0])} and {option(for_all[1])} can take all the items.")
        self.default = for_all[0] if for_all else default
        self.named: dict[str, Kind] = {}
        for kind, columns in given.items():
            for name in [] if kind in for_all else select(table, columns):
                if self.named.setdefault(name, kind) != kind:
                    raise DataError(f"Column {name!r} is in both {option(self.named[name])} and {option(kind)}.")

    def of(self, name: str) -> Kind:
        return self.named.get(name, self.default)

    def check_are_items(self, items: Iterable[str]) -> None:
        for name in sorted(self.named.keys() - set(items)):
            raise DataError(
                f"Column {name!r} is in {option(self.named[name])}, but it is not an item of this model; "
                f"leave it out, or add it to {option('items')}."
            )


def _means_all(table: Table, columns: Columns | None) -> bool:
    """As in any list of columns, a column's own name wins."""
    return isinstance(columns, str) and columns.strip().lower() == "all" and columns.strip() not in table.position


def is_rating(tallies: Sequence[Tally]) -> bool:
    """Whether these columns together hold few enough whole values to be ordinal by default.

    A small sample of a wide scale also shows few values, but they are unevenly spread and seldom repeat.
    """
    if any(len(tally.values) > MOST_RATINGS for tally in tallies):
        return False
    pooled = Tally.pooled(tallies)
    values = pooled.values
    if not 2 <= len(values) <= MOST_RATINGS or (values % 1).any() or np.abs(values).max() >= 2**53:
        return False
    gaps = np.diff(values).astype(np.int64)
    points_of_even_scale = gaps.sum() // np.gcd.reduce(gaps) + 1
    return bool(points_of_even_scale <= MOST_RATINGS or pooled.counts.sum() >= ANSWERS_PER_VALUE * len(values))


def check_counts(name: str, values: Floats, place: Callable[[int], str]) -> None:
    is_wrong = (values < 0) | (values % 1 > 0)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise DataError(
            f"Column {name!r} must hold counts, which are whole numbers from 0, but {place(row)} has "
            f"{shown(float(values[row]))}; if that marks a missing answer, declare it with {option('missing')}."
        )
