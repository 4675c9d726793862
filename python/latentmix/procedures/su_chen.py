"""Su and Chen's three procedures."""

from __future__ import annotations

from latentmix.errors import ModelError
from latentmix.models.kinds import advice_on_default
from latentmix.procedures.classes_first import within_classes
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
    classes = bench.step("Classes, with one factor", bench.fmms([bench.one_factor]))
    return within_classes("2", bench, classes, _factors_in_class, invariance="strong")


def profiles_first(bench: Workbench) -> Exploration:
    """The variant of Procedure 2 that the paper proposes: latent profiles pick the classes.

    They share one full covariance matrix, or else every factor would be mistaken for further classes.
    """
    if bench.kinds:
        raise ModelError(
            f"Procedure 2-lpa needs continuous items, since they must covary.{advice_on_default(bench.data)}"
        )
    classes = bench.step("Classes, by latent profiles", bench.profiles())
    return within_classes("2-lpa", bench, classes, _factors_in_class, invariance="strong")


def _factors_in_class(bench: Workbench, number: int) -> Step:
    return bench.step(f"Factors in class {number}, by EFA", bench.efas())
