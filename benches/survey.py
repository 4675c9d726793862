"""Coverage, selection and the size of tests under survey designs, beside the same with the design ignored."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from survey_samples import MEANS, OUTCOME_MEANS, PROBABILITIES, SAMPLES, SHARES, draw
from tables import head, row

import latentmix as lm
from latentmix.study.replication import Metrics, Replication

LEVEL = 0.05
CLASSES = len(SHARES)
Options = dict[str, Any]


def options_of(replication: Replication, allowed_for: str) -> Options:
    """What a user would pass who allows for the whole `design`, only the `weights`, or `nothing`."""
    sample = SAMPLES[replication.settings["sample"]]
    options: Options = {"items": [name for name in replication.data.columns if name.startswith("y")]}
    options |= {"seed": replication.seed, "threads": 1}
    if sample["weighted"] and allowed_for != "nothing":
        options["weights"] = "weight"
    if sample["schools"] and allowed_for == "design":
        options |= {"cluster": "school", "strata": "stratum"}
    return options


def mixture(replication: Replication, classes: int | str, **options: Any) -> lm.Fits:
    fit = lm.lca if replication.settings["model"] == "lca" else lm.lpa
    return fit(replication.data, classes, **options)


def true_class_of(fit: lm.Fit, replication: Replication) -> dict[int, int]:
    """For each fitted class's number, the true class that most of its rows are in."""
    table = np.zeros((CLASSES, CLASSES))
    np.add.at(table, (fit.posterior["class"].to_numpy() - 1, replication.classes), 1)
    return dict(enumerate(linear_sum_assignment(table, maximize=True)[1], 1))


def share_covered(rows: Iterable[dict[str, Any]], truth: Callable[[dict[str, Any]], float]) -> float:
    """A parameter without an interval is not covered."""
    return float(np.mean([own["lower"] is not None and own["lower"] <= truth(own) <= own["upper"] for own in rows]))


def rejections(p_values: dict[str, float | None]) -> Metrics:
    """A test that is withheld has no figure."""
    return {name: p <= LEVEL for name, p in p_values.items() if p is not None}


def coverage(replication: Replication, options: Options) -> Metrics:
    fit = mixture(replication, CLASSES, **options).fits[0]
    true, table = true_class_of(fit, replication), fit.parameters
    shares = table.filter(block="class_proportions").to_dicts()
    if replication.settings["model"] == "lca":
        items, truths = table.filter(block="item_probabilities", category="1").to_dicts(), PROBABILITIES
    else:
        items, truths = table.filter(block="means").to_dicts(), MEANS
    return {
        "class shares": share_covered(shares, lambda own: SHARES[true[own["class"]]]),
        "items": share_covered(items, lambda own: truths[true[own["class"]], int(own["item"][1:]) - 1]),
    }


def bootstrap_coverage(replication: Replication, options: Options) -> Metrics:
    return coverage(replication, options | {"se": "bootstrap"})


def third_step(replication: Replication, options: Options) -> Metrics:
    """The coverage of BCH's means of the outcome, and the size of the Wald test of a school-level covariate."""
    fit = mixture(replication, CLASSES, distal="outcome", **options).fits[0]
    true, means = true_class_of(fit, replication), fit.three_step("bch")[0].parameters.filter(block="means")
    regression = mixture(replication, CLASSES, covariates="budget", starts=4, **options).fits[0]
    return {
        "BCH means covered": share_covered(means.to_dicts(), lambda own: OUTCOME_MEANS[true[own["class"]]]),
        "Wald test rejects": regression.covariate_tests["p"][0] <= LEVEL,
    }


def selection(replication: Replication, options: Options) -> Metrics:
    fits = mixture(replication, f"1-{CLASSES + 1}", starts=20, **options)
    return {"right number": fits.best().classes == CLASSES}


def factor_tests(replication: Replication, options: Options) -> Metrics:
    """The χ² test of the true model, and the scaled tests of invariance between two sectors of schools."""
    structure = "f =~ " + " + ".join(options["items"])
    options = {name: value for name, value in options.items() if name != "items"}
    ladder = lm.invariance(replication.data, structure, group="sector", **options)
    found = {level: ladder[level].statistics["diff_scaled_p"] for level in ("metric", "strong", "strict")}
    return rejections(found | {"χ²": lm.cfa(replication.data, structure, **options).best().statistics["chisq_p"]})


def class_invariance(replication: Replication, options: Options) -> Metrics:
    """The scaled test of equal item probabilities in two sectors of schools."""
    ladder = lm.invariance(replication.data, group="sector", classes=CLASSES, starts=6, **options)
    return rejections({"strong": ladder["strong"].statistics["diff_scaled_p"]})


def vlmr(replication: Replication, options: Options) -> Metrics:
    """The test of one class too many."""
    fits = mixture(replication, CLASSES + 1, vlmr=True, starts=20, **options)
    return rejections({"VLMR": fits[CLASSES + 1].statistics["vlmr_p"]})


CLUSTERED = ["100 schools", "24 schools"]
STUDIES = {
    "coverage": (coverage, ["lca", "lpa"], CLUSTERED, 500),
    "bootstrap": (bootstrap_coverage, ["lca"], CLUSTERED, 100),
    "third-step": (third_step, ["lca"], CLUSTERED, 300),
    "selection": (selection, ["lca", "lpa"], [*CLUSTERED, "24 large schools"], 100),
    "factor-tests": (factor_tests, ["cfa"], CLUSTERED, 400),
    "class-invariance": (class_invariance, ["lca"], CLUSTERED, 300),
    "vlmr": (vlmr, ["lca"], ["simple", "weighted", *CLUSTERED], 150),
}
"""Each study's analysis, models, samples and replications."""


def analyse(analysis: Callable[[Replication, Options], Metrics], allowed_for: str, replication: Replication) -> Metrics:
    return analysis(replication, options_of(replication, allowed_for))


def report(summary: pl.DataFrame) -> None:
    """Percentages, with their Monte Carlo errors."""
    analyses = summary["analysis"].unique(maintain_order=True).to_list()
    head("model", "sample", "measure", *(f"allowing for {name}" for name in analyses))
    for key, own in summary.group_by("model", "sample", "metric", maintain_order=True):
        if key[-1] == "failed" and own["value"].sum() == 0:
            continue
        cells = {r["analysis"]: f"{100 * r['value']:.1f} ({100 * r['mcse']:.1f})" for r in own.to_dicts()}
        row(*key, *(cells.get(name, "withheld") for name in analyses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--reps", type=int)
    parser.add_argument("--samples", nargs="+", choices=SAMPLES)
    parser.add_argument("--allow-for", nargs="+", default=["design", "weights", "nothing"])
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    analysis, models, samples, reps = STUDIES[given.study]
    design = {
        "factors": {"model": models, "sample": given.samples or samples},
        "generator": draw,
        "analyses": {name: partial(analyse, analysis, name) for name in given.allow_for},
    }
    report(lm.simulate(design, reps=given.reps or reps, seed=1, threads=given.threads).summary)


if __name__ == "__main__":
    main()
