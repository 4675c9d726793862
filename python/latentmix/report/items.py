"""The tables of ordinal items and counts: expected answers, thresholds, difficulties and information."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.models.answers import expected_rows, total_information_rows
from latentmix.models.fit import Fit
from latentmix.models.table import Row
from latentmix.report.components import ALL, column_of, component_heading, component_of
from latentmix.report.document import Table, Text, capital, number, p_equals, pivot, significant
from latentmix.report.labels import Labels
from latentmix.report.parameters import cell, once_if_shared

ITEM_MODELS = {
    "graded": "the graded response model",
    "gpcm": "the generalised partial credit model",
    "pcm": "the partial credit model",
    "rsm": "the rating scale model",
}
_CUMULATIVE = "At threshold a | b, an answer of b or above is as likely as one of a or below."
_ADJACENT = "At threshold a | b, the answers a and b are equally likely."


def item_models(fit: Fit) -> list[Text]:
    """A sentence on the model of any ordinal items and counts."""
    kinds, sentences = fit.kinds, []
    if kinds.ordinal:
        link = f", with the {kinds.link} link" if kinds.has_link else ""
        sentences.append(f"Ordinal items follow {ITEM_MODELS[kinds.model]}{link}.")
        if not fit.has_factors and fit.components > 1 and kinds.model != "rsm":
            sentences.append("An intercept shifts a class's answers along the item's thresholds.")
    if kinds.counts:
        sentences.append("Counts are Poisson; their intercepts and slopes are on the scale of the logarithm.")
    return [Text(" ".join(sentences))] if sentences else []


def expected_answers(fit: Fit) -> list[Table]:
    """Each class's mean answers, where the estimates do not show them and there are classes or groups to compare."""
    if not fit.kinds or (fit.components == 1 and fit.has_factors and not fit.asked.waves):
        return []
    title = Labels.of(fit.schema).variable
    cells = [((title(row["item"]),), column_of(fit, row), significant(row["value"])) for row in expected_rows(fit)]
    note = "The means that the model implies, on each item's own scale."
    if worded := next((item for item in fit.schema.ordinal if not item.shows_scores), None):
        pairs = list(zip(worded.categories or (), worded.scores or (), strict=True))
        ends = " and ".join(f"{label!r} counts {score:g}" for label, score in (pairs[0], pairs[-1]))
        note += f" In {title(worded.name)!r}, {ends}."
    return [pivot("Expected answers", ["Item"], cells, note)]


def threshold_tables(fit: Fit) -> list[Table]:
    title = Labels.of(fit.schema).variable
    rows = [row for row in fit.estimates["rows"] if row["value"] is not None and row["item"]]
    rows = [row | {"item": title(row["item"])} for row in rows]
    thresholds = [row for row in rows if row["block"] == "thresholds"]
    if not thresholds:
        return []
    note = _CUMULATIVE if fit.kinds.has_link else _ADJACENT
    tables = [_by_threshold(fit, "Thresholds", _once_for_each_scale(fit, thresholds), note)]
    is_rasch = fit.kinds.is_rasch
    blocks = ["difficulties"] if is_rasch else ["discriminations", "difficulties"]
    if (of_irt := [row for row in rows if row["block"] in blocks]) and not fit.asked.waves:
        if is_rasch:
            metric = "In the factor's own unit."
        elif fit.components == 1:
            metric = "For a factor with mean 0 and variance 1."
        else:
            metric = "For a factor with mean 0 and variance 1 in the first class or group that has these loadings."
        note = f"{metric} A difficulty is the factor's value at a threshold; only items on one factor have them."
        tables.append(_by_threshold(fit, capital(" and ".join(blocks)), of_irt, note))
    return tables


def _once_for_each_scale(fit: Fit, thresholds: list[Row]) -> list[Row]:
    """Where waves or the items of a rating scale share their thresholds, one set of rows under all their names."""
    if fit.kinds.model != "rsm" and not fit.asked.waves:
        return thresholds
    by_item: dict[str, list[Row]] = {}
    for row in thresholds:
        by_item.setdefault(row["item"], []).append(row)
    scales: dict[tuple[tuple[str, float], ...], list[str]] = {}
    for item, rows in by_item.items():
        scales.setdefault(tuple((row["category"], row["value"]) for row in rows), []).append(item)
    return [row | {"item": _names(items)} for items in scales.values() for row in by_item[items[0]]]


def _names(items: list[str]) -> str:
    return ", ".join(items if len(items) <= 4 else [*items[:2], "…", items[-1]])


def _by_threshold(fit: Fit, title: str, rows: Sequence[Row], note: str) -> Table:
    """A row for each item, in each class where they differ. Thresholds are columns, if the items' answers agree."""
    keys = ["item", "factor"] if len({row["factor"] for row in rows}) > 1 else ["item"]
    by_item: dict[tuple[str, ...], dict[str, dict[str, str]]] = {}
    for row in rows:
        by_component = by_item.setdefault(tuple(row[key] for key in keys), {})
        by_component.setdefault(component_of(fit, row), {})[row["category"] or "Discrimination"] = cell(row)
    by_item = {labels: once_if_shared(by_component, fit.components) for labels, by_component in by_item.items()}
    differ = any(list(by_component) != [ALL] for by_component in by_item.values())
    names = [*map(capital, keys), *([component_heading(fit)] if differ else [])]
    lines = [
        ((*labels, component) if differ else labels, texts)
        for labels, by_component in by_item.items()
        for component, texts in by_component.items()
    ]
    columns = {column for _, texts in lines for column in texts}
    fullest = max((texts for _, texts in lines), key=len)
    if columns == fullest.keys():
        body = [[*labels, *(texts.get(column, "") for column in fullest)] for labels, texts in lines]
        return Table(title, [*names, *fullest], body, len(names), note)
    body = [[*labels, column, text] for labels, texts in lines for column, text in texts.items()]
    return Table(title, [*names, "", "Estimate"], body, len(names) + 1, note)


def information_table(fit: Fit) -> list[Table]:
    if not fit.has_item_curves or fit.asked.waves or not (rows := total_information_rows(fit)):
        return []
    differ = any(row["class"] is not None for row in rows)
    cells = [
        (
            (row["factor"], component_of(fit, row)) if differ else (row["factor"],),
            f"θ = {row['theta']:g}",
            number(row["information"], 2),
        )
        for row in rows
    ]
    note = "θ is the factor in standard deviations from its overall mean; the items measure it with an error of "
    note += "1/√information."
    return [pivot("Test information", ["Factor", component_heading(fit)] if differ else ["Factor"], cells, note)]


def limited_information(test: Row) -> list[Text]:
    if not test:
        return []
    if "note" in test:
        return [Text(f"No limited-information test. {test['note']}")]
    interval = f"90% interval {number(test['rmsea_lower'])} to {number(test['rmsea_upper'])}"
    name = test["statistic"].replace("2", "₂")
    return [
        Text(
            f"Limited-information {name} = {number(test['chisq'], 2)} on {test['df']:g} df, {p_equals(test['p'])}; "
            f"RMSEA {number(test['rmsea'])} ({interval})."
        )
    ]
