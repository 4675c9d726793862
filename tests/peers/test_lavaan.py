"""The same syntax means the same model as in lavaan. This needs an R with lavaan, on the path or among $RSCRIPTS."""

import json
import subprocess
from pathlib import Path

import pytest

import latentmix as lm
from oracle.table import in_order
from peers.r import rscript_with
from peers.random_models import LEVELS, random_model

SEEDS = range(50)
TESTED = [(0, True), (5, False), (6, True), (10, True), (15, False), (17, False), (23, True)]
"""The seeds whose tests and modification indices are compared too, and whether answers are missing."""
ADDED = "\ny1 ~~ y5\ny3 ~~ y4"


@pytest.fixture(scope="module")
def lavaan(tmp_path_factory):
    """A function from models to lavaan's results for them."""
    rscript = rscript_with("lavaan", "jsonlite")

    def run(models, tests=False):
        folder, tasks = tmp_path_factory.mktemp("lavaan"), []
        for number, model in enumerate(models):
            model.frame.write_csv(folder / f"{number}.csv")
            task = {"file": f"{number}.csv", "structure": model.structure}
            if model.groups:
                equal = ["loadings", "intercepts", "residuals"][: LEVELS.index(model.invariance)]
                task |= {"group": "group", "labels": model.groups, "equal": equal, "partial": model.partial}
            tasks.append(task | {"larger": model.structure + ADDED} if tests else task)
        (folder / "tasks.json").write_text(json.dumps(tasks))
        command = [rscript, Path(__file__).with_name("lavaan.R"), "tasks.json", "results.json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads((folder / "results.json").read_text())

    return run


@pytest.fixture(scope="module")
def likelihoods(lavaan):
    return lavaan(map(random_model, SEEDS))


@pytest.fixture(scope="module")
def tests(lavaan):
    return dict(zip(TESTED, lavaan((random_model(*own) for own in TESTED), tests=True), strict=True))


def fitted(model, added="", **options):
    return lm.cfa(model.frame, model.structure + added, **model.options, **options).best()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_log_likelihood_and_the_count_of_parameters_are_lavaans(seed, likelihoods):
    model, theirs = random_model(seed), likelihoods[seed]
    fit = fitted(model, se="none")
    assert theirs["proper"], model
    assert fit.n_parameters == theirs["n_parameters"], model
    assert fit.loglik == pytest.approx(theirs["loglik"], abs=0.001), model


@pytest.mark.parametrize("own", TESTED, ids=str)
def test_chi_squares_are_lavaans(own, tests):
    model, theirs = random_model(*own), tests[own]
    fit = fitted(model)
    for key in ("chisq", "df", "cfi", "rmsea"):
        assert fit.statistics[key] == pytest.approx(theirs[key], abs=0.001, rel=1e-4), key
    assert fit.chisq_scaled == pytest.approx(theirs["chisq.scaled"], rel=0.001)
    # Both factors are a trace over a count. Parameters that are equal count once here, and each for itself in lavaan.
    trace = theirs["scaling.factor.h0"] * theirs["coefficients"]
    assert fit.scaling_factor * fit.n_parameters == pytest.approx(trace, rel=0.001)
    assert lm.nested_test(fit, fitted(model, ADDED)).chisq_scaled == pytest.approx(theirs["difference"], rel=0.005)


@pytest.mark.parametrize("own", TESTED, ids=str)
def test_modification_indices_are_lavaans(own, tests):
    model = random_model(*own)
    indices = fitted(model).modification_indices.filter(constraint="fixed").to_dicts()
    ours = {(in_order(row["statement"]), row["group"]): row for row in indices}
    # lavaan also lists regressions among items, and statements that would make a covariate random.
    theirs = [row for row in tests[own]["indices"] if row["op"] != "~" and row["rhs"].startswith("y")]
    assert len(theirs) > 10
    for row in theirs:
        group = model.groups[row["group"] - 1] if model.groups else None
        index = ours[in_order(f"{row['lhs']} {row['op']} {row['rhs']}"), group]
        assert index["chisq"] == pytest.approx(row["mi"], rel=0.005, abs=0.005), row
        assert index["expected_change"] == pytest.approx(row["epc"], rel=0.005, abs=0.001), row
