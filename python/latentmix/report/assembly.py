"""The parts of a report on the results that a user hands to `write_report`."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix.display import Displayable
from latentmix.errors import ModelError
from latentmix.models.fits import Fits
from latentmix.models.nested import NestedTest
from latentmix.models.relations import Relation
from latentmix.report import presenter
from latentmix.report.contents import Analysis, Part, is_ladder, shown_fit
from latentmix.report.diagnostics import describe_diagnostics
from latentmix.report.document import Heading, Text, sentences
from latentmix.report.relations import describe_relations


def parts(given: object, *, diagnostics: bool = False) -> list[Part]:
    """Of several results, the last analysis is shown in full, and earlier ones as comparisons.

    It has its own third step, unless the results hold one.
    """
    results = _flattened(given)
    analyses = [result for result in results if isinstance(result, Analysis)]
    fit = shown_fit(analyses[-1]) if analyses else None
    if diagnostics and (fit is None or fit.source is None):
        raise ModelError("diagnostics=True needs a selected model with its data, and these results have none.")
    if fit is None:
        return _without_repeats([_part(result, is_main=True, is_alone=len(results) == 1) for result in results])

    relations = [result for result in results if isinstance(result, Relation)]
    others = [result for result in results if not isinstance(result, Relation)]
    if not relations and fit.source is not None and fit.values.classes > 1:
        relations = list(fit.three_step())
    found = []
    for result in others:
        part = _part(result, is_main=result is analyses[-1], is_alone=len(others) == 1)
        if result is analyses[-1]:
            further = (describe_diagnostics(fit) if diagnostics else []) + describe_relations(relations)
            part = Part(result, part.document + further)
        found.append(part)
    return _without_repeats(found)


def _flattened(given: object) -> list[object]:
    if isinstance(given, list | tuple):
        if not given:
            raise ModelError("There is nothing to report: the list of results is empty.")
        return [result for inner in given for result in _flattened(inner)]
    if not isinstance(given, Displayable):
        raise ModelError(f"A report is written of results, or of a list of them, and not of a {type(given).__name__}.")
    return [given]


def _part(result: object, *, is_main: bool, is_alone: bool) -> Part:
    document = presenter.describe(result, details=is_main)
    if is_alone or not (title := _title(result)):
        return Part(result, document)
    # What was read stays in front of the heading, where it also serves the results that follow.
    reading = len(result.reading) if isinstance(result, Analysis) else 0
    return Part(result, [*document[:reading], Heading(title), *document[reading:]])


def _title(result: object) -> str:
    """The heading of a result among others, unless its document has one."""
    if isinstance(result, NestedTest):
        return "Test of nested models"
    if not isinstance(result, Fits):
        return ""
    return "Invariance between groups" if is_ladder(result) else f"The number of {result.size}"


def _without_repeats(found: Sequence[Part]) -> list[Part]:
    """What was read for a later result stands under its heading, as far as it was not said of the result before."""
    kept: list[Part] = []
    said: list[str] = []
    for part in found:
        if isinstance(part.result, Analysis):
            reading = part.result.reading
            if kept:
                heading, *rest = part.document[len(reading) :]
                new = " ".join(sentence for sentence in sentences(reading) if sentence not in said)
                part = Part(part.result, [heading, *([Text(new)] if new else []), *rest])
            said = sentences(reading)
        kept.append(part)
    return kept
