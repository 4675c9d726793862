"""Latent growth curves, latent class growth analysis and growth mixtures."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Unpack, get_args

from latentmix import _core
from latentmix.data import Columns, Dataset, Levels, Source
from latentmix.data.options import entries, option
from latentmix.errors import ModelError
from latentmix.models.bridge import in_sentences
from latentmix.models.constraints import Differences, Invariance, constraints, varying
from latentmix.models.estimates import Errors
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_range
from latentmix.models.job import whole
from latentmix.models.kinds import ItemModel, KindOptions, Kinds, Link
from latentmix.models.options import FurtherMixtureOptions, Sizes, gathered, one_of
from latentmix.models.provenance import recorded
from latentmix.models.reading import opened, read_structured
from latentmix.models.request import Mixture
from latentmix.models.structure import Structure, StructureLike, parsed, texts_of

Random = Literal["all", "intercept", "none"]

FACTORS = ("i", "s", "q", "c")
"""The growth factors: the coefficients of time to the powers 0 to 3."""


@recorded
def growth(
    data: Source,
    classes: Sizes | None = None,
    *,
    items: Columns,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    times: str | Iterable[float] | None = None,
    degree: int = 1,
    random: Random = "all",
    structure: StructureLike | None = None,
    vary: Differences = None,
    group: str | None = None,
    invariance: Invariance | None = None,
    partial: Differences = None,
    covariates: Columns | None = None,
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherMixtureOptions],
) -> Fits:
    """Fit growth models, one for each number of `classes` (by default 1 to 4).

    `items` are one measure at each of the `times`, by default 0, 1, 2, …. Each class has its own mean curve, a
    polynomial of this `degree` whose coefficients are the factors i, s, q and c. `random` says which of those
    differ between the people of a class: `all`, the `intercept`, or `none`, which is latent class growth analysis.
    `structure` adds statements, such as `i + s ~ x`. Ordinal waves share their thresholds. The other options,
    and the default kinds of item, are those of `fmm`.

    >>> fit = growth(datasets.holzinger(), classes=2, items="x4:x6", random="intercept")[2]
    >>> fit.parameters.filter(block="factor_means")["factor"].to_list()
    ['i', 's', 'i', 's']
    """
    named = {"items": items, "covariates": covariates, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherMixtureOptions, further, **named, **of_kinds)
    source = opened(data, options)
    waves = source.select(items)
    if not waves:
        raise ModelError(f"A growth model needs {option('items')}: the measure at each time, in order.")
    when = _times(times, len(waves))
    degree, spread = whole("The degree", degree, 0, len(FACTORS) - 1), one_of("random", random, get_args(Random))
    added = () if structure is None else texts_of(structure)

    def with_curve(thresholds: int) -> Structure:
        with in_sentences():
            return parsed((_core.growth_structure(waves, when, degree, spread, thresholds), *added), source.header)

    given = read_structured(source, "by_values", [with_curve(0)], options, group=group, together=[waves])
    if thresholds := _thresholds(given.data, waves):
        given = replace(given, structures=(with_curve(thresholds),))
    asked = constraints(given.data, varying(vary), invariance, partial)
    asked = replace(asked, waves=tuple(zip(waves, when, strict=True)))
    kinds = Kinds.of(given.data.schema, options)
    model = Mixture("growth", given.structures, asked, class_covariates=given.class_covariates, kinds=kinds)
    fits = fit_range(model.request, given.classes(classes, range(1, 5)), given.data, options, given.auxiliary)
    return fits.with_range_note()


def _thresholds(data: Dataset, waves: list[str]) -> int:
    """How many thresholds the waves share; none unless they are ordinal."""
    first, *others = (item for item in data.schema.items if item.name in waves)
    for other in others:
        if (other.kind, other.scores) != (first.kind, first.scores):
            raise ModelError(
                f"The waves are one measure, so they need one kind and one scale, but {first.name!r} ({first.kind}) "
                f"and {other.name!r} ({other.kind}) differ; name them all in {option('ordinal')}, "
                f"{option('continuous')} or {option('count')}."
            )
    return len(first.scores) - 1 if first.scores else 0


def _times(given: str | Iterable[float] | None, waves: int) -> list[float]:
    if given is None:
        return [float(wave) for wave in range(waves)]
    try:
        times = [float(entry) for entry in entries(given)]
    except ValueError:
        times = [math.nan]
    if not all(map(math.isfinite, times)):
        raise ModelError(f"{option('times')} must be numbers, such as 0,1,2,3, not {given!r}.")
    if len(times) != waves:
        raise ModelError(f"{option('times')} lists {len(times)} times for {waves} items.")
    return times
