"""From the names that a user typed to the table's columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from latentmix.data import limits
from latentmix.data.cells import tidy
from latentmix.data.options import Columns, entries, option
from latentmix.data.table import Table
from latentmix.errors import DataError


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + (", …" if len(names) > most else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else the first few."""
    from difflib import get_close_matches

    by_case = {other.casefold(): other for other in known}
    if nearest := get_close_matches(name.casefold(), by_case, n=1):
        return f"did you mean {by_case[nearest[0]]!r}?"
    return f"there are {listing(list(by_case.values()))}."


def find(table: Table, name: object) -> str:
    """The column of that name; as in SPSS and Mplus, its case matters only where it tells two columns apart."""
    wanted = tidy(str(name))
    if wanted in table.position:
        return table.check_unique(wanted)
    if len(alike := table.by_case.get(wanted.casefold(), [])) == 1:
        return table.check_unique(alike[0])
    raise DataError(f"There is no column {wanted!r}; {suggestion(wanted, table.names)}")


def select(table: Table, columns: Columns | None) -> list[str]:
    """The columns of a list such as "a,b,first:last". A column's own name wins over that syntax."""
    chosen: list[str] = []
    for entry in [columns] if isinstance(columns, str) and columns in table.position else entries(columns):
        if entry in table.position or ":" not in entry:
            chosen.append(find(table, entry))
            continue
        first, last = (table.position[find(table, end)] for end in entry.split(":", 1))
        if first > last:
            raise DataError(f"The range {entry!r} runs backwards: {table.names[last]!r} comes first in the data.")
        chosen += map(table.check_unique, table.names[first : last + 1])
    if len(set(chosen)) < len(chosen):
        raise DataError(f"Column {Counter(chosen).most_common(1)[0][0]!r} is listed twice.")
    return chosen


def new_names(names: Columns | None) -> list[str]:
    """The names for a source without a header, where "y1:y3" counts from y1 to y3."""
    result: list[str] = []
    for entry in entries(names):
        if numbered := re.fullmatch(r"(.*?)(\d{1,9}):\1(\d{1,9})", entry):
            stem, first, last = numbered.groups()
            if int(first) > int(last):
                raise DataError(f"The range {entry!r} in {option('names')} runs backwards.")
            limits.check(len(result) + int(last) - int(first) + 1, limits.COLUMNS, "columns")
            result += [f"{stem}{i:0{len(first)}}" for i in range(int(first), int(last) + 1)]
        else:
            result.append(entry)
    return result
