"""Metrics against hand calculations, and against the truth in large samples."""

from dataclasses import replace

import numpy as np
import pytest

import latentmix as lm
from latentmix.study.cell import Cell
from latentmix.study.metrics import Match, assess

LCA = {"model": "lca", "n": 500, "items": 6, "gap": 0.6, "shares": [0.3, 0.7]}
FMM = {"model": "fmm", "n": 8000, "factors": 2, "items_per_factor": 3, "correlation": 0.4, "shares": [0.3, 0.7]}
FMM |= {"means": [[3, 2], [0, 0]], "loadings": [0.8, 0.7, 0.6, 0.5, 0.7, 0.9]}


def replication_of(generator):
    return Cell.of(lm.Design.of({"generator": generator, "analyses": {"own": len}}), {}).draw(1)


def test_classes_are_matched_to_the_truth_before_any_metric():
    replication = replication_of(LCA)
    fit, true = lm.lca(replication.data, 2)[2], replication.classes
    # Fitted classes fall in size, so the first true class is the second fitted one.
    assigned = 1 - fit.prediction.classes
    found = assess(fit, replication, coverage=True)
    assert found["accuracy"] == pytest.approx((assigned == true).mean())
    assert found["sensitivity"] == pytest.approx((assigned[true == 0] == 0).mean())
    assert found["specificity"] == pytest.approx((assigned[true == 1] == 1).mean())
    assert found["mse_class_proportions"] == pytest.approx((fit.class_proportions[1] - 0.3) ** 2)

    rows = fit.parameters.filter(block="item_probabilities", category="1")
    values = np.where(rows["class"] == 2, 0.8, 0.2)
    errors = rows["value"].to_numpy() - values
    assert found["bias_item_probabilities"] == pytest.approx(errors.mean())
    assert found["mse_item_probabilities"] == pytest.approx((errors**2).mean())
    covered = (rows["lower"].to_numpy() <= values) & (values <= rows["upper"].to_numpy())
    assert found["coverage_item_probabilities"] == pytest.approx(covered.mean())

    # Three endorsements leave the prior odds, which favour the second class.
    assert found["bayes_accuracy"] == pytest.approx(((replication.data.codes.sum(axis=1) <= 3) == true).mean())


def test_specificity_counts_any_class_but_the_first_as_a_rejection():
    replication = replication_of(LCA | {"shares": [1, 1, 1], "gap": 0.45, "items": 12})
    fit = lm.lca(replication.data, 3)[3]
    true = fit.prediction.classes.copy()
    true[np.flatnonzero(true == 1)[:10]] = 2
    assert Match(fit, replication, true).classification() == {"accuracy": 0.98, "sensitivity": 1, "specificity": 1}


def test_summaries_are_means_with_monte_carlo_errors_over_several_batches():
    def analysis(replication):
        x = replication.data["x"]
        return {"x_relative_bias": x, "mse_x": x * x, "sometimes": x if x > 1 else None, "never": np.nan}

    generator = lambda _, random: {"x": random.normal(1, 2)}  # noqa: E731
    study = lm.simulate({"generator": generator, "analyses": {"a": analysis}}, reps=2500, threads=1)
    x = study.results().filter(metric="x_relative_bias")["value"].to_numpy()
    found = {row[0]: row[1:] for row in study.summary.select("metric", "value", "mcse", "n_reps").rows()}
    root, some = np.sqrt((x * x).mean()), x[x > 1]
    assert found.pop("x_relative_bias") == pytest.approx((x.mean(), x.std(ddof=1) / 50, 2500))
    assert found.pop("rmse_x") == pytest.approx((root, (x * x).std(ddof=1) / 50 / (2 * root), 2500))
    assert found.pop("sometimes") == pytest.approx((some.mean(), some.std(ddof=1) / len(some) ** 0.5, len(some)))
    median, error, _ = found.pop("x_relative_bias_median")
    assert median == pytest.approx(np.median(x))
    assert error == pytest.approx(np.sqrt(np.pi / 2) * 2 / 50, rel=0.35)
    assert found == {"failed": (0, 0, 2500)}


def test_one_replication_has_no_monte_carlo_error(design):
    assert lm.simulate(design, reps=1).summary["mcse"].is_null().all()


@pytest.mark.parametrize(
    ("generator", "analysis"),
    [
        ({}, {}),
        ({}, {"zero_intercepts": True}),
        ({}, {"structure": "b =~ y6 + y5 + y4; a =~ y3 + y1 + y2"}),
        ({}, {"vary": ["intercepts"]}),
        ({}, {"structure": "a =~ y1:y3; b =~ y4:y6; y1 ~~ y4", "vary": ["y2 ~~ y2"]}),
        ({"loadings": [-0.8, 0.7, 0.6, 0.5, 0.7, 0.9], "shuffle": True}, {}),
        ({"means": [[1, 1], [4, 3]], "intercepts": 2}, {"vary": ["factor-cov", "residuals"]}),
        ({"set_loadings": [{"item": 2, "factor": 1, "value": 0.3, "class": 1}]}, {"vary": ["loadings", "residuals"]}),
    ],
)
def test_factor_order_sign_and_origin_leave_no_error(means, generator, analysis):
    found = means(FMM | generator, {"model": "fmm", "coverage": True, "starts": 4} | analysis, reps=3)
    errors = {name: value for name, value in found.items() if name.startswith("rmse_")}
    assert len(errors) == 7 - ("intercepts" in analysis.get("vary", ()))
    assert max(errors.values()) < 0.2, errors
    assert min(value for name, value in found.items() if name.startswith("coverage_")) > 0.6, found


def test_intervals_are_taken_at_the_class_that_the_fit_holds_at_zero():
    replication = replication_of(FMM | {"set_loadings": [{"item": 2, "factor": 1, "value": 0.3, "class": 1}]})
    fit = lm.fmm(replication.data, "a =~ y1 + y2 + y3; b =~ y4 + y5 + y6", 2, vary="loadings,residuals")[2]
    values = fit.values.reordered([1, 0])
    swapped = replace(fit, values=values, record=fit.record | {"parameters": values})
    assert assess(swapped, replication, coverage=True) == pytest.approx(assess(fit, replication, coverage=True))


def test_intervals_cover_at_their_rate(means):
    found = means(LCA, {"model": "lca", "coverage": True, "starts": 2}, reps=200)
    assert 0.93 < found["coverage_item_probabilities"] < 0.97


@pytest.mark.parametrize("method", ["ml", "gibbs", "variational"])
def test_gom_recovers_alpha0_with_an_interval_where_it_has_one(means, method):
    generator = {"model": "gom", "n": 600, "items": 10, "gap": 0.8, "classes": 2, "alpha0": 1}
    own = {"ml": {"coverage": True}, "gibbs": {"coverage": True, "chains": 2, "sweeps": 400}, "variational": {}}
    found = means(generator, {"model": "gom", "method": method, "starts": 2} | own[method])
    assert 1 / 3 < 1 + found["alpha0_relative_bias"] < 3
    assert found.get("coverage_alpha0") == (None if method == "variational" else 1)


def test_three_step_corrections_remove_the_bias_of_modal_assignment(means):
    generator = LCA | {"n": 5000, "gap": 0.4, "auxiliary_means": [1, 0]}
    found = means(generator, {"model": "lca", "three_step": True, "starts": 2}, reps=10)
    for name in ("covariate", "outcome"):
        assert found[f"bias_{name}_naive"] < -0.15
        assert max(abs(found[f"bias_{name}_{method}"]) for method in ("ml", "bch")) < 0.05


def test_a_search_finds_the_true_structure_beside_a_cross_loading(means):
    generator = FMM | {"n": 1000, "classes": 1, "shares": None, "means": None, "items_per_factor": 4, "loadings": 0.7}
    generator["set_loadings"] = [{"item": 1, "factor": 2, "value": 0.2}]
    assert means(generator, {"model": "efa"})["msa bic"] == 1
    assert means(generator, {"model": "efa", "factors": "1,3"})["factors_retained bic"] == 3
    found = means(generator, {"model": "explore", "procedure": 1, "classes": "1-2", "starts": 2})
    assert (found["msa_first_step bic"], found["msa bic"], found["ca bic"]) == (1, 1, 1)


def test_a_criterion_with_no_admissible_model_counts_as_wrong(means):
    found = means(LCA | {"items": 2}, {"model": "lca", "classes": "2-3"})
    assert (found["msa bic"], found["admissible"]) == (0, 0)
    assert "classes_retained bic" not in found


def test_an_analysis_keeps_its_own_standard_errors_beside_another():
    def coverage(*kinds):
        own = {"robust": {}, "bootstrap": {"draws": 19}}
        analyses = {se: {"model": "lca", "coverage": True, "se": se, "starts": 2} | own[se] for se in kinds}
        study = lm.simulate({"generator": LCA, "analyses": analyses}, reps=8)
        return study.results().filter(metric="coverage_item_probabilities", analysis=kinds[-1])["value"].to_list()

    assert coverage("robust", "bootstrap") == coverage("bootstrap") != coverage("robust")
