"""Checked arrays, ready for a model, with the names and labels that results show."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]
WeightKind = Literal["frequency", "sampling"]

MISSING = 255
"""The code of a missing categorical answer."""


@dataclass(frozen=True)
class Variable:
    """A column. A categorical one lists its labels in code order; a numeric one has none."""

    name: str
    categories: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Schema:
    """What a fit must remember of its data in order to label results and to read new data."""

    categorical: tuple[Variable, ...] = ()
    continuous: tuple[Variable, ...] = ()
    covariates: tuple[Variable, ...] = ()
    group: Variable | None = None
    missing: tuple[str, ...] = ()
    """Declared missing-value codes; one that holds for a single column is `name=code`."""
    valid: tuple[str, ...] = ()
    """Values that look like such codes, and were declared real."""

    @property
    def items(self) -> tuple[Variable, ...]:
        return self.categorical + self.continuous

    @property
    def covariate_terms(self) -> tuple[str, ...]:
        """One name per column of `Dataset.covariates`; a categorical covariate's first label is its reference."""
        return tuple(
            term
            for v in self.covariates
            for term in ([v.name] if v.categories is None else [f"{v.name}={label}" for label in v.categories[1:]])
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every input row, in order. Models skip the rows that `used` leaves out."""

    schema: Schema
    codes: Codes
    """(rows, categorical items), C order; `MISSING` where unanswered."""
    values: Floats
    """(rows, continuous items), C order; NaN where unanswered."""
    covariates: Floats | None = None
    """(rows, covariate terms), C order; NaN where missing."""
    groups: Codes | None = None
    """(rows,); `MISSING` where unknown."""
    weights: Floats | None = None
    """(rows,), finite and not negative."""
    weight_kind: WeightKind = "frequency"
    ids: pl.Series | None = None
    distal: dict[Variable, Floats] = field(default_factory=dict)
    """Each outcome's values, or its codes if it is categorical; NaN where missing."""
    notes: tuple[str, ...] = ()
    """What was read, which rows were left out, and what was assumed: a short sentence each, in that order."""

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def answered(self) -> NDArray[np.bool_]:
        """Rows with at least one answer."""
        return np.asarray((self.codes != MISSING).any(axis=1) | ~np.isnan(self.values).all(axis=1))

    @property
    def used(self) -> NDArray[np.bool_]:
        """Rows that enter a fit: some answer, every covariate, a group, and a weight above zero."""
        used = self.answered
        if self.covariates is not None:
            used &= ~np.isnan(self.covariates).any(axis=1)
        if self.groups is not None:
            used &= self.groups != MISSING
        if self.weights is not None:
            used &= self.weights > 0
        return used

    def take(self, rows: NDArray[np.bool_]) -> Dataset:
        """The chosen rows alone."""
        return replace(
            self,
            codes=self.codes[rows],
            values=self.values[rows],
            covariates=None if self.covariates is None else self.covariates[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            ids=None if self.ids is None else self.ids.filter(rows),
            distal={variable: column[rows] for variable, column in self.distal.items()},
        )
