"""Latent class and latent profile analysis."""

from __future__ import annotations

from typing import Any, Literal, Unpack

from latentmix.data import Columns, Dataset, Levels, Source
from latentmix.data.kinds import Kind
from latentmix.models.constraints import NO_COVARIANCES, Differences, Invariance, constraints, varying
from latentmix.models.estimates import Errors
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_range
from latentmix.models.kinds import ItemModel, KindOptions, Kinds, Link, refuse_for_kinds
from latentmix.models.options import FurtherMixtureOptions, MixtureOptions, Sizes, gathered, one_of, refuse_unused
from latentmix.models.provenance import recorded
from latentmix.models.reading import Input, opened, read, read_structured, with_third_step
from latentmix.models.request import Asked, Mixture, Request
from latentmix.models.structure import Structure, StructureLike

Variances = Literal["equal", "varying"]
Covariances = Literal["zero", "equal", "varying"]


@recorded
def lca(
    data: Source,
    classes: Sizes | None = None,
    *,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    variances: Variances = "equal",
    covariances: Covariances = "zero",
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
    """Fit latent class models, one for each number of `classes` (by default 1 to 6).

    Items are categorical, with any labels, except those in `ordinal`, `continuous` or `count`. `variances` and
    `covariances` say how the continuous ones may differ between classes. A class shifts each ordinal item along
    thresholds that all classes share. `structure` adds statements in lavaan's syntax, such as `y1 ~~ y2` or `y1 ~ x`,
    and `vary` lets their parameters differ between classes. Each known `group` has its own class shares; under
    `strong` `invariance`, the default, groups share the items' probabilities and means, apart from those that
    `partial` names.

    `covariates` predict class. docs/reference.md lists the `further` options: of reading, tests and the third step.

    >>> fits = lca(datasets.carcinoma(), classes=range(1, 5))
    >>> fits.best("bic").classes
    3
    """
    named = {"items": items, "covariates": covariates, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherMixtureOptions, further, **named, **of_kinds)
    given = _read(data, "categorical", structure, options, group=group)
    asked = constraints(given.data, varying(vary), invariance, partial)
    return _fit("lca", given, classes, asked, variances, covariances, options)


@recorded
def lpa(
    data: Source,
    classes: Sizes | None = None,
    *,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    variances: Variances = "equal",
    covariances: Covariances = "zero",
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
    """Fit latent profile models, one for each number of `classes` (by default 1 to 6).

    Items with at most 11 whole values, or with ordered text, are ordinal and the others continuous, unless
    `ordinal`, `continuous` or `count` names them or is `all`. The options are those of `lca`.

    >>> lpa(datasets.holzinger(), classes=3, items="x1:x9")[3].n_parameters
    38
    >>> lpa(datasets.holzinger(), classes=3, items="x1:x9", structure="x4 ~~ x5")[3].n_parameters
    39
    """
    named = {"items": items, "covariates": covariates, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherMixtureOptions, further, **named, **of_kinds)
    given = _read(data, "by_values", structure, options, group=group)
    asked = constraints(given.data, varying(vary), invariance, partial)
    return _fit("lpa", given, classes, asked, variances, covariances, options)


def request(kind: str, classes: int, variances: str = "equal", covariances: str = "zero") -> Request:
    """A model without a structure or groups."""
    return Mixture(kind, variances=variances, covariances=covariances).request(classes)


def check_spread(data: Dataset, variances: str, covariances: str = "zero") -> None:
    """Refuse variances and covariances that there are too few continuous items to have."""
    given = {"variances": variances != "equal", "covariances": covariances != "zero"}
    if not any(given.values()):
        return
    schema = data.schema
    if not schema.normal:
        refuse_for_kinds(data, [name for name, is_given in given.items() if is_given], "no item is continuous")
    if given["covariances"] and (schema.ordinal or schema.counts):
        refuse_for_kinds(data, ["covariances"], NO_COVARIANCES)
    if len(schema.normal) == 1:
        refuse_unused(given, ["covariances"], "only one item is continuous")


def _read(data: Source, kind: Kind, structure: StructureLike | None, options: MixtureOptions, **roles: Any) -> Input:
    if structure is None:
        return with_third_step(Input(read(data, kind, options, **roles)), options)
    source = opened(data, options)
    return read_structured(source, kind, [Structure.of(structure, source.header)], options, all_columns=True, **roles)


def _fit(
    kind: str,
    given: Input,
    classes: Sizes | None,
    asked: Asked,
    variances: str,
    covariances: str,
    options: MixtureOptions,
) -> Fits:
    check_spread(given.data, variances, covariances)
    if asked.vary and given.data.schema.nominal == given.data.schema.items and not given.structures:
        refuse_unused({"vary": asked.vary}, ["vary"], "item probabilities always differ between classes")
    model = Mixture(
        kind,
        given.structures,
        asked,
        class_covariates=given.class_covariates,
        variances=one_of("variances", variances, ("equal", "varying")),
        covariances=one_of("covariances", covariances, ("zero", "equal", "varying")),
        kinds=Kinds.of(given.data.schema, options),
    )
    fits = fit_range(model.request, given.classes(classes, range(1, 7)), given.data, options, given.auxiliary)
    return fits.with_range_note()
