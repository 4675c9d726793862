"""Generators make the data that their settings claim."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import latentmix as lm


def draw(**generator):
    """The answers with NaN for missing, and the classes from 0."""
    analysis = {"model": "lpa" if generator["model"] == "fmm" else "lca"}
    frame = lm.generate({"generator": generator, "analyses": {"a": analysis}})
    return frame.drop("true_class").cast(str).cast(float).to_numpy(), frame["true_class"].to_numpy() - 1


def class_means(answers, classes):
    return np.array([answers[classes == k].mean(axis=0) for k in range(classes.max() + 1)])


def test_a_plain_ladder_is_centred_on_a_half():
    answers, classes = draw(model="lca", n=60_000, items=3, gap=0.3, shares="0.4/0.2/0.2/0.2")
    assert_allclose(np.bincount(classes) / 60_000, [0.4, 0.2, 0.2, 0.2], atol=0.01)
    assert_allclose(class_means(answers, classes).T, [[0.95, 0.65, 0.35, 0.05]] * 3, atol=0.02)


def test_a_permuted_ladder_keeps_the_rungs_and_makes_no_class_a_blend():
    table = class_means(*draw(model="lca", n=60_000, items=5, gap=0.3, classes=4, ladder="permuted"))
    assert_allclose(np.sort(table, axis=0).T, [[0.05, 0.35, 0.65, 0.95]] * 5, atol=0.02)
    assert np.linalg.svd(table[1:] - table[0], compute_uv=False).min() > 0.3


def test_more_categories_count_endorsements():
    answers, classes = draw(model="lca", n=40_000, items=1, categories=3, gap=0.6, classes=2)
    first = answers[classes == 0, 0].astype(int)
    assert_allclose(np.bincount(first) / len(first), [0.04, 0.32, 0.64], atol=0.01)


def test_explicit_probabilities_and_fixed_class_sizes():
    answers, classes = draw(model="lca", n_per_class=20_000, shares=[3, 1], probabilities=[[0.9, 0.2], [0.3, 0.6]])
    assert np.bincount(classes).tolist() == [30_000, 10_000]
    assert_allclose(class_means(answers, classes), [[0.9, 0.2], [0.3, 0.6]], atol=0.015)


@pytest.mark.parametrize("alpha0", [0.1, 2])
def test_gom_items_covary_as_the_dirichlet_implies(alpha0):
    answers, _ = draw(model="gom", n=100_000, items=2, gap=0.8, shares=[0.7, 0.3], alpha0=alpha0)
    assert answers.mean() == pytest.approx(0.66, abs=0.005)
    assert np.cov(answers.T)[0, 1] == pytest.approx(0.8**2 * 0.7 * 0.3 / (alpha0 + 1), abs=0.003)


def test_distance_is_mahalanobis_between_neighbouring_classes():
    settings = {"factors": 2, "items_per_factor": 1, "loadings": 1, "residual_variances": 1e-6, "correlation": 0.6}
    answers, classes = draw(model="fmm", n_per_class=20_000, classes=3, distance=2, **settings)
    means, covariance = class_means(answers, classes), np.cov(answers[classes == 0].T)
    assert_allclose(covariance, [[1, 0.6], [0.6, 1]], atol=0.03)
    assert_allclose(means[2], 0, atol=0.03)
    assert_allclose([step @ np.linalg.solve(covariance, step) for step in np.diff(means, axis=0)], 4, atol=0.15)


def test_cross_loadings_and_loadings_of_one_class_keep_unit_variances():
    special = [{"item": 1, "factor": 2, "value": 0.3}, {"item": 4, "factor": 2, "value": 0.2, "class": 2}]
    answers, classes = draw(
        model="fmm", n_per_class=40_000, classes=2, factors=2, items_per_factor=2, set_loadings=special
    )
    for index, last in enumerate([0.8, 0.2]):
        loadings = np.array([[0.8, 0.3], [0.8, 0], [0, 0.8], [0, last]])
        assert_allclose(np.cov(answers[classes == index].T), np.where(np.eye(4), 1, loadings @ loadings.T), atol=0.025)


def test_shuffled_columns_keep_their_names_and_parameters():
    generator = {"model": "fmm", "n": 5000, "classes": 1, "intercepts": [1, 2, 3, 4, 5], "shuffle": True}
    frame = lm.generate({"generator": generator, "analyses": {"a": {"model": "efa"}}}).drop("true_class")
    assert frame.columns != sorted(frame.columns)
    assert_allclose(frame.mean().row(0), [int(name[1]) for name in frame.columns], atol=0.06)


def test_mcar_ignores_the_answers():
    answers, classes = draw(model="lca", n=40_000, items=3, gap=0.8, classes=2, missing={"rate": 0.2})
    assert_allclose(class_means(np.isnan(answers), classes), 0.2, atol=0.01)


@pytest.mark.parametrize("items", [{"model": "lca", "items": 4, "gap": 0.8}, {"model": "fmm", "distance": 2}])
def test_mar_depends_on_the_first_answer_alone(items):
    answers, classes = draw(n=60_000, shares=[0.7, 0.3], missing={"rate": 0.2, "mechanism": "mar"}, **items)
    lost, first = np.isnan(answers[:, 1:]).mean(axis=1), answers[:, 0]
    assert lost.mean() == pytest.approx(0.2, abs=0.005)
    assert lost[first > first.mean()].mean() - lost[first < first.mean()].mean() == pytest.approx(0.2, abs=0.01)
    if items["model"] == "lca":
        assert_allclose(*class_means(lost[first == 1], classes[first == 1]), atol=0.02)


def test_generate_gives_the_data_that_the_study_analysed(design):
    def total(replication):
        return {"total": replication.to_frame().cast(str).cast(int).to_numpy().sum()}

    where = {"n": 90, "gap": 0.5}
    results = lm.simulate(design | {"analyses": {"own": total}}, where=where, reps=3).results().filter(metric="total")
    drawn = [lm.generate(design, where, rep=rep).cast(str).cast(int).to_numpy().sum() for rep in (1, 2, 3)]
    assert results["value"].to_list() == drawn
    assert len(set(drawn)) == 3
