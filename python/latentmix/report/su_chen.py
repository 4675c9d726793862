"""Tables 2 to 5 of Su and Chen's study, with the paper's numbers beside them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from latentmix.report import published
from latentmix.report.document import PAPER, Cell, Document, Heading, Table, Text, number, pivot
from latentmix.report.outcomes import entry
from latentmix.study.study import Study

Values = dict[tuple[str, str], dict[str, dict[str, float]]]
"""By situation and analysis, then criterion, then metric. The paper stands as one more criterion."""

PROCEDURES = {"procedure1": "1", "procedure2": "2", "procedure3": "3"}
_BLOCKS = {
    "Λ": ("standardized_loadings", "loadings"),
    "η": ("standardized_factor_means", "factor_means"),
    "ψ": ("factor_correlations", "correlations"),
    "ε": ("standardized_residual_variances", "residuals"),
}


def matches(study: Study) -> bool:
    """Whether the study is the preset or an edited copy that the paper's tables still fit."""
    levels = study.design["factors"].get("situation")
    named = (
        study.factors == ["situation"]
        and isinstance(levels, dict)
        and all(isinstance(own.get("means"), list) for own in levels.values())
    )
    searches = all(isinstance(own, dict) and own.get("model") == "explore" for own in study.design["analyses"].values())
    return study.design["name"] == "fmm-procedures" and named and searches and "msa" in study.summary["metric"]


def _paper(situation: str, procedure: str) -> dict[str, float]:
    """The paper's numbers under the names of our metrics."""
    found: dict[str, float] = {}
    for row in published.numbers("su-chen-selection"):
        if (row["situation"], row["procedure"]) == (situation, procedure):
            found |= {
                ours: float(row[key]) / 100
                for ours, key in (("msa", "msa"), ("msa_first_step", "first_step"))
                if row[key]
            }
    for row in published.numbers("su-chen-recovery"):
        if (row["situation"], row["procedure"]) == (situation, procedure.replace("3", "1")):
            names = {"ca": "ca"} | {
                f"{kind}_{block}_class{row['class']}": f"{key}_{theirs}"
                for block, key in _BLOCKS.values()
                for kind, theirs in (("bias", "md"), ("rmse", "rmsd"))
            }
            found |= {ours: float(row[key]) for ours, key in names.items() if row[key]}
    return found


def values(study: Study) -> Values:
    found: Values = {}
    rows = study.summary.filter(pl.col("criterion").is_not_null())
    for situation, analysis, criterion, metric, value, _, count in rows.iter_rows():
        own = found.setdefault((situation, analysis), {}).setdefault(criterion, {})
        own |= {metric: value} | ({"right": count} if metric == "ca" else {})
    unchanged = published.unchanged_levels(study)["situation"]
    for (situation, analysis), criteria in found.items():
        if situation in unchanged and analysis in PROCEDURES:
            criteria[PAPER] = _paper(situation, PROCEDURES[analysis])
    return found


def title(analysis: str, word: str = "P") -> str:
    return word + PROCEDURES[analysis] if analysis in PROCEDURES else analysis


def label(criterion: str) -> str:
    return criterion if criterion == PAPER else criterion.upper()


def _selection(found: Values) -> Table:
    cells: list[Cell] = [
        (
            (situation,),
            (title(analysis), label(criterion)),
            " → ".join(f"{100 * own[key]:.0f}" for key in ("msa_first_step", "msa") if key in own),
        )
        for (situation, analysis), criteria in found.items()
        for criterion, own in criteria.items()
    ]
    note = (
        "Before an arrow: the rate at which the first step was right. The paper selects by BIC. "
        "summary.csv has the Monte Carlo errors."
    )
    return _as_theirs(2, pivot("Model selection accuracy, in percent", ["situation"], cells, note))


def _as_theirs(place: int, table: Table) -> Table:
    """A report numbers its own tables, so the paper's number follows the title."""
    return replace(table, title=f"{table.title} (Su and Chen's Table {place})", name=f"Table {place} {table.title}")


def _recovery(found: Values, classes: int) -> Iterator[Cell]:
    for (situation, analysis), criteria in found.items():
        ours = criteria.get("bic") or next(iter(criteria.values()))
        sources = {"ours": ours} | ({PAPER: criteria[PAPER]} if PAPER in criteria else {})
        for index in range(1, classes + 1) if any("ca" in own for own in sources.values()) else ():
            labels = (situation, title(analysis), str(index))
            yield labels, "right", str(ours.get("right", 0)) * (index == 1)
            for source, own in sources.items():
                yield labels, ("CA", source), number(own.get("ca"), 2) * (index == 1)
            for symbol, (block, _) in _BLOCKS.items():
                for source, own in sources.items() if symbol != "η" or classes > 1 else ():
                    bias, rmse = (own.get(f"{kind}_{block}_class{index}") for kind in ("bias", "rmse"))
                    yield labels, (symbol, source), "" if bias is None else entry(bias, rmse, 2)


def tables(study: Study) -> Document:
    found, levels = values(study), study.design["factors"]["situation"]
    zero = ", ".join(name for name, own in study.design["analyses"].items() if own.get("zero_intercepts"))
    warning = f"Intercepts are held at zero in {zero}, so a mean away from zero is enough to find a second class."
    document: Document = [Text(warning, True)] if zero else []
    if any(PAPER in criteria for criteria in found.values()):
        document += [Text(published.credit(f"su-chen-{name}")) for name in ("selection", "recovery")]
    if len(published.unchanged_levels(study)["situation"]) < len(levels):
        document.append(Text("The paper's numbers are left out where this design's data differ from the paper's."))
    document += [Heading("Tables"), _selection(found)]
    note = (
        "MD (RMSD) of standardised loadings Λ, factor means η, correlations ψ and residual variances ε, and the "
        "classification accuracy CA, over the replications that chose the right model (right), by BIC if it was run."
    )
    for classes in sorted({len(own["means"]) for own in levels.values()}):
        part = {key: own for key, own in found.items() if len(levels[key[0]]["means"]) == classes}
        heading = f"Recovery and classification with {classes} {'classes' if classes > 1 else 'class'}"
        table = pivot(heading, ["situation", "analysis", "class"], _recovery(part, classes), note)
        if table.rows:
            document.append(_as_theirs(classes + 2, table))
    return document
