"""One generated data set with the truth behind it: what analyses and metrics see."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import polars as pl

from latentmix.data import Dataset, Source
from latentmix.models.model import Labels, Model, Sample, with_true_classes

Metrics = dict[str, float]


@dataclass(frozen=True, eq=False)
class Replication:
    settings: Mapping[str, Any]
    """The cell's level of each factor, and a named level's settings as `factor.setting`."""
    number: int
    """From 1."""
    seed: int
    """For an analysis's own random numbers."""
    data: Source
    classes: Labels | None = None
    """Each row's true class, from zero."""
    truth: Model | None = None
    memory: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """The fits that this replication's analyses share."""

    @property
    def true_classes(self) -> int | None:
        if self.truth is not None:
            return self.truth.classes
        return None if self.classes is None else int(self.classes.max()) + 1

    def to_frame(self) -> pl.DataFrame:
        """The answers, and each row's `true_class` from 1 where that is known."""
        if isinstance(self.data, Dataset):
            return Sample(self.data, self.classes).to_frame()
        return with_true_classes(pl.DataFrame(cast(Any, self.data)), self.classes)
