"""The tables of a fit in the user's words, and the Word file that holds them."""

import io
import json
from xml.etree import ElementTree

import docx
import numpy as np
import polars as pl
import pytest

import latentmix as lm
from latentmix.report import presenter, word, write_report
from latentmix.report.document import Table

QUICK = {"starts": 4, "threads": 1}


def tables(result):
    return {block.title: block for block in presenter.describe(result, details=True) if isinstance(block, Table)}


def cells(grid):
    return [[cell.text for cell in row.cells] for row in grid.rows]


@pytest.fixture(scope="module")
def grouped():
    data = lm.datasets.values().with_columns(half=pl.int_range(216) % 2)
    return lambda **options: lm.lca(data, 2, group="half", **QUICK, **options)[2]


@pytest.mark.parametrize(("plotted", "category"), [(None, "2"), ("1", "1")])
def test_a_binary_item_has_the_one_row_that_is_plotted(carcinoma, plotted, category):
    fit = carcinoma[2].relabel(plotted=plotted) if plotted else carcinoma[2]
    expected = fit.parameters.filter(pl.col("class") == 2, category=category)["value"]
    rows = tables(fit)["Item probabilities"].rows
    assert [row[:2] for row in rows] == [[item, category] for item in "ABCDEFG"]
    np.testing.assert_allclose([float(row[3].split()[0]) for row in rows], expected, atol=5e-4)
    np.testing.assert_allclose(fit.plot().axes[0].lines[1].get_ydata()[:7], expected)


def test_yes_is_shown_even_where_it_is_coded_first(carcinoma):
    rows = tables(carcinoma[2].relabel(categories={"A": ["Yes", "No"]}))["Item probabilities"].rows
    assert [row[1] for row in rows[:2]] == ["Yes", "2"]


def test_an_item_of_three_categories_keeps_them_all(answers):
    assert len(tables(lm.lca(answers(["a", "b"], categories=3), 1)[1])["Item probabilities"].rows) == 6


def test_items_with_the_same_label_keep_rows_of_their_own(carcinoma):
    rows = tables(carcinoma[2].relabel(items={"A": "Rater", "B": "Rater", "C": "Chief"}))["Item probabilities"].rows
    assert [row[0] for row in rows[:4]] == ["Rater [A]", "Rater [B]", "Chief", "D"]


def test_what_groups_share_is_shown_once(grouped, legend):
    fit = grouped()
    assert list(tables(fit)["Item probabilities"].header) == ["Item", "Category", "Class 1", "Class 2"]
    assert [row[0] for row in tables(fit)["Class sizes by group"].rows] == ["0", "1", "All groups"]
    assert len(fit.plot().axes) == 1 and len(legend(fit.plot())) == 2


def test_what_groups_do_not_share_is_shown_for_each(grouped):
    fit = grouped(partial="B")
    places = [(row[0], row[2]) for row in tables(fit)["Item probabilities"].rows]
    assert places == [("A", "All"), ("B", "half = 0"), ("B", "half = 1"), ("C", "All"), ("D", "All")]
    last = fit.parameters.filter(pl.col("class") == 2, group="1", category="2")["value"]
    np.testing.assert_allclose(fit.plot().axes[1].lines[1].get_ydata()[:4], last)
    assert tables(grouped(invariance="configural"))["Item probabilities"].runs[1:] == [("half = 0", 2), ("half = 1", 2)]


def test_scores_show_the_item_means_where_intercepts_hold_the_differences():
    pupils = lm.datasets.holzinger()
    fit = lm.fmm(pupils, "t =~ x4:x6", 2, variant="FMM-3", se="none", **QUICK)[2]
    of_means, of_scores = fit.plot("scores").axes
    gap = of_means.lines[1].get_ydata() - of_means.lines[0].get_ydata()
    spreads = pupils.select("x4", "x5", "x6").to_numpy().std(axis=0)
    np.testing.assert_allclose(gap, (fit.item_means[1] - fit.item_means[0]) / spreads, rtol=0.02)
    assert "net of the intercepts" in of_scores.get_ylabel()


@pytest.mark.filterwarnings("error")
def test_names_and_labels_reach_every_file_as_text(carcinoma, tmp_path):
    fit = carcinoma[2].relabel(classes=["=Sick & <b>", "Well"], items={"A": "Dr $A$ \u202e"}, categories={2: "yes_"})
    page = write_report(fit, tmp_path, title="Slides\x00", diagnostics=True).read_text("utf-8")
    assert "Class 1" not in page and "<b>" not in page and "\u202e" not in page
    assert pl.read_csv(tmp_path / "tables/item-probabilities.csv").columns[2] == "'=Sick & <b>"
    assert r"Dr \$A\$ ? & yes\_" in (tmp_path / "tables/item-probabilities.tex").read_text("utf-8")
    drawn = {text.text for text in ElementTree.parse(tmp_path / "figures/profiles.svg").iterfind(".//{*}text")}
    assert {"=Sick & <b> (50%)", "Dr $A$ \ufffd", "Probability of “yes_”"} <= drawn

    manuscript = docx.Document(tmp_path / "report.docx")
    header, first, *_ = cells(manuscript.tables[1])
    assert (header[2:], first[:2]) == (["=Sick & <b>", "Well"], ["Dr $A$ \ufffd", "yes_"])
    assert len(manuscript.inline_shapes) == 2
    texts = [paragraph.text for paragraph in manuscript.paragraphs]
    assert set((tmp_path / "methods.txt").read_text("utf-8").strip().split("\n\n")) < set(texts)
    assert any(text.startswith("Note. In brackets: robust standard errors.") for text in texts)


def test_word_splits_a_table_that_no_page_holds_and_keeps_every_number():
    header = ["Item", *(f"Class {k}" for k in range(70))]
    table = Table("Wide", header, [["a", *(f"-0.{k:03} (0.100)" for k in range(70))]], spans=["", *["Girls"] * 70])
    grids = [cells(grid) for grid in docx.Document(io.BytesIO(word.document("T", [table]))).tables]
    assert all(len(spans) < 12 and spans[1:] == ["Girls"] * (len(spans) - 1) for spans, _, _ in grids)
    assert [cell for _, _, row in grids for cell in row[1:]] == [f"−0.{k:03} (0.100)" for k in range(70)]


def test_word_says_where_it_cuts_a_long_table_short(monkeypatch):
    monkeypatch.setattr(word, "MAX_CELLS", 10)
    manuscript = docx.Document(io.BytesIO(word.document("T", [Table("Long", ["a", "b"], [["x", "1"]] * 8)])))
    assert len(manuscript.tables[0].rows) == 6 and "first 5 of 8 rows" in manuscript.paragraphs[-1].text


@pytest.mark.parametrize("given", [[], "fit.json", [lm.datasets.values()]])
def test_a_report_of_what_is_no_result_is_refused(given, tmp_path):
    with pytest.raises(lm.ModelError, match=r"nothing to report|written of results"):
        write_report(given, tmp_path)


def test_log_odds_of_items_follow_the_plotted_category():
    data = lm.datasets.carcinoma().with_columns(x=pl.int_range(118) % 3)
    fit = lm.lca(data, 1, items="A:C", structure="A ~~ B; C ~ x", **QUICK)[1]
    turned = fit.relabel(plotted={"A": "1", "C": "1"})
    for block, title, before, after in (
        ("associations", "Associations between items within classes", "2, 2", "2, 1"),
        ("category_coefficients", "Effects of covariates on categorical items", "2 vs. 1", "1 vs. 2"),
    ):
        (row,) = fit.parameters.filter(block=block).to_dicts()
        for shown, category, sign in ((fit, before, 1), (turned, after, -1)):
            (*labels, _, p, ratio, interval), *_ = tables(shown)[title].rows
            expected = [np.exp(sign * row["value"]), *sorted(np.exp(sign * row[end]) for end in ("lower", "upper"))]
            assert category in labels and float(p.lstrip("<")) == pytest.approx(row["p"], abs=1e-3)
            assert [float(ratio), *json.loads(interval)] == pytest.approx(expected, abs=1e-3)
