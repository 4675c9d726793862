"""Two classical counts of factors, from the eigenvalues of the items' correlations."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from latentmix.caching import cached
from latentmix.data.dataset import Floats
from latentmix.models.correlations import Correlations
from latentmix.models.table import Row, frame

if TYPE_CHECKING:
    import polars as pl

CHANCE_QUANTILE = 0.95
DRAWS, FEWEST_DRAWS = 100, 20
SHUFFLED_PAIRS = 100_000
"""The eigenvalues of many items vary little between draws, so they get only as many as hold this many pairs."""


@dataclass(frozen=True, eq=False)
class Retention:
    """Horn's parallel analysis and Velicer's MAP. Each is computed when it is first asked for."""

    correlations: Correlations

    @cached
    def _components(self) -> tuple[Floats, Floats]:
        values, vectors = np.linalg.eigh(self.correlations.matrix)
        return values[::-1], vectors[:, ::-1]

    @property
    def eigenvalues(self) -> Floats:
        return self._components[0]

    @cached
    def chance(self) -> Floats:
        """What each eigenvalue stays below in 95% of samples of unrelated items with the same margins."""
        items = len(self.eigenvalues)
        draws = min(max(2 * SHUFFLED_PAIRS // items**2, FEWEST_DRAWS), DRAWS)
        return np.asarray(np.quantile(self.correlations.chance_eigenvalues(draws), CHANCE_QUANTILE, axis=0))

    @property
    def parallel_analysis(self) -> int:
        """The number of leading eigenvalues that exceed chance."""
        return len(list(takewhile(bool, self.eigenvalues > self.chance)))

    @cached
    def mean_squared_partials(self) -> list[float]:
        """The mean squared correlation that remains without the first 0, 1, 2, … components."""
        remainder, items = self.correlations.matrix, len(self.eigenvalues)
        means = []
        for value, vector in zip(self.eigenvalues[:-1], self._components[1].T, strict=False):
            variances = np.diag(remainder)
            if variances.min() < 1e-9:
                break
            squares = remainder**2 / np.outer(variances, variances)
            means.append(float(squares.sum() - items) / (items * (items - 1)))
            remainder = remainder - value * np.outer(vector, vector)
        return means

    @property
    def map(self) -> int:
        """The number of components that leaves the minimum average partial correlation."""
        return int(np.argmin(self.mean_squared_partials))

    @property
    def rows(self) -> list[Row]:
        """One for each component, up to two more than either method retains."""
        partials = dict(enumerate(self.mean_squared_partials))
        shown = min(max(self.parallel_analysis, self.map) + 2, len(self.eigenvalues))
        return [
            {"component": number, "eigenvalue": float(value), "chance": float(chance), "map": partials.get(number)}
            for number, value, chance in zip(range(1, shown + 1), self.eigenvalues, self.chance, strict=False)
        ]

    @property
    def table(self) -> pl.DataFrame:
        return frame(self.rows)

    def to_dict(self) -> Row:
        return {"parallel_analysis": self.parallel_analysis, "map": self.map, "components": self.rows}
