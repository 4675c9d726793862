"""Each class's answers to polytomous items, as stacked bars."""

from __future__ import annotations

from math import ceil

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from latentmix.data import Variable
from latentmix.data.dataset import Floats
from latentmix.models.fit import Fit
from latentmix.report.document import Picture
from latentmix.report.labels import Labels
from latentmix.report.plots.canvas import add_legend, grid, label, name
from latentmix.report.plots.profiles import by_item, drawn_names, values

MAX_BARS = 50


def _probabilities(fit: Fit, items: tuple[Variable, ...]) -> list[Floats]:
    """(categories, components) for each of these first categorical items."""
    if fit.schema.ordinal:
        return [own.T for own in fit.values.category_probabilities()[: len(items)]]
    found = by_item(fit, "item_probabilities")
    return [np.array([values(found[item.name, answer]) for answer in item.categories or ()]) for item in items]


def _stacked(fit: Fit, items: tuple[Variable, ...]) -> Figure:
    labels = Labels.of(fit.schema)
    components, titles = drawn_names(fit), [label(labels.variable(item.name)) for item in items]
    kept = _probabilities(fit, items)
    most, columns = max(map(len, kept)), ceil(len(components) / ceil(len(components) / 4))
    shares = np.zeros((len(kept), most, fit.components))
    for j, item in enumerate(kept):
        shares[j, : len(item)] = item
    # Cividis rises in lightness, so its order survives greyscale.
    colours, starts = colormaps["cividis"](np.linspace(0, 1, most)), shares.cumsum(axis=1) - shares
    figure, axes = grid(len(components), columns, 0.8 + 0.2 * len(kept))
    for k, (own, title) in enumerate(zip(axes, components, strict=True)):
        for v, colour in enumerate(colours):
            own.barh(range(len(kept)), shares[:, v, k], left=starts[:, v, k], color=colour, edgecolor="white", lw=0.4)
        own.set_yticks(range(len(kept)), titles if k % columns == 0 else [""] * len(titles))
        own.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        own.set(xlim=(0, 1), ylim=(len(kept) - 0.5, -0.5))
        name(own, label(title), "Probability")
    same = len({item.categories for item in items}) == 1
    names = (items[0].categories or ()) if same else [f"answer {v + 1}" for v in range(most)]
    add_legend(figure, [Patch(color=colour) for colour in colours], names)
    return figure


def categories(fit: Fit) -> Picture:
    items = fit.schema.categorical
    note = "Answers are stacked in their order."
    if len(items) > MAX_BARS:
        note += f" The first {MAX_BARS} items are shown."
    return Picture("categories", "Probabilities of every answer", lambda: _stacked(fit, items[:MAX_BARS]), note)
