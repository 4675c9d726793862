"""The models of one data set, each fitted once however many procedures and criteria ask for it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from latentmix.data import Dataset
from latentmix.errors import EstimationError
from latentmix.models import lca
from latentmix.models.efa import efa_request, factor_counts
from latentmix.models.factor import factor_mixture
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.fitting import collect, fit_each
from latentmix.models.options import MixtureOptions
from latentmix.models.request import Request
from latentmix.models.selection import LEVEL, TESTS, Choice, bootstrap_test, choose, vlmr_test
from latentmix.models.structure import Structure
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl

T = TypeVar("T")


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
    factors: Sequence[int] = (1, 2, 3, 4)
    classes: Sequence[int] = (1, 2, 3, 4)
    criterion: str = "bic"
    vary: tuple[str, ...] = ()
    zero_intercepts: bool = False
    rotation: str = "geomin"
    memory: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def items(self) -> list[str]:
        return [item.name for item in self.data.schema.items]

    @property
    def penalty(self) -> str:
        """The criterion for comparisons that are not between numbers of classes, where tests do not apply."""
        return "bic" if self.criterion in TESTS else self.criterion

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.memory:
            self.memory[key] = make()
        result: T = self.memory[key]
        return result

    def on(self, key: Hashable, make: Callable[[], Dataset]) -> Workbench:
        """The same settings on data derived from this data."""
        return replace(self, data=self.remember(key, make))

    def fit(self, requests: Iterable[Request], **changes: Any) -> Fits:
        """Fit in parallel whatever was not fitted before."""
        options: Any = self.options | changes
        search = self.data, *map(options.get, ("starts", "seed", "tolerance", "max_iterations"))
        known, keyed = self.remember(search, dict[str, Fit | EstimationError]), {own.key: own for own in requests}
        if new := [key for key in keyed if key not in known]:
            known.update(zip(new, fit_each([keyed[key] for key in new], self.data, options), strict=True))
        return collect(list(keyed.values()), [known[key] for key in keyed], self.data, {"criterion": self.criterion})

    def efas(self, rotation: str | None = None) -> Fits:
        def requests() -> list[Request]:
            return [efa_request(count, kind) for count in factor_counts(self.factors, len(self.data.schema.items))]

        kind = rotation or self.rotation
        return self.fit(self.remember(("efas", kind, *self.factors), requests), starts=None)

    def fmms(
        self,
        structures: Iterable[Structure],
        classes: Iterable[int] | None = None,
        vary: Sequence[str] | None = None,
        **changes: Any,
    ) -> Fits:
        counts, kinds = tuple(classes or self.classes), self.vary if vary is None else tuple(vary)

        def made(structure: Structure) -> list[Request]:
            model = factor_mixture(self.data, structure, kinds, self.zero_intercepts)
            return [model.request(count) for count in counts]

        requests = []
        for structure in structures:
            key = (self.data, structure, counts, kinds, self.zero_intercepts)
            requests += self.remember(key, partial(made, structure))
        return self.fit(requests, **changes)

    def profiles(self) -> Fits:
        return self.fit(lca.request("lpa", count, "equal", "equal") for count in self.classes)

    def structures(self, *efas: Fits) -> list[Structure]:
        """The EFAs' distinct structures that identify a model."""
        found: list[Structure] = []
        for structure in (fit.structures[0] for fits in efas for fit in fits):
            if not any(structure.alike(other) for other in found):
                found.append(structure)
        return [own for own in found if self.remember(("identified", own), partial(own.is_identified, self.items))]

    def step(self, title: str, fits: Fits) -> Step:
        """Pick by the criterion. A test picks the classes within the kind of model that BIC prefers."""
        choice = choose(fits.fits, self.penalty)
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
