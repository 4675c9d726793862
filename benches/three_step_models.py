"""The three-step defaults in mixtures other than LCA: two classes, a covariate, and an outcome that it confounds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from three_step import report, scored, tagged

import latentmix as lm

ROWS, REPLICATIONS = 1000, 500
LOG_ODDS, DIFFERENCE = 0.8, 0.5
"""Of the smaller class against the larger."""
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "profiles": ("lpa", {"items": "y1:y4"}),
    "factor_with_covariate": ("fmm", {"structure": "f =~ y1:y5; f ~ x"}),
    "growth": ("growth", {"items": "y1:y4", "random": "intercept"}),
    "ordinal_factor": ("fmm", {"structure": "f =~ y1:y8", "ordinal": "all"}),
}


def answers(model: str, classes: np.ndarray, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From each row's class and covariate, given as columns."""
    factor = random.normal(size=(ROWS, 1))
    if model == "profiles":
        return classes + random.normal(size=(ROWS, 4))
    if model == "factor_with_covariate":
        return 0.8 * (factor + 2.8 * classes + 0.4 * x) + 0.6 * random.normal(size=(ROWS, 5))
    if model == "growth":
        return factor + classes * (1.5 + 0.7 * np.arange(4)) + 0.8 * random.normal(size=(ROWS, 4))
    return np.digitize(1.5 * (factor + 3.2 * classes - 1) + random.logistic(size=(ROWS, 8)), [-3, -1, 1, 3.5])


def generate(settings: Mapping[str, Any], random: np.random.Generator) -> pl.DataFrame:
    x = random.normal(size=ROWS)
    classes = 1 * (random.logistic(size=ROWS) < LOG_ODDS * x - 0.7)
    items = answers(settings["setting"], classes[:, None], x[:, None], random)
    outcome = DIFFERENCE * classes + 0.6 * x + random.normal(size=ROWS)
    return pl.DataFrame({f"y{item}": column for item, column in enumerate(items.T, 1)} | {"x": x, "outcome": outcome})


def in_three_steps(replication: lm.Replication) -> dict[str, float]:
    name, options = MODELS[replication.settings["setting"]]
    third = {"covariates": "x", "distal": "outcome", "three_step": True}
    fit = getattr(lm, name)(replication.data, classes=2, starts=2, seed=replication.seed, **options, **third)[2]
    metrics = {"entropy": fit.entropy}
    for errors in ("all", "known"):
        covariates, outcome = fit.three_step(first_step_known=errors == "known")
        metrics |= tagged(scored("log_odds", covariates.rows[1:], "value", np.array([LOG_ODDS])), "ml", errors)
        found = scored("mean_difference", outcome.difference_rows, "difference", np.array([DIFFERENCE]))
        metrics |= tagged(found, "bch", errors)
    return metrics


if __name__ == "__main__":
    design = {"factors": {"setting": list(MODELS)}, "generator": generate, "analyses": {"three_steps": in_three_steps}}
    report(lm.simulate(design, reps=REPLICATIONS))
