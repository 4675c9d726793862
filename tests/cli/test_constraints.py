"""The commands and options for constraints, groups and growth, as a user runs them."""

import json
import subprocess
import sys

import pytest

import latentmix as lm

PUPILS = str(lm.datasets.path("holzinger"))
TWO = "visual =~ x1:x3; textual =~ x4:x6"
CFA = ["fit", "cfa", PUPILS, "--structure"]


def run(*arguments, cwd=None):
    command = [sys.executable, "-m", "latentmix", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["variants", PUPILS, "--structure", "f =~ x4:x6", "--classes", "2", "--no-se"], ["FMM-4", "cfa", "Selected"]),
        (["invariance", PUPILS, "--structure", TWO, "--group", "school"], ["strict", "Scaled Δχ²", "rejects"]),
        (["fit", "fmm", PUPILS, "--structure", TWO, "--variant", "FMM-2", "--classes", "2"], ["FMM-2 with 2 factors"]),
        (
            ["fit", "lpa", PUPILS, "--items", "x4:x6", "--classes", "2", "--group", "school", "--partial", "x4 ~ 1"],
            ["strong invariance but for x4 ~ 1", "Pasteur", "Class 2"],
        ),
    ],
)
def test_a_command_shows_its_tables(arguments, shown):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    assert [text for text in shown if text not in done.stdout] == []


def test_modification_indices_are_in_the_terminal_the_json_and_the_report(tmp_path):
    (tmp_path / "model.txt").write_text(TWO.replace("; ", "\n"))
    options = ["--group", "school", "--invariance", "strong", "--modification-indices", "--out", "results"]
    done = run(*CFA, "model.txt", *options, cwd=tmp_path)
    result = json.loads((tmp_path / "results" / "result.json").read_text("utf-8"))
    assert '--partial "x3 ~ 1"' in [row["free_with"] for row in result["modification_indices"]]
    assert '--partial "x3 ~ 1"' in done.stdout and result["fits"][0]["chisq_scaled"] > 0
    assert "Modification indices" in (tmp_path / "results" / "report.html").read_text("utf-8")


def test_a_growth_model_writes_its_trajectories_and_classifies_new_data(tmp_path):
    options = ["--items", "x4:x6", "--times", "0,1,3", "--random", "intercept", "--classes", "2", "--out", tmp_path]
    assert "Growth model with" in run("fit", "growth", PUPILS, *options).stdout
    assert (tmp_path / "figures" / "trajectories.svg").exists()
    assert run("predict", tmp_path / "fit.json", PUPILS).stdout == (tmp_path / "rows.csv").read_text()


def test_saved_fits_are_tested_against_each_other(tmp_path):
    for name, structure in {"a": TWO, "b": TWO + "; x2 ~~ x3", "c": "f =~ x1:x4"}.items():
        lm.cfa(PUPILS, structure).best().save(tmp_path / f"{name}.json")
    result = json.loads(run("test", "a.json", "b.json", "--json", cwd=tmp_path).stdout)
    assert result["df"] == 1 and result["chisq_scaled"] > 0
    assert "for you to make sure" in run("test", "b.json", "a.json", cwd=tmp_path).stdout
    for other, said in (("c.json", "different items"), ("d.json", "Cannot read d.json")):
        done = run("test", "a.json", other, cwd=tmp_path)
        assert done.returncode == 1 and said in done.stderr and len(done.stderr.splitlines()) == 1


def test_a_mistake_in_the_syntax_is_marked_beneath_its_line():
    done = run(*CFA, "f =~ x1 + + x2")
    cause, line, mark = done.stderr.splitlines()
    assert done.returncode == 1 and cause.startswith("Error: ") and line[mark.index("^") :] == "+ x2"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([*CFA, TWO, "--partial", "x3 ~ 1"], "--partial"),
        ([*CFA, "models/two.lav"], "Cannot read the structure"),
        (["fit", "lpa", PUPILS, "--items", "x1:x3", "--invariance", "metric"], "--group"),
        (["fit", "growth", PUPILS, "--items", "x1:x4", "--times", "0,1"], "2 times for 4 items"),
    ],
)
def test_a_bad_option_gives_one_line_and_no_traceback(arguments, said):
    done = run(*arguments)
    last = done.stderr.splitlines()[-1]
    assert done.returncode == 1 and last.startswith("Error: ") and said in last and "Traceback" not in done.stderr
