"""AWE, Bayes factors, cmP and the odds of correct classification, against their definitions."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm


@pytest.fixture(scope="module")
def weak(generate):
    """Classes so near each other that BIC is in doubt."""
    return generate(model="lca", n=300, items=6, shares=[0.6, 0.4], gap=0.3).drop("true_class")


@pytest.mark.parametrize("prefix", ["", "design_"])
def test_the_entries_follow_from_the_log_likelihood(prefix, weak):
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 300)
    fits = lm.lca(weak.with_columns(w=weights), "1-3", weights="w") if prefix else lm.lca(weak, "1-3")
    table, effect = fits.table, 300 * (weights**2).sum() / weights.sum() ** 2 if prefix else 1.0
    loglik, k, ln_n = table["loglik"].to_numpy() / effect, table["n_parameters"].to_numpy(), np.log(300 / effect)
    awe, schwarz = -2 * loglik + 2 * k * (ln_n + 1.5), loglik - k * ln_n / 2
    assert table[f"{prefix}awe"].to_numpy() == pytest.approx(awe)
    assert fits.best("awe").classes == 1 + awe.argmin()
    assert table["bayes_factor"].to_list() == pytest.approx([*np.exp(-np.diff(schwarz)), None])
    evidence = np.exp(schwarz - schwarz.max())
    assert table["cmp"].to_numpy() == pytest.approx(evidence / evidence.sum())


def test_a_model_that_cannot_be_selected_has_no_evidence_and_a_gap_no_bayes_factor(weak):
    table = lm.lca(lm.datasets.values(), "1-3").table
    assert table["cmp"][2] is None and table["bayes_factor"][1] is None and table["cmp"].sum() == pytest.approx(1)
    assert "bayes_factor" not in lm.lca(weak, [1, 3]).table.columns


def test_bayes_factors_stay_within_a_variant(scores):
    fits = lm.variants(scores.select("y1", "y2", "y3", "y4"), "f =~ y1:y4", "1-3", starts=4, se="none")
    rows = {(row["model"], row["classes"]): row for row in fits.rows}
    compared = [(row, rows.get((model, classes + 1))) for (model, classes), row in rows.items()]
    compared = [(row, larger) for row, larger in compared if row["bayes_factor"] is not None]
    assert len(compared) >= 3
    for row, larger in compared:
        assert row["bayes_factor"] == pytest.approx(np.exp((larger["bic"] - row["bic"]) / 2), rel=1e-6, abs=0)


def test_the_odds_of_correct_classification_follow_from_the_weighted_posteriors(answers):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(answers))
    fit = lm.lca(answers.with_columns(w=weights), 2, weights="w")[2]
    posterior = fit.posterior.select(pl.col("^p.*_[12]$")).to_numpy()
    for index, row in enumerate(fit.diagnostics.class_sizes.to_dicts()):
        assigned = posterior.argmax(axis=1) == index
        average, share = np.average(posterior[assigned, index], weights=weights[assigned]), fit.class_proportions[index]
        assert row["occ"] == pytest.approx(average / (1 - average) * (1 - share) / share)
        assert row["assigned_proportion"] == pytest.approx(weights[assigned].sum() / weights.sum())
    assert lm.lca(answers, 1)[1].diagnostics.class_sizes["occ"].to_list() == [None]
