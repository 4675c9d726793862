"""Whole-number weights are counts only where that is certain."""

import numpy as np
import polars as pl
import pytest

from latentmix import datasets
from latentmix.data import load


def people(items, **more):
    random = np.random.default_rng(0)
    return pl.DataFrame(random.integers(2, size=(600, items))).with_columns(w=random.integers(800, 3000, 600), **more)


def patterns(frame, name):
    return frame.group_by(frame.columns, maintain_order=True).len(name)


@pytest.mark.parametrize("items", [8, 30])
def test_whole_weights_of_people_need_their_kind(items, refusal):
    assert "--weight-kind" in refusal(people(items), weights="w")
    for kind in ("frequency", "sampling"):
        assert load(people(items), kind="categorical", weights="w", weight_kind=kind).weight_kind == kind


def test_the_name_of_a_count_is_not_enough_where_rows_repeat_or_have_ids(refusal):
    assert "--weight-kind" in refusal(people(8).rename({"w": "n"}), weights="n")
    assert "--weight-kind" in refusal(people(30, id=pl.int_range(600)).rename({"w": "n"}), weights="n", id="id")


@pytest.mark.parametrize(("example", "name"), [(datasets.values, "w"), (datasets.carcinoma, "Freq")])
def test_a_table_of_patterns_holds_counts(example, name):
    data = load(patterns(example(), name), kind="categorical", weights=name)
    assert (data.weight_kind, data.weights.sum()) == ("frequency", len(example()))


@pytest.mark.parametrize(("weights", "kind"), [([1, 1, 0, 1], "frequency"), ([2, 1, 0.5, 99], "sampling")])
def test_other_weights_that_leave_no_doubt(weights, kind):
    data = load({"q": [1, 2, 1, 2], "w": weights}, kind="categorical", weights="w", missing=99)
    assert (data.weight_kind, data.weights.tolist()) == (kind, weights)
