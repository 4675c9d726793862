"""Choosing among fits: by the smallest criterion, or by tests of one class more."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from latentmix import _core
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import in_sentences, prepared
from latentmix.models.design import check_criterion_holds, why_withheld
from latentmix.models.fit import Fit
from latentmix.models.links import challenger
from latentmix.models.singular import singular_bics
from latentmix.models.table import Row

CRITERIA = ("aic", "bic", "sabic", "sbic", "caic", "awe", "icl", "elbo_bic", "chi2_tr", "aicm", "bicm", "dic")
TESTS = ("blrt", "vlmr", "lmr")
LEVEL = 0.05
LARGEST_BAYES_FACTOR = 1e300


@dataclass(frozen=True)
class Choice:
    """A chosen fit, and why it won."""

    fit: Fit
    reason: str


def check_criterion(criterion: str) -> str:
    name = str(criterion).strip().lower()
    if name not in CRITERIA + TESTS:
        raise ModelError(f"There is no criterion {criterion!r}; choose from {', '.join(CRITERIA + TESTS)}.")
    return name


def check_consecutive(criterion: str, counts: Sequence[int]) -> None:
    """Refuse to select by a test or by sBIC among these rising sizes if one that it needs is skipped."""
    check_from_one(criterion, counts)
    if criterion in TESTS and any(larger != smaller + 1 for smaller, larger in pairwise(counts)):
        raise ModelError(f"{criterion.upper()} needs consecutive numbers of classes, with no gaps, such as 1-5.")


def check_from_one(criterion: str | None, counts: Sequence[int]) -> None:
    if check_criterion(criterion or "bic") == "sbic" and set(counts) != set(range(1, max(counts) + 1)):
        raise ModelError("sBIC weighs each model against all the smaller ones, so give a range from 1, such as 1-5.")


def bootstrap_test(null: Fit, larger: Fit, draws: int, starts: int | None = None, *, level: float | None = None) -> Row:
    """The parametric bootstrap test. With a `level`, drawing stops once it cannot be significant there.

    A null model that has another link must be rejected under both, so the larger p-value counts.
    """
    found = bootstrap_against(null, larger, draws, starts, level)
    is_settled = level is not None and found["blrt_p"] > level
    if is_settled or (other := _admissible_other_link(null)) is None:
        return found
    return max(found, bootstrap_against(other, larger, draws, starts, level), key=lambda test: test["blrt_p"])


def bootstrap_against(null: Fit, larger: Fit, draws: int, starts: int | None, level: float | None = None) -> Row:
    """The same test of just these two fits."""
    if reason := why_withheld("blrt", larger.design):
        raise EstimationError(reason)
    with in_sentences():
        models = (null.spec, null.record), (larger.spec, larger.record)
        test = _core.bootstrap_test(*models, draws, level, prepared(null.data), larger.job.searching(starts=starts))
    fitted = len(test["ratios"])
    if test["failed"] and LEVEL < test["p"] < 1.5 / (fitted + 1):
        raise EstimationError(f"Only {fitted} bootstrap samples could be fitted, which is too few to reject.")
    return {"blrt_p": test["p"], "blrt_draws": fitted, "blrt_failed": test["failed"]}


def check_draws(draws: int) -> None:
    if 1 / (draws + 1) > LEVEL:
        raise ModelError(f"With {draws} draws no bootstrap test can be significant at 5%; use at least 19.")


def vlmr_test(null: Fit, larger: Fit) -> Row:
    """VLMR and its adjusted form. Of a null model's two links, the one with the larger p-value counts."""
    nulls = [fit for fit in (null, _admissible_other_link(null)) if fit is not None]
    return max((_vlmr_test(fit, larger) for fit in nulls), key=lambda test: test["vlmr_p"])


def _admissible_other_link(fit: Fit) -> Fit | None:
    other = fit.other_link
    return None if other is None or other.has("degenerate") else other


def _vlmr_test(null: Fit, larger: Fit) -> Row:
    try:
        with in_sentences():
            test = _core.vlmr((null.spec, null.record), (larger.spec, larger.record), prepared(null.data), larger.job)
    except ModelError as error:
        # A model too large for its information matrix fails this test, and not the whole analysis.
        raise EstimationError(str(error)) from None
    return {"vlmr_p": test["p"], "lmr_p": test["adjusted_p"]}


def choose(
    fits: Sequence[Fit], criterion: str, *, underidentified: bool = False, test: Callable[[Fit, Fit], Row] | None = None
) -> Choice:
    """The best admissible fit; among equals, the first. `test` runs a test that the fits do not carry yet.

    A mixture of graded items must also beat one class under the other link. The winner has the link that was asked for.
    """
    criterion = check_criterion(criterion)
    barred = ("degenerate",) if underidentified else ("degenerate", "underidentified")
    eligible = [fit for fit in dict.fromkeys(fits) if not fit.has(*barred)]
    if not eligible:
        why = next((flag.message for fit in fits for flag in fit.flags if flag.kind in barred), "none was fitted")
        raise EstimationError(f"No model can be selected: {why}.")
    if criterion in TESTS:
        check_criterion_holds(criterion, eligible[0].design)
        return _by_tests(eligible, criterion, test)
    values = criterion_values(fits, criterion)
    if any(fit not in values for fit in eligible):
        raise ModelError(f"These models have no {criterion}.")
    best, *others = sorted(eligible, key=lambda fit: round(values[fit], 6))
    if not others:
        return Choice(best, "it is the only admissible model")
    lead = values[others[0]] - values[best]
    # With one class, sBIC is BIC.
    alone = "bic" if criterion == "sbic" else criterion
    adjusted = "design-adjusted " if alone in (best.record.get("design_adjusted") or ()) else ""
    name = f"{adjusted}{abbreviation(criterion)}"
    single = challenger(eligible, alone)
    if single is None:
        return Choice(best, f"its {name} is the lowest, by {lead:.1f}")
    if best.values.classes > 1 and (other := _admissible_other_link(single)) is not None:
        lead_over_other = (other.criterion(alone) or math.inf) - values[best]
        if lead_over_other <= 0:
            beaten = f"one class under the {other.kinds.link} link, whose {name} is lower by {-lead_over_other:.1f}"
            return Choice(single, f"no mixture beats {beaten}")
        lead = min(lead, lead_over_other)
    among = f" under the {best.kinds.link} link" if best.values.classes == 1 else ""
    return Choice(best, f"its {name} is the lowest{among}, by {lead:.1f}")


def criterion_values(fits: Sequence[Fit], criterion: str) -> dict[Fit, float]:
    """What selection compares, for each of these fits that has it."""
    if criterion == "sbic":
        return singular_bics(fits)
    return {fit: value for fit in fits if (value := fit.criterion(criterion)) is not None}


def abbreviation(criterion: str) -> str:
    return "sBIC" if criterion == "sbic" else criterion.upper()


def relative_fit(fits: Sequence[Fit]) -> list[Row]:
    """For each fit, its statistics that depend on the others: `sbic`, and the evidence that BIC gives it."""
    singular = singular_bics(fits)
    # Without a larger model beside it, sBIC says no more than BIC.
    has_ladder = any(fit.values.classes > 1 or (fit.is_exploratory and fit.factors != 1) for fit in singular)
    rows: list[Row] = [{"sbic": singular.get(fit)} if has_ladder else {} for fit in fits]
    return [row | evidence for row, evidence in zip(rows, _evidence(fits), strict=True)]


def _evidence(fits: Sequence[Fit]) -> list[Row]:
    """For each fit, the evidence that BIC gives it among these. BIC is the design-adjusted one where there is one.

    `bayes_factor` is against the same model with one class more, and `cmp` is the approximate probability that the fit
    is the correct one of them. A fit that cannot be selected has neither.
    """
    admissible = [fit for fit in fits if not fit.has("degenerate", "underidentified")]
    ln_evidence = {fit: -(fit.criterion("bic") or 0.0) / 2 for fit in admissible}
    if len(ln_evidence) < 2:
        return [{} for _ in fits]
    highest = max(ln_evidence.values())
    evidence = {fit: math.exp(own - highest) for fit, own in ln_evidence.items()}
    total = sum(evidence.values())
    probabilities = {fit: own / total for fit, own in evidence.items()}

    factors = {
        fit: math.exp(min(ln_evidence[fit] - ln_evidence[larger], math.log(LARGEST_BAYES_FACTOR)))
        for fit in admissible
        if (larger := _with_one_class_more(fit, fits)) in ln_evidence
    }
    rows: list[Row] = [{"bayes_factor": factors.get(fit)} if factors else {} for fit in fits]
    return [row | {"cmp": probabilities.get(fit)} for row, fit in zip(rows, fits, strict=True)]


def _with_one_class_more(fit: Fit, fits: Sequence[Fit]) -> Fit | None:
    """The fit that differs in nothing else. One class may go by another name, as a CFA does among factor mixtures."""
    wanted = (fit.values.classes + 1, fit.structures, fit.kinds)
    larger = [other for other in fits if (other.values.classes, other.structures, other.kinds) == wanted]
    if fit.values.classes == 1 and len(larger) == 1:
        return larger[0]
    return next((other for other in larger if (other.kind, other.asked) == (fit.kind, fit.asked)), None)


def range_note(size: int, asked: Sequence[int], unit: str, *, may_grow: bool = True) -> tuple[str, ...]:
    """A warning if the winner's `size` lies at an end of those `asked` for, beyond which a better one may lie."""
    if len(asked) > 1 and size == max(asked) and may_grow:
        return (f"The winner has the most {unit} searched ({size}): widen the range of {unit}.",)
    if len(asked) > 1 and size == min(asked) > 1:
        return (f"The winner has the fewest {unit} searched ({size}): widen the range of {unit}.",)
    return ()


def _by_tests(fits: Sequence[Fit], criterion: str, test: Callable[[Fit, Fit], Row] | None) -> Choice:
    best, key, name = fits[0], f"{criterion}_p", criterion.upper()
    if criterion == "blrt":
        check_draws(best.draws)
    for larger in fits[1:]:
        if larger.classes != best.classes + 1:
            break
        tests = larger.tests if key in larger.tests or test is None else test(best, larger)
        if key not in tests:
            raise ModelError(
                f"These fits have no {name}; ask for it with {'blrt' if criterion == 'blrt' else 'vlmr'}=True."
            )
        if (p := tests[key]) is None:
            why = f" ({tests['error']})" if "error" in tests else ""
            return Choice(best, f"each class up to it is significant by {name}, and the test of one more failed{why}")
        if p > LEVEL:
            return Choice(best, f"one more class is not significant by {name} (p = {p:.3f})")
        best = larger
    return Choice(best, f"each class up to it is significant by {name}, and no larger admissible model follows")
