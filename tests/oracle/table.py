"""A fit's public parameter table, to look values up in."""

from collections import defaultdict

STATEMENTS = {
    "loadings": "{factor} =~ {item}",
    "factor_loadings": "{with} =~ {factor}",
    "factor_regressions": "{factor} ~ {with}",
    "factor_coefficients": "{factor} ~ {with}",
    "item_coefficients": "{item} ~ {with}",
    "means": "{item} ~ 1",
    "intercepts": "{item} ~ 1",
    "factor_means": "{factor} ~ 1",
    "variances": "{item} ~~ {item}",
    "residual_variances": "{item} ~~ {item}",
    "factor_variances": "{factor} ~~ {factor}",
    "covariances": "{item} ~~ {with}",
    "residual_covariances": "{item} ~~ {with}",
    "factor_covariances": "{factor} ~~ {with}",
    "item_probabilities": "{item} = {category}",
}


def in_order(statement):
    """The same statement, with a covariance's two names in alphabetical order."""
    return " ~~ ".join(sorted(statement.split(" ~~ ")))


class Component:
    """The rows of one class in one group."""

    def __init__(self, group, number, rows):
        self.group, self.number = group, number
        self.blocks = defaultdict(list)
        for row in rows:
            self.blocks[row["block"]].append(row)
        self.statements = {
            in_order(STATEMENTS[row["block"]].format_map(row)): row for row in rows if row["block"] in STATEMENTS
        }
        """The rows that describe the items, by their names in lavaan's syntax."""
        self.thresholds = {}
        """Each ordinal item's, in order."""
        for row in self.blocks["thresholds"]:
            own = self.thresholds.setdefault(row["item"], [])
            own.append(row["value"])
            self.statements[f"{row['item']} | t{len(own)}"] = row

    def values(self, block, *keys):
        """A block's values, by the given columns."""
        return {tuple(row[key] for key in keys): row["value"] for row in self.blocks[block]}

    def value(self, block):
        return self.blocks[block][0]["value"]


class Table:
    """The rows of `Fit.parameters`, by group and class. Without known groups, the one group is `None`."""

    def __init__(self, parameters):
        rows = defaultdict(list)
        for row in parameters.to_dicts():
            if row["class"] is not None:
                rows[row.get("group"), row["class"]].append(row)
        self.components = [Component(*key, rows[key]) for key in sorted(rows, key=lambda key: key[1])]
        self.groups = defaultdict(list)
        for component in self.components:
            self.groups[component.group].append(component)
