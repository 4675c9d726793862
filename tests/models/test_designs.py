"""Clusters and strata reach every error, test and criterion, or the test is withheld with its reason."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

ONE = "f =~ y1 + y2 + y3 + y4 + y5"
COPIES = 4


def in_schools(random, schools, pupils):
    """One factor. Schools differ on it and on each item, and their two sectors do not differ."""
    school = np.arange(schools * pupils) % schools
    factor = 0.4 * random.normal(size=(schools, 1))[school] + random.normal(size=(len(school), 1))
    answers = factor + 0.35 * random.normal(size=(schools, 5))[school] + random.normal(size=(len(school), 5))
    return pl.DataFrame(answers, schema=[f"y{j}" for j in range(1, 6)]).with_columns(school=school, sector=school % 2)


def copied(frame, copies=COPIES):
    """Each person several times, as a cluster. That is no more information than each person once."""
    return pl.concat([frame.with_row_index("person")] * copies)


@pytest.fixture(scope="module")
def people(answers):
    return answers.head(300)


@pytest.fixture(scope="module")
def ratings(generate):
    return generate(model="ordinal", n=200, factors=1, items_per_factor=4, categories=3, shares=[1.0]).drop(
        "true_class"
    )


MODELS = {
    "lca": ("answers", lambda data, **design: lm.lca(data, 2, **design)),
    "gom": ("answers", lambda data, **design: lm.gom(data, 2, starts=2, **design)),
    "lpa": ("scores", lambda data, **design: lm.lpa(data, 2, items="y1:y4", starts=4, **design)),
    "fmm": ("scores", lambda data, **design: lm.fmm(data, "f =~ y1:y4", 2, starts=4, **design)),
    "growth": ("scores", lambda data, **design: lm.growth(data, 1, items="y1:y4", **design)),
    "ordinal": ("ratings", lambda data, **design: lm.cfa(data, "f =~ y1:y4", ordinal="all", **design)),
}


@pytest.mark.parametrize("model", MODELS)
def test_copies_of_a_person_leave_every_models_errors_and_criteria_as_they_were(model, request):
    name, fit = MODELS[model]
    data = request.getfixturevalue(name).head(200)
    once, often = fit(data).fits[0], fit(copied(data), cluster="person").fits[0]
    finite = 200 / 199
    assert once.parameters["se"].count() > 5
    assert often.parameters["se"].fill_null(0).to_numpy() == pytest.approx(
        once.parameters["se"].fill_null(0).to_numpy() * np.sqrt(finite), rel=0.02, abs=1e-4
    )
    assert often.design["effect"] == pytest.approx(COPIES * finite)
    assert often.statistics["design_bic"] == pytest.approx(
        -2 * once.loglik / finite + once.n_parameters * np.log(200 / finite), abs=0.02
    )


def test_selection_does_not_take_copies_for_evidence(people):
    data = copied(people, 12)
    assert lm.lca(data.drop("person"), "1-3").best().classes == 3
    fits = lm.lca(data, "1-3", cluster="person")
    assert fits.best().classes == 2 and "design-adjusted BIC" in fits.choose().reason


def test_every_model_of_the_same_rows_has_the_same_design_effect():
    data = in_schools(np.random.default_rng(0), 30, 20)
    design = {"items": "y1:y5", "cluster": "school"}
    fits = [*lm.lpa(data, "1-2", starts=4, **design), *lm.efa(data, 1, **design), *lm.cfa(data, ONE, **design)]
    assert len({fit.statistics["design_effect"] for fit in fits}) == 1 and fits[0].design["effect"] > 1.3


def test_the_search_for_a_structure_has_the_effective_sample_size():
    data = copied(in_schools(np.random.default_rng(0), 150, 1).drop("school", "sector"), 20)
    options = {"factors": "1-2", "classes": "1-2", "starts": 4}
    found = lm.explore(data, cluster="person", **options)
    assert (found.best().factors, found.best().classes) == (1, 1)
    once = lm.explore(data.head(150).drop("person"), **options)
    assert found.retention.chance == pytest.approx(once.retention.chance, abs=0.08)
    assert found.steps[0].choice.fit.n == pytest.approx(149)


def test_the_bootstrap_draws_whole_clusters(people):
    robust, drawn = (lm.lca(copied(people), 2, cluster="person", se=se)[2] for se in ("robust", "bootstrap"))
    assert (drawn.parameters["se"] / robust.parameters["se"]).mean() == pytest.approx(1, abs=0.12)


def test_the_bootstrap_is_withheld_where_the_clusters_are_too_few_for_its_intervals():
    fit = lm.cfa(in_schools(np.random.default_rng(0), 10, 30), ONE, cluster="school", se="bootstrap").best()
    assert "se" not in fit.parameters.columns and "more clusters than strata" in fit.to_dict()["notes"][0]


def test_misfit_does_not_blow_up_the_scaled_chi_square():
    """One factor is fitted to two, which leaves Yuan and Bentler's factor near zero in some samples."""
    random, factors = np.random.default_rng(0), []
    for _ in range(30):
        first, second = in_schools(random, 12, 40), in_schools(random, 12, 40)
        data = first.with_columns(second.select(y4="y1", y5="y2", y6="y3"))
        fit = lm.cfa(data, ONE + " + y6", cluster="school").best().statistics
        factors.append(fit["chisq"] / fit["chisq_scaled"])
    assert min(factors) >= 0.5


def test_the_interval_of_alpha0_is_as_wide_as_without_the_copies(generate):
    data = generate(model="gom", n=300, items=8, shares=[0.5, 0.5], gap=0.8, alpha0=1.0).drop("true_class")
    once, often = lm.gom(data, 2, starts=2)[2], lm.gom(copied(data), 2, starts=2, cluster="person")[2]
    assert often.alpha0_interval == pytest.approx(once.alpha0_interval, rel=0.15)


def test_vlmr_is_as_without_the_copies(people):
    once, often = lm.lca(people, 3, vlmr=True)[3], lm.lca(copied(people), 3, vlmr=True, cluster="person")[3]
    assert once.statistics["vlmr_p"] > 0.02
    assert often.statistics["vlmr_p"] == pytest.approx(once.statistics["vlmr_p"], abs=0.01)


def test_the_ladder_keeps_its_size_with_few_clusters():
    random = np.random.default_rng(0)
    ladders = [lm.invariance(in_schools(random, 16, 60), ONE, group="sector", cluster="school") for _ in range(40)]
    tests = pl.DataFrame([fit.tests for ladder in ladders for fit in ladder.fits[1:]])
    assert (tests["diff_scaled_p"] < 0.05).mean() < 0.11 and 0.35 < tests["diff_scaled_p"].median() < 0.65
    assert tests["diff_p"].count() == 0


def test_a_test_of_one_constraint_is_near_its_wald_test_though_the_covariates_differ(people):
    data = copied(people.with_columns(x=np.random.default_rng(0).normal(size=300) + 0.3 * people[:, 0]))
    plain, larger = lm.lca(data.drop("x"), 2, cluster="person")[2], lm.lca(data, 2, cluster="person", covariates="x")[2]
    test, slope = lm.nested_test(plain, larger), larger.parameters.filter(block="class_coefficients").row(0, named=True)
    assert test.rao_scott["f"] == pytest.approx((slope["value"] / slope["se"]) ** 2, rel=0.1)
    assert (test.rao_scott["df"], test.rao_scott["denominator_df"]) == pytest.approx((1, 299))


def test_saved_fits_keep_their_design_and_need_their_data_for_a_test(tmp_path):
    data = in_schools(np.random.default_rng(0), 30, 20)
    fits = [lm.cfa(data, ONE + added, cluster="school", strata="sector").best() for added in ("", "; y1 ~~ y2")]
    for number, fit in enumerate(fits):
        fit.save(tmp_path / f"{number}.json")
    alone, with_data = ([lm.load(tmp_path / f"{number}.json", given) for number in (0, 1)] for given in (None, data))
    assert alone[0].design == fits[0].design
    assert [alone[0].design[key] for key in ("cluster", "n_clusters", "n_strata", "df")] == ["school", 30, 2, 28]
    assert lm.nested_test(*alone).scaled_p is None and "needs the data" in lm.nested_test(*alone).notes[-1]
    assert lm.nested_test(*with_data).scaled_p == pytest.approx(lm.nested_test(*fits).scaled_p)


def test_the_chi_square_has_a_p_value_only_with_enough_clusters():
    few, many = (lm.cfa(in_schools(np.random.default_rng(0), count, 10), ONE, cluster="school") for count in (40, 41))
    assert few.best().statistics["chisq_p"] is None and "only 39 degrees of freedom" in few.notes[0]
    assert many.best().statistics["chisq_p"] > 0 and not many.notes


def test_tests_that_take_rows_as_independent_are_withheld(people, ratings):
    data, design = copied(people), {"cluster": "person"}
    fits = lm.lca(data, "1-2", blrt=True, se="observed", **design)
    assert "blrt_p" not in fits.table.columns and "does not hold with clusters" in fits.notes[0]
    assert "se" not in fits[2].parameters.columns and "clusters" in fits[2].to_dict()["notes"][0]
    tests = fits[2].diagnostics.chi_square
    assert tests["pearson_p"] is None and tests["likelihood_ratio_p"] is None and "clusters" in tests["note"]
    ordinal = lm.cfa(copied(ratings), "f =~ y1:y4", ordinal="all", **design).best()
    assert "clusters" in ordinal.diagnostics.limited_information["note"]
    assert "does not hold with clusters" in lm.compare(data, 2, starts=2, **design).notes[0]
    for refused in (
        lambda: fits.best("blrt"),
        lambda: lm.lca(data, "1-2", criterion="blrt", **design),
        lambda: lm.gom(data, 2, method="gibbs", starts=2, **design),
    ):
        with pytest.raises(lm.ModelError, match="clusters"):
            refused()


def test_a_design_that_would_give_errors_of_zero_is_refused():
    data = in_schools(np.random.default_rng(0), 6, 40).with_columns(stratum="school", first=pl.col("school") == 0)
    with pytest.raises(lm.DataError, match="two clusters within any stratum"):
        lm.cfa(data, ONE, cluster="school", strata="stratum")
    with pytest.raises(lm.DataError, match="single cluster"):
        lm.cfa(data, ONE, cluster="school", group="first")


def test_results_do_not_depend_on_threads():
    data = in_schools(np.random.default_rng(0), 500, 40)
    one, two = (lm.cfa(data, ONE, cluster="school", strata="sector", threads=count).best() for count in (1, 2))
    assert one.parameters.equals(two.parameters) and one.statistics == two.statistics
