"""The generator of ordinal items: a factor mixture's responses, cut at thresholds."""

from __future__ import annotations

import math
from itertools import count, pairwise
from typing import Literal

import numpy as np
from pydantic import Field

from latentmix.data import Schema, Variable
from latentmix.data.dataset import Floats
from latentmix.models.bridge import Plain
from latentmix.models.kinds import Link
from latentmix.models.model import Model
from latentmix.study.continuous import FactorGenerator, Matrices

MAX_CATEGORIES = 20
LOWEST = -2.5
HIGHEST = {"symmetric": 2.5, "skewed": 1.25, "ceiling": 0.5}
"""The thresholds cut the responses from `LOWEST` to this into equal steps, one for each category."""
RESIDUAL_DEVIATIONS = {"logit": math.pi / math.sqrt(3), "probit": 1.0}


class OrdinalGenerator(FactorGenerator):
    """The graded model. The other settings describe the responses, whose residuals are logistic or normal."""

    model: Literal["ordinal"]  # type: ignore[assignment]
    categories: int | None = Field(None, ge=2, le=MAX_CATEGORIES)
    """By default 5, or one more than the thresholds that are listed."""
    thresholds: Literal["symmetric", "skewed", "ceiling"] | list[float] = "symmetric"
    link: Link = "logit"

    @property
    def _cuts(self) -> list[float]:
        """The thresholds in the responses' own unit."""
        if isinstance(self.thresholds, str):
            categories = self.categories or 5
            step = (HIGHEST[self.thresholds] - LOWEST) / categories
            return [LOWEST + step * cut for cut in range(1, categories)]
        cuts = self.thresholds
        if not 0 < len(cuts) < MAX_CATEGORIES or any(low >= high for low, high in pairwise(cuts)):
            raise ValueError(f"thresholds must be 1 to {MAX_CATEGORIES - 1} rising numbers")
        if self.categories not in (None, len(cuts) + 1):
            raise ValueError(f"{self.categories} categories need one threshold fewer, and not {len(cuts)}")
        return cuts

    def model_of(self, matrices: Matrices) -> Model:
        # The graded model's unit is the one in which the residuals follow the link's standard distribution.
        units = RESIDUAL_DEVIATIONS[self.link] / np.sqrt(matrices.residual_variances)
        thresholds = (self._cuts - matrices.intercepts[:, :, None]) * units[:, :, None]
        responses = super().model_of(matrices._replace(loadings=matrices.loadings * units[:, :, None]))
        scores = tuple(float(score) for score in range(1, len(self._cuts) + 2))
        labels = tuple(f"{score:.0f}" for score in scores)
        schema = Schema(tuple(Variable(name, labels, scores) for name in responses.item_names))
        table = _with_thresholds(responses.values.to_plain(), thresholds, f"graded_{self.link}")
        return Model.from_table(table, schema, responses.structures)


def _with_thresholds(table: Plain, thresholds: Floats, family: str) -> Plain:
    """A table of continuous items, with (classes, items, cuts) thresholds for their intercepts and variances."""
    _, items, cuts = thresholds.shape
    rows = [row for row in table["rows"] if row["block"] not in ("intercepts", "residual_variances")]
    unused_numbers = count(len(table["rows"]))
    for (own_class, item, other), value in np.ndenumerate(thresholds):
        key = {"block": "thresholds", "group": 0, "class": own_class, "item": item, "factor": None, "other": other}
        rows.append(key | {"free": next(unused_numbers), "value": float(value)})
    shape = table["shape"] | {"continuous": 0, "categories": [cuts + 1] * items, "families": [family] * items}
    return table | {"shape": shape, "rows": rows}
