"""A cheap design in each form, its uninterrupted summary, and child processes that end with their test."""

import subprocess
import sys
import tomllib

import pytest

import latentmix as lm

DESIGN = """
reps = 45
seed = 7

[factors]
n = [60, 90]
gap = [0.5, 0.7]

[generator]
model = "lca"
n = "$n"
gap = "$gap"
items = 5
shares = "0.6/0.4"

[analyses.lca]
model = "lca"
classes = "1-2"
starts = 2
"""


@pytest.fixture
def design():
    return tomllib.loads(DESIGN)


@pytest.fixture
def design_file(tmp_path):
    (path := tmp_path / "design.toml").write_text(DESIGN)
    return path


@pytest.fixture(scope="session")
def summary_of():
    return lambda study: study.write_summary().read_bytes()


@pytest.fixture(scope="session")
def uninterrupted(summary_of):
    return summary_of(lm.simulate(tomllib.loads(DESIGN), threads=1))


@pytest.fixture
def start():
    """Starts Python with these arguments."""
    children = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        children.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate()


@pytest.fixture(scope="session")
def means():
    """Runs one generator and one analysis, and gives each metric's value by its name and criterion."""

    def means(generator, analysis, reps=1, **more):
        study = lm.simulate({"generator": generator, "analyses": {"a": analysis}, **more}, reps=reps, threads=1)
        assert study.failures.is_empty(), study.failures["error"].to_list()
        rows = study.summary.select("metric", "criterion", "value").rows()
        return {f"{metric} {criterion or ''}".strip(): value for metric, criterion, value in rows}

    return means
