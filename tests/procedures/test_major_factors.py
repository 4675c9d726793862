"""How many factors the joint search takes: all of an exact structure, and the major ones of any other."""

import numpy as np
import pytest

import latentmix as lm
from latentmix.data import load
from latentmix.models.correlations import Correlations
from latentmix.models.job import Job
from latentmix.procedures.retention import Retention
from latentmix.procedures.stand_in import stand_in

MINOR = {"share": 0.2, "decay": 0.2}


def sizes(found):
    return [len(items) for _, items in found.best().structure.factors]


def correlations(data, **options):
    return Correlations(load(data, kind="by_values", **options), Job())


def test_the_range_of_factors_grows_by_itself(generate):
    data = generate(model="fmm", n=1000, classes=1, factors=11, items_per_factor=3, correlation=0.2).drop("true_class")
    found = lm.explore(data, classes=1)
    assert sizes(found) == [3] * 11 and not found.notes
    assert found.retention.parallel_analysis == 11
    assert "most factors searched" in lm.explore(data, factors="10-11", classes=1).notes[0]


def test_minor_factors_are_neither_factors_nor_classes(generate):
    settings = {"factors": 3, "items_per_factor": 6, "loadings": 0.7, "correlation": 0.3, "minor_factors": MINOR}
    found = lm.explore(generate(model="fmm", n=2000, classes=1, **settings).drop("true_class"), starts=4)
    assert found.steps[0].choice.fit.factors > 3
    assert (sizes(found), found.best().classes) == ([6, 6, 6], 1)


@pytest.mark.parametrize("minor", [None, {"share": 0.1}])
def test_factors_too_close_for_parallel_analysis_are_found(generate, minor):
    settings = {"factors": 3, "correlation": 0.8, "minor_factors": minor}
    found = lm.explore(generate(model="fmm", n=3000, classes=1, **settings).drop("true_class"), classes=1)
    assert sizes(found) == [5, 5, 5] and found.retention.parallel_analysis == 1


def test_two_items_that_are_near_synonyms_make_no_factor():
    random = np.random.default_rng(0)
    data = random.normal(size=(3000, 1)) + random.normal(size=(3000, 8))
    data[:, :2] += 0.6 * random.normal(size=(3000, 1))
    assert sizes(lm.explore(data, classes=1)) == [8]


def test_items_of_unlike_skew_make_no_factors():
    """Pearson's correlations would show a factor of the easy items and one of the hard."""
    random = np.random.default_rng(0)
    responses = 0.85 * random.normal(size=(3000, 1)) + 0.53 * random.normal(size=(3000, 12))
    answers = (responses > np.repeat([-0.9, 0.9], 6)).astype(int)
    assert Retention(correlations(answers, continuous="all")).parallel_analysis > 1
    by_polychorics = Retention(correlations(answers))
    assert (by_polychorics.parallel_analysis, by_polychorics.map) == (1, 1)


def test_parallel_analysis_finds_nothing_in_unrelated_items_however_skewed():
    samples = (np.random.default_rng(seed).random((500, 10)) < 0.1 for seed in range(20))
    counts = [Retention(correlations(sample.astype(int))).parallel_analysis for sample in samples]
    assert sum(count > 0 for count in counts) <= 4


def test_the_stand_in_of_continuous_items_has_their_chi_square():
    data = lm.datasets.holzinger()
    direct, standing_in = lm.efa(data, 3, items="x1:x9"), lm.efa(stand_in([correlations(data, items="x1:x9")]), 3)
    assert standing_in[3].statistics["chisq"] == pytest.approx(direct[3].statistics["chisq"], abs=1e-4)


def test_the_stand_in_of_skewed_items_does_not_reject_a_true_model(generate):
    settings = {"model": "ordinal", "n": 1000, "classes": 1, "categories": 2, "thresholds": "ceiling", "link": "probit"}
    samples = [generate(seed, **settings, items_per_factor=10, loadings=0.6).drop("true_class") for seed in range(10)]
    rows = [lm.efa(stand_in([correlations(sample)]), 1)[1].statistics for sample in samples]
    assert 0.6 < np.mean([row["chisq"] / row["df"] for row in rows]) < 1.2


def test_counts_are_correlated_by_their_order():
    random = np.random.default_rng(0)
    factor = random.normal(size=(4000, 1))
    data = np.hstack([factor + random.normal(size=(4000, 1)), random.poisson(np.exp(3 + 2 * factor))])
    found = correlations(data, count="y2", generated=True)
    assert found.items == ["y2", "y1"] and found.matrix[0, 1] == pytest.approx(0.5**0.5, abs=0.04)
