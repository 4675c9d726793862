"""What a search found, besides the parameters: the likelihood, the criteria, the flags and the starts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from latentmix.caching import cached
from latentmix.models.bridge import Plain
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Flag:
    """A warning about a fit."""

    kind: str
    """Such as `boundary`, `degenerate` or `not_converged`; docs/methods.md lists them."""
    message: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recorded:
    """The part of a `Fit` that is read from the crate's record."""

    record: Plain

    @property
    def design(self) -> Row | None:
        """The survey design: its columns, numbers of clusters and strata, df and mean design effect."""
        return self.record.get("design")

    @property
    def has_design(self) -> bool:
        """Whether its rows have clusters, strata or unequal sampling weights."""
        return bool(self.design or self.record.get("design_adjusted"))

    @property
    def n(self) -> float:
        n: float = self.record["n"]
        return round(n) if abs(n - round(n)) < 1e-9 * n else n

    @property
    def loglik(self) -> float:
        return float(self.record["loglik"])

    @property
    def loglik_error(self) -> float | None:
        """About how far `loglik` may lie from the exact value, where it is an integral done numerically."""
        error: float | None = self.record["loglik_error"]
        return error

    @property
    def n_parameters(self) -> int:
        return int(self.record["n_parameters"])

    @property
    def aic(self) -> float:
        return float(self.record["aic"])

    @property
    def bic(self) -> float:
        return float(self.record["bic"])

    @property
    def sabic(self) -> float:
        return float(self.record["sabic"])

    @property
    def entropy(self) -> float | None:
        return None if self.record["entropy"] is None else float(self.record["entropy"])

    @property
    def converged(self) -> bool:
        return bool(self.record["converged"])

    @property
    def flags(self) -> list[Flag]:
        return [Flag(flag["kind"], flag["message"]) for flag in self.record["flags"]]

    def has(self, *kinds: str) -> bool:
        """Whether the fit carries any of these kinds of flag."""
        return not self._flag_kinds.isdisjoint(kinds)

    @cached
    def _flag_kinds(self) -> frozenset[str]:
        return frozenset(flag["kind"] for flag in self.record["flags"])

    @property
    def set_aside(self) -> str | None:
        """A sentence on the starts that were degenerate, if there were any and this fit is not."""
        if not (why := self.record.get("set_aside")) or self.has("degenerate"):
            return None
        starts = self.record["starts"]
        count = sum(start["status"] == "degenerate" for start in starts)
        return f"{count} of {len(starts)} starts were set aside as degenerate; in the best of those, {why}."

    @property
    def starts(self) -> pl.DataFrame:
        """Every start's objective, passes over the data, and status."""
        return frame({"start": number, **start} for number, start in enumerate(self.record["starts"], 1))
