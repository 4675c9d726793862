"""A fit's parameter table with its standard errors, and the scaling of its likelihood-ratio tests."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from latentmix import _core
from latentmix.errors import EstimationError, ModelError
from latentmix.models.bridge import Plain, prepared
from latentmix.models.notes import marker_notes, notes_on_errors
from latentmix.models.table import FIXED, Row, labelled
from latentmix.models.three_step import test_rows

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

Errors = Literal["robust", "observed", "bootstrap", "none"]

SCALING = ("chisq_scaled", "scaling_factor")


def estimates_of(fit: Fit) -> Plain:
    """The parameter table's `rows`, the covariates' Wald `tests`, and `notes` on the standard errors."""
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
    notes += notes_on_errors(rows)
    if not fit.is_exploratory:
        notes += marker_notes(rows)
    for row in rows:
        if row["block"] == "alpha0" and "se" in row and not fit.has("underidentified"):
            row["lower"], row["upper"] = fit.alpha0_interval
            notes += _alpha0_notes(row)
    return {"rows": rows, "tests": tests, "notes": notes}


def scaling_of(fit: Fit) -> Row:
    """`chisq_scaled` and `scaling_factor`, as far as the fit has them."""
    is_robust = fit.has_errors and fit.se == "robust"
    if not (is_robust or fit.has_sampling_weights) or fit.has("degenerate"):
        return {}
    try:
        found = _core.scaling((fit.spec, fit.record), prepared(fit.data), fit.job)
    except (EstimationError, ModelError):
        # The standard errors fail for the same reason, and their note gives it.
        return {}
    return {key: found[key] for key in SCALING if found[key] is not None}


def _covariate_tests(fit: Fit, columns: Plain) -> list[Row]:
    """The Wald test of each covariate that predicts class."""
    names = [covariate.name for covariate in fit.schema.covariates]
    owners, rows = fit.schema.covariate_of_each_term, zip(columns["block"], columns["other"], strict=True)
    of_class = {owners[term] for block, term in rows if block == "class_coefficients"}
    return [row for row in test_rows(names, columns["tests"], columns["note"]) if row["test"] in of_class]


def _alpha0_notes(row: Row) -> list[str]:
    notes = []
    if row["lower"] == 0:
        notes.append("The interval of alpha0 reaches zero: latent classes fit about as well.")
    if row["upper"] is None:
        notes.append("The interval of alpha0 has no upper end.")
    return notes
