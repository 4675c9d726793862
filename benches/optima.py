"""The bank of hard problems: how often the default search reaches the best optimum known, and what it costs."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median
from typing import Any

import bank
from tables import duration, head, row

import latentmix as lm

SEED = 3
"""Of the generated problems. The search's rule to stop was set on those of seeds 1 and 2."""
SAME = 0.1
LONG_STARTS = {"gom": 400, "ordinal": 300, "other": 2000}
WARNINGS = ("not_replicated", "not_converged", "degenerate")


@dataclass(frozen=True)
class Outcome:
    problem: bank.Problem
    shortfall: float
    warned: bool
    seconds: float


def _fit(problem: bank.Problem, **search: Any) -> lm.Fit:
    kinds = {"continuous": "all"} if problem.model in ("lpa", "fmm") and "ordinal" not in problem.options else {}
    (fit,) = getattr(lm, problem.model)(problem.data, **problem.options, **kinds, **search, se="none", threads=1)
    return fit


def _objective(fit: lm.Fit) -> float:
    """What was maximised; −∞ if every start collapsed, since that value means nothing."""
    if fit.statistics["set_aside"] == fit.statistics["starts"] and fit.statistics["reached_best"]:
        return float("-inf")
    return float(fit.statistics.get("elbo", fit.loglik))


def attempt(problem: bank.Problem) -> Outcome:
    began = time.perf_counter()
    default = _fit(problem)
    seconds = time.perf_counter() - began
    kind = "ordinal" if "ordinal" in problem.options else "gom" if problem.model == "gom" else "other"
    longer = _fit(problem, seed=1, starts=LONG_STARTS[kind])
    own, other = _objective(default), _objective(longer)
    return Outcome(problem, other - own if other > own else 0.0, default.has(*WARNINGS), seconds)


def _summarise(name: str, outcomes: list[Outcome]) -> None:
    missed = [outcome for outcome in outcomes if outcome.shortfall > SAME]
    seconds = [outcome.seconds for outcome in outcomes]
    counts = len(outcomes), len(outcomes) - len(missed), sum(not outcome.warned for outcome in missed)
    row(name, *counts, sum(outcome.warned for outcome in outcomes), duration(median(seconds)), duration(max(seconds)))


def run(data: Path, _: Path) -> None:
    problems = [*bank.generated(SEED), *bank.real(data.parent / "reference" / "data")]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(attempt, problems))
    head("problems", "number", f"within {SAME}", "missed with no flag", "flagged", "median time", "longest")
    for family, own in groupby(outcomes, lambda outcome: outcome.problem.family):
        _summarise(family, list(own))
    _summarise("All", outcomes)
    head("missed", "by", "flagged")
    for outcome in outcomes:
        if outcome.shortfall > SAME:
            row(outcome.problem.name, f"{outcome.shortfall:.2f}", "yes" if outcome.warned else "no")
