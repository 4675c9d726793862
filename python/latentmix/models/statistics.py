"""A fit's row in a comparison table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latentmix.models.table import Row

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

RECORDED = (
    "loglik",
    "n_parameters",
    "aic",
    "bic",
    "sabic",
    "caic",
    "awe",
    "icl",
    "entropy",
    "elbo",
    "elbo_bic",
    "loglik_error",
)
"""The statistics that the crate's record holds under these names. That of a fit saved in format 1 has no `awe`."""


def statistics_of(fit: Fit) -> Row:
    """What the model is, how well it fits, and how its search went."""
    record, starts = fit.record, fit.record["starts"]
    row = _identity(fit)
    row |= {key: record[key] for key in RECORDED if record.get(key) is not None or key == "entropy"}
    if adjusted := record.get("design_adjusted"):
        row["design_effect"] = record["design_effect"]
        row |= {f"design_{key}": value for key, value in adjusted.items() if value is not None}
    row |= record["indices"] or {}
    if fit.has_grades:
        row["alpha0"] = fit.alpha0
    if chi2 := record["chi2_tr"]:
        row |= {"chi2_tr": chi2["value"], "chi2_tr_threshold": chi2["threshold"], "chi2_tr_patterns": chi2["patterns"]}
    row |= fit.tests
    row["smallest_class"] = min(fit.class_proportions)
    row["starts"] = len(starts)
    row["reached_best"] = record["replications"]
    row["set_aside"] = sum(start["status"] == "degenerate" for start in starts)
    row["converged"] = fit.converged
    return row


def _identity(fit: Fit) -> Row:
    row: Row = {"classes": fit.classes}
    if fit.has_factors:
        row["factors"] = fit.factors
    if fit.structures:
        row["structure"] = " | ".join(map(str, fit.structures))
    if fit.kinds.ordinal:
        row |= {"item_model": fit.kinds.model, "link": fit.kinds.link}
    if fit.vary or (fit.has_factors and fit.classes > 1):
        row["vary"] = ",".join(fit.vary)
    if fit.asked.variant:
        row["variant"] = fit.asked.variant
    if fit.asked.invariance:
        row |= {"groups": fit.values.groups, "invariance": fit.asked.invariance}
    if fit.asked.partial:
        row["partial"] = ",".join(fit.asked.partial)
    return row
