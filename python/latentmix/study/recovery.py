"""Bias, squared error and coverage: a join of the fit's parameter table with the truth's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from latentmix.models import best_assignment
from latentmix.models.bridge import Plain
from latentmix.models.fit import Fit
from latentmix.models.model import Model
from latentmix.models.table import Row
from latentmix.study.replication import Metrics

Key = tuple[str, int, int, int, int]

BLOCKS = frozenset(
    {"class_proportions", "item_probabilities", "means", "variances", "intercepts", "residual_variances"}
    | {"standardized_loadings", "standardized_factor_means", "factor_correlations", "standardized_residual_variances"}
)
"""What does not depend on how the factors' units were chosen."""


class _Labels(NamedTuple):
    """The true number of each of a table's classes and factors, and each factor's direction in each class."""

    classes: Sequence[int]
    factors: Sequence[int]
    signs: Sequence[Sequence[float]]


def _rows(columns: Plain, labels: _Labels) -> Iterator[tuple[Key, int, float]]:
    """Each row's key in the truth's numbers, its position, and the sign that its value takes."""
    indices = zip(
        columns["block"], *(columns[key].tolist() for key in ("class", "item", "factor", "other")), strict=True
    )
    for position, (block, group, item, factor, other) in enumerate(indices):
        if block not in BLOCKS or (block == "item_probabilities" and other == 0):
            continue
        sign = labels.signs[group][factor] if factor >= 0 else 1.0
        if block == "factor_correlations":
            sign *= labels.signs[group][other]
            other, factor = sorted((labels.factors[factor], labels.factors[other]))
        elif factor >= 0:
            factor = labels.factors[factor]
        yield (block, labels.classes[group], item, factor, other), position, sign


@lru_cache(maxsize=16)
def _true_values(truth: Model) -> dict[Key, float]:
    factors, values = range(truth.factors or 0), truth.columns["value"].tolist()
    own = _Labels(range(truth.classes), factors, [[1.0] * len(factors)] * truth.classes)
    return {key: values[at] for key, at, _ in _rows(truth.columns, own)}


def _join(fitted: Model, truth: Model, labels: _Labels) -> Iterator[tuple[Key, int, float, float]]:
    """Each shared parameter's key, its position in the fitted table, its sign there, and its true value."""
    true = _true_values(truth)
    return ((key, at, sign, true[key]) for key, at, sign in _rows(fitted.columns, labels) if key in true)


def _labels(fit: Fit, truth: Model, order: list[int]) -> _Labels:
    classes = [order.index(k) for k in range(fit.classes)]
    if not fit.has_factors:
        return _Labels(classes, [], [])
    overlaps = np.array(
        [fit.standardized_loadings(own).T @ truth.standardized_loadings(true) for own, true in enumerate(classes)]
    )
    # A factor without variance has no standardised loadings.
    overlaps = np.nan_to_num(overlaps)
    factors = best_assignment(np.abs(overlaps).sum(axis=0))
    return _Labels(classes, factors, np.where(overlaps[:, range(len(factors)), factors] < 0, -1.0, 1.0).tolist())


def covers(row: Row, true: float) -> bool:
    """A parameter that got no interval is not covered by one. An interval may lack its upper end."""
    return row.get("lower") is not None and row["lower"] <= true and (row["upper"] is None or true <= row["upper"])


def recovery(fit: Fit, truth: Model, order: list[int], *, by_class: bool, coverage: bool) -> Metrics:
    """`bias_`, `mse_` and `coverage_` of each block, averaged over its parameters. `order` matches the classes."""
    has_groups_of_classes = fit.components > fit.classes or truth.components > truth.classes
    if fit.factors != truth.factors or len(fit.structures) > 1 or has_groups_of_classes:
        return {}
    labels, estimate, truth = _labels(fit, truth, order), fit.as_mixture(), truth.as_mixture()
    frame, at_zero = truth, []
    if fit.has_factors and "intercepts" in fit.vary:
        truth = frame = truth.with_means_as_intercepts()
        at_zero = list(range(fit.classes))
    elif fit.has_factors and not fit.values.factor_means()[fit.zero_class].any():
        at_zero = [zero := truth.zero_class]
        if not fit.asked.zero_intercepts:
            # The factors' origin is a convention: errors are taken at the truth's, and intervals at the fit's.
            frame = truth.with_reference(labels.classes[fit.zero_class])
            estimate, truth = estimate.with_reference(order[zero]), truth.with_reference(zero)

    errors: defaultdict[str, list[float]] = defaultdict(list)
    values = estimate.columns["value"].tolist()
    for (block, group, *_), at, sign, true in _join(estimate, truth, labels):
        if not (block == "standardized_factor_means" and group in at_zero):
            errors[f"{block}_class{group + 1}" if by_class else block].append(sign * values[at] - true)
    metrics = {f"bias_{name}": sum(own) / len(own) for name, own in errors.items()}
    metrics |= {f"mse_{name}": sum(error * error for error in own) / len(own) for name, own in errors.items()}
    # Shares sum to one, so their errors cancel.
    metrics.pop("bias_class_proportions", None)

    if coverage:
        hits: defaultdict[str, list[bool]] = defaultdict(list)
        rows = fit.estimates["rows"]
        for (block, *_), at, sign, true in _join(fit, frame, labels):
            if rows[at].get("note") != "fixed":
                hits[block].append(covers(rows[at], sign * true))
        metrics |= {f"coverage_{block}": sum(own) / len(own) for block, own in hits.items()}
    return metrics
