"""Seeded cases of nominal items that are associated, or that covariates predict. They have numbers of their own."""

import numpy as np

from oracle import cases
from oracle.families import Kinds

GROUPS = {"group": "group"}
MODELS = [
    {"structure": "u1 ~~ u2"},
    {"structure": "u1 ~~ u2 + u3; u4 ~~ u5", "vary": "u1 ~~ u2"},
    {"structure": "u1 ~~ u2; u2 ~~ u3; u3 ~~ u1", "vary": "covariances", "covariates": "x"},
    {"structure": "u1 ~ x", "covariates": "x"},
    {"structure": "u1 + u2 ~ x + z; u2 ~~ u3", "vary": "u1"},
    {"structure": "u1:u6 ~ z", "vary": "regressions"},
    {"structure": "u1 ~ x; class: 2; u2 ~~ u3", "classes": 2},
    {"structure": "u1 ~ x; u1 ~~ u2", **GROUPS},
    {"structure": "u1 ~ x; u1 ~~ u2", "partial": "u1 ~ x, u2", **GROUPS},
    {"structure": "u1 ~ z; u2 ~~ u3", "invariance": "configural", **GROUPS},
    {"structure": "u1 ~~ u2; u3 ~ x", "continuous": ["y1", "y2"]},
    {"structure": "u1 + y1 ~ x; u1 ~~ u2; y1 ~~ y2", "continuous": ["y1", "y2"]},
    {"structure": "u2 ~ x; u2 ~~ u4", "ordinal": ["u1", "u3"]},
]


class Case(cases.Case):
    def __str__(self):
        return f"nominal {super().__str__()}"


def case(number):
    """Consecutive numbers go through the models, and each pass gives a model other gaps and weights."""
    random = np.random.default_rng([15, number])
    passes, index = divmod(number, len(MODELS))
    options = {"classes": "1-3", "seed": number} | MODELS[index] | cases.search(random)
    gaps, weights = cases.GAPS[(passes + index) % 4], cases.WEIGHTS[(passes + index) % 3]
    hardships, classes = cases.hardships_and_classes(random, cases.HARDSHIPS)
    rows = len(classes)
    x, z = classes + random.normal(size=rows), random.integers(2, size=rows)

    answers = cases.categorical_answers(random, classes, 6, hardships)
    # The first item follows the covariate in some rows, and the second copies the first, as after a filter question.
    answers[:, 0] = np.where(random.random(rows) < 0.3, x > 0.5, answers[:, 0])
    answers[:, 1] = np.where(random.random(rows) < random.choice([0.3, 0.8]), answers[:, 0], answers[:, 1])
    continuous = options.get("continuous", [])
    if continuous:
        numbers = cases.factor_answers(random, classes, len(continuous), 1, hardships)
        answers = np.hstack([answers, cases.made_hard(random, numbers, hardships)])
    frame = cases.frame_with_gaps(random, answers, [f"u{j}" for j in range(1, 7)], continuous, gaps)
    items = frame.columns
    if "units" in hardships:
        x = (x + 10.0 ** random.uniform(0, 4)) * 10.0 ** random.uniform(-6, 6)
    frame = frame.with_columns(x=x, z=z, group=np.array(["a", "b"])[(classes + (random.random(rows) < 0.3)) % 2])
    frame, options = cases.weighted(random, frame, options | {"items": items}, weights)

    counted = frame.filter(frame["w"] > 0) if weights != "none" else frame
    levels = {item: counted[item].drop_nulls().unique().sort().to_list() for item in options.get("ordinal", ())}
    return Case(number, "lca", frame, items, options, hardships, gaps, kinds=Kinds(levels) if levels else None)
