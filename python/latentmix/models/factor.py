"""Exploratory and confirmatory factor analysis, and factor mixtures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, Unpack, get_args

from latentmix import _core
from latentmix.data import Dataset, Source
from latentmix.errors import ModelError
from latentmix.models.bridge import Plain
from latentmix.models.fits import Fits
from latentmix.models.fitting import (
    MixtureOptions,
    Options,
    Request,
    Sizes,
    collect,
    fit_each,
    fit_range,
    one_of,
    read,
    refuse_errors,
    refuse_unused_draws,
    sizes,
)
from latentmix.models.limits import MAX_FACTORS
from latentmix.models.structure import Structure, StructureLike

Rotation = Literal["geomin", "oblimin", "varimax", "promax", "independent-cluster", "none"]
Invariance = Literal["configural", "metric", "strong", "strict"]

VARY = ("factor-cov", "residuals", "intercepts", "loadings")
INVARIANCE = {"configural": VARY, "metric": VARY[:3], "strong": VARY[:2], "strict": VARY[:1]}
"""What may differ between groups at each level."""


def varying(vary: str | Iterable[str] | None, zero_intercepts: bool = False) -> tuple[str, ...]:
    """The kinds of parameter named, in the order of `VARY`."""
    words = vary.split(",") if isinstance(vary, str) else vary or ()
    named = {one_of("What varies", str(word).replace("_", "-"), VARY) for word in words if str(word).strip()}
    if zero_intercepts and "intercepts" in named:
        raise ModelError("Intercepts cannot both be zero and vary between classes.")
    return tuple(word for word in VARY if word in named)


def factor_counts(factors: Sizes, items: int) -> list[int]:
    """The numbers of factors asked for that this many items can identify."""
    most, asked = _core.most_factors(items), sizes(factors, "factors", MAX_FACTORS)
    if asked[0] > most:
        raise ModelError(f"{items} items can identify at most {most} factors, not {asked[0]}.")
    return [count for count in asked if count <= most]


def skipped_factors(asked: list[int], items: int) -> tuple[str, ...]:
    """A note, if `factor_counts` leaves any out."""
    counts = factor_counts(asked, items)
    note = f"{items} items can identify at most {counts[-1]} factors; more were skipped."
    return () if counts == asked else (note,)


def efa_request(factors: int, rotation: str = "geomin") -> Request:
    return Request(
        "efa",
        {"efa": {"factors": factors, "rotation": one_of("rotation", rotation.replace("_", "-"), get_args(Rotation))}},
    )


@lru_cache(maxsize=256)
def _placed(
    structures: tuple[Structure, ...], items: tuple[str, ...]
) -> tuple[list[list[list[int]]], tuple[Structure, ...]]:
    """Each structure's positions among the items, and the structure in the items' own spelling."""
    positions = [structure.positions(items) for structure in structures]
    return positions, tuple(
        Structure(tuple((name, tuple(items[i] for i in own)) for name, own in zip(given.names, places, strict=True)))
        for given, places in zip(structures, positions, strict=True)
    )


def fmm_request(
    data: Dataset,
    structures: Sequence[Structure],
    classes: int,
    vary: Sequence[str] = (),
    zero_intercepts: bool = False,
) -> Request:
    positions, spelled = _placed(tuple(structures), tuple(item.name for item in data.schema.continuous))
    # One class has nothing to differ from, so every such model is the same one.
    spec: Plain = {"classes": classes, "structures": [list(map(list, own)) for own in positions]}
    spec["zero_intercepts"] = bool(zero_intercepts)
    spec["vary"] = {word.replace("-", "_"): word in vary and classes > 1 for word in VARY}
    return Request("cfa" if data.schema.group or classes == 1 else "fmm", {"fmm": spec}, spelled)


def efa(data: Source, factors: Sizes = "1-4", *, rotation: Rotation = "geomin", **options: Unpack[Options]) -> Fits:
    """Fit exploratory factor models by maximum likelihood, one for each number of `factors`.

    >>> str(efa(datasets.holzinger(), items="x1:x9").best().structure)
    'f1 =~ x1 + x2 + x3; f2 =~ x4 + x5 + x6; f3 =~ x7 + x8 + x9'
    """
    refuse_errors(options, "EFA's rotated loadings have no standard errors")
    refuse_unused_draws(options)
    dataset = read(data, "continuous", Options, options)
    items, asked = len(dataset.schema.items), sizes(factors, "factors", MAX_FACTORS)
    requests = [efa_request(count, rotation) for count in factor_counts(asked, items)]
    fits = collect(requests, fit_each(requests, dataset, options), dataset, options, skipped_factors(asked, items))
    return fits.with_range_note(most=_core.most_factors(items))


def _with_items(options: Any, structures: Iterable[Structure]) -> Any:
    """The options with the structures' items as the default items."""
    return options | {
        "items": options.get("items") or list(dict.fromkeys(item for s in structures for item in s.items))
    }


def cfa(
    data: Source,
    structure: StructureLike | Structure | None = None,
    *,
    group: str | None = None,
    invariance: Invariance = "configural",
    structures: Mapping[str, StructureLike] | None = None,
    **options: Unpack[Options],
) -> Fits:
    """Fit a confirmatory factor model, in one group or in each `group` under some `invariance`.

    `structures` gives groups, by label, a structure of their own; the model is then configural.

    >>> fit = cfa(datasets.holzinger(), "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6", group="school").best()
    >>> fit.statistics["df"]
    16
    """
    vary = INVARIANCE[one_of("invariance", invariance, INVARIANCE)]
    refuse_unused_draws(options)
    own = {str(label).strip().casefold(): Structure.of(given) for label, given in (structures or {}).items()}
    common = [] if structure is None and own else [Structure.of(structure or "")]
    dataset = read(data, "continuous", Options, _with_items(options, [*common, *own.values()]), group=group)
    labels = [label.casefold() for label in dataset.schema.group.categories or ()] if dataset.schema.group else []
    if not labels and (own or vary != VARY):
        raise ModelError(
            "Invariance and structures by group need the groups: name their column with --group (group= in Python)."
        )
    if unmatched := sorted(own.keys() - set(labels)) or [label for label in labels if label not in own and not common]:
        raise ModelError(f"Every group needs a structure, and every structure a group; {unmatched[0]!r} has none.")
    chosen = [own[label] if label in own else common[0] for label in labels] if own else common
    requests = [fmm_request(dataset, chosen, len(labels) or 1, vary)]
    return collect(requests, fit_each(requests, dataset, options), dataset, options)


def fmm(
    data: Source,
    structure: StructureLike | Structure,
    classes: Sizes = "1-4",
    *,
    vary: str | Iterable[str] | None = None,
    zero_intercepts: bool = False,
    **options: Unpack[MixtureOptions],
) -> Fits:
    """Fit factor mixtures, one for each number of `classes`.

    Factor means differ between classes, and so does what `vary` names: `factor-cov`, `residuals`, `intercepts`,
    `loadings`. `zero_intercepts` puts one class's item means at zero, which invents classes unless that is true.

    >>> fmm(datasets.holzinger(), {"textual": ["x4", "x5", "x6"]}, classes=2)[2].posterior.columns
    ['row', 'class', 'posterior_1', 'posterior_2', 'score_textual']
    """
    parsed, kinds = Structure.of(structure), varying(vary, zero_intercepts)
    dataset = read(data, "continuous", MixtureOptions, _with_items(options, [parsed]))
    return fit_range(
        lambda count: fmm_request(dataset, [parsed], count, kinds, zero_intercepts), classes, dataset, options
    ).with_range_note()
