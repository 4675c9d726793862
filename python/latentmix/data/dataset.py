"""Checked arrays, ready for a model, with the names and labels that results show."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from latentmix.data.origin import Origin

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]
Units = NDArray[np.uint32]
WeightKind = Literal["frequency", "sampling"]

MISSING = 255
"""The code of a missing categorical answer."""
NO_UNIT = 0xFFFFFFFF
"""The cluster and stratum of a row that lacks either. Only a row that is left out can."""


def hashed_bytes(column: NDArray[Any]) -> bytes:
    """The same for the same numbers, though NaN has many bit patterns, and zero has two."""
    return np.asarray(np.nan_to_num(column, nan=np.inf) + 0.0, "<f8").tobytes()


@dataclass(frozen=True)
class Variable:
    """A column. A categorical one lists its labels in code order; a numeric one has none."""

    name: str
    categories: tuple[str, ...] | None = None
    scores: tuple[float, ...] | None = None
    """For an ordinal item, each category's number on the item's own scale, rising."""
    is_count: bool = False
    label: str | None = field(default=None, compare=False)
    """What it measures, in the words of the file or the user."""
    read_as: tuple[str, ...] | None = field(default=None, compare=False)
    """The categories as the data spell them, where the user has renamed any."""
    plotted: int | None = field(default=None, compare=False)
    """The code of the category that figures show, where the user has chosen one."""

    @property
    def title(self) -> str:
        """What tables and figures call it."""
        return self.label or self.name

    @property
    def as_read(self) -> Variable:
        """With its categories as the data spell them."""
        return self if self.read_as is None else replace(self, categories=self.read_as, read_as=None)

    @property
    def kind(self) -> str:
        """`categorical` (without an order), `ordinal`, `continuous` or `count`."""
        if self.categories is not None:
            return "categorical" if self.scores is None else "ordinal"
        return "count" if self.is_count else "continuous"

    @property
    def shows_scores(self) -> bool:
        """Whether an ordinal item's labels are simply its scores."""
        return self.categories == tuple(f"{score:.15g}" for score in self.scores or ())

    @property
    def terms(self) -> tuple[str, ...]:
        """Its columns as a covariate. A categorical one has an indicator for each label but the first."""
        if self.categories is None:
            return (self.name,)
        return tuple(f"{self.name}={label}" for label in self.categories[1:])

    def term_columns(self, values: Floats) -> list[Floats]:
        """Those columns, from its values or codes with NaN where missing."""
        if self.categories is None:
            return [values]
        return [np.where(np.isnan(values), np.nan, values == code) for code in range(1, len(self.categories))]


@dataclass(frozen=True)
class Schema:
    """What a fit must remember of its data in order to label results and to read new data."""

    categorical: tuple[Variable, ...] = ()
    """The items that are stored as codes: the nominal and the ordinal ones."""
    continuous: tuple[Variable, ...] = ()
    """The items that are stored as numbers: the normal ones and the counts."""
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
    def variables(self) -> tuple[Variable, ...]:
        """The items, the covariates and the group."""
        return self.items + self.covariates + (() if self.group is None else (self.group,))

    @property
    def nominal(self) -> tuple[Variable, ...]:
        return tuple(item for item in self.categorical if item.scores is None)

    @property
    def ordinal(self) -> tuple[Variable, ...]:
        return tuple(item for item in self.categorical if item.scores is not None)

    @property
    def normal(self) -> tuple[Variable, ...]:
        return tuple(item for item in self.continuous if not item.is_count)

    @property
    def counts(self) -> tuple[Variable, ...]:
        return tuple(item for item in self.continuous if item.is_count)

    @property
    def covariate_terms(self) -> tuple[str, ...]:
        """One name per column of `Dataset.covariates`."""
        return tuple(term for covariate in self.covariates for term in covariate.terms)

    @property
    def covariate_of_each_term(self) -> list[str]:
        return [covariate.name for covariate in self.covariates for _ in covariate.terms]

    @property
    def group_labels(self) -> tuple[str, ...]:
        """Empty where there are no groups."""
        return (self.group.categories or ()) if self.group else ()

    @property
    def group_labels_as_read(self) -> tuple[str, ...]:
        """The groups as the data and a structure spell them."""
        return (self.group.as_read.categories or ()) if self.group else ()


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
    source_columns: tuple[str, ...] = ()
    """All the columns of the file or frame, in order; none for generated data."""
    ordinal_by_default: tuple[str, ...] = ()
    """The items that were read as ordinal without being named so."""
    clusters: Units | None = None
    """(rows,): each row's cluster, from 0. No cluster lies in two strata."""
    strata: Units | None = None
    """(rows,): each row's stratum, from 0."""
    design_columns: dict[str, str] = field(default_factory=dict)
    """The column of each of `weights`, `cluster` and `strata` that there is."""
    origin: Origin = field(default_factory=Origin)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def header(self) -> tuple[str, ...]:
        """The columns along which a range such as `y1:y5` runs."""
        return self.source_columns or tuple(variable.name for variable in self.schema.items + self.schema.covariates)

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

    def numbers(self, name: str) -> Floats:
        """(rows,): the answers to an item that is not nominal, on its own scale; NaN where missing."""
        place = [item.name for item in self.schema.items].index(name)
        if scores := self.schema.items[place].scores:
            return np.array([*scores, np.nan]).take(self.codes[:, place], mode="clip")
        return self.values[:, place - len(self.schema.categorical)]

    def covariate_values(self, covariate: Variable) -> Floats:
        """(rows,): a covariate's values, or its codes if it is categorical; NaN where missing."""
        if self.covariates is None:
            raise KeyError(covariate.name)
        terms = self.covariates[:, np.array(self.schema.covariate_of_each_term) == covariate.name]
        return terms[:, 0] if covariate.categories is None else (terms @ np.arange(1.0, terms.shape[1] + 1)).round()

    def digest(self) -> str:
        """A hash of the answers and design of the rows that enter a fit, whatever the order of the items."""
        used, found = self.used, hashlib.sha256()
        columns = [*self.codes.T, *self.values.T]
        by_name = sorted(zip(self.schema.items, columns, strict=True), key=lambda pair: pair[0].name)
        weights = np.ones(len(self)) if self.weights is None else self.weights
        design = [units for units in (self.clusters, self.strata) if units is not None]
        for column in [weights, *(column for _, column in by_name), *design]:
            found.update(hashed_bytes(column[used]))
        return found.hexdigest()

    def with_covariates(self, names: Collection[str]) -> Dataset:
        """The same rows, with only these of the covariates."""
        kept = tuple(variable for variable in self.schema.covariates if variable.name in names)
        schema = replace(self.schema, covariates=kept)
        if self.covariates is None or not kept:
            return replace(self, schema=schema, covariates=None)
        is_kept = [name in names for name in self.schema.covariate_of_each_term]
        return replace(self, schema=schema, covariates=np.ascontiguousarray(self.covariates[:, is_kept]))

    def take(self, rows: NDArray[np.bool_]) -> Dataset:
        """The chosen rows alone."""
        return replace(
            self,
            codes=self.codes[rows],
            values=self.values[rows],
            covariates=None if self.covariates is None else self.covariates[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            strata=None if self.strata is None else self.strata[rows],
            ids=None if self.ids is None else self.ids.filter(rows),
            distal={variable: column[rows] for variable, column in self.distal.items()},
        )
