"""Errors, intervals, tests and options are right, or absent with the reason."""

import json
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import latentmix as lm
from latentmix.data import load
from latentmix.models.fitting import fit_each
from latentmix.models.request import Request

FIVE = "f =~ y1 + y2 + y3 + y4 + y5"


def one_factor(first_loading, rows=500):
    random = np.random.default_rng(0)
    return random.normal(size=(rows, 1)) * [first_loading, 0.8, 0.8, 0.8, 0.8] + 0.6 * random.normal(size=(rows, 5))


def test_an_interval_near_a_boundary_is_about_as_long_as_its_error_says(generate):
    rows = pl.concat(
        lm.lca(generate(seed, model="lca", n=200, items=4, classes=2, gap=0.9).drop("true_class"), 2)[2].parameters
        for seed in range(20)
    )
    near = rows.filter(pl.col("value") < pl.col("se"))
    assert len(near) > 3 and (near["lower"] == 0).all()
    assert ((near["upper"] - near["value"]) / near["se"]).is_between(1.96, 3.4).all()


def test_a_reversed_marker_keeps_the_raw_loadings_and_leaves_the_standardised_ones_alone():
    fit = lm.cfa(one_factor(-0.8), FIVE)[1]
    assert np.sign(fit.parameters.filter(block="loadings")["value"]).to_list() == [1, -1, -1, -1, -1]
    assert np.sign(fit.parameters.filter(block="standardized_loadings")["value"]).to_list() == [-1, 1, 1, 1, 1]
    assert "'y1' is keyed against" in fit.to_dict()["notes"][0]


def test_bootstrap_draws_of_a_balanced_scale_with_a_weak_marker_point_one_way():
    fit = lm.cfa(one_factor(0.01) * [1, 1, 1, -1, -1], FIVE, se="bootstrap")[1]
    assert fit.parameters.filter(block="standardized_loadings")["se"].max() < 0.07
    assert "hardly loads" in fit.to_dict()["notes"][0]


@pytest.mark.parametrize("first_loading", [0.05, -0.8])
@pytest.mark.parametrize("procedure", ["joint", "1"])
def test_a_search_leads_each_factor_with_a_sound_marker(first_loading, procedure):
    best = lm.explore(one_factor(first_loading), procedure, factors=1, classes="1-2").best()
    assert str(best.structure) == "f1 =~ y2 + y1 + y3 + y4 + y5"


@pytest.mark.parametrize("correction", ["bch", "ml"])
def test_an_outcome_is_tested_when_a_class_lacks_a_category(generate, correction):
    data = generate(model="lca", n=500, items=8, classes=2, gap=0.8)
    jobs = np.random.default_rng(0).integers(0, 1 + data["true_class"].to_numpy())
    data = data.with_columns(job=np.array(["a", "b", "c"])[jobs]).drop("true_class")
    (relation,) = lm.lca(data, 2, distal="job", correction=correction)[2].three_step()
    assert relation.method == correction and relation.tests["df"][0] == 2 and relation.tests["p"][0] < 1e-6


@pytest.mark.parametrize(("criterion", "test"), [("blrt", "bootstrap_test"), ("vlmr", "vlmr_test")])
def test_a_failed_test_in_a_search_is_called_one(scores, criterion, test):
    with patch(f"latentmix.procedures.workbench.{test}", side_effect=lm.EstimationError("It broke.")):
        found = lm.explore(scores, "1", factors=2, classes="1-2", criterion=criterion)
    assert found.best().classes == 1 and "the test of one more failed (It broke.)" in found.steps[-1].choice.reason


def test_too_few_fitted_draws_are_no_evidence_either_way(answers):
    few = {"p": 1 / 13, "ratios": [0.0] * 12, "failed": 7}
    with patch("latentmix._core.bootstrap_test", return_value=few):
        assert "too few to reject" in lm.compare(answers, 2, draws=19).notes[0]
    with pytest.raises(lm.ModelError, match="at least 19"):
        lm.compare(answers, 2, draws=10)


def test_a_winner_at_the_edge_of_the_range_is_noted_in_every_model(answers, scores):
    for fits in (
        lm.lca(answers, "1-2"),
        lm.gom(answers, "1-2"),
        lm.compare(answers, "1-2", draws=19),
        lm.lpa(scores, "1-2"),
        lm.efa(scores, "1-2"),
        lm.fmm(scores, FIVE, "1-2"),
    ):
        assert "The winner has the most" in fits.to_dict()["notes"][-1]
    assert "fewest classes" in lm.lca(answers, "2-3").notes[0]
    assert not lm.lca(answers, "1-3").notes and not lm.lca(answers, 2).notes


def test_what_was_read_stays_with_every_result(answers, scores, tmp_path):
    fits = lm.lca(answers.with_columns(w=np.linspace(0, 2, 600)), 2, weights="w")
    fits[2].save(tmp_path / "fit.json")
    loaded = lm.load(tmp_path / "fit.json")
    assert "1 row with a weight of zero" in fits.reading[1] and "sampling weights" in fits.reading[1]
    assert fits.reading == fits[2].reading == loaded.reading == tuple(json.loads(json.dumps(fits.to_dict()))["reading"])
    assert all("Read 600 rows" in text for text in (str(fits), str(loaded), fits._repr_html_()))
    assert "Read 600 rows" in lm.explore(scores, "1", factors=2, classes=1).to_dict()["reading"][0]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (lm.efa, {"se": "bootstrap"}),
        (lm.gom, {"se": "robust", "method": "variational"}),
        (lm.gom, {"sweeps": 100}),
        (lm.lca, {"variances": "varying"}),
        (lm.lca, {"draws": 99}),
        (lm.lca, {"blrt_starts": 5}),
        (lm.lca, {"three_step": True}),
        (lm.lca, {"correction": "bch"}),
        (lm.explore, {"rotation": "varimax"}),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(answers, model, options):
    with pytest.raises(lm.ModelError, match=f"{next(iter(options))}= in Python.*does not apply"):
        model(answers, **options)


def test_a_misspelt_key_of_a_spec_is_refused(answers):
    with pytest.raises(lm.ModelError, match="covarience"):
        fit_each([Request("lca", {"mixture": {"classes": 2, "covarience": {}}})], load(answers, kind="categorical"), {})


def test_every_sweep_is_run(answers):
    few, more = (lm.gom(answers[:100], 2, method="gibbs", sweeps=sweeps, chains=2)[2] for sweeps in (1000, 1500))
    assert few.alpha0 != more.alpha0


def test_sizes_that_would_together_exhaust_the_memory_are_refused():
    y = np.random.default_rng(0).normal(size=(200, 1000))
    with pytest.raises(lm.ModelError, match="GB of memory"):
        lm.lpa(y, 100, covariances="equal")
    with pytest.raises(lm.ModelError, match="use fewer starts"):
        lm.lpa(y, 20, starts=100_000)


def test_a_value_declared_real_is_remembered_and_generated_ones_need_no_declaring(tmp_path):
    y = np.random.default_rng(0).integers(1, 5, (300, 3))
    y[:20, 0] = 9
    lm.lpa(y, 1, valid=9)[1].save(tmp_path / "fit.json")
    assert lm.load(tmp_path / "fit.json").predict(y)["class"].null_count() == 0
    design = {"generator": lambda *_: y, "analyses": {"any": {"model": "lpa", "classes": 1}}}
    assert lm.simulate(design, reps=1, out=tmp_path / "study").failures.is_empty()
