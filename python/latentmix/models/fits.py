"""Several fits of one data set, side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from latentmix.data import Dataset, describe
from latentmix.display import Displayable
from latentmix.errors import EstimationError, ModelError
from latentmix.models.fit import Fit
from latentmix.models.links import challenger
from latentmix.models.selection import Choice, check_consecutive, check_criterion, choose, range_note
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class Fits(Displayable):
    """Fits in rising order. `fits[3]` is the one with three classes or, for EFA, three factors.

    Where they are variants or levels of invariance, `fits["metric"]` and `fits["FMM-2", 3]` find them by name.
    """

    fits: tuple[Fit, ...]
    data: Dataset
    criterion: str = "bic"
    failures: tuple[Row, ...] = ()
    """The size and the `error` of each model that no start could fit."""
    notes: tuple[str, ...] = ()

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
    def rows(self) -> list[Row]:
        """Each fit's statistics and flags, without those that take further work."""
        are_mixed = len({fit.kind for fit in self.fits} - {"cfa"}) > 1
        rows = []
        for fit in self.listed:
            row: Row = {"model": fit.asked.variant or fit.kind} if are_mixed else {}
            rows.append(row | fit.statistics | {"flags": ", ".join(flag.kind for flag in fit.flags)})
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
        name = check_criterion(criterion or self.criterion)
        asked = [fit.classes for fit in self.fits] + [failure.get("classes", 1) for failure in self.failures]
        check_consecutive(name, sorted(asked))
        return choose(self.fits, name)

    def best(self, criterion: str | None = None) -> Fit:
        """The best fit by `aic`, `bic`, `sabic`, `caic`, `icl`, a GoM criterion, or the tests `blrt`, `vlmr`, `lmr`."""
        return self.choose(criterion).fit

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
        entries = [fit.to_dict() for fit in self.fits] + [failure | {"converged": False} for failure in self.failures]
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
                result["other_link"] = fit.to_dict()
        return result

    def __getitem__(self, key: int | str | tuple[str, int]) -> Fit:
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

    def __len__(self) -> int:
        return len(self.fits)
