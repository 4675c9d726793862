"""The command line, as a user runs it."""

import json
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

import latentmix as lm
from latentmix.cli.app import app

COMMAND = [sys.executable, "-m", "latentmix"]
CARCINOMA, HOLZINGER = (str(lm.datasets.path(name)) for name in ("carcinoma", "holzinger"))


def run(*arguments, cwd=None):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, encoding="utf-8")


def test_json_is_one_object_with_the_documented_keys():
    done = run("fit", "lca", CARCINOMA, "--classes", "1-4", "--json")
    result = json.loads(done.stdout)
    assert (result["n"], result["selected"], [fit["classes"] for fit in result["fits"]]) == (
        118,
        {"classes": 3},
        [1, 2, 3, 4],
    )
    assert result["fit_seconds"] > 0 and "Read 118 rows" in done.stderr
    fit = result["fits"][2]
    assert (round(fit["loglik"], 3), fit["n_parameters"], fit["converged"]) == (-293.705, 23, True)
    assert fit["parameters"][0] == lm.lca(CARCINOMA, 3)[3].parameters.row(0, named=True)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (
            ["fit", "lca", CARCINOMA, "--classes", "2-3", "--vlmr", "--diagnostics"],
            ["VLMR p", "Selected: LCA with 3", "Pearson"],
        ),
        (["fit", "gom", CARCINOMA, "--classes", "2"], ["χ²tr", "α₀ =", "Profile 2"]),
        (
            [
                "fit",
                "lpa",
                HOLZINGER,
                "--items",
                "x1:x3",
                "--classes",
                "2",
                "--distal",
                "x4",
                "--covariates",
                "school",
                "--three-step",
            ],
            ["Third step: x4", "school: Pasteur vs. Grant-White"],
        ),
        (["fit", "efa", HOLZINGER, "--items", "x1:x9"], ["RMSEA", "f3 =~ x7 + x8 + x9"]),
        (
            [
                "fit",
                "cfa",
                HOLZINGER,
                "--structure",
                "f =~ x4 + x5 + x6",
                "--group",
                "school",
                "--group-structure",
                "Pasteur: g =~ x6 + x5 + x4",
            ],
            ["Grant-White", "g =~ x6"],
        ),
        (["fit", "fmm", HOLZINGER, "--structure", "f =~ x4 + x5 + x6", "--classes", "2"], ["Factor means", "Class 2"]),
        (
            ["explore", HOLZINGER, "--items", "x1:x6", "--procedure", "1", "--classes", "1-2"],
            ["Step 2", "because its BIC"],
        ),
        (["compare", CARCINOMA, "--classes", "2", "--draws", "19"], ["BLRT p", "partial membership"]),
    ],
)
def test_piped_output_is_plain_and_complete(arguments, shown):
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    assert [text for text in shown if text not in done.stdout] == []
    assert "\x1b" not in done.stdout + done.stderr and "…" not in done.stdout


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, [], "data.csv"),
        ("", [], "empty"),
        ("a,b\n0,1\n1,0\n", ["--items", "a,c"], "'c'"),
        ("a,b\n0,1\n1,1\n", [], "'b'"),
        ("a,b\n0,\n1,\n", [], "'b'"),
        ("a,b\n" + "".join(f"{i % 2},{i * 37 % 101 / 7}\n" for i in range(90)), [], "continuous"),
        ("a,b\n0,1\n1,0\n0,0\n", ["--classes", "5"], "5 classes are more than the 3 rows"),
        ("a,b,w\n0,1,1\n1,0,-2\n0,0,1\n", ["--weights", "w"], "negative"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_exit(tmp_path, content, arguments, message):
    if content is not None:
        (tmp_path / "data.csv").write_text(content)
    done = run("fit", "lca", "data.csv", *arguments, cwd=tmp_path)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("Read ")]
    assert (done.returncode, done.stdout, len(errors)) == (1, "", 1)
    assert errors[0].startswith("Error: ") and message in errors[0]


def test_names_and_labels_stay_text_in_the_terminal(tmp_path, answers):
    answers.rename({"u1": "[bold red]x[/]", "u2": "a\x1b[2Jb"}).write_csv(tmp_path / "data.csv")
    shown = run("fit", "lca", tmp_path / "data.csv", "--classes", "2").stdout
    assert "[bold red]x[/]" in shown and "\x1b" not in shown


def test_a_saved_fit_scores_new_data_as_it_scored_its_own(tmp_path):
    assert run("fit", "lca", CARCINOMA, "--classes", "3", "--out", tmp_path / "out").returncode == 0
    predicted = run("predict", tmp_path / "out" / "fit.json", CARCINOMA).stdout
    assert predicted == (tmp_path / "out" / "rows.csv").read_text()
    assert pl.read_csv(predicted.encode())["class"].value_counts(sort=True)["count"].to_list() == [51, 44, 23]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal to send")
def test_ctrl_c_stops_a_fit_that_would_take_hours(tmp_path):
    pl.DataFrame(np.random.default_rng(0).integers(0, 2, (20_000, 30))).write_csv(tmp_path / "data.csv")
    arguments = ["fit", "lca", tmp_path / "data.csv", "--classes", "40", "--starts", "100000"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr.readline().startswith("Read 20,000 rows")
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


def test_every_command_has_an_example():
    def helps(command):
        yield command.help
        for inner in getattr(command, "commands", {}).values():
            yield from helps(inner)

    texts = list(helps(get_command(app)))
    assert len(texts) > 14 and all("Example: latentmix" in text for text in texts)


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "polars", "pydantic"}),
        (["fit", "lca", CARCINOMA], {"matplotlib", "scipy", "jinja2", "pandas", "polars"}),
    ],
)
def test_nothing_heavy_is_imported_until_it_is_used(arguments, unused):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "latentmix", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & unused


def test_results_are_written_though_the_reader_closes_the_pipe(tmp_path):
    arguments = ["fit", "lca", CARCINOMA, "--classes", "2", "--out", tmp_path / "out"]
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
    assert (tmp_path / "out" / "fit.json").exists()
