"""Class probabilities over the covariates, and outcomes by class, with their intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentmix.data import Variable
from latentmix.errors import EstimationError, ModelError
from latentmix.models.estimates import effects_of, has_effects
from latentmix.models.fit import Fit
from latentmix.models.regression import Classes, Effects
from latentmix.models.relations import Relation
from latentmix.models.table import Row
from latentmix.report.document import Picture, capital, joined
from latentmix.report.labels import Labels, group_name, is_binary, plotted_categories
from latentmix.report.plots.canvas import FONT, WIDTH, add_legend, grid, label, name, style
from latentmix.report.plots.lines import LETTER, set_ticks
from latentmix.report.relations import METHODS, shown_rows

_OVER_COVARIATES = "Class probabilities over the covariates"


@dataclass(frozen=True)
class _Panel:
    """Rows of `class`, `at`, `value`, `lower` and `upper`."""

    rows: Sequence[Row]
    title: str
    x: str
    y: str
    ticks: Sequence[str] | None
    """The names of the places 0, 1, …, or `None` for an axis of numbers."""
    is_probability: bool = True


def _series(panel: _Panel, place: int) -> list[np.ndarray]:
    """One class's places, values and intervals, with NaN for what it lacks."""
    own = [row for row in panel.rows if row["class"] == place + 1]
    return [np.array([row[key] for row in own], dtype=float) for key in ("at", "value", "lower", "upper")]


def _draw_curves(axes: Axes, panel: _Panel, classes: int) -> None:
    for place in range(classes):
        at, values, lower, upper = _series(panel, place)
        axes.fill_between(at, lower, upper, color=style(place)["color"], alpha=0.16, linewidth=0)
        axes.plot(at, values, **style(place), linewidth=1.3, markersize=4, markevery=max(1, len(at) // 5))
    axes.margins(x=0.03)
    axes.locator_params(axis="x", nbins=5)


def _draw_points(axes: Axes, panel: _Panel, classes: int) -> None:
    share_places = len({row["at"] for row in panel.rows if row["class"] == 1}) > 1
    for place in range(classes):
        at, values, lower, upper = _series(panel, place)
        at += share_places * min(0.14, 0.7 / classes) * (place - (classes - 1) / 2)
        axes.vlines(at, lower, upper, color=style(place)["color"], linewidth=1.1)
        axes.plot(at, values, **style(place), linestyle="", markersize=5, clip_on=False)


def _figure(panels: Sequence[_Panel], classes: Classes, columns: int, *, has_legend: bool) -> Figure:
    width = min(WIDTH, 1.2 + 3 * columns)
    figure, all_axes = grid(len(panels), columns, 2.9 if len(panels) == 1 else 2.5, width)
    inches, count, further_height = width / columns - 0.45, len(classes.names), 0.0
    for position, (axes, panel) in enumerate(zip(all_axes, panels, strict=True)):
        if panel.ticks is None:
            _draw_curves(axes, panel, count)
        else:
            _draw_points(axes, panel, count)
            further_height = max(further_height, set_ticks(axes, panel.ticks, inches))
        if all(row["value"] is None for row in panel.rows):
            why = "A coefficient is infinite\nor not identified"
            axes.text(0.5, 0.5, why, transform=axes.transAxes, ha="center", va="center", fontsize=FONT)
        if panel.is_probability:
            axes.set_ylim(0, 1)
        axes.grid(axis="y", color="#e4e4e4", linewidth=0.6)
        repeats_y = position % columns > 0 and panel.y == panels[position - 1].y
        letters = int(inches / LETTER)
        name(
            axes,
            label(panel.title, 80, letters),
            label(panel.x, 80, letters),
            "" if repeats_y else label(panel.y, 90, 34),
        )
    figure.set_figheight(figure.get_figheight() + further_height * ceil(len(panels) / columns))
    if has_legend:
        add_legend(figure, [Line2D([], [], **style(place), linewidth=1.3) for place in range(count)], classes.names)
    return figure


def _by_group(rows: Sequence[Row], group: Variable | None) -> list[tuple[str, list[Row]]]:
    """Each group's name and rows."""
    if group is None:
        return [("", list(rows))]
    labels = dict.fromkeys(row["group"] for row in rows)
    return [(group_name(group, own), [row for row in rows if row["group"] == own]) for own in labels]


def _columns(panels: int, groups: int) -> int:
    """Up to three groups stand side by side; other panels fill their rows evenly."""
    return groups if 1 < groups <= 3 else ceil(panels / ceil(panels / 3))


def _covariate_figure(effects: Effects) -> Figure:
    panels, labels = [], Labels(effects.schema.covariates)
    for covariate in effects.covariates:
        for title, rows in _by_group(effects.probability_rows(covariate.name), effects.schema.group):
            values = list(dict.fromkeys(row["at"] for row in rows))
            has_levels = covariate.categories is not None or len(values) <= 2
            ticks = [own if isinstance(own, str) else f"{own:g}" for own in values] if has_levels else None
            places = {value: place if has_levels else value for place, value in enumerate(values)}
            shown = [row | {"at": places[row["at"]], "value": row["probability"]} for row in rows]
            panels.append(_Panel(shown, title, labels.variable(covariate.name), "Probability of class", ticks))
    return _figure(panels, effects.classes, _columns(len(panels), len(effects.regressions)), has_legend=True)


def _covariates(effects: Effects) -> Picture:
    note = "With 95% intervals."
    if len(effects.covariates) > 1:
        note += " In each panel the other covariates are at their means, and categorical ones at their shares."
    return Picture("covariates", _OVER_COVARIATES, lambda: _covariate_figure(effects), note)


def _outcome_panels(relation: Relation, outcome: Variable) -> list[_Panel]:
    categories, panels = outcome.categories or (), []
    adjusted = "adjusted " if relation.adjusted_for else ""
    for group, rows in _by_group(shown_rows(outcome, relation.rows), relation.schema.group):
        title = f"{outcome.title} ({group})" if group else outcome.title
        if len(categories) > 2:
            shown = [row | {"at": categories.index(row["category"])} for row in rows]
            panels.append(_Panel(shown, title, "", capital(f"{adjusted}probability"), categories))
        else:
            shown = [row | {"at": row["class"] - 1} for row in rows]
            what = f"probability of {plotted_categories(outcome)[0]}" if is_binary(outcome) else "mean"
            panels.append(_Panel(shown, title, "", capital(adjusted + what), relation.classes.names, bool(categories)))
    return panels


def _outcome_figure(relations: Sequence[Relation]) -> Figure:
    outcomes = [(relation, relation.outcome) for relation in relations if relation.outcome]
    panels = [panel for relation, outcome in outcomes for panel in _outcome_panels(relation, outcome)]
    if len(panels) == 1:
        # A lone panel's title would repeat the figure's.
        (panel,) = panels
        panels = [replace(panel, title="", y=f"{panel.title} ({panel.y[0].lower()}{panel.y[1:]})")]
    has_legend = any(len(outcome.categories or ()) > 2 for _, outcome in outcomes)
    columns = _columns(len(panels), ceil(len(panels) / len(outcomes)))
    return _figure(panels, relations[0].classes, columns, has_legend=has_legend)


def _outcomes(relations: Sequence[Relation]) -> Picture:
    first = relations[0]
    note = f"Three-step method with {METHODS[first.method]}, and 95% intervals."
    covariates = [covariate for relation in relations for covariate in relation.schema.covariates]
    if covariates:
        labels = Labels(covariates)
        note += f" Adjusted for {joined(list(dict.fromkeys(labels.variable(own.name) for own in covariates)))}."
    subject = first.outcome.title if first.outcome and len(relations) == 1 else "Outcomes"
    return Picture("outcomes", f"{subject} by class", lambda: _outcome_figure(relations), note)


def one_step_pictures(fit: Fit) -> list[Picture]:
    """That of the covariates which predict class in the fit itself, if any."""
    try:
        effects = effects_of(fit) if has_effects(fit) else None
    except ModelError:
        # Its tables say why it has no odds ratios.
        return []
    return [_covariates(effects)] if effects and "means" in effects.regressions[0] else []


def relation_pictures(relations: Sequence[Relation]) -> list[Picture]:
    """One for the covariates, and one for all outcomes."""
    estimated = [relation for relation in relations if not relation.error]
    pictures = [_covariates(relation.effects) for relation in estimated if not relation.is_outcome]
    outcomes = [relation for relation in estimated if relation.is_outcome]
    return pictures + ([_outcomes(outcomes)] if outcomes else [])


def third_step_pictures(fit: Fit) -> list[Picture]:
    """Those of `fit.three_step()`, which is not estimated until one of them is drawn."""

    def draw(of_outcomes: bool) -> Figure:
        relations = [relation for relation in fit.three_step() if relation.is_outcome == of_outcomes]
        if not (pictures := relation_pictures(relations)):
            raise EstimationError(f"There is nothing to plot. {relations[0].error}")
        return pictures[0].draw()

    pictures = []
    if fit.source is not None and fit.values.classes > 1:
        if fit.auxiliary is not None and fit.auxiliary.schema.covariates:
            pictures.append(Picture("covariates", _OVER_COVARIATES, lambda: draw(of_outcomes=False)))
        if fit.source.distal:
            pictures.append(Picture("outcomes", "Outcomes by class", lambda: draw(of_outcomes=True)))
    return pictures
