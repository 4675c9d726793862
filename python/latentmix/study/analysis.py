"""What the analyses that a design can name have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictInt

from latentmix.data import MISSING, Dataset, Schema, Variable, load
from latentmix.data.kinds import Kind
from latentmix.errors import ModelError
from latentmix.models.constraints import Differences, check_words, varying
from latentmix.models.efa import Rotation, factor_counts
from latentmix.models.fit import Fit
from latentmix.models.kinds import ItemModel, Kinds, Link
from latentmix.models.limits import MAX_DRAWS, MAX_FACTORS, MAX_ITERATIONS, MAX_STARTS
from latentmix.models.options import MixtureOptions, sizes
from latentmix.models.selection import TESTS, check_consecutive, check_criterion
from latentmix.procedures.workbench import FIRST_FACTORS, Workbench
from latentmix.study.generators import Generator
from latentmix.study.replication import Metrics, Replication
from latentmix.study.settings import Settings

Outcome = tuple[str | None, Fit | None, Metrics]
"""A criterion (none at the true number of classes), the fit concerned, and its metrics."""

Counts = StrictInt | str | list[StrictInt]
PENALTIES = ("aic", "bic", "sabic", "caic", "awe", "icl")


def _checked_vary(given: Differences) -> tuple[str, ...]:
    entries = varying(given)
    check_words(entries)
    return entries


def _as_continuous(data: Dataset) -> Dataset:
    """With each ordinal answer as its category's number."""
    items, columns = data.schema.categorical, []
    for item, codes in zip(items, data.codes.T, strict=True):
        numbers = np.full(MISSING + 1, np.nan)
        numbers[: len(item.scores or ())] = item.scores or ()
        columns.append(numbers[codes])
    continuous = tuple(Variable(item.name) for item in items) + data.schema.continuous
    schema = replace(data.schema, categorical=(), continuous=continuous)
    values = np.ascontiguousarray(np.column_stack([*columns, data.values]))
    return replace(data, schema=schema, codes=np.empty((len(data), 0), np.uint8), values=values)


class Analysis(Settings):
    """A model or a procedure, with the settings of its search."""

    model: str
    criteria: list[Annotated[str, AfterValidator(check_criterion)]] = Field(default=["bic"], min_length=1)
    factors: Counts | None = None
    """By default 1 to 4; the joint search and Lin and Wilson's method take as many as the data call for."""
    item_model: ItemModel | None = None
    link: Link | None = None
    continuous: bool = False
    """Fit ordinal items as continuous ones, with their categories' numbers as the answers."""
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
        return (*PENALTIES, "sbic", *TESTS)

    @property
    def factor_range(self) -> list[int] | None:
        return None if self.factors is None else sizes(self.factors, "factors", MAX_FACTORS)

    @property
    def item_options(self) -> MixtureOptions:
        return {"item_model": self.item_model, "link": self.link}

    def check(self, generator: Generator | None) -> None:
        """Refuse what cannot work with this generator; `None` is a user's own."""
        factors = self.factor_range or FIRST_FACTORS
        varying(self.vary, self.zero_intercepts)
        if unknown := [name for name in self.criteria if name not in self.known_criteria]:
            raise ModelError(f"This analysis has no criterion {unknown[0]}, only {', '.join(self.known_criteria)}.")
        if len(set(self.criteria)) < len(self.criteria):
            raise ModelError("criteria lists one criterion twice.")
        if generator:
            self._check_items(generator.truth.schema)
        if generator and self.model in ("efa", "explore"):
            factor_counts(factors, len(generator.truth.item_names))

    def _check_items(self, schema: Schema) -> None:
        if not schema.categorical if self.kind == "categorical" else schema.nominal:
            raise ModelError(f"This analysis needs {self.kind} items, which the generator does not make.")
        is_ordinal = schema.ordinal and not self.continuous
        if (self.item_model or self.link) and not is_ordinal:
            raise ModelError("item_model and link apply only to ordinal items that are fitted as such.")
        if is_ordinal:
            Kinds.of(schema, self.item_options)

    def check_classes(self, counts: list[int]) -> None:
        for criterion in self.criteria:
            check_consecutive(criterion, counts)

    def bench(self, replication: Replication, classes: Sequence[int]) -> Workbench:
        options: MixtureOptions = {"seed": replication.seed, "starts": self.starts, "tolerance": self.tolerance}
        options |= {"max_iterations": self.max_iterations}
        options |= {"se": self.se, "draws": self.draws, "blrt_starts": self.blrt_starts}
        options |= self.item_options
        # A fit carries its settings for errors and tests, so only analyses that agree on them share fits.
        memory = replication.memory.setdefault((self.se, self.draws, self.blrt_starts), {})
        data, factors = self._data(replication), self.factor_range
        return Workbench(data, options, factors, classes, "bic", self.vary, self.zero_intercepts, self.rotation, memory)

    def _data(self, replication: Replication) -> Dataset:
        """Read once for all analyses that read them alike. A function's own data are ordinal if a key says so."""
        kind: Kind = "ordinal" if any(self.item_options.values()) else self.kind
        key, source = (kind, self.continuous), replication.data
        if key not in replication.memory:
            if self.continuous and isinstance(source, Dataset):
                source = _as_continuous(source)
            replication.memory[key] = load(source, kind=kind, generated=True)
        data: Dataset = replication.memory[key]
        return data

    def run(self, replication: Replication, generator: Generator | None) -> Iterator[Outcome]:
        raise NotImplementedError
