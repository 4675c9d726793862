"""A table's columns as checked variables, and those as a data set."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.data import codes, ids, limits, notes, ordinal, suspects
from latentmix.data.dataset import MISSING, Dataset, Floats, Schema, Variable
from latentmix.data.declared import Declared, check_columns
from latentmix.data.kinds import Kind, check_counts, is_rating
from latentmix.data.names import find
from latentmix.data.options import ReadOptions, Source, entries, option
from latentmix.data.ordinal import Scales
from latentmix.data.present import overview
from latentmix.data.readers import read
from latentmix.data.table import Column, Table
from latentmix.data.usable import Coded
from latentmix.data.variables import Answers, CellRules, declared_in
from latentmix.errors import DataError


class Builder:
    """One source on its way to a `Dataset`."""

    def __init__(self, source: Source | Table, options: ReadOptions, fitted: Schema | None = None) -> None:
        """New data for a `fitted` model keeps the codes that were declared for it."""
        fitted = fitted or Schema()
        self.options = options
        self.table = source if isinstance(source, Table) else read(source, options)
        check_columns([*entries(options.get("missing")), *entries(options.get("valid"))], self.table)
        self.missing = Declared([*fitted.missing, *entries(options.get("missing"))], self.table)
        self.valid = Declared([*fitted.valid, *entries(options.get("valid"))], self.table)
        self.rules = CellRules(self.missing, options.get("decimal"), self.table.decimal, self.table.place)
        self.id = None if options.get("id") is None else find(self.table, options["id"])
        self.tallies: dict[str, codes.Tally] = {}
        """The numbers in each column read so far."""
        self.doubtful: dict[str, list[str]] = {}
        """Answers that might be missing-value codes, with their columns."""

    def items(self, kinds: Mapping[str, Kind], scales: Scales, together: Sequence[Sequence[str]]) -> list[Coded]:
        """The items in their order. Where their values decide their kind, those that go `together` get one kind."""
        items = {name: self._item(name, kind, scales) for name, kind in kinds.items()}
        undecided = {name for name, kind in kinds.items() if kind == "by_values" and items[name][0].scores is None}
        sets = [[name for name in names if name in undecided] for names in together]
        sets += [[name] for name in sorted(undecided.difference(*sets))]
        for names in sets:
            if names and is_rating([self.tallies[name] for name in names]):
                items |= {name: self._item(name, "ordinal", scales) for name in names}
        return list(items.values())

    def _item(self, name: str, kind: Kind, scales: Scales) -> Coded:
        """An item that goes by its values is read as numbers for now, unless it holds text."""
        column = self.table[name]
        if kind in ("categorical", "ordinal"):
            answers = self.rules.answers(name, column)
            if self._takes_every_column:
                suspects.check_not_dates(answers, f"list the items with {option('items')}")
                ids.check_answers_are_not_ids(answers)
            advice = f"use {option('continuous')} or a model for continuous items{self._or_list_items}"
            suspects.check_not_continuous(answers, advice)
            if kind == "categorical":
                return self._categorical(answers, column)
            if (scores := scales.scores(answers, column)) is None:
                raise self._no_order(answers, column)
            return self._ordinal(answers, column, scores)
        try:
            values = self.rules.numbers(name, column, self._or_list_items)
        except DataError:
            # Where the words are dates or IDs, that is the cause to name.
            answers = self.rules.answers(name, column)
            suspects.check_not_dates(answers, f"leave the column out with {option('items')}")
            if self._takes_every_column:
                ids.check_answers_are_not_ids(answers)
            if kind != "by_values" or len(answers.numbers) == len(answers.distinct):
                raise
            if (scores := scales.scores(answers, column)) is None:
                raise self._no_order(answers, column) from None
            return self._ordinal(answers, column, scores)
        if self._takes_every_column:
            ids.check_values_are_not_ids(name, values)
        variable, _ = self._numeric(name, column, values)
        return replace(variable, is_count=kind == "count"), values

    @property
    def _takes_every_column(self) -> bool:
        return self.options.get("items") is None

    @property
    def _or_list_items(self) -> str:
        return f", or list the items with {option('items')}" if self._takes_every_column else ""

    def _ordinal(self, answers: Answers, column: Column, scores: Sequence[float]) -> Coded:
        return ordinal.in_order(self._categorical(replace(answers, labelled=True), column), scores)

    def _no_order(self, answers: Answers, column: Column) -> DataError:
        """The complaint about text without an order. Among numbers, a word is likelier a missing answer."""
        if len(answers.numbers) >= 2:
            try:
                self.rules.numbers(answers.name, column, f", or place it with {option('levels')}{self._or_list_items}")
            except DataError as error:
                return error
        return ordinal.no_order(answers)

    def on_shared_scales(self, items: list[Coded], together: Sequence[Sequence[str]]) -> list[Coded]:
        """The items, with the same categories for the ordinal ones that go together."""
        by_name = {coded[0].name: coded for coded in items}
        for names in together:
            if own := [name for name in names if by_name[name][0].scores is not None]:
                shared = ordinal.on_one_scale([by_name[name] for name in own], [self.table[name] for name in own])
                by_name.update(zip(own, shared, strict=True))
        return list(by_name.values())

    def check_counts(self, items: Sequence[Coded]) -> None:
        for variable, values in items:
            if variable.is_count:
                check_counts(variable.name, np.asarray(values, np.float64), self.table.place)

    def auxiliary(self, name: str, categorical: bool, role: str) -> Coded:
        """A covariate or an outcome: categorical if declared so, labelled, or mostly text."""
        column = self.table[name]
        if categorical:
            return self._categorical(self.rules.answers(name, column), column)
        if column.ordered or column.labels or self.rules.has_words(name, column):
            answers = self.rules.answers(name, column)
            suspects.check_not_dates(answers, f"make each a category with {option(f'categorical_{role}')}")
            if answers.labelled or 2 * len(answers.numbers) <= len(answers.distinct):
                return self._categorical(answers, column)
        return self._numeric(name, column, self.rules.numbers(name, column))

    def group(self, name: str) -> Coded:
        column = self.table[name]
        return self._categorical(self.rules.answers(name, column), column, limits.GROUPS)

    def all_like(self, schema: Schema, *, drop_unseen: bool = False) -> list[list[Coded]]:
        """The items, covariates and group, read as a fit read them. `drop_unseen` makes other categories missing."""
        roles = (schema.items, schema.covariates, [schema.group] if schema.group else [])
        return [[self._like(variable, drop_unseen) for variable in variables] for variables in roles]

    def _like(self, variable: Variable, drop_unseen: bool) -> Coded:
        name = find(self.table, variable.name)
        column = self.table[name]
        if variable.categories is not None:
            return variable, self.rules.answers(name, column).coded_like(variable, drop_unseen=drop_unseen)
        values = self.rules.numbers(name, column)
        valid = declared_in(self.valid, name, column)
        # A few new rows cannot show that 99 is out of range.
        self.tallies[name] = codes.Tally.of_values(values, valid | {99.0} if self.table.rows < 20 else valid)
        return variable, values

    def check_missing_codes(self, items: Sequence[str]) -> None:
        """Once every column is read, stop at numbers that look like undeclared missing-value codes."""
        for name, doubts in codes.check(self.tallies, items).items():
            for code in doubts:
                self.doubtful.setdefault(code, []).append(name)

    def noted(self, dataset: Dataset, assumed: Sequence[str] = (), kept_out: Collection[str] = ()) -> Dataset:
        """The data set with its notes: what was read, then what was assumed of the file, its cells and the rest."""
        sentences = [*overview(dataset, kept_out), *self.assumptions(), *assumed]
        return replace(dataset, notes=tuple(dict.fromkeys(sentences)))

    def assumptions(self) -> list[str]:
        """What was assumed of the file and of the cells read so far."""
        return [
            *self.table.notes,
            *notes.on_cells(self.rules.found),
            *notes.on_missing_codes(self.rules.found, self.tallies),
            *notes.on_valid_codes(self.tallies),
            *notes.on_doubts(self.doubtful),
        ]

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
            missing=self.missing.entries,
            valid=self.valid.entries,
        )
        limits.check(len(schema.covariate_terms), limits.COVARIATE_TERMS, "covariate terms")
        limits.check_shape(self.table.rows, len(schema.covariate_terms))
        terms = [term for coded in covariates for term in coded[0].term_columns(as_floats(coded))]
        return Dataset(
            schema,
            codes=self._matrix([data for _, data in categorical], np.uint8),
            values=self._matrix([data for _, data in continuous], np.float64),
            covariates=self._matrix(terms, np.float64) if covariates else None,
            groups=np.asarray(groups[0][1], np.uint8) if groups else None,
            ids=None if self.id is None else ids.id_series(self.id, self.table[self.id]),
            distal={coded[0]: as_floats(coded) for coded in distal},
            source_columns=tuple(self.table.names),
            origin=self.table.origin,
        )

    def _numeric(self, name: str, column: Column, values: Floats) -> Coded:
        self.tallies[name] = codes.Tally.of_values(values, declared_in(self.valid, name, column))
        return Variable(name, label=column.label), values

    def _categorical(self, answers: Answers, column: Column, limit: int = limits.CATEGORIES) -> Coded:
        variable, coded = answers.coded(limit)
        valid = declared_in(self.valid, answers.name, column)
        if label := suspects.check_words(answers, valid, self.table.place):
            self.doubtful.setdefault(label, []).append(answers.name)
        self.tallies[answers.name] = codes.Tally.of_answers(answers, valid)
        return replace(variable, label=column.label), coded

    def _matrix(self, columns: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
        return np.ascontiguousarray(np.array(columns, dtype).reshape(len(columns), self.table.rows).T)


def as_floats(coded: Coded) -> Floats:
    variable, data = coded
    return np.asarray(data if variable.categories is None else np.where(data == MISSING, np.nan, data), np.float64)
