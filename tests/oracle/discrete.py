"""Seeded cases with ordinal items and counts, under every item model. They have numbers of their own."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oracle import cases
from oracle.constraints import Constraints
from oracle.families import Kinds

GRADED = (("graded", "logit"), ("graded", "probit"))
WITH_SLOPES = (*GRADED, ("gpcm", "logit"))
UNRATED = (*WITH_SLOPES, ("pcm", "logit"))
EVERY = (*UNRATED, ("rsm", "logit"))
HARDSHIPS = (
    "skew", "ceiling", "empty category", "steep", "weak", "tiny class", "far classes", "high correlation", "small n",
    "outlier", "units",
)  # fmt: skip


@dataclass(frozen=True)
class Model:
    """Its items are the ordinal u1, u2, …, the counts c1, …, the continuous y1, … and the nominal n1, …."""

    function: str
    options: dict
    count: Callable
    """The free parameters with k classes or factors, besides those below and the nominal items' probabilities."""
    loadings: Callable = lambda _: 0
    """The free loadings that a Rasch model does not have."""
    thresholds: Callable = lambda _: 1
    """How many sets of thresholds there are."""
    ordinal: int = 0
    counts: int = 0
    continuous: int = 0
    nominal: int = 0
    factors: int = 1
    """Those of the data. Each has an equal run of each kind of item."""
    item_models: tuple = EVERY
    claims: dict = field(default_factory=dict)
    """The fields of its `Constraints`."""


ONE = "f =~ u1:u5"
TWO = "f =~ u1:u3; g =~ u4:u6"
THREE = "a =~ u1:u3; b =~ u4:u6; c =~ u7:u9"
FIVE = f"{THREE}; d =~ u10:u12; e =~ u13:u15"
PSI = ("factor_variances", "factor_covariances")
ITEMS = ("loadings", "thresholds", "intercepts")
SHIFTS = ("intercepts", "item_probabilities")
SIZES = {"fmm": {"classes": "1-3"}, "lpa": {"classes": "1-3"}, "lca": {"classes": "1-3"}, "growth": {"classes": "1-3"}}


def model(function, count, options=None, *, loadings=0, thresholds=1, vary=(), claims=None, **fields):
    """`count`, `loadings` and `thresholds` are numbers, or functions of k."""
    count, loadings, thresholds = (n if callable(n) else lambda _, n=n: n for n in (count, loadings, thresholds))
    claims = {"by_class": ("factor_means", *vary)} | (claims or {})
    options = SIZES.get(function, {}) | (options or {})
    return Model(function, options, count, loadings, thresholds, claims=claims, **fields)


def on(structure, **options):
    return {"structure": structure} | options


def in_groups(structure, invariance, **options):
    return on(structure, group="group", invariance=invariance, **options)


def each(k):
    return k


one = {"ordinal": 5, "loadings": 4}
two = {"ordinal": 6, "factors": 2, "loadings": 4}
three = {"ordinal": 9, "factors": 3, "loadings": 6}
five = {"ordinal": 15, "factors": 5, "loadings": 10}
waves = {"ordinal": 4, "item_models": UNRATED}

MODELS = {
    "one factor": model("cfa", 1, on(ONE), **one),
    "two factors": model("cfa", 3, on(TWO), **two),
    "three factors": model("cfa", 6, on(THREE), **three),
    "five factors": model("cfa", 15, on(FIVE), **five),
    "unit variances": model(
        "cfa", 7, on("f =~ NA*u1 + u2 + u3; g =~ NA*u4 + u5 + u6; f ~~ 1*f; g ~~ 1*g"),
        ordinal=6, factors=2, item_models=WITH_SLOPES, claims={"fixed": {"f ~~ f": 1, "g ~~ g": 1}},
    ),
    "cross-loadings": model(
        "cfa", 3, on("f =~ u1:u5; g =~ u8 + u4:u7"), ordinal=8, factors=2, loadings=8, item_models=UNRATED
    ),
    "labels and a fixed threshold": model(
        "cfa", 2, on("f =~ u1 + a*u2 + a*u3 + 0.7*u4 + u5; u1 | 0*t1"), ordinal=5, item_models=WITH_SLOPES,
        claims={"fixed": {"f =~ u4": 0.7, "u1 | t1": 0}, "tied": [("f =~ u2", "f =~ u3")]},
    ),
    "bifactor": model(
        "cfa", 3, on("t =~ u1:u8; f =~ u2:u4; g =~ u5:u7; t ~~ 0*f + 0*g; f ~~ 0*g"),
        ordinal=8, factors=2, loadings=11, item_models=UNRATED,
    ),
    "second order": model("cfa", 6, on(f"{THREE}; g =~ a + b + c"), **three | {"item_models": WITH_SLOPES}),
    "paths": model("cfa", 5, on(f"{THREE}; b ~ a; c ~ b"), **three),
    "MIMIC": model("cfa", 6, on(f"{TWO}; f + g ~ x; u2 ~ x"), **two),
    "configural groups": model("cfa", 2, in_groups(ONE, "configural"), ordinal=5, loadings=8, thresholds=2),
    "metric groups": model(
        "cfa", 6, in_groups(TWO, "metric"), thresholds=2, claims={"invariant": ["loadings"]}, **two
    ),
    "strong groups": model("cfa", 8, in_groups(TWO, "strong"), claims={"invariant": ITEMS}, **two),
    "partial invariance": model(
        "cfa", 5, in_groups(ONE, "strong", partial="u2 | t1, f =~ u3"), item_models=WITH_SLOPES,
        claims={"invariant": ITEMS, "partial": ["u2 | t1", "f =~ u3"]}, **one,
    ),
    "counts": model("cfa", 13, on("f =~ c1:c3; g =~ c4:c6"), counts=6, factors=2),
    "every kind on two factors": model(
        "cfa", 13, on("f =~ u1 + u2 + c1 + y1; g =~ u3 + u4 + c2 + y2"),
        ordinal=4, counts=2, continuous=2, factors=2, loadings=2, item_models=WITH_SLOPES,
    ),
    "a factor of each kind": model(
        "cfa", 19, on("a =~ u1:u3; b =~ c1:c3; c =~ y1:y3"), ordinal=3, counts=3, continuous=3,
        loadings=2, item_models=WITH_SLOPES,
    ),
    "EFA": model(
        "efa", lambda k: 7 * k - k * (k - 1) // 2, {"factors": "1-3"}, ordinal=7, factors=2, item_models=WITH_SLOPES
    ),
    "EFA of every kind": model(
        "efa", lambda k: 6 + 8 * k - k * (k - 1) // 2, {"factors": "1-2", "rotation": "varimax"},
        ordinal=4, counts=2, continuous=2, factors=2, item_models=WITH_SLOPES,
    ),
    "a mixture on one factor": model("fmm", lambda k: 2 * k - 1, on(ONE), **one),
    "a mixture on two factors": model("fmm", lambda k: 3 * k, on(TWO), **two),
    "a mixture on three factors": model("fmm", lambda k: 2 + 4 * k, on(THREE, classes="1-2"), **three),
    "a mixture on five factors": model("fmm", lambda k: 9 + 6 * k, on(FIVE, classes="1-2"), **five),
    "covariances that vary": model("fmm", lambda k: 6 * k - 3, on(TWO, vary="factor-cov"), vary=PSI, **two),
    "thresholds that vary": model(
        "fmm", lambda k: 2 * k - 1, on(ONE, vary="thresholds, factor-cov"),
        thresholds=each, vary=[*PSI, "thresholds", "intercepts"], **one,
    ),
    "loadings that vary": model(
        "fmm", lambda k: 2 * k - 1, on(ONE, vary="loadings"),
        ordinal=5, loadings=lambda k: 5 * k - 1, vary=["loadings"], item_models=WITH_SLOPES,
    ),
    "an item that shifts": model("fmm", lambda k: 3 * k - 2, on(ONE, vary="u3 ~ 1"), vary=["u3 ~ 1"], **one),
    "located classes": model(
        "fmm", lambda k: 3 * k - 3, on(TWO, variant="FMM-1"), claims={"fixed": {"f ~~ f": 0, "g ~~ g": 0}},
        **two | {"loadings": lambda k: 4 * (k > 1)},
    ),
    "classes with a covariate": model("fmm", lambda k: 3 * k - 1, on(f"{ONE}; f ~ x", covariates="x"), **one),
    "classes in groups": model(
        "fmm", lambda k: 4 * k - 1, on(ONE, group="group"), claims={"invariant": ITEMS}, **one
    ),
    "a mixture of counts": model("fmm", lambda k: 6 + 2 * k, on("f =~ c1:c4"), counts=4),
    "a mixture of every kind": model(
        "fmm", lambda k: 5 + 4 * k, on("f =~ u1 + u2 + u3 + c1 + y1 + y2", vary="residuals"),
        ordinal=3, counts=1, continuous=2, loadings=2, vary=["residual_variances"], item_models=WITH_SLOPES,
        claims={"fixed": {"f =~ u1": 1}},
    ),
    "profiles": model("lpa", lambda k: 6 * k - 6, ordinal=5, vary=SHIFTS, item_models=UNRATED),
    "profiles with a direct effect": model(
        "lpa", lambda k: 6 * k - 5, on("u1 ~ x", covariates="x"), ordinal=4, vary=SHIFTS, item_models=UNRATED
    ),
    "classes of counts": model("lca", lambda k: 5 * k - 1, counts=4, vary=SHIFTS),
    "classes of every kind": model(
        "lca", lambda k: 7 * k - 1, ordinal=2, counts=2, continuous=2, nominal=2, vary=SHIFTS, item_models=UNRATED
    ),
    "growth": model("growth", lambda k: 1 + 3 * k, **waves),
    "random intercepts": model("growth", lambda k: 3 * k - 1, {"random": "intercept"}, **waves),
    "latent class growth": model("growth", lambda k: 3 * k - 2, {"random": "none"}, **waves),
    "quadratic growth": model(
        "growth", lambda k: 4 + 4 * k, {"degree": 2, "classes": "1-2"}, ordinal=6, item_models=UNRATED
    ),
    "growth with covariates": model("growth", lambda k: 2 + 4 * k, on("i + s ~ x", covariates="x"), **waves),
    "growth of counts": model("growth", lambda k: 2 + 3 * k, counts=4),
}  # fmt: skip


def traits(random, classes, factors, hardships):
    """Rows × factors, whose means differ between classes."""
    distance = random.uniform(4, 12) if "far classes" in hardships else random.uniform(0, 2)
    correlation = 1 - 10 ** random.uniform(-4, -1.3) if "high correlation" in hardships else random.uniform(0, 0.7)
    common, own = random.normal(size=(len(classes), 1)), random.normal(size=(len(classes), factors))
    centres = distance * random.normal(size=(classes.max() + 1, factors))[classes]
    return centres - centres.mean(axis=0) + np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own


def propensities(random, model, factors, items, hardships):
    """Rows × items: the z of so many items."""
    if model.function == "growth":
        return (4 if "steep" in hardships else 1.3) * (factors[:, [0]] + factors[:, [1]] * np.arange(items) / items)
    loadings = random.uniform(0.8, 2.2, items) * random.choice([1, 1, 1, 1, 1, -1], items)
    if "steep" in hardships:
        loadings *= np.where(random.random(items) < 0.5, random.uniform(2, 5), 1)
    if "weak" in hardships:
        loadings *= np.where(random.random(items) < 0.5, 0.1, 1)
    return loadings * factors[:, np.arange(items) * model.factors // max(items, 1)]


def ratings(random, z, group, hardships):
    """Answers from 1 up, in two to seven categories, cut from z and noise of either link."""
    responses = z + (random.logistic(size=z.shape) if random.random() < 0.5 else 1.7 * random.normal(size=z.shape))
    categories = random.choice([2, 2, 3, 4, 5, 5, 7])
    answers = np.zeros(z.shape)
    for item, response in enumerate(responses.T):
        shares = random.dirichlet(np.full(categories, 6.0))
        if "skew" in hardships:
            shares *= 2.5 ** np.arange(categories)
        if "ceiling" in hardships:
            shares[-1] += random.uniform(1, 6) * shares.sum()
        cuts = np.quantile(response, np.cumsum(shares)[:-1] / shares.sum())
        answers[:, item] = 1 + np.searchsorted(cuts, response)
    if "empty category" in hardships and z.shape[1]:
        item, category = random.integers(z.shape[1]), random.integers(1, categories + 1)
        answers[(group == 1) & (answers[:, item] == category), item] += 1 if category == 1 else -1
    return answers


def tallies(random, z, hardships):
    """Counts, which are mostly zero under `skew` and in the hundreds under `units`."""
    level = -1.5 if "skew" in hardships else 5 if "units" in hardships else 1
    answers = random.poisson(np.exp(np.minimum(level + 0.4 * z, 8))).astype(float)
    if "outlier" in hardships and z.shape[1]:
        answers[0, 0] += random.integers(20, 500)
    return answers


def names(stem, count):
    return [f"{stem}{j + 1}" for j in range(count)]


def drawn_frame(random, model, gaps):
    """The items with a covariate and a group, which both shift the factors; and what is hard about them."""
    hardships, classes = cases.hardships_and_classes(random, HARDSHIPS)
    covariate = classes + random.normal(size=len(classes))
    group = (classes + (random.random(len(classes)) < 0.3)) % 2
    factors = traits(random, classes, 2 if model.function == "growth" else model.factors, hardships)
    factors += 0.3 * (covariate + group)[:, None]

    def z(items):
        return propensities(random, model, factors, items, hardships)

    parts = [ratings(random, z(model.ordinal), group, hardships), tallies(random, z(model.counts), hardships)]
    if model.nominal:
        parts.append(cases.categorical_answers(random, classes, model.nominal, hardships))
    if model.continuous:
        answers = z(model.continuous) + random.normal(size=(len(classes), model.continuous))
        parts.append(cases.made_hard(random, answers, hardships))
    whole = names("u", model.ordinal) + names("c", model.counts) + names("n", model.nominal)
    frame = cases.frame_with_gaps(random, np.hstack(parts), whole, names("y", model.continuous), gaps)
    return frame.with_columns(x=covariate, group=np.array(["a", "b"])[group]), hardships


def scales(model, item_model):
    """The sets of ordinal items that have the same answers."""
    items = names("u", model.ordinal)
    if model.function == "growth":
        return [items] if items else []
    if item_model == "rsm" and items:
        return [own.tolist() for own in np.array_split(items, model.factors)]
    return [[item] for item in items]


def levels_in(frame, scale):
    counted = frame.filter(pl.col("w") > 0) if "w" in frame.columns else frame
    return sorted({answer for item in scale for answer in counted[item].drop_nulls()})


def constraints(model, kinds):
    """What the model claims, with the count of parameters for these answers."""
    own_scales = scales(model, kinds.model)
    one_set = sum(len(kinds.levels[scale[0]]) - 1 for scale in own_scales)
    if kinds.model == "rsm":
        # Each item has a location, and a scale's steps sum to zero.
        one_set += model.ordinal - len(own_scales)
    has_slopes = kinds.model in ("graded", "gpcm")
    return Constraints(
        lambda k: model.count(k) + has_slopes * model.loadings(k) + one_set * model.thresholds(k), **model.claims
    )


def case(number):
    """Consecutive numbers go through the models, and each pass gives a model another item model, gaps and weights."""
    random = np.random.default_rng([14, number])
    passes, index = divmod(number, len(MODELS))
    model = list(MODELS.values())[index]
    item_model, link = model.item_models[(passes + index) % len(model.item_models)]
    gaps, weights = str(random.choice(cases.GAPS)), str(random.choice(cases.WEIGHTS))
    frame, hardships = drawn_frame(random, model, gaps)
    items = frame.drop("x", "group").columns

    options = model.options | {"items": items, "seed": number} | cases.search(random)
    of_kind = {"ordinal": names("u", model.ordinal), "count": names("c", model.counts)}
    of_kind["continuous"] = names("y", model.continuous)
    options |= {kind: own for kind, own in of_kind.items() if own}
    if model.ordinal:
        options |= {"item_model": item_model, "link": link}
    frame, options = cases.weighted(random, frame, options, weights)

    levels = {item: levels_in(frame, scale) for scale in scales(model, item_model) for item in scale}
    kinds = Kinds(levels, tuple(of_kind["count"]), item_model if model.ordinal else "graded", link)
    return cases.Case(number, model.function, frame, items, options, hardships, gaps, constraints(model, kinds), kinds)
