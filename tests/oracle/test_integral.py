"""The oracle's own integrals, against values that are known in other ways."""

import itertools

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm, poisson

from oracle.families import Adjacent, Graded, Poisson
from oracle.integral import ln_integrals


@pytest.mark.parametrize("slope", [0.5, 3, 30])
@pytest.mark.parametrize(("factors", "tolerance"), [(1, 1e-5), (2, 5e-4), (3, 3e-3), (5, 3e-2)])
def test_probit_items_with_a_common_cause_have_the_likelihood_of_one_dimension(factors, tolerance, slope):
    """Each item has a factor of its own, and the factors' correlations are all 0.6."""
    centres = slope * np.linspace(-1, 0.5, factors)
    answers = np.array(list(itertools.product([0.0, 1.0], repeat=factors)))[:8]
    covariance = slope**2 * (0.6 + 0.4 * np.eye(factors))
    families = [Graded(np.zeros(1), "probit")] * factors
    found, _ = ln_integrals(families, answers, np.tile(centres, (len(answers), 1)), covariance)

    def given_cause(cause, row):
        z = (centres + slope * np.sqrt(0.6) * cause) / np.sqrt(1 + 0.4 * slope**2)
        return norm.pdf(cause) * norm.cdf(z * (2 * row - 1)).prod()

    assert found == pytest.approx(np.log([quad(given_cause, -9, 9, (row,))[0] for row in answers]), abs=tolerance)


def test_the_errors_of_many_rows_in_five_dimensions_do_not_add_up():
    centres = np.random.default_rng(1).normal(size=(1000, 5))
    found, errors = ln_integrals([Graded(np.zeros(1), "probit")] * 5, np.ones((1000, 5)), centres, 3 * np.eye(5))
    assert abs(found.sum() - norm.logcdf(centres / 2).sum()) < 3 * np.linalg.norm(errors) < 1


def test_the_answers_to_two_ordinal_items_have_probabilities_that_sum_to_one():
    families = [Graded(np.array([-4.0, 0.5]), "logit"), Adjacent(np.array([1.0, -2.0]))]
    answers = np.array(list(itertools.product([0.0, 1.0, 2.0], repeat=2)))
    found, _ = ln_integrals(families, answers, np.ones((9, 2)), np.array([[60.0, 15.0], [15.0, 4.0]]))
    assert np.exp(found).sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("count", [0, 3, 2000])
def test_a_count_is_integrated_however_far_and_narrow_its_peak(count):
    grid, spacing = np.linspace(-10, 10, 40_001, retstep=True)
    plain = np.log(spacing * (norm.pdf(grid) * poisson.pmf(count, np.exp(1 + 0.8 * grid))).sum())
    found, _ = ln_integrals([Poisson()], np.array([[float(count)]]), np.ones((1, 1)), np.array([[0.64]]))
    assert found[0] == pytest.approx(plain, abs=1e-6)
