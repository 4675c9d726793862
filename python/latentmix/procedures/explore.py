"""One call for data whose factor structure and classes are both unknown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

from latentmix.data import Columns, Source
from latentmix.models.constraints import Differences, varying_blocks
from latentmix.models.efa import Rotation, factor_counts, skipped_factors
from latentmix.models.estimates import Errors
from latentmix.models.limits import MAX_FACTORS
from latentmix.models.options import FurtherOptions, Sizes, gathered, one_of, refuse_unused, refuse_unused_draws, sizes
from latentmix.models.reading import read
from latentmix.models.selection import check_consecutive, check_criterion, range_note
from latentmix.procedures import su_chen
from latentmix.procedures.exploration import Exploration
from latentmix.procedures.joint import ROTATION, joint
from latentmix.procedures.workbench import Workbench

PROCEDURES: dict[str, Callable[[Workbench], Exploration]] = {
    "joint": joint,
    "1": su_chen.structure_first,
    "2": su_chen.classes_first,
    "2-lpa": su_chen.profiles_first,
    "3": su_chen.simultaneous,
}


def explore(
    data: Source,
    procedure: str | int = "joint",
    *,
    factors: Sizes = "1-4",
    classes: Sizes = "1-4",
    items: Columns | None = None,
    vary: Differences = None,
    zero_intercepts: bool = False,
    rotation: Rotation = "geomin",
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Exploration:
    """Search for the factor structure and the classes of continuous items.

    `procedure` is `joint`, or Su and Chen's `1` (structure first), `2` (classes first; `2-lpa` by latent profiles)
    or `3` (every combination). `vary` is free in every mixture; `joint` also tries freeing more. `rotation` is for
    Su and Chen's procedures.

    >>> best = explore(datasets.holzinger(), items="x1:x9").best()
    >>> best.factors
    3
    """
    options = gathered(FurtherOptions, further, items=items, criterion=criterion, se=se, starts=starts, seed=seed)
    search, kinds = PROCEDURES[one_of("procedure", str(procedure), PROCEDURES)], varying_blocks(vary, zero_intercepts)
    criterion, counts = check_criterion(options.get("criterion") or "bic"), sizes(classes)
    check_consecutive(criterion, counts)
    refuse_unused_draws(options)
    if search is joint and rotation not in ("geomin", ROTATION):
        refuse_unused({"rotation": rotation}, ["rotation"], f"the joint search always uses the {ROTATION} rotation")
    dataset = read(data, "continuous", options)
    item_count, asked = len(dataset.schema.items), sizes(factors, "factors", MAX_FACTORS)
    result = search(Workbench(dataset, options, asked, counts, criterion, kinds, zero_intercepts, rotation))

    notes, best = list(skipped_factors(asked, item_count)), result.winner
    if best and best.factors:
        may_grow = len(factor_counts([best.factors, best.factors + 1], item_count)) > 1
        notes += range_note(best.classes, counts, "classes")
        notes += range_note(best.factors, asked, "factors", may_grow=may_grow)
    return replace(result, notes=(*notes, *result.notes))
