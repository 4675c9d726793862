"""The quick sweep: each plain combination of model, gaps and weights once, and each constrained model four times."""

from dataclasses import replace

import polars as pl
import pytest

import latentmix as lm
from oracle import constrained, nominal
from oracle.cases import COMBINATIONS, case
from oracle.constraints import Constraints
from oracle.likelihood import Equations
from oracle.table import Table
from oracle.truths import agrees_with_oracle, by_oracle, check

BATCH = 20


@pytest.mark.parametrize("first", range(0, len(COMBINATIONS), BATCH))
def test_every_truth_holds_on_hard_data(first):
    results = {str(own): check(own) for own in map(case, range(first, first + BATCH))}
    assert {name: faults for name, (_, faults) in results.items() if faults} == {}
    assert sum(count > 0 for count, _ in results.values()) > BATCH / 2


@pytest.mark.parametrize("first", range(0, 4 * len(constrained.MODELS), BATCH))
def test_every_truth_holds_under_constraints(first):
    results = {str(own): check(own) for own in map(constrained.case, range(first, first + BATCH))}
    assert {name: faults for name, (_, faults) in results.items() if faults} == {}
    assert sum(count > 0 for count, _ in results.values()) > BATCH / 2


def test_every_truth_holds_with_associations_and_direct_effects():
    results = {str(own): check(own) for own in map(nominal.case, range(2 * len(nominal.MODELS)))}
    assert {name: faults for name, (_, faults) in results.items() if faults} == {}
    assert sum(count > 0 for count, _ in results.values()) > len(nominal.MODELS)


@pytest.mark.parametrize("number", [1344, 1362, 4240, 4267, 21601, 30848, 33197, 34289, 35354, 100314, 122668])
def test_cases_on_which_the_wide_sweep_found_faults(number):
    count, faults = check(case(number))
    assert count > 0 and not faults


@pytest.mark.parametrize("number", [192, 278, 353, 374, 467, 750, 50099, 50124, 50187, 70168])
def test_constrained_cases_on_which_the_wide_sweep_found_faults(number):
    count, faults = check(constrained.case(number))
    assert count > 0 and not faults


@pytest.mark.parametrize("origin", [0, 1e3, 1e6])
def test_a_collapsing_covariance_matrix_has_its_likelihood_however_far_the_answers_are_from_zero(origin):
    own = case(122668)
    moved = replace(own, frame=own.frame.with_columns(pl.col(own.items) + origin))
    results = [check(replace(moved, options=own.options | {"seed": seed, "starts": 1})) for seed in range(10)]
    assert results == [(4, [])] * 10


@pytest.mark.parametrize("number", [467, 468])
def test_a_growth_class_that_stalls_on_a_ceiling_is_never_admissible(number):
    own = constrained.case(number)
    fits = [fit for fit in lm.growth(own.frame, **own.options) if not fit.has("degenerate")]
    spread = own.frame.select(own.items).var().to_numpy()[0]
    for fit in fits:
        for component in Table(fit.parameters).components:
            assert (Equations(component).covariance.diagonal() > 1e-3 * spread).all()
    assert len(fits) > 1


def test_the_oracle_notices_a_wrong_log_likelihood():
    own = next(own for own in map(case, range(100)) if own.model == "lpa")
    fit = lm.lpa(own.frame, **own.options)[1]
    assert not list(agrees_with_oracle(fit, own, by_oracle(fit, own)))
    wrong = replace(fit, record=fit.record | {"loglik": fit.loglik + 0.1})
    assert "is reported as" in next(agrees_with_oracle(wrong, own, by_oracle(fit, own)))


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        ({"count": lambda k: 13}, "12 parameters"),
        ({"fixed": {"f =~ x5": 1}}, "is not fixed at 1"),
        ({"tied": [("f =~ x5", "f =~ x6")]}, "are not equal"),
        ({"by_class": ()}, "differs between classes"),
    ],
)
def test_the_oracle_notices_a_broken_constraint(claim, fault):
    fit = lm.fmm(lm.datasets.holzinger(), "f =~ x4:x6", 2, vary="x4 ~~ x4", starts=8)[2]
    true = Constraints(lambda k: 12, by_class=("factor_means", "x4 ~~ x4"))
    assert not list(true.broken_by(Table(fit.parameters), fit.n_parameters))
    assert fault in next(replace(true, **claim).broken_by(Table(fit.parameters), fit.n_parameters))
