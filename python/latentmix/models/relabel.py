"""The same fit with its classes in the user's order, and with the user's names. Nothing is searched for again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict

from latentmix.data.labels import CategoryLabels, Labeller, Plotted
from latentmix.data.options import option
from latentmix.data.recoding import (
    Changed,
    ReferenceLevels,
    changed_dataset,
    changed_notes,
    changed_schema,
    changed_variables,
    new_codes,
    with_reference_levels,
)
from latentmix.errors import ModelError
from latentmix.models.class_choices import ClassKey, ClassNames, Order, order_and_names, place_of
from latentmix.models.provenance import after_call
from latentmix.models.reference_levels import term_map, with_terms_mapped
from latentmix.models.reordering import renumbered_flags, with_rows_moved
from latentmix.models.restating import restated

if TYPE_CHECKING:
    from latentmix.models.fit import Fit


class VariableChoices(TypedDict, total=False):
    """What holds for every fit of the same data."""

    items: Mapping[str, str] | None
    categories: CategoryLabels | None
    reference_levels: ReferenceLevels | None
    plotted: Plotted | None


class Choices(VariableChoices, total=False):
    """The arguments of `Fit.relabel`."""

    order: Order | None
    classes: ClassNames | None
    reference: ClassKey | None


def relabelled(fit: Fit, choices: Choices) -> Fit:
    given = {name: value for name, value in choices.items() if value is not None}
    if not given:
        raise ModelError(f"There is nothing to change; give any of {', '.join(Choices.__annotations__)}.")
    result = with_variable_choices(fit, choices)
    if given.keys() - VariableChoices.__annotations__.keys():
        result = _with_class_choices(result, choices)
    return result.alike(commands=after_call(fit.commands, "fit.relabel", **given))


def with_variable_choices(fit: Fit, choices: VariableChoices) -> Fit:
    covariates = fit.covariates
    variables = [*fit.schema.variables, *covariates, *fit.recipe.distal]
    labeller = Labeller(fit.schema.items, variables, () if fit.source is None else fit.source.header)
    if (items := choices.get("items")) is not None:
        labeller.label_variables(items)
    if (categories := choices.get("categories")) is not None:
        labeller.label_categories(categories)
    if (plotted := choices.get("plotted")) is not None:
        labeller.choose_plotted(plotted)
    changed = labeller.variables
    if (levels := choices.get("reference_levels")) is not None:
        changed |= with_reference_levels(changed_variables(covariates, changed), levels)
    return _with_variables(fit, changed)


def _with_variables(fit: Fit, changed: Changed) -> Fit:
    schema, covariates = changed_schema(fit.schema, changed), fit.covariates
    source = fit.source and replace(
        changed_dataset(fit.source, changed), notes=changed_notes(fit.source.notes, covariates, changed)
    )
    result = fit.alike(
        schema=schema,
        source=source,
        auxiliary=fit.auxiliary and changed_dataset(fit.auxiliary, changed),
        saved_recipe=fit.saved_recipe and fit.saved_recipe.changed(changed),
    )
    pairs = zip(fit.schema.covariates, schema.covariates, strict=True)
    if recoded := [old.name for old, new in pairs if new_codes(old, new) != sorted(new_codes(old, new))]:
        _check_only_of_class(fit, recoded)
        values = with_terms_mapped(fit.values, term_map(fit.schema.covariates, schema.covariates))
        result = replace(result, values=values, record=fit.record | {"parameters": values})
    result = _with_estimates(fit, result, range(fit.classes))
    if result.stored is None or "reading" not in result.stored:
        return result
    return replace(
        result, stored=result.stored | {"reading": changed_notes(result.stored["reading"], covariates, changed)}
    )


def _check_only_of_class(fit: Fit, covariates: Sequence[str]) -> None:
    """A structure holds intercepts fixed or equal at the reference level, so another level may be another model."""
    for name in covariates:
        if any(name in structure.covariates for structure in fit.structures):
            raise ModelError(
                f"The structure names {name!r}, so its reference level is part of the model; "
                f"fit again with {option('reference_levels')}."
            )


def _with_class_choices(fit: Fit, choices: Choices) -> Fit:
    if fit.groups_are_classes:
        raise ModelError("This fit has known groups and no latent classes; label them as categories of their column.")
    if fit.classes == 1:
        raise ModelError("This fit has one class, so there are none to order, name or compare.")
    order, names = order_and_names(fit, choices.get("order"), choices.get("classes"))
    result = fit if order == sorted(order) else _reordered(fit, order)
    result = result.alike(given_names=names)
    if (reference := choices.get("reference")) is not None:
        if fit.has_grades:
            raise ModelError("GoM has no log odds of its profiles, and so no reference class.")
        result = result.alike(given_reference=place_of(reference, result.class_names))
    return _with_estimates(fit, result, order)


def _reordered(fit: Fit, order: Sequence[int]) -> Fit:
    if any(structure.classes for structure in fit.structures):
        raise ModelError("The structure's class: blocks set the order of the classes; number them there as you wish.")
    values = fit.values.reordered(order) if fit.can_estimate else with_rows_moved(fit.values, order)
    record = fit.record | {"parameters": values, "flags": renumbered_flags(fit.record["flags"], order)}
    reference = None if fit.given_reference is None else order.index(fit.given_reference)
    return replace(fit, values=values, record=record, given_reference=reference)


def _with_estimates(old: Fit, new: Fit, order: Sequence[int]) -> Fit:
    """Stored estimates are stated anew, unless they have changed and can be computed again."""
    if old.stored is None:
        return new
    has_changed = new.values is not old.values
    return replace(new, stored=None if has_changed and new.can_estimate else restated(old, new, order))
