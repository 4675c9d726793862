"""Several fits of one data set, side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

from latentmix.data import Dataset, Source, describe
from latentmix.display import Displayable
from latentmix.errors import EstimationError, ModelError
from latentmix.models.fit import Fit
from latentmix.models.links import challenger
from latentmix.models.provenance import after_call
from latentmix.models.relabel import Choices, with_variable_choices
from latentmix.models.selection import Choice, check_consecutive, check_criterion, choose, range_note, relative_fit
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl

Key = int | str | tuple[str, int]
"""A fit's size, its name, or both."""


@dataclass(frozen=True, repr=False)
class Fits(Displayable):
    """Fits in rising order. `fits[3]` is the one with three classes or, for EFA, three factors.

    No model has none, so `fits[0]` is the first fit, and `fits[-1]` the last. To go through all, iterate.
    Where they are variants or levels of invariance, `fits["metric"]` and `fits["FMM-2", 3]` find them by name.
    """

    fits: tuple[Fit, ...]
    data: Dataset
    criterion: str = "bic"
    failures: tuple[Row, ...] = ()
    """The size and the `error` of each model that no start could fit."""
    notes: tuple[str, ...] = ()
    selected: Fit | None = None
    """The fit that the user has selected in place of the criterion's."""

    @property
    def size(self) -> str:
        """What the fits are counted by."""
        return "factors" if self.fits and self.fits[0].is_exploratory else "classes"

    @property
    def reading(self) -> tuple[str, ...]:
        """What was read, left out and assumed, in sentences."""
        return tuple(describe(self.data).splitlines())

    @property
    def provenance(self) -> Row:
        """How the fits were made, as in `Fit.provenance`."""
        return max(self.fits, key=lambda fit: len(fit.commands)).provenance

    def with_range_note(self, *, most: int | None = None) -> Fits:
        """With a note if the winner lies at an edge of the range, unless it has the `most` that are possible."""
        if len(self.fits) < 2:
            return self
        try:
            size = self.best().statistics[self.size]
        except (EstimationError, ModelError):
            return self
        asked = sorted({row[self.size] for row in (*self.failures, *(fit.statistics for fit in self.fits))})
        unit = "profiles" if all(fit.has_grades for fit in self.fits) else self.size
        return replace(self, notes=self.notes + range_note(size, asked, unit, may_grow=size != most))

    @property
    def listed(self) -> tuple[Fit, ...]:
        """The fits that have a row in the table: these, and one class under the other link if mixtures must beat it."""
        single = challenger(self.fits, self.criterion)
        if single is None or single.other_link is None:
            return self.fits
        place = self.fits.index(single)
        return (*self.fits[:place], single.other_link, *self.fits[place:])

    @property
    def _relative(self) -> dict[Fit, Row]:
        """Each listed fit's sBIC, Bayes factor and cmP, which depend on the others."""
        return dict(zip(self.listed, relative_fit(self.listed), strict=True))

    @property
    def rows(self) -> list[Row]:
        """Each fit's statistics and flags, without those that take further work."""
        are_mixed = len({fit.kind for fit in self.fits} - {"cfa"}) > 1
        rows = []
        for fit, relative in self._relative.items():
            row: Row = {"model": fit.asked.variant or fit.kind} if are_mixed else {}
            rows.append(row | fit.statistics | relative | {"flags": ", ".join(flag.kind for flag in fit.flags)})
        return rows

    @property
    def scaled_rows(self) -> list[Row]:
        """The same, with each fit's scaled χ² and scaling factor."""
        return [row | fit.scaling for row, fit in zip(self.rows, self.listed, strict=True)]

    @property
    def table(self) -> pl.DataFrame:
        """One row per model: log-likelihood, parameters, criteria, entropy, smallest class, tests and starts."""
        return frame(self.scaled_rows)

    def choose(self, criterion: str | None = None) -> Choice:
        """The best fit, with the reason. Degenerate and under-identified fits never win."""
        if criterion is None and self.selected is not None:
            return Choice(self.selected, "the user selected it")
        name = check_criterion(criterion or self.criterion)
        # Tests are of classes, and sBIC of factors too.
        size = self.size if name == "sbic" else "classes"
        asked = [row.get(size, 1) for row in (*self.failures, *(fit.statistics for fit in self.fits))]
        check_consecutive(name, sorted(asked))
        return choose(self.fits, name)

    def best(self, criterion: str | None = None) -> Fit:
        """The best fit by `aic`, `bic`, `sabic`, `sbic`, `caic`, `icl`, `awe`, a GoM criterion, or a test."""
        return self.choose(criterion).fit

    def select(self, key: Key) -> Fits:
        """The same table with `fits[key]` as its chosen model, whatever the criterion says."""
        fit = self[key]
        for flag in fit.flags:
            if flag.kind in ("degenerate", "underidentified"):
                raise EstimationError(f"That model cannot be selected: {flag.message}.")
        selected = fit.alike(commands=after_call(fit.commands, "fits.select", key))
        return replace(self, fits=tuple(selected if own is fit else own for own in self.fits), selected=selected)

    def relabel(self, **choices: Unpack[Choices]) -> Fits:
        """The same table, with `Fit.relabel` applied to its chosen model. The variables' labels reach every model."""
        if unknown := choices.keys() - Choices.__annotations__.keys():
            raise ModelError(
                f"There is no option {min(unknown)!r}; relabel takes {', '.join(Choices.__annotations__)}."
            )
        return self._with_chosen(lambda fit: fit.relabel(**choices), lambda fit: with_variable_choices(fit, choices))

    def with_auxiliaries(self, data: Source | None = None, **options: Any) -> Fits:
        """The same table, with `Fit.with_auxiliaries` applied to its chosen model."""
        return self._with_chosen(lambda fit: fit.with_auxiliaries(data, **options), lambda fit: fit)

    def _with_chosen(self, change: Callable[[Fit], Fit], change_other: Callable[[Fit], Fit]) -> Fits:
        """With the chosen fit changed. The others share its new data."""
        old = self.shown.fit if self.shown else self.best()
        new = change(old)
        shared = {"schema": new.schema, "source": new.source, "auxiliary": new.auxiliary}
        fits = tuple(new if fit is old else change_other(fit).alike(**shared) for fit in self.fits)
        return replace(self, fits=fits, data=new.data, selected=self.selected and new)

    @property
    def shown(self) -> Choice | None:
        """The fit to show in full: the best, or a lone flagged one."""
        try:
            return self.choose()
        except EstimationError:
            return (
                Choice(self.fits[0], "it is the only model, but it is not admissible") if len(self.fits) == 1 else None
            )

    def to_dict(self) -> Row:
        """The fits as `--json` prints them."""
        of_fit = {fit: fit.to_dict() | relative for fit, relative in self._relative.items()}
        entries = [of_fit[fit] for fit in self.fits] + [failure | {"converged": False} for failure in self.failures]
        try:
            statistics = self.best().statistics
            keys = ("classes", "factors", "structure", "variant", "invariance")
            selected = {key: statistics[key] for key in keys if key in statistics}
        except EstimationError:
            selected = None
        if self.failures:
            entries.sort(key=lambda entry: entry[self.size])
        by_default = self.data.ordinal_by_default
        result: Row = {"ordinal_by_default": list(by_default)} if by_default else {}
        result |= {
            "n": self.fits[0].n,
            "criterion": self.criterion,
            "selected": selected,
            "reading": list(self.reading),
            "provenance": self.provenance,
            "notes": list(self.notes),
            "fits": entries,
        }
        for fit in self.listed:
            if fit not in self.fits:
                result["other_link"] = of_fit[fit]
        return result

    def __getitem__(self, key: Key) -> Fit:
        if isinstance(key, slice):
            raise ModelError(f"fits[3] is the fit with 3 {self.size}; to slice by position, use list(fits)[1:3].")
        if isinstance(key, Real) and key in range(-len(self.fits), 1):
            return self.fits[int(key)]
        name, size = key if isinstance(key, tuple) else (key, None) if isinstance(key, str) else (None, key)
        for fit in self.fits:
            has_name = name is None or name in (fit.asked.variant or fit.kind, fit.asked.invariance)
            if has_name and (size is None or fit.statistics[self.size] == size):
                return fit
        named = "" if name is None else f" {name!r}"
        sized = "" if size is None else f" with {size} {self.size}"
        raise ModelError(f"No model{named}{sized} was fitted.")

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __reversed__(self) -> Iterator[Fit]:
        return reversed(self.fits)

    def __len__(self) -> int:
        return len(self.fits)
