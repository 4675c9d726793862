"""The user's own words for variables and their categories."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from latentmix.data.cells import cell_text, is_blank, tidy
from latentmix.data.dataset import Variable
from latentmix.data.declared import answer_of
from latentmix.data.names import counted, find, listing, select
from latentmix.data.options import option
from latentmix.data.table import Table
from latentmix.errors import DataError

Category: TypeAlias = str | float
"""A category's label. The number 1 finds the label "1"."""
NewCategories: TypeAlias = Mapping[Category, str] | Sequence[str]
"""New labels by the old ones, or one for each category in order."""
CategoryLabels: TypeAlias = Mapping[str, NewCategories] | Mapping[Category, str]
"""By variable or list of variables, such as "q1:q5"; or by old label, for every item that has it."""
Plotted: TypeAlias = Category | Mapping[str, Category]
"""One category for every item that has it, or one for each item or list of items."""

_Value = TypeVar("_Value")

MOST_CHARACTERS = 300


def checked_label(given: object, what: str) -> str:
    """A label as one line of visible text."""
    label = tidy(cell_text(given)) if isinstance(given, str | int | float) else ""
    has_controls = any(unicodedata.category(character) in ("Cc", "Cs") for character in label)
    if not label or len(label) > MOST_CHARACTERS or has_controls:
        raise DataError(f"{what} must be text of 1 to {MOST_CHARACTERS} characters, not {repr(given)[:60]}.")
    return label


def mapping_of(name: str, given: object, example: str) -> Mapping[Any, Any]:
    if not isinstance(given, Mapping):
        raise DataError(f"{name} takes a mapping such as {example}, not {repr(given)[:60]}.")
    return given


def code_of(variable: Variable, category: object) -> int | None:
    """The place of a category, by its label or by its spelling in the data."""
    return variable_codes(variable).get(answer_of(cell_text(category)))


def variable_codes(variable: Variable) -> dict[float | str, int]:
    spellings = (variable.categories or (), variable.read_as or ())
    return {answer_of(label): code for labels in spellings for code, label in enumerate(labels)}


def required_code(variable: Variable, category: object) -> int:
    if variable.categories is None:
        raise DataError(f"{variable.name!r} was read as numbers, so it has no categories.")
    if (code := code_of(variable, category)) is None:
        known = listing(variable.categories)
        raise DataError(f"{variable.name!r} has no category {cell_text(category)[:40]!r}; it has {known}.")
    return code


class Labeller:
    """A fit's variables, as they take on new labels."""

    def __init__(self, items: Sequence[Variable], variables: Sequence[Variable], header: Sequence[str] = ()) -> None:
        """A range of variables runs along the data's `header`, as far as that has them."""
        self.variables = {variable.name: variable for variable in variables}
        self._items = [item.name for item in items]
        in_order = dict.fromkeys([*(name for name in header if name in self.variables), *self.variables])
        self._names = Table.of_names(list(in_order))

    def label_variables(self, labels: Mapping[str, str]) -> None:
        for name, label in mapping_of("items", labels, "{'q1': 'Feels sad'}").items():
            variable = self.variables[find(self._names, name)]
            label = checked_label(label, f"The label of {variable.name!r}")
            self.variables[variable.name] = replace(variable, label=None if label == variable.name else label)

    def label_categories(self, labels: CategoryLabels) -> None:
        given = mapping_of("categories", labels, "{'q1': {0: 'No', 1: 'Yes'}}")
        if all(isinstance(new, str) for new in given.values()):
            given = self._by_item(given)
        for variable, new in self._each(given):
            self.variables[variable.name] = _with_categories(variable, new)

    def choose_plotted(self, plotted: Plotted) -> None:
        given = plotted if isinstance(plotted, Mapping) else dict.fromkeys(self._items_with(plotted), plotted)
        for variable, category in self._each(given):
            if variable.name not in self._items:
                raise DataError(f"{option('plotted')} is for items, and {variable.name!r} is not one.")
            self.variables[variable.name] = replace(variable, plotted=required_code(variable, category))

    def _each(self, given: Mapping[str, _Value]) -> Iterator[tuple[Variable, _Value]]:
        for names, value in given.items():
            for name in select(self._names, names):
                yield self.variables[name], value

    def _by_item(self, labels: Mapping[str, str]) -> dict[str, NewCategories]:
        by_item: dict[str, dict[Category, str]] = {}
        for old, new in labels.items():
            for name in self._items_with(old):
                by_item.setdefault(name, {})[old] = new
        return dict(by_item)

    def _items_with(self, category: object) -> list[str]:
        names = [name for name in self._items if code_of(self.variables[name], category) is not None]
        if not names:
            known = list(dict.fromkeys(own for name in self._items for own in self.variables[name].categories or ()))
            hint = f"they have {listing(known)}" if known else "they were read as numbers"
            raise DataError(f"No item has the category {cell_text(category)[:40]!r}; {hint}.")
        return names


def _with_categories(variable: Variable, new: NewCategories) -> Variable:
    """The variable with new labels. It remembers the old ones, in which new data may still come."""
    labels = list(variable.categories or ())
    for code, label in _by_code(variable, new).items():
        labels[code] = checked_label(label, f"A category of {variable.name!r}")
    as_read = variable.as_read.categories or ()
    codes_as_read = variable_codes(variable.as_read)
    for code, label in enumerate(labels):
        if is_blank(label):
            raise DataError(
                f"A category of {variable.name!r} cannot be called {label!r}, which marks a missing answer."
            )
        if answer_of(label) in map(answer_of, labels[:code]):
            raise DataError(f"Two categories of {variable.name!r} would be called {label!r}; labels cannot merge them.")
        if codes_as_read.get(answer_of(label), code) != code:
            raise DataError(
                f"In the data, {label!r} is another category of {variable.name!r}, so new rows could be misread; "
                "choose another label, or recode the data."
            )
    return replace(variable, categories=tuple(labels), read_as=None if tuple(labels) == as_read else as_read)


def _by_code(variable: Variable, new: NewCategories) -> dict[int, str]:
    if isinstance(new, Mapping):
        return {required_code(variable, old): label for old, label in new.items()}
    count = len(variable.categories or ())
    if isinstance(new, str) or not isinstance(new, Collection) or len(new) != count:
        raise DataError(
            f"{variable.name!r} has {counted(count, 'label')} to replace; give a list of that many, "
            f"or a mapping from old labels to new ones, not {repr(new)[:60]}."
        )
    return dict(enumerate(new))
