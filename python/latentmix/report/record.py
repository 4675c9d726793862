"""The record by which an analysis can be audited: its file, commands, version, seed, rows and variables."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.data import Variable
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.report.contents import Analysis, data_fit, shown_fit
from latentmix.report.document import Document, Heading, Table, sentences

MOST_CATEGORIES = 12


def describe_record(results: Sequence[Analysis]) -> Document:
    entries: dict[str, list[str]] = {key: [] for key in ("Data", "Commands", "Version", "Seed", "Read")}
    for result in results:
        made = (result if isinstance(result, Fits) else shown_fit(result) or data_fit(result)).provenance
        if made["file"]:
            entries["Data"] += [made["file"], f"SHA-256 {made['sha256']}"]
        else:
            entries["Data"].append("A table in memory" if made["commands"] else "Not recorded")
        entries["Commands"] += made["commands"] or ["Not recorded"]
        entries["Version"].append(f"latentmix {made['version']}")
        entries["Seed"].append("Not recorded" if made["seed"] is None else str(made["seed"]))
        entries["Read"] += sentences(result.reading)
    rows = [[key, text] for key, texts in entries.items() for text in dict.fromkeys(texts)]
    record = Table("How the results were made", ["Entry", "Value"], rows, labels=2)
    return [Heading("Record of the analysis"), record, *_variables(data_fit(results[-1]))]


def _variables(fit: Fit) -> list[Table]:
    """The names behind the labels, which commands and syntax use. Without labels there is nothing to tell."""
    schema = fit.schema
    roles: list[tuple[str, Variable]] = [(f"Item ({item.kind})", item) for item in schema.items]
    roles += [("Group", schema.group)] if schema.group else []
    later = fit.auxiliary.schema.covariates if fit.auxiliary else ()
    roles += [("Covariate", own) for own in dict.fromkeys((*schema.covariates, *later))]
    roles += [("Outcome", own) for own in (fit.source.distal if fit.source else ())]
    if not any(variable.label for _, variable in roles):
        return []
    rows = [[role, own.name, own.label or "", _categories(own)] for role, own in roles]
    return [Table("Variables", ["Role", "Column", "Label", "Categories"], rows, labels=4)]


def _categories(variable: Variable) -> str:
    categories = variable.categories or ()
    return "; ".join(categories[:MOST_CATEGORIES]) + ("; …" if len(categories) > MOST_CATEGORIES else "")
