"""The documents that bear on a model's constraints: its modification indices, and a test against a larger model."""

from __future__ import annotations

from latentmix.errors import EstimationError, ModelError
from latentmix.models.fit import Fit
from latentmix.models.nested import NestedTest
from latentmix.models.table import Row
from latentmix.report.components import ALL
from latentmix.report.document import Document, Heading, Table, Text, capital, number, p_value, significant

MOST_INDICES = 20
"""The most that are shown; the JSON and the frame have all."""


def describe_modification_indices(fit: Fit) -> Document:
    heading = Heading("Modification indices")
    try:
        rows = fit.modification_rows
    except (EstimationError, ModelError) as error:
        return [heading, Text(f"No modification indices. {error}", True)]
    if not rows:
        return [heading, Text("No parameter that is fixed or held equal can be freed by itself.")]
    shown = rows[:MOST_INDICES]
    places = [key for key in ("group", "class") if any(row[key] is not None for row in shown)]
    has_changes = any(row["expected_change"] is not None for row in shown)
    body = [
        [
            row["free_with"],
            row["constraint"].replace("_", " "),
            *(_place(fit, row, key) for key in places),
            number(row["chisq"], 2),
            number(row["df"]),
            p_value(row["p"]),
            *([significant(row["expected_change"])] if has_changes else []),
        ]
        for row in shown
    ]
    title = "Score tests" if len(rows) == len(shown) else f"The {len(shown)} largest of {len(rows):,} score tests"
    header = ["To free it", "Now", *map(capital, places), "χ²", "df", "p"]
    if has_changes:
        header.append("Expected change")
    note = (
        "χ² is about what twice the log-likelihood would gain. Free one parameter at a time, "
        "and only if it makes sense: among many tests, some are large by chance."
    )
    return [heading, Table(title, header, body, 2 + len(places), note)]


def _place(fit: Fit, row: Row, key: str) -> str:
    """The group or the class that an index concerns."""
    if row[key] is None:
        return ALL
    return fit.class_names[row[key] - 1] if key == "class" else str(row[key])


def describe_test(test: NestedTest) -> Document:
    models = [
        [name, number(model["loglik"]), number(model["n_parameters"]), number(model["scaling_factor"])]
        for name, model in (("smaller", test.smaller), ("larger", test.larger))
    ]
    results = [
        [name, number(chisq), number(test.df), p_value(p)]
        for name, chisq, p in (("plain", test.chisq, test.p), ("scaled", test.chisq_scaled, test.scaled_p))
        if chisq is not None or p is not None
    ]
    document: Document = [Table("Models", ["Model", "LL", "k", "Scaling"], models)]
    if results:
        document.append(Table("Likelihood-ratio test", ["Test", "χ²", "df", "p"], results))
    return document + [Text(note) for note in test.notes]
