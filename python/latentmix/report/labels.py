"""What tables and figures call the user's variables, and which of an item's categories they show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from latentmix.data import Schema, Variable


class Labels:
    """The variables' titles. Where two have the same label, each title ends with the variable's name."""

    def __init__(self, variables: Iterable[Variable]) -> None:
        by_name = {variable.name: variable for variable in variables}
        uses = Counter(variable.title for variable in by_name.values())
        self._titles: dict[str, str] = {}
        self._terms: dict[str, str] = {}
        for name, variable in by_name.items():
            is_shared = variable.label and uses[variable.title] > 1
            title = self._titles[name] = f"{variable.title} [{name}]" if is_shared else variable.title
            if variable.categories:
                reference, *levels = variable.categories
                for term, level in zip(variable.terms, levels, strict=True):
                    self._terms[term] = f"{title}: {level} vs. {reference}"

    @classmethod
    def of(cls, schema: Schema) -> Labels:
        return cls([*schema.items, *schema.covariates, *([schema.group] if schema.group else [])])

    def variable(self, name: str) -> str:
        """The title of an item, a covariate or the groups' column. Any other name stays as it is."""
        return self._titles.get(name, name)

    def term(self, term: str) -> str:
        """A covariate's term, such as "Sex: Girl vs. Boy" for `sex=Girl`."""
        return self._terms.get(term) or self.variable(term)


def is_binary(item: Variable) -> bool:
    return len(item.categories or ()) == 2


def plotted_categories(item: Variable) -> tuple[str, ...]:
    """The category that the user chose; or else of two, a yes or the second; and all of any more."""
    categories = item.categories or ()
    if item.plotted is not None:
        return (categories[item.plotted],)
    if not is_binary(item):
        return categories
    return categories[:1] if categories[0].casefold() in ("yes", "true") else categories[1:]


def group_name(group: Variable, label: str) -> str:
    """A group's label, with its column's title where a bare number would not say what it numbers."""
    return f"{group.title} = {label}" if label.isdigit() else label
