"""What the analyses that a design can name have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt

from latentmix.data import load
from latentmix.errors import ModelError
from latentmix.models.constraints import Differences, check_words, varying
from latentmix.models.efa import Rotation, factor_counts
from latentmix.models.fit import Fit
from latentmix.models.limits import MAX_DRAWS, MAX_FACTORS, MAX_ITERATIONS, MAX_STARTS
from latentmix.models.options import MixtureOptions, sizes
from latentmix.models.selection import TESTS, check_consecutive, check_criterion
from latentmix.procedures.workbench import Workbench
from latentmix.study.generators import Generator
from latentmix.study.replication import Metrics, Replication
from latentmix.study.settings import Settings

Outcome = tuple[str | None, Fit | None, Metrics]
"""A criterion (none at the true number of classes), the fit concerned, and its metrics."""

Counts = StrictInt | str | list[StrictInt]
PENALTIES = ("aic", "bic", "sabic", "caic", "icl")


def _checked_vary(given: Differences) -> tuple[str, ...]:
    entries = varying(given)
    check_words(entries)
    return entries


class Analysis(Settings):
    """A model or a procedure, with the settings of its search."""

    model: str
    criteria: list[Annotated[str, AfterValidator(check_criterion)]] = Field(default=["bic"], min_length=1)
    factors: Counts = "1-4"
    vary: Annotated[tuple[str, ...], BeforeValidator(_checked_vary)] = ()
    zero_intercepts: bool = False
    rotation: Rotation = "geomin"
    starts: int | None = Field(None, ge=1, le=MAX_STARTS)
    tolerance: float | None = Field(None, gt=0, lt=1)
    max_iterations: int | None = Field(None, ge=1, le=MAX_ITERATIONS)
    draws: int | None = Field(None, ge=19, le=MAX_DRAWS)
    blrt_starts: int | None = Field(None, ge=1, le=MAX_STARTS)
    se: Literal["robust", "observed", "bootstrap"] = "robust"
    coverage: bool = False
    by_class: bool = False
    """Give bias and RMSE for each true class, and not over all."""

    @property
    def kind(self) -> Literal["categorical", "continuous"]:
        return "categorical" if self.model in ("lca", "gom") else "continuous"

    @property
    def known_criteria(self) -> tuple[str, ...]:
        return PENALTIES + TESTS

    def check(self, generator: Generator | None) -> None:
        """Refuse what cannot work with this generator; `None` is a user's own."""
        sizes(self.factors, "factors", MAX_FACTORS)
        varying(self.vary, self.zero_intercepts)
        if unknown := [name for name in self.criteria if name not in self.known_criteria]:
            raise ModelError(f"This analysis has no criterion {unknown[0]}, only {', '.join(self.known_criteria)}.")
        if len(set(self.criteria)) < len(self.criteria):
            raise ModelError("criteria lists one criterion twice.")
        if generator and bool(generator.truth.schema.categorical) != (self.kind == "categorical"):
            raise ModelError(f"This analysis needs {self.kind} items, which the generator does not make.")
        if generator and self.model in ("efa", "explore"):
            factor_counts(self.factors, len(generator.truth.item_names))

    def check_classes(self, counts: list[int]) -> None:
        for criterion in self.criteria:
            check_consecutive(criterion, counts)

    def bench(self, replication: Replication, classes: Sequence[int]) -> Workbench:
        options: MixtureOptions = {"seed": replication.seed, "starts": self.starts, "tolerance": self.tolerance}
        options |= {"max_iterations": self.max_iterations}
        options |= {"se": self.se, "draws": self.draws, "blrt_starts": self.blrt_starts}
        if self.kind not in replication.memory:
            replication.memory[self.kind] = load(replication.data, kind=self.kind, generated=True)
        # A fit carries its settings for errors and tests, so only analyses that agree on them share fits.
        memory = replication.memory.setdefault((self.se, self.draws, self.blrt_starts), {})
        data, factors = replication.memory[self.kind], sizes(self.factors, "factors", MAX_FACTORS)
        return Workbench(data, options, factors, classes, "bic", self.vary, self.zero_intercepts, self.rotation, memory)

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        raise NotImplementedError
