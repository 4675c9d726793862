"""Relating classes to covariates and distal outcomes after the fit, with errors of assignment corrected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise
from typing import TYPE_CHECKING, Literal

from latentmix import _core
from latentmix.data import Dataset, Schema
from latentmix.data.dataset import Floats
from latentmix.errors import EstimationError
from latentmix.models.bridge import Plain, in_sentences, prepared
from latentmix.models.job import Job
from latentmix.models.model import Model
from latentmix.models.table import Row, frame, labelled

if TYPE_CHECKING:
    import polars as pl

Method = Literal["ml", "bch", "naive"]


@dataclass(frozen=True)
class Relation:
    """How the classes relate to the covariates together, or to one outcome."""

    variable: str
    """`covariates`, or the outcome's name."""
    method: str
    n: float
    """The rows used: those in the fit that have the variable."""
    rows: list[Row]
    test_rows: list[Row]
    error: str | None = None
    """Why there are no estimates, if so."""

    @property
    def parameters(self) -> pl.DataFrame:
        """Log odds against class 1, or the outcome's mean or probabilities in each class."""
        return frame(self.rows)

    @property
    def tests(self) -> pl.DataFrame:
        """Wald tests: of each covariate, or of all classes and then each pair."""
        return frame(self.test_rows)

    def to_dict(self) -> Row:
        known = {
            "variable": self.variable,
            "method": self.method,
            "n": self.n,
            "parameters": self.rows,
            "tests": self.test_rows,
        }
        return known | ({"error": self.error} if self.error else {})


def term_ranges(schema: Schema) -> list[tuple[int, int]]:
    """Where each covariate's columns begin and end."""
    widths = (len(covariate.terms) for covariate in schema.covariates)
    return list(pairwise(accumulate(widths, initial=0)))


def test_rows(names: Sequence[str], tests: Sequence[Plain | None], reasons: Sequence[str | None]) -> list[Row]:
    """Each test, or a `note` on why there is none. `reasons` says why estimates have no error."""
    if "infinite" in reasons:
        why = "no Wald test, since a coefficient is infinite"
    elif "singular" in reasons:
        why = "no Wald test, since an estimate is not identified"
    else:
        why = "no Wald test, since nothing is free to differ"
    absent = {"chisq": None, "df": None, "p": None, "note": why}
    return [{"test": name, **(test or absent)} for name, test in zip(names, tests, strict=True)]


def relate(model: Model, fitted: Dataset, kept_out: Dataset | None, method: Method | None, job: Job) -> list[Relation]:
    """The relation of the covariates that were `kept_out` of the fit, if any, and then each outcome's."""

    def one(name: str, values: Floats, schema: Schema, method: Method, tests: list[str]) -> Relation:
        categories = len(schema.categorical[0].categories or ()) if schema.categorical else 0
        try:
            with in_sentences():
                found = _core.three_step(
                    model.values, method, values, term_ranges(schema), categories, prepared(fitted), job
                )
        except EstimationError as error:
            return Relation(name, method, 0, [], [], str(error))
        return Relation(
            name, method, found["n"], labelled(found, schema), test_rows(tests, found["tests"], found["note"])
        )

    relations = []
    if kept_out is not None and kept_out.covariates is not None:
        covariates = kept_out.schema.covariates
        names = [variable.name for variable in covariates]
        relations.append(one("covariates", kept_out.covariates, Schema(covariates=covariates), method or "ml", names))
    comparisons = ["overall", *(f"{a} vs {b}" for a, b in combinations(range(1, model.classes + 1), 2))]
    for variable, values in fitted.distal.items():
        schema = Schema(categorical=(variable,)) if variable.categories else Schema(continuous=(variable,))
        relations.append(one(variable.name, values[:, None], schema, method or "bch", comparisons))
    return relations
