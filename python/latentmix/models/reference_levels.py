"""A fit's parameters with other reference levels for its categorical covariates.

The old terms are a linear function of the new ones, so the same log odds have other coefficients.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from latentmix import _core
from latentmix.data import Schema, Variable
from latentmix.data.dataset import Floats
from latentmix.data.recoding import new_codes
from latentmix.models.bridge import Plain, in_sentences
from latentmix.models.table import LOG_ODDS


def term_map(old: Sequence[Variable], new: Sequence[Variable]) -> Floats:
    """The square matrix that takes a row's (1, old terms) to its (1, new terms)."""
    matrix = np.eye(1 + len(Schema(covariates=tuple(old)).covariate_terms))
    first = 1
    for before, after in zip(old, new, strict=True):
        own = slice(first, first + len(before.terms))
        first = own.stop
        if before.categories is not None:
            # (old categories, new terms)
            indicators = np.eye(len(before.categories))[new_codes(before, after), 1:]
            matrix[own, 0] = indicators[0]
            matrix[own, own] = (indicators[1:] - indicators[0]).T
    return matrix


def with_terms_mapped(values: _core.Parameters, to_new: Floats) -> _core.Parameters:
    """The same model in the new terms. Only the classes may depend on those that change."""
    plain = values.to_plain()
    to_old = np.linalg.inv(to_new).round()
    logits: dict[tuple[int, int], Floats] = {}
    regression = [row for row in plain["rows"] if row["block"] in LOG_ODDS]
    for row in regression:
        logits.setdefault((row["group"], row["class"]), np.zeros(len(to_new)))[_term(row)] = row["value"]
    for row in regression:
        row["value"] = float(logits[row["group"], row["class"]] @ to_old[:, _term(row)])

    # A fit records its covariates' moments only where its structure names some.
    if any(row["block"].endswith("_coefficients") and row["block"] not in LOG_ODDS for row in plain["rows"]):
        _map_moments(plain["population"], to_new)
    with in_sentences():
        return _core.Parameters(plain)


def _map_moments(population: Plain, to_new: Floats) -> None:
    slopes = to_new[1:, 1:]
    population["covariate_means"] = (np.array(population["covariate_means"]) @ slopes.T + to_new[1:, 0]).tolist()
    population["covariate_covariances"] = (slopes @ np.array(population["covariate_covariances"]) @ slopes.T).tolist()


def _term(row: Plain) -> int:
    return 0 if row["block"] == "class_intercepts" else 1 + int(row["other"])
