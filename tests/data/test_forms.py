"""One data set, saved in every form, gives one result."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from latentmix import datasets
from latentmix.data import MISSING, Variable, load, to_frame

COLUMNS = {
    "id": ["007", "008", "009", "010", "011"],
    "rating": [1, 10, None, 2, 10],
    "drink": ["café", "tea", None, "tea", "café"],
    "score": [0.001, -1.5, None, 12345.678, 2.0],
}
CSV = "id,rating,drink,score\n007,1,café,0.001\n008,10,tea,-1.5\n009,,,\n010,2,tea,12345.678\n011,10,café,2\n"
GERMAN = CSV.replace(",", ";").replace(".", ",")
TEXTS = {
    "plain": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last newline": CSV.rstrip(),
    "bom": CSV.encode("utf-8-sig"),
    "windows-1252": CSV.encode("cp1252"),
    "utf-16 tabs": CSV.replace(",", "\t").encode("utf-16"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("12345", "12.345"),
    "thousands commas": CSV.replace("12345.678", '"12,345.678"'),
    "sep line": "sep=;\n" + GERMAN,
    "pipes": CSV.replace(",", "|"),
    "title": "Wave 1, spring\n\n" + CSV,
    "padded title": "Wave 1,,,\n,,,\n" + CSV,
    "blank lines": CSV.replace("\n", "\n\n"),
    "trailing empty rows": CSV + ",,,\n,,,\n",
    "empty last column": CSV.replace("\n", ",\n"),
    "padded cells": CSV.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()),
    "missing spelled out": CSV.replace(",,,", ",NA,.,NaN"),
    "other spellings": CSV.replace("011,10,café", "011,10.0,cafe\u0301 ").replace("2,tea", "2,tea "),
    "row names": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CSV.splitlines())),
    "full-width forms": CSV.replace("008,10,tea,-1.5", "008,１０,ｔｅａ,－１．５"),
    "minus nan": CSV.replace(",,,", ",-nan,-nan,-nan"),
    "gzip": gzip.compress(CSV.encode()),
}


def check(source, **options):
    data = load(source, kind="categorical", continuous="score", id="id", **options)
    assert data.schema.categorical == (Variable("rating", ("1", "2", "10")), Variable("drink", ("café", "tea")))
    assert data.codes.tolist() == [[0, 0], [2, 1], [MISSING, MISSING], [1, 1], [2, 0]]
    np.testing.assert_array_equal(data.values[:, 0], [0.001, -1.5, np.nan, 12345.678, 2])
    assert data.ids.to_list() == COLUMNS["id"]
    assert data.codes.flags.c_contiguous
    return data


@pytest.mark.parametrize("form", TEXTS)
def test_text_files(form, write):
    check(write(TEXTS[form]))


def test_mplus_file_with_names(write):
    text = "  007  1 café 0.001\n008\t10 tea -1.5 \n009 * -999 -999.000\n010 2 tea 1.2345678E+04\n011 10 café 2\n\x1a"
    check(write(text, "data.dat"), names="id,rating,drink,score", missing="-999,*")


def test_names_may_be_a_numbered_range(write):
    data = load(write("1 2 3\n2 1 4\n", "data.dat"), kind="categorical", names="y9:y10,w")
    assert [item.name for item in data.schema.items] == ["y9", "y10", "w"]


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"drink": "category", "rating": "category"}),
        lambda columns: pl.DataFrame(columns).cast({"drink": pl.Categorical, "rating": pl.Float32}),
    ],
)
def test_frames(make):
    check(make(COLUMNS))


def test_arrays():
    check(np.array(list(COLUMNS.values()), object).T, names=list(COLUMNS))
    data = load(np.ma.masked_equal([[0, 5], [1, 7], [3, 5]], 3), kind="categorical")
    assert data.schema.items == (Variable("y1", ("0", "1")), Variable("y2", ("5", "7")))


def test_parquet(tmp_path):
    pl.DataFrame(COLUMNS).write_parquet(tmp_path / "data.parquet")
    check(tmp_path / "data.parquet")


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path, refusal):
    path = tmp_path / "data.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write(0, 0, "A survey")
        sheet = book.add_worksheet("Answers")
        sheet.write(0, 0, "Wave 1")
        for j, (name, cells) in enumerate(COLUMNS.items()):
            sheet.write_column(2, j, [name, *cells])
    assert "Sheet 'Answers' is read" in " ".join(check(path).notes)
    check(path, sheet=2)
    check(path, sheet="Answers", decimal=",")
    assert "did you mean 'Answers'" in refusal(path, sheet="Answer")


@pytest.mark.parametrize(("suffix", "writer"), [("sav", "sav"), ("dta", "dta"), ("xpt", "xport")])
def test_statistical_files(suffix, writer, tmp_path):
    getattr(pyreadstat, f"write_{writer}")(pl.DataFrame(COLUMNS), tmp_path / f"data.{suffix}")
    check(tmp_path / f"data.{suffix}")


def test_spss_labels_and_declared_missing_values(tmp_path):
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(
        pd.DataFrame({"q": [2.0, 1, 99, 3, 8, 1], "sex": [1.0, 2, 1, 2, 1, 1], "age": [20.0, 30, 41, 90, 52, 33]}),
        path,
        variable_value_labels={"q": {1: "Never", 2: "Often", 8: "Unsure"}, "sex": {1: "M", 2: "F"}, "age": {90: "90+"}},
        missing_ranges={"q": [99]},
    )
    data = load(path, kind="categorical", covariates="sex,age", missing="unsure")
    assert data.schema.items == (Variable("q", ("Never", "Often", "3")),)
    assert data.codes[:, 0].tolist() == [1, 0, MISSING, 2, MISSING, 0]
    assert data.schema.covariate_terms == ("sex=F", "age")
    assert "The values that the file declares missing are read as missing." in data.notes


def test_another_code_page_can_be_named(write):
    data = load(write("q\nда\nнет\n".encode("cp1251")), kind="categorical", encoding="windows-1251")
    assert data.schema.items[0].categories == ("да", "нет")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "L1", "utf-16-le", "mac_roman", "cp850"])
def test_a_named_encoding_is_pythons_codec(encoding, write):
    check(write(CSV.encode(encoding)), encoding=encoding)


def test_a_byte_order_mark_does_not_outlive_a_named_encoding(write):
    check(write(TEXTS["quoted"].encode("utf-8-sig")), encoding="utf-8")


def test_an_encoding_that_fails_is_named(write, refusal):
    assert "no encoding 'utf-9'" in refusal(write(CSV), encoding="utf-9")
    assert "not text in ascii" in refusal(write(CSV), encoding="ascii")


def test_a_statistical_file_takes_pythons_name_for_its_encoding(tmp_path):
    pyreadstat.write_sav(pl.DataFrame(COLUMNS), tmp_path / "data.sav")
    check(tmp_path / "data.sav", encoding="utf_8_sig")


def test_utf8_is_never_taken_for_windows_1252(write):
    data = load(write("q\n" + "café\n狸底慨栗狸底慨栗狸\n" * 12), kind="categorical")
    assert data.schema.items[0].categories == ("café", "狸底慨栗狸底慨栗狸")


def test_a_frame_of_labels_reads_back_the_same(assert_same):
    ordered = pd.Categorical(["low", "high", None], ["low", "high"])
    source = {
        "n": [10, 2, None],
        "half": [0.5, 1, 1],
        "b": [True, False, True],
        "o": pd.Series(ordered),
        "x": [1.5, None, 2],
    }
    data = load(source, kind="categorical", continuous="x")
    frame = to_frame(data)
    assert frame.rows() == [(10, 0.5, True, "low", 1.5), (2, 1.0, False, "high", None), (None, 1.0, True, None, 2.0)]
    assert_same(load(frame, kind="categorical", continuous="x"), data)


def test_examples():
    assert (datasets.carcinoma().shape, datasets.values().shape) == ((118, 7), (216, 4))
    data = load(datasets.path("holzinger"), kind="continuous", id="id", group="school")
    np.testing.assert_array_equal(data.values, datasets.holzinger()[:, 2:].to_numpy())
