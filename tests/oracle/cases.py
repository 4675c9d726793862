"""Seeded cases: each combination of model, options, missingness and weights, on data that is hard in some way."""

import itertools
from dataclasses import dataclass

import numpy as np
import polars as pl

VARY = ("factor-cov", "residuals", "intercepts", "loadings")
SPREADS = [
    {"variances": variances, "covariances": covariances}
    for variances in ("equal", "varying")
    for covariances in ("zero", "equal", "varying")
]
SUBSETS = [list(kinds) for count in range(5) for kinds in itertools.combinations(VARY, count)]

MODELS = [
    ("lca", {}),
    ("lca", {"covariates": "x"}),
    *(("mixed", spread) for spread in SPREADS),
    *(("lpa", spread) for spread in SPREADS),
    ("lpa", {"covariates": "x", "variances": "varying"}),
    *(("fmm", {"vary": vary}) for vary in SUBSETS),
    *(("fmm", {"vary": vary, "zero_intercepts": True}) for vary in SUBSETS if "intercepts" not in vary),
    ("fmm", {"covariates": "x"}),
    ("cfa", {}),
    *(("cfa", {"group": "g", "invariance": level}) for level in ("configural", "metric", "strong", "strict")),
    *(("efa", {"rotation": rotation}) for rotation in ("geomin", "varimax", "independent-cluster")),
    *(("gom", {"method": method}) for method in ("ml", "variational")),
    *(("mixed gom", {"method": m, "variances": v}) for m in ("ml", "variational") for v in ("equal", "varying")),
]
GAPS = ("none", "few", "many", "planned")
WEIGHTS = ("none", "frequency", "sampling")
COMBINATIONS = list(itertools.product(MODELS, GAPS, WEIGHTS))
HARDSHIPS = ("ties", "scale scores", "skew", "ceiling", "outlier", "tiny class", "far classes", "small n", "units")


@dataclass
class Case:
    number: int
    model: str
    """The package's function."""
    frame: pl.DataFrame
    items: list
    options: dict
    hardships: list
    gaps: str
    constraints: object = None
    """What the model fixes and ties, for the cases of `constrained.py` and `discrete.py`."""
    kinds: object = None
    """Its ordinal items and counts, if it has any."""

    def __str__(self):
        lists = ("items", "ordinal", "count", "continuous")
        options = {key: value for key, value in self.options.items() if key not in lists}
        kind = "discrete case" if self.kinds else "constrained case" if self.constraints else "case"
        return f"{kind} {self.number}: {self.model} {self.frame.shape} {self.hardships} {self.gaps} gaps {options}"


def factor_answers(random, classes, items, factors, hardships):
    """Items on some factors, in classes that differ in their means."""
    rows = len(classes)
    distance = 10.0 ** random.uniform(1.5, 5) if "far classes" in hardships else random.uniform(0, 3)
    centres = distance * random.normal(size=(classes.max() + 1, factors))
    traits = centres[classes] + random.normal(size=(rows, factors)) + 0.5 * random.normal(size=(rows, 1))
    loadings = random.uniform(0.3, 0.9, items) * random.choice([1, 1, 1, -1], items)
    return loadings * traits[:, np.arange(items) * factors // items] + 0.6 * random.normal(size=(rows, items))


def made_hard(random, answers, hardships, alike=False):
    """Continuous answers, made hard in each of the named ways. Items that are `alike` get the same units."""
    rows, items = answers.shape
    if "skew" in hardships:
        answers = np.exp((answers - answers.mean(axis=0)) / answers.std(axis=0))
    if "ceiling" in hardships:
        answers = np.minimum(answers, np.quantile(answers, 0.7, axis=0))
    if "scale scores" in hardships:
        ratings = np.round(2.5 + 0.8 * answers[:, :, None] + 0.3 * random.normal(size=(rows, items, 4)))
        answers = np.clip(ratings, 1, 4).mean(axis=2)
    if "ties" in hardships:
        answers = np.round(answers)
    if "outlier" in hardships:
        answers[0, random.integers(items)] = 10.0 ** random.uniform(1.2, 5) + 0.37
    if "units" in hardships:
        units = 1 if alike else items
        answers = (answers + 10.0 ** random.uniform(0, 6, units)) * 10.0 ** random.uniform(-12, 12, units)
    return answers


def categorical_answers(random, classes, items, hardships):
    """Items of two to four categories, some of them rare or certain."""
    concentration = 0.15 if {"skew", "ceiling", "far classes"} & set(hardships) else 2.0
    columns = []
    for count in random.choice([2, 2, 3, 4], items):
        chances = random.dirichlet(np.full(count, concentration), classes.max() + 1)
        column = (random.random(len(classes))[:, None] > chances[classes].cumsum(axis=1)[:, :-1]).sum(axis=1)
        column[random.choice(len(classes), 4, replace=False)] = [0, 1, 0, 1]
        columns.append(column)
    return np.array(columns, float).T


def lost_answers(random, shape, gaps):
    """Where answers are missing: at random, or by booklets that each leave out one item."""
    if gaps == "planned":
        return random.integers(shape[1], size=(shape[0], 1)) == np.arange(shape[1])
    return random.random(shape) < {"none": 0, "few": 0.05, "many": 0.35}[gaps]


def frame_with_gaps(random, answers, categorical, continuous, gaps):
    answers = np.where(lost_answers(random, answers.shape, gaps), np.nan, answers)
    frame = pl.DataFrame(answers, schema=[*categorical, *continuous], orient="row", nan_to_null=True)
    return frame.cast(dict.fromkeys(categorical, pl.Int64))


def hardships_and_classes(random, possible):
    """One to three hardships, and each row's true class."""
    hardships = [str(name) for name in random.choice(possible, random.integers(1, 4), replace=False)]
    rows = int(random.integers(20, 50) if "small n" in hardships else random.integers(80, 300))
    shares = [0.7, 0.28, 0.02] if "tiny class" in hardships else random.dirichlet(np.full(random.integers(1, 4), 4))
    return hardships, random.choice(len(shares), rows, p=shares)


def weighted(random, frame, options, kind):
    """The frame and the options, with weights of this kind."""
    if kind == "none":
        return frame, options
    drawn = random.integers(0, 4, len(frame)) if kind == "frequency" else random.lognormal(0, 1, len(frame))
    return frame.with_columns(w=drawn), options | {"weights": "w", "weight_kind": kind}


def search(random):
    """The default search takes another path than one with few starts, and a hundred times as long on such data."""
    return {"starts": int(random.choice([1, 3, 8]))} if random.random() < 0.97 else {}


def case(number):
    """Consecutive numbers go through all the combinations, in a scattered order."""
    random = np.random.default_rng([12, number])
    (model, options), gaps, weights = COMBINATIONS[number * 7919 % len(COMBINATIONS)]
    hardships, classes = hardships_and_classes(random, HARDSHIPS)
    rows = len(classes)

    factors = int(random.integers(1, 3))
    categorical = {"lca": random.integers(3, 8), "gom": random.integers(3, 7), "mixed": 3, "mixed gom": 3}.get(model, 0)
    continuous = {"lca": 0, "gom": 0, "mixed": 2, "mixed gom": 2, "lpa": random.integers(2, 6)}.get(
        model, 2 + 2 * factors
    )
    names = [f"u{j}" for j in range(categorical)], [f"y{j}" for j in range(continuous)]
    parts = [categorical_answers(random, classes, categorical, hardships)] if categorical else []
    if continuous:
        parts.append(made_hard(random, factor_answers(random, classes, continuous, factors, hardships), hardships))
    frame = frame_with_gaps(random, np.hstack(parts), *names, gaps)
    items = frame.columns

    options = options | {"items": items, "seed": number}
    if "covariates" in options:
        separates = random.random() < 0.3
        frame = frame.with_columns(x=(classes == 0) * 1.0 if separates else classes + random.normal(size=rows))
    if "group" in options:
        frame = frame.with_columns(g=np.array(["a", "b"])[(classes + (random.random(rows) < 0.3)) % 2])
    frame, options = weighted(random, frame, options, weights)
    if model in ("fmm", "cfa"):
        options["structure"] = {f"f{k}": own.tolist() for k, own in enumerate(np.array_split(names[1], factors))}
    if model == "efa":
        options["factors"] = "1-3"
    elif model != "cfa":
        options["classes"] = "1-3" if "gom" in model else "1-4"
    if continuous:
        options["continuous"] = names[1]
    options |= search(random)
    return Case(number, {"mixed": "lca", "mixed gom": "gom"}.get(model, model), frame, items, options, hardships, gaps)
