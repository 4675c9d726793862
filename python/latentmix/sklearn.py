"""Scikit-learn estimators over the models; they need the `sklearn` extra. Classes are numbered from zero."""

# Scikit-learn ships no types.
# mypy: disable-error-code="import-untyped,misc"

from __future__ import annotations

import sys
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, DensityMixin, TransformerMixin
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from latentmix.data import MISSING, Columns, Dataset, Schema, Variable, limits
from latentmix.data.cells import cell_text
from latentmix.data.dataset import Codes, Floats
from latentmix.data.kinds import NamedKinds, check_counts
from latentmix.data.table import Table
from latentmix.models.efa import Rotation, efa
from latentmix.models.factor import fmm
from latentmix.models.fits import Fits
from latentmix.models.gom import Method, gom
from latentmix.models.job import watching
from latentmix.models.kinds import ItemModel, Link
from latentmix.models.lca import Covariances, Variances, lca, lpa
from latentmix.models.model import Labels, Prediction
from latentmix.models.structure import StructureLike

__all__ = ["ExploratoryFactors", "FactorMixture", "GradeOfMembership", "LatentClasses", "LatentProfiles"]

if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 9):
    # Earlier versions see no names in a Polars 2 frame, and would match its columns by position without a word.
    raise ImportError(f"latentmix.sklearn needs scikit-learn 1.9 or later, not {sklearn.__version__}.")


def _is_null(answer: object) -> bool:
    """None, NaN or pandas' NA, which is neither equal nor unequal to itself."""
    pandas = sys.modules.get("pandas")
    return answer is None or (pandas is not None and answer is pandas.NA) or answer != answer


def _categories(column: NDArray[Any]) -> list[Any]:
    """A column's distinct answers, in order."""
    try:
        return sorted(answer for answer in set(column.tolist()) if not _is_null(answer))
    except TypeError:
        raise TypeError("Each column of the argument must be all strings or all numbers, apart from nulls.") from None


def _codes(column: NDArray[Any], categories: list[Any]) -> Codes:
    """An answer that training never saw tells nothing about the class, so it is missing, as a null is."""
    known = {answer: code for code, answer in enumerate(categories)}
    return np.array([known.get(answer, MISSING) for answer in column.tolist()], np.uint8)


def _distinct(data: Dataset, weights: Floats) -> Dataset:
    """Each distinct row once, sorted, so that random starts depend on neither the rows' order nor their repeats."""
    cells = np.hstack([data.codes, data.values.view(np.uint8)])
    _, first, places = np.unique(cells.view(f"V{cells[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    totals = np.bincount(places, weights).astype(np.float64)
    return replace(data, codes=data.codes[first], values=data.values[first], weights=totals)


@dataclass(eq=False, repr=False)
class _Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DensityMixin, BaseEstimator):
    """A null or NaN is a missing answer. After `fit`, `result_` is the `latentmix.Fit` of the distinct rows."""

    _categorical = False
    _least_items = 1

    _: KW_ONLY
    starts: int | None = None
    random_state: int | np.random.RandomState | None = None
    threads: int | None = None

    def _fits(self, data: Dataset, **options: Any) -> Fits:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = tags.input_tags.string = self._categorical
        return tags

    def _checked(self, X: ArrayLike, **options: Any) -> Any:
        # Left to NumPy, a list of words would turn its NaN into the word "nan".
        labels = object if isinstance(X, list | tuple) else None
        kind = labels if self._categorical else np.float64
        return validate_data(self, X, dtype=kind, ensure_all_finite="allow-nan", **options)

    def _seed(self) -> int | None:
        """A `RandomState` gives a new seed at each fit, as it does in scikit-learn's own estimators."""
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        return self.random_state

    def _variables(self, names: list[str], columns: list[NDArray[Any]]) -> list[Variable]:
        """Each column as an item. This also keeps the `_categories` of those that have any, by name."""
        if not self._categorical:
            return list(map(Variable, names))
        self._categories = {name: _categories(column) for name, column in zip(names, columns, strict=True)}
        return [Variable(name, tuple(map(str, own))) for name, own in self._categories.items()]

    def _dataset(self, X: Any) -> Dataset:
        columns = dict(zip(self._names, X.T, strict=True))
        codes = np.empty((len(X), len(self._schema.categorical)), np.uint8)
        for place, item in enumerate(self._schema.categorical):
            codes[:, place] = _codes(columns[item.name], self._categories[item.name])
        values = np.empty((len(X), len(self._schema.continuous)))
        for place, item in enumerate(self._schema.continuous):
            values[:, place] = columns[item.name]
            if item.is_count:
                check_counts(item.name, values[:, place], lambda row: f"row {row}")
        return Dataset(self._schema, codes, values, source_columns=tuple(self._names))

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Weights are frequencies."""
        rows = self._checked(X, ensure_min_samples=2, ensure_min_features=self._least_items)
        weights = _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
        rows, weights = rows[weights > 0], weights[weights > 0]
        self._names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))
        items = self._variables(self._names, list(rows.T))
        limits.check(max(len(item.categories or ()) for item in items), limits.CATEGORIES, "categories in a column")
        self._schema = Schema(
            categorical=tuple(item for item in items if item.categories is not None),
            continuous=tuple(item for item in items if item.categories is None),
        )
        search = {"starts": self.starts, "seed": self._seed(), "threads": self.threads}
        (self.result_,) = self._fits(_distinct(self._dataset(rows), weights), **search)
        self._n_features_out = self._features(self._predicted(rows[:1])).shape[1]
        return self

    def _predicted(self, rows: Any) -> Prediction:
        with watching(None, self.threads):
            found = self.result_.score(self._dataset(rows))
        # A row without answers has a likelihood of one, and keeps the prior.
        blank = np.isnan(found.loglik)
        posterior = np.where(blank[:, None], self.result_.class_proportions, found.posterior)
        return Prediction(posterior, np.nan_to_num(found.factor_scores), np.where(blank, 0.0, found.loglik))

    def _prediction(self, X: ArrayLike) -> Prediction:
        check_is_fitted(self, "result_")
        return self._predicted(self._checked(X, reset=False))

    def _features(self, prediction: Prediction) -> Floats:
        return prediction.posterior

    def transform(self, X: ArrayLike) -> Floats:
        """(rows, classes): class probabilities or grades of membership. For EFA, (rows, factors): factor scores."""
        return self._features(self._prediction(X))

    def score_samples(self, X: ArrayLike) -> Floats:
        """(rows,): each row's log-likelihood."""
        return self._prediction(X).loglik

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log-likelihood of a row."""
        return float(
            np.average(self.score_samples(X), weights=np.asarray(sample_weight) if sample_weight is not None else None)
        )

    def _deviance(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[float, float]:
        """−2ℓ, and n without the rows that have no answer."""
        loglik = self.score_samples(X)
        weights = _check_sample_weight(sample_weight, loglik, ensure_non_negative=True)
        return float(-2 * weights @ loglik), float(weights[loglik != 0].sum())

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        return self._deviance(X, sample_weight)[0] + 2 * self.result_.n_parameters

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        deviance, n = self._deviance(X, sample_weight)
        return deviance + float(np.log(n)) * self.result_.n_parameters


@dataclass(eq=False, repr=False)
class _OfNumbers(_Estimator):
    """Columns are continuous, whatever their values, unless `ordinal` or `count` names them or is `all`."""

    _: KW_ONLY
    ordinal: Columns | None = None
    count: Columns | None = None
    item_model: ItemModel | None = None
    link: Link | None = None

    def _variables(self, names: list[str], columns: list[NDArray[Any]]) -> list[Variable]:
        kinds = NamedKinds(Table.of_names(names), {"ordinal": self.ordinal, "count": self.count}, "continuous")
        by_name = zip(names, columns, strict=True)
        self._categories = {name: _categories(column) for name, column in by_name if kinds.of(name) == "ordinal"}
        if self.item_model == "rsm":
            scale = sorted(set().union(*self._categories.values()))
            self._categories = dict.fromkeys(self._categories, scale)
        return [
            Variable(name, tuple(map(cell_text, scores)), tuple(scores))
            if (scores := self._categories.get(name)) is not None
            else Variable(name, is_count=kinds.of(name) == "count")
            for name in names
        ]

    @property
    def _item_options(self) -> dict[str, Any]:
        return {"item_model": self.item_model, "link": self.link}


@dataclass(eq=False, repr=False)
class _Mixture(_Estimator):
    n_classes: int = 2

    def predict(self, X: ArrayLike) -> Labels:
        """(rows,): the likeliest class, or the profile of the largest grade."""
        return self._prediction(X).classes

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(rows, classes)"""
        return self._prediction(X).posterior

    def fit_predict(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Labels:
        return self.fit(X, sample_weight=sample_weight).predict(X)


class LatentClasses(_Mixture):
    """`latentmix.lca`, for categorical items with any labels."""

    _categorical = True

    def _fits(self, data: Dataset, **options: Any) -> Fits:
        return lca(data, [self.n_classes], **options)


@dataclass(eq=False, repr=False)
class GradeOfMembership(_Mixture):
    """`latentmix.gom`, for categorical items with any labels."""

    _categorical = True

    method: Method = "ml"

    def _fits(self, data: Dataset, **options: Any) -> Fits:
        return gom(data, [self.n_classes], method=self.method, **options)


@dataclass(eq=False, repr=False)
class LatentProfiles(_OfNumbers, _Mixture):
    """`latentmix.lpa`."""

    variances: Variances = "equal"
    covariances: Covariances = "zero"

    def _fits(self, data: Dataset, **options: Any) -> Fits:
        return lpa(
            data,
            [self.n_classes],
            variances=self.variances,
            covariances=self.covariances,
            **self._item_options,
            **options,
        )


@dataclass(eq=False, repr=False)
class FactorMixture(_OfNumbers, _Mixture):
    """`latentmix.fmm`. `structure` names a frame's columns, or x0, x1, …; by default all load on one factor."""

    _least_items = 3

    structure: StructureLike | None = None
    vary: str | None = None

    def _fits(self, data: Dataset, **options: Any) -> Fits:
        structure = self.structure or {"f1": [item.name for item in data.schema.items]}
        return fmm(data, structure, [self.n_classes], vary=self.vary, **self._item_options, **options)


@dataclass(eq=False, repr=False)
class ExploratoryFactors(_OfNumbers):
    """`latentmix.efa`, as a transformer to factor scores."""

    _least_items = 3

    n_factors: int = 1
    rotation: Rotation = "geomin"

    def _fits(self, data: Dataset, **options: Any) -> Fits:
        return efa(data, [self.n_factors], rotation=self.rotation, **self._item_options, **options)

    def _features(self, prediction: Prediction) -> Floats:
        return prediction.factor_scores
