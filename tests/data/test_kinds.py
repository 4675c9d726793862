"""Which items are ordinal, and the order of their answers."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from latentmix import DataError
from latentmix.data import MISSING, describe, load, load_like, to_frame

WORDS = ["Often", "Never", "Sometimes", None, "Never"]
SCALE = ("Never", "Sometimes", "Often")


def kinds(source, **options):
    return {item.name: item.kind for item in load(source, kind="by_values", **options).schema.items}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0, 1], "ordinal"),
        ([True, False], "ordinal"),
        (list(range(11)) * 2, "ordinal"),
        (list(range(12)) * 20, "continuous"),
        ([-3.0, -1.0, 0.0, 3.0], "ordinal"),
        ([0, 25, 75, 100], "ordinal"),
        ([1, 1.5, 2] * 20, "continuous"),
        ([12, 40, 41, 73, 40], "continuous"),
        ([12, 40, 41, 73] * 5, "ordinal"),
    ],
)
def test_few_whole_values_are_ordinal_unless_they_are_a_small_sample_of_a_wide_scale(values, kind):
    assert kinds({"q": values}) == {"q": kind}


def test_named_columns_are_exceptions_to_all_and_to_the_default():
    source = {"a": [1, 2, 3], "b": [1, 2, 3], "c": [1, 2, 3]}
    assert kinds(source, continuous="b", count="c") == {"a": "ordinal", "b": "continuous", "c": "count"}
    assert kinds(source, continuous="all", ordinal="b") == {"a": "continuous", "b": "ordinal", "c": "continuous"}


def test_the_default_is_said_first_and_only_where_it_applied():
    source = {"a": [1, 2, 3], "b": [0.5, 2, 3]}
    first = describe(load(source, kind="by_values")).splitlines()[0]
    assert first.startswith("1 item ('a') is treated as ordinal") and "--continuous all" in first
    assert describe(load(source, kind="by_values", ordinal="a")).startswith("Read 3 rows")


@pytest.mark.parametrize(
    ("source", "levels"),
    [
        ({"q": WORDS}, "Never, sometimes,Often"),
        ({"q": WORDS}, list(SCALE)),
        (pl.DataFrame({"q": pl.Series(WORDS, dtype=pl.Enum(SCALE))}), None),
        (pd.DataFrame({"q": pd.Categorical(WORDS, SCALE, ordered=True)}), None),
    ],
)
def test_text_takes_its_order_from_the_frame_or_the_levels(source, levels):
    data = load(source, kind="by_values", levels=levels)
    (item,) = data.schema.items
    assert (item.categories, item.scores) == (SCALE, (1, 2, 3))
    assert data.codes[:, 0].tolist() == [2, 0, 1, MISSING, 0]
    assert load(to_frame(data), kind="by_values").schema == data.schema
    assert load_like({"q": ["often", "Never"]}, data.schema).codes[:, 0].tolist() == [2, 0]


def test_value_labels_keep_the_order_and_the_scores_of_their_numbers(tmp_path):
    labels = {"q": {0: "Never", 2: "Sometimes", 4: "Often"}}
    pyreadstat.write_sav(pd.DataFrame({"q": [4.0, 0, 2]}), tmp_path / "a.sav", variable_value_labels=labels)
    (item,) = load(tmp_path / "a.sav", kind="by_values").schema.items
    assert (item.categories, item.scores) == (SCALE, (0, 2, 4))


@pytest.mark.parametrize(
    "source",
    [
        {"q": WORDS},
        {"q": ["no", "yes"]},
        pd.DataFrame({"q": pd.Categorical(WORDS)}),
        pl.DataFrame({"q": pl.Series(WORDS, dtype=pl.Categorical)}),
    ],
)
@pytest.mark.parametrize("kind", ["by_values", "ordinal"])
def test_the_alphabet_is_no_order(source, kind):
    with pytest.raises(DataError, match="--levels"):
        load(source, kind=kind)


def test_each_item_finds_its_own_list_of_levels():
    source = {"q": WORDS, "r": ["Yes", "No, never", "Yes", "Yes", None], "s": [3, 1, 2, 2, 1]}
    items = load(source, kind="by_values", levels=[SCALE, ["No, never", "Yes"]]).schema.items
    assert [item.categories for item in items] == [SCALE, ("No, never", "Yes"), ("1", "2", "3")]
    assert load({"r": source["r"]}, kind="ordinal", levels='"No, never", Yes').schema.items == items[1:2]


def test_items_that_go_together_get_one_kind_and_every_category():
    source = {"a": [1, 2, 2, 3], "b": [2, 4, 5, None]}
    data = load(source, kind="by_values", together=[["a", "b"]])
    assert {item.scores for item in data.schema.items} == {(1, 2, 3, 4, 5)}
    np.testing.assert_array_equal(data.numbers("b"), [2, 4, 5, np.nan])
    assert "nobody chose" in describe(data)
    wide = {"a": list(range(10)) * 2, "b": list(range(10, 20)) * 2}
    assert set(kinds(wide, together=[["a", "b"]]).values()) == {"continuous"}


def test_a_category_of_rows_left_out_takes_its_score_with_it():
    data = load({"q": [1, 2, 3, 4, 1], "x": [1, None, 2, 4, 3]}, kind="by_values", covariates="x")
    assert data.schema.items[0].scores == (1, 3, 4)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ({"q": WORDS}, {"levels": "Never,Often"}, "'Sometimes', which --levels"),
        ({"q": WORDS}, {"levels": "Never,never,Often"}, "two or more different answers"),
        ({"q": WORDS}, {"levels": 3}, "two or more different answers"),
        ({"q": [1, 2, 3]}, {"levels": "Never,Often"}, "no ordinal item has those answers"),
        ({"q": ["1", "2", "Refused", "3"]}, {}, "data row 3 has 'Refused'.*--missing"),
        ({"q": [0, 2, -1]}, {"count": "all"}, "must hold counts.*data row 3 has -1"),
        ({"q": [0, 2.5, 1]}, {"count": "q"}, "must hold counts.*data row 2 has 2.5"),
        ({"q": [0, 1]}, {"count": "q", "ordinal": "q"}, "in both --ordinal.*--count"),
        ({"q": [0, 1]}, {"count": "all", "ordinal": "all"}, "Only one of"),
        ({"q": [0, 1], "r": [0, 1]}, {"items": "q", "count": "r"}, "not an item"),
        ({"q": np.linspace(0, 1, 50)}, {"ordinal": "all"}, "looks continuous"),
    ],
)
def test_what_cannot_be_read_as_asked_is_refused(source, options, message):
    with pytest.raises(DataError, match=message):
        load(source, kind="by_values", **options)


def test_data_that_is_already_read_keeps_its_kinds():
    data = load({"q": [1, 2, 3]}, kind="continuous")
    assert load(data, kind="by_values") is load(data, kind="by_values", continuous="all") is data
    with pytest.raises(DataError, match="already read"):
        load(data, kind="by_values", ordinal="q")


def test_new_data_must_hold_counts_too():
    schema = load({"q": [0, 1, 4]}, kind="count").schema
    with pytest.raises(DataError, match="must hold counts"):
        load_like({"q": [1.5]}, schema)
