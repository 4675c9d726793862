"""The document of a fit's diagnostics: how well it classifies its rows, and how well it reproduces their answers."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.models.fit import Fit
from latentmix.models.table import Row
from latentmix.report import items
from latentmix.report.document import Document, Heading, Table, Text, count, number, p_equals
from latentmix.report.labels import Labels

MOST_LISTED = 10
"""The most bivariate residuals and patterns that are shown."""


def describe_diagnostics(fit: Fit) -> Document:
    found = fit.diagnostics.to_dict(most=MOST_LISTED)
    document: Document = [Heading("Diagnostics")]
    if fit.entropy is not None:
        document += [_quality(fit, found["class_sizes"]), *_matrices(fit, found)]
    limited = found.get("limited_information", {})
    document += items.limited_information(limited)
    # Most patterns of ratings are never seen, so the tests of the whole table give way to the limited one.
    if "chisq" not in limited:
        document += _chi_squares(found["chi_square"])
    if found["bivariate_residuals"]:
        document.append(_residuals(fit, found["bivariate_residuals"]))
    if found["patterns"]:
        document.append(_patterns(found["patterns"]))
    return document


def _quality(fit: Fit, sizes: Sequence[Row]) -> Table:
    header = ["Class", "Share", "n assigned", "Share assigned", "AvePP", "OCC"]
    rows = [
        [
            name,
            number(row["proportion"]),
            _rows(row["rows"]),
            number(row["assigned_proportion"]),
            number(row["average_posterior"]),
            number(row["occ"], 1),
        ]
        for name, row in zip(fit.class_names, sizes, strict=True)
    ]
    note = (
        f"Entropy = {number(fit.entropy)}. Each case is assigned to its likeliest class. AvePP: the average posterior "
        "probability of that class. OCC: the odds of correct classification, against a guess from the shares"
    )
    is_certain = any(row["occ"] is None and row["rows"] for row in sizes)
    note += "; blank where assignment is certain." if is_certain else "."
    return Table("Quality of classification", header, rows, note=note)


def _rows(weight: float) -> str:
    """Without commas, so that a spreadsheet reads it as a number."""
    return count(weight).replace(",", "")


def _matrices(fit: Fit, found: Row) -> list[Table]:
    def matrix(title: str, rows: Sequence[Row], side: str, top: str, key: str) -> Table:
        body = [
            [name, *(number(row[f"{key}_{place}"]) for place in range(1, fit.classes + 1))]
            for name, row in zip(fit.class_names, rows, strict=True)
        ]
        return Table(title, [side, *fit.class_names], body, spans=["", *[top] * fit.classes])

    averages, errors = (
        "Average posterior probabilities, by assigned class",
        "Classification probabilities, by true class",
    )
    return [
        matrix(averages, found["average_posteriors"], "Assigned class", "Latent class", "class"),
        matrix(errors, found["classification"], "Latent class", "Assigned class", "assigned"),
    ]


def _chi_squares(tests: Row) -> list[Text]:
    sentences = []
    for key, label in (("pearson", "Pearson χ²"), ("likelihood_ratio", "Likelihood-ratio χ²")):
        if (value := tests.get(key)) is not None:
            p = "" if tests[f"{key}_p"] is None else f", {p_equals(tests[f'{key}_p'])}"
            sentences.append(Text(f"{label} = {number(value)} on {tests['df']:.6g} df{p}."))
    return sentences + ([Text(f"No χ² test. {tests['note']}")] if "note" in tests else [])


def _residuals(fit: Fit, residuals: Sequence[Row]) -> Table:
    title, header = Labels.of(fit.schema).variable, ["Item", "With"]
    rows = [[title(row["item"]), title(row["with"])] for row in residuals]
    note = "χ² per degree of freedom; above about 4, the pair is more related than the model allows."
    if any(row.get("free_with") for row in residuals):
        header.append("To free it")
        rows = [[*cells, row["free_with"] or ""] for cells, row in zip(rows, residuals, strict=True)]
    rows = [[*cells, number(row["residual"], 2)] for cells, row in zip(rows, residuals, strict=True)]
    return Table("Largest bivariate residuals", [*header, "Residual"], rows, len(header), note, is_nested=False)


def _patterns(patterns: Sequence[Row]) -> Table:
    rows = [[row["pattern"], _rows(row["observed"]), number(row["expected"], 1)] for row in patterns]
    note = "Answers are in the order of the items, and a dot is a missing one."
    return Table("Most frequent patterns", ["Pattern", "Observed", "Expected"], rows, note=note)
