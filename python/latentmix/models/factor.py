"""Confirmatory factor analysis and factor mixtures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, Unpack

from latentmix.data import Columns, Dataset, Levels, Source
from latentmix.data.cells import cell_text
from latentmix.data.options import option
from latentmix.data.recoding import ReferenceLevels
from latentmix.errors import ModelError
from latentmix.models.constraints import Differences, Invariance, constraints, varying
from latentmix.models.estimates import Errors
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_all, fit_range
from latentmix.models.kinds import ItemModel, KindOptions, Kinds, Link, refuse_for_kinds
from latentmix.models.options import FurtherMixtureOptions, FurtherOptions, Sizes, gathered, refuse_unused_draws
from latentmix.models.provenance import recorded
from latentmix.models.reading import factor_structure, opened, read_structured
from latentmix.models.request import VARIANTS, Asked, Mixture
from latentmix.models.structure import Structure, StructureLike, in_group, sum_of

Variant = Literal["FMM-1", "FMM-2", "FMM-3", "FMM-4"]


@recorded
def cfa(
    data: Source,
    structure: StructureLike | None = None,
    *,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    group: str | None = None,
    invariance: Invariance = "configural",
    partial: Differences = None,
    structures: Mapping[str, StructureLike] | None = None,
    categorical_covariates: Columns | None = None,
    reference_levels: ReferenceLevels | None = None,
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit a confirmatory factor model, in one group or in each `group` under some `invariance`.

    `structure` is lavaan's syntax, a file of it, or a mapping from factors to items. `partial` names what differs
    between groups in spite of the invariance, as in `"visual =~ x3, x3 ~ 1"`. `structures` gives groups, by label,
    a structure of their own. Results show each group as a class.

    Items are continuous, except those in `ordinal` or `count`, either of which may be `all`. `levels` gives the order
    of text answers, and `item_model` and `link` the model of the ordinal items; see docs/ordinal.md.

    >>> fit = cfa(datasets.holzinger(), "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6", group="school").best()
    >>> fit.statistics["df"]
    16
    >>> cfa(datasets.holzinger(), "visual =~ x1:x3; speed =~ x7:x9; x7 ~~ x8").best().statistics["df"]
    7
    """
    named = {"items": items, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherOptions, further, **named, **of_kinds)
    options["categorical_covariates"] = categorical_covariates
    options["reference_levels"] = reference_levels
    refuse_unused_draws(options)
    source = opened(data, options)
    own = {
        str(label).strip().casefold(): factor_structure(given, source) for label, given in (structures or {}).items()
    }
    common = [] if structure is None and own else [factor_structure(structure, source)]
    dataset = read_structured(source, "continuous", [*common, *own.values()], options, group=group).data

    if not dataset.schema.group and (own or str(invariance).strip().lower() != "configural"):
        raise ModelError(
            f"Invariance and structures by group need the groups: name their column with {option('group')}."
        )
    chosen = _structure_of_each_group(dataset, own, common) if own else common
    check_one_class(dataset, chosen)
    asked = constraints(dataset, (), invariance if dataset.schema.group else None, partial)
    model = replace(confirmatory(dataset, chosen, asked), kinds=Kinds.of(dataset.schema, options))
    return fit_all([model.request(1)], dataset, options)


@recorded
def fmm(
    data: Source,
    structure: StructureLike,
    classes: Sizes | None = None,
    *,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    vary: Differences = None,
    variant: Variant | None = None,
    zero_intercepts: bool = False,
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
    """Fit factor mixtures, one for each number of `classes`: by default 1 to 4, or those that `class:` blocks number.

    Items with at most 11 whole values, or with ordered text, are ordinal and the others continuous, unless
    `ordinal`, `continuous` or `count` names them or is `all`. `levels`, `item_model` and `link` are as in `cfa`.

    Factor means differ between classes, and so does what `vary` names: blocks (`factor-cov`, `residuals`,
    `intercepts`, `thresholds`, `loadings`, `residual-cov`, `regressions`) or single parameters, such as `y3 ~ 1`.
    `variant` is one of Clark et al.'s four models. `zero_intercepts` puts one class's item means at zero, which
    invents classes unless that is true. Known groups are strongly invariant by default, apart from `partial`.

    `covariates` predict class; those that the structure names predict its factors and items.

    >>> fmm(datasets.holzinger(), {"textual": ["x4", "x5", "x6"]}, classes=2)[2].posterior.columns
    ['row', 'class', 'posterior_1', 'posterior_2', 'score_textual']
    """
    named = {"items": items, "covariates": covariates, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherMixtureOptions, further, **named, **of_kinds)
    differing, name = varying(vary, zero_intercepts), _variant(variant, zero_intercepts)
    source = opened(data, options)
    given = read_structured(source, "by_values", [factor_structure(structure, source)], options, group=group)
    asked = constraints(given.data, differing, invariance, partial)
    if name:
        asked = replace(asked, variant=name)
    kinds = Kinds.of(given.data.schema, options)
    model = Mixture("fmm", given.structures, asked, class_covariates=given.class_covariates, kinds=kinds)
    if zero_intercepts:
        model = with_zero_intercepts(model, given.data)
    fits = fit_range(model.request, given.classes(classes, range(1, 5)), given.data, options, given.auxiliary)
    return fits.with_range_note()


def confirmatory(data: Dataset, structures: Sequence[Structure], asked: Asked) -> Mixture:
    """A CFA with one structure, or with one for each of the data's groups."""
    if len(structures) == 1:
        return Mixture("cfa", tuple(structures), asked)
    by_group = zip(data.schema.group_labels, structures, strict=True)
    texts = tuple(in_group(label, text) for label, structure in by_group for text in structure.texts)
    return Mixture("cfa", tuple(structures), asked, texts)


def with_zero_intercepts(model: Mixture, data: Dataset, *, zero_group: str | None = None) -> Mixture:
    """With every intercept at zero. The factor means are zero in one class, or in the known group that is named."""
    if data.schema.ordinal:
        refuse_for_kinds(data, ["zero_intercepts"], "ordinal items have thresholds in place of intercepts")
    (structure,) = model.structures
    texts = [*structure.texts, f"{sum_of(item.name for item in data.schema.continuous)} ~ 0*1"]
    if zero_group is not None:
        factors = sum_of(structure.names)
        texts += [f"{factors} ~ 1", in_group(zero_group, f"{factors} ~ 0*1")]
    return replace(model, texts=tuple(texts), asked=replace(model.asked, zero_intercepts=True))


def factor_mixture(
    data: Dataset, structure: Structure, vary: Sequence[str], zero_intercepts: bool, kinds: Kinds | None = None
) -> Mixture:
    """A factor mixture without groups, as searches and studies fit it. By default, ordinal items are graded."""
    model = Mixture("fmm", (structure,), Asked(tuple(vary)), kinds=kinds or Kinds.of(data.schema, {}))
    return with_zero_intercepts(model, data) if zero_intercepts else model


def check_one_class(data: Dataset, structures: Sequence[Structure]) -> None:
    """Refuse what only a model with latent classes can have."""
    if any((structure.classes or 1) > 1 for structure in structures):
        raise ModelError("A CFA has no latent classes; fit a structure with class: blocks as a factor mixture, by fmm.")
    named = {name for structure in structures for name in structure.covariates}
    if unused := [covariate.name for covariate in data.schema.covariates if covariate.name not in named]:
        raise ModelError(f"Covariate {unused[0]!r} predicts nothing: the structure does not name it.")


def _structure_of_each_group(data: Dataset, own: Mapping[str, Structure], common: list[Structure]) -> list[Structure]:
    labels = [label.casefold() for label in data.schema.group_labels]
    unmatched = sorted(own.keys() - set(labels))
    if not common:
        unmatched += [label for label in labels if label not in own]
    if unmatched:
        raise ModelError(f"Every group needs a structure, and every structure a group; {unmatched[0]!r} has none.")
    return [own[label] if label in own else common[0] for label in labels]


def _variant(given: str | int | None, zero_intercepts: bool) -> str | None:
    """The variant's name, from `FMM-2`, `fmm2` or `2`."""
    if given is None:
        return None
    name = "FMM-" + cell_text(given).strip().upper().removeprefix("FMM").lstrip("-_ ")
    if name not in VARIANTS:
        raise ModelError(f"variant must be one of {', '.join(VARIANTS)}, not {given!r}.")
    if zero_intercepts:
        raise ModelError(f"{name} has intercepts of its own; give either {option('variant')} or zero intercepts.")
    return name
