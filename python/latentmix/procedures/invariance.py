"""The ladder of measurement invariance: each level, tested against the one before."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from latentmix.data import Columns, Dataset, Levels, Source
from latentmix.data.kinds import Kind
from latentmix.data.options import option
from latentmix.errors import EstimationError, ModelError
from latentmix.models.constraints import Differences, constraints, varying
from latentmix.models.estimates import Errors
from latentmix.models.factor import check_one_class
from latentmix.models.fit import Fit
from latentmix.models.fits import Fits
from latentmix.models.fitting import fit_all
from latentmix.models.job import whole
from latentmix.models.kinds import ItemModel, KindOptions, Kinds, Link
from latentmix.models.limits import MAX_CLASSES
from latentmix.models.nested import nested_test
from latentmix.models.options import (
    FurtherOptions,
    MixtureOptions,
    gathered,
    refuse_test_criterion,
    refuse_unused,
    refuse_unused_draws,
)
from latentmix.models.provenance import recorded
from latentmix.models.reading import opened, read_structured
from latentmix.models.request import LEVELS, Mixture
from latentmix.models.selection import LEVEL, bootstrap_against
from latentmix.models.structure import Structure, StructureLike
from latentmix.models.table import Row


@recorded
def invariance(
    data: Source,
    structure: StructureLike | None = None,
    *,
    group: str | None = None,
    classes: int = 1,
    partial: Differences = None,
    vary: Differences = None,
    items: Columns | None = None,
    ordinal: Columns | None = None,
    continuous: Columns | None = None,
    count: Columns | None = None,
    levels: Levels | None = None,
    item_model: ItemModel | None = None,
    link: Link | None = None,
    blrt: bool = False,
    blrt_starts: int | None = None,
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit a model under configural, metric, strong and strict invariance between the known `group`s.

    Each level's row has its test against the level before: `diff_chisq`, `diff_df` and `diff_p`, and with robust
    errors `diff_chisq_scaled` and `diff_scaled_p`. What `partial` names differs between groups at every level.
    Those tests can reject too often in small groups; `blrt` adds the parametric bootstrap's `diff_blrt_p`.
    With several `classes` each model is a mixture, in which `vary` differs between the classes.

    If the `structure` has factors, the kinds of item are as in `cfa` with one class, and as in `fmm` with several.
    Without factors the models are latent classes or profiles, whose items are as in `lca`. They have no metric level,
    and a strict one only with continuous items.

    >>> ladder = invariance(datasets.holzinger(), "visual =~ x1:x3; textual =~ x4:x6", group="school")
    >>> ladder["metric"].statistics["diff_df"]
    4
    >>> ladder = invariance(datasets.holzinger(), items="x4:x6", continuous="all", group="school", classes=2)
    >>> ladder["strong"].statistics["diff_df"]
    6
    """
    named = {"items": items, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    named |= {"blrt": blrt, "blrt_starts": blrt_starts}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherOptions, further, **named, **of_kinds)
    refuse_unused_draws(options)
    refuse_test_criterion(options)
    size = whole("The number of classes", classes, 1, MAX_CLASSES)
    source = opened(data, options)
    structures = () if structure is None else (Structure.of(structure, source.header),)
    has_factors = any(own.factors for own in structures)
    if size == 1 and not has_factors:
        raise ModelError(
            f"Give the number of latent classes with {option('classes')}, or some factors with {option('structure')}."
        )
    default_kind: Kind = "categorical" if not has_factors else "continuous" if size == 1 else "by_values"
    dataset = read_structured(source, default_kind, structures, options, all_columns=not has_factors, group=group).data
    if not dataset.schema.group:
        raise ModelError(f"Invariance is between groups: name their column with {option('group')}.")
    if size == 1:
        check_one_class(dataset, structures)
        refuse_unused({"vary": vary}, ["vary"], "there is only one class")

    model, kinds, requests = _model(dataset, size, has_factors), Kinds.of(dataset.schema, options), []
    for level in _levels(dataset, has_factors):
        asked = constraints(dataset, varying(vary), level, None if level == "configural" else partial)
        requests.append(Mixture(model, structures, asked, kinds=kinds).request(size))
    return _with_tests(fit_all(requests, dataset, options), options)


def _model(data: Dataset, classes: int, has_factors: bool) -> str:
    if has_factors:
        return "cfa" if classes == 1 else "fmm"
    return "lca" if data.schema.nominal else "lpa"


def _levels(data: Dataset, has_factors: bool) -> list[str]:
    """Those that hold something more equal: metric invariance the loadings, and strict the residual variances."""
    applies = {"metric": has_factors, "strict": bool(data.schema.normal)}
    return [level for level in LEVELS if applies.get(level, True)]


def _with_tests(ladder: Fits, options: MixtureOptions) -> Fits:
    tested, notes = [ladder.fits[0]], list(ladder.notes)
    for fit in ladder.fits[1:]:
        tested.append(fit.with_tests(_tests(fit, tested[-1], options, notes)))
    return replace(ladder, fits=tuple(tested), notes=(*notes, *_verdict(tested)))


def _tests(fit: Fit, before: Fit, options: MixtureOptions, notes: list[str]) -> Row:
    """The tests of a level against the one before. One that cannot be made adds its reason to `notes`."""
    comparison = f"{fit.asked.invariance} against {before.asked.invariance} invariance"
    try:
        test = nested_test(fit, before).to_dict()
    except (EstimationError, ModelError) as error:
        notes.append(f"No test of {comparison}. {error}")
        return {}
    if test["p"] is None and test["scaled_p"] is None:
        notes.append(f"No test of {comparison}. {test['notes'][-1]}")
    found = {f"diff_{key}": test[key] for key in ("chisq", "df", "p", "chisq_scaled", "scaled_p")}
    if options.get("blrt"):
        try:
            found["diff_blrt_p"] = bootstrap_against(fit, before, fit.draws, options.get("blrt_starts"))["blrt_p"]
        except (EstimationError, ModelError) as error:
            notes.append(f"No bootstrap test of {comparison}. {error}")
    return found


def _verdict(ladder: list[Fit]) -> list[str]:
    """A sentence on the first level that its best test rejects, unless a test before it is missing."""
    names = {"diff_blrt_p": "bootstrap test", "diff_scaled_p": "scaled test", "diff_p": "test"}
    for fit in ladder[1:]:
        key = next((key for key in names if fit.tests.get(key) is not None), None)
        if key is None:
            return []
        if fit.tests[key] <= LEVEL:
            return [f"The first level that the {names[key]} rejects at 5% is {fit.asked.invariance} invariance."]
    return ["No level of invariance is rejected at 5%."]
