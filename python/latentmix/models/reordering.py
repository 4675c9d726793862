"""A fit's parameters and record with the classes in another order."""

from __future__ import annotations

import re
from collections.abc import Sequence

from latentmix import _core
from latentmix.models.bridge import Plain, in_sentences
from latentmix.models.table import LOG_ODDS

MEMBERSHIP = ("class_proportions", *LOG_ODDS)

_TIED_CLASSES = re.compile(r"(?:(?<=' in class )|(?<=' in classes ))[\d, ]*\d(?= and to item '| are one tied)")


def with_rows_moved(values: _core.Parameters, order: Sequence[int]) -> _core.Parameters:
    """Every row moves with its class and keeps its value, so that its standard error still holds.

    `Parameters.reordered` instead gives the new first class the zero factor means and shifts.
    """
    reordered = values.reordered(order)
    if values.alpha is not None:
        return reordered
    before, after = values.to_plain(), reordered.to_plain()
    moved = [row | {"class": order.index(row["class"])} for row in before["rows"] if row["block"] not in MEMBERSHIP]
    unused_id = 1 + max((row["free"] for row in moved if row["free"] is not None), default=0)
    membership = [
        row if row["free"] is None else row | {"free": unused_id + row["free"]}
        for row in after["rows"]
        if row["block"] in MEMBERSHIP
    ]
    with in_sentences():
        return _core.Parameters(after | {"rows": membership + moved})


def renumbered_flags(flags: Sequence[Plain], order: Sequence[int]) -> list[Plain]:
    """The flags with the classes' new numbers. Only that on tied answers has any."""

    def renumbered(match: re.Match[str]) -> str:
        numbers = sorted(order.index(int(number) - 1) + 1 for number in match[0].split(", "))
        return ", ".join(map(str, numbers))

    return [flag | {"message": _TIED_CLASSES.sub(renumbered, flag["message"])} for flag in flags]
