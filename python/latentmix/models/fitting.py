"""What every model function does: fit a batch in parallel, and test neighbours."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast, get_args

from latentmix import _core
from latentmix.data import Dataset
from latentmix.errors import EstimationError, LatentmixError
from latentmix.models.bridge import in_sentences, prepared, sentence
from latentmix.models.design import check_criterion_holds, design_of, notes_on_chi_square, why_withheld
from latentmix.models.estimates import Errors
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.job import Job, SearchOptions, whole
from latentmix.models.kinds import advice_on_default
from latentmix.models.limits import MAX_DRAWS
from latentmix.models.options import (
    MixtureOptions,
    Options,
    Sizes,
    one_of,
    only,
    refuse_unused,
    refuse_unused_draws,
    sizes,
)
from latentmix.models.request import Request
from latentmix.models.selection import bootstrap_test, check_criterion, check_from_one, vlmr_test
from latentmix.models.structure import Structure
from latentmix.models.table import Row
from latentmix.models.three_step import Method

_ERRORS = get_args(Errors)


def fit_each(requests: Sequence[Request], data: Dataset, options: Options) -> list[Fit | EstimationError]:
    """Each fit, or why no start could find it. A model that is refused raises."""
    job = Job.of(only(SearchOptions, options))
    se = cast(Errors, one_of("se", options.get("se") or "robust", _ERRORS))
    draws = 199 if options.get("draws") is None else whole("The number of draws", options["draws"], 2, MAX_DRAWS)
    design = design_of(data)
    check_criterion_holds(check_criterion(options.get("criterion") or "bic"), design)
    with in_sentences():
        records = _core.fit([(request.spec, request.starts) for request in requests], prepared(data), job)
    fits: list[Fit | EstimationError] = []
    for request, record in zip(requests, records, strict=True):
        if isinstance(record, EstimationError):
            fits.append(EstimationError(sentence(str(record))))
            continue
        if isinstance(record, Exception):
            raise _refusal(record, data)
        values, structures = record["parameters"], request.structures
        if request.kind == "efa":
            names = [item.name for item in data.schema.items]
            structures = (Structure.from_loadings(values.standardized_loadings(0), names),)
        fits.append(
            Fit(
                values,
                data.schema,
                structures,
                kind=request.kind,
                spec=request.spec,
                asked=request.asked,
                record=record | {"design": design},
                se=se,
                draws=draws,
                source=data,
                job=job,
            )
        )
    return fits


def _refusal(error: Exception, data: Dataset) -> Exception:
    """The crate's error in sentences. Where the kinds of item are at fault, it says how to change their default."""
    if not isinstance(error, LatentmixError):
        return error
    first, newline, place = sentence(str(error)).partition("\n")
    advice = advice_on_default(data) if "ordinal" in first else ""
    return type(error)(first + advice + newline + place)


def collect(
    requests: Sequence[Request],
    results: Sequence[Fit | EstimationError],
    data: Dataset,
    options: Options,
    notes: Iterable[str] = (),
) -> Fits:
    fits = tuple(result for result in results if isinstance(result, Fit))
    if not fits:
        raise EstimationError(str(results[0]))
    failures = tuple(
        request.identity | {"error": str(result)}
        for request, result in zip(requests, results, strict=True)
        if not isinstance(result, Fit)
    )
    notes = (*notes, *notes_on_chi_square([fit.record for fit in fits]))
    return Fits(fits, data, check_criterion(options.get("criterion") or "bic"), failures, notes)


def fit_all(requests: Sequence[Request], data: Dataset, options: Options, notes: Iterable[str] = ()) -> Fits:
    """Fit these models side by side."""
    return collect(requests, fit_each(requests, data, options), data, options, notes)


def fit_range(
    request: Callable[[int], Request],
    classes: Sizes,
    data: Dataset,
    options: MixtureOptions,
    auxiliary: Dataset | None = None,
) -> Fits:
    """Fit each number of classes, and run the tests asked for against one class fewer.

    `auxiliary` has the covariates that are kept for the third step.
    """
    counts, tests, correction = sizes(classes), _tests_asked_for(options), third_step_method(data, options)
    check_from_one(options.get("criterion"), counts)
    requests = {count: request(count) for count in counts}
    withheld = {test: reason for test in tests if (reason := why_withheld(test, design_of(data)))}
    tests = [test for test in tests if test not in withheld]
    notes = [f"No {test.upper()}. {reason}" for test, reason in withheld.items()]
    if tests:
        fewest = max((structure.classes or 1 for structure in requests[counts[0]].structures), default=1)
        requests = {count - 1: request(count - 1) for count in counts if count > fewest} | requests
    elif not correction and auxiliary is None:
        return fit_all(list(requests.values()), data, options, notes)
    fitted = sorted(requests)
    results = dict(zip(fitted, fit_each([requests[count] for count in fitted], data, options), strict=True))
    for count in counts:
        fit = results[count]
        if isinstance(fit, Fit):
            found = _test(results.get(count - 1), fit, tests, options, notes) if count > 1 else {}
            results[count] = replace(fit, tests=found, auxiliary=auxiliary, correction=correction)
    return collect([requests[count] for count in counts], [results[count] for count in counts], data, options, notes)


def _tests_asked_for(options: MixtureOptions) -> list[str]:
    refuse_unused_draws(options)
    criterion, tests = check_criterion(options.get("criterion") or "bic"), []
    if options.get("vlmr") or criterion in ("vlmr", "lmr"):
        tests.append("vlmr")
    if options.get("blrt") or criterion == "blrt":
        tests.append("blrt")
    return tests


def third_step_method(data: Dataset, options: MixtureOptions) -> Method | None:
    """The third step's method, if one is named."""
    if not options.get("three_step") and not data.distal:
        refuse_unused(options, ["correction"], "there is no third step")
    named = options.get("correction")
    return cast(Method, one_of("correction", named, get_args(Method))) if named else None


def _test(
    null: Fit | EstimationError | None, larger: Fit, tests: list[str], options: MixtureOptions, notes: list[str]
) -> Row:
    """The tests' results. One that cannot be made has a null p-value, and adds its reason to `notes`."""
    found: Row = {}
    for test in tests:
        found |= dict.fromkeys(("vlmr_p", "lmr_p") if test == "vlmr" else ("blrt_p",))
        try:
            if null is None:
                raise EstimationError("The structure numbers that many classes, and so describes no model with fewer.")
            if not isinstance(null, Fit):
                raise EstimationError("The model with one class fewer could not be fitted.")
            if null.has("degenerate") or larger.has("degenerate"):
                raise EstimationError("That model, or the one with a class fewer, is degenerate.")
            if test == "vlmr":
                found |= vlmr_test(null, larger)
            else:
                found |= bootstrap_test(null, larger, larger.draws, options.get("blrt_starts"))
        except EstimationError as error:
            notes.append(f"No {test.upper()} of {larger.classes} classes. {error}")
    return found
