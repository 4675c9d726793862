"""Seeded cases of constrained models, on the same kinds of hard data. They have numbers of their own."""

from dataclasses import dataclass

import numpy as np

from oracle import cases
from oracle.constraints import Constraints


@dataclass(frozen=True)
class Model:
    function: str
    options: dict
    constraints: Constraints
    continuous: int = 6
    """Its items are y1, y2, …, after the categorical u1, u2, …."""
    categorical: int = 0
    units: str = "own"
    """Items have their `own` units, or all `alike` if the model compares them, or `plain` if it fixes a variance."""


ONE = "f =~ y1:y4"
TWO = "f =~ y1:y3; g =~ y4:y6"
THREE = "a =~ y1:y3; b =~ y4:y6; c =~ y7:y9"
MARKERS = {"f =~ y1": 1, "g =~ y4": 1}
LABELLED = "f =~ y1 + a*y2 + b*y3; g =~ y4 + a*y5 + b*y6; y1 ~~ v*y1; y4 ~~ v*y4"
LABELS = [("f =~ y2", "g =~ y5"), ("f =~ y3", "g =~ y6"), ("y1 ~~ y1", "y4 ~~ y4")]
PSI = ("factor_variances", "factor_covariances")
STRONG = ("loadings", "intercepts", "means", "item_probabilities")
STRICT = (*STRONG, "residual_variances", "variances")
PROFILE = ("means", "intercepts", "item_probabilities")


def fmm(structure, count, options=None, *, items=6, units="own", vary=(), **constraints):
    """A factor mixture, in which the factor means and the parameters in `vary` differ between classes."""
    constraints = Constraints(count, by_class=("factor_means", *vary), **constraints)
    return Model("fmm", {"structure": structure} | (options or {}), constraints, items, units=units)


def cfa(structure, count, options, *, items=6, **constraints):
    options = {"structure": structure, "group": "group"} | options
    return Model("cfa", options, Constraints(lambda _: count, **constraints), items)


def classes(continuous, categorical, count, options, *, units="own", vary=(), **constraints):
    """Latent classes or profiles, without factors."""
    constraints = Constraints(count, by_class=(*PROFILE, *vary), **constraints)
    return Model("lca" if categorical else "lpa", options, constraints, continuous, categorical, units)


def growth(count, options, *, constant="", vary=(), **constraints):
    """A growth mixture, in which the `constant` factors have no variance."""
    times = options.get("times", [0, 1, 2, 3])
    fixed = {f"{factor} ~~ {factor}": 0 for factor in constant}
    for wave, time in enumerate(times, 1):
        fixed[f"y{wave} ~ 1"] = 0
        for power, factor in enumerate("isqc"[: options.get("degree", 1) + 1]):
            fixed[f"{factor} =~ y{wave}"] = time**power
    constraints = Constraints(count, fixed, by_class=("factor_means", *vary), **constraints)
    return Model("growth", options, constraints, len(times), units="alike")


MODELS = {
    "fixed loadings": fmm(
        "f =~ y1 + 0.8*y2 + y3 + 1*y4", lambda k: 8 + 2 * k,
        items=4, units="alike", fixed={"f =~ y1": 1, "f =~ y2": 0.8, "f =~ y4": 1},
    ),
    "unit variances": fmm(
        "f =~ NA*y1 + y2 + y3; g =~ NA*y4 + y5 + y6; f ~~ 1*f; g ~~ 1*g", lambda k: 16 + 3 * k,
        fixed={"f ~~ f": 1, "g ~~ g": 1},
    ),
    "fixed residual and intercept": fmm(
        f"{ONE}; y2 ~~ 0.3*y2; y1 ~ 0*1; f ~ 1", lambda k: 9 + 2 * k,
        items=4, units="plain", fixed={"y2 ~~ y2": 0.3, "y1 ~ 1": 0},
    ),
    "labels": fmm(LABELLED, lambda k: 13 + 3 * k, units="alike", fixed=MARKERS, tied=LABELS),
    "labels that vary": fmm(
        LABELLED, lambda k: 8 + 8 * k, {"vary": "residuals"},
        units="alike", vary=["residual_variances"], tied=LABELS,
    ),
    "residual covariances": fmm(f"{TWO}; y1 ~~ y4; y2 ~~ y5", lambda k: 18 + 3 * k, fixed=MARKERS),
    "residual covariances that vary": fmm(
        f"{TWO}; y1 ~~ y4 + y5", lambda k: 10 + 11 * k, {"vary": "residuals, residual-cov"},
        vary=["residual_variances", "residual_covariances"],
    ),
    "orthogonal": fmm(f"{TWO}; f ~~ 0*g", lambda k: 15 + 3 * k, fixed={"f ~~ g": 0}),
    "one indicator": fmm("f =~ y1:y3; g =~ y4", lambda k: 9 + 3 * k, items=4, fixed=MARKERS | {"y4 ~~ y4": 0}),
    "bifactor": fmm(
        f"g =~ y1:y9; {THREE}; g ~~ 0*a + 0*b + 0*c; a ~~ 0*b + 0*c; b ~~ 0*c", lambda k: 31 + 5 * k,
        items=9, fixed={"g =~ y1": 1, "a =~ y1": 1, "a ~~ g": 0, "b ~~ c": 0},
    ),
    "second order": fmm(
        f"{THREE}; g =~ a + b + c", lambda k: 28 + 2 * k, items=9, fixed={"g =~ a": 1, "a ~ 1": 0, "a ~~ b": 0}
    ),
    "paths": fmm(f"{THREE}; b ~ a; c ~ b", lambda k: 25 + 4 * k, items=9, fixed={"a ~~ c": 0}),
    "MIMIC": fmm(f"{TWO}; f + g ~ x; y2 ~ x", lambda k: 19 + 3 * k, fixed=MARKERS),
    "slopes that vary": fmm(
        f"{ONE}; f ~ x", lambda k: 9 + 4 * k, {"vary": "regressions", "covariates": "x"}, items=4, vary=["f ~ x"]
    ),
    "single parameters that vary": fmm(
        ONE, lambda k: 7 + 5 * k, {"vary": "y3 ~ 1, f =~ y2, y4 ~~ y4"},
        items=4, vary=["y3 ~ 1", "f =~ y2", "y4 ~~ y4"], fixed={"f =~ y1": 1},
    ),
    # One class without factor variance has nothing to determine loadings by.
    "FMM-1": fmm(
        TWO, lambda k: 12 if k == 1 else 13 + 3 * k, {"variant": "FMM-1"}, fixed={"f ~~ f": 0, "g ~~ g": 0, "f ~~ g": 0}
    ),
    "FMM-2": fmm(TWO, lambda k: 13 + 6 * k, {"variant": "FMM-2"}, vary=PSI, fixed=MARKERS),
    "FMM-3": fmm(TWO, lambda k: 9 + 10 * k, {"variant": "FMM-3"}, vary=[*PSI, "intercepts"], fixed={"f ~ 1": 0}),
    "FMM-4": fmm(
        TWO, lambda k: 5 + 14 * k, {"variant": "FMM-4"},
        vary=[*PSI, "intercepts", "loadings"], fixed=MARKERS | {"g ~ 1": 0},
    ),
    "MTMM": fmm(
        "t =~ y1:y6; m =~ y4:y6; t ~~ 0*m", lambda k: 14 + 7 * k, {"vary": "t =~ y4:y6, m ~~ m"},
        vary=["t =~ y4", "t =~ y5", "t =~ y6", "m ~~ m"], fixed={"m ~~ t": 0},
    ),
    "a structure in each class": fmm(
        f"class: 1; h =~ y1:y6; class: 2; {TWO}", lambda _: 32, {"classes": 2},
        vary=["intercepts"], fixed={"h =~ y1": [1, 0], "g =~ y4": [0, 1]},
    ),
    "a covariance in one class": fmm(
        f"{ONE}; class: 2; y1 ~~ y2", lambda _: 15, {"classes": 2}, items=4, fixed={"y1 ~~ y2": [0, None]}
    ),
    "a class without variance": fmm(
        f"{ONE}; class: 2; f ~~ 0*f", lambda _: 14, {"classes": 2},
        items=4, vary=["f ~~ f"], fixed={"f ~~ f": [None, 0]},
    ),
    "partial invariance": cfa(
        TWO, 32, {"invariance": "strong", "partial": "f =~ y2, y3 ~ 1"}, invariant=STRONG, partial=["f =~ y2", "y3 ~ 1"]
    ),
    "strict MIMIC": cfa(f"{TWO}; y1 ~~ y4; f + g ~ x", 30, {"invariance": "strict"}, invariant=STRICT),
    "a covariance in one group": cfa(
        f"{ONE}; y1 ~~ c(0, NA)*y2", 22, {"invariance": "metric"}, items=4, invariant=["loadings"], fixed={"f ~ 1": 0}
    ),
    "factors in groups": fmm(ONE, lambda k: 14 + 4 * k, {"group": "group"}, items=4, invariant=STRONG),
    "factors in metric groups": fmm(
        ONE, lambda k: 15 + 6 * k, {"group": "group", "invariance": "metric", "vary": "factor-cov"},
        items=4, vary=PSI, invariant=["loadings"],
    ),
    "classes in groups": classes(0, 5, lambda k: 2 * k - 2, {"group": "group"}, invariant=STRONG),
    "classes in configural groups": classes(0, 5, lambda k: 2 * k - 2, {"group": "group", "invariance": "configural"}),
    "classes with a partial item and a covariate": classes(
        0, 5, lambda k: 4 * k - 4, {"group": "group", "partial": "u2", "covariates": "x"},
        invariant=STRONG, partial=["u2"],
    ),
    "profiles in groups": classes(3, 0, lambda k: 4 + 5 * k, {"group": "group"}, invariant=STRONG),
    "profiles with a partial mean": classes(
        3, 0, lambda k: 1 + 6 * k, {"group": "group", "invariance": "strict", "partial": "y1 ~ 1"},
        invariant=STRICT, partial=["y1 ~ 1"],
    ),
    "profiles with one covariance": classes(
        4, 0, lambda k: 3 + 6 * k, {"structure": "y1 ~~ y2", "vary": "y1 ~~ y2"}, vary=["y1 ~~ y2"]
    ),
    "profiles with tied means": classes(
        3, 0, lambda k: 2 + 3 * k, {"structure": "y1 + y2 ~ m*1"}, units="alike", tied=[("y1 ~ 1", "y2 ~ 1")]
    ),
    "profiles with a direct effect": classes(3, 0, lambda k: 3 + 4 * k, {"structure": "y1 ~ x"}),
    "mixed items with one covariance": classes(3, 3, lambda k: 3 + 4 * k, {"structure": "y1 ~~ y2"}),
    "mixed items in groups": classes(2, 3, lambda k: 2 + 4 * k, {"group": "group"}, invariant=STRONG),
    "growth": growth(lambda k: 6 + 3 * k, {}),
    "random intercepts": growth(lambda k: 4 + 3 * k, {"random": "intercept"}, constant="s"),
    "latent class growth": growth(lambda k: 3 + 3 * k, {"random": "none"}, constant="is"),
    "quadratic growth": growth(lambda k: 10 + 4 * k, {"degree": 2, "times": [0, 1, 2.5, 4, 7]}),
    "cubic classes with one residual": growth(
        lambda k: 5 * k,
        {
            "degree": 3, "times": [0, 6, 12, 18, 24], "random": "none",
            "structure": "; ".join(f"y{wave} ~~ v*y{wave}" for wave in range(1, 6)),
        },
        constant="isqc", tied=[[f"y{wave} ~~ y{wave}" for wave in range(1, 6)]],
    ),
    "growth with covariates": growth(lambda k: 8 + 4 * k, {"structure": "i + s ~ x; y2 ~ x", "covariates": "x"}),
    "growth that varies": growth(
        lambda k: 10 * k - 1, {"vary": "residuals, factor-cov"}, vary=["residual_variances", *PSI]
    ),
    "growth with a covariance that varies": growth(lambda k: 5 + 4 * k, {"vary": "i ~~ s"}, vary=["i ~~ s"]),
    "growth in groups": growth(lambda k: 12 + 6 * k, {"group": "group"}),
}  # fmt: skip


def curves(random, classes, waves, hardships):
    """Straight lines, whose intercepts and slopes differ between classes and may differ within them."""
    distance = 10.0 ** random.uniform(1.5, 5) if "far classes" in hardships else random.uniform(0, 3)
    centres = distance * random.normal(size=(classes.max() + 1, 2))
    lines = centres[classes] + random.choice([0, 1, 1], 2) * random.normal(size=(len(classes), 2))
    return lines[:, [0]] + 0.4 * lines[:, [1]] * np.arange(waves) + 0.6 * random.normal(size=(len(classes), waves))


def continuous_answers(random, model, classes, predictors, hardships):
    """The covariate and the group shift every item, and the first two items share some of their error."""
    items = model.continuous
    if model.function == "growth":
        answers = curves(random, classes, items, hardships)
    else:
        answers = cases.factor_answers(random, classes, items, items // 3 or 1, hardships)
    answers += predictors @ random.normal(0, 0.3, (2, items))
    answers[:, :2] += random.normal(0, 0.3, (len(classes), 1))
    return cases.made_hard(random, answers, hardships, alike=model.units == "alike")


def case(number):
    """Consecutive numbers go through the models, and each pass gives a model other gaps and weights."""
    random = np.random.default_rng([13, number])
    passes, index = divmod(number, len(MODELS))
    model = list(MODELS.values())[index]
    gaps, weights = cases.GAPS[(passes + index) % 4], cases.WEIGHTS[(passes + index) % 3]
    possible = [name for name in cases.HARDSHIPS if name != "units" or model.units != "plain"]
    hardships, classes = cases.hardships_and_classes(random, possible)
    covariate = classes + random.normal(size=len(classes))
    group = (classes + (random.random(len(classes)) < 0.3)) % 2

    parts = []
    if model.categorical:
        parts.append(cases.categorical_answers(random, classes, model.categorical, hardships))
    if model.continuous:
        parts.append(continuous_answers(random, model, classes, np.column_stack([covariate, group]), hardships))
    categorical, continuous = (
        [f"u{j + 1}" for j in range(model.categorical)],
        [f"y{j + 1}" for j in range(model.continuous)],
    )
    frame = cases.frame_with_gaps(random, np.hstack(parts), categorical, continuous, gaps)
    items = frame.columns

    options = model.options | {"items": items, "seed": number} | cases.search(random)
    if model.function != "cfa":
        options.setdefault("classes", "1-3")
    if continuous:
        options["continuous"] = continuous
    frame = frame.with_columns(x=covariate, group=np.array(["a", "b"])[group])
    frame, options = cases.weighted(random, frame, options, weights)
    return cases.Case(number, model.function, frame, items, options, hardships, gaps, model.constraints)
