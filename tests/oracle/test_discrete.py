"""The quick sweep of ordinal items and counts: each model once."""

from dataclasses import replace

import pytest

import latentmix as lm
from oracle.discrete import MODELS, case
from oracle.truths import agrees_with_oracle, by_oracle, check

KNOWN_FAULTS = {
    40: "the log-likelihood of quadratic growth is off by 0.018, with an error of 0.002",
    255: "the log-likelihood of quadratic growth with far classes is off by 0.053",
}
"""Both lie at the edge of what the oracle allows, so rounding may carry them to either side."""


def marked(numbers):
    def marks(number):
        return [pytest.mark.xfail(reason=KNOWN_FAULTS[number], strict=False)] if number in KNOWN_FAULTS else []

    return [pytest.param(number, marks=marks(number)) for number in numbers]


@pytest.mark.parametrize("number", marked(range(len(MODELS))), ids=list(MODELS))
def test_every_truth_holds_of_ordinal_items_and_counts(number):
    count, faults = check(case(number))
    assert count > 0 and not faults


@pytest.mark.parametrize("number", marked([62, 66, 70, 77, 128, 171, 255, 591, 816, 849, 1709, 1865, 2053]))
def test_cases_on_which_the_wide_sweep_found_faults(number):
    count, faults = check(case(number))
    assert count > 0 and not faults


@pytest.mark.parametrize(("shift", "error"), [(0.03, 0.0), (0.1, 1.0)])
def test_the_oracle_notices_a_log_likelihood_beyond_its_own_error_or_beyond_the_limit(shift, error):
    own = case(0)
    (fit,) = lm.cfa(own.frame, **own.options)
    wrong = replace(fit, record=fit.record | {"loglik": fit.loglik + shift, "loglik_error": error})
    assert wrong.statistics["loglik_error"] == error
    assert "is reported as" in next(agrees_with_oracle(wrong, own, by_oracle(fit, own)))
