"""Files as survey tools, R, spreadsheets and statistics packages write them."""

import struct
from datetime import date
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from latentmix.data import load, to_frame

FILES = Path(__file__).with_name("files")


def read(name, **options):
    return load(FILES / name, kind="categorical", **{"items": "Q1:Q3"} | options)


@pytest.mark.parametrize(
    ("name", "rows", "first"),
    [
        ("qualtrics_num.csv", 120, (1, 1, 2)),
        ("qualtrics_text.csv", 120, ("Strongly disagree", "Strongly disagree", "Disagree")),
        ("redcap_labels.csv", 120, ("Strongly disagree", "Strongly disagree", "Disagree")),
        ("r_table.txt", 120, (1, 2, 4)),
        ("r_inch.txt", 100, (1, 2, 2)),
        ("hidden_sheet.xlsx", 120, (1, 1, 2)),
        ("baddate.dta", 200, (2, 2, 1)),
    ],
)
def test_an_export_is_read_with_every_row(name, rows, first):
    frame = to_frame(read(name))
    assert (len(frame), frame.row(0)) == (rows, first)


def test_rs_row_names_are_no_item_and_its_escaped_quotes_are_quotes():
    assert to_frame(read("r_table.txt", items=None)).columns == ["Q1", "Q2", "Q3", "Q4", "Q5"]
    assert read("r_inch.txt", group="height").schema.group.categories == ('6 ft 2"', "170 cm")


def test_rs_row_names_may_stand_before_an_id(write):
    data = load(write('"id" "q"\n"1" 17 1\n"2" 23 2\n"3" 42 1\n', "data.txt"), kind="categorical", id="id")
    assert (data.ids.to_list(), data.codes.tolist()) == (["17", "23", "42"], [[0], [1], [0]])


def test_a_backslash_before_a_closing_quote_is_a_backslash(write):
    data = load(write('q,folder\n1,"C:\\"\n2,"D:\\"\n'), kind="categorical")
    assert data.schema.items[1].categories == ("C:\\", "D:\\")


def test_a_qualtrics_workbook_has_no_import_ids(tmp_path):
    columns = {"ResponseId": ["Response ID", "R_1", "R_2"], "Q1": ["Do you agree?", "1", "2"]}
    pl.DataFrame(columns).write_excel(tmp_path / "data.xlsx")
    assert to_frame(load(tmp_path / "data.xlsx", kind="categorical", items="Q1")).rows() == [(1,), (2,)]


@pytest.mark.parametrize("items", ["Q1:Q5", "complete?", None])
def test_a_repeated_name_is_refused_once_it_is_used(items, refusal):
    assert "2 columns are named 'Complete?'" in refusal(FILES / "redcap_labels.csv", items=items, id="Record ID")


def test_a_hidden_sheet_is_read_only_by_name():
    assert (len(read("hidden_sheet.xlsx", sheet=1)), len(read("hidden_sheet.xlsx", sheet="old"))) == (120, 40)


def test_a_merged_cell_holds_for_every_row_that_it_covers():
    assert read("merged_group.xlsx", group="school").groups.tolist() == [0] * 60 + [1] * 60


def test_a_merged_title_is_a_title_wherever_the_table_starts(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("C4:E4", "Wave 1")
        for number, row in enumerate([["a", "b", "g"], [1, 2], [2, 1], [1, 1, "y"]], 4):
            sheet.write_row(number, 2, row)
        sheet.merge_range("E6:E7", "x")
    data = load(tmp_path / "data.xlsx", kind="categorical", group="g")
    assert to_frame(data).rows() == [(1, 2, "x"), (2, 1, "x"), (1, 1, "y")]


def test_a_merged_cell_of_an_open_document_holds_too(tmp_path):
    def cell(text, rows=1):
        span = f'table:number-rows-spanned="{rows}"'
        return f'<table:table-cell office:value-type="string" {span}><text:p>{text}</text:p></table:table-cell>'

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [cell("g") + cell("q"), cell("A", 2) + cell(1), "<table:covered-table-cell/>" + cell(2), cell("B") + cell(1)]
    body = f'<table:table-row table:number-rows-repeated="3">{margin}</table:table-row>'
    body += "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
    spaces = [f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")]
    with ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            f'<table:table table:name="Answers">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert to_frame(load(tmp_path / "data.ods", kind="categorical", group="g")).rows() == [(1, "A"), (2, "A"), (1, "B")]


def test_a_message_gives_the_sheets_own_row_number(refusal):
    assert "Row 127 looks like a row of totals" in refusal(FILES / "offset_total.xlsx")


def test_the_weight_saved_by_spss_must_be_taken_or_set_aside(refusal):
    assert "saved with 'wt' as its weight" in refusal(FILES / "weighted.sav", items="Q1:Q3")
    assert read("weighted.sav", weights="wt", weight_kind="frequency").weights[:2].tolist() == [1, 3]
    assert read("weighted.sav", weights="none").weights is None


def test_the_saved_weight_is_found_after_long_texts_and_labels(tmp_path, refusal):
    path = tmp_path / "data.sav"
    columns = {"remark": ["x" * 20, "y"], "weighting_a": [1.0, 2.0], "weighting_b": [1.5, 2.0]}
    pyreadstat.write_sav(
        pl.DataFrame(columns), path, column_labels=["A remark.", "A", "B"], missing_ranges={"weighting_a": [9]}
    )
    content = bytearray(path.read_bytes())
    # Twenty characters take three of the file's variable records.
    struct.pack_into("<i", content, 76, 5)
    path.write_bytes(content)
    assert "saved with 'weighting_b' as its weight" in refusal(path)


def test_a_duration_is_its_seconds_even_beyond_a_day():
    data = read("duration.sav", covariates="t")
    assert (data.covariates[0, 0], data.covariates.max()) == (11 * 3600, 39 * 3600)
    assert "The times in 't' are read as seconds." in data.notes


@pytest.mark.parametrize(("suffix", "writer"), [("sav", "sav"), ("dta", "dta"), ("xpt", "xport")])
def test_a_date_is_no_covariate_but_may_label_groups(suffix, writer, tmp_path, refusal):
    path = tmp_path / f"data.{suffix}"
    frame = pl.DataFrame({"q": [1, 2, 2, 1], "day": [date(2024, 3, 1), date(2024, 3, 2)] * 2})
    getattr(pyreadstat, f"write_{writer}")(frame, path)
    assert "'day' holds dates" in refusal(path, covariates="day")
    assert load(path, kind="categorical", group="day").schema.group.categories == ("2024-03-01", "2024-03-02")


def test_an_impossible_date_is_named_once_it_is_used(refusal):
    assert "column 'dob'" in refusal(FILES / "baddate.dta", covariates="dob")


def test_a_code_in_statas_single_precision_is_found_and_can_be_declared(refusal):
    assert "holds 99.9," in refusal(FILES / "stata_float.dta", "continuous")
    values = load(FILES / "stata_float.dta", kind="continuous", missing="99.9").values
    assert np.isnan(values[0, 0])
    assert np.nanmax(values) < 60
