"""Which parameters of a fit differ between its classes or its groups, and which are held equal.

This is read from the parameter table, so it holds however the model was asked for.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from latentmix.models.fit import Fit
from latentmix.models.table import FIXED

Axis = Literal["class", "group"]


@dataclass
class Sharing:
    """One block of parameters."""

    differing: list[str] = field(default_factory=list)
    """The items or factors that have a parameter that differs."""
    has_equal: bool = False
    """Whether any free parameter is held equal."""


def sharing(fit: Fit, between: Axis) -> dict[str, Sharing]:
    """By block. A parameter that is fixed at one value everywhere neither differs nor is held equal."""
    count = fit.values.classes if between == "class" else fit.values.groups
    within = "group" if between == "class" else "class"
    # The crate's own table, in which groups are never shown as classes.
    places, slots = fit.values.table()[within].tolist(), fit.columns["free"].tolist()
    parameters: dict[tuple[object, ...], list[tuple[int, float | None]]] = {}
    for row, place, slot in zip(fit.parameter_rows, places, slots, strict=True):
        is_derived = slot < FIXED
        if not is_derived:
            key = (row["block"], row["item"] or row["factor"], row["factor"], row["category"], row["with"], place)
            parameters.setdefault(key, []).append((slot, row["value"] if slot == FIXED else None))

    blocks: dict[str, Sharing] = {}
    for (block, owner, *_), entries in parameters.items():
        found = blocks.setdefault(str(block), Sharing())
        if len(entries) < count or len(set(entries)) > 1:
            found.differing.append(str(owner))
        elif entries[0][0] != FIXED:
            found.has_equal = True
    return {block: Sharing(list(dict.fromkeys(own.differing)), own.has_equal) for block, own in blocks.items()}
