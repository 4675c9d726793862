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


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_tutorials_commands_run_and_find_two_classes(tmp_path):
    for line in "".join(blocks(ROOT / "docs" / "tutorial.md", "sh")).splitlines():
        subprocess.run([sys.executable, "-m", *shlex.split(line)], cwd=tmp_path, check=True, capture_output=True)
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
