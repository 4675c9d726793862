"""Bias and coverage of covariates' log odds and of adjusted distal effects, on the study engine.

Three classes answer nine binary items. A covariate x predicts class and both outcomes, so it confounds them.
"""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, logit, ndtr, ndtri, softmax
from tables import head, row

import latentmix as lm

ITEMS = [f"u{item + 1}" for item in range(9)]
PROFILES = np.array([[-1] * 9, [1] * 9, [1, 1, -1, -1, 1, -1, 1, -1, 1]])
"""Whether each class tends to answer each item with 1."""
INTERCEPTS, LOG_ODDS = np.array([0, -0.3, -0.5]), np.array([0, 0.8, -0.6])
"""Of each class against the first."""
MEANS, SLOPE = np.array([0, 0.5, -0.5]), 0.6
"""Of the continuous outcome, whose residual variance is 1. The binary one has twice these means as its logits."""
GROUP_LOG_ODDS, GROUP_SLOPE = np.array([0, 1.0, -0.8]), 0.5
DIRECT_EFFECT = 1.0
CLUSTERS, STRATA, WITHIN_CLUSTERS = 100, 10, 0.1
"""The last is the share of each random term's variance that lies between clusters."""

_MODERATE = {"rows": 2000, "agreement": 0.745}
SETTINGS: dict[str, dict[str, Any]] = {
    "high": {"rows": 1000, "agreement": 0.9},
    "moderate": _MODERATE,
    "moderate_large": _MODERATE | {"rows": 8000},
    "moderate_small": _MODERATE | {"rows": 500},
    "survey": _MODERATE | {"rows": 2700, "agreement": 0.8, "survey": True},
    "groups_and_gaps": _MODERATE | {"agreement": 0.8, "groups": True, "gaps": True},
    "direct_effects": _MODERATE | {"agreement": 0.8, "direct": True},
}
REPLICATIONS = dict.fromkeys(SETTINGS, 500) | {"high": 1000, "moderate": 1000, "survey": 1000, "moderate_large": 300}


def normal_terms(count: int, rows: int, is_clustered: bool, random: np.random.Generator) -> np.ndarray:
    """(count, rows) of standard normal terms. The strata are bands of the clusters' part in the first."""
    own = random.normal(size=(count, rows))
    if not is_clustered:
        return own
    shared = random.normal(size=(count, CLUSTERS))
    shared[0] = ndtri((np.arange(CLUSTERS) % STRATA + random.random(CLUSTERS)) / STRATA)
    return np.sqrt(1 - WITHIN_CLUSTERS) * own + np.sqrt(WITHIN_CLUSTERS) * shared[:, np.arange(rows) % CLUSTERS]


def generate(settings: Mapping[str, Any], random: np.random.Generator) -> pl.DataFrame:
    asked = SETTINGS[settings["setting"]]
    rows = asked["rows"]
    residual, x, *normals = normal_terms(4 + len(ITEMS), rows, "survey" in asked, random)
    for_class, for_event, *for_items = ndtr(normals)
    group = random.integers(2, size=rows) * ("groups" in asked)
    priors = softmax(INTERCEPTS + np.outer(x, LOG_ODDS) + np.outer(group, GROUP_LOG_ODDS), axis=1)
    classes = (priors.cumsum(axis=1)[:, :2] < for_class[:, None]).sum(axis=1)

    logits = logit(asked["agreement"]) * PROFILES[classes]
    logits[:, :2] += DIRECT_EFFECT * x[:, None] * ("direct" in asked)
    answers = 1.0 * (np.transpose(for_items) < expit(logits))
    by_covariates = SLOPE * x + GROUP_SLOPE * group
    y, event = MEANS[classes] + by_covariates + residual, 1.0 * (for_event < expit(2 * MEANS[classes] + by_covariates))
    if "gaps" in asked:
        # Those who drop out answer four items, and have no outcomes.
        drops_out = random.random(rows) < 0.3
        answers[drops_out, 4:] = y[drops_out] = event[drops_out] = np.nan
    columns = dict(zip(ITEMS, answers.T, strict=True)) | {"x": x, "y": y, "event": event, "group": group}
    data = pl.DataFrame(columns)
    if "survey" not in asked:
        return data
    # Rows with a low outcome are sampled half as often, so the weights matter.
    cluster, weight = np.arange(rows) % CLUSTERS, np.where(y < 0, 2.0, 1.0)
    data = data.with_columns(cluster=cluster, stratum=cluster % STRATA, weight=weight)
    return data.filter(random.random(rows) < 1 / weight)


def fitted(replication: lm.Replication, *, three_step: bool) -> lm.Fit:
    """With its classes in the order of the truth."""
    asked = SETTINGS[replication.settings["setting"]]
    options: dict[str, Any] = {"items": ITEMS, "covariates": "x", "distal": "y", "categorical_distal": "event"}
    if "survey" in asked:
        options |= {"weights": "weight", "weight_kind": "sampling", "cluster": "cluster", "strata": "stratum"}
    if "groups" in asked:
        options["group"] = "group"
    if "direct" in asked:
        options["structure"] = "u1 ~ x; u2 ~ x"
    fit = lm.lca(replication.data, 3, three_step=three_step or None, starts=4, seed=replication.seed, **options)[3]
    chances = [own["value"] for own in fit.parameter_rows if own["block"] == "item_probabilities"]
    _, order = linear_sum_assignment(-PROFILES @ np.reshape(chances, (-1, 3, len(ITEMS), 2))[0, :, :, 1].T)
    return fit.relabel(order=[int(place) + 1 for place in order])


def true_event_differences(has_groups: bool) -> np.ndarray:
    """Each later class's probability of the event less the first's, averaged over the covariates."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    shifts = np.add.outer([0, GROUP_SLOPE * has_groups], SLOPE * nodes)
    chances = (expit(np.add.outer(2 * MEANS, shifts)) @ weights / weights.sum()).mean(axis=1)
    return np.asarray(chances[1:] - chances[0])


def scored(name: str, rows: list[dict[str, Any]], key: str, truths: np.ndarray) -> dict[str, float]:
    """Each estimate's error, and whether its interval covers. One that is missing does not."""
    metrics = {}
    for place, truth in enumerate(truths):
        own = rows[place] if rows else {}
        has_interval = own.get("lower") is not None
        metrics[f"covers {name} {place}"] = has_interval and own["lower"] <= truth <= own["upper"]
        metrics[f"error {name} {place}"] = own[key] - truth if has_interval else np.nan
    return metrics


def tagged(metrics: dict[str, float], method: str, errors: str) -> dict[str, float]:
    return {f"{name} {method} {errors}": value for name, value in metrics.items()}


def log_odds(rows: list[dict[str, Any]]) -> dict[str, float]:
    return scored("log_odds", [own for own in rows if own["with"] == "x"], "value", LOG_ODDS[1:])


def distal_effects(y: lm.Relation, event: lm.Relation, replication: lm.Replication) -> dict[str, float]:
    truths = true_event_differences("groups" in SETTINGS[replication.settings["setting"]])
    of_event = [own for own in event.difference_rows if own["category"] == "1"]
    of_means = scored("mean_difference", y.difference_rows, "difference", MEANS[1:])
    return of_means | scored("risk_difference", of_event, "difference", truths)


def in_three_steps(replication: lm.Replication) -> dict[str, float]:
    fit = fitted(replication, three_step=True)
    metrics = {"entropy": fit.entropy or 0.0}
    for method in ("ml", "bch"):
        covariates, y, event = fit.three_step(method)
        metrics |= tagged(log_odds(covariates.rows) | distal_effects(y, event, replication), method, "all")
    covariates, y, event = fit.three_step(first_step_known=True)
    metrics |= tagged(log_odds(covariates.rows), "ml", "known")
    metrics |= tagged(distal_effects(y, event, replication), "bch", "known")
    _, y, event = fit.three_step(adjust=False, first_step_known=True)
    return metrics | tagged(distal_effects(y, event, replication), "unadjusted", "known")


def in_one_step(replication: lm.Replication) -> dict[str, float]:
    """The covariate predicts class in the fit itself, and the outcomes follow by BCH."""
    fit = fitted(replication, three_step=False)
    found = log_odds(fit.estimates["rows"]) | distal_effects(*fit.three_step(), replication)
    at_one = fit.class_probabilities("x", at=1).to_dicts()
    at_one = [own for own in at_one if own.get("group", "0") == "0"]
    found |= scored("probability", at_one, "probability", softmax(INTERCEPTS + LOG_ODDS))
    return tagged(found, "one_step", "all")


def spread(cells: pl.DataFrame, show: str) -> str:
    """Each class's value with its Monte Carlo error."""
    return ", ".join(f"{own['value']:{show}} ({own['mcse']:.3f})" for own in cells.sort("place").to_dicts())


def report(study: lm.Study) -> None:
    parts = pl.col("metric").str.split_exact(" ", 4)
    fields = parts.struct.rename_fields(["what", "effect", "place", "method", "errors"]).struct.unnest()
    for (setting,), own in study.summary.with_columns(fields).group_by("setting", maintain_order=True):
        entropy = own.filter(what="entropy").row(0, named=True)
        print(f"\n{setting}: {entropy['n_reps']} samples, mean entropy {entropy['value']:.2f}.")
        own = own.drop_nulls("errors").sort("effect", "method")
        head("effect", "method", "bias", "coverage", "coverage with the first step known", "fewest estimates")
        for (effect, method), cells in own.group_by("effect", "method", maintain_order=True):
            errors = cells.filter(what="error", errors=cells["errors"].min())
            coverages = [spread(cells.filter(what="covers", errors=kind), ".3f") for kind in ("all", "known")]
            row(effect, method, spread(errors, "+.3f"), *coverages, errors["n_reps"].min())
    if len(study.failures):
        print(study.failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the study is kept; a second run resumes it")
    parser.add_argument("--replications", type=int, help="in every setting; by default 300 to 1,000")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    design = {
        "factors": {"setting": list(SETTINGS)},
        "generator": generate,
        "analyses": {"three_steps": in_three_steps, "one_step": in_one_step},
    }
    for setting, replications in REPLICATIONS.items():
        reps, where = options.replications or replications, {"setting": setting}
        lm.simulate(design, reps=reps, where=where, out=options.folder, threads=options.threads)
    report(lm.Study(options.folder))
