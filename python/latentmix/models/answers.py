"""What a model says of the answers themselves: each class's expected ones, and their curves along a factor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from latentmix.data import Variable
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError
from latentmix.models.bridge import in_sentences
from latentmix.models.table import Row

if TYPE_CHECKING:
    from latentmix.models.model import Model

THETAS = tuple(step / 10 for step in range(-40, 41))
"""Where curves are computed by default."""


def component_labels(model: Model, component: int | None) -> Row:
    """A component's `class` and any `group`, as the parameter table has them; null where it stands for all."""
    labels: Row = {"class": None} | ({"group": None} if model.schema.group else {})
    if component is None:
        return labels
    group, own = divmod(component, model.values.classes)
    labels["class"] = 1 + (group if model.groups_are_classes else own)
    return labels | ({"group": model.schema.group_labels[group]} if model.schema.group else {})


def expected_moments(model: Model) -> dict[str, tuple[Floats, Floats]]:
    """By item, each component's mean and variance on the item's own scale. Nominal items have none."""
    moments = {}
    if model.schema.ordinal:
        for item, probabilities in zip(model.schema.categorical, model.values.category_probabilities(), strict=True):
            if item.scores is not None:
                scores = np.array(item.scores)
                means = probabilities @ scores
                moments[item.name] = means, (probabilities * (scores - means[:, None]) ** 2).sum(axis=1)
    means, variances = model.values.item_moments()
    return moments | {item.name: (means[:, j], variances[:, j]) for j, item in enumerate(model.schema.continuous)}


def expected_rows(model: Model) -> list[Row]:
    moments = expected_moments(model)
    return [
        component_labels(model, component) | {"item": name, "value": float(means[component])}
        for component in range(model.components)
        for name, (means, _) in moments.items()
    ]


@dataclass(frozen=True)
class ItemCurve:
    item: Variable
    probabilities: Floats | None
    """(categories, points), for an ordinal item."""
    expected: Floats
    """(points,): the mean answer on the item's own scale."""
    information: Floats
    """(points,): Fisher's information about θ."""


@dataclass(frozen=True)
class Curves:
    """The curves of one factor's items, with the other factors and any covariates at their means."""

    factor: str
    component: int | None
    """`None` where all classes and groups have the same curves."""
    thetas: Floats
    """The factor's values, in standard deviations from its mean over all classes and groups."""
    scores: Floats
    """The same values in the factor's own unit, which is that of its scores."""
    items: tuple[ItemCurve, ...]

    @property
    def information(self) -> Floats:
        """(points,): that of all the items together."""
        return np.asarray(np.sum([curve.information for curve in self.items], axis=0))

    def agrees_with(self, other: Curves) -> bool:
        return len(self.items) == len(other.items) and all(
            own.item == theirs.item
            and np.allclose(own.expected, theirs.expected)
            and np.allclose(own.information, theirs.information)
            for own, theirs in zip(self.items, other.items, strict=True)
        )


def curves(model: Model, thetas: Sequence[float] = THETAS) -> list[Curves]:
    """For each factor that varies and has items: its curves in each component, or once if all agree."""
    if not model.has_item_curves:
        raise ModelError("Only a model with factors, and with ordinal items or counts, has item curves.")
    points, shares = _checked(thetas), model.component_shares
    means, deviations = model.values.factor_means(), model.values.factor_deviations()
    centres = shares @ means
    spreads = np.sqrt(shares @ (deviations**2 + (means - centres) ** 2))
    found: list[Curves] = []
    for factor in np.flatnonzero(spreads > 0).tolist():
        name, scores = model.factor_names[factor], centres[factor] + spreads[factor] * points
        each = [
            Curves(name, component, points, scores, items)
            for component in range(model.components)
            if (items := tuple(_item_curves(model, component, factor, scores, spreads[factor])))
        ]
        if len(each) == model.components and all(own.agrees_with(each[0]) for own in each):
            each = [Curves(name, None, points, scores, each[0].items)]
        found += each
    return found


def _checked(thetas: Sequence[float]) -> Floats:
    try:
        points = np.array(thetas, np.float64, ndmin=1)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if points.ndim != 1 or not len(points) or not np.isfinite(points).all():
        raise ModelError("thetas must be a list of numbers, such as [-2, 0, 2].")
    return points


def _item_curves(model: Model, component: int, factor: int, scores: Floats, spread: float) -> Iterator[ItemCurve]:
    """The curves of the items that tell something of the factor."""
    with in_sentences():
        found = model.values.item_curves(component, factor, scores.tolist())
    for j, item in enumerate(model.schema.items):
        information = found["information"][j] * spread**2
        if (information > 0).any():
            probabilities = None if item.scores is None else found["probabilities"][j]
            expected = found["expected"][j] if probabilities is None else np.array(item.scores) @ probabilities
            yield ItemCurve(item, probabilities, expected, information)


def probability_rows(model: Model, thetas: Sequence[float]) -> Iterator[Row]:
    for curve, point, row in _points(model, thetas):
        if curve.probabilities is not None:
            for category, probabilities in zip(curve.item.categories or (), curve.probabilities, strict=True):
                yield row | {"category": category, "probability": float(probabilities[point])}


def information_rows(model: Model, thetas: Sequence[float]) -> Iterator[Row]:
    for curve, point, row in _points(model, thetas):
        yield row | {"expected": float(curve.expected[point]), "information": float(curve.information[point])}


def _points(model: Model, thetas: Sequence[float]) -> Iterator[tuple[ItemCurve, int, Row]]:
    """Each point of each curve, with the labels of its row."""
    for own in curves(model, thetas):
        labels = component_labels(model, own.component) | {"factor": own.factor}
        for curve in own.items:
            for point, (theta, score) in enumerate(zip(own.thetas.tolist(), own.scores.tolist(), strict=True)):
                yield curve, point, labels | {"item": curve.item.name, "theta": theta, "score": score}


def total_information_rows(model: Model) -> list[Row]:
    """The information of each factor's items together, at whole standard deviations from its mean."""
    return [
        component_labels(model, own.component) | {"factor": own.factor, "theta": theta, "information": information}
        for own in curves(model, range(-3, 4))
        for theta, information in zip(own.thetas.tolist(), own.information.tolist(), strict=True)
    ]
