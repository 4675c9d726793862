"""The options that the model functions share, and their checks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, TypedDict, cast

from latentmix.data import Columns, ReadOptions, SourceOptions
from latentmix.data.options import option
from latentmix.data.recoding import ReferenceLevels
from latentmix.errors import ModelError
from latentmix.models.estimates import Errors
from latentmix.models.job import RunOptions, SearchOptions, whole
from latentmix.models.kinds import KindOptions
from latentmix.models.limits import MAX_CLASSES
from latentmix.models.selection import TESTS, abbreviation, check_criterion
from latentmix.models.three_step import Method

Sizes = int | str | Iterable[int]
"""`3`, `range(1, 7)`, `"1-6"` or `"2,4-6"`."""


class FurtherOptions(SourceOptions, RunOptions, total=False):
    """What every model takes besides the arguments that its signature names."""

    draws: int | None
    """Bootstrap draws, for standard errors and tests; 199 by default."""


class Options(FurtherOptions, ReadOptions, SearchOptions, total=False):
    """All that every model takes."""

    criterion: str | None
    """What `best()` selects by; `bic` by default."""
    se: Errors | None
    """`robust` (the default, Mplus's MLR), `observed`, `bootstrap` or `none`."""


class FurtherAuxiliaries(TypedDict, total=False):
    categorical_covariates: Columns | None
    reference_levels: ReferenceLevels | None
    """For categorical covariates, the category against which the others are compared; by default the first."""
    distal: Columns | None
    """Outcomes that `Fit.three_step` compares between classes."""
    categorical_distal: Columns | None


class Auxiliaries(FurtherAuxiliaries, total=False):
    covariates: Columns | None
    """Predictors of class membership."""


class FurtherMixtureOptions(FurtherOptions, FurtherAuxiliaries, total=False):
    """What models with latent classes take besides the arguments that their signatures name."""

    three_step: bool | None
    """Keep the predictors of class out of the fit, for `Fit.three_step`. Otherwise they enter it, in one step."""
    correction: Method | None
    """The third step's method: `ml`, `bch` or `naive`. By default, `ml` for covariates and `bch` for outcomes."""
    blrt: bool | None
    """Test each model against one class fewer by the parametric bootstrap."""
    blrt_starts: int | None
    """Starts in each bootstrap sample; 20 by default."""
    vlmr: bool | None
    """Test each model against one class fewer by VLMR and its adjusted form."""


class MixtureOptions(FurtherMixtureOptions, Options, Auxiliaries, KindOptions, total=False):
    """All that models with latent classes take."""


def gathered(allowed: Any, further: Mapping[str, Any], **named: Any) -> MixtureOptions:
    """A function's named and further options together. The latter must be keys of the TypedDict `allowed`."""
    if unknown := further.keys() - allowed.__optional_keys__:
        raise ModelError(f"There is no option {min(unknown)!r} for this model.")
    options = {name: value for name, value in {**further, **named}.items() if value is not None}
    return cast(MixtureOptions, options)


def only(kind: Any, options: Mapping[str, Any]) -> Any:
    """The options that belong to one TypedDict."""
    return {key: value for key, value in options.items() if key in kind.__optional_keys__}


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
    if options.get("draws") is None and options.get("blrt_starts") is None:
        return
    if not options.get("blrt") and check_criterion(options.get("criterion") or "bic") != "blrt":
        refuse_unused(options, ["blrt_starts"], "no BLRT was asked for")
        if str(options.get("se")).strip().lower() != "bootstrap":
            refuse_unused(options, ["draws"], "neither bootstrap errors nor the BLRT were asked for")


def one_of(name: str, value: str, allowed: Iterable[str]) -> str:
    word = str(value).strip().lower()
    if word not in allowed:
        raise ModelError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")
    return word


def refuse_test_criterion(options: Options) -> None:
    """Refuse to select by sBIC or by a test of one class more, among models that differ in other ways."""
    criterion = check_criterion(options.get("criterion") or "bic")
    if criterion in (*TESTS, "sbic"):
        raise ModelError(
            f"{abbreviation(criterion)} compares numbers of classes in one model; here, select by aic or bic."
        )


def sizes(given: Sizes, name: str = "classes", most: int = MAX_CLASSES) -> list[int]:
    """The distinct counts, rising."""
    if isinstance(given, int):
        return [whole(f"The number of {name}", given, 1, most)]
    counts: Iterable[object]
    if isinstance(given, str):
        counts = _counts_in(given, name, most)
    elif isinstance(given, Iterable):
        counts = islice(given, 10 * most)
    else:
        counts = [given]
    distinct = {whole(f"The number of {name}", count, 1, most) for count in counts}
    if not distinct:
        raise ModelError(f"No number of {name} was given.")
    return sorted(distinct)


def _counts_in(text: str, name: str, most: int) -> list[int]:
    counts: list[int] = []
    for part in text.split(","):
        ends = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-:–]\s*(\d{1,9})\s*)?", part)
        if not ends or int(ends[1]) > int(ends[2] or ends[1]):
            raise ModelError(f"Cannot read {text!r} as a number of {name}; write 3, 1-6 or 2,4-6.")
        low, high = (whole(f"The number of {name}", int(end), 1, most) for end in (ends[1], ends[2] or ends[1]))
        counts += range(low, high + 1)
    return counts
