"""Drton and Plummer's singular BIC, which charges less than BIC for a class or a factor that may be spare.

If a smaller model is true, many values of a larger one's parameters give the same distribution, so they cost less than
their number. What they cost is the *learning coefficient*. It depends on which smaller model is true, so each model's
evidence is an average over those, weighted by their own evidence.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from latentmix.models.fit import Fit


def singular_bics(fits: Iterable[Fit]) -> dict[Fit, float]:
    """The sBIC of each fit whose model is also among these with one class, or one factor in EFA. GoM has none.

    A degenerate fit has none either, and adds nothing to the others'.
    """
    values: dict[Fit, float] = {}
    for ladder in _ladders([fit for fit in dict.fromkeys(fits) if not fit.has_grades and not fit.has("degenerate")]):
        ln_evidence: list[float] = []
        for place, fit in enumerate(ladder):
            ln_evidence.append(_ln_evidence([_ln_marginal(fit, true) for true in ladder[: place + 1]], ln_evidence))
        values |= {fit: -2 * own for fit, own in zip(ladder, ln_evidence, strict=True)}
    return values


def _size(fit: Fit) -> int:
    return (fit.factors or 0) if fit.is_exploratory else fit.values.classes


def _ladders(fits: Sequence[Fit]) -> list[list[Fit]]:
    """The sets of fits that differ only in size, each from size 1 up. One class has nothing that varies."""

    def model(fit: Fit) -> Hashable:
        return fit.kinds if fit.is_exploratory else (fit.kinds, fit.structures, replace(fit.asked, vary=()))

    ladders = []
    for smallest in (fit for fit in fits if _size(fit) == 1):
        larger = sorted((fit for fit in fits if _size(fit) > 1 and model(fit) == model(smallest)), key=_size)
        for vary in dict.fromkeys(fit.asked.vary for fit in larger) or [()]:
            ladders.append([smallest, *(fit for fit in larger if fit.asked.vary == vary)])
    return ladders


def _learning_coefficient(fit: Fit, true: Fit) -> float:
    """For factors it is exact. For classes it is a bound, with a prior on the shares that keeps them from zero."""
    spare = _size(fit) - _size(true)
    if fit.is_exploratory:
        return true.n_parameters / 2 + spare * (len(fit.schema.items) - _size(true)) / 4
    further = fit.n_parameters - true.n_parameters
    besides_shares = further - spare * fit.values.groups
    return (true.n_parameters + min(further / 2, besides_shares)) / 2


def _ln_marginal(fit: Fit, true: Fit) -> float:
    """About the logarithm of a fit's marginal likelihood, if the model `true` holds. It allows for a survey design."""
    effect = fit.record["design_effect"] if fit.record.get("design_adjusted") else 1.0
    return float(fit.loglik / effect - _learning_coefficient(fit, true) * math.log(fit.n / effect))


def _ln_evidence(marginals: Sequence[float], smaller: Sequence[float]) -> float:
    """The logarithm of the L that solves Σⱼ (L − Mⱼ) Lⱼ = 0, where the last Lⱼ is L itself.

    `marginals` are the logarithms of the Mⱼ, and `smaller` those of the other Lⱼ. The equation is L² + bL − c = 0.
    """
    if not smaller:
        return marginals[0]
    ln_sum = float(np.logaddexp.reduce(smaller))
    ln_c = float(np.logaddexp.reduce(np.add(marginals[:-1], smaller)))
    ln_unit = max(ln_sum, marginals[-1], ln_c / 2)
    b = math.exp(ln_sum - ln_unit) - math.exp(marginals[-1] - ln_unit)
    root = math.sqrt(b * b + 4 * math.exp(ln_c - 2 * ln_unit))
    # Of the two forms of the positive root, this is the one in which nothing cancels.
    return ln_c - ln_unit - math.log((root + b) / 2) if b > 0 else ln_unit + math.log((root - b) / 2)
