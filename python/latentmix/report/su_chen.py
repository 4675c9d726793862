"""Tables 2 to 5 of Su and Chen's study."""

from __future__ import annotations

from latentmix.report.document import Document, Table, Text, number, pivot
from latentmix.study.study import Study

Values = dict[tuple[str, str, str, str], float]
"""By situation, analysis, criterion and metric."""

BLOCKS = {
    "Λ": "standardized_loadings",
    "η": "standardized_factor_means",
    "ψ": "factor_correlations",
    "ε": "standardized_residual_variances",
}


def matches(study: Study) -> bool:
    """Whether the study is the preset or an edited copy that the paper's tables still fit."""
    levels = study.design["factors"].get("situation")
    named = (
        study.factors == ["situation"]
        and isinstance(levels, dict)
        and all(isinstance(own.get("means"), list) for own in levels.values())
    )
    return study.design["name"] == "fmm-procedures" and named and "msa" in study.summary["metric"]


def values(study: Study) -> Values:
    columns = study.summary.drop_nulls("criterion").select("situation", "analysis", "criterion", "metric", "value")
    return {
        (situation, analysis, criterion, metric): value
        for situation, analysis, criterion, metric, value in columns.iter_rows()
    }


def _selection(found: Values) -> Table:
    cells = []
    for (situation, analysis, criterion, metric), value in found.items():
        if metric == "msa":
            first = found.get((situation, analysis, criterion, "msa_first_step"))
            label = f"{analysis.replace('procedure', 'P')} {criterion.upper()}"
            cells.append(((situation,), label, (f"{first:.0%} → " if first is not None else "") + f"{value:.0%}"))
    note = "Before an arrow: the rate at which the first step was right. summary.csv has the Monte Carlo errors."
    return pivot("Table 2. Model selection accuracy", ["situation"], cells, note)


def _recovery(found: Values, title: str, situations: list[str], classes: int) -> Table:
    cells = []
    for situation, analysis, criterion, metric in found:
        if metric == "ca" and situation in situations and criterion in ("bic", "blrt"):
            for index in range(1, classes + 1):
                labels = (situation, analysis, str(index))
                for symbol, block in BLOCKS.items():
                    pair = [
                        found.get((situation, analysis, criterion, f"{kind}_{block}_class{index}"))
                        for kind in ("bias", "rmse")
                    ]
                    cells.append(
                        (labels, symbol, "" if pair[0] is None else "/".join(number(value, 2) for value in pair))
                    )
                cells.append((labels, "CA", number(found[situation, analysis, criterion, metric], 2) * (index == 1)))
    note = (
        "MD/RMSD of standardised loadings, factor means, correlations and residuals, where BIC chose the right model."
    )
    return pivot(title, ["situation", "analysis", "class"], cells, note)


def tables(study: Study) -> Document:
    found, levels = values(study), study.design["factors"]["situation"]
    document: Document = [_selection(found)]
    for classes, words in ((1, "one class"), (2, "two classes"), (3, "three classes")):
        situations = [name for name, own in levels.items() if len(own["means"]) == classes]
        table = _recovery(
            found, f"Table {classes + 2}. Parameter recovery and classification with {words}", situations, classes
        )
        document += [table] * bool(table.rows)
    zero = [
        name for name, own in study.design["analyses"].items() if isinstance(own, dict) and own.get("zero_intercepts")
    ]
    warning = (
        f"Intercepts are held at zero in {', '.join(zero)}, so a mean away from zero is enough to find a second class."
    )
    return document + [Text(warning)] * bool(zero)
