"""How often BIC and the singular BIC choose the true model, side by side on the same samples."""

from __future__ import annotations

import argparse
import tomllib
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from tables import head, row

import latentmix as lm
from latentmix.study.design import preset_text

CRITERIA = ["bic", "sbic"]
Design = dict[str, Any]


def preset(name: str, analysis: str) -> Design:
    """A preset with one of its analyses, which selects by both criteria."""
    design = tomllib.loads(preset_text(name))
    unused = ("allow_underidentified", "draws", "blrt_starts")
    own = {key: value for key, value in design["analyses"][analysis].items() if key not in unused}
    return design | {"run": [analysis], "analyses": {analysis: own | {"criteria": CRITERIA}}}


def latent_classes() -> Design:
    """Finch's data of two latent classes. His four are not always identified."""
    design = preset("gom-vs-lca", "lca")
    design["factors"] |= {"generator": ["lca"], "ratio": ["0.5/0.5", "0.75/0.25", "0.9/0.1"]}
    del design["generator"]["alpha0"]
    return design


def one_population(settings: Mapping[str, Any], random: np.random.Generator) -> tuple[pl.DataFrame, np.ndarray]:
    """Ten continuous items on two factors, which are standardised gamma variables with this skewness."""
    rows, skewness = settings["n"], settings["skewness"]
    if skewness:
        shape = 4 / skewness**2
        factors = (random.gamma(shape, size=(rows, 2)) - shape) / np.sqrt(shape)
    else:
        factors = random.normal(size=(rows, 2))
    answers = 0.8 * np.repeat(factors, 5, axis=1) + 0.6 * random.normal(size=(rows, 10))
    return pl.DataFrame(answers, [f"y{item + 1}" for item in range(10)]), np.zeros(rows, int)


def skewed() -> Design:
    analysis = {"model": "fmm", "structure": "f =~ y1:y5; g =~ y6:y10", "classes": "1-3", "starts": 8}
    return {
        "factors": {"n": [300, 1000], "skewness": [0, 0.25, 0.5]},
        "generator": one_population,
        "analyses": {"fmm": analysis | {"criteria": CRITERIA}},
    }


STUDIES = {
    "su-chen": (lambda: preset("fmm-procedures", "joint_free"), [pl.col("situation").str.head(1)], 100),
    "finch": (latent_classes, [pl.col("gap"), pl.col("items")], 30),
    "skewed": (skewed, [pl.col("skewness"), pl.col("n")], 200),
}
"""Each study's design, what its cells are pooled by, and its replications."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--reps", type=int)
    parser.add_argument("--seed", type=int, default=16)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    design, keys, reps = STUDIES[given.study]
    summary = lm.simulate(design(), reps=given.reps or reps, seed=given.seed, threads=given.threads).summary
    measures = [(metric, criterion) for metric in ("msa", "too_many_classes") for criterion in CRITERIA]
    head(*(key.meta.output_name() for key in keys), *(f"{metric}, {criterion}" for metric, criterion in measures))
    for cells, own in summary.group_by(*keys, maintain_order=True):
        means = [own.filter(metric=metric, criterion=criterion)["value"].mean() for metric, criterion in measures]
        row(*cells, *(f"{mean:.0%}" for mean in means))


if __name__ == "__main__":
    main()
