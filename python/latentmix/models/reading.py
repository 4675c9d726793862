"""Reading the columns that a model's options and its structure name."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from latentmix.data import Dataset, Opened, ReadOptions, Source, load
from latentmix.data.kinds import Kind
from latentmix.errors import ModelError
from latentmix.models.job import announce
from latentmix.models.kinds import ItemOptions, item_model
from latentmix.models.options import Auxiliaries, MixtureOptions, Sizes, only, refuse_unused
from latentmix.models.structure import NO_FACTOR, Structure, StructureLike


@dataclass(frozen=True)
class Input:
    """The data that a model is fitted to, and the parts that its covariates play."""

    data: Dataset
    structures: tuple[Structure, ...] = ()
    class_covariates: tuple[str, ...] | None = None
    """Those that predict class in the fit; `None` for all, where the structure names none."""
    auxiliary: Dataset | None = None
    """The data with the covariates that are kept for the third step."""

    def classes(self, given: Sizes | None, default: Sizes) -> Sizes:
        """The numbers of classes to fit: as given, or as many as the structure numbers, or the model's default."""
        if given is not None:
            return given
        return next((structure.classes for structure in self.structures if structure.classes), default)


def read(source: Source | Opened, kind: Kind, options: MixtureOptions, **roles: Any) -> Dataset:
    """The data of a model without a structure."""
    if item_model(options) == "rsm":
        roles.setdefault("together", "all")
    if options.get("three_step"):
        roles.setdefault("fitted_covariates", ())
    given = only(ItemOptions, options) | only(Auxiliaries, options) | only(ReadOptions, options)
    return announce(load(source, kind=kind, **given, **roles))


def opened(source: Source, options: MixtureOptions) -> Opened:
    return Opened(source, only(ReadOptions, options))


def factor_structure(given: StructureLike | None, source: Opened) -> Structure:
    """The structure of a model that must have a factor."""
    if given is None or not (structure := Structure.of(given, source.header)).factors:
        raise ModelError(NO_FACTOR)
    return structure


def read_structured(
    source: Opened,
    kind: Kind,
    structures: Sequence[Structure],
    options: MixtureOptions,
    *,
    all_columns: bool = False,
    **roles: Any,
) -> Input:
    """The data, with the structures' items and covariates added to those that the options name.

    Where the options name no items, `all_columns` makes an item of every column that has no other role.
    """
    options = options.copy()
    listed = source.select(options.get("items"))
    items = _union(listed, *(structure.items for structure in structures))
    if listed or not all_columns:
        options["items"] = items
    if item_model(options) == "rsm" and (scales := _rating_scales(structures)):
        on_no_factor = [item for item in items if not any(item in scale for scale in scales)]
        roles.setdefault("together", [*scales, on_no_factor])
    named = _union(*(structure.covariates for structure in structures))
    if not named:
        return with_third_step(Input(read(source, kind, options, **roles), tuple(structures)), options)

    # The crate says what is wrong with an item on the right of ~.
    named = [name for name in named if name not in items]
    of_class = source.select(options.get("covariates"))
    options["covariates"] = _union(of_class, named, source.covariates)
    if options.get("three_step"):
        roles["fitted_covariates"] = named
    data = read(source, kind, options, **roles)
    of_class = [own.name for own in data.schema.covariates if own.name in of_class or own.name not in named]
    return with_third_step(Input(data, tuple(structures), tuple(of_class)), options)


def _rating_scales(structures: Sequence[Structure]) -> list[list[str]]:
    """The sets of items that share a rating scale: those of a factor, and of any factor with an item in common."""
    scales: list[list[str]] = []
    for _, items in (factor for structure in structures for factor in structure.factors):
        overlapping = [scale for scale in scales if not set(scale).isdisjoint(items)]
        scales = [scale for scale in scales if scale not in overlapping] + [_union(*overlapping, items)]
    return scales


def _union(*lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def with_third_step(given: Input, options: MixtureOptions) -> Input:
    """With the predictors of class taken out of the fit, if they are kept for a third step."""
    if not options.get("three_step"):
        return given
    data, of_class = given.data, given.class_covariates
    if of_class is None:
        of_class = tuple(covariate.name for covariate in data.schema.covariates)
    if not of_class and not data.distal:
        refuse_unused(options, ["three_step"], "there are no covariates of class, and no distal outcomes")
    in_structure = _union(*(structure.covariates for structure in given.structures))
    fitted, kept_out = data.with_covariates(in_structure), data.with_covariates(of_class)
    # A covariate of items or factors would otherwise carry its effect on class into those, and bias the classes.
    return replace(given, data=fitted, class_covariates=tuple(in_structure) if of_class else (), auxiliary=kept_out)
