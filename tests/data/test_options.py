"""An option is used or refused, never ignored."""

import numpy as np
import pytest

import latentmix as lm
from latentmix.data import load, load_like
from latentmix.errors import DataError

ROLES = {"items": "x1:x3", "id": "id", "covariates": "school", "distal": "x9", "missing": "-99"}


@pytest.fixture(scope="module")
def read():
    return load(lm.datasets.holzinger(), kind="continuous", **ROLES)


def test_a_data_set_takes_the_options_that_agree_with_it(read):
    assert load(read, kind="continuous", **ROLES) is read
    assert load(read, kind="continuous", items=["X3", "x1", "x2"], categorical_covariates="school", sheet=None) is read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("items", "x1,x2"),
        ("covariates", "no such column"),
        ("categorical_distal", "x9"),
        ("group", "school"),
        ("id", "x1"),
        ("missing", 9),
        ("valid", 9),
        ("weights", "x9"),
        ("weight_kind", "frequency"),
        ("names", "a,b,c"),
        ("decimal", ","),
    ],
)
def test_a_data_set_refuses_the_rest(name, value, read, refusal):
    assert f"({name}= in Python) cannot change" in refusal(read, "continuous", **{name: value})


def test_categorical_items_do_not_pass_for_continuous_ones():
    with pytest.raises(DataError, match="needs continuous items"):
        lm.lpa(load(lm.datasets.values(), kind="categorical"), 2)


def test_a_text_file_has_no_sheet(refusal):
    assert "does not apply" in refusal(lm.datasets.path("values"), sheet=1)


@pytest.mark.parametrize("options", [{"items": "x1,x2"}, {"weights": "x8"}])
def test_prediction_refuses_other_items_and_weights(options, read):
    with pytest.raises(DataError, match="leave it out"):
        load_like(lm.datasets.holzinger(), read.schema, **options)


def test_prediction_takes_a_wider_array_only_with_its_columns_named():
    values = np.random.default_rng(0).normal(size=(30, 4))
    schema = load(values[:, 1:], kind="continuous").schema
    with pytest.raises(DataError, match="4 columns, more than the fit uses"):
        load_like(values, schema)
    np.testing.assert_array_equal(load_like(values, schema, names="other,y1:y3").values, values[:, 1:])
