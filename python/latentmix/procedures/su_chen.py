"""Su and Chen's three procedures."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from latentmix.data import MISSING, Dataset, Variable
from latentmix.errors import DataError, EstimationError
from latentmix.models.factor import confirmatory, with_zero_intercepts
from latentmix.models.fit import Fit
from latentmix.models.request import Asked, Request
from latentmix.models.structure import Structure
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.workbench import Step, Workbench


def structure_first(bench: Workbench) -> Exploration:
    """Procedure 1: EFA picks the structure, and factor mixtures on it pick the classes."""
    factors = bench.step("Factors, by EFA", bench.efas())
    classes = bench.step("Classes, on that structure", bench.fmms(factors.choice.fit.structures))
    return Exploration("1", bench.criterion, bench.data, (factors, classes), classes.choice.fit)


def simultaneous(bench: Workbench) -> Exploration:
    """Procedure 3: every EFA's structure with every number of classes."""
    efas = bench.step("Structures, by EFA", bench.efas())
    both = bench.step("Structures and classes together", bench.fmms(bench.structures(efas.fits)))
    return Exploration("3", bench.criterion, bench.data, (efas, both), both.choice.fit)


def classes_first(bench: Workbench) -> Exploration:
    """Procedure 2: one-factor mixtures pick the classes, and EFA within each picks its structure."""
    single = Structure.numbered([range(len(bench.items))], bench.items)
    return _within_classes("2", bench, bench.step("Classes, with one factor", bench.fmms([single])))


def profiles_first(bench: Workbench) -> Exploration:
    """The variant of Procedure 2 that the paper proposes: latent profiles pick the classes.

    They share one full covariance matrix, or else every factor would be mistaken for further classes.
    """
    return _within_classes("2-lpa", bench, bench.step("Classes, by latent profiles", bench.profiles()))


def _within_classes(name: str, bench: Workbench, classes: Step) -> Exploration:
    mixture, steps = classes.choice.fit, [classes]
    assigned = mixture.prediction.classes
    for index in range(mixture.classes):
        own = bench if mixture.classes == 1 else bench.on((mixture, index), partial(bench.data.take, assigned == index))
        try:
            steps.append(own.step(f"Factors in class {index + 1}, by EFA", own.efas()))
        except (DataError, EstimationError) as error:
            note = f"Class {index + 1} has {len(own.data)} rows, and no EFA can be fitted to them. {error}"
            return Exploration(name, bench.criterion, bench.data, tuple(steps), None, (note,))

    structures = [step.choice.fit.structures[0] for step in steps[1:]]
    grouped = bench.on((mixture, "groups"), lambda: _grouped(bench.data, mixture))
    request = _multi_group(grouped, structures, mixture)
    steps.append(grouped.step("Multi-group CFA of the assigned classes", grouped.fit([request], starts=None)))
    return Exploration(name, bench.criterion, bench.data, tuple(steps), steps[-1].choice.fit)


def _multi_group(bench: Workbench, structures: list[Structure], mixture: Fit) -> Request:
    """A strongly invariant CFA if all the classes have one structure, and otherwise a configural one."""
    data, labels = bench.data, bench.data.schema.group_labels
    if not all(structure.alike(structures[0]) for structure in structures):
        return confirmatory(data, structures, Asked(invariance="configural")).request(1)
    model = confirmatory(data, structures[:1], Asked(invariance="strong" if labels else None))
    if bench.zero_intercepts:
        model = with_zero_intercepts(model, data, zero_group=labels[_nearest_zero(data, mixture)] if labels else None)
    return model.request(1)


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
