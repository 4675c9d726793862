"""Undeclared missing-value codes stop the run, and honest values do not."""

import numpy as np
import pytest

import latentmix as lm
from latentmix.data import load, load_like
from latentmix.errors import DataError

SHAPE = (300, 5)
CODES = [[9], [-9], [-1], [8, 9], [7, 8, 9], [-9, -8], [97, 98], [998], [-9, -8, -7, -4], [77, 88], [9, 99]]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def with_codes(values, codes, random):
    return np.where(random.random(values.shape) < 0.05, random.choice(codes, values.shape), values)


@pytest.mark.parametrize("kind", ["categorical", "continuous"])
@pytest.mark.parametrize("codes", CODES, ids=str)
def test_codes_beside_a_short_scale_stop_until_they_are_declared(codes, kind, random, refusal):
    answers = with_codes(random.integers(1, 6, SHAPE), codes, random)
    message = refusal(answers, kind)
    assert all(part in message for part in ("'y1'", f"--missing={','.join(map(str, codes))}", "--valid"))
    declared = load(answers, kind="continuous", missing=codes)
    np.testing.assert_array_equal(np.isnan(declared.values), np.isin(answers, codes))
    np.testing.assert_array_equal(load(answers, kind="continuous", valid=codes).values, answers)


@pytest.mark.parametrize(
    ("draw", "code"),
    [
        (lambda r: r.integers(1, 8, SHAPE), 9),
        (lambda r: r.integers(0, 2, SHAPE), 9),
        (lambda r: r.integers(0, 5, SHAPE), -1),
        (lambda r: r.integers(-2, 3, SHAPE), -9),
        (lambda r: r.integers(1, 6, (*SHAPE, 4)).mean(axis=2), 9),
        (lambda r: r.integers(18, 81, SHAPE), 98),
        (lambda r: r.lognormal(8, 1, SHAPE).round(), -1),
        (lambda r: r.normal(size=SHAPE), -9),
        (lambda r: r.normal(30, 6, SHAPE).round(1), 99.9),
    ],
)
def test_codes_beside_other_scales_stop(draw, code, random, refusal):
    assert f"holds {code}," in refusal(with_codes(draw(random), [code], random), "continuous")


def test_a_single_code_in_a_large_sample_stops(random, refusal):
    answers = random.integers(1, 6, SHAPE)
    answers[7, 2] = 9
    assert "'y3' holds 9" in refusal(answers)


@pytest.mark.parametrize("model", [lm.lca, lm.lpa, lm.gom, lm.efa, lm.explore, lm.compare])
def test_every_model_stops(model, random):
    with pytest.raises(DataError, match="holds -8"):
        model(with_codes(random.integers(1, 6, SHAPE), [-8], random))


@pytest.mark.parametrize("role", ["covariates", "categorical_covariates", "distal", "group"])
def test_every_role_stops(role, random, refusal):
    source = {"q": random.integers(2, size=300), "x": with_codes(random.integers(1, 4, 300), [9], random)}
    assert "'x' holds 9" in refusal(source, **{role: "x"})


def test_new_data_stops_too(random):
    answers = random.integers(1, 6, SHAPE)
    with pytest.raises(DataError, match="holds 9"):
        load_like(with_codes(answers, [9], random), load(answers, kind="continuous").schema)


@pytest.mark.parametrize("rows", [12, 30, 300])
@pytest.mark.parametrize(
    "scale",
    [[-1, 1], [-1, 0, 1], range(-2, 3), [-2, -1, 1, 2], [1, 3, 5, 7, 9], range(0, 101, 25), range(1, 10), range(11)],
    ids=str,
)
def test_honest_scales_are_read_though_a_small_sample_leaves_categories_unused(scale, rows, random):
    for _ in range(20):
        answers = random.choice(list(scale), (rows, 5))
        answers[:2] = [[min(scale)], [max(scale)]]
        np.testing.assert_array_equal(load(answers, kind="continuous").values, answers)


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.poisson(2, SHAPE),
        lambda r: r.negative_binomial(0.5, 0.4, SHAPE),
        lambda r: np.where(r.random((300, 1)) < 0.3, r.poisson(8, SHAPE), r.poisson(0.5, SHAPE)),
        lambda r: r.lognormal(4, 1, SHAPE).round(),
        lambda r: r.integers(1, 10, (*SHAPE, 4)).mean(axis=2),
        lambda r: r.choice([0, 1, 2, 3, 4, 5, 7], SHAPE),
        lambda r: np.r_[r.normal(size=SHAPE), [[5000, 0, 0, 0, 0]]],
    ],
)
def test_counts_amounts_means_and_outliers_are_read(draw, random):
    for _ in range(20):
        values = draw(random)
        np.testing.assert_array_equal(load(values, kind="continuous").values, values)


def test_a_code_that_few_rows_leave_in_doubt_is_noted():
    assert "'9' is read as an answer in 'q'" in load({"q": [1, 2, 3, 3, 9]}, kind="categorical").notes[-1]


def test_a_code_may_be_declared_for_some_columns_alone():
    source = {"a": [1, 2, 9, 1], "b": [9, 1, 2, 2], "age": [8, 9, 10, 9]}
    everywhere = load(source, kind="continuous", missing=9)
    assert "9 lies among the real values of 'age'" in everywhere.notes[-1]
    data = load(source, kind="continuous", missing="A:b=9")
    np.testing.assert_array_equal(data.values.T, [[1, 2, np.nan, 1], [np.nan, 1, 2, 2], [8, 9, 10, 9]])
    new = load_like({"b": [9], "age": [9], "a": [9]}, data.schema)
    np.testing.assert_array_equal(new.values, [[np.nan, np.nan, 9]])


def test_a_label_may_hold_an_equals_sign():
    data = load({"q": ["1 = No", "2 = Yes", "9 = Refused"]}, kind="categorical", missing="9 = Refused")
    assert data.schema.items[0].categories == ("1 = No", "2 = Yes")
