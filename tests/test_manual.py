"""The examples in the manual and in the docstrings run as written."""

import doctest
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import latentmix as lm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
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


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path):
    run_python(page, tmp_path)


def test_the_commands_on_ordinal_items_run_on_the_pages_data(tmp_path):
    run_python(ROOT / "docs" / "ordinal.md", tmp_path)
    run_commands(ROOT / "docs" / "ordinal.md", tmp_path)


def test_the_tutorials_commands_run_and_find_two_classes(tmp_path):
    run_commands(ROOT / "docs" / "tutorial.md", tmp_path)
    assert lm.load(tmp_path / "results" / "fit.json").classes == 2
    assert (tmp_path / "classes.csv").read_text() == (tmp_path / "results" / "rows.csv").read_text()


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
