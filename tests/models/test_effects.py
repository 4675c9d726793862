"""Odds ratios and class probabilities, and outcomes adjusted for covariates."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import softmax

import latentmix as lm

ITEMS = [f"u{item + 1}" for item in range(9)]
PROFILES = np.array([[0] * 9, [1] * 9, [1, 1, 0, 0, 1, 0, 1, 0, 1]])
MEASURES = ["log_odds", "se", "p", "odds_ratio", "lower", "upper"]


def people(rows, agreement, seed=0):
    """Three classes that x predicts. It also acts on y, whose class means are 0, 1 and 2."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    chances = softmax(np.array([0, -0.5, -1.2]) + np.outer(x, [0, 0.6, 1.2]), axis=1)
    true = (chances.cumsum(axis=1)[:, :2] < random.random((rows, 1))).sum(axis=1)
    answers = random.random((rows, 9)) < np.where(PROFILES[true], agreement, 1 - agreement)
    columns = {"x": x, "y": true + x + random.normal(size=rows), "true": true, "chance": random.random(rows)}
    return pl.DataFrame(dict(zip(ITEMS, 1 * answers.T, strict=True)) | columns).with_columns(
        town=pl.Series(random.choice(["a", "b", "c"], rows))
    )


def fitted(data, **options):
    return lm.lca(data, 3, items=ITEMS, starts=4, **options)[3]


@pytest.fixture(scope="module")
def clear():
    return people(900, 0.97)


@pytest.fixture(scope="module")
def one_step(clear):
    return fitted(clear, covariates="x,town", distal="y")


def test_odds_ratios_follow_from_the_coefficients(one_step):
    slopes, ratios = one_step.parameters.filter(block="class_coefficients"), one_step.odds_ratios
    assert ratios["class", "with"].equals(slopes["class", "with"]) and set(ratios["against"]) == {1}
    assert np.log(ratios["odds_ratio", "lower", "upper"]) == pytest.approx(slopes["value", "lower", "upper"].to_numpy())
    p_values = 2 * stats.norm.sf((slopes["value"] / slopes["se"]).abs())
    assert ratios["p"].to_numpy() == pytest.approx(p_values) == slopes["p"].to_numpy()
    assert one_step.parameters.filter(block="item_probabilities")["p"].is_null().all()


@pytest.mark.parametrize("se", ["robust", "observed", "bootstrap"])
def test_a_contrast_equals_the_coefficient_of_a_fit_with_that_class_first(clear, se):
    fit = fitted(clear, covariates="x", se=se, **({"draws": 30} if se == "bootstrap" else {}))
    contrast = fit.contrasts.filter(pl.col("class") == 3, against=2)
    refitted = fit.relabel(order=[2, 1, 3]).parameters.filter(pl.col("class") == 3, block="class_coefficients")
    expected = pytest.approx(refitted["value", "se", "lower", "upper"].row(0), rel=1e-3)
    assert (*contrast["log_odds", "se"].row(0), *np.log(contrast["lower", "upper"].row(0))) == expected
    against_second = fit.relabel(reference=2).parameters.filter(block="class_coefficients")
    assert (
        against_second["class"].to_list() == [1, 3]
        and against_second["value", "se", "lower", "upper"].row(1) == expected
    )


def test_class_probabilities_equal_those_of_a_covariate_centred_there(clear):
    """With two classes, the log odds at a covariate's zero are the intercept."""
    two = clear.filter(pl.col("true") < 2)
    found = lm.lca(two, 2, items=ITEMS, covariates="x,chance", starts=2)[2].class_probabilities("x", at=1.5)
    centred = two.with_columns(pl.col("x") - 1.5, pl.col("chance") - pl.col("chance").mean())
    intercept = lm.lca(centred, 2, items=ITEMS, covariates="x,chance", starts=2)[2].parameters
    log_odds = intercept.filter(block="class_intercepts")["value", "lower", "upper"].row(0)
    assert found["probability", "lower", "upper"].row(1) == pytest.approx(stats.logistic.cdf(log_odds), rel=1e-4)


def test_a_loaded_fit_has_the_same_effects_however_it_is_relabelled(one_step, tmp_path):
    one_step.save(tmp_path / "fit.json")
    choices = {"order": [3, 1, 2], "classes": ["C", "A", "B"], "reference": "B", "reference_levels": {"town": "c"}}
    own, loaded = one_step.relabel(**choices), lm.load(tmp_path / "fit.json").relabel(**choices)
    assert loaded.odds_ratios["class_name", "against_name", "with"].row(1) == ("C", "B", "town=a")
    assert loaded.contrasts[MEASURES].to_numpy() == pytest.approx(
        own.contrasts[MEASURES].to_numpy(), rel=1e-3, abs=1e-9
    )
    for covariate in ("x", "town"):
        ours, theirs = (fit.class_probabilities(covariate)["probability", "upper"].to_numpy() for fit in (own, loaded))
        assert ours == pytest.approx(theirs, abs=1e-4)
    ours, theirs = (
        fit.parameters.filter(block="class_intercepts")["class", "value", "se"].to_numpy() for fit in (own, loaded)
    )
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_a_fit_saved_without_covariances_keeps_the_errors_against_its_first_class(one_step):
    stored = {key: value for key, value in one_step.estimates.items() if key != "regressions"}
    old = replace(one_step, source=None, stored=stored)
    assert old.odds_ratios[MEASURES].to_numpy() == pytest.approx(one_step.odds_ratios[MEASURES].to_numpy())
    assert old.contrasts.filter(against=2)["se"].is_null().all()


@pytest.mark.parametrize("three_step", [None, True])
def test_a_level_without_the_first_class_has_odds_ratios_only_between_the_others(three_step):
    data = people(600, 0.999).with_columns(rare=(pl.col("true") > 0) & (pl.col("chance") < 0.3))
    fit = fitted(data.with_columns(pl.col("rare").cast(int)), covariates="rare,x", three_step=three_step)
    result = fit.three_step()[0] if three_step else fit
    rare = result.contrasts.filter(pl.col("with") == "rare")
    assert (
        rare["note"].to_list() == ["infinite", "infinite", None] and rare[MEASURES][:2].null_count().row(0) == (2,) * 6
    )
    assert rare["lower"][2] < 1 < rare["upper"][2] < 3
    assert result.class_probabilities("rare", at=1)["probability", "note"].row(0) == (0, "boundary")
    assert set(result.class_probabilities("x")["note"]) == {"infinite"}
    assert result.class_probabilities("x", held={"rare": 0})["se"].null_count() == 0


def test_with_certain_classes_an_adjusted_outcome_is_least_squares():
    data = people(400, 0.9999)
    fit = fitted(data, covariates="x", distal="y", three_step=True)
    terms = np.column_stack([np.eye(3)[fit.posterior["class"] - 1], data["x"] - data["x"].mean()])
    inverse = np.linalg.pinv(terms)
    solution = inverse @ data["y"].to_numpy()
    influence = inverse * (data["y"].to_numpy() - terms @ solution)
    _, y = fit.three_step()
    assert y.adjusted_for == ("x",) and [*y.parameters["value"], y.slopes["slope"][0]] == pytest.approx(solution)
    assert y.differences["se"][0] == pytest.approx(np.linalg.norm(influence[1] - influence[0]))
    _, plain = fit.three_step(adjust=False)
    means = data.group_by(fit.posterior["class"]).agg(pl.mean("y")).sort("class")["y"]
    assert plain.adjusted_for == () and plain.parameters["value"].to_list() == pytest.approx(means.to_list())


@pytest.mark.parametrize("method", ["ml", "bch"])
def test_an_outcome_that_dropouts_lack_is_not_overcorrected(method):
    """Those who have it answered every item, and so are assigned with far fewer errors than the whole sample."""
    data = people(8000, 0.85)
    data = data.with_columns(pl.when(pl.col("chance") < 0.5).then(name).alias(name) for name in [*ITEMS[2:], "y"])
    (y,) = fitted(data, covariates="x", distal="y").three_step(method)
    assert y.n + y.left_out == 8000 and y.n == data["y"].count()
    assert y.differences["difference"].to_list() == pytest.approx([1, 2, 1], abs=0.12)


def test_groups_enter_the_model_or_have_their_own(clear):
    data = clear.with_columns(y=pl.col("y") + 2.0 * (pl.col("town") == "b"))
    fit = fitted(data, group="town", covariates="x", distal="y", three_step=True)
    covariates, y = fit.three_step()
    assert covariates.tests["test"].to_list() == ["x", "town"] and y.adjusted_for == ("x", "town")
    assert y.slopes["slope"].to_list() == pytest.approx([1, 2, 0], abs=0.2)
    assert fit.three_step(adjust=False)[1].adjusted_for == ()
    assert fit.three_step("ml", adjust=False)[1].adjusted_for == ("town",)
    apart = fitted(data, group="town", invariance="configural", distal="y").three_step()[0]
    assert apart.parameters["group"].to_list() == [*"aaabbbccc"] and apart.tests.filter(test="overall").height == 3


def test_the_groups_class_sizes_are_tested(clear):
    data = clear.with_columns(unlike=pl.col("x") > 0)
    (alike,), (unlike,) = (fitted(data, group=name).covariate_tests.rows(named=True) for name in ("town", "unlike"))
    assert (alike["test"], alike["df"], unlike["df"]) == ("town", 4, 2) and alike["p"] > 0.01 > 1e-6 > unlike["p"]


@pytest.mark.parametrize("method", ["ml", "bch"])
def test_a_class_that_hardly_has_the_outcome_gets_no_number(clear, method):
    is_kept = (pl.col("true") < 2) | (pl.col("chance") < 0.015)
    (y,) = fitted(clear.with_columns(pl.when(is_kept).then("y")), distal="y").three_step(method)
    assert y.parameters["note"].to_list() == [None, None, "singular"] and y.parameters["value"][2] is None
    assert y.tests["p"].is_null().to_list() == [True, False, True, True] and "fewer than five" in y.notes[0]


def test_a_probability_at_zero_keeps_its_uncertainty_in_the_tests():
    """The category is as common in every class, but BCH's weights make its share of the smallest one negative."""
    data = people(600, 0.75, seed=1)
    assigned = fitted(data).posterior["class"]
    data = data.with_columns(event=pl.when((pl.col("chance") < 0.04) & (assigned < 3)).then(1).otherwise(0))
    (event,) = fitted(data, categorical_distal="event").three_step()
    first, _, last = event.parameters.filter(category="1").rows(named=True)
    assert (last["value"], last["note"]) == (0, "boundary")
    assert event.differences.filter(pl.col("class") == 3, against=1, category="1")["se"][0] > 1.05 * first["se"]


def test_under_clusters_a_test_with_too_many_degrees_of_freedom_is_withheld(clear):
    fit = fitted(clear.with_columns(school=pl.int_range(900) % 4), covariates="x,town", cluster="school")
    x, town = fit.covariate_tests.rows(named=True)
    assert (x["denominator_df"], x["p"]) == (2, pytest.approx(stats.f.sf(x["chisq"] / 3, 2, 2)))
    assert town["p"] is None and "clusters" in town["note"]
    ratio = fit.odds_ratios.row(0, named=True)
    assert np.log(ratio["upper"]) == pytest.approx(ratio["log_odds"] + stats.t.ppf(0.975, 3) * ratio["se"])
    assert ratio["p"] == pytest.approx(2 * stats.t.sf(abs(ratio["z"]), 3))


def test_frequency_weights_equal_repeated_rows():
    data = people(300, 0.8).with_columns(count=1 + pl.int_range(300) % 3)
    options = {"covariates": "x", "distal": "y,town", "three_step": True}
    weighted = fitted(data, weights="count", weight_kind="frequency", **options).three_step()
    repeated = fitted(data[np.repeat(np.arange(300), data["count"])], **options).three_step()
    for ours, theirs in zip(weighted, repeated, strict=True):
        assert ours.n == theirs.n == 600
        assert ours.parameters["value", "se"].to_numpy() == pytest.approx(
            theirs.parameters["value", "se"].to_numpy(), abs=1e-4
        )


def test_relations_print_and_plot_with_the_users_words_as_text(clear):
    fit = fitted(clear, covariates="x", distal="y,town", three_step=True)
    fit = fit.relabel(classes=["<b>A", "$B$", "C"], items={"y": "Mood <i>"})
    relations = fit.three_step()
    assert "Adjusted for x" in repr(relations[1]) and "$B$ − <b>A" in repr(relations)
    assert "&lt;b&gt;A" in relations._repr_html_() and "<i>" not in relations._repr_html_()
    assert [axes.get_title("left") for axes in fit.plot("outcomes").axes] == ["Mood <i>", "town"]
    curve = relations.plot().axes[0].lines[0].get_ydata()
    assert list(curve) == relations[0].class_probabilities().filter(pl.col("class") == 1)["probability"].to_list()
    assert json.loads(json.dumps(relations[1].to_dict(), allow_nan=False))["adjusted_for"] == ["x"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.class_probabilities(), "choose from x, town"),
        (lambda fit: fit.class_probabilities("y"), "does not predict class"),
        (lambda fit: fit.class_probabilities("x", at=[float("nan")]), "finite numbers"),
        (lambda fit: fit.class_probabilities("x", at=[]), "at least one"),
        (lambda fit: fit.class_probabilities("town", at="d"), "no category 'd'"),
        (lambda fit: fit.class_probabilities("x", held={"x": 1}), "both varied and held"),
        (lambda fit: fit.three_step("best"), "choose from ml, bch, naive"),
        (lambda fit: fit.three_step(by_group=True), "no groups"),
        (lambda fit: fit.three_step()[0].odds_ratios, "is an outcome"),
    ],
)
def test_what_cannot_be_given_is_refused_with_the_reason(one_step, ask, message):
    with pytest.raises(lm.ModelError, match=message):
        ask(one_step)
