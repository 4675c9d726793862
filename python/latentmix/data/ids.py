"""ID columns: keeping the one that is named, and noticing one among the items."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from latentmix.data.dataset import Floats
from latentmix.data.options import option
from latentmix.data.table import Column
from latentmix.data.variables import Answers
from latentmix.errors import DataError

if TYPE_CHECKING:
    import polars as pl

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(case|subj(ect)?|resp(ondent|onse)?|participant|person|student|user|row|record|obs|p)"
    r"[\W_]?(id|no|nr|num|number)|case|subject|respondent|participant|idno|idnum)|.*[a-z]I[Dd]"
)
_ROW_INDEX_NAME = re.compile(
    r"(?i:index|idx|row|row[\W_]?(names?|index)|unnamed: 0|level_0|__index_level_0__|\.\.\.1|_n)"
)
"""What pandas, Polars, R and Stata call a row index. A scale may be an index too, but its scores have ties."""


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def id_series(name: str, column: Column) -> pl.Series:
    import polars as pl

    if column.texts is not None:
        texts = [text.strip() or None for text in column.texts]
        return pl.Series(name, [texts[i] for i in column.data.tolist()], pl.String)
    numbers = [None if number != number else number for number in column.data.tolist()]
    # SPSS and pandas store whole numbers as floats.
    if column.data.dtype.kind == "f" and all(n is None or (n.is_integer() and abs(n) < 2**63) for n in numbers):
        return pl.Series(name, [None if n is None else int(n) for n in numbers], pl.Int64)
    return pl.Series(name, numbers, pl.UInt64 if column.data.dtype == np.uint64 else None)


def check_answers_are_not_ids(answers: Answers) -> None:
    count, numbers = len(answers.distinct), answers.numbers
    if count > 2 and len(numbers) in (0, count):
        levels = numbers if len(numbers) else np.arange(count)
        check_values_are_not_ids(answers.name, np.append(levels, np.nan).take(answers.index))


def check_values_are_not_ids(name: str, values: Floats) -> None:
    """Stop at whole numbers that name the rows instead of measuring them."""
    values = values[~np.isnan(values)]
    named = is_id_name(name)
    start = values[:100]
    if (start % 1).any() or (not named and len(set(start.tolist())) < len(start)) or (values % 1).any():
        return
    count = len(np.unique(values))
    untied = count == len(values) >= 10
    # Measurements with no ties are spread thinly, in no order. Row numbers are packed, or rise if rows were dropped.
    packed = untied and np.ptp(values) < 1.5 * count
    rising = untied and count >= 20 and (np.diff(values) > 0).all()
    row_index = untied and _ROW_INDEX_NAME.fullmatch(name) is not None
    if packed or rising or row_index or (named and count > min(30, max(2, len(values) / 2))):
        raise DataError(
            f"Column {name!r} looks like an ID, not an item; name it with {option('id')}, "
            f"or list the items with {option('items')}."
        )
