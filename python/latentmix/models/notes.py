"""What a reader must know of a parameter table in order not to misread it."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.models.table import Row

WEAK = 0.25
"""A marker is weak if its standardised loading is under this share of its factor's largest."""


def notes_on_errors(rows: Sequence[Row]) -> list[str]:
    """Why some rows have no standard error, where the row's own word does not say enough."""
    reasons, notes = [row.get("note") for row in rows], []
    if singular := reasons.count("singular"):
        notes.append(f"The information matrix is singular: the {singular} parameters so marked are not identified.")
    if "infinite" in reasons:
        notes.append("Log odds marked infinite show only where the search stopped: their sign counts, not their size.")
    return notes


def marker_notes(rows: Sequence[Row]) -> list[str]:
    """A note for each factor whose unit is set by an item that is weak, or keyed against most of the others."""
    standardized: dict[tuple[int, str], dict[str, float]] = {}
    for row in rows:
        if row["block"] == "standardized_loadings":
            standardized.setdefault((row["class"], row["factor"]), {})[row["item"]] = row["value"]
    notes: dict[str, str] = {}
    for marker in (row for row in rows if row["block"] == "loadings" and row["value"] == 1):
        item, factor, loadings = marker["item"], marker["factor"], standardized[marker["class"], marker["factor"]]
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
