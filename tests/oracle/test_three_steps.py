"""The three-step estimates and their errors equal those of a plain, numerical stack of all three steps."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import latentmix as lm

from .three_steps import Stack, Survey, softmax

ROWS, ITEMS = 600, 7
NAMES = [f"u{item + 1}" for item in range(ITEMS)]


def sample(classes, direct_slope, seed):
    """Overlapping classes in two groups, with gaps in the answers and, mostly in the same rows, in the outcomes."""
    random = np.random.default_rng(seed)
    cluster = np.arange(ROWS) // 20
    group, x, z = random.integers(2, size=ROWS), random.normal(size=ROWS), random.normal(size=ROWS)
    logits = np.column_stack([0.7 * x + 0.5 * group + 0.3 * z - 0.4, -0.6 * x])[:, : classes - 1]
    true = (softmax(logits + random.normal(0, 0.4, 30)[cluster, None]).cumsum(axis=1) < random.random((ROWS, 1))).sum(1)
    profiles = np.array([[-1.2] * ITEMS, [1.2] * ITEMS, [1.3, -1.3] * 3 + [1.3]]) * (0.75 if classes == 2 else 1.2)
    answers = 1.0 * (
        random.logistic(size=(ROWS, ITEMS)) < profiles[true] + direct_slope * np.outer(z, np.eye(ITEMS)[0])
    )
    dropped = random.random(ROWS) < 0.25
    answers[dropped, -2:] = np.nan
    y = 0.8 * true + 0.5 * x + random.normal(size=ROWS)
    job = np.digitize(0.6 * true + 0.5 * x + random.logistic(size=ROWS), [-0.3, 1.1]) * 1.0
    for outcome in (y, job, x):
        outcome[random.random(ROWS) < np.where(dropped, 0.3, 0.04)] = np.nan
    columns = {"x": x, "z": z, "y": y, "job": job, "g": group, "school": cluster, "region": cluster % 3}
    return pl.DataFrame(dict(zip(NAMES, answers.T, strict=True)) | columns | {"w": random.uniform(0.5, 2, ROWS)})


def values(fit, block):
    return fit.parameters.filter(block=block)["value"].to_numpy()


def item_logits(fit):
    """(classes, items), in the first group."""
    chances = values(fit, "item_probabilities").reshape(-1, fit.classes, ITEMS, 2)[0]
    return np.log(chances[..., 1] / chances[..., 0])


@pytest.fixture(scope="module")
def complex_sample():
    """Three classes under weights, clusters and strata."""
    data = sample(3, 0.0, seed=1)
    design = {"weights": "w", "weight_kind": "sampling", "cluster": "school", "strata": "region"}
    options = {"covariates": "x", "distal": "y", "categorical_distal": "job", "three_step": True}
    fit = lm.lca(data, 3, items=NAMES, starts=10, **options, **design)[3]
    shares = values(fit, "class_proportions")
    first = np.log(shares[1:] / shares[0]).reshape(1, 1, 2), item_logits(fit), np.zeros(0)
    units = (data[name].to_numpy() for name in ("w", "school", "region"))
    survey = Survey(data[NAMES].to_numpy(), np.zeros(ROWS, int), np.zeros((ROWS, 0)), *units)
    return fit, data, survey, first, data["x"].to_numpy()[:, None]


@pytest.fixture(scope="module")
def groups_and_direct_effect():
    data = sample(2, 1.0, seed=2)
    options = {"covariates": "x", "distal": "y", "categorical_distal": "job", "three_step": True}
    fit = lm.lca(data, 2, items=NAMES, group="g", structure="u1 ~ z", starts=4, **options)[2]
    of_class = np.column_stack([values(fit, "class_intercepts"), values(fit, "class_coefficients")])
    of_items = item_logits(fit)
    of_items[:, 0] = values(fit, "category_intercepts")[:2]
    first = of_class[:, :, None], of_items, values(fit, "category_coefficients")[:1]
    survey = Survey(data[NAMES].to_numpy(), data["g"].to_numpy(), data["z"].to_numpy()[:, None], np.ones(ROWS))
    return fit, data, survey, first, data["x", "z", "g"].to_numpy()


def reported(relation):
    slopes = [(row.get("slope", row.get("log_odds")), row["se"]) for row in relation.slope_rows]
    return np.array([(row["value"], row["se"]) for row in relation.rows] + slopes).T


@pytest.mark.parametrize(
    ("setting", "outcome", "method"),
    [
        ("complex_sample", None, "ml"),
        ("complex_sample", "y", "bch"),
        ("complex_sample", "job", "bch"),
        ("groups_and_direct_effect", None, "bch"),
        ("groups_and_direct_effect", "y", "ml"),
        ("groups_and_direct_effect", "job", "ml"),
    ],
)
def test_estimates_and_errors_equal_the_stacked_sandwich(request, setting, outcome, method):
    place, categories = [None, "y", "job"].index(outcome), 3 * (outcome == "job")
    fit, data, survey, first, covariates = request.getfixturevalue(setting)
    stack = Stack(survey, first, method, covariates, outcome and data[outcome].to_numpy(), categories)
    expected, covariance = stack.estimates()
    relation = fit.three_step(method)[place]
    estimates, errors = reported(relation)
    assert relation.n == stack.kept.sum() and relation.left_out == ROWS - relation.n
    assert estimates == pytest.approx(expected, abs=1e-5)
    assert errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)
    # The comparison would notice if the first steps were left out.
    assert reported(fit.three_step(method, first_step_known=True)[place])[1] != pytest.approx(errors, rel=0.01)

    if outcome == "y":
        contrasts = np.eye(len(expected))[1 : fit.classes] - np.eye(len(expected))[0]
        differences, spread = contrasts @ expected, contrasts @ covariance @ contrasts.T
        chisq, test = differences @ np.linalg.solve(spread, differences), relation.test_rows[0]
        # Thirty schools in three regions leave 27 degrees of freedom.
        p = stats.chi2.sf(chisq, 1) if survey.clusters is None else stats.f.sf(chisq * 26 / 54, 2, 26)
        assert (test["chisq"], np.log(test["p"])) == pytest.approx((chisq, np.log(p)), rel=2e-3)
        margin = (1.959964 if survey.clusters is None else stats.t.ppf(0.975, 27)) * np.sqrt(spread[0, 0])
        lower, upper = relation.differences["lower", "upper"].row(0)
        assert (lower, upper) == pytest.approx((differences[0] - margin, differences[0] + margin), abs=1e-3)
