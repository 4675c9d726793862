"""The size and the power of the test that latent classes or profiles are the same in known groups."""

from __future__ import annotations

import argparse
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from tables import head, row

import latentmix as lm
from latentmix.study.replication import Metrics, Replication

LEVEL = 0.05
PROFILES = np.array([[1] * 8, [1] * 4 + [0] * 4, [0] * 8])
SHARES = np.array([0.45, 0.33, 0.22])
"""Those of the first group. Each further group has them moved on by one class."""
POPULATIONS = {
    "binary, 0.85 and 0.15": {"low": 0.15, "high": 0.85, "is_binary": True},
    "binary, 0.75 and 0.25": {"low": 0.25, "high": 0.75, "is_binary": True},
    "continuous, 1.5 SD apart": {"low": 0.0, "high": 1.5, "is_binary": False},
}
SAMPLES = {"2 × 1,000": (2, 1000), "2 × 300": (2, 300), "4 × 500": (4, 500)}
"""Groups, and rows in each."""


def draw(settings: Mapping[str, Any], random: np.random.Generator) -> pl.DataFrame:
    """In the last group, the first item's classes lie closer together by the share `shift` of their distance."""
    population, (groups, rows) = POPULATIONS[settings["items"]], SAMPLES[settings["sample"]]
    group = np.repeat(np.arange(groups), rows)
    classes = np.concatenate([random.choice(len(SHARES), rows, p=np.roll(SHARES, own)) for own in range(groups)])
    levels = PROFILES[classes].astype(float)
    levels[group == groups - 1, 0] += settings["shift"] * (0.5 - levels[group == groups - 1, 0])
    means = population["low"] + (population["high"] - population["low"]) * levels
    answers = (random.random(means.shape) < means) * 1 if population["is_binary"] else random.normal(means)
    return pl.DataFrame(answers, [f"y{item + 1}" for item in range(means.shape[1])]).with_columns(group=group)


def strong_invariance(draws: int | None, replication: Replication) -> Metrics:
    """A test that is withheld does not reject."""
    continuous = None if POPULATIONS[replication.settings["items"]]["is_binary"] else "all"
    options: dict[str, Any] = {"starts": 10, "seed": replication.seed, "threads": 1, "continuous": continuous}
    if draws:
        options |= {"blrt": True, "draws": draws, "blrt_starts": 4}
    tests = lm.invariance(replication.data, group="group", classes=len(SHARES), **options)["strong"].statistics
    p_values = {"plain": tests.get("diff_p"), "scaled": tests.get("diff_scaled_p")}
    if draws:
        p_values["bootstrap"] = tests.get("diff_blrt_p")
    rejections: Metrics = {name: p is not None and p <= LEVEL for name, p in p_values.items()}
    return rejections | {"withheld": p_values["scaled"] is None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reps", type=int, default=1000)
    parser.add_argument("--shift", type=float, default=0, help="0 gives the size, and more the power")
    parser.add_argument("--samples", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    parser.add_argument("--draws", type=int, help="add the bootstrap test, with so many draws")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    design = {
        "factors": {"items": list(POPULATIONS), "sample": given.samples, "shift": [given.shift]},
        "generator": draw,
        "analyses": {"ladder": partial(strong_invariance, given.draws)},
    }
    summary = lm.simulate(design, reps=given.reps, seed=given.seed, threads=given.threads).summary
    metrics = ("plain", "scaled", *(["bootstrap"] if given.draws else []), "withheld", "failed")
    head("items", "groups × rows", *metrics)
    for key, own in summary.group_by("items", "sample", maintain_order=True):
        cells = {r["metric"]: f"{100 * r['value']:.1f} ({100 * r['mcse']:.1f})" for r in own.to_dicts()}
        row(*key, *(cells[metric] for metric in metrics))


if __name__ == "__main__":
    main()
