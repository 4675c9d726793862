"""A parameter table as tables for people: one for each kind of parameter, with groups and classes side by side."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.models.table import Row
from latentmix.report.document import Table, number, pivot, significant

_TITLES = {
    "class_proportions": "Sizes",
    "alpha": "Sizes",
    "class_intercepts": "Log odds against class 1",
    "class_coefficients": "Log odds against class 1",
    "item_probabilities": "Item probabilities",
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
_ROW_NAMES = {"class_proportions": "share", "alpha": "alpha", "class_intercepts": "(intercept)"}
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


def parameter_tables(rows: Sequence[Row], unit: str, *, group: str | None = None, by_class: bool = True) -> list[Table]:
    """A column for each class (which is called a `unit`), each label of the column `group`, or each pair of them."""
    by_title: dict[str, list[Row]] = {title: [] for title in _TITLES.values()}
    for row in rows:
        if row["block"] in _TITLES:
            by_title[_TITLES[row["block"]]].append(row)
    predicted = {row["factor"] for row in rows if row["block"] in _PREDICTING_FACTORS}

    return [
        _side_by_side(
            title, own, [column_of(row, unit, group, by_class=by_class) for row in own], _note(own, predicted)
        )
        for title, own in by_title.items()
        if any(row["value"] is not None for row in own)
    ]


def column_of(row: Row, unit: str, group: str | None, *, by_class: bool) -> str | tuple[str, str]:
    """The heading of a row's class, of its group, or of both."""
    if group is None:
        return f"{unit} {row['class']}"
    # A bare number would not say what it numbers.
    label: str = f"{group} = {row['group']}" if row["group"].isdigit() else row["group"]
    return (label, f"{unit} {row['class']}") if by_class else label


def _side_by_side(title: str, rows: Sequence[Row], columns: Sequence[str | tuple[str, str]], note: str) -> Table:
    """The columns side by side, or one for all where they agree."""
    block = rows[-1]["block"]
    keys = [key for key in ("item", "factor", "category", "with") if any(row[key] is not None for row in rows)]
    names = [_name_of_other(block) if key == "with" else key for key in keys]
    cells = [(_labels(row, keys), column, cell(row)) for row, column in zip(rows, columns, strict=True)]
    table = pivot(title, names or [""], cells, note)
    has_several = len(table.header) > table.labels + 1
    if keys and has_several and all(len(set(row[table.labels :])) == 1 for row in table.rows):
        return Table(title, [*names, "all"], [row[: table.labels + 1] for row in table.rows], table.labels, note)
    return table


def _name_of_other(block: str) -> str:
    if block.endswith("coefficients"):
        return "covariate"
    return "on" if block.endswith(("loadings", "regressions")) else "with"


def _labels(row: Row, keys: Sequence[str]) -> tuple[str, ...]:
    own_name = _ROW_NAMES.get(row["block"], "")
    return tuple(row[key] or own_name for key in keys) or (own_name,)


def cell(row: Row) -> str:
    """The value, with its error or the reason why it has none. A fixed value stands alone."""
    if row["value"] is None:
        return ""
    show = number if row["block"] in _UNITLESS else significant
    detail = row.get("note") if row.get("se") is None else show(row["se"])
    return f"{show(row['value'])} ({detail})" if detail and detail != "fixed" else show(row["value"])


def _note(rows: Sequence[Row], predicted: set[str]) -> str:
    meaning = _OF_RESIDUALS.get(rows[0]["block"])
    if meaning and any(row["factor"] in predicted or row["with"] in predicted for row in rows):
        return f"For a factor that something predicts, this is {meaning}."
    return ""
