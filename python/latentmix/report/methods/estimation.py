"""Sentences on how a model was estimated: its rows, their design, the estimator, the starts and the errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from latentmix.data import MISSING, Dataset
from latentmix.data.names import counted
from latentmix.data.present import left_out
from latentmix.models.fit import Fit
from latentmix.report.document import capital, joined
from latentmix.report.methods import references as works
from latentmix.report.methods.model import has_random_factors, span
from latentmix.report.methods.references import cite

_FAULTS = ("degenerate", "underidentified", "not_converged", "not_replicated", "not_mixed", "inexact")
"""The flags that a reader of the paper must know of."""


def on_rows(fit: Fit) -> Iterator[str]:
    """A loaded fit has no rows to count."""
    handled = "were handled by full-information estimation, which assumes that they are missing at random."
    if fit.source is None:
        yield f"Any missing answers {handled}"
        return
    data = fit.source
    if reasons := left_out(data):
        parts = [f"{count:,} with {reason}" for reason, count in reasons.items()]
        yield f"Of the {counted(len(data), 'row')} of the data, we left out {joined(parts)}."
    share = _missing_share(data)
    if share:
        amount = "under 0.1%" if share < 0.001 else f"{share:.1%}"
        yield f"Missing answers ({amount} of those in the analysis) {handled}"
    else:
        yield "No answer was missing from the analysis."


def _missing_share(data: Dataset) -> float:
    missing = np.count_nonzero(data.codes == MISSING, axis=1) + np.count_nonzero(np.isnan(data.values), axis=1)
    counts = data.weights if data.weights is not None and data.weight_kind == "frequency" else np.ones(len(data))
    return float(np.average(missing[data.used], weights=counts[data.used])) / len(data.schema.items)


def on_design(fit: Fit) -> Iterator[str]:
    data, design, parts = fit.source, fit.design or {}, []
    if data is not None and data.weight_kind == "frequency" and "weights" in data.design_columns:
        yield f"Each row counted as the number of cases in “{data.design_columns['weights']}”."
    if design.get("weights") and design["weight_kind"] == "sampling":
        parts.append(f"the sampling weights “{design['weights']}”")
    if design.get("cluster"):
        parts.append(f"{counted(design['n_clusters'], 'cluster')} (“{design['cluster']}”)")
    if design.get("strata"):
        parts.append(f"{span([design['n_strata']], 'stratum', 'strata')} (“{design['strata']}”)")
    if fit.has_design:
        yield f"The analysis allowed for {joined(parts) or 'the survey design'}."


def on_estimator(fit: Fit) -> str:
    likelihood = "pseudo-maximum likelihood" if fit.has_design else "maximum likelihood"
    if "rhat" in fit.tests:
        return (
            "The estimates are posterior means from a Gibbs sampler that started at the maximum-likelihood solution, "
            "with uniform priors on the item probabilities and on α/α₀ and an exponential prior with mean 1 on α₀; "
            f"the largest R-hat was {fit.tests['rhat']:.2f}."
        )
    if _is_variational(fit):
        return "Parameters were estimated by maximising the variational lower bound on the likelihood (ELBO)."
    if fit.has_grades and fit.classes > 1:
        return f"Parameters were estimated by marginal {likelihood}, with numerical integration over the grades."
    if fit.kinds and has_random_factors(fit):
        return f"Parameters were estimated by marginal {likelihood}, with numerical integration over the factors."
    return f"Parameters were estimated by {likelihood}."


def _is_variational(fit: Fit) -> bool:
    return bool(fit.spec.get("gom", {}).get("method") == "variational")


def on_starts(fit: Fit) -> Iterator[str]:
    starts, reached = fit.statistics["starts"], fit.statistics["reached_best"]
    if starts > 1:
        objective = "ELBO" if _is_variational(fit) else "log-likelihood"
        yield f"The model's best {objective} was reached from {reached:,} of {starts:,} sets of starting values."
    elif fit.values.classes > 1:
        yield "The model had one set of starting values."
    if faults := [flag.message for flag in fit.flags if flag.kind in _FAULTS]:
        yield f"The solution is in doubt: {'; '.join(faults)}."


def on_starts_of_all(fits: Sequence[Fit]) -> Iterator[str]:
    mixtures = [fit.statistics for fit in fits if fit.values.classes > 1]
    if len(mixtures) > 1:
        fewest, most = (limit(row["starts"] for row in mixtures) for limit in (min, max))
        starts = counted(most, "set") if fewest == most else f"{fewest:,} to {most:,} sets"
        reached = min(row["reached_best"] for row in mixtures)
        which = "all of which" if reached == most else f"of which at least {reached:,}"
        yield f"Each mixture had {starts} of starting values, {which} reached its best solution."


def on_errors(fit: Fit) -> Iterator[str]:
    if all(row.get("se") is None for row in fit.estimates["rows"]):
        return
    design = fit.design or {}
    has_units = design.get("cluster") or design.get("strata")
    if "rhat" in fit.tests:
        errors = "posterior standard deviations stand in place of standard errors"
    elif fit.se == "bootstrap":
        kind = f"the rescaled bootstrap of the design {cite(works.RAO_WU)}" if has_units else "the bootstrap"
        errors = f"standard errors and percentile intervals come from {kind}, with {fit.draws:,} resamples"
    elif fit.se == "observed":
        errors = "standard errors come from the observed information"
    elif fit.has_design:
        errors = f"standard errors are design-based, by linearisation {cite(works.BINDER)}"
    else:
        errors = f"standard errors are robust (sandwich) estimates {cite(works.WHITE)}"
    yield f"{capital(errors)}."
    if design.get("cluster") and "rhat" not in fit.tests:
        yield (
            "Clusters were taken as drawn with replacement, and intervals and Wald tests allow for the design's "
            f"{design['df']:,} degrees of freedom."
        )
