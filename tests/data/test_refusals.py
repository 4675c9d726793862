"""Bad input gets one line that names the cause."""

import gzip
from datetime import date, timedelta

import numpy as np
import pytest

from latentmix.data import limits

ROWS = "1,2\n2,1\n" * 3
Q = [1, 2, 1, 2] * 10


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "no rows"),
        (ROWS, "--names"),
        ("yes,no\nno,no\nyes,yes\n", "--names"),
        ("a,a\n" + ROWS, "2 columns are named 'a'"),
        ("a,b\n" + ROWS + "1\n" + ROWS, "Line 8 has 1 value"),
        ("a,b\n" + ROWS + "1,2,1\n1\n" + ROWS, "Line 8 has 3 values"),
        ("a,b\n" + ROWS * 30 + "1,2,1\n1\n" + ROWS, "Line 182 has 3 values"),
        ('a,b\n1,"2\n' + ROWS, "Line 2 has a quotation mark"),
        ("a,b\n" + ROWS + '1,"2', "Line 8 has a quotation mark"),
        ('a,b\n1,"2\n' + ROWS + '1,"2\n' + ROWS, "Line 2 has a quotation mark"),
        ('Title\n\na,b\n1,"2\n"\n\n' + ROWS + "l,1\n", "line 13 has 'l'"),
        ("id,a\n1,1,2\n2,2,1\n3,1,1\n", "Line 2 has 3 values"),
        ("a,b\n" + ROWS + "a,b\n" + ROWS, "Line 8 repeats the header"),
        ("a,b\n" + ROWS + "Total,9\n", "row of totals"),
        ("a,b\nDo you?,Would you?\n" + "yes,no\nno,yes\n" * 10, "second header"),
        ("a,b\n" + ROWS + "1,l\n", "line 8 has 'l'"),
        ("a,b\n" + ROWS + "*,1\n*,2\n", "--missing"),
        ("a;b\n1,5;1\n2.5;2\n", "mixes decimal marks"),
        ("a,b,\n1,2,1\n2,1,2\n", "Column 3 has values but no name"),
        (b"\x00\x01\x02\x81\xff" * 9, "not text"),
        (gzip.compress(ROWS.encode())[:-9], "Cannot read"),
    ],
)
def test_bad_text_files(content, cause, write, refusal):
    assert cause in refusal(write(content))


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "sas7bdat", "xpt", "parquet", "rds"])
def test_a_file_that_is_not_what_its_name_says(suffix, write, refusal):
    assert suffix in refusal(write("a,b\n" + ROWS, f"data.{suffix}"))


def test_a_mistyped_file_gets_the_nearest_name(write, refusal):
    path = write(ROWS, "survey.csv")
    assert "did you mean 'survey.csv'" in refusal(path.with_name("survy.csv"))
    assert "Cannot read" in refusal(path.parent)


@pytest.mark.parametrize(
    ("x", "options", "cause"),
    [
        (Q, {"items": "mod"}, "did you mean 'mood'"),
        (Q, {"items": "x:mood"}, "backwards"),
        (Q, {"items": "x,x"}, "twice"),
        (Q, {"items": "mood,x", "covariates": "x"}, "both"),
        (Q, {"names": "a,b,c"}, "3 names"),
        (Q, {"weight_kind": "survey"}, "'frequency' or 'sampling'"),
        (Q, {"wieghts": "x"}, "no option"),
        (Q[1:], {}, "39 rows"),
        ([1] * 40, {}, "Item 'x' has the same value"),
        ([None] * 40, {}, "Item 'x' is missing"),
        (np.linspace(0, 1, 40), {}, "--continuous"),
        (range(40), {}, "--id"),
        ([i * i for i in range(40)], {"kind": "continuous"}, "--id"),
        ([f"2024-03-{i % 9 + 1:02}" for i in range(40)], {"covariates": "x"}, "dates or times"),
        ([f"{i % 9 + 1}/3/2024 10:00" for i in range(40)], {"distal": "x"}, "--categorical-distal"),
        ([date(2024, 3, i % 9 + 1) for i in range(40)], {"covariates": "x"}, "dates or times"),
        ([timedelta(hours=i) for i in range(40)], {"kind": "continuous"}, "dates or times"),
        (Q, {"weight_kind": "sampling"}, "--weight-kind (weight_kind= in Python) does not apply"),
        (Q, {"sheet": 1}, "--sheet (sheet= in Python) does not apply"),
        (Q, {"encoding": "latin-1"}, "--encoding (encoding= in Python) does not apply"),
        (Q, {"missing": "mod=9"}, "did you mean 'mood'"),
        (range(101, 141), {"kind": "continuous"}, "--id"),
        ([f"p{i}" for i in range(40)], {"kind": "continuous"}, "--id"),
        ([*np.linspace(0, 1, 39), "tall"], {"kind": "continuous"}, "data row 40 has 'tall'"),
        ([*Q[1:], np.inf], {"kind": "continuous"}, "infinite"),
        ([*Q[1:], np.inf], {}, "infinite"),
        ([*Q[1:], -1], {"weights": "x"}, "negative in data row 40"),
        ([*Q[1:], None], {"weights": "x"}, "missing in data row 40"),
        ([*Q[1:], np.inf], {"weights": "x"}, "infinite"),
        ([0] * 40, {"weights": "x"}, "zero"),
        ([0, 1] * 20, {"weights": "x"}, "same value in every row used"),
        ([3] * 40, {"covariates": "x"}, "Covariate 'x' has the same value"),
        (["a"] * 40, {"group": "x"}, "Group 'x' has the same value"),
    ],
)
def test_bad_columns_and_options(x, options, cause, refusal):
    assert cause in refusal({"mood": Q, "x": x}, **options)


def test_collinear_covariates(refusal):
    x = np.arange(40) * 0.001 + 1e4
    assert "'z' is collinear" in refusal({"q": Q, "x": x, "z": 3 - 2 * x}, covariates="x,z")


@pytest.mark.parametrize(
    ("source", "cause"), [(np.ones(3), "two dimensions"), (None, "a path"), ({"a": 1}, "sequence")]
)
def test_other_objects(source, cause, refusal):
    assert cause in refusal(source)


@pytest.mark.parametrize(
    ("shape", "what"), [((limits.ROWS + 1, 1), "rows"), ((2, limits.ITEMS + 1), "items"), ((10**6, 501), "cells")]
)
def test_too_large_an_array_is_refused_before_it_is_copied(shape, what, refusal):
    assert f"Too many {what}" in refusal(np.broadcast_to(1.0, shape))


def test_too_many_categories_or_groups(refusal):
    source = {"q": Q * 20, "x": [f"town {i % 300}" for i in range(800)]}
    assert "Too many categories" in refusal(source, items="x")
    assert "Too many categories" in refusal(source, group="x")


def test_the_size_limit_holds_after_unpacking(write, refusal, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    assert "unpacked" in refusal(write(gzip.compress(ROWS.encode() * 100)))
