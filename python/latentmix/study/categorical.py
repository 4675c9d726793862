"""The generator of latent class and grade-of-membership data."""

from __future__ import annotations

from itertools import islice, permutations
from math import comb
from typing import Literal

import numpy as np
from pydantic import Field

from latentmix.data import Schema, Variable, limits
from latentmix.models.model import Model
from latentmix.study.generators import MAX_PARAMETERS, Generator


class CategoricalGenerator(Generator):
    model: Literal["lca", "gom"]
    items: int | None = Field(None, ge=1, le=limits.ITEMS)
    categories: int = Field(2, ge=2, le=limits.CATEGORIES)
    gap: float | None = Field(None, ge=0, le=1)
    """The step between the classes' endorsement probabilities, on a ladder centred on 0.5."""
    ladder: Literal["plain", "permuted"] = "plain"
    """Whether classes keep their rungs on every item, or change them from item to item."""
    probabilities: list[list[list[float]]] | list[list[float]] | None = None
    """Class × item × category, or class × item for the endorsement of binary items."""
    alpha0: float = Field(0.25, ge=1e-3, le=1e3)
    """GoM's concentration. LCA, its limit at zero, ignores it."""

    @property
    def implied_classes(self) -> int | None:
        return len(self.probabilities) if self.probabilities else None

    def _ladder(self) -> list[list[list[float]]]:
        classes, steps = len(self.proportions), self.categories - 1
        if self.items is None or self.gap is None:
            raise ValueError("give items and gap, or probabilities")
        if self.gap * (classes - 1) > 1:
            raise ValueError(f"a ladder of {classes} classes with gap {self.gap} does not fit between 0 and 1")
        if classes * self.items * self.categories > MAX_PARAMETERS:
            raise ValueError(f"classes × items × categories may be at most {MAX_PARAMETERS:,}")
        rungs = np.clip(0.5 + self.gap * ((classes - 1) / 2 - np.arange(classes)), 0, 1)
        # Every turn of one order, then of the next: each class meets each rung, beside changing neighbours.
        orders = [(0, *rest) for rest in islice(permutations(range(1, classes)), self.items)]
        turned = (np.roll(orders[item // classes % len(orders)], item) for item in range(self.items))
        table = np.array([rungs[order] if self.ladder == "permuted" else rungs for order in turned]).T
        # More categories count the endorsements in that many tries.
        return [
            [[comb(steps, v) * p**v * (1 - p) ** (steps - v) for v in range(steps + 1)] for p in row]
            for row in table.tolist()
        ]

    def build(self) -> Model:
        if self.probabilities and self.gap is not None:
            raise ValueError("give gap or probabilities, not both")
        table = [
            [p if isinstance(p, list) else [1 - p, p] for p in row] for row in self.probabilities or self._ladder()
        ]
        if len(table) != len(self.proportions):
            raise ValueError(f"probabilities must have a row for each of {len(self.proportions)} classes")
        counts = [len(item) for item in table[0]]
        if any([len(item) for item in row] != counts for row in table) or self.items not in (None, len(counts)):
            raise ValueError("probabilities must list the same items and categories for every class")
        if not counts or not 2 <= min(counts) <= max(counts) <= limits.CATEGORIES:
            raise ValueError(f"probabilities must list some items, each with 2 to {limits.CATEGORIES} categories")
        empty: list[list[float]] = [[] for _ in table]
        items = {
            "categorical": {
                "categories": counts,
                "probabilities": [[p for item in row for p in item] for row in table],
            },
            "continuous": {"means": empty, "spread": {"variances": empty}},
        }
        if self.model == "gom":
            mixing: dict[str, object] = {"alpha": [self.alpha0 * share for share in self.proportions], "method": "ml"}
        else:
            mixing = {"membership": {"proportions": self.proportions, "logits": None}}
        schema = Schema(tuple(Variable(f"u{j}", tuple(map(str, range(count)))) for j, count in enumerate(counts, 1)))
        return Model.from_matrices({self.model: mixing | {"items": items}}, schema)
