"""A study's ANOVAs: the effects that matter in one table, then every table in full."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from latentmix.errors import DesignError
from latentmix.models.selection import LEVEL
from latentmix.report.document import Document, Heading, Table, Text, number, p_value, significant
from latentmix.study.grid import Where
from latentmix.study.study import Study

LEAST_SHARE = 0.01
"""Cohen's small effect. With many replications, far smaller ones are significant."""
_HEADER = ["effect", "df", "sum of squares", "F", "p", "adjusted p", "η²"]


@dataclass(frozen=True, eq=False)
class Question:
    """One ANOVA."""

    title: str
    metric: str
    where: Where = None
    order: int | None = None


def describe_effects(study: Study, questions: Sequence[Question]) -> Document:
    """Bonferroni's correction counts every effect of every table."""
    found, document = {}, Document([Heading("ANOVA")])
    for question in questions:
        try:
            found[question] = study.anova(question.metric, where=question.where, order=question.order).to_dicts()
        except DesignError as error:
            refusal = Text(f"Some outcomes have no ANOVA. {error}")
            if refusal not in document:
                document.append(refusal)
    tests = sum(row["p"] is not None for rows in found.values() for row in rows)
    full, largest = [], []
    for question, rows in found.items():
        body, notable = [], []
        for row in rows:
            adjusted = None if row["p"] is None else min(1, row["p"] * tests)
            cells = [row["effect"], f"{row['df']:d}", significant(row["sum_of_squares"]), number(row["F"], 2)]
            body.append([*cells, p_value(row["p"]), p_value(adjusted), number(row["eta_squared"])])
            if adjusted is not None and adjusted < LEVEL and row["eta_squared"] >= LEAST_SHARE:
                notable.append((-row["eta_squared"], [question.title, *body[-1]]))
        note = f"Interactions of more than {question.order} factors join the residual." if question.order else ""
        full.append(Table(f"ANOVA: {question.title}", _HEADER, body, note=note, folded=True))
        largest += [cells for _, cells in sorted(notable)]
    note = (
        "The replications are the observations; the methods analyse the same data but count as independent. "
        f"Sums of squares are sequential, and p is adjusted by Bonferroni's method for all {tests:,} effects tested."
    )
    summary = Table(f"Significant effects with η² ≥ {LEAST_SHARE}", ["outcome", *_HEADER], largest, 2, note)
    none = Text(f"No effect is significant with η² ≥ {LEAST_SHARE}. {note}")
    if full:
        document.append(summary if largest else none)
    return [*document, *full]
