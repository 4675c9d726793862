"""Ordinal items and counts, from the options to the results."""

import json
import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import latentmix as lm
from latentmix.models.selection import _vlmr_test
from latentmix.report import write_report
from latentmix.sklearn import FactorMixture, LatentProfiles

ONE_FACTOR = "f =~ y1:y6"
ANSWERS = ["Never", "Rarely", "Often", "Always"]
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(61)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


def ratings(rows, distance=0.0, seed=0, items=6):
    """Graded answers from 1 to 4 on one factor, from two populations this far apart."""
    random = np.random.default_rng(seed)
    trait = random.normal(size=(rows, 1)) + distance * ((random.random((rows, 1)) < 0.4) - 0.5)
    responses = np.linspace(1.2, 2, items) * trait + random.logistic(size=(rows, items))
    return pl.DataFrame(1 + np.searchsorted([-2, 0, 1.5], responses), schema=[f"y{j + 1}" for j in range(items)])


def in_words(data):
    return data.select(pl.all().replace_strict([1, 2, 3, 4], ANSWERS))


def block(fit, name, **where):
    return fit.parameters.filter(block=name, **where)["value"].to_numpy()


def chances(fit, item, thetas):
    """(thetas, categories), from a one-class fit's discrimination and difficulties alone."""
    slope, difficulties = block(fit, "discriminations", item=item), block(fit, "difficulties", item=item)
    at_least = expit(slope * (np.asarray(thetas)[:, None] - difficulties))
    return -np.diff(at_least, prepend=1, append=0, axis=1)


@pytest.fixture(scope="module")
def graded():
    return lm.cfa(ratings(500), ONE_FACTOR, ordinal="all").best()


@pytest.fixture(scope="module")
def mixture():
    return lm.fmm(in_words(ratings(800, 3.5)), ONE_FACTOR, "1-2", levels=ANSWERS, vlmr=True)


def test_likelihood_scores_and_their_errors_follow_from_the_irt_parameters(graded):
    data = ratings(500)
    joint = WEIGHTS * np.prod([chances(graded, item, NODES)[:, data[item] - 1].T for item in data.columns], axis=0)
    assert np.log(joint.sum(axis=1)).sum() == pytest.approx(graded.loglik, abs=0.05)
    assert graded.loglik_error < 0.05
    posterior, scores = joint / joint.sum(axis=1, keepdims=True), NODES * np.sqrt(block(graded, "factor_variances"))
    means = posterior @ scores
    np.testing.assert_allclose(graded.posterior["score_f"], means, atol=0.01)
    np.testing.assert_allclose(graded.posterior["se_f"], np.sqrt(posterior @ scores**2 - means**2), atol=0.01)


def test_curves_and_expected_answers_follow_from_the_irt_parameters(graded):
    thetas = np.array([-1.5, 0.0, 2.0])
    plain = chances(graded, "y2", thetas)
    curves = graded.item_curves(thetas).filter(item="y2")
    np.testing.assert_allclose(curves["probability"].to_numpy().reshape(3, 4), plain, atol=1e-9)
    slopes = (chances(graded, "y2", thetas + 1e-5) - chances(graded, "y2", thetas - 1e-5)) / 2e-5
    information = graded.information_curves(thetas).filter(item="y2")
    np.testing.assert_allclose(information["information"], (slopes**2 / plain).sum(axis=1), rtol=1e-6)
    np.testing.assert_allclose(information["expected"], plain @ [1, 2, 3, 4])
    expected = graded.expected_answers.filter(item="y2")["value"].item()
    assert expected == pytest.approx(WEIGHTS @ chances(graded, "y2", NODES) @ [1, 2, 3, 4], abs=1e-4)


def test_the_limited_information_test_tells_a_wrong_model_from_the_true_one(graded):
    true = graded.diagnostics.limited_information
    assert (true["statistic"], true["df"]) == ("C2", 9) and true["p"] > 0.001
    two_traits = ratings(500, items=3).hstack(ratings(500, seed=1, items=3).rename(lambda name: f"z{name}"))
    wrong = lm.cfa(two_traits, {"f": two_traits.columns}, ordinal="all").best().diagnostics
    assert wrong.limited_information["p"] < 1e-6 and wrong.limited_information["rmsea"] > 0.1
    assert wrong.bivariate_residuals["residual"][0] > 4


def test_words_give_the_fit_of_their_numbers_under_their_own_labels(mixture):
    numbers = lm.fmm(ratings(800, 3.5), ONE_FACTOR, 2, se="none")[2]
    assert mixture.best().loglik == pytest.approx(numbers.loglik, abs=1e-3)
    labels = mixture.best().parameters.filter(block="thresholds", item="y1")["category"]
    assert labels.unique(maintain_order=True).to_list() == ["Never | Rarely", "Rarely | Often", "Often | Always"]


def test_every_output_begins_with_the_default(mixture, tmp_path):
    assert str(mixture).startswith("All 6 items are treated as ordinal")
    assert next(iter(mixture.to_dict())) == "ordinal_by_default"
    in_words(ratings(200)).write_csv(tmp_path / "a.csv")
    arguments = ["fit", "lpa", "a.csv", "--levels", ",".join(ANSWERS), "--classes", "2", "--json", "--out", "out"]
    done = subprocess.run([sys.executable, "-m", "latentmix", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.startswith("All 6 items are treated as ordinal")
    assert len(json.loads(done.stdout)["ordinal_by_default"]) == 6
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert page.index("treated as ordinal") < page.index("<table")


def test_continuous_all_gives_the_normal_model():
    data = ratings(300)
    halved = lm.fmm(data / 2, ONE_FACTOR, 1, se="none")[1]
    fit = lm.fmm(data, ONE_FACTOR, 1, continuous="all", se="none")[1]
    assert fit.loglik == pytest.approx(halved.loglik - 300 * 6 * np.log(2), abs=1e-3)


def test_a_saved_fit_keeps_its_kinds_and_predicts_and_samples(mixture, tmp_path):
    fit = mixture.best()
    fit.save(tmp_path / "fit.json")
    loaded, new = lm.load(tmp_path / "fit.json"), in_words(ratings(800, 3.5)).head(3)
    assert loaded.to_dict() == fit.to_dict() and loaded.reading == fit.reading
    np.testing.assert_allclose(loaded.predict(new).to_numpy(), fit.posterior.head(3).to_numpy(), atol=1e-3)
    drawn = loaded.sample(40_000).group_by("true_class").agg(pl.col("y1").to_physical().mean() + 1).sort("true_class")
    np.testing.assert_allclose(drawn["y1"], fit.expected_answers.filter(item="y1")["value"], atol=0.03)
    assert pickle.loads(pickle.dumps(mixture)).table.equals(mixture.table)


def test_the_table_shows_one_class_under_both_links_and_the_fits_are_those_asked_for(mixture):
    assert mixture.table.select("classes", "link").rows() == [(1, "probit"), (1, "logit"), (2, "logit")]
    assert [fit["link"] for fit in mixture.to_dict()["fits"]] == ["logit", "logit"]
    probit = lm.cfa(ratings(800, 3.5), ONE_FACTOR, ordinal="all", link="probit", se="none").best()
    assert mixture.to_dict()["other_link"]["loglik"] == pytest.approx(probit.loglik, abs=0.01)
    nulls = mixture[1], mixture[1].other_link
    assert mixture[2].tests["vlmr_p"] == max(_vlmr_test(null, mixture[2])["vlmr_p"] for null in nulls)


def test_a_second_class_that_only_imitates_the_other_link_is_not_selected():
    random = np.random.default_rng(0)
    responses = 1.5 * random.normal(size=(20_000, 1)) + random.normal(size=(20_000, 12))
    answers = (responses > np.linspace(-2.5, 2.5, 12)) * 1
    fits = lm.fmm(answers, "f =~ y1:y12", "1-2", se="none", starts=4, criterion="aic")
    assert fits[1].other_link.aic < fits[2].aic < fits[1].aic
    assert fits.best() is fits[1] and "probit" in fits.choose().reason


def test_ordinal_profiles_of_binary_items_are_latent_classes():
    data = lm.datasets.values()
    profiles, classes = lm.lpa(data, 2)[2], lm.lca(data, 2)[2]
    assert profiles.loglik == pytest.approx(classes.loglik, abs=1e-3) and profiles.n_parameters == classes.n_parameters


def test_one_class_of_counts_has_their_means():
    counts = np.random.default_rng(0).poisson([0.5, 4, 30], size=(300, 3))
    fit = lm.lpa(counts, 1, count="all")[1]
    np.testing.assert_allclose(fit.expected_answers["value"], counts.mean(axis=0), rtol=1e-4)
    assert fit.sample(5)["y1"].dtype == pl.Int64


def test_waves_share_a_category_that_one_of_them_lacks():
    waves = ratings(400, items=4).with_columns(pl.col("y1").clip(1, 3))
    fit = lm.growth(waves, 1, items="y1:y4", random="intercept")[1]
    assert fit.n_parameters == 3 + 2
    np.testing.assert_array_equal(block(fit, "thresholds", item="y1"), block(fit, "thresholds", item="y4"))
    with pytest.raises(lm.ModelError, match="one kind"):
        lm.growth(waves, 1, items="y1:y4", continuous="y2")


def test_profiles_on_a_rating_scale_share_its_categories():
    data = ratings(300, items=4).with_columns(pl.col("y1").clip(1, 3), age=pl.int_range(300) % 40 + 20)
    fit = lm.lpa(data, 1, item_model="rsm", continuous="age")[1]
    assert fit.n_parameters == 4 + 2 + 2


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (lm.lpa, {"variances": "varying"}),
        (lm.lpa, {"covariances": "equal"}),
        (lm.lpa, {"structure": "y1 ~~ y2"}),
        (lm.fmm, {"structure": ONE_FACTOR, "vary": "residuals"}),
        (lm.fmm, {"structure": ONE_FACTOR, "vary": "y1 ~~ y1"}),
        (lm.fmm, {"structure": f"{ONE_FACTOR}; y1 ~~ y2"}),
        (lm.fmm, {"structure": ONE_FACTOR, "zero_intercepts": True}),
    ],
)
def test_an_option_for_continuous_items_is_refused_with_the_way_to_have_them(model, options):
    with pytest.raises(lm.ModelError, match="--continuous all"):
        model(ratings(100), classes=2, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"link": "probit"}, "--link.*no item is ordinal"),
        ({"item_model": "pcm", "count": "all"}, "--item-model.*no item is ordinal"),
        ({"ordinal": "all", "item_model": "pcm", "link": "probit"}, "Only the graded model"),
        ({"ordinal": "all", "item_model": "3pl"}, "must be one of graded"),
    ],
)
def test_an_item_model_that_cannot_apply_is_refused(options, message):
    with pytest.raises(lm.ModelError, match=message):
        lm.cfa(ratings(100), ONE_FACTOR, **options)


def test_the_ladders_take_ordinal_items():
    data = ratings(400).with_columns(g=pl.int_range(400) % 2)
    ladder = lm.invariance(data, ONE_FACTOR, group="g", ordinal="all")
    assert ladder.table["invariance"].to_list() == ["configural", "metric", "strong"]
    assert ladder.table["diff_df"].to_list() == [None, 5, 17]
    assert lm.variants(data, ONE_FACTOR, 2, se="none", starts=2).best().classes == 1


def test_the_report_has_the_tables_and_figures_of_irt(mixture, tmp_path):
    write_report(mixture, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    for title in ("Expected answers", "Never | Rarely", "Discriminations", "Item curves", "Information curves"):
        assert title in page
    assert all(path.read_text("utf-8").isascii() for path in tmp_path.glob("tables/*.tex"))


def test_estimators_are_continuous_unless_asked(graded):
    data = ratings(500)
    assert not LatentProfiles().fit(data).result_.schema.ordinal
    assert FactorMixture(1, ordinal="all").fit(data).score(data) * 500 == pytest.approx(graded.loglik, abs=0.05)
    mixed = LatentProfiles(ordinal="y2", count="y5").fit(data)
    same = lm.lpa(data, 2, continuous="all", ordinal="y2", count="y5")[2]
    assert mixed.score(data) * 500 == pytest.approx(same.loglik, abs=0.01)
