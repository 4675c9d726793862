"""The models of one data set, each fitted once however many procedures and criteria ask for it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from latentmix.data import MISSING, Dataset
from latentmix.errors import EstimationError
from latentmix.models import lca
from latentmix.models.correlations import Correlations
from latentmix.models.efa import efa_request, factor_counts
from latentmix.models.factor import factor_mixture
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.fitting import collect, fit_each
from latentmix.models.job import Job, SearchOptions
from latentmix.models.kinds import Kinds
from latentmix.models.options import MixtureOptions, only
from latentmix.models.request import Request
from latentmix.models.selection import LEVEL, TESTS, Choice, bootstrap_test, choose, vlmr_test
from latentmix.models.structure import Structure
from latentmix.models.table import Row, frame
from latentmix.models.three_step import Method
from latentmix.procedures.retention import Retention
from latentmix.procedures.stand_in import stand_in

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")

FIRST_FACTORS = (1, 2, 3, 4)
"""Su and Chen's range of factors, from which the other procedures' range grows."""
THRIFTY_ANSWERS, FEWEST_STARTS, MOST_THRIFTY_STARTS = 100_000, 4, 12
"""A mixture of ordinal items gets as many starts as pass over this many answers between them, within these ends."""


@dataclass(frozen=True)
class Step:
    """One comparison in a procedure."""

    title: str
    fits: Fits
    choice: Choice

    @property
    def table(self) -> pl.DataFrame:
        return frame(self.fits.rows)


@dataclass(frozen=True)
class Workbench:
    """A data set with the settings of a search. Benches made from one with `replace` share its memory."""

    data: Dataset
    options: MixtureOptions
    factors: Sequence[int] | None = None
    """`None` leaves the range to the procedure."""
    classes: Sequence[int] = (1, 2, 3, 4)
    criterion: str = "bic"
    vary: tuple[str, ...] = ()
    zero_intercepts: bool = False
    rotation: str = "geomin"
    memory: dict[Hashable, Any] = field(default_factory=dict)
    auxiliary: Dataset | None = None
    """The data with the covariates that are kept for a third step."""
    correction: Method | None = None

    @property
    def items(self) -> list[str]:
        return [item.name for item in self.data.schema.items]

    @property
    def kinds(self) -> Kinds:
        return Kinds.of(self.data.schema, self.options)

    @property
    def factor_range(self) -> Sequence[int]:
        return self.factors or FIRST_FACTORS

    @property
    def one_factor(self) -> Structure:
        return Structure.numbered([range(len(self.items))], self.items)

    @property
    def retention(self) -> Retention:
        job = Job.of(only(SearchOptions, self.options))
        return self.remember(
            (self.data, "retention", self.options.get("seed")), lambda: Retention(Correlations(self.data, job))
        )

    @property
    def penalty(self) -> str:
        """The criterion for comparisons that are not between numbers of classes, where tests and sBIC do not apply."""
        return "bic" if self.criterion in (*TESTS, "sbic") else self.criterion

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.memory:
            self.memory[key] = make()
        result: T = self.memory[key]
        return result

    def on(self, key: Hashable, make: Callable[[], Dataset]) -> Workbench:
        """The same settings on data derived from this data."""
        return replace(self, data=self.remember(key, make))

    def without_covariates(self) -> Workbench:
        """The same rows' items alone. A row that lacks a covariate stays out."""
        data = self.data

        def items_alone() -> Dataset:
            is_used = data.used[:, None]
            codes, values = np.where(is_used, data.codes, np.uint8(MISSING)), np.where(is_used, data.values, np.nan)
            return replace(data.with_covariates(()), codes=codes, values=values)

        return self.on((data, "items"), items_alone) if data.schema.covariates else self

    def on_correlations(self, within: Fit | None = None) -> Workbench:
        """The bench of a stand-in for the data: for the whole sample, or pooled `within` a mixture's classes."""
        whole = self.retention.correlations

        def make() -> Dataset:
            if within is None:
                return stand_in([whole])
            return stand_in([whole.in_class(posterior) for posterior in within.prediction.posterior.T])

        options = self.options | {"item_model": None, "link": None}
        return replace(self.on((self.data, "correlations", within), make), options=options)

    def fit(self, requests: Iterable[Request], **changes: Any) -> Fits:
        """Fit in parallel whatever was not fitted before."""
        options: Any = self.options | changes
        search = self.data, *map(options.get, ("starts", "seed", "tolerance", "max_iterations"))
        known, keyed = self.remember(search, dict[str, Fit | EstimationError]), {own.key: own for own in requests}
        if new := [key for key in keyed if key not in known]:
            fitted = fit_each([keyed[key] for key in new], self.data, options)
            known.update(zip(new, map(self._with_third_step, fitted), strict=True))
        return collect(list(keyed.values()), [known[key] for key in keyed], self.data, {"criterion": self.criterion})

    def _with_third_step(self, fit: Fit | EstimationError) -> Fit | EstimationError:
        if isinstance(fit, Fit) and (self.auxiliary or self.correction):
            return replace(fit, auxiliary=self.auxiliary, correction=self.correction)
        return fit

    def efas(self) -> Fits:
        def requests() -> list[Request]:
            counts = factor_counts(self.factor_range, len(self.items))
            return [efa_request(count, self.rotation, self.kinds) for count in counts]

        key = ("efas", self.rotation, self.kinds, *self.factor_range)
        return self.without_covariates().fit(self.remember(key, requests), starts=None)

    def fmms(self, structures: Iterable[Structure], vary: Sequence[str] | None = None) -> Fits:
        """Each structure with each number of classes.

        Mixtures of ordinal items or counts cost far more than those of continuous ones. They get few starts, and their
        numbers of classes are tried in turn until one is no better than the last.
        """
        if not self.kinds:
            return self.fit(request for structure in structures for request in self.requests(structure, vary))
        starts = self.options.get("starts") or self.thrifty_starts
        requests = []
        for structure in structures:
            line = self.requests(structure, vary)
            requests += line[: self._worth_fitting(line, starts)]
        return self.fit(requests, starts=starts)

    @property
    def thrifty_starts(self) -> int:
        return min(max(THRIFTY_ANSWERS // (len(self.data) * len(self.items)), FEWEST_STARTS), MOST_THRIFTY_STARTS)

    def _worth_fitting(self, line: list[Request], starts: int) -> int:
        """How many of these ever larger models it takes until the largest is not the best."""
        for count in range(2, len(line)):
            fits = self.fit(line[:count], starts=starts)
            if self.step("", fits).choice.fit.classes < line[count - 1].identity["classes"]:
                return count
        return len(line)

    def requests(
        self, structure: Structure, vary: Sequence[str] | None = None, classes: Iterable[int] | None = None
    ) -> list[Request]:
        """A factor mixture with each number of classes."""
        counts, blocks = tuple(classes or self.classes), self.vary if vary is None else tuple(vary)

        def make() -> list[Request]:
            model = factor_mixture(self.data, structure, blocks, self.zero_intercepts, self.kinds)
            return [model.request(count) for count in counts]

        return self.remember((self.data, structure, counts, blocks, self.zero_intercepts, self.kinds), make)

    def profiles(self) -> Fits:
        return self.fit(lca.request("lpa", count, "equal", "equal") for count in self.classes)

    def structures(self, efas: Iterable[Fit]) -> list[Structure]:
        """The EFAs' distinct structures that identify a model."""
        found: list[Structure] = []
        for structure in (fit.structures[0] for fit in efas):
            if not any(structure.alike(other) for other in found):
                found.append(structure)
        return [own for own in found if self.remember(("identified", own), partial(own.is_identified, self.items))]

    def step(self, title: str, fits: Fits) -> Step:
        """Pick by the criterion. A test picks the classes within the kind of model that BIC prefers."""
        choice = choose(fits.fits, self.penalty if self.criterion in TESTS else self.criterion)
        if self.criterion in TESTS and len({fit.classes for fit in fits}) > 1:
            best = choice.fit
            line = [fit for fit in fits if fit.structures == best.structures]
            choice = choose(line, self.criterion, test=self.test)
        return Step(title, fits, choice)

    def test(self, null: Fit, larger: Fit) -> Row:
        """The test that the criterion names. One that fails has a null p-value, and the `error` that says why."""

        def run() -> Row:
            try:
                if self.criterion != "blrt":
                    return vlmr_test(null, larger)
                return bootstrap_test(null, larger, larger.draws, self.options.get("blrt_starts"), level=LEVEL)
            except EstimationError as error:
                return {f"{test}_p": None for test in TESTS} | {"error": str(error)}

        return self.remember((self.criterion == "blrt", null, larger), run)
