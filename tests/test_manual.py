"""The examples in the manual and in the docstrings run as written."""

import doctest
import hashlib
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import docx
import polars as pl
import pytest

import latentmix as lm
from latentmix.datasets import pupils

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAPER = ROOT / "docs" / "paper.md"
DOCUMENTED = [path for path in sorted(ROOT.glob("python/latentmix/**/*.py")) if ">>>" in path.read_text("utf-8")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run_python(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def run_commands(page, folder):
    for line in "".join(blocks(page, "sh")).splitlines():
        command = [sys.executable, "-m", *shlex.split(line, comments=True)]
        done = subprocess.run(command, cwd=folder, capture_output=True)
        assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page != PAPER], ids=lambda page: page.name
)
def test_python_examples_run(page, tmp_path):
    run_python(page, tmp_path)


def test_the_commands_on_ordinal_items_run_on_the_pages_data(tmp_path):
    run_python(ROOT / "docs" / "ordinal.md", tmp_path)
    run_commands(ROOT / "docs" / "ordinal.md", tmp_path)


def test_the_tutorials_commands_run_and_find_two_classes(tmp_path):
    run_commands(ROOT / "docs" / "tutorial.md", tmp_path)
    assert lm.load(tmp_path / "results" / "fit.json").classes == 2
    assert (tmp_path / "classes.csv").read_text() == (tmp_path / "results" / "rows.csv").read_text()


def test_the_paper_finds_what_was_simulated_and_its_page_shows_what_it_finds(tmp_path):
    run_python(PAPER, tmp_path)
    report, page = tmp_path / "paper", PAPER.read_text("utf-8")
    figures = {path.stem for path in report.glob("figures/*.pdf")}
    assert figures == {"criteria", "profiles", "membership", "covariates", "outcomes"}

    def table(name):
        return pl.read_csv(report / "tables" / f"{name}.csv")

    def covers(rows, truths):
        return all(rows["95% CI (lower)"] < truths) and all(truths < rows["95% CI (upper)"])

    assert table("models")["BIC"].arg_min() == 2 and table("invariance")["Scaled p"][1] > 0.05
    assert table("largest-bivariate-residuals")["Residual"].max() < 4
    assert covers(table("associations-between-items-within-classes"), pl.Series([pupils.ASSOCIATION]).exp())
    # The page puts the classes in the opposite order to the generator's.
    of_age = table("odds-ratios-of-class-against-low-risk").filter(Covariate="Age in years")
    assert covers(of_age, pl.Series(pupils.LOG_ODDS["age - 15"][:0:-1]).exp())
    assert covers(table("well-being-adjusted-means-by-class"), pl.Series(pupils.WELL_BEING[::-1]))

    manuscript = docx.Document(report / "report.docx")
    in_word = {tuple(cell.text.strip() for cell in row.cells) for grid in manuscript.tables for row in grid.rows}
    shown = [
        tuple(map(str.strip, line.split("|")[1:-1])) for line in page.splitlines() if re.match(r"\|.*\d\.\d", line)
    ]
    assert shown and [row for row in shown if row not in in_word] == []
    quoted = " ".join(line.removeprefix("> ") for line in page.splitlines() if line.startswith("> "))
    assert quoted and quoted in (report / "methods.txt").read_text("utf-8")
    record = {text for row in in_word for text in row}
    assert f"SHA-256 {hashlib.sha256((tmp_path / 'pupils.sav').read_bytes()).hexdigest()}" in record
    assert (
        "latentmix.lca('pupils.sav', classes='1-5', vlmr=True, items='alcohol:damage', id='id', group='sex')" in record
    )


@pytest.mark.parametrize("path", DOCUMENTED, ids=lambda path: path.stem)
def test_docstring_examples_give_what_they_show(path):
    module = importlib.import_module(
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(".__init__")
    )
    results = doctest.testmod(module, extraglobs={"datasets": lm.datasets})
    assert results.attempted and not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("design", sorted(ROOT.glob("benches/studies/*.toml")), ids=lambda path: path.stem)
def test_the_validation_designs_are_valid(design):
    from latentmix.study.plan import Plan

    assert Plan.of(lm.Design.of(design), None).cells
