"""A few continuous rows that stand in for the data while structures are compared.

A search for structure fits some dozens of models. On these rows each takes milliseconds, whatever the items' kinds.

Polychoric correlations have the responses' factor structure, but are noisier than Pearson's, the more so the more
skewed an item is, and a fit to them would read that noise as factors. So each item's correlations are shrunk by the
root of its `information`. That only shrinks its loadings, and leaves about the noise that χ² and BIC expect.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from latentmix.data import Dataset, Schema, Variable
from latentmix.data.dataset import Floats
from latentmix.models.correlations import Correlations

CLEAR_OF_SINGULAR = 0.1
"""A matrix whose eigenvalues all exceed this needs no mending."""


def stand_in(parts: Sequence[Correlations]) -> Dataset:
    """For one sample, or for the classes of one with their correlations pooled."""
    sizes = np.array([part.effective_size for part in parts])
    shares = sizes / sizes.sum()
    information = np.array([part.information for part in parts])
    # Each class counts in a pair's correlation by its size and by what its answers reveal of the two items.
    weights = np.einsum("c,ci,cj->cij", shares, np.sqrt(information), np.sqrt(information))
    pooled = (weights * [part.matrix for part in parts]).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-12)

    shrinkage = np.sqrt(shares @ information)
    shrunk = pooled * np.outer(shrinkage, shrinkage)
    np.fill_diagonal(shrunk, 1.0)
    if np.linalg.eigvalsh(shrunk)[0] < CLEAR_OF_SINGULAR:
        shrunk = _mended(shrunk, np.average([part.of_expected_responses() for part in parts], axis=0, weights=shares))
    return _rows_with(shrunk, parts[0].items, float(sizes.sum()))


def _mended(pairwise: Floats, pearson: Floats) -> Floats:
    """The first on the way to the second, as far as it takes to get half of the second's least eigenvalue.

    Correlations that are estimated pair by pair may be nearly singular together, or indefinite. A ridge would mend
    that too, but it would take the noise out of χ², and every model would seem to fit.
    """
    wanted = np.linalg.eigvalsh(pearson)[0] / 2
    blends = (pairwise + share * (pearson - pairwise) for share in np.arange(10) / 10)
    return next((blend for blend in blends if np.linalg.eigvalsh(blend)[0] >= wanted), pearson)


def _rows_with(covariances: Floats, items: list[str], size: float) -> Dataset:
    """Two weighted rows for each principal axis, on either side of zero."""
    variances, axes = np.linalg.eigh(covariances)
    half = (axes * np.sqrt(np.maximum(variances, 0.0) * len(items))).T
    values = np.ascontiguousarray(np.vstack([half, -half]))
    schema = Schema(continuous=tuple(map(Variable, items)))
    weights = np.full(len(values), size / len(values))
    return Dataset(schema, np.empty((len(values), 0), np.uint8), values, weights=weights)
