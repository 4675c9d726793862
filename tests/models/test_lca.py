"""Latent classes and grades of membership, with the faults that other tools have."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

MODELS = [lm.lca, lm.gom]


def test_carcinoma_has_its_published_fit():
    fits = lm.lca(lm.datasets.carcinoma(), range(1, 5))
    assert fits.table["loglik"][1:3].to_list() == pytest.approx([-317.2568, -293.705], abs=1e-3)
    assert fits.best().class_proportions == pytest.approx([0.4447, 0.3736, 0.1817], abs=1e-3)


def test_criteria_follow_their_formulas(answers):
    fit = lm.lca(answers, 2)[2]
    posterior = fit.posterior.select("posterior_1", "posterior_2").to_numpy()
    disorder, deviance = -(posterior * np.log(posterior)).sum(), -2 * fit.loglik
    expected = {"aic": 2, "bic": np.log(600), "sabic": np.log(602 / 24), "caic": np.log(600) + 1}
    assert {key: fit.statistics[key] for key in expected} == pytest.approx(
        {k: deviance + 13 * v for k, v in expected.items()}
    )
    assert fit.entropy == pytest.approx(1 - disorder / (600 * np.log(2)))
    assert fit.statistics["icl"] == pytest.approx(fit.bic + 2 * disorder)


@pytest.mark.parametrize("model", MODELS)
def test_any_labels_give_one_fit_and_are_shown(model, answers):
    relabelled = answers.with_columns(pl.col("u1").replace_strict({0: "yes", 1: "no"}), pl.col("u2") * -7 + 40)
    plain, labelled = model(answers, 2, se="none")[2], model(relabelled, 2, se="none")[2]
    assert labelled.loglik == pytest.approx(plain.loglik, abs=1e-4)
    assert set(labelled.parameters.filter(pl.col("item").is_in(["u1", "u2"]))["category"]) == {"yes", "no", "33", "40"}
    assert set(labelled.sample(200)["u1"]) == {"yes", "no"}


@pytest.mark.parametrize("model", MODELS)
def test_new_data_may_lack_categories_but_not_add_any(model, answers):
    fit = model(answers, 2)[2]
    assert fit.predict(answers.head(1)).row(0) == pytest.approx(fit.posterior.row(0))
    with pytest.raises(lm.DataError, match=r"u3.*7|7.*u3"):
        fit.predict(answers.head(2).with_columns(u3=7))


@pytest.mark.parametrize("model", MODELS)
def test_rows_without_answers_keep_their_place_and_id(model, answers):
    data = answers.with_columns(
        pl.when(pl.int_range(pl.len()) != 3).then(pl.all()).name.keep(), person=pl.format("p{}", pl.int_range(pl.len()))
    )
    fit, without = model(data, 2, id="person")[2], model(data.drop_nulls(), 2, id="person")[2]
    assert fit.n == 599
    assert fit.posterior.row(3) == ("p3", None, None, None)
    assert fit.posterior.drop_nulls().equals(without.posterior)


@pytest.mark.parametrize("model", MODELS)
def test_starts_work_when_no_row_is_complete(model, answers):
    data = answers.to_numpy().astype(float)
    data[np.arange(600), np.arange(600) % 6] = np.nan
    assert model(data, 2)[2].class_proportions == pytest.approx(model(answers, 2)[2].class_proportions, abs=0.05)


def test_items_with_unequal_categories_are_counted_exactly():
    data = np.random.default_rng(0).integers(0, [2, 3, 5, 7], (400, 4))
    assert lm.lca(data, 3, starts=1)[3].n_parameters == 2 + 3 * (1 + 2 + 4 + 6)
    assert lm.gom(data, 3, starts=1)[3].n_parameters == 3 + 3 * (1 + 2 + 4 + 6)


@pytest.mark.parametrize("model", MODELS)
def test_weights_apply_to_every_statistic(model, answers):
    counted = answers.group_by(pl.all(), maintain_order=True).len("count")
    plain, weighted = model(answers, 2)[2], model(counted, 2, weights="count")[2]
    keys = [
        key for key in plain.statistics if key not in ("starts", "reached_best") and plain.statistics[key] is not None
    ]
    assert [weighted.statistics[key] for key in keys] == pytest.approx(
        [plain.statistics[key] for key in keys], rel=1e-3
    )
    assert weighted.diagnostics.chi_square == pytest.approx(plain.diagnostics.chi_square, rel=1e-3)


def test_the_scale_of_sampling_weights_does_not_matter(answers):
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    small, large = (lm.lca(answers.with_columns(w=weights * scale), 2, weights="w")[2] for scale in (1, 5000.5))
    assert (small.n, small.bic) == pytest.approx((600, large.bic))
    assert small.parameters["se"].to_list() == pytest.approx(large.parameters["se"].to_list(), rel=1e-3)


def test_an_unreplicated_best_brings_more_starts():
    noise = np.random.default_rng(0).integers(0, 2, (150, 20))
    easy, hard = lm.lca(lm.datasets.carcinoma(), 2)[2], lm.lca(noise, 5)[5]
    assert easy.starts["status"].is_in(["converged", "screened"]).all()
    assert easy.statistics["reached_best"] == len(easy.starts) < 20
    assert len(hard.starts) > 100
    assert hard.starts["objective"].max() == hard.loglik


def test_an_underidentified_model_is_flagged_and_never_wins():
    fits = lm.lca(lm.datasets.values(), "4-5")
    assert all(fit.has("underidentified") for fit in fits)
    with pytest.raises(lm.EstimationError, match="more than the 15 free cells"):
        fits.best()


def test_chi2_tr_counts_the_frequent_patterns(answers):
    fit = lm.gom(answers, 2, method="variational")[2]
    frequent = fit.diagnostics.patterns.filter(pl.col("observed") >= 5)
    by_hand = ((frequent["observed"] - frequent["expected"]) ** 2 / frequent["expected"]).sum()
    assert [fit.statistics[f"chi2_tr{key}"] for key in ("", "_threshold", "_patterns")] == pytest.approx(
        [by_hand, 5, len(frequent)]
    )
    assert fit.statistics["elbo_bic"] == pytest.approx(-2 * fit.statistics["elbo"] + 14 * np.log(600))
    assert lm.gom(answers.head(40), 1)[1].statistics["chi2_tr_threshold"] < 5


@pytest.mark.parametrize("method", ["ml", "variational"])
def test_gom_does_as_well_as_its_latent_class_limit(method):
    data = lm.datasets.carcinoma()
    assert lm.gom(data, 2, method=method)[2].loglik > lm.lca(data, 2)[2].loglik - 0.5


def test_the_alpha0_interval_says_when_it_reaches_zero(answers, generate):
    classes = lm.gom(answers, 2)[2]
    assert classes.alpha0_interval[0] == 0
    assert "reaches zero" in classes.to_dict()["notes"][0]
    blended = generate(model="gom", n=3000, items=15, classes=2, gap=0.8, alpha0=1.0).drop("true_class")
    row = lm.gom(blended, 2)[2].parameters.filter(block="alpha0").row(0, named=True)
    assert 0.5 < row["lower"] < 1 < row["upper"] < 2


def test_the_sampler_centres_on_the_ml_fit_in_a_large_sample(generate):
    data = generate(model="gom", n=800, items=8, shares=[0.65, 0.35], gap=0.8, alpha0=0.5).drop("true_class")
    exact, sampled = lm.gom(data, 2)[2], lm.gom(data, 2, method="gibbs", chains=2, sweeps=1500)[2]
    ours, theirs = (fit.parameters.filter(block="item_probabilities") for fit in (sampled, exact))
    assert ((ours["value"] - theirs["value"]).abs() < ours["se"]).all()
    assert ours["rhat"].max() < 1.1 and ours["ess"].min() > 30
    assert [sampled.statistics["aicm"], sampled.statistics["dic"]] == pytest.approx([exact.aic] * 2, abs=12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "0-3"}, "from 1 to 100"),
        ({"classes": "3-1"}, "Cannot read"),
        ({"classes": 2.5}, "whole number"),
        ({"classes": range(1, 10**12)}, "from 1 to 100"),
        ({"starts": 0}, "Starts must"),
        ({"seed": -1}, "Seed must"),
        ({"threads": 0}, "threads must"),
        ({"tolerance": "small"}, "between 0 and 1"),
        ({"criterion": "best"}, "no criterion"),
        ({"clases": 2}, "no option 'clases'"),
        ({"se": "jackknife"}, "must be one of"),
    ],
)
def test_a_bad_option_is_a_model_error(answers, options, message):
    with pytest.raises(lm.ModelError, match=message):
        lm.lca(answers, **options)
