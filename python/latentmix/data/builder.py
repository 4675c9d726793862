"""A table's columns as checked variables, and those as a data set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.data import ids, limits, suspects
from latentmix.data.dataset import MISSING, Dataset, Floats, Schema, Variable
from latentmix.data.names import find, listing
from latentmix.data.options import ReadOptions, Source, check_options, entries, option
from latentmix.data.readers import read
from latentmix.data.usable import Coded
from latentmix.data.variables import Answers, CellRules, answer_of
from latentmix.data.weights import read_weights
from latentmix.errors import DataError


class Builder:
    """One source on its way to a `Dataset`."""

    def __init__(self, source: Source, options: ReadOptions, missing: Sequence[str] = ()) -> None:
        check_options(options)
        self.options = options
        self.table = read(source, options)
        self.missing = tuple(dict.fromkeys([*missing, *entries(options.get("missing"))]))
        self.valid = frozenset(map(answer_of, entries(options.get("valid"))))
        self.rules = CellRules(frozenset(map(answer_of, self.missing)), options.get("decimal"), self.table.decimal)
        self.id = None if options.get("id") is None else find(self.table, options["id"])
        self.doubtful: dict[str, list[str]] = {}
        self.weights, self.weight_kind = read_weights(self.table, self.rules, options)

    def item(self, name: str, continuous: bool) -> Coded:
        by_default = self.options.get("items") is None
        others = f", or list the items with {option('items')}" if by_default else ""
        column = self.table[name]
        if continuous:
            try:
                values = self.rules.numbers(name, column, others)
            except DataError:
                # Where words are IDs, that is the cause to name.
                if by_default:
                    ids.check_answers_are_not_ids(self.rules.answers(name, column))
                raise
            if by_default:
                ids.check_values_are_not_ids(name, values)
            return self._numeric(name, values)
        answers = self.rules.answers(name, column)
        if by_default:
            ids.check_answers_are_not_ids(answers)
        suspects.check_not_continuous(answers, f"use {option('continuous')} or a model for continuous items{others}")
        return self._categorical(answers)

    def auxiliary(self, name: str, categorical: bool) -> Coded:
        """A covariate or an outcome: categorical if declared so, labelled, or mostly text."""
        column = self.table[name]
        if categorical or column.texts is not None or column.labels:
            answers = self.rules.answers(name, column)
            if categorical or answers.labelled or 2 * len(answers.numbers) <= len(answers.distinct):
                return self._categorical(answers)
        return self._numeric(name, self.rules.numbers(name, column))

    def group(self, name: str) -> Coded:
        return self._categorical(self.rules.answers(name, self.table[name]), limits.GROUPS)

    def like(self, variable: Variable) -> Coded:
        """A column read as a fit read it."""
        name = find(self.table, variable.name)
        if variable.categories is not None:
            return variable, self.rules.answers(name, self.table[name]).coded_like(variable)
        # A few new rows cannot show that 99 is out of range.
        valid = self.valid | {99.0} if self.table.rows < 20 else self.valid
        values = self.rules.numbers(name, self.table[name])
        suspects.check_missing_codes(name, values, valid)
        return variable, values

    def dataset(
        self, items: list[Coded], covariates: list[Coded], groups: list[Coded], distal: Sequence[Coded] = ()
    ) -> Dataset:
        categorical = [coded for coded in items if coded[0].categories is not None]
        continuous = [coded for coded in items if coded[0].categories is None]
        schema = Schema(
            categorical=tuple(variable for variable, _ in categorical),
            continuous=tuple(variable for variable, _ in continuous),
            covariates=tuple(variable for variable, _ in covariates),
            group=groups[0][0] if groups else None,
            missing=self.missing,
        )
        limits.check(len(schema.covariate_terms), limits.COVARIATE_TERMS, "covariate terms")
        limits.check_shape(self.table.rows, len(schema.covariate_terms))
        doubts = [
            f"{label[:40]!r} is read as an answer in {listing(names, 3)}; {option('missing')} makes it missing."
            for label, names in self.doubtful.items()
        ]
        return Dataset(
            schema,
            codes=self._matrix([data for _, data in categorical], np.uint8),
            values=self._matrix([data for _, data in continuous], np.float64),
            covariates=self._matrix([t for c in covariates for t in _terms(c)], np.float64) if covariates else None,
            groups=np.asarray(groups[0][1], np.uint8) if groups else None,
            weights=self.weights,
            weight_kind=self.weight_kind,
            ids=None if self.id is None else ids.id_series(self.id, self.table[self.id]),
            distal={coded[0]: _floats(coded) for coded in distal},
            notes=(*self.table.notes, *doubts),
        )

    def _numeric(self, name: str, values: Floats) -> Coded:
        suspects.check_missing_codes(name, values, self.valid)
        return Variable(name), values

    def _categorical(self, answers: Answers, limit: int = limits.CATEGORIES) -> Coded:
        coded = answers.coded(limit)
        if label := suspects.check_answers(answers, self.valid):
            self.doubtful.setdefault(label, []).append(answers.name)
        return coded

    def _matrix(self, columns: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
        return np.ascontiguousarray(np.array(columns, dtype).reshape(len(columns), self.table.rows).T)


def _floats(coded: Coded) -> Floats:
    variable, data = coded
    return np.asarray(data if variable.categories is None else np.where(data == MISSING, np.nan, data), np.float64)


def _terms(coded: Coded) -> list[Floats]:
    """A covariate's columns, as `Schema.covariate_terms` names them."""
    categories, values = coded[0].categories, _floats(coded)
    if categories is None:
        return [values]
    return [np.where(np.isnan(values), np.nan, values == code) for code in range(1, len(categories))]
