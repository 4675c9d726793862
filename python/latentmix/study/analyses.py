"""The analyses that a design can name: a model over a range of classes, or a search procedure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from latentmix.data import load
from latentmix.errors import EstimationError, ModelError
from latentmix.models import gom, lca
from latentmix.models.factor import MAX_FACTORS, Rotation, efa_request, factor_counts, fmm_request, varying
from latentmix.models.fit import Fit
from latentmix.models.fitting import MixtureOptions, Request, one_of, sizes
from latentmix.models.selection import check_criterion, choose
from latentmix.models.structure import Structure
from latentmix.procedures.explore import PROCEDURES
from latentmix.procedures.workbench import Workbench
from latentmix.study.generators import Generator
from latentmix.study.metrics import Match, health
from latentmix.study.replication import Metrics, Replication
from latentmix.study.settings import Settings

Outcome = tuple[str | None, Fit | None, Metrics]
"""A criterion (none at the true number of classes), the fit concerned, and its metrics."""

Counts = int | str | list[int]
_GOM_ONLY = {"elbo_bic": "variational", "aicm": "gibbs", "bicm": "gibbs", "dic": "gibbs"}


class Analysis(Settings):
    """What models and procedures share."""

    model: str
    criteria: list[Annotated[str, AfterValidator(check_criterion)]] = Field(default=["bic"])
    factors: Counts = "1-4"
    vary: Annotated[
        tuple[str, ...],
        BeforeValidator(lambda given: varying(given if isinstance(given, str | list | tuple) else [given])),
    ] = ()
    zero_intercepts: bool = False
    rotation: Rotation = "geomin"
    starts: int | None = Field(None, ge=1, le=100_000)
    tolerance: float | None = Field(None, gt=0, lt=1)
    max_iterations: int | None = Field(None, ge=1, le=10**9)
    draws: int | None = Field(None, ge=19, le=100_000)
    blrt_starts: int | None = Field(None, ge=1, le=100_000)
    se: Literal["robust", "observed", "bootstrap"] = "robust"
    coverage: bool = False
    by_class: bool = False
    """Give bias and RMSE for each true class, and not over all."""

    @property
    def kind(self) -> Literal["categorical", "continuous"]:
        return "categorical" if self.model in ("lca", "gom") else "continuous"

    def check(self, generator: Generator | None) -> None:
        """Refuse what cannot work with this generator; `None` is a user's own."""
        sizes(self.factors, "factors", MAX_FACTORS)
        varying(self.vary, self.zero_intercepts)
        for criterion in self.criteria:
            if (criterion == "chi2_tr" and self.model != "gom") or _GOM_ONLY.get(criterion) not in (
                None,
                getattr(self, "method", ""),
            ):
                raise ModelError(f"This analysis has no criterion {criterion}.")
        if generator and bool(generator.truth.schema.categorical) != (self.kind == "categorical"):
            raise ModelError(f"This analysis needs {self.kind} items, which the generator does not make.")

    def bench(self, replication: Replication, classes: Sequence[int]) -> Workbench:
        options: MixtureOptions = {
            "seed": replication.seed,
            "starts": self.starts,
            "tolerance": self.tolerance,
            "se": self.se,
        }
        options |= {"max_iterations": self.max_iterations, "draws": self.draws, "blrt_starts": self.blrt_starts}
        if self.kind not in replication.memory:
            replication.memory[self.kind] = load(replication.data, kind=self.kind)
        factors = sizes(self.factors, "factors", MAX_FACTORS)
        data = replication.memory[self.kind]
        return Workbench(
            data, options, factors, classes, "bic", self.vary, self.zero_intercepts, self.rotation, replication.memory
        )

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        raise NotImplementedError


def _has_true_structure(fit: Fit, replication: Replication) -> bool:
    return replication.truth is not None and all(own.alike(replication.truth.structures[0]) for own in fit.structures)


class ModelAnalysis(Analysis):
    model: Literal["lca", "lpa", "gom", "efa", "cfa", "fmm"]
    classes: Counts = "true"
    """A range to select from, or `true` for the generator's number alone."""
    method: gom.Method = "ml"
    plain_starts: bool = False
    chains: int = Field(4, ge=2, le=64)
    sweeps: int = Field(4000, ge=8, le=10**7)
    variances: lca.Variances = "equal"
    covariances: lca.Covariances = "zero"
    structure: str | None = None
    """By default, the generator's."""
    allow_underidentified: bool = False
    three_step: bool = False

    def check(self, generator: Generator | None) -> None:
        super().check(generator)
        if self.classes != "true":
            sizes(self.classes, most=gom.MAX_PROFILES if self.model == "gom" else 100)
        if self.three_step and not (generator and generator.auxiliary_means and self.model != "gom"):
            raise ModelError("three_step needs a class model and the generator's auxiliary_means.")
        if self.model in ("cfa", "fmm") and (self.structure or not generator):
            structure = Structure.of(self.structure or "")
            if generator and not structure.is_identified(generator.truth.item_names):
                raise ModelError("The structure is not identified, or names items that the generator does not make.")

    def _requests(self, bench: Workbench, replication: Replication) -> list[Request]:
        if self.model == "efa":
            return [efa_request(count, self.rotation) for count in factor_counts(bench.factors, len(bench.items))]
        if self.model == "gom":
            return [
                gom.request(count, self.method.replace("gibbs", "ml"), self.variances, self.plain_starts)
                for count in bench.classes
            ]
        if self.model in ("lca", "lpa"):
            return [lca.request(self.model, count, self.variances, self.covariances) for count in bench.classes]
        given: Any = self.structure or (replication.truth and replication.truth.structures[0])
        return [
            fmm_request(bench.data, [Structure.of(given)], count, self.vary, self.zero_intercepts)
            for count in bench.classes
        ]

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        true, truth = replication.true_classes, replication.truth
        counts = [1] if self.model in ("efa", "cfa") else sizes(true or 0 if self.classes == "true" else self.classes)
        bench = self.bench(replication, counts)
        fits = list(bench.fit(self._requests(bench, replication)))
        if self.method == "gibbs" and self.model == "gom":
            fits = [gom.sampled(fit, {"chains": self.chains, "sweeps": self.sweeps}) for fit in fits]
        for criterion in self.criteria if len(fits) > 1 else ():
            test = replace(bench, criterion=criterion).test
            best = choose(fits, criterion, underidentified=self.allow_underidentified, test=test).fit
            if self.model == "efa":
                yield (
                    criterion,
                    best,
                    {"factors_retained": best.factors or 0}
                    | ({"msa": _has_true_structure(best, replication)} if truth else {}),
                )
            else:
                known = {"msa": best.classes == true, "too_many_classes": best.classes > true} if true else {}
                yield criterion, best, {"classes_retained": best.classes} | known

        for fit in fits:
            if len(fits) > 1 and (
                fit.factors != (truth and truth.factors) if self.model == "efa" else fit.classes != true
            ):
                continue
            metrics = health(fit)
            if replication.classes is not None and fit.classes == true:
                match = Match(fit, replication, replication.classes)
                metrics |= match.classification()
                if truth:
                    metrics |= match.bayes(truth) | match.parameters(
                        truth, by_class=self.by_class, coverage=self.coverage
                    )
                if self.three_step and generator and generator.auxiliary_means:
                    metrics |= match.three_step(generator.auxiliary_means)
            yield None, fit, metrics


class ProcedureAnalysis(Analysis):
    model: Literal["explore"]
    procedure: Annotated[str, BeforeValidator(lambda given: one_of("procedure", given, PROCEDURES))] = "joint"
    classes: Counts = "1-4"

    @model_validator(mode="after")
    def _has_classes(self) -> ProcedureAnalysis:
        sizes(self.classes)
        return self

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        bench, truth = self.bench(replication, sizes(self.classes)), replication.truth
        for criterion in self.criteria:
            try:
                found = PROCEDURES[self.procedure](replace(bench, criterion=criterion))
            except EstimationError:
                # A procedure that finds no admissible model has not found the right one.
                yield criterion, None, {"finished": False} | ({"msa": False} if truth else {})
                continue
            best, first = found.winner, found.steps[0].choice.fit
            metrics: Metrics = {"finished": best is not None}
            if best:
                metrics |= {"classes_retained": best.classes, "factors_retained": best.factors or 0} | health(best)
            if truth:
                metrics["msa"] = bool(best and best.classes == truth.classes and _has_true_structure(best, replication))
                if self.procedure in ("1", "2", "2-lpa"):
                    metrics["msa_first_step"] = (
                        _has_true_structure(first, replication)
                        if self.procedure == "1"
                        else first.classes == truth.classes
                    )
                if best and metrics["msa"] and replication.classes is not None:
                    key, match = (best, self.by_class, self.coverage), Match(best, replication, replication.classes)
                    metrics |= bench.remember(
                        key,
                        lambda m=match: (
                            {"ca": m.accuracy} | m.parameters(truth, by_class=self.by_class, coverage=self.coverage)
                        ),
                    )  # type: ignore[misc]
            yield criterion, best, metrics


KINDS: dict[str, type[Analysis]] = dict.fromkeys(("lca", "lpa", "gom", "efa", "cfa", "fmm"), ModelAnalysis)
KINDS["explore"] = ProcedureAnalysis
