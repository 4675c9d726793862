"""The document of one fit: what it is, and its estimates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from latentmix.data.names import counted
from latentmix.models.fit import Fit
from latentmix.models.structure import Structure
from latentmix.models.table import Row
from latentmix.report import items
from latentmix.report.components import in_brackets
from latentmix.report.document import (
    Document,
    Heading,
    Table,
    Text,
    capital,
    count,
    joined,
    number,
    pivot,
    significant,
    with_minus,
)
from latentmix.report.labels import Labels
from latentmix.report.parameters import parameter_tables, sizes_table
from latentmix.report.relations import odds_ratio_tables

_MODELS = {
    "lca": "LCA",
    "lpa": "latent profiles",
    "gom": "GoM",
    "efa": "EFA",
    "cfa": "CFA",
    "fmm": "factor mixture",
    "growth": "growth model",
}


def name(fit: Fit) -> str:
    """Such as "factor mixture with 2 factors and 3 classes"."""
    asked, sizes, details = fit.asked, [], []
    if fit.factors:
        sizes.append(counted(fit.factors, "factor"))
    if fit.has_grades:
        sizes.append(counted(fit.classes, "profile"))
    elif not fit.is_exploratory and not fit.groups_are_classes:
        sizes.append("1 class" if fit.classes == 1 else f"{fit.classes} classes")
    if fit.schema.group:
        sizes.append(counted(fit.values.groups, "group"))
    if asked.vary:
        details.append(f"{', '.join(asked.vary)} varying")
    if asked.invariance:
        but = f" but for {', '.join(asked.partial)}" if asked.partial else ""
        details.append(f"{asked.invariance} invariance{but}")
    title = f"{asked.variant or _MODELS[fit.kind]} with {joined(sizes)}"
    return f"{title} ({'; '.join(details)})" if details else title


def _exploratory(fit: Fit) -> list[Table]:
    rows, (spec,) = fit.estimates["rows"], fit.spec.values()
    title = Labels.of(fit.schema).variable
    pattern = [
        ((title(row["item"]),), row["factor"], number(row["value"]))
        for row in rows
        if row["block"] == "standardized_loadings"
    ]
    pattern += [
        ((title(row["item"]),), "Residual", number(row["value"]))
        for row in rows
        if row["block"] == "standardized_residual_variances"
    ]
    pairs = [
        ((row["factor"],), row["with"], number(row["value"])) for row in rows if row["block"] == "factor_correlations"
    ]
    tables = [pivot(f"Standardised loadings ({spec['rotation']} rotation)", ["Item"], pattern)] if pattern else []
    of_counts = [
        ((title(row["item"]),), row["factor"], number(row["value"]))
        for row in rows
        if row["block"] == "loadings" and row["item"] in fit.kinds.counts
    ]
    if of_counts:
        tables.append(pivot(f"Loadings of counts ({spec['rotation']} rotation)", ["Item"], of_counts))
    if pairs:
        tables.append(pivot("Factor correlations", ["Factor"], pairs))
    return tables + items.threshold_tables(fit)


def describe_reading(sentences: Sequence[str]) -> Document:
    return [Text(sentence) for sentence in sentences]


def describe_fit(fit: Fit) -> Document:
    title, rows = name(fit), fit.estimates["rows"]
    document: Document = [Heading(capital(title))]
    size = f"N = {count(fit.n)}, {fit.n_parameters} parameters"
    error = f" (± {fit.loglik_error:.1g})" if fit.kinds and (fit.loglik_error or 0) >= 0.0005 else ""
    document.append(Text(f"{size}, log-likelihood {with_minus(number(fit.loglik))}{error}, BIC {number(fit.bic, 1)}."))
    document += items.item_models(fit)
    document += [Text(f"Note: {flag.message}.", flag.kind != "boundary") for flag in fit.flags]
    if fit.set_aside:
        document.append(Text(fit.set_aside))
    for structure in fit.structures:
        document += _structure(structure)
    document += [_alpha0(row) for row in rows if row["block"] == "alpha0"]
    if errors := in_brackets(fit):
        document.append(Text(errors))
    document += [Text(note, True) for note in fit.estimates["notes"]]
    tables = _exploratory(fit) if fit.is_exploratory else _confirmatory(fit)
    document += [replace(table, context=errors) if table.has_brackets else table for table in tables]
    return document + odds_ratio_tables(fit)


def _structure(structure: Structure) -> list[Text]:
    lines = [line.expandtabs(4) for line in str(structure).splitlines() if line.strip()]
    if len(lines) == 1:
        return [Text(f"Structure: {lines[0]}")]
    return [Text("Structure:"), *(Text(f"  {line}") for line in lines)]


def _alpha0(row: Row) -> Text:
    interval = ""
    if row.get("lower") is not None:
        interval = f", 95% interval {significant(row['lower'])} to {significant(row['upper']) or 'infinity'}"
    return Text(f"α₀ = {significant(row['value'])}{interval}. Near zero, everyone belongs to one profile.")


def _confirmatory(fit: Fit) -> list[Table]:
    """The estimates, without the tables that say nothing: one class's share, and its factor means if all are zero."""
    rows, left_out = fit.estimates["rows"], []
    if fit.classes == 1 and not any(row["value"] for row in rows if row["block"] == "factor_means"):
        left_out.append("factor_means")
    if fit.kinds.is_rasch and all(row["value"] == 1 for row in rows if row["block"] == "loadings"):
        left_out.append("loadings")
    if fit.kinds.model == "rsm" and not fit.asked.waves:
        # The locations say the same of the ordinal items.
        rows = [row for row in rows if row["block"] != "intercepts" or row["item"] not in fit.kinds.ordinal]
    sizes = [sizes_table(fit)] if fit.classes > 1 else []
    tables = parameter_tables(fit, [row for row in rows if row["block"] not in left_out])
    return sizes + items.expected_answers(fit) + tables + items.threshold_tables(fit) + items.information_table(fit)
