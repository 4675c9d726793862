"""Bias, squared error and coverage: a join of the fit's parameter table with the truth's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from latentmix.models import best_assignment
from latentmix.models.bridge import Plain
from latentmix.models.fit import Fit
from latentmix.models.model import Model
from latentmix.study.replication import Metrics

Key = tuple[str, int, int, int, int]

BLOCKS = frozenset(
    "class_proportions item_probabilities intercepts residual_variances standardized_loadings "  # noqa: SIM905
    "standardized_factor_means factor_correlations standardized_residual_variances".split()
)
"""What does not depend on how the factors' units were chosen."""


def _rows(
    columns: Plain, classes: Sequence[int], factors: Sequence[int], signs: Sequence[float]
) -> Iterator[tuple[Key, int, float]]:
    """Each row's key under new numbers for classes and factors, its position, and the sign that its value takes."""
    indices = zip(
        columns["block"], *(columns[key].tolist() for key in ("class", "item", "factor", "other")), strict=True
    )
    for position, (block, group, item, factor, other) in enumerate(indices):
        if block not in BLOCKS or (block == "item_probabilities" and other == 0):
            continue
        sign = signs[factor] if factor >= 0 else 1.0
        if block == "factor_correlations":
            sign *= signs[other]
            other, factor = sorted((factors[factor], factors[other]))
        elif factor >= 0:
            factor = factors[factor]
        yield (block, classes[group], item, factor, other), position, sign


def _join(
    fitted: Plain, truth: Model, matching: tuple[list[int], list[int], list[float]]
) -> Iterator[tuple[Key, int, float, float]]:
    """Each shared parameter's key, its position in the fitted table, its sign there, and its true value."""
    factors, values = range(truth.factors or 0), truth.columns["value"].tolist()
    true = {key: values[at] for key, at, _ in _rows(truth.columns, range(truth.classes), factors, [1.0] * len(factors))}
    return ((key, at, sign, true[key]) for key, at, sign in _rows(fitted, *matching) if key in true)


def recovery(fit: Fit, truth: Model, order: list[int], *, by_class: bool, coverage: bool) -> Metrics:
    """`bias_`, `mse_` and `coverage_` of each block, averaged over its parameters. `order` matches the classes."""
    factors, signs, estimate, frame, zero = [], [], Model(fit.values, fit.schema), truth, -1
    if fit.family == "fmm":
        if fit.factors != truth.factors or len(fit.structures) > 1:
            return {}
        overlap = fit.standardized_loadings(order[0]).T @ truth.standardized_loadings()
        factors = best_assignment(np.abs(overlap))
        signs = [float(np.sign(overlap[own, true])) for own, true in enumerate(factors)]
        zero = int(np.abs(truth.values["fmm"]["factors"]["means"]).sum(axis=1).argmin())
        if not fit.spec.get("fmm", {}).get("zero_intercepts"):
            # The factors' origin is a convention: errors are taken at the truth's, and intervals at the fit's.
            estimate, frame = estimate.with_reference(order[zero]), truth.with_reference(order.index(0))
            truth = truth.with_reference(zero)
    matching = ([order.index(k) for k in range(fit.classes)], factors, signs)

    errors: defaultdict[str, list[float]] = defaultdict(list)
    values = estimate.columns["value"].tolist()
    for (block, group, *_), at, sign, true in _join(estimate.columns, truth, matching):
        if not (block == "standardized_factor_means" and group == zero):
            errors[f"{block}_class{group + 1}" if by_class else block].append(sign * values[at] - true)
    metrics = {f"bias_{name}": sum(own) / len(own) for name, own in errors.items()}
    metrics |= {f"mse_{name}": sum(error * error for error in own) / len(own) for name, own in errors.items()}
    if not by_class:
        # Shares sum to one, so their errors cancel.
        metrics.pop("bias_class_proportions", None)

    if coverage and fit.has_errors and fit.stored is None:
        hits: defaultdict[str, list[bool]] = defaultdict(list)
        lower, upper, notes = (fit.uncertainty[key] for key in ("lower", "upper", "note"))
        for (block, *_), at, sign, true in _join(fit.uncertainty, frame, matching):
            # A parameter that got no interval is not covered by one.
            if notes[at] != "fixed":
                hits[block].append(bool(lower[at] <= sign * true <= upper[at]))
        metrics |= {f"coverage_{block}": sum(own) / len(own) for block, own in hits.items()}
    return metrics
