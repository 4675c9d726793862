"""One cell of a design, checked and ready: a pure function from a replication's number to its results."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentmix.errors import DesignError, LatentmixError, ModelError
from latentmix.models.fit import Fit
from latentmix.models.model import Sample
from latentmix.study import grid
from latentmix.study.analyses import KINDS, Analysis, Outcome
from latentmix.study.categorical import CategoricalGenerator
from latentmix.study.continuous import FactorGenerator
from latentmix.study.design import Design
from latentmix.study.generators import Generator
from latentmix.study.metrics import Match, health
from latentmix.study.replication import Replication
from latentmix.study.settings import by_model

Result = tuple[int, str, str | None, str, float, str | None]
"""Replication, analysis, criterion, metric, value, error."""

GENERATORS: dict[str, type[Generator]] = {
    "lca": CategoricalGenerator,
    "gom": CategoricalGenerator,
    "fmm": FactorGenerator,
}


class Stopped(BaseException):
    """The study is being stopped. It passes the handlers that record a failed analysis."""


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
        except DesignError as error:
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
        drawn = own.draw(seed) if isinstance(own, Generator) else own(self.settings, np.random.default_rng(seed))
        if isinstance(drawn, Sample):
            return Replication(self.settings, number, analysis_seed, drawn.data, drawn.classes, drawn.truth)
        data, classes = drawn if isinstance(drawn, tuple) else (drawn, None)
        return Replication(
            self.settings,
            number,
            analysis_seed,
            data,
            None if classes is None else np.unique(classes, return_inverse=True)[1],
        )

    def run(self, number: int) -> list[Result]:
        """Every analysis of one replication. One that fails is a row that says why; the data are never redrawn."""
        replication, results = self.draw(number), []
        for name, analysis in self.analyses.items():
            try:
                rows = [
                    (number, name, criterion, str(metric), float(value), None)
                    for criterion, fit, metrics in self._outcomes(analysis, replication)
                    for metric, value in (metrics | self._own_metrics(fit, replication)).items()
                    if value is not None and math.isfinite(value)
                ]
                results += [*rows, (number, name, None, "failed", 0.0, None)]
            except Exception as error:
                why = str(error) if isinstance(error, LatentmixError) else f"{type(error).__name__}: {error}"
                results.append((number, name, None, "failed", 1.0, why))
        return results

    def _outcomes(self, analysis: Analysis | Callable[..., Any], replication: Replication) -> Iterator[Outcome]:
        if isinstance(analysis, Analysis):
            yield from analysis.run(replication, self.generator if isinstance(self.generator, Generator) else None)
        elif not isinstance(result := analysis(replication), Fit):
            yield None, None, dict(result)
        else:
            metrics, true = {"classes_retained": result.classes} | health(result), replication.true_classes
            if replication.classes is not None:
                metrics["msa"] = result.classes == true
                metrics |= (
                    Match(result, replication, replication.classes).classification() if result.classes == true else {}
                )
            yield None, result, metrics

    def _own_metrics(self, fit: Fit | None, replication: Replication) -> dict[str, float]:
        found: dict[str, float] = {}
        for metric in self.metrics if fit else ():
            value = metric(fit, replication)
            found |= value if isinstance(value, Mapping) else {metric.__name__: value}
        return found
