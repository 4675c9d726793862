"""The singular BIC, against its defining equations in exact arithmetic."""

from decimal import Decimal, getcontext

import numpy as np
import polars as pl
import pytest

import latentmix as lm


def plain_sbic(logliks, n, coefficient):
    """By the quadratic formula, with digits enough that nothing cancels. Sizes count from 1."""
    getcontext().prec, evidence = 2000, []
    for size, loglik in enumerate(logliks, 1):
        exponents = [loglik - coefficient(size, true) * np.log(n) for true in range(1, size + 1)]
        marginals = [Decimal(2) ** int(own // np.log(2)) * Decimal(np.exp(own % np.log(2))) for own in exponents]
        b = sum(evidence) - marginals[-1]
        c = sum(own * smaller for own, smaller in zip(marginals, evidence, strict=False))
        evidence.append((-b + (b * b + 4 * c).sqrt()) / 2)
    getcontext().prec = 28
    return [-2 * float((+own).ln()) for own in evidence]


def of_classes(first, further):
    """For `first` parameters in one class, and `further` in each other class besides its share."""

    def coefficient(size, true):
        parameters = first + (true - 1) * (further + 1)
        return min(parameters + (further + 1) / 2 * (size - true), parameters + further * (size - true)) / 2

    return coefficient


def test_latent_classes_and_factor_mixtures_have_the_sbic_of_the_definition():
    ratings = lm.lca(lm.datasets.carcinoma(), "1-4", se="none").table
    assert ratings["sbic"].to_list() == pytest.approx(plain_sbic(ratings["loglik"], 118, of_classes(7, 7)))
    scores = lm.fmm(lm.datasets.holzinger(), "f =~ x4:x6", "1-3", se="none", starts=10).table
    assert scores["sbic"].to_list() == pytest.approx(plain_sbic(scores["loglik"], 301, of_classes(9, 1)))
    assert scores["sbic"][0] == pytest.approx(scores["bic"][0])


def test_factors_have_the_sbic_of_the_definition():
    fits = lm.efa(lm.datasets.holzinger(), "1-5", items="x1:x9", criterion="sbic")

    def coefficient(size, true):
        return (9 * (size + 2) + true * (9 - size + 1)) / 4 + 9 / 2

    assert fits.table["sbic"].to_list() == pytest.approx(plain_sbic(fits.table["loglik"], 301, coefficient))
    assert fits.best().factors == fits.table["factors"][fits.table["sbic"].arg_min()]
    assert [own["sbic"] for own in fits.to_dict()["fits"]] == fits.table["sbic"].to_list()


def test_under_sampling_weights_it_takes_the_effective_sample():
    data = lm.datasets.carcinoma().with_columns(w=0.5 + pl.int_range(118) % 3)
    table = lm.lca(data, "1-3", weights="w", se="none").table
    effect = table["design_effect"][0]
    expected = plain_sbic(table["loglik"] / effect, 118 / effect, of_classes(7, 7))
    assert effect > 1.2 and table["sbic"].to_list() == pytest.approx(expected)


def test_in_a_study_it_finds_close_classes_more_often_than_bic_and_keeps_one():
    design = {
        "factors": {"means": {"one": {"own": [0.0]}, "two": {"own": [2.0, 0.0]}}},
        "generator": {"model": "fmm", "factors": 1, "means": "$means.own", "n_per_class": 500, "items_per_factor": 5},
        "analyses": {"joint": {"model": "explore", "classes": "1-3", "criteria": ["bic", "sbic"], "starts": 4}},
    }
    summary = lm.simulate(design, reps=20, seed=1).summary.filter(metric="msa")
    right = {(row["means"], row["criterion"]): row["value"] for row in summary.to_dicts()}
    assert right["two", "sbic"] > right["two", "bic"] + 0.1
    assert right["one", "sbic"] > 0.8


@pytest.mark.parametrize(
    "call",
    [
        lambda data: lm.lpa(data, "2-3", items="x1:x3", criterion="sbic"),
        lambda data: lm.lpa(data, "1,3", items="x1:x3", starts=2).best("sbic"),
        lambda data: lm.efa(data, "2-3", items="x1:x9", criterion="sbic"),
        lambda data: lm.explore(data, items="x1:x9", classes="2-3", criterion="sbic"),
    ],
)
def test_a_range_that_skips_a_smaller_model_is_refused(call):
    with pytest.raises(lm.ModelError, match="range from 1"):
        call(lm.datasets.holzinger())
