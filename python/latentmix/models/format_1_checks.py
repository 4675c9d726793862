"""The keys and types of a fit saved by 0.2.0 or earlier, which has no checksum to vouch for it."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from latentmix.models.bridge import Plain
from latentmix.models.model import Model
from latentmix.models.table import Row

_FREE_BLOCKS = (
    "class_proportions",
    "item_probabilities",
    "means",
    "variances",
    "covariances",
    "alpha",
    "loadings",
    "intercepts",
    "residual_variances",
    "factor_means",
    "factor_variances",
    "factor_covariances",
    "class_intercepts",
    "class_coefficients",
)
_Values = dict[tuple[object, ...], float]
_SPEC_KEYS = {
    "lca": {"classes", "covariance"},
    "gom": {"classes", "method", "variances", "plain_starts"},
    "efa": {"factors", "rotation"},
    "fmm": {"classes", "structures", "zero_intercepts", "vary"},
}
_FAMILIES = {"lca": "lca", "lpa": "lca", "gom": "gom", "efa": "fmm", "cfa": "fmm", "fmm": "fmm"}


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Categorical(_Part):
    name: str
    categories: Annotated[list[str], Field(min_length=1)]


class _Numeric(_Part):
    name: str
    categories: None


class _Schema(_Part):
    categorical: list[_Categorical]
    continuous: list[_Numeric]
    covariates: list[_Categorical | _Numeric]
    group: _Categorical | None
    missing: list[str]


class _Flag(_Part):
    kind: str
    message: str


class _Start(_Part):
    objective: float | None
    iterations: NonNegativeInt
    status: str


class _TruncatedChiSquare(_Part):
    value: float | None
    threshold: float
    patterns: NonNegativeInt


class _Indices(_Part):
    chisq: float | None
    df: float | None
    chisq_p: float | None
    cfi: float | None
    tli: float | None
    rmsea: float | None
    srmr: float | None


class _Record(_Part):
    parameters: Annotated[dict[str, Any], Field(min_length=1, max_length=1)]
    """The migration and the core check these as they read them."""
    loglik: float
    n_parameters: NonNegativeInt
    n: PositiveFloat
    converged: bool
    flags: list[_Flag]
    starts: Annotated[list[_Start], Field(min_length=1)]
    replications: NonNegativeInt
    entropy: float | None
    elbo: float | None
    loglik_error: float | None
    chi2_tr: _TruncatedChiSquare | None
    indices: _Indices | None
    class_proportions: list[float]
    aic: float
    bic: float
    sabic: float
    caic: float
    icl: float | None
    elbo_bic: float | None


class _Estimate(_Part):
    block: str
    in_class: Annotated[PositiveInt | None, Field(alias="class")]
    group: str | None = None
    item: str | None
    factor: str | None
    category: str | None
    other: Annotated[str | None, Field(alias="with")]
    value: float | None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    rhat: float | None = None
    ess: float | None = None
    note: str | None = None


class _WaldTest(_Part):
    test: str
    chisq: float | None
    df: float | None
    p: float | None


class _Estimates(_Part):
    rows: list[_Estimate]
    tests: list[_WaldTest]
    notes: list[str]


class _Document(_Part):
    format: str
    format_version: Literal[1]
    package_version: Literal["0.1.0", "0.2.0"]
    variables: Annotated[_Schema, Field(alias="schema")]
    structures: list[list[Annotated[tuple[str, list[str]], Field(strict=False)]]]
    factor_names: list[list[str]]
    model: str
    spec: Annotated[dict[str, dict[str, Any]], Field(min_length=1, max_length=1)]
    fit: _Record
    se: Literal["robust", "observed", "bootstrap", "none"]
    tests: dict[str, float | None]
    estimates: _Estimates


def check_shape(document: Plain) -> None:
    """Raise a `ValueError` if a key is missing or unknown, or a value has the wrong type."""
    checked = _Document.model_validate(document)
    ((kind, spec),) = checked.spec.items()
    (family,) = checked.fit.parameters
    if not _SPEC_KEYS[kind] <= spec.keys() or not _FAMILIES[checked.model] == _FAMILIES[kind] == family:
        raise ValueError("the model, its specification and its parameters disagree")
    if len({frozenset(row) for row in document["estimates"]["rows"]}) != 1:
        raise ValueError("the parameter table's rows have different columns")


def check_agreement(document: Plain, model: Model) -> None:
    """Raise a `ValueError` unless the parts that repeat one another agree, as they do not after most edits."""
    record, rows = document["fit"], document["estimates"]["rows"]
    if ("group" in rows[0]) != bool(model.schema.group):
        raise ValueError("the groups are not those of the parameter table")
    is_degenerate = any(flag["kind"] == "degenerate" for flag in record["flags"])
    for block in _FREE_BLOCKS:
        shown, used = _values(rows, block), _values(model.parameter_rows, block)
        # A table with standard errors was made at a point inside the bounds, which can move a variance far.
        may_differ = is_degenerate or block.endswith("variances")
        if shown.keys() != used.keys() or not (may_differ or _are_near(shown, used)):
            raise ValueError(f"the table's {block} are not those of the parameters")

    deviance, count = -2 * record["loglik"], record["n_parameters"]
    if not (math.isclose(record["aic"], deviance + 2 * count) and math.isclose(record["caic"], record["bic"] + count)):
        raise ValueError("the criteria are not those of the log-likelihood")

    if {row["item"] for row in model.parameter_rows} - {None} != set(model.item_names):
        raise ValueError("the items are not those of the parameters")
    listed = {(row["item"], row["category"]) for row in model.parameter_rows if row["category"] is not None}
    if listed != {(item.name, label) for item in model.schema.categorical for label in item.categories or ()}:
        raise ValueError("the categories are not those of the parameters")
    if bool(model.structures) != model.has_factors:
        raise ValueError("only a factor model has a structure, and it must have one")
    for structure in model.structures:
        if not all(set(items) <= set(model.item_names) for _, items in structure.factors):
            raise ValueError("a structure names an unknown item")


def _values(rows: list[Row], block: str) -> _Values:
    """Each row's value by its labels. A pair of factors may stand in either order."""
    values: _Values = {}
    for row in rows:
        if row["block"] == block:
            pair = frozenset((row["factor"], row["with"]))
            values[row.get("group"), row["class"], row["item"], row["category"], pair] = row["value"]
    return values


def _are_near(shown: _Values, used: _Values) -> bool:
    tolerance = 1e-6 + 0.01 * max(map(abs, used.values()), default=0)
    return all(abs(shown[key] - used[key]) <= tolerance for key in used)
