"""One kind of model as an analysis: selection over a range of sizes, and recovery at the true one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from latentmix.errors import EstimationError, ModelError
from latentmix.models import gom, lca
from latentmix.models.efa import efa_request, factor_counts
from latentmix.models.factor import factor_mixture
from latentmix.models.fit import Fit
from latentmix.models.limits import MAX_CHAINS, MAX_CLASSES, MAX_PROFILES, MAX_SWEEPS
from latentmix.models.model import Model
from latentmix.models.options import sizes
from latentmix.models.request import Asked, Mixture, Request
from latentmix.models.selection import TESTS, choose
from latentmix.models.structure import NO_FACTOR, Structure, parsed
from latentmix.procedures.workbench import Workbench
from latentmix.study.analysis import PENALTIES, Analysis, Counts, Outcome
from latentmix.study.generators import Generator
from latentmix.study.metrics import assess, has_true_structure
from latentmix.study.replication import Metrics, Replication

_GOM_CRITERIA = {"ml": TESTS, "variational": ("elbo_bic",), "gibbs": ("aicm", "bicm", "dic")}


class ModelAnalysis(Analysis):
    model: Literal["lca", "lpa", "gom", "efa", "cfa", "fmm"]
    classes: Annotated[Counts, BeforeValidator(lambda given: "true" if given is True else given)] = "true"
    """A range to select from, or `true` for the generator's number alone."""
    method: gom.Method = "ml"
    plain_starts: bool = False
    chains: int = Field(4, ge=2, le=MAX_CHAINS)
    sweeps: int = Field(4000, ge=8, le=MAX_SWEEPS)
    variances: lca.Variances = "equal"
    covariances: lca.Covariances = "zero"
    structure: str | None = None
    """Syntax. For a factor model, by default the generator's."""
    allow_underidentified: bool = False
    three_step: bool = False

    @property
    def known_criteria(self) -> tuple[str, ...]:
        if self.model == "gom":
            return (*PENALTIES, "chi2_tr", *_GOM_CRITERIA[self.method])
        return {"efa": (*PENALTIES, "sbic"), "cfa": PENALTIES}.get(self.model, super().known_criteria)

    def _counts(self, true: int | None) -> list[int]:
        if self.model in ("efa", "cfa"):
            return [1]
        if not (given := true if self.classes == "true" else self.classes):
            raise ModelError("Give the number of classes to fit, or a range such as 1-4.")
        return sizes(given, most=MAX_PROFILES if self.model == "gom" else MAX_CLASSES)

    def _structure(self, columns: Sequence[str], truth: Model | None) -> Structure:
        if self.structure:
            # It is never a file, since a design must hold all that decides its results.
            return parsed((self.structure,), tuple(columns))
        if truth is None or not truth.structures:
            raise ModelError(NO_FACTOR)
        return truth.structures[0]

    def _check_structure(self, truth: Model) -> None:
        structure = self._structure(truth.item_names, truth)
        if not structure.syntax and not structure.is_identified(truth.item_names):
            raise ModelError("The structure is not identified, or its items are not those of the generator.")

    def check(self, generator: Generator | None) -> None:
        super().check(generator)
        truth = generator.truth if generator else None
        self.check_classes(self._counts(truth.classes if truth else 1))
        has_auxiliary = generator and len(generator.auxiliary_means or ()) > 1
        if self.three_step and not (has_auxiliary and self.model in ("lca", "lpa", "fmm")):
            raise ModelError("three_step needs a class model, and the generator's auxiliary_means of several classes.")
        if truth and (self.model in ("cfa", "fmm") or (self.model == "lpa" and self.structure)):
            self._check_structure(truth)

    def _requests(self, bench: Workbench, replication: Replication) -> list[Request]:
        if self.model == "efa":
            counts = factor_counts(bench.factor_range, len(bench.items))
            return [efa_request(count, self.rotation, bench.kinds) for count in counts]
        if self.model == "gom":
            method = "ml" if self.method == "gibbs" else self.method
            return [gom.request(count, method, self.variances, self.plain_starts) for count in bench.classes]
        model = self._mixture(bench, replication.truth)
        return [model.request(count) for count in bench.classes]

    def _mixture(self, bench: Workbench, truth: Model | None) -> Mixture:
        if self.model == "lca":
            return Mixture("lca", variances=self.variances, covariances=self.covariances)
        if self.model == "lpa":
            structures = (self._structure(bench.data.header, truth),) if self.structure else ()
            model = Mixture("lpa", structures, Asked(self.vary), variances=self.variances, covariances=self.covariances)
            return replace(model, kinds=bench.kinds)
        structure = self._structure(bench.data.header, truth)
        return factor_mixture(bench.data, structure, self.vary, self.zero_intercepts, bench.kinds)

    def _selected(self, best: Fit | None, replication: Replication) -> Metrics:
        """A criterion that can select no model has not selected the right one."""
        true, truth, metrics = replication.true_classes, replication.truth, Metrics()
        if self.model == "efa":
            metrics |= {"factors_retained": best.factors or 0} if best else {}
            return metrics | ({"msa": best is not None and has_true_structure(best, truth)} if truth else {})
        if best:
            metrics["classes_retained"] = best.classes
        if true:
            retained = metrics.get("classes_retained", 0)
            metrics |= {"msa": retained == true, "too_many_classes": retained > true}
        return metrics

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        bench = self.bench(replication, self._counts(replication.true_classes))
        requests = self._requests(bench, replication)
        batch = bench.fit(requests)
        fits = list(batch)
        if self.method == "gibbs" and self.model == "gom":
            fits = [gom.sampled(fit, {"chains": self.chains, "sweeps": self.sweeps}) for fit in fits]
        if len(requests) > 1:
            for criterion in self.criteria:
                test = replace(bench, criterion=criterion).test
                try:
                    best = choose(fits, criterion, underidentified=self.allow_underidentified, test=test).fit
                except EstimationError:
                    best = None
                yield criterion, best, self._selected(best, replication)
            true = replication.truth and replication.truth.factors if self.model == "efa" else replication.true_classes
            fits = [fit for fit in fits if getattr(fit, batch.size) == true]
            if any(failure[batch.size] == true for failure in batch.failures):
                yield None, None, {"converged": False, "admissible": False}
        means = generator.auxiliary_means if generator and self.three_step else None
        for fit in fits:
            yield None, fit, assess(fit, replication, by_class=self.by_class, coverage=self.coverage, auxiliary=means)
