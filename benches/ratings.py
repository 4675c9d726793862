"""Five-point items under the graded model, drawn without the package so that their truth is known apart from it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from generated import structure
from numpy.typing import NDArray

Floats = NDArray[np.float64]

LOADINGS = (1.0, 0.8, 1.2, 0.9, 1.1)
"""Of each factor's items, in turn."""
THRESHOLDS = (-2.6, -1.3, 0.0, 1.5)
VARIANCE = 2.25
CORRELATION = 0.3


@dataclass(frozen=True)
class Population:
    """Each factor has an equal run of the items y1, y2, …. A second class, if it has a share, lies below the first."""

    items: int
    factors: int
    second_share: float = 0.0
    distance: float = 3.0
    """Mahalanobis's, between the classes' factor means."""

    @property
    def structure(self) -> str:
        return structure(self.factors, self.items)

    @property
    def loadings(self) -> Floats:
        """Each item's, on its one factor."""
        return np.tile(np.resize(LOADINGS, self.items // self.factors), self.factors)

    @property
    def thresholds(self) -> Floats:
        """Items × thresholds."""
        return np.add.outer(np.resize([-0.4, 0.0, 0.4], self.items), THRESHOLDS)

    @property
    def covariances(self) -> Floats:
        return VARIANCE * (CORRELATION + (1 - CORRELATION) * np.eye(self.factors))

    @property
    def second_means(self) -> Floats:
        direction = -np.linspace(1, 0, self.factors)
        return np.asarray(self.distance * direction / np.sqrt(direction @ np.linalg.solve(self.covariances, direction)))

    def sample(self, rows: int, seed: int) -> pl.DataFrame:
        random = np.random.default_rng([15, seed])
        traits = random.multivariate_normal(np.zeros(self.factors), self.covariances, rows, method="cholesky")
        traits += np.outer(random.random(rows) < self.second_share, self.second_means)
        answers = {}
        for item, (loading, thresholds) in enumerate(zip(self.loadings, self.thresholds, strict=True)):
            response = loading * traits[:, item * self.factors // self.items] + random.logistic(size=rows)
            answers[f"y{item + 1}"] = (1 + np.searchsorted(thresholds, response)).astype(np.int8)
        return pl.DataFrame(answers)
