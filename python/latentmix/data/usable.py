"""What must hold among the rows that enter a fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from latentmix.data.dataset import MISSING, Codes, Floats, Variable
from latentmix.data.options import option
from latentmix.errors import DataError

Coded = tuple[Variable, Codes | Floats]
"""A variable with its codes, or with its values if it is numeric."""


def present(coded: Coded) -> NDArray[np.bool_]:
    variable, data = coded
    return ~np.isnan(data) if variable.categories is None else np.asarray(data != MISSING)


def with_all(used: NDArray[np.bool_], covariates: Sequence[Coded]) -> NDArray[np.bool_]:
    """The used rows that have every one of these covariates."""
    complete = used.copy()
    for coded in covariates:
        complete &= present(coded)
    if not complete.any():
        raise DataError("No row that enters the fit has all the covariates; leave out those that are seldom known.")
    return complete


def among(used: NDArray[np.bool_] | None, coded: Coded, role: str) -> Coded:
    """A variable that varies among the used rows (None for all), without the categories that only other rows hold.

    Such a category would add a parameter that no data informs.
    """
    variable, data = coded
    seen = data if used is None else data[used]
    if variable.categories is None:
        seen = seen[~np.isnan(seen)]
        count = 0 if not seen.size else 1 + int(seen.min() < seen.max())
    else:
        count = len(variable.categories)
        if used is not None and len(kept := np.flatnonzero(np.bincount(seen, minlength=256)[:MISSING])) < count:
            lookup = np.full(256, MISSING, np.uint8)
            lookup[kept] = np.arange(count := len(kept))
            categories = tuple(variable.categories[i] for i in kept)
            scores = variable.scores and tuple(variable.scores[i] for i in kept)
            read_as = variable.read_as and tuple(variable.read_as[i] for i in kept)
            variable = replace(variable, categories=categories, scores=scores, read_as=read_as)
            coded = variable, lookup[data.astype(np.uint8)]
    if count < 2:
        fault = "has the same value in every row" if count else "is missing in every row"
        advice = f" with {option('items')}" if role == "Item" else ""
        raise DataError(f"{role} {variable.name!r} {fault}{'' if used is None else ' used'}; leave it out{advice}.")
    return coded


def check_not_collinear(terms: tuple[str, ...], covariates: Floats) -> None:
    centred = covariates - covariates.mean(axis=0)
    centred /= np.abs(centred).max(axis=0)
    # R's diagonal is the length of what the intercept and the earlier terms leave of each term.
    left = np.abs(np.diagonal(np.linalg.qr(centred / np.linalg.norm(centred, axis=0), mode="r")))
    for j, term in enumerate(terms):
        if j >= len(left) or left[j] < 1e-6:
            raise DataError(f"Covariate {term!r} is collinear with the covariates before it; leave one of them out.")
