"""The path that every analysis of a file takes: check the output, read, fit, show, write."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from latentmix.cli import output
from latentmix.data import Dataset, describe
from latentmix.errors import ModelError
from latentmix.models.fits import Fits
from latentmix.models.job import watching
from latentmix.procedures.exploration import Exploration
from latentmix.report import export
from latentmix.report.comparison import describe_exploration, describe_fits
from latentmix.report.estimates import describe_diagnostics, describe_reading, describe_relations


def analyse(model: Callable[..., Fits | Exploration], file: Path, options: dict[str, Any]) -> None:
    as_json, out, diagnostics = (options.pop(key, None) for key in ("json", "out", "diagnostics"))
    overwrite = options.pop("overwrite", False)
    earlier = export.replaceable(out, [file], overwrite) if out else []
    if overwrite and not out:
        raise ModelError("--overwrite does not apply without --out.")
    if options.pop("no_se", False):
        if "se" in options:
            raise ModelError("Give either --se or --no-se, and not both.")
        options["se"] = "none"
    began = time.perf_counter()

    def on_read(data: Dataset) -> None:
        nonlocal began
        output.say(describe(data))
        began = time.perf_counter()

    with output.progress("Fitting") as poll, watching(poll, options.get("threads"), on_read):
        result = model(file, **options)
        fit = result.winner if isinstance(result, Exploration) else (shown.fit if (shown := result.shown) else None)
        summary = result.to_dict() if as_json or out else {}
        relations = fit.three_step() if fit and fit.classes > 1 else []
        summary |= {"fit_seconds": time.perf_counter() - began}
        summary |= {"three_step": [relation.to_dict() for relation in relations]} if relations else {}
        summary |= {"diagnostics": fit.diagnostics.to_dict()} if fit and diagnostics else {}
        document = []
        if out or not as_json:
            document = describe_exploration(result) if isinstance(result, Exploration) else describe_fits(result)
            document += describe_relations(relations) + (describe_diagnostics(fit) if fit and diagnostics else [])

    if fit and fit.classes == 1 and (options.get("distal") or options.get("three_step")):
        output.say("With one class there is no third step.")
    if as_json:
        output.print_json(summary)
    else:
        output.show(document)
    if out:
        with watching(None, options.get("threads")):
            export.write(out, earlier, result, fit, summary, describe_reading(result.reading) + document)
        output.say(f"Wrote the results to {out}.")


def by_group(given: list[str]) -> dict[str, str]:
    """Each `LABEL: structure` as a mapping."""
    if any(":" not in text.partition("=~")[0] for text in given):
        raise ModelError("Write --group-structure as 'LABEL: f1 =~ y1 + y2 + y3'.")
    return {label: text[len(label) + 1 :] for text in given for label in [text.partition("=~")[0].rpartition(":")[0]]}
