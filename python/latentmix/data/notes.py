"""Sentences on what the reader assumed about cells and columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from latentmix.data.codes import Tally, is_usual_code, shown
from latentmix.data.dataset import Schema, Variable
from latentmix.data.names import counted, listing
from latentmix.data.options import option
from latentmix.data.variables import Findings


def on_cells(found: Findings) -> Iterator[str]:
    if found.decimal_commas:
        yield f"The comma is read as the decimal mark in {listing(list(found.decimal_commas), 3)}."
    if found.respelled:
        yield f"Answers that differ only in case or form are read as one in {listing(list(found.respelled), 3)}."


def on_missing_codes(found: Findings, tallies: Mapping[str, Tally]) -> Iterator[str]:
    """How often each declared code occurs, and where it may have taken real answers with it."""
    totals: Counter[str] = Counter()
    among_answers: dict[str, list[str]] = {}
    for name, blanked in found.blanked.items():
        values = tallies[name].values.tolist() if name in tallies and blanked else []
        for code, count in blanked.items():
            totals[shown(code) if isinstance(code, float) else repr(code[:40])] += count
            if isinstance(code, float) and values and values[0] < code < values[-1]:
                among_answers.setdefault(shown(code), []).append(name)
    if totals:
        parts = [f"{code} in {counted(count, 'cell')}" for code, count in sorted(totals.items())]
        yield f"Read as missing: {', '.join(parts)}."
    for code, names in sorted(among_answers.items()):
        yield (
            f"The missing-value code {code} lies among the real values of {listing(names, 3)}; "
            f"COLUMN={code} in {option('missing')} declares it for one column alone."
        )


def on_valid_codes(tallies: Mapping[str, Tally]) -> Iterator[str]:
    kept = {
        code
        for tally in tallies.values()
        for code in tally.valid
        if isinstance(code, float) and is_usual_code(code) and code in tally.values
    }
    if kept:
        yield f"Read as real values: {', '.join(map(shown, sorted(kept)))}."


def on_doubts(doubtful: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for label, names in doubtful.items():
        yield f"{label[:40]!r} is read as an answer in {listing(names, 3)}; {option('missing')} makes it missing."


def on_lost_categories(as_read: Sequence[Variable], as_kept: Sequence[Variable]) -> Iterator[str]:
    if names := [read.name for read, kept in zip(as_read, as_kept, strict=True) if read != kept]:
        yield f"Categories that occur only in rows left out are dropped from {listing(names, 3)}."


def on_unused_categories(as_answered: Sequence[Variable], schema: Schema) -> Iterator[str]:
    """Ordinal items with a category that nobody chose: one that they share with other items, or a gap in the scale."""
    answered = {variable.name: variable.categories for variable in as_answered}
    if lent := [item.name for item in schema.ordinal if item.categories != answered[item.name]]:
        yield f"Categories that nobody chose are kept in {listing(lent, 3)}, whose thresholds other items share."
    if gapped := [item.name for item in schema.ordinal if _has_gap(item.scores or ())]:
        yield f"The answers to {listing(gapped, 3)} skip some values; the categories around a gap are neighbours."


def _has_gap(scores: Sequence[float]) -> bool:
    return len({round(higher - lower, 6) for lower, higher in pairwise(scores)}) > 1


def on_reference(covariate: Variable) -> str:
    reference = (covariate.categories or ("",))[0][:40]
    return f"Covariate {covariate.name!r} is categorical, with {reference!r} as its reference."


def on_auxiliaries(covariates: Sequence[Variable], distal: Sequence[Variable]) -> Iterator[str]:
    for covariate in covariates:
        if covariate.categories is not None:
            yield on_reference(covariate)
    if numeric := [v.name for v in (*covariates, *distal) if v.categories is None]:
        yield f"Read as numbers, not categories: {listing(numeric)}."
    if categorical := [outcome.name for outcome in distal if outcome.categories is not None]:
        yield f"Read as categorical outcomes: {listing(categorical)}."
