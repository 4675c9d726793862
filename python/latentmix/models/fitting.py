"""What every model function does: read its options, fit a batch in parallel, and test neighbours."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, TypedDict, cast, get_args

from latentmix import _core
from latentmix.caching import cached
from latentmix.data import Columns, Dataset, ReadOptions, Source, load
from latentmix.data.options import option
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, naming, prepared, sentence
from latentmix.models.fit import Errors, Fit
from latentmix.models.fits import Fits
from latentmix.models.job import Job, SearchOptions, announce, whole
from latentmix.models.limits import MAX_CLASSES, MAX_DRAWS
from latentmix.models.selection import bootstrap_test, check_criterion, vlmr_test
from latentmix.models.structure import Structure
from latentmix.models.table import Row
from latentmix.models.three_step import Method

Sizes = int | str | Iterable[int]
"""`3`, `range(1, 7)`, `"1-6"` or `"2,4-6"`."""


class Options(ReadOptions, SearchOptions, total=False):
    """What every model takes: how to read the data, how to search, and these."""

    criterion: str | None
    """What `best()` selects by; `bic` by default."""
    se: Errors | None
    """`robust` (the default, Mplus's MLR), `observed`, `bootstrap` or `none`."""
    draws: int | None
    """Bootstrap draws, for standard errors and tests; 199 by default."""


class Auxiliaries(TypedDict, total=False):
    covariates: Columns | None
    """Predictors of class membership."""
    categorical_covariates: Columns | None
    distal: Columns | None
    """Outcomes that `Fit.three_step` compares between classes."""
    categorical_distal: Columns | None


class MixtureOptions(Options, Auxiliaries, total=False):
    """What latent class, latent profile and factor mixture models take besides."""

    three_step: bool | None
    """Keep the covariates out of the fit, for `Fit.three_step`. Otherwise they enter it, in one step."""
    correction: Method | None
    """The third step's method: `ml`, `bch` or `naive`. By default, `ml` for covariates and `bch` for outcomes."""
    blrt: bool | None
    """Test each model against one class fewer by the parametric bootstrap."""
    blrt_starts: int | None
    """Starts in each bootstrap sample; 20 by default."""
    vlmr: bool | None
    """Test each model against one class fewer by VLMR and its adjusted form."""


def only(kind: Any, options: Mapping[str, Any]) -> Any:
    """The options that belong to one TypedDict."""
    return {key: value for key, value in options.items() if key in kind.__optional_keys__}


def read(
    data: Source, kind: Literal["categorical", "continuous"], allowed: Any, options: Mapping[str, Any], **roles: Any
) -> Dataset:
    """The data, once `options` is known to hold only keys of the TypedDict `allowed`."""
    if unknown := options.keys() - allowed.__optional_keys__:
        raise ModelError(f"There is no option {min(unknown)!r} for this model.")
    return announce(load(data, kind=kind, **roles, **only(Auxiliaries, options), **only(ReadOptions, options)))


def refuse_unused(options: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    """Refuse any of these options that was given, since it would have no effect."""
    for name in names:
        if options.get(name) not in (None, False):
            raise ModelError(f"{option(name)} does not apply here: {reason}.")


def refuse_errors(options: Mapping[str, Any], reason: str) -> None:
    """Refuse a request for standard errors from a model that has none of that kind."""
    if options.get("se") != "none":
        refuse_unused(options, ["se"], reason)


def refuse_unused_draws(options: Mapping[str, Any]) -> None:
    """Refuse the settings of a bootstrap that will not be run."""
    if not options.get("blrt") and check_criterion(options.get("criterion") or "bic") != "blrt":
        refuse_unused(options, ["blrt_starts"], "no BLRT was asked for")
        if str(options.get("se")).strip().lower() != "bootstrap":
            refuse_unused(options, ["draws"], "neither bootstrap errors nor the BLRT were asked for")


def one_of(name: str, value: str, allowed: Iterable[str]) -> str:
    word = str(value).strip().lower()
    if word not in allowed:
        raise ModelError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    return word


def sizes(given: Sizes, name: str = "classes", most: int = MAX_CLASSES) -> list[int]:
    """The distinct counts, rising."""
    counts: list[object] = []
    if isinstance(given, str):
        for part in given.split(","):
            if not (ends := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-:–]\s*(\d{1,9})\s*)?", part)) or int(ends[1]) > int(
                ends[2] or ends[1]
            ):
                raise ModelError(f"Cannot read {given!r} as a number of {name}; write 3, 1-6 or 2,4-6.")
            low, high = (whole(f"The number of {name}", int(end), 1, most) for end in (ends[1], ends[2] or ends[1]))
            counts += range(low, high + 1)
    else:
        counts += islice(given, 10 * most) if isinstance(given, Iterable) else [given]
    if not counts:
        raise ModelError(f"No number of {name} was given.")
    return sorted({whole(f"The number of {name}", count, 1, most) for count in counts})


@dataclass(frozen=True)
class Request:
    """One model to fit."""

    kind: str
    spec: Plain
    structures: tuple[Structure, ...] = ()
    starts: tuple[Plain, ...] = ()

    @cached
    def key(self) -> str:
        """The same for requests of the same model."""
        return repr(self.spec)

    @property
    def size(self) -> Plain:
        return {key: value for key, value in next(iter(self.spec.values())).items() if key in ("classes", "factors")}


def fit_each(requests: Sequence[Request], data: Dataset, options: Options) -> list[Fit | EstimationError]:
    """Each fit, or why no start could find it. A model that is refused raises."""
    job, names = Job.of(only(SearchOptions, options)), [item.name for item in data.schema.items]
    se = cast(Errors, one_of("se", options.get("se") or "robust", get_args(Errors)))
    draws = 199 if options.get("draws") is None else whole("The number of draws", options["draws"], 2, MAX_DRAWS)
    with naming(data.schema):
        records = _core.fit([(request.spec, request.starts) for request in requests], prepared(data), job)
    fits: list[Fit | EstimationError] = []
    for request, record in zip(requests, records, strict=True):
        structures = request.structures
        factors = tuple(structure.names for structure in structures)
        if isinstance(record, EstimationError):
            fits.append(EstimationError(sentence(str(record))))
            continue
        if isinstance(record, Exception):
            with naming(data.schema, factors[0] if len(factors) == 1 else ()):
                raise record
        if request.kind == "efa":
            loadings = _core.standardized_loadings(record["parameters"], 0)
            structures, factors = (
                (Structure.from_loadings(loadings, names),),
                (tuple(f"f{k + 1}" for k in range(loadings.shape[1])),),
            )
        fits.append(
            Fit(
                record["parameters"],
                data.schema,
                structures,
                factors,
                kind=request.kind,
                spec=request.spec,
                record=record,
                se=se,
                draws=draws,
                source=data,
                job=job,
            )
        )
    return fits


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
        r.size | {"error": str(result)}
        for r, result in zip(requests, results, strict=True)
        if not isinstance(result, Fit)
    )
    return Fits(fits, data, check_criterion(options.get("criterion") or "bic"), failures, tuple(notes))


def fit_range(request: Callable[[int], Request], classes: Sizes, given: Dataset, options: MixtureOptions) -> Fits:
    """Fit each number of classes, and run the tests asked for against one class fewer."""
    counts, tests = sizes(classes), _tests_asked_for(options)
    data, correction = _first_step(given, options)
    needed = sorted({*counts, *(count - 1 for count in counts if count > 1 and tests)})
    requests = {count: request(count) for count in needed}
    results = dict(zip(needed, fit_each(list(requests.values()), data, options), strict=True))
    notes: list[str] = []
    for count in counts:
        fit, null = results[count], results.get(count - 1)
        if not isinstance(fit, Fit) or not (tests or correction or data is not given):
            continue
        found = _test(null, fit, tests, options, notes) if tests and count > 1 else {}
        results[count] = replace(fit, tests=found, auxiliary=given, correction=correction)
    return collect([requests[count] for count in counts], [results[count] for count in counts], data, options, notes)


def _tests_asked_for(options: MixtureOptions) -> list[str]:
    refuse_unused_draws(options)
    criterion, tests = check_criterion(options.get("criterion") or "bic"), []
    if options.get("vlmr") or criterion in ("vlmr", "lmr"):
        tests.append("vlmr")
    if options.get("blrt") or criterion == "blrt":
        tests.append("blrt")
    return tests


def _first_step(given: Dataset, options: MixtureOptions) -> tuple[Dataset, Method | None]:
    """The data to fit, without any covariates that are kept for the third step; and that step's method."""
    if given.covariates is None and not given.distal:
        refuse_unused(options, ["three_step"], "there are no covariates or distal outcomes")
    if not options.get("three_step") and not given.distal:
        refuse_unused(options, ["correction"], "there is no third step")
    named = options.get("correction")
    correction = cast(Method, one_of("correction", named, get_args(Method))) if named else None
    if options.get("three_step"):
        return replace(given, schema=replace(given.schema, covariates=()), covariates=None), correction
    return given, correction


def _test(
    null: Fit | EstimationError | None, larger: Fit, tests: list[str], options: MixtureOptions, notes: list[str]
) -> Row:
    """The tests' results. One that cannot be made has a null p-value, and adds its reason to `notes`."""
    found: Row = {}
    for test in tests:
        found |= dict.fromkeys(("vlmr_p", "lmr_p") if test == "vlmr" else ("blrt_p",))
        try:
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
