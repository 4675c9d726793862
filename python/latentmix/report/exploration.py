"""The document of a search for factors and classes: its answer, the chosen model, and then its steps."""

from __future__ import annotations

from latentmix.models.fit import Fit
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.lin_wilson import NAME as LIN_WILSON
from latentmix.procedures.retention import Retention
from latentmix.procedures.workbench import Step
from latentmix.report.comparison import comparison
from latentmix.report.document import Document, Heading, Table, Text, number
from latentmix.report.estimates import describe_fit, name

_TITLES = {"joint": "Joint search", LIN_WILSON: "Lin and Wilson's two-stage method"}


def describe_exploration(found: Exploration, *, details: bool = True) -> Document:
    title = _TITLES.get(found.procedure, f"Procedure {found.procedure}")
    document: Document = [Heading(f"{title}, by {found.criterion.upper()}")]
    if found.winner:
        document += _answer(found.winner)
    if found.retention:
        counts = found.retention.parallel_analysis, found.retention.map
        document.append(Text("Factors by parallel analysis: {}; by Velicer's MAP: {}.".format(*counts)))
    document += [Text(note, True) for note in found.notes]
    if found.winner and details:
        document += describe_fit(found.winner)
    document.append(Heading("The steps of the search"))
    if found.retention:
        document.append(_eigenvalues(found.retention))
    for position, step in enumerate(found.steps, 1):
        document += _step(position, step)
    return document


def _answer(fit: Fit) -> Document:
    document: Document = [Text(f"Selected: {name(fit)}.")]
    if fit.structure:
        document += [Text(f"{factor} =~ {' + '.join(items)}") for factor, items in fit.structure.factors]
    else:
        document += [Text(f"Class {number}: {own}") for number, own in enumerate(fit.structures, 1)]
    if fit.classes > 1:
        document.append(Text(f"Class shares: {', '.join(f'{share:.0%}' for share in fit.class_proportions)}."))
    return document


def _eigenvalues(retention: Retention) -> Table:
    rows = [
        [str(row["component"]), number(row["eigenvalue"], 2), number(row["chance"], 2), number(row["map"], 4)]
        for row in retention.rows
    ]
    note = (
        "Chance: the 95th percentile with each item's answers shuffled; parallel analysis counts the eigenvalues above"
        " it. MAP: the mean squared partial correlation without the components so far; Velicer's count has the least."
    )
    return Table("Eigenvalues of the correlations", ["Component", "Eigenvalue", "Chance", "MAP"], rows, note=note)


def _step(position: int, step: Step) -> Document:
    fit = step.choice.fit
    document: Document = [comparison(f"Step {position}. {step.title}", step.fits, step.fits.rows, fit)]
    document.append(Text(f"Best: {name(fit)}, because {step.choice.reason}."))
    if fit.is_exploratory:
        document.append(Text(f"Its structure: {fit.structure}"))
    return document
