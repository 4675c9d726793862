"""The generator of ordinal items, minor factors, and the analyses of both."""

import numpy as np
import pytest
from scipy.stats import logistic, norm

import latentmix as lm


@pytest.mark.parametrize(("link", "residuals"), [("probit", norm()), ("logit", logistic(scale=3**0.5 / np.pi))])
def test_answers_are_responses_cut_at_the_thresholds(generate, link, residuals):
    settings = {"items_per_factor": 3, "loadings": 0.6, "intercepts": 0.4, "thresholds": [-1.0, 0.5, 2.0], "link": link}
    answers = generate(model="ordinal", n=100_000, classes=1, **settings)["y1"].to_numpy()
    factor = norm.ppf((np.arange(2000) + 0.5) / 2000)
    for category, threshold in enumerate(settings["thresholds"], 1):
        expected = residuals.cdf((threshold - 0.4 - 0.6 * factor) / 0.8).mean()
        assert (answers <= category).mean() == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("categories", [2, 7])
def test_the_named_thresholds_give_ever_more_highest_answers(generate, categories):
    shapes = ("symmetric", "skewed", "ceiling")
    drawn = [
        generate(model="ordinal", n=5000, classes=1, categories=categories, thresholds=own)["y1"] for own in shapes
    ]
    assert all(own.n_unique() == categories for own in drawn)
    assert drawn[0].mean() == pytest.approx((categories + 1) / 2, abs=0.07)
    assert (drawn[0] == categories).mean() < (drawn[1] == categories).mean() < (drawn[2] == categories).mean()


def test_minor_factors_take_their_share_of_the_residual_variance(generate):
    minor = {"share": 0.5, "count": 1}
    data = generate(model="fmm", n=100_000, classes=1, loadings=0.6, minor_factors=minor).drop("true_class")
    beyond_the_major = np.abs(np.cov(data.to_numpy().T) - 0.36)
    assert beyond_the_major == pytest.approx(np.where(np.eye(5), 0.64, 0.32), abs=0.02)


def test_a_graded_fit_recovers_the_truth_and_a_continuous_one_does_not():
    generator = {"model": "ordinal", "n": 20_000, "classes": 1, "categories": 3, "thresholds": "ceiling"}
    analyses = {
        "graded": {"model": "cfa"},
        "continuous": {"model": "fmm", "classes": "1-2", "continuous": True, "starts": 2},
    }
    study = lm.simulate({"generator": generator, "analyses": analyses}, reps=1)
    assert study.select("rmse_standardized_loadings")["value"].to_list() == pytest.approx([0.0], abs=0.015)
    assert study.select("too_many_classes")["value"].to_list() == [1.0]


@pytest.mark.parametrize(
    ("generator", "analysis", "message"),
    [
        ({"thresholds": [1, 0]}, {}, "rising"),
        ({"thresholds": [0, 1], "categories": 5}, {}, "one threshold fewer"),
        ({"factors": 12, "minor_factors": {"share": 0.1}}, {}, "add up to at most 30"),
        ({"model": "fmm"}, {"link": "probit"}, "only to ordinal items"),
        ({"model": "fmm"}, {"procedure": "lin-wilson"}, "needs ordinal items"),
        ({}, {"item_model": "pcm", "link": "probit"}, "Only the graded model"),
    ],
)
def test_a_design_that_cannot_work_is_refused(generator, analysis, message):
    generator = {"model": "ordinal", "n": 100, "classes": 1} | generator
    with pytest.raises(lm.DesignError, match=message):
        lm.simulate({"generator": generator, "analyses": {"a": {"model": "explore"} | analysis}}, reps=1)
