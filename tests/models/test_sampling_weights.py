"""Under sampling weights, tests keep their size and selection allows for the design."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

ONE = "f =~ y1 + y2 + y3 + y4 + y5"


def weighted(answers, random, spread):
    names = [f"y{j + 1}" for j in range(answers.shape[1])]
    return pl.DataFrame(answers, schema=names).with_columns(w=random.lognormal(0, spread, len(answers)))


def one_factor(random):
    return weighted(0.8 * random.normal(size=(400, 1)) + 0.6 * random.normal(size=(400, 5)), random, 0.7)


def two_classes(random):
    chances = np.where(random.random((600, 1)) < 0.5, 0.85, 0.15)
    return weighted((random.random((600, 5)) < chances) * 1, random, 1.0)


@pytest.mark.parametrize(
    "fit", [lambda data: lm.cfa(data, ONE, weights="w"), lambda data: lm.efa(data, 1, weights="w")]
)
def test_the_scaled_chi_square_has_the_mean_of_its_degrees_of_freedom(fit):
    random = np.random.default_rng(0)
    rows = pl.DataFrame([fit(one_factor(random)).best().statistics for _ in range(150)])
    assert rows["chisq"].mean() > 7 and rows["chisq_scaled"].mean() == pytest.approx(5, abs=0.8)
    assert (rows["chisq_p"] < 0.05).mean() < 0.11


def test_the_chi_square_of_patterns_has_the_mean_of_its_degrees_of_freedom():
    random = np.random.default_rng(0)
    tests = [lm.lca(two_classes(random), 2, weights="w")[2].diagnostics.chi_square for _ in range(60)]
    assert np.mean([test["pearson"] for test in tests]) == pytest.approx(tests[0]["df"], rel=0.2)


def test_selection_uses_the_effective_sample_size_and_shows_the_plain_criteria_too():
    data = two_classes(np.random.default_rng(1))
    fits, effect = lm.lca(data, "1-3", weights="w"), 600 * (data["w"] ** 2).sum() / data["w"].sum() ** 2
    row = fits[2].statistics
    assert row["design_effect"] == pytest.approx(effect) and row["bic"] == pytest.approx(
        -2 * row["loglik"] + 11 * np.log(600)
    )
    assert row["design_bic"] == pytest.approx(-2 * row["loglik"] / effect + 11 * np.log(600 / effect))
    assert fits.best().classes == 2 and "design-adjusted BIC" in fits.choose().reason and "Adj." in str(fits)


def test_the_joint_search_allows_for_the_design():
    random = np.random.default_rng(0)
    found = [lm.explore(one_factor(random), factors="1-2", classes="1-2", weights="w").best() for _ in range(5)]
    assert [(fit.factors, fit.classes) for fit in found] == [(1, 1)] * 5


def test_errors_that_ignore_the_weights_are_withheld():
    fit = lm.cfa(one_factor(np.random.default_rng(0)), ONE, weights="w", se="observed")[1]
    assert "se" not in fit.parameters.columns and "sampling weights" in fit.to_dict()["notes"][0]


def test_tests_that_fail_where_the_weights_depend_on_the_answers_are_withheld():
    data = two_classes(np.random.default_rng(0))
    fits = lm.lca(data, "1-2", weights="w", blrt=True)
    assert "blrt_p" not in fits.table.columns and "does not hold with sampling weights" in fits.notes[0]
    tests = fits[2].diagnostics.chi_square
    assert tests["pearson_p"] is None and "sampling weights" in tests["note"]
    equal = lm.lca(data.with_columns(w=2.5), 2, weights="w", blrt=True, draws=19, blrt_starts=2)[2]
    assert equal.statistics["blrt_p"] == 0.05 and equal.diagnostics.chi_square["pearson_p"] > 0
