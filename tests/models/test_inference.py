"""Standard errors, tests of the number of classes, covariates and diagnostics."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import latentmix as lm

TWO = "f1 =~ y1 + y2 + y3 + y4; f2 =~ y5 + y6 + y7 + y8"


def test_one_class_errors_are_the_textbook_ones(answers, scores):
    shares = lm.lca(answers, 1)[1].parameters.filter(block="item_probabilities")
    assert shares["se"].to_numpy() == pytest.approx(np.sqrt(shares["value"] * (1 - shares["value"]) / 600), rel=1e-4)
    table = lm.lpa(scores, 1, se="observed")[1].parameters
    variances = table.filter(block="variances")
    assert table.filter(block="means")["se"].to_numpy() == pytest.approx(np.sqrt(variances["value"] / 600), rel=1e-4)
    assert variances["se"].to_numpy() == pytest.approx(variances["value"].to_numpy() * np.sqrt(2 / 600), rel=1e-4)


@pytest.mark.parametrize("model", ["lca", "fmm"])
def test_the_bootstrap_agrees_with_the_sandwich_though_labels_switch(model, generate):
    # Equal classes change places in about half the resamples.
    settings = {"items": 6, "gap": 0.6} if model == "lca" else {"factors": 2, "items_per_factor": 4, "distance": 4.0}
    data = generate(model=model, n_per_class=400, classes=2, **settings).drop("true_class")
    robust, resampled = (
        (lm.lca(data, 2, **errors) if model == "lca" else lm.fmm(data, TWO, 2, **errors))[2].parameters
        for errors in ({}, {"se": "bootstrap", "draws": 400})
    )
    assert resampled["note"].equals(robust["note"])
    assert resampled["se"].drop_nulls().to_numpy() == pytest.approx(robust["se"].drop_nulls().to_numpy(), rel=0.2)


@pytest.mark.parametrize("seed", range(6))
def test_parameters_that_are_not_identified_get_no_error(seed):
    # Three classes on four binary items have 14 parameters for 15 cells, and still a flat ridge (Goodman, 1974).
    data = pl.DataFrame(np.indices([2] * 4).reshape(4, -1).T)
    ones, chances = data.to_numpy(), np.array([[0.8, 0.7, 0.85, 0.75], [0.2, 0.3, 0.15, 0.25], [0.8, 0.3, 0.2, 0.7]])
    counts = 10_000 * np.where(ones[:, None], chances, 1 - chances).prod(axis=2) @ [0.4, 0.35, 0.25]
    fit = lm.lca(data.with_columns(w=counts.round()), 3, weights="w", starts=3, seed=seed)[3]
    assert "singular" in fit.to_dict()["notes"][0]
    assert fit.parameters.filter(block="class_proportions").select("se", "note").rows() == [(None, "singular")] * 3


def test_a_failed_bootstrap_leaves_the_fit():
    # Nearly every resample lacks one of the rows that alone make an item vary.
    data = np.column_stack([np.eye(40)[:, :8], np.random.default_rng(0).normal(size=40)])
    result = lm.lpa(data, 1, continuous="all", se="bootstrap", draws=10)[1].to_dict()
    assert result["notes"][0].startswith("No standard errors. Only")
    assert result["parameters"][1]["value"] == pytest.approx(1 / 40)


@pytest.mark.parametrize("criterion", ["blrt", "vlmr", "lmr"])
def test_tests_select_the_true_number_of_classes(generate, criterion):
    data = generate(model="lca", n=600, items=6, shares=[0.6, 0.4], gap=0.6, missing={"rate": 0.1}).drop("true_class")
    bootstrap = {"draws": 39, "blrt_starts": 4} if criterion == "blrt" else {}
    fits = lm.lca(data, "2-3", criterion=criterion, **bootstrap)
    significant, spare = fits.table[f"{criterion}_p"]
    assert significant == (1 / 40 if criterion == "blrt" else pytest.approx(0, abs=1e-6))
    assert spare > 0.05 and fits.best().classes == 2


@pytest.fixture(scope="module")
def related(generate):
    """Classes whose variable z differs by 1, with noise, a text version of z, and some z missing."""
    data = generate(model="lca", n=20_000, items=6, shares=[0.6, 0.4], gap=0.4, auxiliary_means=[0.0, 1.0])
    data = data.with_columns(band=pl.when(pl.col("z") > 0.5).then(pl.lit("high")).otherwise(pl.lit("low")))
    noise = np.random.default_rng(0).choice(["a", "b", "c"], 20_000)
    return data.with_columns(noise=noise, z=pl.when(pl.int_range(pl.len()) >= 50).then("z"))


def test_one_step_covariates_recover_the_log_odds(related):
    fit = lm.lca(related, 2, items="u1:u6", covariates="z,noise", starts=2)[2]
    assert fit.n == 19_950 and fit.posterior["class"].null_count() == 50
    slopes = fit.parameters.filter(block="class_coefficients")
    assert slopes["with"].to_list() == ["z", "noise=b", "noise=c"]
    assert slopes["value"].to_list() == pytest.approx([1, 0, 0], abs=0.1)
    (_, _, df, p), (_, _, noise_df, noise_p) = fit.covariate_tests.rows()
    assert (df, noise_df) == (1, 2) and p < 1e-10 and noise_p > 0.01


def test_covariates_work_in_factor_mixtures(generate):
    data = generate(model="fmm", n=3000, shares=[0.6, 0.4], distance=3.0, auxiliary_means=[0.0, 1.0])
    fit = lm.fmm(data, "f =~ y1 + y2 + y3 + y4 + y5", 2, covariates="z", starts=2)[2]
    slope = fit.parameters.filter(block="class_coefficients").row(0, named=True)
    assert slope["lower"] < 1 < slope["upper"] < 1.3


@pytest.mark.parametrize("method", ["ml", "bch", "naive"])
def test_the_three_step_methods_remove_the_bias_of_assignment(related, method):
    data = related.with_columns(outcome="z")
    fit = lm.lca(data, 2, items="u1:u6", covariates="z", distal="outcome,band", three_step=True, starts=2)[2]
    covariate, outcome, band = fit.three_step(method, adjust=False)
    assert (fit.n, covariate.n, band.n) == (20_000, 19_950, 20_000)
    high = band.parameters.filter(category="high")["value"]
    # P(z > 0.5) is 0.309 in one class and 0.691 in the other.
    effects = [
        covariate.rows[1]["value"],
        outcome.rows[1]["value"] - outcome.rows[0]["value"],
        (high[1] - high[0]) / 0.383,
    ]
    assert max(effects) < 0.8 if method == "naive" else effects == pytest.approx([1, 1, 1], abs=0.08)
    assert outcome.tests["test"].to_list() == ["overall", "1 vs 2"] and outcome.tests["p"].max() < 1e-10


def test_bivariate_residuals_find_a_dependent_pair(answers, scores):
    copied = np.random.default_rng(0).random(600) < 0.5
    dependent = answers.with_columns(u6=pl.when(pl.Series(copied)).then("u2").otherwise("u6"))
    shared = np.random.default_rng(0).normal(size=600)
    related = scores.with_columns(pl.col("y2") + shared, pl.col("y6") + shared)
    for fit, pair in ((lm.lca(dependent, 2)[2], ("u2", "u6")), (lm.fmm(related, TWO, 2)[2], ("y2", "y6"))):
        top = fit.diagnostics.bivariate_residuals.row(0)
        assert top[:2] == pair and top[2] > 4
    assert lm.lca(answers, 2)[2].diagnostics.bivariate_residuals["residual"].max() < 4


def test_selection_by_a_test_stops_below_a_model_that_could_not_be_fitted(answers):
    fits = lm.lca(answers, "1-4", criterion="vlmr")
    failure = {"classes": 3, "error": "No start gave a finite likelihood."}
    assert replace(fits, fits=(fits[1], fits[2], fits[4]), failures=(failure,)).best().classes == 2


def test_selection_stops_below_a_test_that_failed(answers):
    with patch("latentmix.models.fitting.vlmr_test", side_effect=lm.EstimationError("The scores are not finite.")):
        fits = lm.lca(answers, "1-2", criterion="vlmr")
    assert fits.best().classes == 1 and "test of one more failed" in fits.choose().reason
    assert fits.notes == ("No VLMR of 2 classes. The scores are not finite.",)
    assert fits.to_dict()["fits"][1]["vlmr_p"] is None and "test of one more failed" in repr(fits)


def test_a_test_that_could_not_select_is_refused(answers, scores):
    for select in (
        lambda: lm.lca(answers, "1-2", criterion="blrt", draws=5).best(),
        lambda: lm.lca(answers, "1,3", criterion="vlmr").best(),
        lambda: lm.efa(scores, "1-2", criterion="blrt").best(),
        lambda: lm.explore(scores, classes="1,3", criterion="vlmr"),
    ):
        with pytest.raises(lm.ModelError, match=r"at least 19|consecutive"):
            select()


def test_a_covariate_that_separates_the_classes_gets_no_error(generate):
    data = generate(model="lca", n=400, items=6, classes=2, gap=0.7)
    fit = lm.lca(data, 2, covariates="true_class")[2]
    assert fit.parameters.filter(block="class_coefficients").select("se", "note").rows() == [(None, "infinite")]
    assert fit.has("boundary") and "infinite" in fit.covariate_tests["note"][0]
    assert fit.parameters.filter(block="item_probabilities")["se"].null_count() == 0
