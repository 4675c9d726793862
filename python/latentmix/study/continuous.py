"""The generator of factor mixture data."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from latentmix.data import Schema, Variable
from latentmix.data.dataset import Floats
from latentmix.models.limits import MAX_FACTOR_ITEMS, MAX_FACTORS
from latentmix.models.model import Model
from latentmix.models.structure import Structure
from latentmix.study.generators import MAX_PARAMETERS, Generator
from latentmix.study.minor_factors import MinorFactors
from latentmix.study.settings import Settings

Count = Annotated[int, Field(ge=1, le=200)]
PerItem = float | list[float] | list[list[float]]
"""One value, one per item, or one per class and item."""


class Loading(Settings):
    """One loading set by hand: a cross-loading, or one that differs in a class. Numbers count from 1."""

    item: PositiveInt
    factor: PositiveInt
    value: float
    in_class: PositiveInt | None = Field(None, alias="class")


class Matrices(NamedTuple):
    """A factor mixture's parameters. Each array's first axis is the class."""

    names: list[str]
    loadings: Floats
    intercepts: Floats
    residual_variances: Floats
    means: Floats
    covariances: Floats


def _spread(name: str, given: Any, shape: tuple[int, ...], meaning: str) -> Floats:
    try:
        return np.broadcast_to(np.array(given, float), shape).copy()
    except ValueError:
        raise ValueError(f"{name} must be one number or fit {meaning}, here {' × '.join(map(str, shape))}") from None


class FactorGenerator(Generator):
    model: Literal["fmm"]
    factors: int = Field(1, ge=1, le=MAX_FACTORS)
    items_per_factor: Count | list[Count] = 5
    loadings: PerItem = 0.8
    """Each item's loading on its own factor."""
    set_loadings: list[Loading] = Field(default_factory=list)
    residual_variances: PerItem | None = None
    """By default, what gives each item unit variance within its class."""
    intercepts: PerItem = 0.0
    correlation: float | list[list[float]] | list[list[list[float]]] = 0.0
    """One correlation for all pairs of factors, their covariance matrix, or one matrix per class."""
    means: list[float] | list[list[float]] | None = None
    """Each class's mean on all factors, or on each."""
    distance: float | None = Field(None, ge=0)
    """The Mahalanobis distance between neighbouring classes, which lie in a row down to the last at zero."""
    shuffle: bool = False
    """Put the columns in a scrambled order, the same in every replication."""
    minor_factors: MinorFactors | None = None
    """They are in the data, and not in the truth that fits are judged by."""

    @property
    def implied_classes(self) -> int | None:
        return len(self.means) if self.means else None

    def _factors(self, classes: int) -> tuple[Floats, Floats]:
        """(classes, factors) means and (classes, factors, factors) covariances."""
        given: Any = self.correlation
        matrix = np.where(np.eye(self.factors), 1.0, given) if isinstance(given, float) else given
        covariances = _spread(
            "correlation", matrix, (classes, self.factors, self.factors), "classes × factors × factors"
        )
        if (covariances != covariances.mT).any() or np.linalg.eigvalsh(covariances).min() <= 1e-9:
            raise ValueError("correlation must give a symmetric, positive definite matrix")
        if self.means is not None and self.distance is not None:
            raise ValueError("give means or distance, not both")
        step = (self.distance or 0.0) / np.sqrt(np.linalg.inv(covariances.mean(axis=0)).sum())
        means = [own if isinstance(own, list) else [own] for own in self.means or step * np.arange(classes)[::-1]]
        return _spread("means", means, (classes, self.factors), "classes × factors"), covariances

    @cached_property
    def _matrices(self) -> Matrices:
        classes = len(self.proportions)
        home = np.repeat(
            np.arange(self.factors),
            _spread("items_per_factor", self.items_per_factor, (self.factors,), "the factors").astype(int),
        )
        items = len(home)
        if items > MAX_FACTOR_ITEMS or classes * items * self.factors > MAX_PARAMETERS:
            raise ValueError(
                f"there may be at most {MAX_FACTOR_ITEMS:,} items, and {MAX_PARAMETERS:,} classes × items × factors"
            )
        loadings = (
            _spread("loadings", self.loadings, (classes, items), "classes × items")[:, :, None]
            * np.eye(self.factors)[home]
        )
        for loading in self.set_loadings:
            if loading.item > items or loading.factor > self.factors or (loading.in_class or 1) > classes:
                raise ValueError(
                    f"set_loadings must keep within {items} items, {self.factors} factors and {classes} classes"
                )
            loadings[
                slice(None) if loading.in_class is None else loading.in_class - 1, loading.item - 1, loading.factor - 1
            ] = loading.value
        means, covariances = self._factors(classes)
        unexplained = (1 - np.einsum("cif,cfg,cig->ci", loadings, covariances, loadings)).round(12)
        residuals = _spread(
            "residual_variances",
            unexplained if self.residual_variances is None else self.residual_variances,
            (classes, items),
            "classes × items",
        )
        if residuals.min() <= 0:
            raise ValueError(
                "residual_variances must be positive; give them where loadings explain all of a unit variance"
            )

        # Multiples of the golden ratio scatter the columns without a random stream.
        order = np.argsort(np.arange(1, items + 1) * (1 + 5**0.5) / 2 % 1) if self.shuffle else np.arange(items)
        intercepts = _spread("intercepts", self.intercepts, (classes, items), "classes × items")
        names = [f"y{item + 1}" for item in order]
        return Matrices(names, loadings[:, order], intercepts[:, order], residuals[:, order], means, covariances)

    def model_of(self, matrices: Matrices) -> Model:
        values = {
            "membership": {"proportions": self.proportions, "logits": None},
            "loadings": matrices.loadings.tolist(),
            "intercepts": matrices.intercepts.tolist(),
            "residual_variances": matrices.residual_variances.tolist(),
            "factors": {"means": matrices.means.tolist(), "spread": {"covariances": matrices.covariances.tolist()}},
        }
        positions = [np.flatnonzero(column).tolist() for column in np.abs(matrices.loadings).max(axis=0).T]
        schema = Schema(continuous=tuple(map(Variable, matrices.names)))
        return Model.from_matrices({"fmm": values}, schema, (Structure.numbered(positions, matrices.names),))

    def build(self) -> Model:
        if self.minor_factors and self.factors + self.minor_factors.count > MAX_FACTORS:
            raise ValueError(f"factors and minor_factors.count may add up to at most {MAX_FACTORS}")
        return self.model_of(self._matrices)

    def population(self, seed: int) -> Model:
        minor, major = self.minor_factors, self._matrices
        if minor is None or minor.share == 0:
            return self.truth
        loadings = minor.loadings(major.residual_variances, np.random.default_rng([seed, 1]))
        covariances = np.tile(np.eye(self.factors + minor.count), (len(major.means), 1, 1))
        covariances[:, : self.factors, : self.factors] = major.covariances
        with_minor = major._replace(
            loadings=np.concatenate([major.loadings, loadings], axis=2),
            residual_variances=(1 - minor.share) * major.residual_variances,
            means=np.pad(major.means, ((0, 0), (0, minor.count))),
            covariances=covariances,
        )
        return self.model_of(with_minor)
