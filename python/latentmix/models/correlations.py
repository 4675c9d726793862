"""The correlations of the responses behind the items: polychoric, polyserial or Pearson's."""

from __future__ import annotations

from collections.abc import Iterator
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
        return replace(
            used, schema=items, codes=np.ascontiguousarray(codes), values=values, covariates=None, groups=None
        )

    @property
    def items(self) -> list[str]:
        return [item.name for item in self.data.schema.items]

    @cached
    def weights(self) -> Floats:
        return np.ones(len(self.data)) if self.data.weights is None else self.data.weights

    @property
    def effective_size(self) -> float:
        """The number of people, over the mean design effect."""
        people = len(self.data) if self.data.weight_kind == "sampling" else self.weights.sum()
        return float(people / prepared(self.data).design()["effect"])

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
        return np.array([np.average(scores**2, weights=self.weights) for scores in self._expected_responses()])

    def of_expected_responses(self) -> Floats:
        """(items, items): Pearson's correlations of each response's expectation given its answer.

        Where `matrix` is small, they are it times the roots of the `information`. They are never indefinite.
        """
        scores = np.array(list(self._expected_responses())) * np.sqrt(self.weights / self.weights.sum())
        deviations = np.sqrt(np.maximum(self.information, 1e-12))
        found: Floats = scores @ scores.T / np.outer(deviations, deviations)
        np.fill_diagonal(found, 1.0)
        return found

    def _expected_responses(self) -> Iterator[Floats]:
        """Item by item, in standard units. A missing answer gives 0."""
        for codes in self.data.codes.T:
            totals = np.bincount(codes, self.weights, MISSING + 1)[:MISSING].astype(float)
            yield np.append(_category_means(totals), 0.0)[codes]
        for values in self.data.values.T:
            weights, answers = self.weights * ~np.isnan(values), np.nan_to_num(values)
            total = weights.sum() or 1.0
            centred = np.where(np.isnan(values), 0.0, answers - weights @ answers / total)
            yield centred / (np.sqrt(weights @ centred**2 / total) or 1.0)

    def chance_eigenvalues(self, draws: int) -> Floats:
        """(draws, items): the eigenvalues, falling, after each item's answers are shuffled among the rows."""
        with in_sentences():
            return _core.chance_eigenvalues(prepared(self.data), draws, self.job)

    def in_class(self, posterior: Floats) -> Correlations:
        """The same with each row counted by its probability of a class, which is given for all rows of the source."""
        weights = self.weights * posterior[self.source.used] * self.effective_size / self.weights.sum()
        return Correlations(
            replace(self.data, weights=weights, weight_kind="frequency", clusters=None, strata=None), self.job
        )


def _in_bands(counts: Floats) -> Codes:
    is_answered = ~np.isnan(counts)
    cuts = np.unique(np.quantile(counts[is_answered], np.arange(1, COUNT_BANDS) / COUNT_BANDS, method="lower"))
    return np.where(is_answered, np.searchsorted(cuts, counts), MISSING).astype(np.uint8)


def _category_means(totals: Floats) -> Floats:
    """A standard normal response's mean within each category, where they have these totals; 0 in an empty one."""
    normal, shares = NormalDist(), totals / (totals.sum() or 1.0)
    densities = [normal.pdf(normal.inv_cdf(below)) if 0 < below < 1 - 1e-12 else 0.0 for below in np.cumsum(shares)]
    return np.asarray(-np.diff([0.0, *densities]) / np.maximum(shares, 1e-12))
