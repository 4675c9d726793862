"""Minor factors, which make a population's factor model only nearly true (Tucker, Koopman and Linn)."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from latentmix.data.dataset import Floats
from latentmix.models.limits import MAX_FACTORS
from latentmix.study.settings import Settings


class MinorFactors(Settings):
    """Uncorrelated factors with random loadings on all items, drawn anew for each replication."""

    share: float = Field(ge=0, le=0.9)
    """The share of each item's residual variance that they take over."""
    count: int = Field(20, ge=1, lt=MAX_FACTORS)
    decay: float = Field(0.1, ge=0, lt=1)
    """Each one's loadings are smaller than those of the one before by this share."""

    def loadings(self, residual_variances: Floats, random: np.random.Generator) -> Floats:
        """(classes, items, minor factors), for residual variances of (classes, items)."""
        drawn = random.normal(size=(residual_variances.shape[1], self.count)) * (1 - self.decay) ** np.arange(
            self.count
        )
        directions = drawn / np.linalg.norm(drawn, axis=1, keepdims=True)
        return np.asarray(np.sqrt(self.share * residual_variances)[:, :, None] * directions)
