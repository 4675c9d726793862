"""The document of one fit: its estimates, its third step and its diagnostics."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.models.fit import Fit
from latentmix.models.table import Row
from latentmix.models.three_step import Relation
from latentmix.report.document import (
    Document,
    Heading,
    Table,
    Text,
    capital,
    count,
    listing,
    number,
    p_value,
    pivot,
    significant,
)

_MODELS = {"lca": "LCA", "lpa": "latent profiles", "gom": "GoM", "efa": "EFA", "cfa": "CFA", "fmm": "factor mixture"}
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
    "factor_means": "Factor means",
    "factor_variances": "Factor variances",
    "factor_correlations": "Factor correlations",
    "intercepts": "Intercepts",
    "residual_variances": "Residual variances",
}
_ROW_NAMES = {"class_proportions": "share", "alpha": "alpha", "class_intercepts": "(intercept)"}
_IN_USER_UNITS = frozenset(_TITLES) - {
    "class_proportions",
    "item_probabilities",
    "standardized_loadings",
    "factor_correlations",
}


def name(fit: Fit) -> str:
    """Such as "factor mixture with 2 factors and 3 classes"."""
    unit = (
        ("profile", "profiles")
        if fit.kind == "gom"
        else ("group", "groups")
        if fit.schema.group
        else ("class", "classes")
    )
    parts = [f"{fit.factors} factor{'s' * (fit.factors != 1)}"] if fit.factors else []
    parts += [f"{fit.classes} {unit[fit.classes > 1]}"] * (fit.kind != "efa")
    return f"{_MODELS[fit.kind]} with {' and '.join(parts)}" + (f" ({', '.join(fit.vary)} varying)" if fit.vary else "")


def _cell(row: Row) -> str:
    show = significant if row["block"] in _IN_USER_UNITS else number
    detail = show(row["se"]) if row.get("se") is not None else row.get("note")
    return show(row["value"]) + (f" ({detail})" if detail and detail != "fixed" else "")


def _by_class(title: str, rows: Sequence[Row], unit: str) -> Table:
    """Classes side by side, or one column where all agree."""
    keys = [key for key in ("item", "factor", "category", "with") if any(row[key] is not None for row in rows)]
    cells = (
        (
            tuple(row[key] or _ROW_NAMES.get(row["block"], "") for key in keys) or (_ROW_NAMES[row["block"]],),
            row.get("group") or f"{unit} {row['class']}",
            _cell(row),
        )
        for row in rows
    )
    table = pivot(title, ["covariate"] if keys == ["with"] else keys or [""], cells)
    if len(table.header) > table.labels + 1 and keys and all(len(set(row[table.labels :])) == 1 for row in table.rows):
        return Table(title, [*keys, "all"], [row[: table.labels + 1] for row in table.rows], table.labels)
    return table


def _tables(rows: Sequence[Row], unit: str) -> list[Table]:
    groups: dict[str, list[Row]] = {title: [] for title in _TITLES.values()}
    for row in rows:
        if row["block"] in _TITLES:
            groups[_TITLES[row["block"]]].append(row)
    return [_by_class(title, own, unit) for title, own in groups.items() if own]


def _exploratory(fit: Fit) -> list[Table]:
    rows = fit.estimates["rows"]
    pattern = [
        ((row["item"],), row["factor"], number(row["value"])) for row in rows if row["block"] == "standardized_loadings"
    ]
    pattern += [
        ((row["item"],), "residual", number(row["value"]))
        for row in rows
        if row["block"] == "standardized_residual_variances"
    ]
    pairs = [
        ((row["factor"],), row["with"], number(row["value"])) for row in rows if row["block"] == "factor_correlations"
    ]
    tables = [pivot(f"Standardised loadings ({fit.spec['efa']['rotation']} rotation)", ["item"], pattern)]
    return tables + [pivot("Factor correlations", ["factor"], pairs)] * bool(pairs)


def describe_reading(sentences: Sequence[str]) -> Document:
    return [Text(sentence) for sentence in sentences]


def describe_fit(fit: Fit) -> Document:
    title, rows = name(fit), fit.estimates["rows"]
    document: Document = [Heading(capital(title))]
    size = f"n = {count(fit.n)}, {fit.n_parameters} parameters"
    document.append(Text(f"{size}, log-likelihood {number(fit.loglik)}, BIC {number(fit.bic, 1)}."))
    document += [Text(f"Note: {flag.message}.", flag.kind != "boundary") for flag in fit.flags]
    if fit.set_aside:
        document.append(Text(fit.set_aside))
    document += [Text(f"Structure: {structure}") for structure in fit.structures]
    for row in (row for row in rows if row["block"] == "alpha0"):
        interval = (
            f", 95% interval {significant(row['lower'])} to {significant(row['upper']) or 'infinity'}"
            if row.get("lower") is not None
            else ""
        )
        document.append(
            Text(f"α₀ = {significant(row['value'])}{interval}. Near zero, everyone belongs to one profile.")
        )
    if any(row.get("se") is not None for row in rows):
        kind = "posterior standard deviations" if "rhat" in rows[0] else f"{fit.se} standard errors"
        document.append(Text(f"In brackets: {kind}."))
    document += [Text(note, True) for note in fit.estimates["notes"]]
    if fit.kind == "efa":
        return [*document, *_exploratory(fit)]
    if fit.classes == 1:
        rows = [row for row in rows if row["block"] not in ("class_proportions", "factor_means")]
    document += _tables(rows, "profile" if fit.kind == "gom" else "class")
    return document + [listing("Wald tests of the covariates", fit.estimates["tests"])] * bool(fit.estimates["tests"])


def describe_relations(relations: Sequence[Relation]) -> Document:
    document: Document = []
    for relation in relations:
        document.append(Heading(f"Third step: {relation.variable} ({relation.method.upper()} method)"))
        if relation.error:
            document.append(Text(relation.error, True))
        else:
            document += [
                Text(f"n = {relation.n:g}. In brackets: robust standard errors."),
                *_tables(relation.rows, "class"),
            ]
            document.append(listing("Wald tests", relation.test_rows))
    return document


def describe_diagnostics(fit: Fit) -> Document:
    found = fit.diagnostics.to_dict(most=10)
    document: Document = [Heading("Diagnostics")]
    if fit.entropy is not None:
        document.append(listing("Average posterior probabilities, by assigned class", found["average_posteriors"]))
        document.append(listing("Classification probabilities, by true class", found["classification"]))
    for key, label in (("pearson", "Pearson χ²"), ("likelihood_ratio", "Likelihood-ratio χ²")):
        if (value := found["chi_square"].get(key)) is not None:
            p = p_value(found["chi_square"][f"{key}_p"])
            document.append(
                Text(f"{label} = {number(value)} on {found['chi_square']['df']:.6g} df{f', p {p}' if p else ''}.")
            )
    if found["bivariate_residuals"]:
        note = "χ² per degree of freedom; above about 4, the pair is more related than the model allows."
        document.append(listing("Largest bivariate residuals", found["bivariate_residuals"], 2, note))
    return document + [listing("Most frequent patterns", found["patterns"])] * bool(found["patterns"])
