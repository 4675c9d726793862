"""What cells, rows and roles mean."""

import numpy as np
import polars as pl
import pytest

from latentmix.data import MISSING, Variable, describe, load, load_like
from latentmix.errors import DataError

ITEMS = {"a": [1, 2, 1, 2, 1, 2], "b": ["x", "x", "y", "y", "x", "y"]}


def categories(cells, **options):
    return load({"q": cells}, kind="categorical", **options).schema.items[0].categories


def test_codes_may_have_gaps_and_sort_as_numbers():
    assert categories(["10", "-1", "2", "2.0", "0"]) == ("-1", "0", "2", "10")
    assert categories(["10 days", "2 days"]) == ("2 days", "10 days")


def test_case_and_padding_do_not_make_another_answer():
    assert categories(["Yes", "yes ", "No", "Yes", " no", "Yes."]) == ("No", "Yes")


def test_a_long_text_column_is_coded_like_a_short_one():
    data = load(pl.DataFrame({"q": ["b", None, "A", "a ", "A"] * 500}), kind="categorical")
    assert data.codes[:, 0].tolist() == [1, MISSING, 0, 0, 0] * 500


@pytest.mark.parametrize("missing", ["-99,999", [-99, 999.0], np.array([-99, 999])])
def test_declared_codes_and_the_usual_spellings_are_missing(missing):
    assert categories([1, 2, None, np.nan, "", "NA", ".", -99, "999.0"], missing=missing) == ("1", "2")


def test_a_code_in_single_precision_is_missing():
    data = load(np.array([[1], [2], [-9.99]], np.float32), kind="continuous", missing=-9.99)
    assert data.used.tolist() == [True, True, False]


@pytest.mark.parametrize("kind", ["categorical", "continuous"])
@pytest.mark.parametrize("code", [-99, 99, 999, -999999])
def test_an_undeclared_code_stops_unless_it_is_called_valid(code, kind, refusal):
    source = {"q": [1, 2, 3, 2, code]}
    message = refusal(source, kind)
    assert all(part in message for part in ("'q'", str(code), "--missing"))
    assert load(source, kind=kind, valid=code).used.all()


def test_999_is_real_among_such_values_unless_it_piles_up_beyond_them(refusal):
    scores = list(range(795, 200, -7))
    assert load({"x": [*scores, 999]}, kind="continuous").values.max() == 999
    assert "999" in refusal({"x": [*scores, 999, 999, 999]}, "continuous")


@pytest.mark.parametrize("scale", [0.001, 1, 100_000])
@pytest.mark.parametrize("origin", [0, -1000, 1e7])
def test_any_scale_and_origin_loads_exactly(scale, origin, write):
    values = origin + scale * np.random.default_rng(1).normal(size=(200, 2))
    np.testing.assert_array_equal(load(write(pl.DataFrame(values).write_csv()), kind="continuous").values, values)


@pytest.mark.parametrize(("cell", "value"), [("2.5", 2.5), ("70000", 70000), (" 3 ", 3), ("n/a", np.nan)])
def test_a_late_cell_of_another_type_is_read(cell, value, write):
    data = load(write("a,b\n" + "1,2\n2,1\n" * 100 + f"1,{cell}\n"), kind="continuous")
    np.testing.assert_equal(data.values[-1], [1, value])


def test_an_empty_row_among_the_data_keeps_its_place(write):
    data = load(write("a,b\n,\n1,1\n\n,\n2,2\nNA,NA\n,\n"), kind="categorical")
    assert data.used.tolist() == [False, True, False, True, False]


def test_a_blank_line_in_a_single_column_is_a_missing_answer(write):
    assert load(write("a\n1\n\n2\n\n"), kind="categorical").used.tolist() == [True, False, True]


def test_an_ambiguous_number_is_settled_by_the_option(write, refusal):
    path = write("a;b\n1.234;1\n2.345;2\n")
    assert "--decimal" in refusal(path, "continuous")
    assert load(path, kind="continuous", decimal=",").values[0, 0] == 1234
    assert load(path, kind="continuous", decimal=".").values[0, 0] == 1.234


def test_long_ids_keep_every_digit():
    ids = [2**60 + 1, None, 2, 3, 4, 5]
    assert load(pl.DataFrame({**ITEMS, "id": ids}), kind="categorical", id="id").ids[0] == str(ids[0])


def test_column_lists_take_ranges_and_any_case():
    data = load(np.eye(5), kind="continuous", items="Y5,y1:y3")
    assert [item.name for item in data.schema.items] == ["y5", "y1", "y2", "y3"]


def test_covariates_are_dummy_coded_and_outcomes_keep_their_kind():
    others = {"town": ["b", "a", "c", None, "a", "b"], "age": [3, 1, 4, 1, 5, 9], "y": [5, 7, 5, 7, None, 5]}
    data = load(ITEMS | others, kind="categorical", covariates="town,age", categorical_distal="y")
    assert data.schema.covariate_terms == ("town=b", "town=c", "age")
    np.testing.assert_array_equal(data.covariates[:4], [[1, 0, 3], [0, 0, 1], [0, 1, 4], [np.nan, np.nan, 1]])
    np.testing.assert_array_equal(data.distal[Variable("y", ("5", "7"))], [0, 1, 0, 1, np.nan, 0])


def test_a_categorical_of_digits_is_a_categorical_covariate():
    source = ITEMS | {"site": pl.Series(list("122331"), dtype=pl.Categorical)}
    assert load(source, kind="categorical", covariates="site").schema.covariate_terms == ("site=2", "site=3")


def test_a_category_seen_only_in_unused_rows_is_no_category():
    data = load({"q": [2, 1, 3], "w": [0, 1, 1]}, kind="categorical", weights="w")
    assert (data.schema.items[0].categories, data.codes[:, 0].tolist()) == (("1", "3"), [MISSING, 0, 1])


def test_the_description_counts_each_row_left_out_once():
    source = {"q": [1, 2, None, 1, None], "x": [1, 2, 3, None, None]}
    assert describe(load(source, kind="categorical", covariates="x")).splitlines() == [
        "Read 5 rows: 1 categorical item, 1 covariate; 40.0% of answers missing.",
        "Left out: 2 rows with a missing covariate, 1 row with no answer. Read as numbers, not categories: 'x'.",
    ]


def test_new_data_takes_the_codes_of_the_fit():
    fitted = load(ITEMS | {"g": list("uvuuvv")}, kind="categorical", covariates="g", missing=-9)
    new = load_like({"g": ["v"], "b": ["Y "], "other": [0], "a": [-9]}, fitted.schema)
    assert (new.schema, new.codes.tolist(), new.covariates.tolist()) == (fitted.schema, [[MISSING, 1]], [[1]])
    assert load_like(new, fitted.schema) is new
    with pytest.raises(DataError, match="'a' holds '3'"):
        load_like({"a": [3], "b": ["x"], "g": ["u"]}, fitted.schema)
    with pytest.raises(DataError, match="differ"):
        load_like(load(ITEMS, kind="categorical"), fitted.schema)


def test_a_long_file_of_measurements_is_read_exactly_despite_odd_cells_and_empty_rows(write):
    values = np.random.default_rng(0).normal(size=(6000, 2))
    values[[10, 5000]] = values[5500, 0] = np.nan
    lines = [f"{a!r},{b!r}" for a, b in values.tolist()]
    lines[10], lines[5000], lines[5500] = ",", "-nan,Refused", lines[5500].replace("nan", "NA")
    data = load(write("a,b\n\n" + "\n".join(lines) + "\n,\n"), kind="continuous", missing="refused")
    np.testing.assert_array_equal(data.values, values)


def test_an_item_that_starts_with_missing_answers_is_no_id():
    values = np.r_[np.full(100, np.nan), np.random.default_rng(0).normal(size=300)]
    np.testing.assert_array_equal(load({"x": values}, kind="continuous").values[:, 0], values)


def test_a_shuffled_row_index_is_no_item_but_a_scale_called_index_is(refusal):
    random = np.random.default_rng(0)
    assert "looks like an ID" in refusal({"index": random.choice(900, 400, replace=False)}, "continuous")
    assert len(load({"index": random.integers(60, size=400)}, kind="continuous")) == 400


def test_dates_are_categories_where_that_is_asked_for():
    source = ITEMS | {"day": ["2024-03-01", "2024-03-02"] * 3}
    assert load(source, kind="categorical", categorical_covariates="day").schema.covariate_terms == ("day=2024-03-02",)


def test_the_notes_tell_what_was_read_and_assumed(write):
    text = "Wave 1\nq;x;town;w\n1;0,5;Köln;1,5\n2;1,5;köln;1\n-9;2,5;Bonn;1\n3;1;Bonn;0\n2;-9;Köln;1\n"
    data = load(
        write(text.encode("cp1252")), kind="categorical", continuous="x", covariates="town", weights="w", missing=-9
    )
    assert data.notes == (
        "Read 5 rows: 1 categorical item, 1 continuous item, 1 covariate; 30.0% of answers missing.",
        "Left out: 1 row with a weight of zero.",
        "The text is read as Windows-1252; --encoding (encoding= in Python) changes that.",
        "The columns are separated by semicolons.",
        "The header is on line 2; the text above it is skipped.",
        "The weights in 'w' are read as sampling weights, rescaled to sum to the number of rows.",
        "The comma is read as the decimal mark in 'w', 'x'.",
        "Answers that differ only in case or form are read as one in 'town'.",
        "Read as missing: -9 in 2 cells.",
        "Categories that occur only in rows left out are dropped from 'q'.",
        "Covariate 'town' is categorical, with 'Bonn' as its reference.",
    )


def test_five_thousand_items_load():
    codes = np.tile([[0], [1], [1]], 5000)
    np.testing.assert_array_equal(load(codes, kind="categorical").codes, codes)
