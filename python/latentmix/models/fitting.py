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
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, naming, prepared, sentence
from latentmix.models.fit import Errors, Fit
from latentmix.models.fits import Fits
from latentmix.models.job import Job, SearchOptions, announce, whole
from latentmix.models.limits import MAX_CLASSES, MAX_DRAWS
from latentmix.models.selection import bootstrap_test, check_criterion, vlmr_test
from latentmix.models.structure import Structure
from latentmix.models.table import Row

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
    counts, criterion = sizes(classes), check_criterion(options.get("criterion") or "bic")
    blrt, vlmr = options.get("blrt") or criterion == "blrt", options.get("vlmr") or criterion in ("vlmr", "lmr")
    data = (
        replace(given, schema=replace(given.schema, covariates=()), covariates=None)
        if options.get("three_step")
        else given
    )
    needed = sorted({*counts, *(count - 1 for count in counts if count > 1 and (blrt or vlmr))})
    requests = {count: request(count) for count in needed}
    results = dict(zip(needed, fit_each(list(requests.values()), data, options), strict=True))
    notes = []
    for count in counts:
        fit, null, tests = results[count], results.get(count - 1), Row()
        if not isinstance(fit, Fit) or not (blrt or vlmr or data is not given):
            continue
        try:
            if isinstance(null, Fit) and not fit.has("degenerate") and not null.has("degenerate"):
                # A test that was tried has its key, even if it fails.
                tests = dict.fromkeys(["vlmr_p", "lmr_p"] * bool(vlmr) + ["blrt_p"] * bool(blrt))
                tests |= vlmr_test(null, fit) if vlmr else {}
                tests |= bootstrap_test(null, fit, fit.draws, options.get("blrt_starts")) if blrt else {}
        except EstimationError as error:
            notes.append(f"No test of {count} classes. {error}")
        results[count] = replace(fit, tests=tests, auxiliary=given)
    return collect([requests[count] for count in counts], [results[count] for count in counts], data, options, notes)
