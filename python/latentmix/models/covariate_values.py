"""The values of a covariate at which class probabilities are given."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np

from latentmix.data import Variable
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError

Value = str | float
"""A number, or the label of a category."""

MOST_DISTINCT = 11
"""A numeric covariate with no more values than this is shown at each of them."""
STEPS = 41
"""Any other is shown at this many, from its 1st percentile to its 99th."""


def shown_values(column: Floats) -> list[float]:
    distinct = np.unique(column)
    if len(distinct) <= MOST_DISTINCT:
        return [float(value) for value in distinct]
    low, high = np.quantile(column, [0.01, 0.99])
    ends = (low, high) if low < high else (distinct[0], distinct[-1])
    return [float(value) for value in np.linspace(*ends, STEPS)]


def code_of(covariate: Variable, value: object) -> float:
    """A numeric covariate's value, or the code of a categorical one's."""
    is_number = isinstance(value, Real) and math.isfinite(value)
    if covariate.categories is None:
        if not is_number:
            raise ModelError(f"{covariate.name!r} takes finite numbers, not {value!r}.")
        return float(value)  # type: ignore[arg-type]
    label = f"{value:.15g}" if is_number and not isinstance(value, bool) else str(value)
    for labels in (covariate.categories, covariate.as_read.categories or ()):
        if label in labels:
            return float(labels.index(label))
    raise ModelError(f"{covariate.name!r} has no category {value!r}; choose from {', '.join(covariate.categories)}.")


def values_of(covariate: Variable, at: Iterable[Value] | Value | None, shown: Sequence[float]) -> Sequence[Value]:
    """The values that were asked for; or else all of its categories, or the numbers that are `shown` by default."""
    if at is None:
        return covariate.categories or shown
    given = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if not given:
        raise ModelError(f"Give at least one value of {covariate.name!r}.")
    codes = [code_of(covariate, value) for value in given]
    return codes if covariate.categories is None else [covariate.categories[int(code)] for code in codes]
