"""A fit's parameter table with its standard errors, and the scaling of its likelihood-ratio tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from latentmix import _core
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, prepared
from latentmix.models.notes import marker_notes, notes_on_errors
from latentmix.models.reference_levels import term_map
from latentmix.models.regression import Classes, Effects, described, rearranged
from latentmix.models.table import FIXED, Row, labelled
from latentmix.models.wald import wald_rows

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

Errors = Literal["robust", "observed", "bootstrap", "none"]

SCALING = ("chisq_scaled", "scaling_factor")
_SLOPES = (
    "class_intercepts",
    "class_coefficients",
    "item_coefficients",
    "factor_coefficients",
    "category_coefficients",
)
_TESTED = (*_SLOPES, "factor_regressions", "associations")
"""The blocks whose rows get a p-value, since zero is what a reader would hold them against."""


def estimates_of(fit: Fit) -> Plain:
    """The parameter table's `rows`, the covariates' Wald `tests` and `regressions`, and `notes` on the errors."""
    columns, tests, notes = fit.columns, [], []
    if fit.has_errors and fit.has("degenerate"):
        notes.append("No standard errors, since the solution is degenerate.")
    elif fit.has_errors:
        try:
            columns = fit.presented(fit.uncertainty)
            tests = _covariate_tests(fit, columns)
        except (EstimationError, ModelError) as error:
            notes.append(f"No standard errors. {error}")
    if failed := columns.get("failed"):
        notes.append(f"{failed} of {fit.draws} bootstrap resamples could not be fitted and are left out.")

    rows = labelled(columns, fit.schema, fit.factor_names)
    for row, free in zip(rows, fit.columns["free"].tolist(), strict=True):
        row["note"] = "fixed" if free == FIXED else row.get("note")
    if "p" in columns and any(row["block"] in _TESTED for row in rows):
        for row, p in zip(rows, columns["p"].tolist(), strict=True):
            is_tested = row["block"] in _TESTED and row["se"] is not None
            row |= {"p": p if is_tested else None, "note": row.pop("note")}
    regressions = _regressions(fit, columns)
    if regressions and fit.reference_class:
        rows = Effects(regressions, fit.schema, classes_of(fit)).against_reference(rows, columns)
    notes += notes_on_errors(rows)
    if not fit.is_exploratory:
        notes += marker_notes(rows)
    for row in rows:
        if row["block"] == "alpha0" and "se" in row and not fit.has("underidentified"):
            row["lower"], row["upper"] = fit.alpha0_interval
            notes += _alpha0_notes(row)
    return {"rows": rows, "tests": tests, "notes": notes} | ({"regressions": regressions} if regressions else {})


def classes_of(fit: Fit) -> Classes:
    return Classes(fit.class_names, fit.has_class_names, fit.reference_class)


def groups_share_classes(fit: Fit) -> bool:
    """Whether the fit has latent classes that are measured alike in its groups, but for any items that were freed."""
    return fit.values.classes > 1 and fit.asked.invariance in ("strong", "strict")


def has_effects(fit: Fit) -> bool:
    """Whether covariates predict class in the fit itself."""
    return "class_coefficients" in fit.columns["block"]


def effects_of(fit: Fit) -> Effects:
    """How the fit's own covariates predict class."""
    if not has_effects(fit):
        elsewhere = "; those of the third step are in three_step()[0]" if fit.auxiliary else ""
        raise ModelError(f"No covariate predicts class in this fit{elsewhere}.")
    regressions, saved = fit.estimates.get("regressions"), []
    if regressions is None:
        # An older release saved the fit.
        regressions = _regressions(fit, fit.columns)
        saved = [row for row in fit.estimates["rows"] if row["block"] == "class_coefficients" and row.get("se")]
    if not _has_errors(regressions) and any("log odds are infinite" in flag.message for flag in fit.flags):
        raise ModelError("Some of this fit's log odds are infinite, and it has no standard errors to tell which.")
    return Effects(regressions, fit.schema, classes_of(fit), saved)


def odds_ratio_entries(fit: Fit) -> Row:
    """`odds_ratios` and `contrasts` for the fit's dictionary, if its estimates have them with errors."""
    regressions = fit.estimates.get("regressions")
    if not regressions or not _has_errors(regressions):
        return {}
    effects = effects_of(fit)
    return {"odds_ratios": effects.odds_ratio_rows, "contrasts": effects.contrast_rows}


def _has_errors(regressions: Sequence[Plain]) -> bool:
    return regressions[0]["model"]["coefficients"]["uncertainty"] is not None


def restated_log_odds(old: Fit, new: Fit, order: Sequence[int], rows: list[Row]) -> Plain:
    """The `rows` and `regressions` of the `new` fit, whose class k was class `order[k]` of the `old` stored one."""
    if not has_effects(old):
        return {"rows": rows}
    is_restated = new.values is not old.values or bool(new.reference_class or old.reference_class)
    if "regressions" in old.estimates:
        to_new = term_map(old.schema.covariates, new.schema.covariates)
        regressions = [rearranged(regression, order, to_new) for regression in old.estimates["regressions"]]
    elif is_restated:
        # An older release saved the fit without the covariances that other log odds need for their errors.
        regressions = _regressions(new, new.columns)
    else:
        return {"rows": rows}
    if is_restated:
        rows = Effects(regressions, new.schema, classes_of(new)).against_reference(rows, new.columns)
    return {"rows": rows, "regressions": regressions}


def _regressions(fit: Fit, columns: Plain) -> list[Plain]:
    """Each group's regression of class on covariates, with errors if the `columns` have them."""
    if not has_effects(fit):
        return []
    regressions, data = [], fit.source
    for place, model in enumerate(columns.get("regressions") or _core.class_regressions(fit.values)):
        group = place if fit.schema.group else None
        if data is None or data.covariates is None:
            regressions.append({"group": group, "model": model})
        else:
            rows = data.used if group is None else data.used & (data.groups == group)
            regressions.append(described(model, group, fit.schema, data.covariates, data.weights, rows))
    return regressions


def scaling_of(fit: Fit) -> Row:
    """`chisq_scaled` and `scaling_factor`, as far as the fit has them."""
    is_robust = fit.has_errors and fit.se == "robust"
    if not (is_robust or fit.has_design) or fit.has("degenerate"):
        return {}
    try:
        found = _core.scaling((fit.spec, fit.record), prepared(fit.data), fit.job)
    except (EstimationError, ModelError):
        # The standard errors fail for the same reason, and their note gives it.
        return {}
    return {key: found[key] for key in SCALING if found[key] is not None}


def _covariate_tests(fit: Fit, columns: Plain) -> list[Row]:
    """The Wald test of each covariate that predicts class, and then that of any groups whose classes are the same."""
    names = [covariate.name for covariate in fit.schema.covariates]
    owners, rows = fit.schema.covariate_of_each_term, zip(columns["block"], columns["other"], strict=True)
    of_class = {owners[term] for block, term in rows if block == "class_coefficients"}
    tests = [row for row in wald_rows(names, columns["tests"]) if row["test"] in of_class]
    if fit.schema.group and groups_share_classes(fit):
        tests += wald_rows([fit.schema.group.name], columns["group_tests"])
    return tests


def _alpha0_notes(row: Row) -> list[str]:
    notes = []
    if row["lower"] == 0:
        notes.append("The interval of alpha0 reaches zero: latent classes fit about as well.")
    if row["upper"] is None:
        notes.append("The interval of alpha0 has no upper end.")
    return notes
