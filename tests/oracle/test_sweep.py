"""The quick sweep: every combination of model, options, missingness and weights, once."""

from dataclasses import replace

import pytest

import latentmix as lm
from oracle.cases import COMBINATIONS, case
from oracle.truths import agrees_with_oracle, check

BATCH = 20


@pytest.mark.parametrize("first", range(0, len(COMBINATIONS), BATCH))
def test_every_truth_holds_on_hard_data(first):
    results = {str(own): check(own) for own in map(case, range(first, first + BATCH))}
    assert {name: faults for name, (_, faults) in results.items() if faults} == {}
    assert sum(count > 0 for count, _ in results.values()) > BATCH / 2


@pytest.mark.parametrize("number", [1344, 1362, 4240, 4267, 21601])
def test_cases_on_which_the_wide_sweep_found_faults(number):
    count, faults = check(case(number))
    assert count > 0 and not faults


def test_the_oracle_notices_a_wrong_log_likelihood():
    own = next(own for own in map(case, range(100)) if own.model == "lpa")
    fit = lm.lpa(own.frame, **own.options)[1]
    assert not list(agrees_with_oracle(fit, own))
    wrong = replace(fit, record=fit.record | {"loglik": fit.loglik + 0.1})
    assert "is reported as" in next(agrees_with_oracle(wrong, own))
