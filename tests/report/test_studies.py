"""Reports of studies: the presets beside their papers, and any other design."""

import json
import tomllib

import polars as pl
import pytest
from typer.testing import CliRunner

import latentmix as lm
from latentmix.cli.app import app
from latentmix.report import presenter, write_report
from latentmix.report.document import Table
from latentmix.study.design import preset_text

SLICE = {"items": 5, "n": 200, "gap": 0.3, "ratio": ["0.5/0.5", "0.25/0.25/0.25/0.25"]}


def preset(name):
    return tomllib.loads(preset_text(name))


def run(design, **options):
    return lm.simulate(design, **{"reps": 2, "threads": 1} | options)


def tables(study):
    """Each table's rows by its title, with each cell under its column's whole name."""
    return {
        block.title: [dict(zip(block.full_header, row, strict=True)) for row in block.rows]
        for block in presenter.describe(study, details=True)
        if isinstance(block, Table)
    }


@pytest.fixture(scope="module")
def finch():
    return run("gom-vs-lca", where=SLICE)


@pytest.fixture(scope="module")
def su_chen():
    return run("fmm-procedures", where={"situation": ["A1", "C1"]})


@pytest.fixture
def design():
    generator = {"model": "lca", "items": 6, "n": "$n", "shares": "0.5/0.5", "gap": 0.5}
    return {"factors": {"n": [100, 200]}, "generator": generator, "analyses": {"lca": {"model": "lca", "starts": 2}}}


def test_finchs_numbers_and_the_bayes_limit_stand_beside_ours(finch):
    row = tables(finch)["Accuracy, 2 groups, GoM data (Finch's Table 1)"][0]
    cell = finch.summary.filter(generator="gom", ratio="0.5/0.5", analysis="lca")
    assert (row["level"], row["paper: GoM"], row["paper: LCA"]) == ("200", "0.94", "0.85")
    for column, metric in (("ours: LCA", "accuracy"), ("ours: Bayes limit", "bayes_accuracy")):
        assert row[column] == "{value:.3f} ({mcse:.3f})".format(**cell.filter(metric=metric).row(0, named=True))
    assert "means over all 504 cells, and these over 4" in repr(finch)


def test_only_cells_that_are_not_identified_are_marked():
    study = run("gom-vs-lca", where=SLICE | {"items": [5, 10]}, analyses="lca", reps=1)
    found = tables(study)
    lca, gom = found["Accuracy, 4 groups, LCA data"], found["Accuracy, 4 groups, GoM data"]
    assert [row["LCA"].lstrip("0123456789.") for row in lca] == ["‡", "‡", "‡", "†", ""]
    assert all(row["LCA"].endswith("†") for row in gom)
    assert "†" not in str([rows for title, rows in found.items() if "2 groups" in title])


def test_finchs_anovas_are_by_number_of_groups_and_corrected_as_one_family(finch):
    anovas = {title: rows for title, rows in tables(finch).items() if title.startswith("ANOVA")}
    tests = sum(bool(row["p"]) for rows in anovas.values() for row in rows)
    assert {title.rpartition(", ")[2] for title in anovas} == {"2 groups", "4 groups"}
    alone = finch.anova("classes_retained", where={"ratio": "0.25/0.25/0.25/0.25"})["p"].drop_nulls()
    shown = [row["adjusted p"] for row in anovas["ANOVA: Groups retained, 4 groups"] if row["p"]]
    assert [float(p.lstrip("<")) for p in shown] == pytest.approx((alone * tests).clip(0, 1).to_list(), abs=1e-3)


def test_the_report_command_redraws_finchs_eight_figures(finch, legend):
    done = CliRunner().invoke(app, ["report", str(finch.folder), "--json"])
    assert json.loads(done.stdout)["missing"] == 0
    assert sorted(path.name for path in finch.folder.glob("figures/*.svg")) == [f"figure-{k}.svg" for k in range(1, 9)]
    assert "Grade of Membership Model Under" in (finch.folder / "report.html").read_text("utf-8")
    assert legend(finch.plot("figure-2")) == ["GoM", "LCA", "Bayes limit"]


@pytest.mark.parametrize("edit", [{"alpha0": 1.0}, {"ladder": "permuted"}])
def test_an_edited_generator_loses_the_papers_numbers(edit):
    design = preset("gom-vs-lca")
    design["generator"] |= edit
    text = repr(run(design, where=SLICE, analyses="lca", reps=1))
    assert "differ from the paper's" in text
    assert "Finch's Table" not in text
    assert ("†" in text) == ("ladder" not in edit)


def test_su_and_chens_numbers_stand_beside_ours(su_chen, legend):
    found = tables(su_chen)
    assert [row["P1: paper"] for row in found["Model selection accuracy, in percent (Su and Chen's Table 2)"]] == [
        "100 → 98",
        "100 → 99",
    ]
    row = found["Recovery and classification with 2 classes (Su and Chen's Table 4)"][0]
    ours = su_chen.select("ca", analysis="procedure1", criterion="bic", where="situation=C1")["value"].item()
    assert (row["CA: ours"], row["CA: paper"], row["η: paper"]) == (f"{ours:.2f}", "0.92", "-0.01 (0.12)")
    assert "Intercepts are held at zero" in repr(su_chen)
    assert legend(su_chen.plot("figure-6")) == ["AIC", "BIC", "SABIC", "paper"]


def test_only_an_edited_situation_loses_the_papers_numbers():
    design = preset("fmm-procedures")
    design["factors"]["situation"]["C1"]["means"] = [5.0, 0.0]
    study = run(design, where={"situation": ["A1", "C1"]}, analyses="procedure3,joint", reps=1)
    rows = tables(study)["Model selection accuracy, in percent (Su and Chen's Table 2)"]
    assert [row["P3: paper"] for row in rows] == ["98", ""]
    assert study.plot("selection").axes[0].get_title("left") == "joint"


def test_any_design_gets_tables_figures_and_anovas_of_its_own_metrics(design):
    study = run(design | {"name": "<i>mine</i>", "metrics": [lambda fit, replication: {"rows": fit.n}]})
    found = tables(study)
    assert [row["lca"] for row in found["rows"]] == ["100 (0)", "200 (0)"]
    assert found["ANOVA: rows"][0]["η²"] == "1.000"
    assert list(study.plot("rows").axes[0].lines[0].get_ydata()[:2]) == [100, 200]
    assert "&lt;i&gt;mine" in study._repr_html_()


def test_a_design_without_factors_has_a_page(design, tmp_path):
    design["generator"]["n"], design["factors"] = 100, {}
    assert "no ANOVA" in write_report(run(design), tmp_path).read_text("utf-8")
    assert pl.read_csv(tmp_path / "tables/accuracy.csv").columns[:2] == ["cell", "lca"]


def test_missing_replications_and_failures_are_reported(design):
    def broken(replication):
        raise lm.EstimationError("It never works.")

    design["analyses"]["broken"] = broken
    found = tables(run(design, shard="1/2"))
    assert [(row["n"], row["n missing"]) for row in found["Unfinished cells"]] == [("200", "2")]
    assert "It never works." in found["Failed analyses, which the other metrics leave out"][0]["error"]


def test_a_study_without_results_says_so(design):
    study = run(design, shard="3/3")
    assert "Missing: 4 replications in 2 cells" in repr(study)
    with pytest.raises(lm.ModelError, match="nothing to plot"):
        study.plot()
