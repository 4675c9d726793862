"""The ladder of measurement invariance: each level, tested against the one before."""

from __future__ import annotations

from dataclasses import replace
from typing import Unpack

from latentmix.data import Columns, Levels, Source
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
from latentmix.models.options import FurtherOptions, gathered, refuse_test_criterion, refuse_unused, refuse_unused_draws
from latentmix.models.reading import factor_structure, opened, read_structured
from latentmix.models.request import LEVELS, Mixture
from latentmix.models.selection import LEVEL
from latentmix.models.structure import StructureLike


def invariance(
    data: Source,
    structure: StructureLike,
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
    criterion: str = "bic",
    se: Errors = "robust",
    starts: int | None = None,
    seed: int = 0,
    **further: Unpack[FurtherOptions],
) -> Fits:
    """Fit a factor model under configural, metric, strong and strict invariance between the known `group`s.

    Each level's row has its test against the level before: `diff_chisq`, `diff_df` and `diff_p`, and with robust
    errors `diff_chisq_scaled` and `diff_scaled_p`. What `partial` names differs between groups at every level.
    With several `classes` each model is a factor mixture, in which `vary` differs between the classes.
    The kinds of item are as in `cfa` with one class, and as in `fmm` with several.

    >>> ladder = invariance(datasets.holzinger(), "visual =~ x1:x3; textual =~ x4:x6", group="school")
    >>> ladder["metric"].statistics["diff_df"]
    4
    """
    named = {"items": items, "criterion": criterion, "se": se, "starts": starts, "seed": seed}
    of_kinds = KindOptions(
        ordinal=ordinal, continuous=continuous, count=count, levels=levels, item_model=item_model, link=link
    )
    options = gathered(FurtherOptions, further, **named, **of_kinds)
    refuse_unused_draws(options)
    refuse_test_criterion(options)
    size = whole("The number of classes", classes, 1, MAX_CLASSES)
    source = opened(data, options)
    factors = factor_structure(structure, source)
    dataset = read_structured(source, "continuous" if size == 1 else "by_values", [factors], options, group=group).data
    if not dataset.schema.group:
        raise ModelError(f"Invariance is between groups: name their column with {option('group')}.")
    if size == 1:
        check_one_class(dataset, [factors])
        refuse_unused({"vary": vary}, ["vary"], "there is only one class")

    kinds, requests = Kinds.of(dataset.schema, options), []
    # Strict invariance adds only the residual variances, which ordinal items and counts lack.
    for level in LEVELS if dataset.schema.normal else LEVELS[:-1]:
        asked = constraints(dataset, varying(vary), level, None if level == "configural" else partial)
        requests.append(Mixture("cfa" if size == 1 else "fmm", (factors,), asked, kinds=kinds).request(size))
    return _with_tests(fit_all(requests, dataset, options))


def _with_tests(ladder: Fits) -> Fits:
    tested, notes = [ladder.fits[0]], []
    for fit in ladder.fits[1:]:
        before = tested[-1]
        try:
            test = nested_test(fit, before).to_dict()
        except (EstimationError, ModelError) as error:
            notes.append(f"No test of {fit.asked.invariance} against {before.asked.invariance} invariance. {error}")
            tested.append(fit)
        else:
            keys = ("chisq", "df", "p", "chisq_scaled", "scaled_p")
            tested.append(fit.with_tests({f"diff_{key}": test[key] for key in keys}))
    return replace(ladder, fits=tuple(tested), notes=(*notes, *_verdict(tested)))


def _verdict(ladder: list[Fit]) -> list[str]:
    """A sentence on the first level that its test rejects, unless a test before it is missing."""
    for fit in ladder[1:]:
        is_scaled = fit.tests.get("diff_scaled_p") is not None
        p = fit.tests.get("diff_scaled_p" if is_scaled else "diff_p")
        if p is None:
            return []
        if p <= LEVEL:
            test = "scaled test" if is_scaled else "test"
            return [f"The first level that the {test} rejects at 5% is {fit.asked.invariance} invariance."]
    return ["No level of invariance is rejected at 5%."]
