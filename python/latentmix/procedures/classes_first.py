"""The second stage of the procedures that find classes first: a structure in each class, and one model of them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from latentmix.data import MISSING, Dataset, Variable
from latentmix.errors import DataError, EstimationError
from latentmix.models.factor import confirmatory, with_zero_intercepts
from latentmix.models.fit import Fit
from latentmix.models.request import Asked, Mixture
from latentmix.models.structure import Structure
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.workbench import Step, Workbench


def within_classes(
    name: str, bench: Workbench, classes: Step, factors: Callable[[Workbench, int], Step], *, invariance: str
) -> Exploration:
    """Assign each row to its likeliest class, find the `factors` of each, and fit the classes as known groups.

    The groups have the given `invariance` if they all have one structure.
    """
    mixture, steps, items = classes.choice.fit, [classes], bench.without_covariates()
    assigned = mixture.prediction.classes
    for index in range(mixture.classes):
        own = items if mixture.classes == 1 else items.on((mixture, index), partial(items.data.take, assigned == index))
        try:
            steps.append(factors(own, index + 1))
        except (DataError, EstimationError) as error:
            note = f"Class {index + 1} has {len(own.data)} rows, and no factors can be fitted to them. {error}"
            return Exploration(name, bench.criterion, bench.data, tuple(steps), None, (note,))

    structures = [step.choice.fit.structures[0] for step in steps[1:]]
    grouped = bench.on((mixture, "groups"), lambda: _grouped(items.data, mixture))
    request = replace(_multi_group(grouped, structures, mixture, invariance), kinds=bench.kinds).request(1)
    steps.append(grouped.step("Multi-group CFA of the assigned classes", grouped.fit([request], starts=None)))
    return Exploration(name, bench.criterion, bench.data, tuple(steps), steps[-1].choice.fit)


def _multi_group(bench: Workbench, structures: list[Structure], mixture: Fit, invariance: str) -> Mixture:
    data, labels = bench.data, bench.data.schema.group_labels
    if not all(structure.alike(structures[0]) for structure in structures):
        return confirmatory(data, structures, Asked(invariance="configural"))
    model = confirmatory(data, structures[:1], Asked(invariance=invariance if labels else None))
    if bench.zero_intercepts:
        model = with_zero_intercepts(model, data, zero_group=labels[_nearest_zero(data, mixture)] if labels else None)
    return model


def _grouped(data: Dataset, mixture: Fit) -> Dataset:
    """The data with each row's likeliest class as its group."""
    if mixture.classes == 1:
        return data
    assigned = mixture.prediction.classes
    group = Variable("class", tuple(str(index + 1) for index in range(mixture.classes)))
    return replace(
        data,
        schema=replace(data.schema, group=group),
        groups=np.where(assigned < 0, MISSING, assigned).astype(np.uint8),
    )


def _nearest_zero(data: Dataset, mixture: Fit) -> int:
    """The class that the mixture holds at zero or, if it holds none there, whose answers lie nearest."""
    if mixture.has_factors:
        return mixture.zero_class
    return int(
        np.argmin([np.square(np.nanmean(data.values[data.groups == k], axis=0)).sum() for k in range(mixture.classes)])
    )
