"""A bank of hard problems for every model: generated ones, and real files with too many classes or factors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from generated import structure
from numpy.typing import NDArray

Random = np.random.Generator
Array = NDArray[Any]
SPREADS = [
    {"variances": variances, "covariances": covariances}
    for variances, covariances in [*product(("equal", "varying"), ("zero", "equal")), ("varying", "varying")]
]
VARYING = ("", "factor-cov", "intercepts", "factor-cov,residuals", "loadings")
ORDINAL_MODELS = (
    {"vary": ""},
    {"vary": "factor-cov", "link": "probit"},
    {"vary": "thresholds,factor-cov", "item_model": "pcm"},
    {"vary": "", "item_model": "gpcm"},
    {"vary": "thresholds,factor-cov", "item_model": "rsm"},
)


@dataclass(frozen=True)
class Problem:
    family: str
    name: str
    model: str
    """The package's function."""
    data: pl.DataFrame
    options: dict[str, Any]


def _frame(answers: Array, random: Random, missing: float = 0.0) -> pl.DataFrame:
    answers = np.where(random.random(answers.shape) < missing, np.nan, answers)
    return pl.DataFrame(answers, schema=[f"y{j + 1}" for j in range(answers.shape[1])], nan_to_null=True)


def _categories(random: Random, weights: Array, items: int, categories: int, concentration: float) -> Array:
    """Answers by rows that blend some random profiles with these weights."""
    profiles = random.dirichlet(np.full(categories, concentration), (weights.shape[1], items))
    chances = np.einsum("rk,kjc->rjc", weights, profiles).cumsum(axis=2)[:, :, :-1]
    return (random.random((len(weights), items, 1)) > chances).sum(axis=2)


def _scores(random: Random, rows: int, items: int, factors: int) -> Array:
    """Items on correlated factors, in one to three classes that may be small or hardly apart."""
    classes = random.choice(3, rows, p=random.dirichlet([3, 1.5, 0.7]))
    traits = random.normal(0, random.uniform(0.3, 1.5), (3, factors))[classes]
    traits += 0.85 * random.normal(size=(rows, factors)) + 0.5 * random.normal(size=(rows, 1))
    loadings = random.uniform(0.5, 0.85, items)
    return loadings * traits[:, np.arange(items) * factors // items] + 0.6 * random.normal(size=(rows, items))


def _scale_scores(random: Random, scores: Array) -> Array:
    """Means of four or five ratings, which heap on the whole numbers."""
    noise = random.uniform(0.2, 0.5) * random.normal(size=(*scores.shape, random.integers(4, 6)))
    return np.clip(np.round(3 + 0.8 * scores[:, :, None] + noise), 1, 5).mean(axis=2)


def _classes(random: Random, _: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
    true, rows = random.integers(2, 5), random.integers(200, 900)
    weights = np.eye(true)[random.choice(true, rows, p=random.dirichlet(np.full(true, 2)))]
    answers = _categories(random, weights, random.integers(7, 15), random.integers(2, 5), random.uniform(1, 6))
    return "lca", _frame(answers, random, random.choice([0, 0.15])), {"classes": int(true + random.integers(0, 3))}


def _profiles(heaped: bool) -> Callable[[Random, int], tuple[str, pl.DataFrame, dict[str, Any]]]:
    def problem(random: Random, number: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
        scores = _scores(random, random.integers(200, 600), random.integers(3, 7), 2)
        data = _frame(_scale_scores(random, scores) if heaped else scores, random, random.choice([0, 0, 0.05]))
        return "lpa", data, {"classes": int(random.integers(2, 6))} | SPREADS[number % len(SPREADS)]

    return problem


def _factor_mixture(random: Random, number: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
    factors = int(random.integers(1, 3))
    scores = _scores(random, random.integers(250, 600), items := 4 + 2 * factors, factors)
    data = _frame(_scale_scores(random, scores) if number % 2 else scores, random)
    options = {"structure": structure(factors, items), "vary": VARYING[number % len(VARYING)]}
    return "fmm", data, options | {"classes": int(random.integers(2, 5))}


def _ratings(random: Random, scores: Array) -> Array:
    """Answers in two to five categories, which lean to the upper ones."""
    categories = random.integers(2, 6)
    return np.searchsorted(np.quantile(scores, (np.arange(1, categories) / categories) ** 1.4), scores)


def _ordinal_profiles(random: Random, _: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
    answers = _ratings(random, _scores(random, random.integers(200, 600), random.integers(6, 10), 2))
    data = _frame(answers, random, random.choice([0, 0.05]))
    return "lpa", data, {"classes": int(random.integers(3, 6)), "ordinal": "all"}


def _ordinal_mixture(random: Random, number: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
    factors = int(random.integers(1, 3))
    data = _frame(_ratings(random, _scores(random, random.integers(250, 600), 8, factors)), random)
    options = {"structure": structure(factors, 8), "classes": int(random.integers(2, 4)), "ordinal": "all"}
    return "fmm", data, options | ORDINAL_MODELS[number % len(ORDINAL_MODELS)]


def _grades(method: str) -> Callable[[Random, int], tuple[str, pl.DataFrame, dict[str, Any]]]:
    def problem(random: Random, _: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
        weights = random.dirichlet(np.full(random.integers(2, 4), random.uniform(0.1, 0.5)), random.integers(150, 400))
        answers = _categories(random, weights, random.integers(7, 11), 2, random.uniform(0.5, 1.5))
        return "gom", _frame(answers, random), {"classes": int(random.integers(2, 4)), "method": method}

    return problem


def _factors(random: Random, number: int) -> tuple[str, pl.DataFrame, dict[str, Any]]:
    """EFA with too many factors, or CFA with the wrong ones."""
    data = _frame(_scores(random, random.integers(60, 300), 12, 3), random, random.choice([0, 0.05]))
    if number % 3:
        return "efa", data, {"factors": int(random.integers(4, 7)), "rotation": "none"}
    items = random.permutation(data.columns).reshape(2, 6)
    return "cfa", data, {"structure": {f"f{k}": own.tolist() for k, own in enumerate(items)}}


GENERATED = {
    "LCA": (_classes, 30),
    "Profiles": (_profiles(heaped=False), 25),
    "Profiles of scale scores": (_profiles(heaped=True), 35),
    "Factor mixtures": (_factor_mixture, 30),
    "Variational GoM": (_grades("variational"), 10),
    "ML GoM": (_grades("ml"), 10),
    "EFA and CFA": (_factors, 15),
    "Ordinal profiles": (_ordinal_profiles, 10),
    "Ordinal factor mixtures": (_ordinal_mixture, 20),
}


def generated(seed: int) -> Iterator[Problem]:
    for place, (family, (make, count)) in enumerate(GENERATED.items()):
        for number in range(count):
            yield Problem(family, f"{family} {number}", *make(np.random.default_rng([seed, place, number]), number))


def real(folder: Path) -> Iterator[Problem]:
    """Public data sets, each with a range of models."""

    def problems(family: str, file: str, items: str, model: str, *choices: list[dict[str, Any]]) -> Iterator[Problem]:
        for chosen in product(*choices):
            options = {key: value for choice in chosen for key, value in choice.items()}
            name = f"{file}, {', '.join(map(str, options.values()))}"
            data = pl.read_csv(folder / f"{file}.csv", infer_schema_length=None)
            yield Problem(f"Real: {family}", name, model, data, options | {"items": items or None})

    def classes(*counts: int) -> list[dict[str, Any]]:
        return [{"classes": count} for count in counts]

    for file, items in (("election_bush", "moralb:intelb"), ("reading", ""), ("science", ""), ("els_cfa", "")):
        yield from problems("LCA", file, items, "lca", classes(3, 4, 5))
    yield from problems("LCA", "lsay", "", "lca", [{"continuous": "mathirt"}], classes(4, 5, 6))
    yield from problems("profiles", "pisa", "", "lpa", SPREADS, classes(2, 4, 5))
    yield from problems("profiles", "symptoms_lcga", "", "lpa", SPREADS, classes(3, 4))
    yield from problems("profiles", "democracy", "y1:y4", "lpa", SPREADS, classes(3))
    yield from problems("profiles", "holzinger_missing", "x1:x6", "lpa", SPREADS, classes(3))
    varying = [{"vary": vary} for vary in VARYING]
    abilities = [{"structure": "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"}]
    yield from problems("factor mixtures", "holzinger", "", "fmm", abilities, varying, classes(2, 3))
    interest = [{"structure": "f =~ enjoyment + broad_interest + instrumental_mot + self_efficacy"}]
    yield from problems("factor mixtures", "pisa", "", "fmm", interest, varying, classes(3))
    methods = [{"method": "ml"}, {"method": "variational"}]
    yield from problems("GoM", "reading", "", "gom", methods, classes(2, 3))
    for file in ("els_cfa", "democracy"):
        yield from problems("EFA", file, "", "efa", [{"rotation": "none"}], [{"factors": k} for k in (3, 4, 5)])
