"""Errors and tests under a survey design are those of R's survey package and of lavaan, on untidy data."""

import json
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import latentmix as lm
from peers.r import rscript_with

ONE = "f =~ y1 + y2 + y3 + y4 + y5"
DESIGNS = {
    "whole": {"weights": "w", "cluster": "school", "strata": "region"},
    "strata": {"weights": "w", "strata": "region"},
    "clusters": {"cluster": "pupils_school"},
}


@pytest.fixture(scope="module")
def untidy():
    """Unsorted schools of unequal sizes, whose names repeat in each region. One region has a single school, one school
    gave no answers, and some answers, sexes and covariates are missing."""
    random, rows = np.random.default_rng(5), 1100
    school = random.choice(41, rows, p=random.dirichlet(np.full(41, 4.0)))
    factor = 0.6 * random.normal(size=41)[school] + random.normal(size=rows)
    x = 0.3 * factor + random.normal(size=41)[school] + random.normal(size=rows)
    answers = 0.8 * factor[:, None] + 0.3 * random.normal(size=(41, 7))[school] + random.standard_t(6, (rows, 7))
    answers[:, 1] += 0.2 * answers[:, 0]
    answers[:, 5:] = answers[:, 5:] > 0.3
    answers[(random.random(answers.shape) < 0.08) | (school == 3)[:, None]] = np.nan
    columns = dict(zip(["y1", "y2", "y3", "y4", "y5", "u1", "u2"], answers.T, strict=True))
    columns |= {
        "region": np.array(["north", "south", "east", "west", "isles"])[school // 10],
        "school": [f"school {number % 10}" for number in school],
        "pupils_school": school,
        "pair": np.argsort(np.argsort(school)) // 2,
        "sector": np.array(["public", "private"])[school % 2],
        "sex": random.choice(["f", "m", None], rows, p=[0.48, 0.48, 0.04]).tolist(),
        "x": np.where((random.random(rows) < 0.1) | (school == 17), np.nan, x),
        "w": 100 * random.lognormal(0.2 * factor, 0.5),
    }
    return pl.DataFrame(columns).fill_nan(None)


@pytest.fixture(scope="module")
def classes(untidy):
    """Of the rows with every answer, which share their errors of assignment."""
    complete = untidy.with_columns(pl.col("w") * pl.all_horizontal(pl.col("^y.$").is_not_null()))
    return lm.lpa(complete, 2, items="y1:y5", distal="x", starts=4, **DESIGNS["whole"])[2]


@pytest.fixture(scope="module")
def theirs(untidy, classes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    posterior = classes.posterior
    untidy.with_columns(p1=posterior[:, -2], p2=posterior[:, -1]).write_csv(folder / "data.csv")
    script = Path(__file__).with_name("survey.R")
    command = [rscript_with("survey", "lavaan", "jsonlite"), script, "data.csv", "results.json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "results.json").read_text())


def assert_agree(rows, theirs):
    assert rows["value"].to_list() == pytest.approx(np.atleast_1d(theirs["value"]), rel=1e-4)
    assert rows["se"].to_list() == pytest.approx(np.atleast_1d(theirs["se"]), rel=1e-4)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_share_has_the_error_and_the_degrees_of_freedom_of_svymean(name, untidy, theirs):
    fit = lm.lca(untidy, 1, items="u1,u2", **DESIGNS[name])[1]
    assert_agree(fit.parameters.filter(item="u1", category="1"), theirs[name]["share"])
    assert fit.design["df"] == (None if name == "strata" else theirs[name]["df"])


@pytest.mark.parametrize("name", DESIGNS)
def test_groups_that_cut_across_clusters_have_the_errors_of_svyby(name, untidy, theirs):
    fit = lm.lpa(untidy, 1, items="y1,y2", group="sex", invariance="configural", **DESIGNS[name])[1]
    assert_agree(fit.parameters.filter(block="means", item="y1"), theirs[name]["by_sex"])


@pytest.mark.parametrize("name", DESIGNS)
def test_a_regression_has_the_errors_of_svyglm(name, untidy, theirs):
    table = lm.lpa(untidy, 1, items="y1,y2", structure="y1 ~ x", **DESIGNS[name])[1].parameters.filter(item="y1")
    assert_agree(
        pl.concat([table.filter(block="intercepts"), table.filter(block="item_coefficients")]), theirs[name]["slope"]
    )


def test_bch_has_the_errors_of_svyratio(classes, theirs):
    assert_agree(classes.three_step("bch", first_step_known=True)[0].parameters.filter(block="means"), theirs["bch"])


def test_a_likelihood_ratio_has_the_design_effects_of_regtermtest(untidy, theirs):
    """The second item has no predictors, so it leaves the first one's regression as it is."""
    has_all = pl.col("u1").is_not_null() & pl.col("x").is_not_null()
    data = untidy.with_columns(pl.col("w") * has_all, public=(pl.col("sector") == "public").cast(int))
    options = {"items": "u1,u2", **DESIGNS["whole"]}
    test = lm.nested_test(lm.lca(data, 1, **options)[1], lm.lca(data, 1, structure="u1 ~ x + public", **options)[1])
    effects = np.array(theirs["ratio"]["effects"])
    assert test.rao_scott["f"] == pytest.approx(theirs["ratio"]["chisq"] / effects.sum(), rel=5e-3)
    assert test.rao_scott["df"] == pytest.approx(effects.sum() ** 2 / (effects**2).sum(), rel=5e-3)


@pytest.fixture(scope="module")
def answered(untidy):
    return untidy.filter(pl.any_horizontal(pl.col("^y.$").is_not_null()))


FACTOR_DESIGNS = {
    "plain": {"cluster": "pupils_school"},
    "weighted": {"cluster": "pupils_school", "weights": "w"},
    "pairs": {"cluster": "pair"},
}


@pytest.mark.parametrize("name", FACTOR_DESIGNS)
def test_a_factor_model_has_lavaans_errors_and_scaled_chi_square(name, answered, theirs):
    fit, expected = lm.cfa(answered, ONE, **FACTOR_DESIGNS[name]).best(), theirs[name]
    for block in ("loadings", "intercepts"):
        errors = fit.parameters.filter(block=block)["se"].drop_nulls().to_list()
        assert errors == pytest.approx(expected[block], rel=2e-3)
    assert fit.statistics["chisq_scaled"] == pytest.approx(expected["chisq.scaled"], rel=2e-3)
    assert fit.statistics["rmsea"] == pytest.approx(expected["rmsea.scaled"], rel=2e-3)


def test_the_p_value_and_cfi_are_lavaans_unless_its_baseline_has_a_factor_near_zero(answered, theirs):
    pairs, schools = (lm.cfa(answered, ONE, **FACTOR_DESIGNS[name]).best().statistics for name in ("pairs", "plain"))
    assert pairs["chisq_p"] == pytest.approx(theirs["pairs"]["pvalue.scaled"], rel=0.02)
    assert pairs["cfi"] == pytest.approx(theirs["pairs"]["cfi.scaled"], abs=1e-4)
    assert theirs["plain"]["baseline.chisq.scaling.factor"] < 0.5
    assert abs(schools["cfi"] - pairs["cfi"]) < abs(theirs["plain"]["cfi.scaled"] - pairs["cfi"])


def test_nested_tests_are_lavaans(answered, theirs):
    fits = [lm.cfa(answered, ONE + added, cluster="pupils_school").best() for added in ("", "; y1 ~~ y2; y3 ~~ y4")]
    assert lm.nested_test(*fits).chisq_scaled == pytest.approx(theirs["difference"], rel=2e-3)
    # lavaan's factor for a finite number of clusters counts each group's 20, and ours the design's 40.
    ladder, factor = lm.invariance(answered, ONE, group="sector", cluster="pupils_school"), (20 / 19) / (40 / 39)
    assert ladder["strong"].statistics["diff_chisq_scaled"] == pytest.approx(theirs["strong"] * factor, rel=2e-3)
