"""A parameter table as tables for people: one for each kind of parameter, with groups and classes side by side."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from latentmix.data import Variable
from latentmix.models.fit import Fit
from latentmix.models.table import Row
from latentmix.report.components import ALL, column_of, component_heading, component_of, group_of
from latentmix.report.document import Table, number, p_value, pivot, significant
from latentmix.report.labels import Labels, is_binary, plotted_categories

_Entry = TypeVar("_Entry")

_LARGEST_LOG = math.log(sys.float_info.max)
_TITLES = {
    "item_probabilities": "Item probabilities",
    "category_coefficients": "Effects of covariates on categorical items",
    "associations": "Associations between items within classes",
    "means": "Means",
    "variances": "Variances",
    "covariances": "Covariances",
    "loadings": "Loadings",
    "standardized_loadings": "Standardised loadings",
    "factor_loadings": "Loadings on higher-order factors",
    "standardized_factor_loadings": "Standardised loadings on higher-order factors",
    "factor_regressions": "Regressions among factors",
    "standardized_factor_regressions": "Standardised regressions among factors",
    "factor_coefficients": "Effects of covariates on factors",
    "standardized_factor_coefficients": "Effects of covariates on factors, in the factors' standard deviations",
    "item_coefficients": "Effects of covariates on items",
    "standardized_item_coefficients": "Effects of covariates on items, in the items' standard deviations",
    "factor_means": "Factor means",
    "factor_variances": "Factor variances",
    "factor_covariances": "Factor covariances",
    "factor_correlations": "Factor correlations",
    "intercepts": "Intercepts",
    "locations": "Item locations",
    "residual_variances": "Residual variances",
    "residual_covariances": "Residual covariances",
    "residual_correlations": "Residual correlations",
}
_LOG_ODDS = {
    "category_coefficients": "Estimates are log odds, within a class.",
    "associations": "Estimates are log odds ratios of the categories shown, against each item's other or first one.",
}
"""The blocks that have odds ratios, each with what its estimates are."""
_TESTED = {*_LOG_ODDS, "factor_regressions", "factor_coefficients", "item_coefficients"}
"""The blocks whose estimates are shown with a test against zero."""
_NO_ERROR = {
    "boundary": "at the edge of its range",
    "singular": "not identified",
    "infinite": "without a finite estimate",
}
_UNITLESS = {
    "class_proportions",
    "item_probabilities",
    "standardized_loadings",
    "standardized_factor_loadings",
    "standardized_factor_regressions",
    "factor_correlations",
    "residual_correlations",
    "thresholds",
    "discriminations",
    "difficulties",
    "locations",
}
_PREDICTING_FACTORS = ("factor_loadings", "factor_regressions", "factor_coefficients")
_OF_RESIDUALS = {
    "factor_means": "its intercept",
    "factor_variances": "its residual variance",
    "factor_covariances": "a covariance of its residual",
    "factor_correlations": "a correlation of its residual",
}
"""What these blocks hold for a factor that something predicts."""


def sizes_table(fit: Fit) -> Table:
    """Each class's share; with groups, in each of them and in all together."""
    rows = [row for row in fit.estimates["rows"] if row["block"] in ("class_proportions", "alpha")]
    if not fit.schema.group or fit.groups_are_classes:
        cells = [(("α" if row["block"] == "alpha" else "Share",), column_of(fit, row), cell(row)) for row in rows]
        unit = "Profile" if fit.has_grades else "Group" if fit.groups_are_classes else "Class"
        return replace(pivot(f"{unit} sizes", [""], cells, _why_no_errors(rows)), name="sizes")
    cells = [((row["group"],), fit.class_names[row["class"] - 1], cell(row)) for row in rows]
    overall = zip(fit.class_names, fit.class_proportions, strict=True)
    cells += [(("All groups",), name, number(share)) for name, share in overall]
    note = f"Each class's share of the group. {_why_no_errors(rows)}".strip()
    return replace(pivot("Class sizes by group", [fit.schema.group.title], cells, note), name="sizes")


def parameter_tables(fit: Fit, rows: Sequence[Row]) -> list[Table]:
    """A table for each block of these rows."""
    by_block: dict[str, list[Row]] = {block: [] for block in _TITLES}
    hidden = _other_halves(fit)
    for row in rows:
        is_hidden = row["block"] == "item_probabilities" and (row["item"], row["category"]) in hidden
        if row["block"] in by_block and not is_hidden:
            by_block[row["block"]].append(row)
    predicted = {row["factor"] for row in rows if row["block"] in _PREDICTING_FACTORS}

    tables = []
    for block, own in by_block.items():
        if any(row["value"] is not None for row in own):
            table = _with_tests(fit, own) if block in _TESTED else _side_by_side(fit, own)
            notes = [_meaning(fit, own, predicted), table.note, _why_no_errors(own)]
            tables.append(replace(table, note=" ".join(filter(None, notes))))
    return tables


def _other_halves(fit: Fit) -> set[tuple[str, str]]:
    """Each binary item's category that is not plotted. Its probability is one less the other's."""
    return {
        (item.name, category)
        for item in filter(is_binary, fit.schema.categorical)
        for category in item.categories or ()
        if category not in plotted_categories(item)
    }


def _row_labels(fit: Fit, rows: Sequence[Row]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The headings of the columns that name these rows of one block, and each row's entries in them."""
    block, labels = rows[0]["block"], Labels.of(fit.schema)
    keys = [key for key in ("item", "factor", "category", "with") if any(row[key] is not None for row in rows)]
    headings = {"item": "Item", "factor": "Factor", "category": "Category", "with": "With"}
    if block.endswith("coefficients"):
        headings["with"] = "Covariate"
    elif block.endswith(("loadings", "regressions")):
        headings["with"] = "On"
    elif block == "associations":
        keys, headings["category"] = ["item", "with", "category"], "Categories"

    def entry(row: Row, key: str) -> str:
        text: str = row[key] or ""
        return labels.term(text) if key in ("item", "with") else text

    return [headings[key] for key in keys], [tuple(entry(row, key) for key in keys) for row in rows]


def _side_by_side(fit: Fit, rows: Sequence[Row]) -> Table:
    """A column for each class of each group. What all of them share is shown once, and so is what groups share."""
    title, (headings, labels) = _TITLES[rows[0]["block"]], _row_labels(fit, rows)
    table = pivot(
        title, headings, [(own, column_of(fit, row), cell(row)) for own, row in zip(labels, rows, strict=True)]
    )
    if all(len(set(row[table.labels :])) == 1 for row in table.rows):
        header = [*headings, ALL if fit.components > 1 else "Estimate"]
        return Table(title, header, [row[: table.labels + 1] for row in table.rows], table.labels)
    if fit.schema.group is None or fit.values.classes == 1:
        return table

    by_group: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
    for own, row in zip(labels, rows, strict=True):
        by_group.setdefault(own, {}).setdefault(group_of(fit, row), {})[fit.class_names[row["class"] - 1]] = cell(row)
    folded = {own: once_if_shared(groups, fit.values.groups) for own, groups in by_group.items()}
    shared = sum(len(groups) < fit.values.groups for groups in folded.values())
    if 2 * shared <= len(folded):
        return table
    all_shared = shared == len(folded)
    cells = [
        (own if all_shared else (*own, group), name, text)
        for own, groups in folded.items()
        for group, classes in groups.items()
        for name, text in classes.items()
    ]
    if all_shared:
        return pivot(title, headings, cells, "The groups share these estimates.")
    return pivot(title, [*headings, fit.schema.group.title], cells)


def once_if_shared(entries: dict[str, _Entry], count: int) -> dict[str, _Entry]:
    """The entries of `count` classes or groups; or one for all, if they all have the same."""
    first, *others = entries.values()
    return {ALL: first} if len(entries) == count and all(other == first for other in others) else entries


def _with_tests(fit: Fit, rows: Sequence[Row]) -> Table:
    """A row for each estimate, in each class or group where they differ."""
    block = rows[0]["block"]
    if block in _LOG_ODDS:
        items = {item.name: item for item in fit.schema.items}
        rows = [_as_plotted(row, items) for row in rows]
    headings, labels = _row_labels(fit, rows)
    by_component: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
    for own, row in zip(labels, rows, strict=True):
        by_component.setdefault(own, {})[component_of(fit, row)] = _tested_cells(row)
    folded = {own: once_if_shared(components, fit.components) for own, components in by_component.items()}
    differ = any(list(components) != [ALL] for components in folded.values())
    cells = [
        ((*own, component) if differ else own, heading, text)
        for own, components in folded.items()
        for component, texts in components.items()
        for heading, text in texts.items()
    ]
    return pivot(_TITLES[block], [*headings, component_heading(fit)] if differ else headings, cells)


def _as_plotted(row: Row, items: Mapping[str, Variable]) -> Row:
    """Log odds are against an item's first category. Where that is the plotted one of two, they are turned round."""
    owners = [items[row["item"]], *([items[row["with"]]] if row["block"] == "associations" else [])]
    first = owners[0].categories or ()
    if not all(map(is_binary, owners)):
        return row if len(owners) > 1 else row | {"category": f"{row['category']} vs. {first[0]}"}
    plotted = [plotted_categories(item)[0] for item in owners]
    other = "" if len(owners) > 1 else f" vs. {first[1 - first.index(plotted[0])]}"
    row = row | {"category": ", ".join(plotted) + other}
    turns = sum(plotted_categories(item) == (item.categories or ())[:1] for item in owners)
    if turns % 2 == 0:
        return row
    opposite = {"value": "value", "lower": "upper", "upper": "lower"}
    return row | {key: -row[source] for key, source in opposite.items() if row.get(source) is not None}


def _tested_cells(row: Row) -> dict[str, str]:
    cells = {"Estimate": cell(row)}
    if row.get("p") is not None:
        cells["p"] = p_value(row["p"])
    if row["block"] in _LOG_ODDS and row.get("lower") is not None and row["upper"] < _LARGEST_LOG:
        ratio, lower, upper = (significant(math.exp(row[key])) for key in ("value", "lower", "upper"))
        cells |= {"Odds ratio": ratio, "95% CI": f"[{lower}, {upper}]"}
    return cells


def cell(row: Row) -> str:
    """The value, with its error or the reason why it has none. A fixed value stands alone."""
    if row["value"] is None:
        return ""
    show = number if row["block"] in _UNITLESS else significant
    detail = row.get("note") if row.get("se") is None else show(row["se"])
    return f"{show(row['value'])} ({detail})" if detail and detail != "fixed" else show(row["value"])


def _meaning(fit: Fit, rows: Sequence[Row], predicted: set[str]) -> str:
    """What a block holds, where its title does not say enough."""
    block = rows[0]["block"]
    if block == "item_probabilities":
        return f"The probability of each category that is shown, in each {'profile' if fit.has_grades else 'class'}."
    if block in _OF_RESIDUALS and any(row["factor"] in predicted or row["with"] in predicted for row in rows):
        return f"For a factor that something predicts, this is {_OF_RESIDUALS[block]}."
    return _LOG_ODDS.get(block, "")


def _why_no_errors(rows: Sequence[Row]) -> str:
    reasons = {row.get("note") for row in rows}
    return " ".join(f"{word}: {why}, so without an error." for word, why in _NO_ERROR.items() if word in reasons)
