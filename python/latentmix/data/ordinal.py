"""The order of an ordinal item's answers. It comes from numbers, the file or the user, and never from the alphabet."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from latentmix.data import limits
from latentmix.data.cells import cell_text, tidy
from latentmix.data.dataset import MISSING, Variable
from latentmix.data.declared import Answer, answer_of
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.data.table import Column
from latentmix.data.usable import Coded
from latentmix.data.variables import Answers, value_labels
from latentmix.errors import DataError

Levels: TypeAlias = str | Sequence[str | float] | Sequence[Sequence[str | float]]
"""Answers from lowest to highest, as "Never,Sometimes,Often" or as a list; or a list of such lists, one per scale."""

_TRUTH: dict[Answer, float] = {"false": 0.0, "true": 1.0}


def split_levels(text: str) -> list[str]:
    """One scale's answers. As in a CSV file, an answer that holds a comma stands in double quotes."""
    return next(csv.reader([tidy(text)], skipinitialspace=True), [])


def _lists(levels: Levels | None) -> list[list[str]]:
    if levels is None:
        return []
    if isinstance(levels, str):
        return [split_levels(levels)]
    given = list(levels) if isinstance(levels, Iterable) else [levels]
    several = [own for own in given if isinstance(own, Iterable) and not isinstance(own, str)]
    scales = several if given and len(several) == len(given) else [given]
    return [[cell_text(level) for level in scale] for scale in scales]


class Scales:
    """The lists of the option `levels`. They give scores to answers, and remember whether they were of use."""

    def __init__(self, levels: Levels | None) -> None:
        self._lists = _lists(levels)
        self._places = [_places(labels) for labels in self._lists]
        self._used: set[int] = set()

    def scores(self, answers: Answers, column: Column) -> list[float] | None:
        """Each answer's number on its scale, which text counts from 1. `None` if nothing gives the order."""
        if (listed := self._listed(answers)) is not None:
            return listed
        if column.ranked:
            places = {answer_of(text): float(place) for place, text in enumerate(column.texts or ())}
            if all(answer in places for answer in answers.distinct) and not _are_rising_numbers(answers):
                return [places[answer] for answer in answers.distinct]
        if len(answers.numbers) == len(answers.distinct):
            return [float(number) for number in answers.numbers]
        if _TRUTH.keys() >= set(answers.distinct):
            return [_TRUTH[answer] for answer in answers.distinct]
        return None

    def _listed(self, answers: Answers) -> list[float] | None:
        """The places in the first list that holds every answer, by its label or its value."""
        pairs = list(zip(map(answer_of, answers.labels), answers.distinct, strict=True))
        found = [[places.get(label, places.get(value)) for label, value in pairs] for places in self._places]
        for index, own in enumerate(found):
            if len(known := {place for place in own if place is not None}) == len(own):
                self._used.add(index)
                is_own_order = _are_rising_numbers(answers) and own == sorted(known)
                return None if is_own_order else [place for place in own if place is not None]
        nearest = min(found, key=lambda own: own.count(None), default=[])
        if any(place is not None and isinstance(label, str) for place, (label, _) in zip(nearest, pairs, strict=False)):
            lacking = [label for label, place in zip(answers.labels, nearest, strict=True) if place is None]
            raise DataError(
                f"Column {answers.name!r} holds {listing(lacking)}, which {option('levels')} does not list; "
                f"add each in its place, or declare it missing with {option('missing')}."
            )
        return None

    def check_used(self) -> None:
        for index, labels in enumerate(self._lists):
            if index not in self._used:
                raise DataError(
                    f"{option('levels')} lists {listing(labels)}, but no ordinal item has those answers; "
                    f"leave it out, or name the items with {option('ordinal')}."
                )


def _places(labels: Sequence[str]) -> dict[Answer, float]:
    places = {answer_of(label): float(place) for place, label in enumerate(labels, 1)}
    if len(labels) < 2 or len(places) < len(labels) or "" in places:
        raise DataError(
            f"{option('levels')} takes two or more different answers from lowest to highest, "
            f"as in 'Never,Sometimes,Often', not {','.join(labels)[:80]!r}."
        )
    return places


def _are_rising_numbers(answers: Answers) -> bool:
    numbers = answers.numbers
    return len(numbers) == len(answers.distinct) and bool((np.diff(numbers) > 0).all())


def no_order(answers: Answers) -> DataError:
    return DataError(
        f"Column {answers.name!r} holds text ({listing(answers.labels)}) whose order the data does not give; list "
        f"the answers from lowest to highest with {option('levels')}, as in --levels 'Never,Sometimes,Often', "
        f"or leave the column out with {option('items')}."
    )


def in_order(coded: Coded, scores: Sequence[float]) -> Coded:
    """A categorical variable as an ordinal one, given the score of each of its categories."""
    variable, codes = coded
    unsorted = replace(variable, scores=tuple(scores)), codes
    return _recoded(unsorted, dict(zip(scores, variable.categories or (), strict=True)))


def on_one_scale(items: Sequence[Coded], columns: Sequence[Column]) -> list[Coded]:
    """Ordinal items that share thresholds, each with every category that any of them has."""
    everyone = {score: label for variable, _ in items for score, label in _labels(variable).items()}
    limits.check(len(everyone), limits.CATEGORIES, f"categories in the scale of {items[0][0].name!r}")
    shared = []
    for coded, column in zip(items, columns, strict=True):
        named = value_labels(column)
        lent = {score: named.get(score, cell_text(score)) for score in everyone} if named else everyone
        labels = lent | _labels(coded[0])
        if len(set(labels.values())) < len(labels):
            raise DataError(
                f"The items {listing([variable.name for variable, _ in items], 3)} share their thresholds, but their "
                f"answers are not on one scale; list them from lowest to highest with {option('levels')}."
            )
        shared.append(_recoded(coded, labels))
    return shared


def _labels(variable: Variable) -> dict[float, str]:
    return dict(zip(variable.scores or (), variable.categories or (), strict=True))


def _recoded(coded: Coded, labels: dict[float, str]) -> Coded:
    """The item with these categories, by rising score. They include its own."""
    (variable, codes), scores = coded, sorted(labels)
    lookup = np.full(MISSING + 1, MISSING, np.uint8)
    lookup[: len(variable.scores or ())] = np.searchsorted(scores, variable.scores or ())
    categories = tuple(labels[score] for score in scores)
    return replace(variable, categories=categories, scores=tuple(scores)), lookup.take(codes.astype(np.uint8))
