"""One call for data whose factor structure and classes are both unknown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

from latentmix.data import Columns, Levels, Source
from latentmix.models.constraints import Differences, constraints, varying_blocks
from latentmix.models.efa import Rotation, factor_counts, skipped_factors
from latentmix.models.estimates import Errors
from latentmix.models.fitting import third_step_method
from latentmix.models.kinds import ItemModel, KindOptions, Link
from latentmix.models.limits import MAX_FACTORS
from latentmix.models.options import (
    FurtherMixtureOptions,
    MixtureOptions,
    Sizes,
    gathered,
    one_of,
    refuse_unused,
    refuse_unused_draws,
    sizes,
)
from latentmix.models.provenance import recorded
from latentmix.models.reading import Input, read, with_third_step
from latentmix.models.selection import check_consecutive, check_criterion, check_from_one, range_note
from latentmix.procedures import lin_wilson, su_chen
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.joint import joint
from latentmix.procedures.structure_search import ROTATION
from latentmix.procedures.workbench import Workbench

PROCEDURES: dict[str, Callable[[Workbench], Exploration]] = {
    "joint": joint,
    "1": su_chen.structure_first,
    "2": su_chen.classes_first,
    "2-lpa": su_chen.profiles_first,
    "3": su_chen.simultaneous,
    lin_wilson.NAME: lin_wilson.two_stage,
}


WITH_OWN_RANGE = ("joint", lin_wilson.NAME)
"""The procedures that find a structure in the correlations, with rotations and a range of factors of their own."""


@recorded
def explore(
    data: Source,
    procedure: str | int = "joint",
    *,
    factors: Sizes | None = None,
    classes: Sizes = "1-4",
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    covariates: Columns | None = None,
    vary: Differences = None,
    zero_intercepts: bool = False,
    rotation: Rotation = "geomin",
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherMixtureOptions],
) -> Exploration:
    """Search for the factor structure and the classes. The kinds of item are as in `fmm`.

    `procedure` is `joint`; Su and Chen's `1` (structure first), `2` (classes first; `2-lpa` by latent profiles) or
    `3` (every combination); or `lin-wilson`, the two-stage method of Rasch models. Unless `factors` is given, Su and
    Chen's procedures try 1 to 4, and the others as many as the data call for. `rotation` is for Su and Chen's.

    `vary` is free in every mixture; `joint` also tries freeing more. `covariates` predict class in every mixture.

    >>> found = explore(datasets.holzinger(), items="x1:x9")
    >>> found.best().factors, found.retention.parallel_analysis
    (3, 3)
    """
    name = one_of("procedure", str(procedure), PROCEDURES)
    if name == lin_wilson.NAME:
        item_model = item_model or lin_wilson.ITEM_MODEL
    named = {"items": items, "covariates": covariates, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherMixtureOptions, further, **named, **of_kinds)
    blocks, counts = varying_blocks(vary, zero_intercepts), sizes(classes)
    asked = None if factors is None else sizes(factors, "factors", MAX_FACTORS)
    criterion = check_criterion(options.get("criterion") or "bic")
    check_consecutive(criterion, counts)
    if asked and name not in WITH_OWN_RANGE:
        check_from_one(criterion, asked)
    _refuse_what_does_not_apply(name, options, rotation, blocks)

    given = with_third_step(Input(read(data, "by_values", options), ()), options)
    constraints(given.data, blocks, None, None)
    correction = third_step_method(given.data, options)
    bench = Workbench(given.data, options, asked, counts, criterion, blocks, zero_intercepts, rotation)
    result = PROCEDURES[name](replace(bench, auxiliary=given.auxiliary, correction=correction))
    return replace(result, notes=(*_notes_on_ranges(name, bench, result), *result.notes), retention=bench.retention)


def _refuse_what_does_not_apply(name: str, options: MixtureOptions, rotation: str, vary: tuple[str, ...]) -> None:
    refuse_unused(options, ["blrt", "vlmr"], "a search runs a test where that is its criterion")
    refuse_unused_draws(options)
    if name in WITH_OWN_RANGE and rotation not in ("geomin", ROTATION):
        refuse_unused({"rotation": rotation}, ["rotation"], f"the procedure {name} chooses its own rotations")
    if name == lin_wilson.NAME:
        refuse_unused({"vary": vary or None}, ["vary"], "in the mixed Rasch model every parameter differs already")
    if name in ("2", "2-lpa", lin_wilson.NAME):
        reason = "this procedure ends with the assigned classes as known groups"
        refuse_unused(options, ["three_step", "distal"], reason)


def _notes_on_ranges(name: str, bench: Workbench, result: Exploration) -> list[str]:
    """Where a range was cut short, or the winner lies at an end of it."""
    best, items = result.winner, len(bench.items)
    has_own_range = bench.factors is None and name in WITH_OWN_RANGE
    factors = range(1, MAX_FACTORS + 1) if has_own_range else bench.factor_range
    notes = [] if has_own_range else list(skipped_factors(list(factors), items))
    if best and best.factors:
        may_grow = len(factor_counts([best.factors, min(best.factors + 1, MAX_FACTORS)], items)) > 1
        notes += range_note(best.classes, bench.classes, "classes")
        notes += range_note(best.factors, factors, "factors", may_grow=may_grow)
    return notes
