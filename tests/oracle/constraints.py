"""What a model should fix, tie and count, stated apart from its syntax, and the check of a table against that."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Constraints:
    """Parameters are named by their statement, their block or, for probabilities, their item."""

    count: Callable
    """The number of free parameters with k classes or exploratory factors, besides the item probabilities."""
    fixed: dict = field(default_factory=dict)
    """Values in every class and group, or a list with the value in each, where `None` is any."""
    tied: list = ()
    """Sets of statements that are equal within each class."""
    by_class: tuple = ("factor_means",)
    """What may differ between classes. All else may not."""
    invariant: tuple = ()
    """What may not differ between groups."""
    partial: tuple = ()
    """The exceptions to that."""

    def broken_by(self, table, n_parameters, size=None):
        """A sentence for each constraint that the table does not meet."""
        groups = list(table.groups.values())
        expected = self.count(size or len(groups[0])) + self.probabilities(groups)
        if n_parameters != expected:
            yield f"it counts {n_parameters} parameters, and has {expected}"
        yield from self.not_fixed(table.components)
        for own in table.components:
            for statements in self.tied:
                if not are_equal([own.statements[statement] for statement in statements]):
                    yield f"{' and '.join(statements)} are not equal in class {own.number}"
        for classes in groups:
            for statement, rows in rows_in_common(classes):
                if not is_among(self.by_class, statement, rows[0]) and not are_equal(rows):
                    yield f"{statement} differs between classes: {[row['value'] for row in rows]}"
        for same_class in zip(*groups, strict=True):
            for statement, rows in rows_in_common(same_class):
                if self.is_invariant(statement, rows[0]) and not are_equal(rows):
                    yield f"{statement} differs between groups: {[row['value'] for row in rows]}"

    def is_invariant(self, statement, row):
        return is_among(self.invariant, statement, row) and not is_among(self.partial, statement, row)

    def probabilities(self, groups):
        """The number of free item probabilities."""
        rows = groups[0][0].blocks["item_probabilities"]
        categories = Counter(row["item"] for row in rows)
        sets = {row["item"]: 1 if self.is_invariant(None, row) else len(groups) for row in rows}
        return len(groups[0]) * sum((categories[item] - 1) * sets[item] for item in categories)

    def not_fixed(self, components):
        for statement, given in self.fixed.items():
            values = given if isinstance(given, list) else [given] * len(components)
            for own, value in zip(components, values, strict=True):
                # A parameter that is zero need not have a row.
                row = own.statements.get(statement, {"value": 0, "note": "fixed"})
                if value is not None and (row["value"], row.get("note")) != (value, "fixed"):
                    yield f"{statement} is not fixed at {value} in class {own.number}: {row}"


def is_among(names, statement, row):
    return statement in names or row["block"] in names or (row["category"] is not None and row["item"] in names)


def are_equal(rows):
    return len({row["value"] for row in rows}) == 1


def rows_in_common(components):
    """Each statement that all these components have, with its row in each."""
    for statement in components[0].statements:
        if all(statement in own.statements for own in components):
            yield statement, [own.statements[statement] for own in components]
