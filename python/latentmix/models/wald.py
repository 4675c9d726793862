"""Wald tests as the rows of a table."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from latentmix.data import Schema
from latentmix.models.bridge import Plain
from latentmix.models.table import Row

_REASONS = {
    "infinite": "no Wald test, since a coefficient is infinite",
    "singular": "no Wald test, since an estimate is not identified",
    "nothing_free": "no Wald test, since nothing is free to differ",
    "too_few_clusters": "no Wald test, since it has more degrees of freedom than the clusters less the strata",
}


def term_ranges(schema: Schema) -> list[tuple[int, int]]:
    """Where each covariate's columns begin and end."""
    widths = (len(covariate.terms) for covariate in schema.covariates)
    return list(pairwise(accumulate(widths, initial=0)))


def wald_rows(names: Sequence[str], tests: Sequence[Plain | str]) -> list[Row]:
    """Each of the core's tests, or a `note` on why there is none."""
    rows: list[Row] = []
    for name, test in zip(names, tests, strict=True):
        if isinstance(test, str):
            rows.append({"test": name, "chisq": None, "df": None, "p": None, "note": _REASONS[test]})
        else:
            rows.append({"test": name, **test})
    return rows
