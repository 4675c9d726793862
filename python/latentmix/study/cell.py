"""One cell of a design, checked and ready: a pure function from a replication's number to its results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from latentmix.errors import DesignError, LatentmixError, ModelError
from latentmix.models.fit import Fit
from latentmix.models.model import Sample
from latentmix.study import grid
from latentmix.study.analysis import Analysis, Outcome
from latentmix.study.categorical import CategoricalGenerator
from latentmix.study.continuous import FactorGenerator
from latentmix.study.generators import Generator
from latentmix.study.metrics import assess
from latentmix.study.model_analysis import ModelAnalysis
from latentmix.study.ordinal import OrdinalGenerator
from latentmix.study.procedure_analysis import ProcedureAnalysis
from latentmix.study.replication import Metrics, Replication
from latentmix.study.settings import by_model

if TYPE_CHECKING:
    from latentmix.study.design import Design

Result = tuple[int, str, str | None, str, float, str | None]
"""Replication, analysis, criterion, metric, value, error."""

GENERATORS: dict[str, type[Generator]] = {
    "lca": CategoricalGenerator,
    "gom": CategoricalGenerator,
    "fmm": FactorGenerator,
    "ordinal": OrdinalGenerator,
}
KINDS: dict[str, type[Analysis]] = dict.fromkeys(("lca", "lpa", "gom", "efa", "cfa", "fmm"), ModelAnalysis)
KINDS["explore"] = ProcedureAnalysis


class Stopped(BaseException):
    """The study is being stopped. It passes the handlers that record a failed analysis."""


def _reason(error: Exception) -> str:
    """Why a replication failed. Running out of memory is the machine's failure, and must not be stored as its."""
    if isinstance(error, MemoryError):
        raise error
    return str(error) if isinstance(error, LatentmixError) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True, eq=False)
class Cell:
    levels: grid.Levels
    settings: Mapping[str, Any]
    generator: Generator | Callable[..., Any]
    analyses: Mapping[str, Analysis | Callable[..., Any]]
    metrics: list[Callable[..., Any]]
    stream: str
    """A digest of the seed and of what is generated: adding cells, levels or analyses moves no random number."""

    @classmethod
    def of(cls, design: Design, levels: grid.Levels) -> Cell:
        known = grid.settings(design.factors, levels)

        def section(kinds: Any, given: Any, key: str) -> Any:
            return given if callable(given) else by_model(kinds, grid.resolved(given, known, key), key)

        try:
            generator = section(GENERATORS, design.generator, "generator")
            analyses = {name: section(KINDS, given, f"analyses.{name}") for name, given in design.analyses.items()}
            for name, analysis in analyses.items():
                try:
                    if isinstance(analysis, Analysis):
                        analysis.check(generator if isinstance(generator, Generator) else None)
                except ModelError as error:
                    raise DesignError(f"analyses.{name}: {error}") from None
        except (DesignError, RecursionError) as error:
            cell = ", ".join(f"{name}={level}" for name, level in levels.items())
            raise DesignError(f"{str(error).rstrip('.')}{f' (in the cell {cell})' if cell else ''}.") from None
        content = (
            generator.model_dump(mode="json", exclude_defaults=True) if isinstance(generator, Generator) else levels
        )
        return cls(levels, known, generator, analyses, design.metrics, grid.digest([design.seed, content]))

    def draw(self, number: int) -> Replication:
        """The data of replication `number`, from 1."""
        seed, analysis_seed = (int(grid.digest([self.stream, number, purpose]), 16) for purpose in ("data", "analysis"))
        own = self.generator
        try:
            drawn = own.draw(seed) if isinstance(own, Generator) else own(self.settings, np.random.default_rng(seed))
            if isinstance(drawn, Sample):
                return Replication(self.settings, number, analysis_seed, drawn.data, drawn.classes, drawn.truth)
            data, labels = drawn if isinstance(drawn, tuple) else (drawn, None)
            if data is None:
                raise DesignError("It returned no data.")
            classes = None if labels is None else np.unique(labels, return_inverse=True)[1]
        except Exception as error:
            raise DesignError(f"The generator failed. {_reason(error)}") from error
        return Replication(self.settings, number, analysis_seed, data, classes)

    def run(self, number: int) -> list[Result]:
        """Every analysis of one replication. One that fails is a row that says why; the data are never redrawn."""
        try:
            replication = self.draw(number)
        except DesignError as error:
            return [(number, name, None, "failed", 1.0, str(error)) for name in self.analyses]
        results: list[Result] = []
        for name, analysis in self.analyses.items():
            try:
                results += [
                    (number, name, criterion, str(metric), float(value), None)
                    for criterion, fit, metrics in self._outcomes(analysis, replication)
                    for metric, value in self._with_own(metrics, fit, replication).items()
                    if value is not None and math.isfinite(value)
                ]
                results.append((number, name, None, "failed", 0.0, None))
            except Exception as error:
                results.append((number, name, None, "failed", 1.0, _reason(error)))
        return results

    def _outcomes(self, analysis: Analysis | Callable[..., Any], replication: Replication) -> Iterator[Outcome]:
        if isinstance(analysis, Analysis):
            yield from analysis.run(replication, self.generator if isinstance(self.generator, Generator) else None)
        elif isinstance(result := analysis(replication), Fit):
            true = replication.true_classes
            selected: Metrics = {"classes_retained": result.classes}
            yield (
                None,
                result,
                selected | ({"msa": result.classes == true} if true else {}) | assess(result, replication),
            )
        elif isinstance(result, Mapping):
            yield None, None, dict(result)
        else:
            raise DesignError(f"An analysis returns one fit or a mapping of numbers, not a {type(result).__name__}.")

    def _with_own(self, metrics: Metrics, fit: Fit | None, replication: Replication) -> Metrics:
        for metric in self.metrics if fit else ():
            if not isinstance(value := metric(fit, replication), Mapping):
                if not (name := getattr(metric, "__name__", "")).isidentifier():
                    raise DesignError("A metric without a name, such as a lambda, returns a mapping of numbers.")
                value = {name: value}
            metrics = metrics | dict(value)
        if "failed" in metrics:
            raise DesignError("The metric 'failed' is the study's own; choose another name.")
        return metrics
