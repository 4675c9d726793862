"""What all generators share: sizes, class shares, missing answers and an auxiliary variable."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from latentmix.data import MISSING, Dataset, Variable, limits
from latentmix.models.limits import MAX_CLASSES
from latentmix.models.model import Model, Sample
from latentmix.study.settings import Settings

AUXILIARY = Variable("z")
MAX_PARAMETERS = 1_000_000

Shares = Annotated[
    list[PositiveFloat],
    Field(min_length=1, max_length=MAX_CLASSES),
    BeforeValidator(lambda given: given.split("/") if isinstance(given, str) else given),
]


class Missing(Settings):
    """With `mar`, the first item is always answered, and the higher its answer the more of the others are missing."""

    rate: float = Field(ge=0, le=0.9)
    mechanism: Literal["mcar", "mar"] = "mcar"

    def apply(self, data: Dataset, random: np.random.Generator) -> Dataset:
        answers = data.codes if data.schema.categorical else data.values
        chance = np.full(answers.shape, self.rate)
        if self.mechanism == "mar":
            ordered = np.sort(answers[:, 0])
            # Twice the mid-rank as a share: its mean is 1 whatever the ties, so the mean chance stays the rate.
            ranks = (ordered.searchsorted(answers[:, 0]) + ordered.searchsorted(answers[:, 0], "right")) / len(answers)
            chance += min(self.rate, 1 - self.rate) * (ranks[:, None] - 1)
            chance[:, 0] = 0
        lost = random.random(answers.shape) < chance
        if data.schema.categorical:
            return replace(data, codes=np.where(lost, np.uint8(MISSING), data.codes))
        return replace(data, values=np.where(lost, np.nan, data.values))


class Generator(Settings):
    """A model to draw each replication's data from."""

    n: int | None = Field(None, ge=2, le=limits.ROWS)
    """Rows, each in a class drawn at random."""
    n_per_class: int | None = Field(None, ge=1, le=limits.ROWS // MAX_CLASSES)
    """Rows per class on average, with class sizes fixed at their shares."""
    classes: int | None = Field(None, ge=1, le=MAX_CLASSES)
    """Equal shares for this many classes."""
    shares: Shares | None = None
    missing: Missing | None = None
    auxiliary_means: list[float] | None = None
    """Each class's mean of `z`, a normal variable of unit variance, for the three-step methods."""

    @model_validator(mode="after")
    def _is_whole(self) -> Generator:
        if (self.n is None) == (self.n_per_class is None):
            raise ValueError("give either n or n_per_class")
        classes = len(self.proportions)
        if self.classes not in (None, classes) or len(self.auxiliary_means or self.proportions) != classes:
            raise ValueError(f"classes, shares and auxiliary_means must all be for {classes} classes")
        if self.rows * len(self.truth.schema.items) > limits.CELLS:
            raise ValueError(f"a replication may hold at most {limits.CELLS:,} answers")
        return self

    @property
    def implied_classes(self) -> int | None:
        """The number of classes that explicit parameters have."""
        return None

    @property
    def proportions(self) -> list[float]:
        if not (count := self.classes or self.implied_classes) and not self.shares:
            raise ValueError("give classes or shares")
        shares = self.shares or [1.0] * (count or 1)
        return [share / sum(shares) for share in shares]

    @property
    def rows(self) -> int:
        return self.n or (self.n_per_class or 0) * len(self.proportions)

    def build(self) -> Model:
        raise NotImplementedError

    @cached_property
    def truth(self) -> Model:
        return self.build()

    def population(self, seed: int) -> Model:
        """The model that one replication is drawn from. It may depart from the truth."""
        return self.truth

    def draw(self, seed: int) -> Sample:
        sample = replace(self.population(seed).draw(self.rows, seed, quota=self.n is None), truth=self.truth)
        if not (self.missing or self.auxiliary_means):
            return sample
        data, random = sample.data, np.random.default_rng(seed)
        if self.auxiliary_means:
            data = replace(data, distal={AUXILIARY: random.normal(np.array(self.auxiliary_means)[sample.classes])})
        return replace(sample, data=self.missing.apply(data, random) if self.missing else data)
