"""Item curves and information curves along each factor."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentmix.models.answers import Curves, ItemCurve, curves
from latentmix.models.fit import Fit
from latentmix.report.document import Picture
from latentmix.report.labels import Labels
from latentmix.report.plots.canvas import FONT, INK, WIDTH, add_legend, grid, label, name, style
from latentmix.report.plots.profiles import component_names

MAX_PANELS = 36
MAX_NAMED_ITEMS = 7
"""More items than there are colours are drawn in grey."""
DASHES = ("-", "--", ":", "-.")
_THETA = "θ is the factor in standard deviations from its overall mean, with any other factors at their means."

Drawn = list[tuple[Curves, ItemCurve]]
"""One item's curves, each with the set that it belongs to."""


def _columns(panels: int, most: int) -> int:
    return ceil(panels / ceil(panels / most))


def _main_factor(fit: Fit, found: list[Curves]) -> dict[str, str]:
    """For each item, the factor that it tells most about."""
    peaks = [(curve.information.max(), curve.item.name, own.factor) for own in found for curve in own.items]
    main = {item: factor for _, item, factor in sorted(peaks)}
    return {item: main[item] for item in fit.item_names if item in main}


def _what_is_shown(drawn: Drawn) -> str:
    own, curve = drawn[0]
    return "Probability" if own.component is None and curve.probabilities is not None else "Expected answer"


def _draw_item(axes: Axes, drawn: Drawn, colours: np.ndarray) -> None:
    """One population's chance of each answer; or the expected answer, of each class where they differ."""
    for own, curve in drawn:
        component = own.component
        if component is None and curve.probabilities is not None:
            for probabilities, colour in zip(curve.probabilities, colours, strict=False):
                axes.plot(own.thetas, probabilities, color=colour, linewidth=1.3)
            axes.set(ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        else:
            colour = INK if component is None else style(component)["color"]
            axes.plot(own.thetas, curve.expected, color=colour, linestyle=DASHES[(component or 0) % len(DASHES)])


def _item_curves(fit: Fit) -> Figure:
    found, labels = curves(fit), Labels.of(fit.schema)
    panels: dict[str, Drawn] = {
        item: [(own, curve) for own in found for curve in own.items if own.factor == factor and curve.item.name == item]
        for item, factor in list(_main_factor(fit, found).items())[:MAX_PANELS]
    }
    differ = any(own.component is not None for own in found)
    columns = _columns(len(panels), 4 if len(panels) <= 16 else 5)
    figure, axes = grid(len(panels), columns, 1.75, min(WIDTH, 1 + 2 * columns))
    items = [drawn[0][1].item for drawn in panels.values()]
    most = max(len(item.categories or ()) for item in items)
    # Viridis rises in lightness, so its order survives greyscale. Its last yellows are lost on white.
    colours = colormaps["viridis"](np.linspace(0, 0.88, most))
    shown = [_what_is_shown(drawn) for drawn in panels.values()]
    for place, (own, (item, drawn)) in enumerate(zip(axes, panels.items(), strict=True)):
        _draw_item(own, drawn, colours)
        repeats_neighbour = place % columns > 0 and shown[place] == shown[place - 1]
        own.set_xticks([-4, -2, 0, 2, 4])
        name(
            own,
            label(labels.variable(item), 40, 20),
            f"θ ({label(drawn[0][0].factor, 14)})",
            "" if repeats_neighbour else shown[place],
        )
    if differ:
        looks = [{"color": style(k)["color"], "linestyle": DASHES[k % len(DASHES)]} for k in range(fit.components)]
        add_legend(figure, [Line2D([], [], **look) for look in looks], component_names(fit))
    elif most:
        scales = {item.categories for item in items if item.categories}
        answers = next(iter(scales)) if len(scales) == 1 else [f"answer {v + 1}" for v in range(most)]
        add_legend(figure, [Line2D([], [], color=colour) for colour in colours], answers)
    return figure


def item_curves(fit: Fit) -> Picture:
    note = f"The chance of each answer; or the expected answer, for counts and where classes differ. {_THETA}"
    if len(fit.schema.items) > MAX_PANELS:
        note += f" The first {MAX_PANELS} items are shown."
    return Picture("items", "Item curves", lambda: _item_curves(fit), note)


def _draw_information(axes: Axes, own: Curves, labels: Labels) -> None:
    are_named = len(own.items) <= MAX_NAMED_ITEMS
    axes.plot(own.thetas, own.information, color=INK, linewidth=2, label="All items")
    for place, curve in enumerate(own.items):
        look = {"color": style(place)["color"], "linestyle": DASHES[place % len(DASHES)]}
        axes.plot(own.thetas, curve.information, linewidth=1, **(look if are_named else {"color": "#999999"}))
    axes.set_ylim(bottom=0)
    titles = [label(labels.variable(curve.item.name), 20) for curve in own.items]
    names = ["All items", *(titles if are_named else ["Each"])]
    axes.legend(
        axes.lines[: len(names)], names, frameon=False, fontsize=FONT - 1.5, loc="upper left", bbox_to_anchor=(1, 1)
    )


def _information(fit: Fit) -> Figure:
    found, components = curves(fit)[:MAX_PANELS], component_names(fit)
    columns = _columns(len(found), 2)
    figure, panels = grid(len(found), columns, 2.8 if len(found) == 1 else 2.1, min(WIDTH, 1.5 + 3.5 * columns))
    for axes, own in zip(panels, found, strict=True):
        _draw_information(axes, own, Labels.of(fit.schema))
        title = own.factor if own.component is None else f"{own.factor}: {components[own.component]}"
        name(axes, label(title), "θ", "Information")
    return figure


def information(fit: Fit) -> Picture:
    note = f"The error of measurement is 1/√information. {_THETA}"
    return Picture("information", "Information curves", lambda: _information(fit), note)
