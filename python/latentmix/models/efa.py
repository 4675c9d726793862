"""Exploratory factor analysis."""

from __future__ import annotations

from typing import Literal, Unpack, get_args

from latentmix import _core
from latentmix.data import Columns, Levels, Source
from latentmix.errors import ModelError
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_all
from latentmix.models.kinds import ItemModel, KindOptions, Kinds, Link
from latentmix.models.limits import MAX_FACTORS
from latentmix.models.options import FurtherOptions, Sizes, gathered, one_of, refuse_errors, refuse_unused_draws, sizes
from latentmix.models.provenance import recorded
from latentmix.models.reading import read
from latentmix.models.request import Request
from latentmix.models.selection import check_from_one

Rotation = Literal["geomin", "oblimin", "varimax", "promax", "independent-cluster", "none"]


@recorded
def efa(
    data: Source,
    factors: Sizes = "1-4",
    *,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    rotation: Rotation = "geomin",
    criterion: str = "bic",
    se: Literal["none"] | None = None,
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit exploratory factor models by maximum likelihood, one for each number of `factors`.

    Items are continuous, except those in `ordinal` or `count`, as in `cfa`.

    >>> str(efa(datasets.holzinger(), items="x1:x9").best().structure)
    'f1 =~ x1 + x2 + x3; f2 =~ x4 + x5 + x6; f3 =~ x7 + x8 + x9'
    """
    named = {"items": items, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherOptions, further, **named, **of_kinds)
    refuse_errors(options, "EFA's rotated loadings have no standard errors")
    refuse_unused_draws(options)
    dataset = read(data, "continuous", options)
    item_count, asked = len(dataset.schema.items), sizes(factors, "factors", MAX_FACTORS)
    check_from_one(criterion, asked)
    kinds = Kinds.of(dataset.schema, options)
    requests = [efa_request(size, rotation, kinds) for size in factor_counts(asked, item_count)]
    fits = fit_all(requests, dataset, options, skipped_factors(asked, item_count))
    return fits.with_range_note(most=_core.most_factors(item_count))


def efa_request(factors: int, rotation: str = "geomin", kinds: Kinds | None = None) -> Request:
    name = one_of("rotation", rotation.replace("_", "-"), get_args(Rotation))
    spec = {"factors": factors, "rotation": name}
    if not kinds:
        return Request("efa", {"efa": spec})
    if kinds.is_rasch:
        raise ModelError(f"In {kinds.model} every loading is 1, which leaves nothing to explore; use graded or gpcm.")
    return Request("efa", {"item_efa": spec | {"kinds": kinds.to_plain()}})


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
