"""Naming classes on the command line, while fitting and afterwards."""

import json
import sys

import polars as pl
import pyreadstat
import pytest
from typer.testing import CliRunner

import latentmix as lm
from latentmix.cli.app import app
from latentmix.models.provenance import command_text

MODEL = ["--items", "u1:u6", "--starts", "4", "--classes", "1-3"]
NAMING = [
    *("--class-order", "3,1,2", "--class-names", 'Rare,"Low, calm",High', "--reference-class", "High"),
    *("--label", "u2=Worries = often", "--category-labels", "u2:u3: 0=Never,1=Often", "--plotted", "u2: Never"),
    *("--covariates", "sex", "--reference-levels", "sex=Girl"),
]


@pytest.fixture
def run(monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["latentmix", *map(str, arguments)])
        return CliRunner().invoke(app, sys.argv[1:], catch_exceptions=False).stdout

    return run


@pytest.fixture(params=["sav", "dta"])
def file(answers, tmp_path, request):
    path = tmp_path / f"pupils.{request.param}"
    getattr(pyreadstat, f"write_{request.param}")(
        answers.with_columns(sex=pl.int_range(600) % 2 + 1).cast(pl.Float64),
        str(path),
        column_labels={"u1": "Sleeps badly", "sex": "Sex of pupil"},
        variable_value_labels={"u1": {0: "No", 1: "Yes"}, "sex": {1: "Boy", 2: "Girl"}},
    )
    return path


def test_names_given_afterwards_equal_those_given_with_the_fit(run, file, tmp_path):
    at_once = json.loads(run("fit", "lca", file, *MODEL, "--select", "3", "--three-step", *NAMING, "--json"))
    lm.lca(file, 3, items="u1:u6", starts=4)[3].save(saved := tmp_path / "fit.json")
    afterwards = json.loads(run("update", saved, file, *NAMING, "--json"))
    for result in (at_once, afterwards):
        fit = result["fits"][-1]
        assert (fit["class_names"], fit["reference_class"]) == (["Rare", "Low, calm", "High"], 3)
        labels = {(row["item_label"], row["category"]) for row in fit["parameters"]}
        assert {("Sleeps badly", "Yes"), ("Worries = often", "Never"), ("u3", "Often"), ("u4", "1")} <= labels
        assert "sex=Boy" in {row["with"] for row in result["three_step"][0]["parameters"]}
        assert tmp_path.name not in json.dumps(result)
    assert afterwards["fits"][0]["class_proportions"] == pytest.approx(
        at_once["fits"][2]["class_proportions"], abs=1e-4
    )
    first, second = afterwards["provenance"]["commands"]
    assert first.startswith("latentmix.lca(") and second.startswith(f"latentmix update fit.json {file.name} --class")


@pytest.mark.parametrize("option", ["--label", "--category-labels", "--reference-levels"])
def test_a_slip_is_found_before_the_file_is_read(run, option):
    with pytest.raises(lm.ModelError, match=f"write {option} as in"):
        run("fit", "lca", "absent.csv", option, "u1")


def test_the_third_steps_options_reach_it_or_are_refused(run):
    data = lm.datasets.path("holzinger")
    command = ["fit", "lpa", data, "--items", "x1:x6", "--classes", "2", "--starts", "4", "--json"]
    fit = lm.lpa(data, 2, items="x1:x6", starts=4, group="school", covariates="x8", distal="x9")[2]
    flags = {"--no-adjust": {"adjust": False}, "--by-group": {"by_group": True}}
    for flag, options in (flags | {"--first-step-known": {"first_step_known": True}}).items():
        (found,) = json.loads(run(*command, "--group", "school", "--covariates", "x8", "--distal", "x9", flag))[
            "three_step"
        ]
        assert found["parameters"] == fit.three_step(**options)[0].rows != fit.three_step()[0].rows
    for idle in (["--first-step-known"], ["--distal", "x9", "--no-adjust"], ["--reference-class", "2"]):
        with pytest.raises(lm.ModelError, match="does not apply"):
            run(*command, *idle)


def test_a_command_keeps_no_full_path():
    arguments = ["fit", "lca", r"C:\Users\ann\a b.csv", "--out=/home/ann/results", "--structure", "models/m.txt"]
    assert command_text(arguments) == "latentmix fit lca 'a b.csv' --out=results --structure models/m.txt"
    assert command_text(["--group-structure", "girls: /home/ann/m.txt"]).endswith("'girls: m.txt'")


@pytest.mark.parametrize("threads", [["--threads", "3"], ["--threads=3"]])
def test_the_recorded_command_lacks_the_threads(threads):
    assert command_text(["fit", "lca", "a.csv", *threads, "--seed", "3"]) == "latentmix fit lca a.csv --seed 3"
