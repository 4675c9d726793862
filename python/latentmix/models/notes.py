"""What a reader must know of a parameter table in order not to misread it."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.models.table import Row

WEAK = 0.25
"""A marker is weak if its standardised loading is under this share of its factor's largest."""

_Factor = tuple[str | None, int, str]
"""A group, a class and a factor's name."""
_OF_RELATIONS = {
    "boundary": "A probability marked boundary is held at 0 or 1; differences and tests allow for its error.",
    "infinite": "Log odds marked infinite have no number: a class or category never occurs at some covariate's values.",
    "singular": (
        "An estimate marked singular is not identified. Among these rows a class has fewer than five, a category does "
        "not occur, or a covariate is constant or follows from the others; or else the first step is not identified."
    ),
}


def notes_on_errors(rows: Sequence[Row]) -> list[str]:
    """Why some rows have no standard error, where the row's own word does not say enough."""
    reasons, notes = [row.get("note") for row in rows], []
    if singular := reasons.count("singular"):
        notes.append(f"The information matrix is singular: the {singular} parameters so marked are not identified.")
    if "infinite" in reasons:
        notes.append("Log odds marked infinite show only where the search stopped: their sign counts, not their size.")
    return notes


def notes_on_relation(rows: Sequence[Row]) -> list[str]:
    """Why some of a third step's estimates have no number or no error."""
    reasons = {row["note"] for row in rows}
    return [note for reason, note in _OF_RELATIONS.items() if reason in reasons]


def marker_notes(rows: Sequence[Row]) -> list[str]:
    """A note for each factor whose unit is set by an item that is weak, or keyed against most of the others."""
    standardized: dict[_Factor, dict[str, float]] = {}
    fixed: dict[_Factor, list[Row]] = {}
    for row in rows:
        owner = (row.get("group"), row["class"], row["factor"])
        if row["block"] == "standardized_loadings":
            standardized.setdefault(owner, {})[row["item"]] = row["value"] or 0.0
        elif row["block"] == "loadings" and row["note"] == "fixed" and row["value"] != 0:
            fixed.setdefault(owner, []).append(row)
    notes: dict[str, str] = {}
    for owner, (marker, *others) in fixed.items():
        # Several fixed loadings, as in a growth curve, set the unit together.
        if others or marker["value"] != 1 or owner not in standardized:
            continue
        item, factor, loadings = marker["item"], marker["factor"], standardized[owner]
        if abs(loadings[item]) < WEAK * max(map(abs, loadings.values())):
            notes[factor] = (
                f"Item {item!r} sets the unit of factor {factor!r} but hardly loads on it, so that factor's raw "
                "estimates and scores are unstable. Read the standardised estimates, or list a stronger item first."
            )
        elif loadings[item] < 0:
            notes[factor] = (
                f"Item {item!r} is keyed against most items of factor {factor!r}. Raw estimates and scores follow "
                "that item, and standardised estimates follow the majority."
            )
    return list(notes.values())
