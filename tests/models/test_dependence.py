"""Nominal items that are associated, or that covariates predict, and the advice on what to free."""

import shlex

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import latentmix as lm

ITEMS = [f"u{j}" for j in range(1, 7)]


def survey(rows=3000, association=0.0, direct=0.0, seed=0):
    """Two classes on six binary items. The second item may depend on the first, and the third on x."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    logits = np.where(random.random(rows) < 1 / (1 + np.exp(0.4 - x)), 1.3, -1.3)[:, None] * np.ones(6)
    logits[:, 2] += direct * x
    first = random.random(rows) < 1 / (1 + np.exp(-logits[:, 0]))
    logits[:, 1] += association * (first - 0.5)
    answers = random.random((rows, 6)) < 1 / (1 + np.exp(-logits))
    answers[:, 0] = first
    return pl.DataFrame(answers.astype(int), ITEMS).with_columns(x=x)


def block(fit, name):
    return fit.parameters.filter(pl.col("block") == name)


def options_of(advice):
    """The advice as keyword arguments, without the part that stands for the present structure."""
    words = shlex.split(advice.replace("…; ", ""))
    return {name.removeprefix("--"): value for name, value in zip(words[::2], words[1::2], strict=True)}


def test_in_one_class_a_direct_effect_is_a_multinomial_regression():
    random = np.random.default_rng(1)
    year = random.integers(1990, 2020, 400).astype(float)
    answer = (np.outer(year - 2005, [0, 0.1, -0.05]) + random.gumbel(size=(400, 3))).argmax(axis=1)
    data = {"u1": answer, "u2": random.integers(2, size=400), "year": year}
    fit = lm.lca(data, 1, items="u1,u2", structure="u1 ~ year", se="observed")[1]
    peer = sm.MNLogit(answer, sm.add_constant(year)).fit(disp=0)
    for row, name in enumerate(("category_intercepts", "category_coefficients")):
        assert block(fit, name)["value"].to_list() == pytest.approx(peer.params[row], rel=1e-4)
        assert block(fit, name)["se"].to_list() == pytest.approx(peer.bse[row], rel=1e-3)
    at_mean = block(fit, "item_probabilities").filter(item="u1")["value"]
    assert at_mean.to_list() == pytest.approx(peer.predict([1, year.mean()])[0], abs=1e-5)


def test_a_pair_that_is_associated_in_each_class_is_one_item_with_all_its_patterns():
    data = survey(800, association=2).with_columns(u2=pl.col("u2") + pl.col("u3")).drop("u3", "x")
    pair = lm.lca(data, 2, structure="u1 ~~ u2", vary="covariances")[2]
    joined = lm.lca(data.with_columns(u1=3 * pl.col("u1") + pl.col("u2")).drop("u2"), 2)[2]
    assert (pair.loglik, pair.n_parameters) == (pytest.approx(joined.loglik, abs=1e-4), joined.n_parameters)
    cells = block(joined, "item_probabilities").filter(item="u1", **{"class": 1})["value"].to_numpy().reshape(2, 3)
    ratios = np.log(cells[1, 1:] * cells[0, 0] / (cells[0, 1:] * cells[1, 0]))
    assert block(pair, "associations").filter(**{"class": 1})["value"].to_list() == pytest.approx(ratios, abs=0.01)
    margin = block(pair, "item_probabilities").filter(item="u2", **{"class": 1})["value"]
    assert margin.to_list() == pytest.approx(cells.sum(axis=0), abs=1e-3)


def test_a_sample_from_a_fit_recovers_it():
    options = {"items": ITEMS, "covariates": "x", "structure": "u1 ~~ u2; u3 ~ x", "starts": 2}
    fit = lm.lca(survey(association=1.5, direct=0.8), 2, **options)[2]
    again = lm.lca(fit.sample(20_000, seed=1), 2, **options)[2]
    for name in ("associations", "category_coefficients", "category_intercepts"):
        assert (abs(block(again, name)["value"] - block(fit, name)["value"]) < 4 * block(again, name)["se"]).all()
    assert again.diagnostics.bivariate_residuals["residual"].max() < 10


def test_answers_that_never_occur_together_have_an_infinite_association_and_finite_probabilities():
    data = survey(600).with_columns(u2=pl.col("u1") * pl.col("u2"))
    fit = lm.lca(data, 2, items=ITEMS, structure="u1 ~~ u2")[2]
    assert [flag.kind for flag in fit.flags] == ["boundary"]
    assert set(block(fit, "associations")["note"]) == {"infinite"}
    assert block(fit, "item_probabilities")["se"].is_between(0.005, 0.1).all()
    assert fit.modification_indices["chisq"].max() < 15


@pytest.mark.parametrize(("truth", "statement"), [({"association": 1}, "u1 ~~ u2"), ({"direct": 0.4}, "u3 ~ x")])
def test_the_largest_modification_index_names_what_is_missing_and_foretells_its_gain(truth, statement):
    data, options = survey(**truth), {"items": ITEMS, "covariates": "x", "starts": 4}
    smaller = lm.lca(data, 2, **options)[2]
    index = smaller.modification_indices.row(0, named=True)
    assert index["statement"] == statement
    larger = lm.lca(data, 2, **options, **options_of(index["free_with"]))[2]
    assert index["chisq"] == pytest.approx(2 * (larger.loglik - smaller.loglik), rel=0.2)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["nominal", "continuous", "ordinal", "count", "factor"])
def test_the_statement_beside_a_large_residual_frees_it(kind, sign):
    random = np.random.default_rng(2)
    level = random.choice([-1.0, 1.0], (1200, 1)) if kind != "factor" else random.normal(size=(1200, 1))
    z = level + random.normal(size=(1200, 1)) * np.array([0, 1, 0, sign, 0, 0]) * (1.2 if kind == "factor" else 0.8)
    noisy = z + 0.7 * random.logistic(size=z.shape)
    answers = {"nominal": noisy > 0, "continuous": noisy, "count": random.poisson(np.exp(0.5 * z + 0.5))}
    data = pl.DataFrame(answers.get(kind, np.digitize(noisy, [-1, 0, 1])) * 1, ITEMS)
    options = {"classes": 2, "starts": 4, "se": "none"} | ({"count": "all"} if kind == "count" else {})
    structure = "f =~ u1:u6; " if kind == "factor" else ""
    model = {"nominal": lm.lca, "factor": lm.fmm}.get(kind, lm.lpa)
    if kind == "factor":
        options |= {"classes": 1, "starts": None}
    before = model(data, structure=structure or None, **options).best()
    worst = before.diagnostics.bivariate_residuals.row(0, named=True)
    assert (worst["item"], worst["with"]) == ("u2", "u4")
    advice = options_of(worst["free_with"])
    after = model(data, **options | advice | {"structure": structure + advice["structure"]}).best()
    assert after.n_parameters == before.n_parameters + 1
    assert (
        after.diagnostics.bivariate_residuals.filter(item="u2", **{"with": "u4"})["residual"][0] < 4 < worst["residual"]
    )


def test_too_many_associations_for_the_items_are_flagged():
    fit = lm.lca(survey(500), 2, items="u1:u3", structure="u1 ~~ u2")[2]
    assert fit.has("underidentified")


@pytest.mark.parametrize(
    ("structure", "message"),
    [
        ("u1 ~ 1", "it must be ordinal"),
        ("u1 ~~ y", "it must be ordinal"),
        ("f =~ u1 + u2 + y", "it must be ordinal"),
        ("wide ~ a*x", "takes no label"),
        ("u1 ~ a*x; y ~ a*x", "another kind of parameter"),
        ("u1:u6 ~~ wide + wider", "more than 4096 patterns"),
    ],
)
def test_what_a_nominal_item_cannot_do_is_refused(structure, message):
    rows = np.arange(300)
    data = survey(300).with_columns(y=np.sin(rows), wide=rows % 9, wider=rows % 10)
    with pytest.raises(lm.ModelError, match=message):
        lm.lca(data, 2, items=[*ITEMS, "wide", "wider", "y"], continuous="y", structure=structure)


def test_a_table_with_an_association_of_an_item_that_has_probabilities_is_refused():
    fit = lm.lca(survey(300), 2, items=ITEMS, structure="u1 ~~ u2", starts=1)[2]
    plain = fit.values.to_plain()
    next(row for row in plain["rows"] if row["block"] == "associations")["item"] = 4
    with pytest.raises(lm.ModelError, match="mixes probabilities with log odds"):
        fit.from_table(plain, fit.schema)
