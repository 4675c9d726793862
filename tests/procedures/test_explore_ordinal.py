"""The procedures on ordinal items, and with covariates."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

TWO = lm.Structure.of("f1 =~ y1 + y2 + y3 + y4; f2 =~ y5 + y6 + y7 + y8")
SETTINGS = {"model": "ordinal", "factors": 2, "items_per_factor": 4, "correlation": 0.3}


@pytest.fixture(scope="module")
def ratings(generate):
    """One population that mostly gives the highest answer."""
    return generate(**SETTINGS, n=600, classes=1, thresholds="ceiling").drop("true_class")


@pytest.mark.parametrize("procedure", ["joint", 1, 3])
def test_skewed_ratings_are_ordinal_and_make_no_classes(ratings, procedure):
    found = lm.explore(ratings, procedure, factors="1-2", classes="1-2", starts=2, se="none")
    assert found.best().classes == 1 and found.best().structure.alike(TWO)
    assert next(iter(found.to_dict())) == "ordinal_by_default" and found.to_dict()["n"] == 600


def test_procedure_2_takes_ordinal_items_too(ratings):
    best = lm.explore(ratings, 2, items="y1:y4", classes="1-2", starts=2, se="none").best()
    assert (best.classes, best.factors, best.kinds.ordinal) == (1, 1, ("y1", "y2", "y3", "y4"))


def test_as_continuous_items_they_do_make_classes(ratings):
    assert lm.explore(ratings, continuous="all", classes="1-2", starts=4).best().classes == 2


def test_the_answer_comes_before_the_steps_which_show_both_links(ratings):
    found = lm.explore(ratings, classes="1-2", starts=2, se="none")
    text = str(found)
    assert text.index("Selected: ") < text.index("parallel analysis: 2") < text.index("Step 1.")
    assert {"logit", "probit"} <= set(found.table["link"])


def test_true_classes_show_through_the_ratings(generate):
    data = generate(**SETTINGS, n=1000, means=[1.4, -1.4]).drop("true_class")
    best = lm.explore(data, classes="1-2", starts=2, se="none").best()
    assert best.classes == 2 and best.structure.alike(TWO)


@pytest.mark.parametrize("item_model", [None, "rsm"])
def test_lin_and_wilson_find_classes_and_then_their_dimensions(item_model):
    """Two classes find opposite items hard."""
    difficulties = [[0.9, -0.9] * 4, [-0.9, 0.9] * 4]
    generator = SETTINGS | {"n": 600, "classes": 2, "categories": 4, "correlation": 0.5, "intercepts": difficulties}
    analysis = {"model": "explore", "procedure": "lin-wilson", "item_model": item_model, "classes": "1-2", "starts": 2}
    study = lm.simulate({"generator": generator, "analyses": {"two_stage": analysis}}, reps=1)
    assert study.select("msa")["value"].to_list() == [1.0] and study.select("ca")["value"][0] > 0.9


def test_what_a_procedure_cannot_do_is_refused(ratings, scores):
    for data, options, message in (
        (scores, {"procedure": "lin-wilson"}, "all ordinal"),
        (ratings, {"procedure": "lin-wilson", "item_model": "graded"}, "pcm or rsm"),
        (ratings, {"procedure": "2-lpa"}, "--continuous all"),
        (ratings, {"vary": "residuals"}, "only continuous items"),
        (ratings, {"zero_intercepts": True}, "thresholds in place of intercepts"),
        (scores, {"link": "probit"}, "no item is ordinal"),
        (scores, {"blrt": True}, "its criterion"),
    ):
        with pytest.raises(lm.ModelError, match=message):
            lm.explore(data, **options)


@pytest.fixture(scope="module")
def with_covariate(generate):
    settings = SETTINGS | {"model": "fmm", "n": 600, "classes": 2, "distance": 4.0, "auxiliary_means": [1.0, 0.0]}
    data = generate(**settings).drop("true_class")
    return data.with_columns(pl.when(pl.int_range(600) >= 10).then("z").alias("z"))


@pytest.mark.parametrize("procedure", ["joint", 1, 2, 3])
def test_covariates_predict_class_and_are_no_items(with_covariate, procedure):
    found = lm.explore(with_covariate, procedure, covariates="z", factors="1-2", classes="1-2", starts=4)
    assert found.best().classes == 2 and found.best().structure.alike(TWO)
    mixture = next(step.choice.fit for step in found.steps if step.choice.fit.values.classes == 2)
    assert mixture.covariate_tests["p"][0] < 0.001 and found.best().n == mixture.n == 590


def test_covariates_may_wait_for_a_third_step(with_covariate):
    best = lm.explore(with_covariate, covariates="z", three_step=True, classes="1-2", starts=4).best()
    (relation,) = best.three_step()
    slope = next(row["value"] for row in relation.rows if row["block"] != "class_intercepts")
    assert best.n == 600 and np.abs(slope) == pytest.approx(1.0, abs=0.3)
