"""A model's parameters with their names: what predicts and generates."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import Dataset, ReadOptions, Schema, Source, Variable, limits, load_like, to_frame
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError
from latentmix.models import answers
from latentmix.models.bridge import Plain, in_sentences, prepared
from latentmix.models.job import Job, whole
from latentmix.models.structure import Structure
from latentmix.models.table import Row, frame, labelled, with_names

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
    factor_score_errors: Floats | None = None
    """(rows, factors): the scores' posterior standard deviations, in a model with ordinal items or counts."""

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

        outcomes = [pl.Series(variable.name, column) for variable, column in self.data.distal.items()]
        rows = with_true_classes(to_frame(self.data).with_columns(outcomes), self.classes)
        if self.classes is None or self.truth is None:
            return rows
        return rows.hstack(_name_column(unused("true_class_name", rows.columns), self.classes, self.truth.given_names))


def _name_column(title: str, classes: Labels, names: Sequence[str]) -> list[pl.Series]:
    """Each row's class by name, null for −1; no column if the classes have no names."""
    import polars as pl

    if not names:
        return []
    return [pl.Series(title, [*names, None], pl.Enum(names)).gather(np.where(classes < 0, len(names), classes))]


def with_true_classes(rows: pl.DataFrame, classes: Labels | None) -> pl.DataFrame:
    import polars as pl

    if classes is None:
        return rows
    return rows.with_columns(pl.Series(unused("true_class", rows.columns), classes + 1))


def unused(name: str, taken: list[str]) -> str:
    """The name, with underscores added until it is none of the user's."""
    return unused(name + "_", taken) if name in taken else name


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Parameters, with the names of their items and factors."""

    values: _core.Parameters
    schema: Schema
    structures: tuple[Structure, ...] = ()
    """The structure, if there is one; one per group where they differ."""
    given_names: tuple[str, ...] = ()
    """The name of every class, if the user has named any."""
    given_reference: int | None = None
    """The reference class, from zero, if the user has chosen one."""

    @staticmethod
    def from_matrices(matrices: Plain, schema: Schema, structures: tuple[Structure, ...] = ()) -> Model:
        """From the crate's matrices, under the key `lca`, `gom` or `fmm`. Factors are named f1, f2, …."""
        with in_sentences():
            return Model(_core.Parameters.from_matrices(matrices), schema, structures)

    @staticmethod
    def from_table(table: Plain, schema: Schema, structures: tuple[Structure, ...] = ()) -> Model:
        """From a parameter table as plain data, which docs/formats.md describes."""
        with in_sentences():
            return Model(_core.Parameters(table), schema, structures)

    @property
    def groups_are_classes(self) -> bool:
        """Whether results show each known group as a class, as those of a CFA do."""
        return False

    @cached
    def factor_names(self) -> tuple[str, ...]:
        return tuple(self.values.factors)

    @property
    def has_factors(self) -> bool:
        return bool(self.factor_names)

    @property
    def has_grades(self) -> bool:
        """Whether people belong to several profiles in part, and not to one class."""
        return self.values.alpha is not None

    @property
    def class_proportions(self) -> list[float]:
        """Each class's share of all rows."""
        return self.values.group_proportions if self.groups_are_classes else self.values.class_proportions

    @cached
    def classes(self) -> int:
        return self.values.groups if self.groups_are_classes else self.values.classes

    @property
    def has_class_names(self) -> bool:
        return bool(self.given_names)

    @property
    def class_names(self) -> tuple[str, ...]:
        """What tables and figures call each class: "Class 1" and so on, unless `relabel` has named them."""
        if self.groups_are_classes:
            return self.schema.group_labels
        return self.given_names or self.default_names

    @property
    def class_noun(self) -> str:
        return "Profile" if self.has_grades else "Class"

    @property
    def default_names(self) -> tuple[str, ...]:
        return tuple(f"{self.class_noun} {number}" for number in range(1, self.classes + 1))

    @property
    def reference_class(self) -> int:
        """The class, from zero, against which log odds are shown."""
        return self.given_reference or 0

    def named(self, rows: Iterable[Row]) -> list[Row]:
        """Rows with `class_name` after `class` and `item_label` after `item`, where the model has any."""
        return with_names(rows, self.schema, self.given_names)

    @property
    def components(self) -> int:
        """The classes of all groups together. They are numbered group after group."""
        return self.values.groups * self.values.classes

    @property
    def component_shares(self) -> Floats:
        """Each class of each group, as a share of all rows."""
        if self.components == self.classes:
            return np.array(self.class_proportions)
        in_groups = [row["value"] for row in self.parameter_rows if row["block"] == "class_proportions"]
        return np.asarray(in_groups * np.repeat(self.values.group_proportions, self.classes))

    @property
    def alpha0(self) -> float | None:
        """The sum of a GoM's α. A small one puts people near one profile."""
        alpha = self.values.alpha
        return float(sum(alpha)) if alpha and self.classes > 1 else None

    @property
    def factors(self) -> int | None:
        """Their number; where groups have structures of their own, the largest."""
        if len(self.structures) > 1:
            return max(map(len, self.structures))
        return len(self.factor_names) or None

    @property
    def structure(self) -> Structure | None:
        """The structure, if all groups have the same; for EFA, each factor's items by largest loading."""
        return self.structures[0] if len(self.structures) == 1 else None

    @property
    def item_names(self) -> list[str]:
        return [item.name for item in self.schema.items]

    @cached
    def columns(self) -> Plain:
        """The parameter table with numbers for names, −1 where none applies."""
        return self.presented(self.values.table())

    def presented(self, columns: Plain) -> Plain:
        """One of the crate's tables, with groups and their shares in place of classes if results show them so."""
        if not self.groups_are_classes:
            return columns
        values = np.array(columns["value"])
        values[np.array(columns["block"]) == "class_proportions"] = self.class_proportions
        return columns | {"class": columns["group"], "value": values}

    @cached
    def parameter_rows(self) -> list[Row]:
        return labelled(self.columns, self.schema, self.factor_names, self.given_names)

    @property
    def parameters(self) -> pl.DataFrame:
        """One row per parameter: block, class, item, factor, category, with, value."""
        return frame(self.parameter_rows)

    @property
    def loading_items(self) -> tuple[Variable, ...]:
        """The rows of a matrix of loadings."""
        return self.schema.items if self.schema.ordinal or self.schema.counts else self.schema.continuous

    def standardized_loadings(self, component: int = 0) -> Floats:
        """(`loading_items`, factors), within one class of one group. A count's are approximate."""
        with in_sentences():
            return self.values.standardized_loadings(component)

    @cached
    def simple_structures(self) -> list[Structure]:
        """Each class's structure, with every item on the factor of its largest loading."""
        names = [item.name for item in self.loading_items]
        return [Structure.from_loadings(self.standardized_loadings(k), names) for k in range(self.components)]

    @property
    def zero_class(self) -> int:
        """The component whose factor means lie nearest zero."""
        return int(np.abs(self.values.factor_means()).sum(axis=1).argmin())

    @property
    def item_means(self) -> Floats:
        """(components, continuous items): the means that the model implies."""
        return self.values.item_moments()[0]

    @property
    def expected_answers(self) -> pl.DataFrame:
        """Each class's mean answer to each item but the nominal ones, on the item's own scale."""
        return frame(self.named(answers.expected_rows(self)))

    @property
    def has_item_curves(self) -> bool:
        return self.has_factors and bool(self.schema.ordinal or self.schema.counts)

    def item_curves(self, thetas: Sequence[float] = answers.THETAS) -> pl.DataFrame:
        """The `probability` of each `category` of each ordinal item, along each factor that it measures.

        `thetas` are in standard deviations from the factor's overall mean, and `score` is the same in its own unit.
        Other factors are at their means. `class` is null where all classes have the same curves.
        """
        return frame(self.named(answers.probability_rows(self, thetas)))

    def information_curves(self, thetas: Sequence[float] = answers.THETAS) -> pl.DataFrame:
        """Each item's `expected` answer and its `information` about θ, laid out as `item_curves` is."""
        return frame(self.named(answers.information_rows(self, thetas)))

    def as_mixture(self) -> Model:
        """The model with any groups that are shown as classes made latent ones."""
        if not self.groups_are_classes:
            return self
        return Model(self.values.groups_as_classes(), replace(self.schema, group=None), self.structures)

    def with_reference(self, component: int) -> Model:
        """The same factor model with the factors' origin at one class's means."""
        return Model(self.values.with_reference(component), self.schema, self.structures)

    def with_means_as_intercepts(self) -> Model:
        """The same factor model with every factor mean at zero."""
        return Model(self.values.with_means_as_intercepts(), self.schema, self.structures)

    def score(self, data: Dataset) -> Prediction:
        """What the model says of each row, as arrays."""
        with in_sentences():
            found = _core.predict(self.values, prepared(data), Job())
        if self.groups_are_classes and data.groups is not None:
            # The one latent class has a probability of 1, or NaN in a row that is left out.
            found["posterior"] = found["posterior"] * (data.groups[:, None] == np.arange(self.classes))
        errors = found.get("factor_score_errors") if self.has_item_curves else None
        return Prediction(found["posterior"], found["factor_scores"], found["loglik"], errors)

    def predict(self, data: Source, **options: Unpack[ReadOptions]) -> pl.DataFrame:
        """Classify new data: one row per input row, as in `Fit.posterior`."""
        dataset = load_like(data, self.schema, **options)
        return self.tabulate(self.score(dataset), dataset)

    def tabulate(self, prediction: Prediction, data: Dataset) -> pl.DataFrame:
        """The ID or row number, the likeliest `class` from 1, each class's probability or grade, and factor scores."""
        import polars as pl

        ids = pl.Series("row", np.arange(1, len(data) + 1)) if data.ids is None else data.ids
        prefix = "membership" if self.has_grades else "posterior"
        columns = {f"{prefix}_{k + 1}": column for k, column in enumerate(prediction.posterior.T)}
        scores = zip(self.factor_names, prediction.factor_scores.T, strict=True)
        columns |= {f"score_{name}": column for name, column in scores}
        if prediction.factor_score_errors is not None:
            errors = zip(self.factor_names, prediction.factor_score_errors.T, strict=True)
            columns |= {f"se_{name}": column for name, column in errors}
        classes = pl.Series(
            unused("class", [ids.name]),
            np.where(prediction.classes < 0, np.nan, prediction.classes + 1),
            nan_to_null=True,
        )
        others = [pl.Series(unused(name, [ids.name]), column, nan_to_null=True) for name, column in columns.items()]
        names = _name_column(unused("class_name", [ids.name]), prediction.classes, self.given_names)
        return pl.DataFrame([ids, classes.cast(pl.Int64), *names, *others])

    def draw(self, n: int, seed: int = 0, *, quota: bool = False) -> Sample:
        """Generate `n` rows as arrays. With `quota`, class sizes are fixed and not drawn."""
        n = whole("The number of rows", n, 1, limits.ROWS)
        if n * len(self.schema.items) > limits.CELLS:
            raise ModelError(f"A sample may hold at most {limits.CELLS:,} answers.")
        with in_sentences():
            drawn = _core.sample(self.values, n, quota, Job.of({"seed": seed}))
        groups = None if drawn["groups"] is None else drawn["groups"].astype(np.uint8)
        schema = replace(self.schema, covariates=()) if drawn["covariates"] is None else self.schema
        data = Dataset(schema, drawn["codes"], drawn["values"], drawn["covariates"], groups)
        classes = drawn["groups"].astype(np.int64) if self.groups_are_classes else drawn["classes"]
        return Sample(data, classes, self)

    def sample(self, n: int, seed: int = 0) -> pl.DataFrame:
        """Generate `n` rows in the user's labels, with any groups and covariates, and each row's `true_class`."""
        return self.draw(n, seed).to_frame()
