"""Figures show the estimates, suit any size of model, and leave Matplotlib's global state alone."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import latentmix as lm

QUICK = {"starts": 2, "threads": 1}


def drawn(line):
    return line.get_ydata()[~np.isnan(line.get_ydata())]


def test_profiles_show_each_class_with_its_intervals(carcinoma, legend):
    figure, rows = carcinoma[3].plot(), carcinoma[3].parameters.filter(block="item_probabilities", category="2")
    (axes,) = figure.axes
    assert legend(figure) == ["Class 1 (44%)", "Class 2 (37%)", "Class 3 (18%)"]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == list("ABCDEFG")
    for k, (line, bars) in enumerate(zip(axes.lines, axes.collections, strict=True), 1):
        own = rows.filter(pl.col("class") == k)
        np.testing.assert_allclose(drawn(line), own["value"])
        ends = [segment[:, 1] for segment in bars.get_segments()]
        np.testing.assert_allclose(ends, own.select("lower", "upper").drop_nulls())
    assert len({line.get_marker() for line in axes.lines}) == 3


def test_a_range_of_fits_plots_its_criteria_and_rings_the_choice(carcinoma, legend):
    figure = carcinoma.plot()
    _, bic, ring, _ = figure.axes[0].lines
    assert legend(figure) == ["AIC", "BIC", "SABIC"]
    np.testing.assert_allclose(drawn(bic), carcinoma.table["bic"])
    assert list(ring.get_ydata()) == [carcinoma[3].bic]


def test_a_search_plots_each_step_and_offers_the_winner():
    found = lm.explore(lm.datasets.holzinger(), items="x1:x6", procedure="1", factors="1-2", classes="1-2", **QUICK)
    assert [axes.get_xlabel() for axes in found.plot().axes] == ["Factors", "Classes"]
    assert found.plot("loadings").axes[-1].get_ylabel() == "Standardised loading"


def test_mixed_items_get_panels_of_their_own_and_unlike_scales_are_standardised(answers):
    noise = np.random.default_rng(1).normal(size=(2, 300))
    data = answers(["a", "b"], categories=4).with_columns(age=40 + 9 * noise[0], income=3e4 + 5e3 * noise[1])
    fit = lm.lca(data, 2, continuous="age,income", **QUICK)[2]
    assert [axes.get_ylabel() for axes in fit.plot().axes] == ["Probability", "Probability", "Standardised mean"]
    first = fit.parameters.filter(pl.col("class") == 1, item="a")["value"]
    np.testing.assert_allclose([bar.get_width() for bar in fit.plot("categories").axes[0].patches[::2]], first)


def test_many_classes_get_a_panel_each_with_every_item(answers):
    fit = lm.lca(answers([f"q{j}" for j in range(200)], classes=12, rows=400), 12, se="none", **QUICK)[12]
    assert [len(drawn(axes.lines[0])) for axes in fit.plot().axes] == [200] * 12


def test_too_many_items_are_cut_to_those_that_differ_most_and_the_figure_says_so(answers):
    fit = lm.lca(answers([f"q{j}" for j in range(300)]), 2, se="none", **QUICK)[2]
    assert fit.plot().axes[0].get_title("left") == "The 240 of 300 items that differ most"


def test_the_heat_map_prints_the_loadings():
    fit = lm.efa(lm.datasets.holzinger(), 3, items="x1:x9", **QUICK)[3]
    printed = [float(text.get_text().replace("−", "-")) for text in fit.plot().axes[0].texts]
    np.testing.assert_allclose(printed, fit.standardized_loadings().ravel(), atol=0.005)


def test_groups_with_different_structures_are_drawn_side_by_side():
    structures = {"Pasteur": "g =~ x1 + x2 + x3 + x4 + x5 + x6", "Grant-White": "v =~ x1 + x2 + x3; t =~ x4 + x5 + x6"}
    fit = lm.cfa(lm.datasets.holzinger(), group="school", structures=structures, **QUICK).best()
    factors = [[tick.get_text() for tick in axes.get_xticklabels()] for axes in fit.plot().axes[:2]]
    assert factors == [["v", "t"], ["g"]]
    assert fit.plot("scores").axes[1].get_xlabel() == "Group"


def test_scores_mark_the_median_of_each_class(mixture):
    medians = mixture.posterior.group_by("class").agg(pl.col("score_visual").quantile(0.5, "lower")).sort("class")
    np.testing.assert_allclose([line.get_ydata()[0] for line in mixture.plot("scores").axes[0].lines], medians[:, 1])


def test_memberships_follow_the_weights():
    counted = lm.datasets.values().group_by(pl.all()).len("count")
    fit = lm.gom(counted, 2, weights="count", **QUICK)[2]
    first, last = (band.get_data().values for band in fit.plot("membership").axes[0].patches)
    assert first.mean() == pytest.approx(np.average(fit.posterior["membership_1"], weights=counted["count"]), abs=2e-3)
    np.testing.assert_allclose(last, 1)


def test_a_loaded_fit_offers_only_what_needs_no_data(mixture, tmp_path):
    mixture.save(tmp_path / "fit.json")
    loaded = lm.load(tmp_path / "fit.json")
    np.testing.assert_allclose(drawn(loaded.plot().axes[0].lines[0]), mixture.item_means[0])
    with pytest.raises(lm.ModelError, match=r"no plot 'scores'; choose from profiles, loadings\.$"):
        loaded.plot("scores")


def test_a_notebook_gets_a_picture_and_tables_with_scoped_styles(carcinoma):
    assert carcinoma.plot()._repr_png_()[0].startswith(b"\x89PNG")
    style, _, body = carcinoma._repr_html_().partition("<style>")[2].partition("</style>")
    assert all(rule.startswith(".latentmix ") for rule in style.strip().splitlines())
    assert "<td>−293.70</td>" in body.partition('class="chosen')[2].partition("</tr>")[0]


def test_printing_imports_nothing_heavy_and_plotting_leaves_global_state_alone(tmp_path):
    code = """
import sys
from latentmix.report import comparison, estimates, export, terminal, write_report
assert not {"matplotlib", "jinja2", "polars", "scipy", "pydantic"} & set(sys.modules)
import matplotlib, latentmix as lm
before = dict(dict.items(matplotlib.rcParams))
write_report(lm.lca(lm.datasets.values(), 1), ".")
assert "matplotlib.pyplot" not in sys.modules and dict(dict.items(matplotlib.rcParams)) == before
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
