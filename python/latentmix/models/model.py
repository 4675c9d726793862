"""A model's parameters with their names: what predicts and generates."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import Dataset, ReadOptions, Schema, Source, limits, load_like, to_frame
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError
from latentmix.models.bridge import Plain, naming, prepared
from latentmix.models.job import Job, whole
from latentmix.models.structure import Structure
from latentmix.models.table import Row, frame, labelled

if TYPE_CHECKING:
    import polars as pl

Labels = NDArray[np.int64]


@dataclass(frozen=True)
class Prediction:
    """One row per input row; NaN for rows that are left out."""

    posterior: Floats
    """(rows, classes): class probabilities, or grades of membership."""
    factor_scores: Floats
    """(rows, factors)"""
    loglik: Floats
    """(rows,)"""

    @property
    def classes(self) -> Labels:
        """(rows,): the likeliest class from zero; −1 for rows that are left out."""
        return np.where(np.isnan(self.loglik), -1, self.posterior.argmax(axis=1))


@dataclass(frozen=True)
class Sample:
    """Generated data with the truth behind it, as far as that is known."""

    data: Dataset
    classes: Labels | None = None
    """(rows,): each row's class from zero; in GoM, the profile of its largest grade."""
    truth: Model | None = None

    def to_frame(self) -> pl.DataFrame:
        """The answers, and each row's `true_class` from 1."""
        import polars as pl

        answers = to_frame(self.data).with_columns(pl.Series(v.name, column) for v, column in self.data.distal.items())
        return with_true_classes(answers, self.classes)


def with_true_classes(answers: pl.DataFrame, classes: Labels | None) -> pl.DataFrame:
    import polars as pl

    if classes is None:
        return answers
    return answers.with_columns(pl.Series(unused("true_class", answers.columns), classes + 1))


def unused(name: str, taken: list[str]) -> str:
    """The name, with underscores added until it is none of the user's."""
    return unused(name + "_", taken) if name in taken else name


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Parameters, with the names of their items and factors."""

    values: Plain
    """The crate's parameters, under the key `lca`, `gom` or `fmm`."""
    schema: Schema
    structures: tuple[Structure, ...] = ()
    """A factor model's structure; one per group where they differ."""
    factor_names: tuple[tuple[str, ...], ...] = ()

    @cached
    def family(self) -> str:
        """`lca` (with latent profiles), `gom`, or `fmm` (with CFA and EFA)."""
        return next(iter(self.values))

    @property
    def class_proportions(self) -> list[float]:
        values = self.values[self.family]
        shares: list[float] = values["alpha"] if self.family == "gom" else values["membership"]["proportions"]
        total = sum(shares)
        return [share / total for share in shares]

    @cached
    def classes(self) -> int:
        return len(self.class_proportions)

    @property
    def alpha0(self) -> float | None:
        """The sum of a GoM's α. A small one puts people near one profile."""
        return float(sum(self.values["gom"]["alpha"])) if self.family == "gom" and self.classes > 1 else None

    @property
    def factors(self) -> int | None:
        return max(map(len, self.factor_names), default=None)

    @property
    def structure(self) -> Structure | None:
        """The items of each factor, if all classes agree; for EFA, by largest loading."""
        return self.structures[0] if len(self.structures) == 1 else None

    @property
    def item_names(self) -> list[str]:
        return [item.name for item in self.schema.items]

    @cached
    def columns(self) -> Plain:
        """The parameter table with numbers for names, −1 where none applies."""
        with naming(self.schema):
            return _core.table(self.values)

    @cached
    def parameter_rows(self) -> list[Row]:
        return labelled(self.columns, self.schema, self.factor_names)

    @property
    def parameters(self) -> pl.DataFrame:
        """One row per parameter: block, class, item, factor, category, with, value."""
        return frame(self.parameter_rows)

    def standardized_loadings(self, index: int = 0) -> Floats:
        """(items, factors), within the class at `index`."""
        return _core.standardized_loadings(self.values, index)

    @cached
    def simple_structures(self) -> list[Structure]:
        """Each class's structure, with every item on the factor of its largest loading."""
        return [Structure.from_loadings(self.standardized_loadings(k), self.item_names) for k in range(self.classes)]

    @property
    def zero_class(self) -> int:
        """The index of the class whose factor means lie nearest zero."""
        return int(np.abs(self.values["fmm"]["factors"]["means"]).sum(axis=1).argmin())

    @property
    def item_means(self) -> Floats:
        """(classes, continuous items): the means that the model implies."""
        values = _core.as_profiles(self.values)["lca"] if self.family == "fmm" else self.values[self.family]
        return np.array(values["items"]["continuous"]["means"])

    def reordered(self, order: list[int]) -> Model:
        """The same model with class `order[k]` in place `k`."""
        return Model(_core.reordered(self.values, order), self.schema, self.structures, self.factor_names)

    def with_reference(self, index: int) -> Model:
        """The same factor model with the factors' origin at one class's means."""
        return Model(_core.with_reference(self.values, index), self.schema, self.structures, self.factor_names)

    def score(self, data: Dataset) -> Prediction:
        """What the model says of each row, as arrays."""
        with naming(self.schema):
            return Prediction(**_core.predict(self.values, prepared(data), Job()))

    def predict(self, data: Source, **options: Unpack[ReadOptions]) -> pl.DataFrame:
        """Classify new data: one row per input row, as in `Fit.posterior`."""
        dataset = load_like(data, self.schema, **options)
        return self.tabulate(self.score(dataset), dataset)

    def tabulate(self, prediction: Prediction, data: Dataset) -> pl.DataFrame:
        """The ID or row number, the likeliest `class` from 1, each class's probability or grade, and factor scores."""
        import polars as pl

        ids = pl.Series("row", np.arange(1, len(data) + 1)) if data.ids is None else data.ids
        prefix = "membership" if self.family == "gom" else "posterior"
        columns = {f"{prefix}_{k + 1}": column for k, column in enumerate(prediction.posterior.T)}
        factors = max(self.factor_names, key=len, default=())
        columns |= {f"score_{name}": column for name, column in zip(factors, prediction.factor_scores.T, strict=True)}
        classes = pl.Series(
            unused("class", [ids.name]),
            np.where(prediction.classes < 0, np.nan, prediction.classes + 1),
            nan_to_null=True,
        )
        others = [pl.Series(unused(name, [ids.name]), column, nan_to_null=True) for name, column in columns.items()]
        return pl.DataFrame([ids, classes.cast(pl.Int64), *others])

    def draw(self, n: int, seed: int = 0, *, quota: bool = False) -> Sample:
        """Generate `n` rows as arrays. With `quota`, class sizes are fixed and not drawn."""
        if whole("The number of rows", n, 1, limits.ROWS) * len(self.schema.items) > limits.CELLS:
            raise ModelError(f"A sample may hold at most {limits.CELLS:,} answers.")
        with naming(self.schema):
            drawn = _core.sample(self.values, n, quota, Job.of({"seed": seed}))
        groups = drawn["classes"].astype(np.uint8) if self.schema.group else None
        data = Dataset(replace(self.schema, covariates=()), drawn["codes"], drawn["values"], groups=groups)
        return Sample(data, drawn["classes"], self)

    def sample(self, n: int, seed: int = 0) -> pl.DataFrame:
        """Generate `n` rows in the user's labels, with each row's `true_class`."""
        return self.draw(n, seed).to_frame()
