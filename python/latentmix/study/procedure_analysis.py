"""A search for both factors and classes as an analysis."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator

from latentmix.errors import EstimationError, ModelError
from latentmix.models.constraints import varying_blocks
from latentmix.models.fit import Fit
from latentmix.models.options import MixtureOptions, one_of, sizes
from latentmix.procedures import lin_wilson
from latentmix.procedures.explore import PROCEDURES
from latentmix.study.analysis import Analysis, Counts, Outcome
from latentmix.study.generators import Generator
from latentmix.study.metrics import Match, has_true_structure, health
from latentmix.study.replication import Metrics, Replication


class ProcedureAnalysis(Analysis):
    model: Literal["explore"]
    procedure: Annotated[str, BeforeValidator(lambda given: one_of("procedure", given, PROCEDURES))] = "joint"
    classes: Counts = "1-4"

    @property
    def item_options(self) -> MixtureOptions:
        if self.procedure == lin_wilson.NAME:
            return super().item_options | {"item_model": self.item_model or lin_wilson.ITEM_MODEL}
        return super().item_options

    def check(self, generator: Generator | None) -> None:
        if self.procedure == lin_wilson.NAME and (
            self.continuous or (generator and not generator.truth.schema.ordinal)
        ):
            raise ModelError("Lin and Wilson's method needs ordinal items, as the generator `ordinal` makes them.")
        super().check(generator)
        varying_blocks(self.vary)
        self.check_classes(sizes(self.classes))

    def _recovered(self, best: Fit, replication: Replication) -> Metrics:
        if replication.classes is None or replication.truth is None:
            return {}
        match = Match(best, replication, replication.classes)
        if best.schema.items != replication.truth.schema.items:
            return {"ca": match.accuracy}
        parameters = match.parameters(replication.truth, by_class=self.by_class, coverage=self.coverage)
        return {"ca": match.accuracy} | parameters

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        bench, truth = self.bench(replication, sizes(self.classes)), replication.truth
        for criterion in self.criteria:
            try:
                found = PROCEDURES[self.procedure](replace(bench, criterion=criterion))
                best, first = found.winner, found.steps[0].choice.fit
            except EstimationError:
                # A procedure that finds no admissible model has not found the right one.
                best = first = None
            metrics: Metrics = {"finished": best is not None}
            if best:
                metrics |= {"classes_retained": best.classes, "factors_retained": best.factors or 0} | health(best)
            if truth:
                metrics["msa"] = bool(best and best.classes == truth.classes and has_true_structure(best, truth))
                metrics["true_structure"] = bool(best and has_true_structure(best, truth))
                if best:
                    metrics["too_many_classes"] = best.classes > truth.classes
                if first and self.procedure == "1":
                    metrics["msa_first_step"] = has_true_structure(first, truth)
                elif first and self.procedure in ("2", "2-lpa", lin_wilson.NAME):
                    metrics["msa_first_step"] = first.classes == truth.classes
            if best and metrics.get("msa"):
                key = (best, self.by_class, self.coverage)
                metrics |= bench.remember(key, partial(self._recovered, best, replication))
            yield criterion, best, metrics
