"""How each class answers each item."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from latentmix.data import Variable
from latentmix.data.dataset import Floats
from latentmix.models.answers import expected_moments
from latentmix.models.fit import Fit
from latentmix.models.table import Row
from latentmix.report.components import component_of, group_of
from latentmix.report.document import Picture
from latentmix.report.labels import Labels, plotted_categories
from latentmix.report.plots.lines import Panel, Point, line_figure
from latentmix.report.sharing import sharing

PANEL_POSITIONS = 40
MAX_POSITIONS = 240
SMALL_POSITIONS = 6
"""What a panel holds where three stand side by side."""
MAX_ITEM_PANELS = 24
MAX_LINES = 6
"""More classes than this get a panel each."""
UNLIKE_SCALES = 3
"""Above this ratio of standard deviations, items cannot share an axis in their own units."""

Slot = tuple[str, list[Row]]
"""A position's label, and each class's estimate there."""


def _with_share(name: str, share: float) -> str:
    return f"{name} ({share:.1%})" if share < 0.01 else f"{name} ({share:.0%})"


def class_names(fit: Fit) -> list[str]:
    return [_with_share(name, share) for name, share in zip(fit.class_names, fit.class_proportions, strict=True)]


def _shares_in_groups(fit: Fit) -> list[Row]:
    return [row for row in fit.parameter_rows if row["block"] == "class_proportions"]


def component_names(fit: Fit) -> list[str]:
    """A name for each class of each group, with its share of that group."""
    if fit.components == fit.classes:
        return class_names(fit)
    if fit.classes == 1:
        return [_with_share(*own) for own in zip(fit.schema.group_labels, fit.values.group_proportions, strict=True)]
    return [_with_share(component_of(fit, row), row["value"]) for row in _shares_in_groups(fit)]


def drawn_names(fit: Fit) -> list[str]:
    """The components that a figure of the items tells apart. They are the first, so a prefix of any array holds them.

    Where the groups share every parameter of the items, each class is drawn once.
    """
    blocks = sharing(fit, "group") if fit.values.groups > 1 and fit.values.classes > 1 else None
    if blocks is None or any(found.differing for block, found in blocks.items() if not block.startswith("class_")):
        return component_names(fit)
    # The means that covariates imply follow each group's own covariates.
    has_effects = any(block.endswith("coefficients") and not block.startswith("class_") for block in blocks)
    return component_names(fit) if has_effects else class_names(fit)


def is_polytomous(items: Sequence[Variable]) -> bool:
    return any(len(item.categories or ()) > 2 for item in items)


def by_item(fit: Fit, block: str) -> dict[tuple[str, str | None], list[Row]]:
    """Each class's row, by item and category."""
    found: dict[tuple[str, str | None], list[Row]] = {}
    for row in fit.estimates["rows"]:
        if row["block"] == block:
            found.setdefault((row["item"], row["category"]), []).append(row)
    return found


def values(rows: list[Row]) -> np.ndarray:
    return np.array([row["value"] for row in rows], float)


def _telling(items: list[list[Slot]], most: int) -> list[list[Slot]]:
    """In their own order, the items that differ most between classes, as far as `most` positions hold them."""
    ranked = sorted(range(len(items)), key=lambda j: -max(np.ptp(values(rows)) for _, rows in items[j]))
    count = max(1, int((np.cumsum([len(items[j]) for j in ranked]) <= most).sum()))
    return [items[j] for j in sorted(ranked[:count])]


def _panels(fit: Fit, items: list[list[Slot]], blank: Panel, room: int) -> list[Panel]:
    """Panels of up to `room` positions. Lines join items with one position each, or else an item's categories."""
    kept = _telling(items, MAX_POSITIONS)
    apart = any(len(item) > 1 for item in kept)
    slots = [(text, rows, j if apart else 0) for j, item in enumerate(kept) for text, rows in item]
    length, names, panels = ceil(len(slots) / ceil(len(slots) / room)), drawn_names(fit), []
    for start in range(0, len(slots), length):
        part = slots[start : start + length]
        title = (
            f"The {len(kept)} of {len(items)} items that differ most" if len(kept) < len(items) and not start else ""
        )
        panels.append(replace(blank, ticks=[text for text, _, _ in part], series={}, title=blank.title or title))
        for position, (_, rows, run) in enumerate(part):
            for own, row in zip(names, rows, strict=False):
                panels[-1].add(own, Point(position, row["value"], row.get("lower"), row.get("upper"), run))
    return panels


def _probabilities(fit: Fit, room: int) -> list[Panel]:
    """Where panels are small, each item has its own."""
    found, items = by_item(fit, "item_probabilities"), fit.schema.nominal
    blank, title = Panel((), y="Probability", limits=(-0.03, 1.03)), Labels.of(fit.schema).variable
    if room == SMALL_POSITIONS:
        each = {title(item.name): [(own, found[item.name, own]) for own in item.categories or ()] for item in items}
        return [_panels(fit, [own], replace(blank, title=name), len(own))[0] for name, own in each.items()]
    shown = [plotted_categories(item) for item in items]
    same = len(set(shown)) == 1 and len(shown[0]) == 1
    slots = [
        [(title(item.name) + ("" if same else f": {answer}"), found[item.name, answer]) for answer in answers]
        for item, answers in zip(items, shown, strict=True)
    ]
    if same:
        blank = replace(blank, y=f"Probability of “{shown[0][0]}”")
    return _panels(fit, slots, blank, room)


def _moments(fit: Fit) -> tuple[list[str], Floats, Floats, Floats]:
    """The items that have means; those means, (components, items); and each item's overall mean and deviation."""
    moments, shares = expected_moments(fit), fit.component_shares
    implied, variances = (np.column_stack(columns) for columns in zip(*moments.values(), strict=True))
    centres = shares @ implied
    return list(moments), implied, centres, np.sqrt(shares @ (variances + (implied - centres) ** 2))


def standardised_means(fit: Fit) -> tuple[list[str], Floats]:
    """The items, and (classes, items): their means in standard deviations of the whole sample, over any groups."""
    names, implied, centres, spreads = _moments(fit)
    shares = fit.component_shares.reshape(-1, fit.classes, 1)
    by_class = (implied.reshape(-1, fit.classes, len(names)) * shares).sum(axis=0) / shares.sum(axis=0)
    return names, (by_class - centres) / spreads


def _means(fit: Fit, room: int) -> list[Panel]:
    names, implied, centres, spreads = _moments(fit)
    keys = [(name, None) for name in names]
    if estimated := by_item(fit, "means"):
        means = [estimated[key] for key in keys]
    else:
        means = [[{"value": value} for value in column] for column in implied.T]
    unlike = max(spreads.max(), np.ptp(centres) / UNLIKE_SCALES) > UNLIKE_SCALES * spreads.min()
    if unlike:
        ends = ("value", "lower", "upper")
        means = [
            [{end: (row[end] - centre) / spread for end in ends if row.get(end) is not None} for row in rows]
            for rows, centre, spread in zip(means, centres, spreads, strict=True)
        ]
    title = Labels.of(fit.schema).variable
    slots = [[(title(item), rows)] for (item, _), rows in zip(keys, means, strict=True)]
    return _panels(fit, slots, Panel((), y="Standardised mean", level=0) if unlike else _own_scale(fit), room)


def _own_scale(fit: Fit) -> Panel:
    """The axis of means. That of ordinal items shows their whole scale."""
    if not fit.kinds:
        return Panel((), y="Mean")
    if fit.schema.continuous:
        return Panel((), y="Expected answer")
    scores = [score for item in fit.schema.ordinal for score in item.scores or ()]
    margin = 0.03 * (max(scores) - min(scores))
    return Panel((), y="Expected answer", limits=(min(scores) - margin, max(scores) + margin))


def _by_group(fit: Fit, panel: Panel) -> list[Panel]:
    """A panel for each group, in all of which a class looks the same."""
    series, panels = iter(panel.series.values()), []
    for row in _shares_in_groups(fit)[:: fit.classes]:
        title = ". ".join(filter(None, (group_of(fit, row), panel.title)))
        panels.append(replace(panel, series={name: next(series) for name in fit.class_names}, title=title))
    return panels


def _draw(fit: Fit) -> Figure:
    items, by_group = fit.schema.nominal, len(drawn_names(fit)) > fit.classes > 1
    crowded = (fit.classes if by_group else len(drawn_names(fit))) > MAX_LINES
    small = any(len(plotted_categories(item)) > 1 for item in items) and len(items) <= MAX_ITEM_PANELS
    room = MAX_POSITIONS if crowded else SMALL_POSITIONS if small else PANEL_POSITIONS
    panels = (_probabilities(fit, room) if items else []) + (_means(fit, room) if items != fit.schema.items else [])
    if by_group and not crowded:
        return line_figure(
            [own for panel in panels for own in _by_group(fit, panel)], min(fit.values.groups, 3) if small else 1
        )
    if not crowded:
        return line_figure(panels, min(3, len(panels)) if small else 1)
    apart = [
        replace(panel, series={"": points}, title=". ".join(filter(None, (name, panel.title))))
        for panel in panels
        for name, points in panel.series.items()
    ]
    longest = max(len(panel.ticks) for panel in panels)
    return line_figure(apart, 3 if longest <= 10 else 2 if longest <= 20 else 1, shared=len(panels) == 1)


def profiles(fit: Fit) -> Picture:
    nominal = len(fit.schema.nominal)
    shown = (
        "means" if not nominal else "probabilities" if nominal == len(fit.schema.items) else "probabilities and means"
    )
    unit = "profile" if fit.has_grades else "group" if fit.values.groups > fit.values.classes == 1 else "class"
    note = "Bars are 95% intervals, where an estimate has one."
    if fit.has_factors or fit.kinds:
        note = "Item means that the model implies."
    if len(drawn_names(fit)) < fit.components:
        note += " The groups have the same estimates, and the percentages are of all groups together."
    return Picture("profiles", f"Item {shown} by {unit}", lambda: _draw(fit), note)
