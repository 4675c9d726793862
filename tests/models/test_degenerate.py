"""Which solutions are degenerate, whatever the scale; and what stands in when every better one is."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

ONE = "f =~ y1 + y2 + y3 + y4"


def two_classes(distance, rows=400, seed=0):
    random = np.random.default_rng(seed)
    second = np.arange(rows)[:, None] % 10 < 3
    return 0.8 * (random.normal(size=(rows, 1)) + distance * second) + 0.6 * random.normal(size=(rows, 4))


@pytest.mark.parametrize("distance", [250, 1e5])
@pytest.mark.parametrize(
    "fit",
    [
        lambda y: lm.lpa(y, "1-2"),
        lambda y: lm.lpa(y, "1-2", variances="varying", covariances="varying"),
        lambda y: lm.fmm(y, ONE, "1-2"),
        lambda y: lm.fmm(y, ONE, "1-2", vary="factor-cov,residuals,intercepts"),
    ],
)
def test_far_classes_are_found_with_the_errors_of_known_ones(fit, distance):
    best = fit(two_classes(distance)).best()
    assert best.class_proportions == pytest.approx([0.7, 0.3]) and not best.flags
    share = best.parameters.filter(block="class_proportions")["se"][0]
    assert share == pytest.approx((0.7 * 0.3 / 400) ** 0.5, rel=0.01)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-12), (0, 1e12), (1e8, 1)])
def test_the_errors_of_a_narrow_class_are_right_in_any_units(offset, unit):
    y = two_classes(1e5)
    rows = lm.lpa((y + offset) * unit, 2, variances="varying")[2].parameters.filter(pl.col("class") == 2)
    own = y[y[:, 0] > 1000]
    assert rows.filter(block="means")["se"].to_numpy() == pytest.approx(unit * own.std(axis=0) / 120**0.5, rel=0.01)


def test_a_small_tight_class_that_stands_apart_is_admissible():
    random = np.random.default_rng(0)
    spending = np.vstack([random.normal(2000, 600, (985, 3)), random.normal(20, 5, (15, 3))])
    assert lm.lpa(spending, "1-2", variances="varying").best().class_proportions == pytest.approx([0.985, 0.015])


@pytest.mark.parametrize("covariances", ["zero", "equal", "varying"])
def test_rows_that_lie_close_by_chance_make_no_class(covariances):
    for seed in range(4):
        y = np.random.default_rng(seed).normal(size=(150, 3))
        assert lm.lpa(y, "1-2", variances="varying", covariances=covariances).best().classes == 1


@pytest.mark.parametrize("starts", [None, 2])
def test_where_every_better_solution_collapses_the_smaller_model_stands_in_doubled(starts):
    sides = np.arange(200) % 2 * 10
    fits = lm.lpa(
        np.column_stack([sides, np.random.default_rng(0).normal(sides)]), "1-2", continuous="all", starts=starts
    )
    assert fits[2].loglik == fits[1].loglik and fits[2].class_proportions == [0.5, 0.5] and fits[2].entropy == 0
    assert "'y1' collapsed" in fits[2].flags[0].message and "doubled" in fits[2].flags[0].message
    assert fits.best().classes == 1 and "No standard errors" in fits[2].to_dict()["notes"][0]


def test_starts_that_were_set_aside_are_counted():
    y = two_classes(3)
    y[0, 0] = 5000
    fit = lm.lpa(y, 2, variances="varying")[2]
    count = (fit.starts["status"] == "degenerate").sum()
    assert not fit.has("degenerate") and fit.statistics["set_aside"] == count > 0
    assert f"{count} of {len(fit.starts)} starts were set aside" in str(fit)


@pytest.mark.parametrize(
    "fit", [lambda y: lm.cfa(y, ONE), lambda y: lm.efa(y, 1), lambda y: lm.lpa(y, 1, covariances="equal")]
)
def test_an_item_that_copies_another_leaves_no_maximum(fit):
    y = two_classes(0)
    y[:, 3] = 2 * y[:, 0] + 1
    with pytest.raises(lm.EstimationError, match="is a linear function of other items"):
        fit(y).best()


def test_a_class_with_no_factor_variance_is_a_boundary_and_may_win():
    random = np.random.default_rng(3)
    trait = np.where(np.arange(600) < 300, 0, random.normal(4, 1, 600))
    noise = random.normal(size=(600, 4))
    # The first class's items are made slightly opposed, so that its factor variance cannot be above zero.
    noise[:300] -= 0.2 * noise[:300].mean(axis=1, keepdims=True)
    best = lm.fmm(trait[:, None] + 0.6 * noise, ONE, "1-2", vary="factor-cov").best()
    assert best.classes == 2 and [flag.kind for flag in best.flags] == ["boundary"] and best.converged
    assert best.parameters.filter(block="factor_variances")["note"].drop_nulls().to_list() == ["boundary"]


def test_a_fit_does_not_depend_on_the_range_that_it_was_asked_in():
    y = two_classes(2, 150)
    alone, in_range = (lm.lpa(y, classes, se="none")[3].alike(commands=()) for classes in (3, "1-4"))
    assert alone.to_bytes() == in_range.to_bytes()


@pytest.mark.parametrize(("items", "classes", "identified"), [(3, 2, True), (4, 3, False), (5, 5, True)])
def test_identification_is_judged_by_rank(items, classes, identified):
    answers = np.random.default_rng(0).integers(0, 2, (300, items))
    assert lm.lca(answers, classes, starts=1)[classes].has("underidentified") != identified


def test_identification_allows_for_covariates_and_for_items_never_asked_together():
    random = np.random.default_rng(0)
    answers = pl.DataFrame(random.integers(0, 2, (300, 4))).with_columns(x=random.normal(size=300))
    assert not lm.lca(answers, 3, covariates="x", starts=1)[3].has("underidentified")

    booklets = random.integers(0, 2, (300, 3)).astype(float)
    booklets[np.arange(300), np.arange(300) % 3] = np.nan
    assert "only 6 of its 7 parameters" in str(lm.lca(booklets, 2, starts=1)[2].flags)

    y = two_classes(0)
    y[:200, 0], y[200:, 1] = np.nan, np.nan
    assert "both item 'y1' and item 'y2'" in str(lm.lpa(y, 1, covariances="equal")[1].flags)
    factor = lm.cfa(y, ONE)[1]
    assert not factor.flags and "chisq" not in factor.statistics
    assert lm.cfa(y[:, :3], "f =~ y1 + y2 + y3")[1].has("underidentified")
