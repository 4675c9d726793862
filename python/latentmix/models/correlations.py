"""The correlations of the responses behind the items: polychoric, polyserial or Pearson's."""

from __future__ import annotations

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import MISSING, Dataset, Schema, Variable
from latentmix.data.dataset import Codes, Floats
from latentmix.models.bridge import in_sentences, prepared
from latentmix.models.job import Job

COUNT_BANDS = 12
"""A count is correlated as an ordinal item, whose categories are at most this many bands of about equal frequency."""


@dataclass(frozen=True, eq=False)
class Correlations:
    """Of the rows that enter a fit. Ordinal items come first, then counts, then continuous items."""

    source: Dataset
    job: Job

    @cached
    def data(self) -> Dataset:
        """The items alone, with the counts in bands."""
        used, schema = self.source.take(self.source.used), self.source.schema
        is_count = np.array([item.is_count for item in schema.continuous], bool)
        bands = tuple(Variable(item.name, tuple(map(str, range(COUNT_BANDS)))) for item in schema.counts)
        codes = np.column_stack([used.codes, *map(_in_bands, used.values[:, is_count].T)])
        values = np.ascontiguousarray(used.values[:, ~is_count])
        items = Schema(schema.categorical + bands, schema.normal)
        return Dataset(items, np.ascontiguousarray(codes), values, weights=used.weights, weight_kind=used.weight_kind)

    @property
    def items(self) -> list[str]:
        return [item.name for item in self.data.schema.items]

    @cached
    def weights(self) -> Floats:
        return np.ones(len(self.data)) if self.data.weights is None else self.data.weights

    @property
    def effective_size(self) -> float:
        """The number of rows; under sampling weights, Kish's."""
        total = float(self.weights.sum())
        return total**2 / float(np.square(self.weights).sum()) if self.data.weight_kind == "sampling" else total

    @cached
    def matrix(self) -> Floats:
        """(items, items). Each pair has the rows that answered both, so the matrix need not be positive definite."""
        with in_sentences():
            return _core.correlations(prepared(self.data), self.job)

    @cached
    def information(self) -> Floats:
        """(items,): the share of each response's variance that its answers reveal.

        It is 1 for a complete continuous item, and less with few categories, skew or missing answers. A small
        correlation has the sampling variance 1/n, divided by the shares of its two items.
        """
        totals = [np.bincount(codes, self.weights, MISSING + 1)[:MISSING] for codes in self.data.codes.T]
        ordinal = [own.sum() * _revealed_share(own.astype(float)) for own in totals]
        continuous = [self.weights[~np.isnan(values)].sum() for values in self.data.values.T]
        return np.asarray(np.array(ordinal + continuous) / self.weights.sum())

    def chance_eigenvalues(self, draws: int) -> Floats:
        """(draws, items): the eigenvalues, falling, after each item's answers are shuffled among the rows."""
        with in_sentences():
            return _core.chance_eigenvalues(prepared(self.data), draws, self.job)

    def in_class(self, posterior: Floats) -> Correlations:
        """The same with each row counted by its probability of a class, which is given for all rows of the source."""
        weights = self.weights * posterior[self.source.used] * self.effective_size / self.weights.sum()
        return Correlations(replace(self.data, weights=weights, weight_kind="frequency"), self.job)


def _in_bands(counts: Floats) -> Codes:
    is_answered = ~np.isnan(counts)
    cuts = np.unique(np.quantile(counts[is_answered], np.arange(1, COUNT_BANDS) / COUNT_BANDS, method="lower"))
    return np.where(is_answered, np.searchsorted(cuts, counts), MISSING).astype(np.uint8)


def _revealed_share(totals: Floats) -> float:
    """The variance of a standard normal response's means within categories that have these totals."""
    normal, shares = NormalDist(), totals[totals > 1e-9 * totals.sum()] / (totals.sum() or 1.0)
    densities = [normal.pdf(normal.inv_cdf(below)) for below in np.cumsum(shares)[:-1].tolist()]
    return float((np.diff([0.0, *densities, 0.0]) ** 2 / shares).sum())
