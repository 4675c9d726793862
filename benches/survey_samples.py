"""Clustered, stratified and weighted samples from populations whose parameters are known.

Schools differ in their mix of classes, and each has a level of its own on every item. Pupils are sampled at rates that
depend on their class and on their first answer, so the weights are informative. Over the whole population, the model
holds exactly.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.stats import norm

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]

STRATUM_SIZES = np.array([0.4, 0.3, 0.2, 0.1])
"""Their shares of the population. Each gives the same number of schools."""
SHARES_IN_STRATA = np.array([[0.55, 0.30, 0.15], [0.50, 0.30, 0.20], [0.45, 0.30, 0.25], [0.40, 0.30, 0.30]])
SHARES = STRATUM_SIZES @ SHARES_IN_STRATA
PROFILES = np.array([[0] * 8, [1] * 4 + [0] * 4, [1] * 8])
PROBABILITIES = 0.15 + 0.7 * PROFILES
"""(classes, items), of the binary items."""
MEANS = 2.0 * PROFILES[:, 1:-1]
"""(classes, items), of the continuous items, whose variances are 1."""
LOADING, FACTOR_ITEMS = 0.7, 6
OUTCOME_MEANS = np.array([0.0, 0.4, 0.8])
"""Its variance is 1, so as a covariate it has these coefficients too."""

CLASS_CORRELATION = 0.15
"""Of two pupils' classes in one school, and likewise of their factor and their outcome."""
ITEM_CORRELATION = 0.10
"""Of what is left of their responses to one item."""
MEAN_RATE = 0.16
"""About this share of a school's pupils is sampled, where the rates differ."""

SAMPLES = {
    "simple": {"schools": 0, "pupils": 2000, "weighted": False},
    "weighted": {"schools": 0, "pupils": 2000, "weighted": True},
    "100 schools": {"schools": 100, "pupils": 2000, "weighted": True},
    "24 schools": {"schools": 24, "pupils": 2000, "weighted": True},
    "24 large schools": {"schools": 24, "pupils": 12000, "weighted": True},
}


@dataclass(frozen=True)
class Pupils:
    """Those from whom the sample is drawn. Without schools, each pupil is in a school alone."""

    schools: Labels
    random: np.random.Generator

    @property
    def strata(self) -> Labels:
        return self.schools % len(STRATUM_SIZES)

    def normals(self, columns: int, correlation: float) -> Floats:
        """Standard normal columns that are independent of each other, and correlated within schools."""
        levels = self.random.normal(size=(self.schools.max() + 1, columns))[self.schools]
        return np.sqrt(correlation) * levels + np.sqrt(1 - correlation) * self.random.normal(size=levels.shape)

    def classes(self, shares: Floats) -> Labels:
        """From each school's own shares, which scatter about its row of `shares`."""
        own = self.random.gamma((1 / CLASS_CORRELATION - 1) * shares)
        below = np.cumsum(own / own.sum(axis=1, keepdims=True), axis=1)[self.schools, :-1]
        return np.asarray((self.random.random((len(below), 1)) > below).sum(axis=1))

    def answers(self, model: str, classes: Labels) -> Floats:
        if model == "lca":
            return (self.normals(PROFILES.shape[1], ITEM_CORRELATION) < norm.ppf(PROBABILITIES)[classes]).astype(float)
        if model == "lpa":
            return MEANS[classes] + self.normals(MEANS.shape[1], ITEM_CORRELATION)
        factor, residuals = self.normals(1, CLASS_CORRELATION), self.normals(FACTOR_ITEMS, ITEM_CORRELATION)
        return LOADING * factor + np.sqrt(1 - LOADING**2) * residuals


def draw(settings: Mapping[str, Any], random: np.random.Generator) -> tuple[pl.DataFrame, Labels]:
    """Items `y1`, …; an `outcome`; a school's `sector` and `budget`, which relate to nothing; and the design."""
    sample = SAMPLES[settings["sample"]]
    size = round(sample["pupils"] / MEAN_RATE) if sample["weighted"] else sample["pupils"]
    count = sample["schools"] or size
    pupils = Pupils(np.arange(size) % count, random)
    strata = np.arange(count) % len(STRATUM_SIZES)
    classes = pupils.classes(SHARES_IN_STRATA[strata] if sample["weighted"] else np.tile(SHARES, (count, 1)))
    answers = pupils.answers(settings["model"], classes)
    columns = {f"y{number}": column for number, column in enumerate(answers.T, 1)}
    columns["outcome"] = OUTCOME_MEANS[classes] + pupils.normals(1, CLASS_CORRELATION)[:, 0]
    columns["sector"] = pupils.schools // len(STRATUM_SIZES) % 2
    columns["budget"] = random.normal(size=count)[pupils.schools]
    frame = pl.DataFrame(columns | {"school": pupils.schools, "stratum": pupils.strata})
    if not sample["weighted"]:
        return frame.with_columns(weight=1.0), classes

    rates = 0.09 * np.array([1.0, 1.4, 2.0])[classes] * np.where(answers[:, 0] > 0.5, 1.6, 1.0)
    rates *= random.uniform(0.6, 1.6, size)
    is_sampled = random.random(size) < rates
    return frame.with_columns(weight=STRATUM_SIZES[pupils.strata] / rates).filter(is_sampled), classes[is_sampled]
