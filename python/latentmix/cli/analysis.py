"""The path that every analysis of a file takes: check the output, read, fit, show, write."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from latentmix.cli import output
from latentmix.cli.naming import Naming, reference_levels
from latentmix.cli.third_step import ThirdStep
from latentmix.data import Dataset, describe
from latentmix.data.ordinal import split_levels
from latentmix.errors import EstimationError, ModelError
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.job import watching
from latentmix.models.provenance import command_text, running
from latentmix.models.relations import Relation
from latentmix.models.table import Row
from latentmix.procedures.exploration import Exploration
from latentmix.report import export
from latentmix.report.comparison import describe_fits
from latentmix.report.constraints import describe_modification_indices
from latentmix.report.contents import shown_fit
from latentmix.report.diagnostics import describe_diagnostics
from latentmix.report.document import Document
from latentmix.report.estimates import describe_reading
from latentmix.report.exploration import describe_exploration
from latentmix.report.relations import describe_relations


def analyse(
    model: Callable[..., Fits | Exploration], file: Path, options: dict[str, Any], saved_fit: Path | None = None
) -> None:
    as_json, out, overwrite = options.pop("json", False), options.pop("out", None), options.pop("overwrite", False)
    extras = _Extras(options.pop("diagnostics", False), options.pop("modification_indices", False))
    earlier = export.replaceable(out, [file, saved_fit or file], overwrite) if out else []
    if overwrite and not out:
        raise ModelError("--overwrite does not apply without --out.")
    if options.pop("no_se", False):
        if "se" in options:
            raise ModelError("Give either --se or --no-se, and not both.")
        options["se"] = "none"
    if "levels" in options:
        options["levels"] = [split_levels(scale) for scale in options["levels"]]
    if "reference_levels" in options:
        options["reference_levels"] = reference_levels(options["reference_levels"])
    naming, third_step = Naming(options), ThirdStep(options, is_saved_fit=saved_fit is not None)
    began = time.perf_counter()

    def on_read(data: Dataset) -> None:
        nonlocal began
        output.say(describe(data))
        began = time.perf_counter()

    summary: Row = {}
    document: Document = []
    command = command_text(sys.argv[1:])
    with output.progress("Fitting") as poll, watching(poll, options.get("threads"), on_read), running(command):
        result = model(file, **options)
        if isinstance(result, Fits):
            result = naming.applied_to(result)
        fit = shown_fit(result)
        relations = third_step.of(fit)
        if out or as_json:
            summary = result.to_dict()
            summary["fit_seconds"] = time.perf_counter() - began
            summary |= extras.to_dict(fit, relations) if fit else {}
        if out or not as_json:
            document = describe_exploration(result) if isinstance(result, Exploration) else describe_fits(result)
            document += extras.describe(fit, relations) if fit else []

    if fit and fit.classes == 1 and (options.get("distal") or options.get("three_step")):
        output.say("With one class there is no third step.")
    try:
        if as_json:
            output.print_json(summary)
        else:
            output.show(document)
    finally:
        # A reader that closes the pipe early, as `head` does, must not cost the results.
        if out:
            with watching(None, options.get("threads")):
                export.write(out, earlier, result, fit, summary, describe_reading(result.reading) + document)
            output.say(f"Wrote the results to {out}.")


@dataclass(frozen=True)
class _Extras:
    """What is shown of that fit besides its estimates and its third step."""

    diagnostics: bool
    modification_indices: bool

    def to_dict(self, fit: Fit, relations: list[Relation]) -> Row:
        summary: Row = {}
        if relations:
            summary["three_step"] = [relation.to_dict() for relation in relations]
        if self.diagnostics:
            summary["diagnostics"] = fit.diagnostics.to_dict()
        if self.modification_indices:
            try:
                summary["modification_indices"] = fit.modification_rows
            except (EstimationError, ModelError) as error:
                summary["modification_indices"] = None
                output.say(f"No modification indices. {error}")
        return summary

    def describe(self, fit: Fit, relations: list[Relation]) -> Document:
        document = describe_relations(relations)
        if self.diagnostics:
            document += describe_diagnostics(fit)
        if self.modification_indices:
            document += describe_modification_indices(fit)
        return document


def by_group(given: list[str]) -> dict[str, str]:
    """Each `LABEL: structure` as a mapping."""
    structures = {}
    for text in given:
        label, colon, _ = text.partition("=~")[0].rpartition(":")
        if not colon:
            raise ModelError("Write --group-structure as 'LABEL: f1 =~ y1 + y2 + y3'.")
        structures[label] = text[len(label) + 1 :]
    return structures
