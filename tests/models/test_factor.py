"""EFA, CFA, factor mixtures and latent profiles."""

import contextlib

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentmix as lm

TWO = "f1 =~ y1 + y2 + y3 + y4; f2 =~ y5 + y6 + y7 + y8"
ABILITIES = "visual =~ x1 + x2 + x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9"
UNITS = np.array([0.001, -1, 100_000, -0.03, 7, 1000, -250, 1])
ORDER = [5, 2, 7, 0, 3, 6, 1, 4]

MODELS = {
    "efa": lambda data: lm.efa(data, 2),
    "cfa": lambda data: lm.cfa(data, TWO),
    "fmm": lambda data: lm.fmm(data, TWO, 2),
    "loadings": lambda data: lm.fmm(data, TWO, 2, vary="loadings,residuals"),
    "intercepts": lambda data: lm.fmm(data, TWO, 2, vary="intercepts,factor-cov"),
    "lpa": lambda data: lm.lpa(data, 2, variances="varying", covariances="varying"),
    "explore": lambda data: [lm.explore(data, factors="1-3", classes="1-3").best()],
}


@pytest.mark.parametrize("name", MODELS)
def test_results_do_not_depend_on_origin_units_order_or_keying(name, scores, with_gaps):
    data = with_gaps(scores, 0.05)
    changed = data.select((pl.col(f"y{j + 1}") + 1000 * j) * UNITS[j] for j in ORDER)
    (plain,), (other,) = MODELS[name](data), MODELS[name](changed)
    jacobian = data.count().to_numpy()[0] @ np.log(np.abs(UNITS))
    assert other.loglik + jacobian == pytest.approx(plain.loglik, abs=1e-3)
    assert other.prediction.posterior == pytest.approx(plain.prediction.posterior, abs=2e-3)
    if plain.structure:
        assert other.structure.alike(plain.structure)


@pytest.mark.parametrize(
    ("invariance", "chisq", "df"),
    [("configural", 115.851, 48), ("metric", 124.044, 54), ("strong", 164.103, 60), ("strict", 181.511, 69)],
)
def test_holzinger_has_its_known_invariance_tests(invariance, chisq, df):
    fit = lm.cfa(lm.datasets.holzinger(), ABILITIES, group="school", invariance=invariance).best()
    assert (fit.statistics["chisq"], fit.statistics["df"]) == pytest.approx((chisq, df), abs=1e-3)
    assert set(fit.parameters["group"]) == {"Pasteur", "Grant-White"}


def test_groups_with_their_own_structures_are_separate_models():
    data, single = lm.datasets.holzinger(), "g =~ " + " + ".join(f"x{j}" for j in range(1, 10))
    both = lm.cfa(data, ABILITIES, group="school", structures={"pasteur": single}).best()
    parts = [
        lm.cfa(data.filter(school=school), own).best()
        for school, own in (("Pasteur", single), ("Grant-White", ABILITIES))
    ]
    assert (both.loglik, both.n_parameters) == pytest.approx(
        (sum(p.loglik for p in parts), sum(p.n_parameters for p in parts))
    )
    assert set(both.parameters.filter(group="Pasteur")["factor"].drop_nulls()) == {"g"}
    assert both.posterior.columns[4:] == ["score_visual", "score_textual", "score_speed", "score_g"]


def test_a_one_class_mixture_is_the_cfa(scores):
    assert lm.fmm(scores, TWO, 1, vary="loadings")[1].parameters.equals(lm.cfa(scores, TWO).best().parameters)


def test_factor_scores_are_the_regression_ones(scores):
    fit = lm.cfa(scores, TWO).best()
    rows = fit.parameters.partition_by("block", as_dict=True)
    values = {block: own["value"].to_numpy() for (block,), own in rows.items()}
    loadings = values["loadings"][:, None] * np.repeat(np.eye(2), 4, axis=0)
    psi = np.diag(values["factor_variances"]) + values["factor_covariances"] * (1 - np.eye(2))
    implied = loadings @ psi @ loadings.T + np.diag(values["residual_variances"])
    expected = (scores.to_numpy() - values["intercepts"]) @ np.linalg.solve(implied, loadings @ psi)
    assert fit.prediction.factor_scores == pytest.approx(expected)


def test_with_zero_intercepts_the_zero_class_may_be_the_smaller(generate):
    data = generate(model="fmm", n=2000, shares=[0.8, 0.2], means=[4.0, 0.0]).drop("true_class")
    fit = lm.fmm(data, {"f": data.columns}, 2, zero_intercepts=True)[2]
    assert fit.item_means == pytest.approx(np.array([[3.2] * 5, [0] * 5]), abs=0.1)
    assert fit.parameters.filter(block="factor_means")["note"].to_list() == [None, "fixed"]


@pytest.mark.parametrize("rotation", ["geomin", "oblimin", "varimax", "promax", "independent-cluster"])
def test_every_rotation_finds_the_structure_and_keeps_the_fit(rotation):
    data = lm.datasets.holzinger()
    rotated, unrotated = (lm.efa(data, 3, items="x1:x9", rotation=name)[3] for name in (rotation, "none"))
    assert rotated.structure.alike(lm.Structure.of(ABILITIES))
    assert rotated.prediction.loglik == pytest.approx(unrotated.prediction.loglik)
    correlations = rotated.parameters.filter(block="factor_correlations")["value"].abs()
    assert correlations.max() < 1e-9 if rotation == "varimax" else correlations.min() > 0.1


def test_the_independent_cluster_rotation_survives_high_correlations(generate):
    data = generate(model="fmm", n=3000, classes=1, factors=4, correlation=0.95, residual_variances=0.05).drop(
        "true_class"
    )
    found = lm.efa(data, 4, rotation="independent-cluster")[4].structure
    assert [len(items) for _, items in found.factors] == [5] * 4 and found.items == tuple(data.columns)


def test_a_heywood_case_is_flagged_and_gets_no_error():
    # No one factor gives these correlations: the first loading would be √(0.64 / 0.5).
    data = np.random.default_rng(0).multivariate_normal([0] * 3, [[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]], 500)
    for fit in (lm.efa(data, 1)[1], lm.cfa(data, "f =~ y1 + y2 + y3").best()):
        assert "Heywood" in fit.flags[0].message and "'y1'" in fit.flags[0].message
    assert fit.parameters.filter(block="residual_variances")["note"].to_list() == ["boundary", None, None]


def test_a_class_on_tied_answers_never_wins():
    random = np.random.default_rng(0)
    data = random.normal(3, 0.8, (400, 3)).round(1)
    data[:40, 0] = 3.0
    fits = lm.lpa(data, "1-3", variances="varying", se="none")
    assert "degenerate" in fits[2].starts["status"] or "degenerate" in fits[3].starts["status"]
    assert fits.best().parameters.filter(block="variances")["value"].min() > 0.005


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_class_on_a_seldom_answered_item_is_not_degenerate(seed):
    random = np.random.default_rng(seed)
    wide = random.random(4000) < 0.5
    data = random.normal(size=(4000, 4)) + 5 * wide[:, None]
    data[:, 0] = random.normal(size=4000) * np.where(wide, 1, 0.04)
    data[random.random(4000) > 0.04, 0] = np.nan
    fit = lm.lpa(data, "1-2", variances="varying", se="none").best()
    assert fit.classes == 2
    assert fit.parameters.filter(block="variances")["value"].min() == pytest.approx(0.04**2, rel=0.5)


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ("a =~ y1 + y2", "not identified"),
        ("a =~ y1 + y2 + y3 + y4 + y5 + y6; b =~ y4 + y5 + y6", "not identified"),
        ("a =~ y1 + y2 + y2", "twice|not identified"),
        ("a =~ y1 + y2 + y3; g =~ a + y4", "not identified"),
        ("", "at least one factor"),
    ],
)
def test_a_bad_structure_is_refused_with_the_reason(scores, structure, message):
    with pytest.raises(lm.ModelError, match=message):
        lm.cfa(scores, structure)


def test_structures_may_span_lines_and_quote_names():
    text = "# first\n f1 =~ a +\n b + `c + d`  # comment\n f2 =~ e + f; f1 =~ g"
    structure = lm.Structure.of(text)
    assert (
        structure
        == lm.Structure.of({"f1": ["a", "b", "c + d", "g"], "f2": ["e", "f"]})
        == lm.Structure.of(str(structure))
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from(["f", "g", "y1", "Y2", "y3", "y4", " ", "+", "=~", ";", "\n", "`", "#", "*", "~", ":", ","])
    ).map("".join)
)
def test_any_structure_text_fits_or_gets_a_clear_error(scores, text):
    with contextlib.suppress(lm.ModelError, lm.DataError):
        assert lm.cfa(scores, "f =~ y1 + y2 + " + text).best().converged


def test_a_group_too_small_for_its_variances_is_degenerate(scores):
    (fit,) = lm.cfa(scores.with_columns(group=pl.int_range(pl.len()) < 2), TWO, group="group")
    assert fit.has("degenerate")


def test_numbers_of_factors_may_be_an_iterator(scores):
    assert [fit.factors for fit in lm.efa(scores, iter([2, 1])).fits] == [1, 2]
