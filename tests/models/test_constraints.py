"""Structures in lavaan's syntax, single parameters that differ, and groups with classes."""

import pickle
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

import latentmix as lm
from latentmix.data import loading

TWO = "f1 =~ y1:y4; f2 =~ y5:y8"
ABILITIES = "visual =~ x1:x3; textual =~ x4:x6; speed =~ x7:x9"


@pytest.fixture(scope="module")
def pupils():
    return lm.datasets.holzinger()


@pytest.fixture(scope="module")
def survey():
    """Two classes in two sites. `x` raises the factor, `z` the odds of the smaller class, and the site raises y3."""
    random, n = np.random.default_rng(0), 1200
    x, z, site = random.normal(size=n), random.normal(size=n), random.integers(2, size=n)
    is_high = random.random(n) < 1 / (1 + np.exp(1 - z))
    factor = 4 * is_high + 0.5 * x + random.normal(size=n)
    y = factor[:, None] * [1, 0.8, 0.8, 1.2, 1] + 0.6 * random.normal(size=(n, 5))
    y[:, 2] += site
    u = random.random((n, 4)) < np.where(is_high, 0.85, 0.15)[:, None]
    columns = {f"y{j + 1}": y[:, j] for j in range(5)} | {f"u{j + 1}": u[:, j].astype(int) for j in range(4)}
    others = {"x": x, "z": z, "site": np.array(["north", "south"])[site], "later": is_high + random.normal(size=n)}
    return pl.DataFrame(columns | others)


def values(fit, block, **labels):
    return fit.parameters.filter(block=block, **labels)["value"].to_list()


def test_fixed_values_and_labels_hold_and_are_marked_without_errors(pupils):
    fit = lm.cfa(pupils, "f =~ x4 + a*x5 + a*x6 + 0.5*x1", se="none").best()
    loadings = {row["item"]: row for row in fit.parameters.filter(block="loadings").to_dicts()}
    assert [loadings[item]["note"] for item in ("x4", "x5", "x6", "x1")] == ["fixed", None, None, "fixed"]
    assert loadings["x5"]["value"] == pytest.approx(loadings["x6"]["value"])
    assert loadings["x1"]["value"] == pytest.approx(0.5) and fit.n_parameters == 10


def test_a_second_order_factor_of_three_is_the_same_model_as_their_correlations(pupils):
    plain, higher = (lm.cfa(pupils, ABILITIES + more).best() for more in ("", "; g =~ visual + textual + speed"))
    assert (higher.loglik, higher.n_parameters) == pytest.approx((plain.loglik, plain.n_parameters))
    rows = higher.parameters.filter(block="factor_loadings")
    assert rows.select("factor", "with").rows() == [("visual", "g"), ("textual", "g"), ("speed", "g")]


def test_a_structure_may_be_a_file_and_is_shown_as_written(pupils, tmp_path):
    text = "# abilities\nf =~ X4:x6 + x1\nx4 ~~ x5"
    (tmp_path / "model.lav").write_text(text, "utf-8-sig", newline="\r\n")
    for given in (text, tmp_path / "model.lav", str(tmp_path / "model.lav")):
        fit = lm.cfa(pupils, given, se="none").best()
        assert str(fit.structure) == text and fit.structure.items == ("x4", "x5", "x6", "x1")
    assert lm.cfa(pupils, fit.structure, se="none").best().loglik == fit.loglik


def test_a_range_follows_the_files_header_and_the_file_is_read_once(pupils, tmp_path):
    pupils.select("x6", "x1", "x4", "x5", "x9").write_csv(tmp_path / "data.csv")
    with patch.object(loading, "read", wraps=loading.read) as read:
        fit = lm.cfa(tmp_path / "data.csv", "f =~ x6:x5").best()
    assert str(fit.structure) == "f =~ x6 + x1 + x4 + x5" and read.call_count == 1
    assert lm.cfa(fit.data, "f =~ x6:x5").best().loglik == fit.loglik


def test_the_structure_adds_to_the_items_that_are_listed(pupils):
    fit = lm.cfa(pupils, "f =~ x4:x6", items="x1").best()
    assert set(fit.parameters["item"].drop_nulls()) == {"x1", "x4", "x5", "x6"}


def test_a_covariate_predicts_what_the_structure_and_the_option_say(survey):
    def predicted(fit):
        rows = fit.parameters.filter(pl.col("block").is_in(["class_coefficients", "factor_coefficients"]))
        return set(rows.select("block", "with").rows())

    structure = "f =~ y1:y5; f ~ x"
    apart, both = (lm.fmm(survey, structure, 2, covariates=names)[2] for names in ("z", "z,x"))
    assert predicted(apart) == {("factor_coefficients", "x"), ("class_coefficients", "z")}
    assert predicted(both) == predicted(apart) | {("class_coefficients", "x")}
    assert values(apart, "factor_coefficients") == pytest.approx([0.5, 0.5], abs=0.1)
    assert apart.covariate_tests["test"].to_list() == ["z"]


def test_only_the_predictors_of_class_wait_for_the_third_step(survey):
    structure = "f =~ y1:y5; f ~ x"
    fit = lm.fmm(survey, structure, 2, covariates="z,x", three_step=True)[2]
    # The factor's covariate must go on predicting class, or its effect on class would pass for one on the factor.
    assert fit.loglik == pytest.approx(lm.fmm(survey, structure, 2, covariates="x")[2].loglik)
    (relation,) = fit.three_step()
    slopes = dict(relation.parameters.filter(block="class_coefficients").select("with", "value").rows())
    assert slopes == pytest.approx({"z": 1, "x": 0}, abs=0.25)


def test_a_categorical_covariate_of_a_factor_has_a_term_for_each_label(pupils):
    coded = pupils.with_columns(band=pl.int_range(pl.len()) % 3)
    fit = lm.cfa(coded, "f =~ x4:x6; f ~ school + band", categorical_covariates="band").best()
    assert fit.parameters.filter(block="factor_coefficients")["with"].to_list() == [
        "school=Pasteur",
        "band=1",
        "band=2",
    ]


def test_one_parameter_may_differ_between_classes(scores):
    shared, freed = (lm.fmm(scores, TWO, 2, vary=vary, se="none")[2] for vary in (None, ["y3 ~ 1", "f2 =~ y6"]))
    assert freed.n_parameters == shared.n_parameters + 2 and freed.vary == ("y3 ~ 1", "f2 =~ y6")
    assert len(set(values(freed, "intercepts", item="y3"))) == 2
    assert len(set(values(freed, "intercepts", item="y2"))) == 1


def test_class_blocks_set_the_number_of_classes(scores):
    fits = lm.fmm(scores, TWO + "; class: 2; y1 ~~ y2", vlmr=True)
    (fit,) = fits
    assert fit.classes == 2 and fit.parameters.filter(block="residual_covariances")["class"].to_list() == [2]
    assert fit.statistics["vlmr_p"] is None and "describes no model with fewer" in fits.notes[0]


def test_partial_invariance_lies_between_the_levels(pupils):
    strong, partial, metric = (
        lm.cfa(pupils, ABILITIES, group="school", invariance=level, partial=freed).best()
        for level, freed in (("strong", None), ("strong", "x3 ~ 1, x7 ~ 1"), ("metric", None))
    )
    assert strong.loglik < partial.loglik < metric.loglik and partial.n_parameters == strong.n_parameters + 2
    assert (partial.statistics["invariance"], partial.statistics["partial"]) == ("strong", "x3 ~ 1,x7 ~ 1")


def test_a_cfa_shows_its_groups_as_classes(pupils):
    fit = lm.cfa(pupils, ABILITIES, group="school").best()
    assert fit.classes == 2 and fit.class_proportions == values(fit, "class_proportions")
    assert fit.class_proportions == pytest.approx([145 / 301, 156 / 301])
    assert set(fit.parameters.select("group", "class").rows()) == {("Grant-White", 1), ("Pasteur", 2)}
    assert fit.posterior["posterior_2"].to_list() == (pupils["school"] == "Pasteur").cast(float).to_list()
    drawn = fit.sample(50)
    assert (drawn["school"] == "Pasteur").equals(drawn["true_class"] == 2, check_names=False)


def test_configural_classes_in_groups_are_separate_models(survey):
    together = lm.lca(survey, 2, items="u1:u4", group="site", invariance="configural")[2]
    parts = [lm.lca(own, 2, items="u1:u4")[2] for own in survey.partition_by("site")]
    assert together.loglik == pytest.approx(sum(part.loglik for part in parts), abs=1e-3)
    assert together.n_parameters == sum(part.n_parameters for part in parts)
    shares = together.parameters.filter(block="class_proportions").group_by("group").agg(pl.col("value").sum())
    assert together.classes == 2 and shares["value"].to_list() == pytest.approx([1, 1])


MODELS = {
    "lca": lambda data, **more: lm.lca(data, 2, items="u1:u4", group="site", partial="u1", **more),
    "lpa": lambda data, **more: lm.lpa(data, 2, items="y1:y3", structure="y1 ~~ y2; y3 ~ x", group="site", **more),
    "fmm": lambda data, **more: lm.fmm(
        data, "f =~ y1:y5; f ~ x; y1 ~~ y2", 2, vary="y4 ~~ y4", group="site", partial="y3 ~ 1", **more
    ),
    "growth": lambda data, **more: lm.growth(
        data, 2, items="y1:y4", random="intercept", structure="i ~ x", group="site", **more
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_groups_and_classes_prints_plots_predicts_samples_and_saves(name, survey, tmp_path):
    fit = MODELS[name](survey)[2]
    assert set(fit.parameters["group"]) == {"north", "south"} and set(fit.parameters["class"]) == {1, 2}
    assert fit.parameters.filter(pl.col("se").is_null() & pl.col("note").is_null()).is_empty()
    assert all(word in str(fit) for word in ("2 classes and 2 groups", "north", "south", "Class 2"))
    assert fit.plot() and fit.plot("profiles") and fit.plot("membership") and fit.diagnostics.to_dict()
    assert fit.predict(survey).equals(fit.posterior)
    assert pickle.loads(pickle.dumps(fit)).to_dict() == fit.to_dict()

    fit.save(tmp_path / "fit.json")
    loaded = lm.load(tmp_path / "fit.json")
    assert loaded.to_dict() == fit.to_dict() and str(loaded) == str(fit)
    assert loaded.predict(survey).equals(fit.posterior) and loaded.structure == fit.structure
    drawn = loaded.sample(2000)
    assert drawn.equals(fit.sample(2000)) and set(drawn["site"]) == {"north", "south"}
    assert (fit.predict(drawn)["class"] == drawn["true_class"]).mean() > 0.85


@pytest.mark.parametrize("name", MODELS)
def test_a_model_of_groups_and_classes_has_tests_and_a_third_step(name, survey):
    tests = {"vlmr": True, "blrt": True, "draws": 19, "blrt_starts": 1}
    fit = MODELS[name](survey, covariates="z", three_step=True, distal="later", **tests)[2]
    assert fit.statistics["vlmr_p"] < 0.01 and fit.statistics["blrt_p"] == 0.05
    assert [relation.tests["p"][0] < 1e-6 for relation in fit.three_step()] == [True, True]


def test_each_new_kind_of_parameter_is_printed(pupils):
    structure = ABILITIES + "; g =~ a*visual + a*textual; g ~~ 1*g; speed ~ g + school; x1 ~ school; x7 ~~ x8"
    text = str(lm.cfa(pupils, structure).best())
    titles = ("higher-order", "Regressions among", "covariates on factors", "covariates on items", "Residual correl")
    assert all(title in text for title in titles) and "this is its residual variance" in text


def test_a_mistake_is_shown_at_its_place(scores):
    with pytest.raises(lm.ModelError) as caught:
        lm.cfa(scores, "f =~ y1:y4\ng =~ y5 + why6 + y7")
    cause, line, mark = str(caught.value).split("\n")
    assert cause[0].isupper() and "why6" in cause and cause.endswith(".")
    assert line.strip() == "g =~ y5 + why6 + y7" and line[mark.index("^") :].startswith("why6")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lm.cfa, {"structure": "f =~ y1:y5", "partial": "y3 ~ 1"}, "partial=.*there are no groups"),
        (lm.cfa, {"structure": "f =~ y1:y5", "group": "site", "partial": "y3 ~ 1"}, "everything differs already"),
        (lm.cfa, {"structure": "f =~ y1:y5; class: 2; y1 ~~ y2"}, "no latent classes"),
        (lm.cfa, {"structure": "f =~ y1:y5", "categorical_covariates": "site"}, "'site' predicts nothing"),
        (lm.cfa, {"structure": "f =~ NA*y1 + y2 + y3 + y4"}, "not identified"),
        (lm.cfa, {"structure": "y1 ~~ y2"}, "at least one factor"),
        (lm.cfa, {"structure": "absent.lav"}, "Cannot read the structure in absent.lav"),
        (lm.cfa, {"structure": 3}, "A structure is syntax"),
        (lm.cfa, {"structure": {"f": "y1"}}, "needs a list of column names"),
        (lm.fmm, {"structure": "f =~ y1:y5", "invariance": "metric"}, "invariance=.*there are no groups"),
        (lm.fmm, {"structure": "f =~ y1:y5", "group": "site", "invariance": "weak"}, "invariance must be one of"),
        (lm.fmm, {"structure": "f =~ y1:y5", "vary": "slopes"}, "slopes"),
        (lm.fmm, {"structure": "f =~ y1:y5", "vary": "y9 ~ 1"}, "y9"),
        (lm.fmm, {"structure": "f =~ y1:y5", "variant": "FMM-5"}, "variant must be one of"),
        (lm.fmm, {"structure": "f =~ y1:y5", "variant": "FMM-2", "zero_intercepts": True}, "intercepts of its own"),
        (lm.fmm, {"structure": "f =~ y1:y5; f ~ x", "three_step": True}, "no covariates of class"),
        (lm.fmm, {"structure": "f =~ y1:y5; class: 2; y1 ~~ y2", "classes": 1}, "at least 2 classes"),
        (lm.lca, {"items": "u1:u4", "vary": "residuals"}, "vary=.*does not apply"),
        (lm.lca, {"items": "u1:u4", "structure": "u1 | t1"}, r"\^"),
        (lm.lpa, {"items": "y1:y3", "structure": "y1 ~ y2"}, "y2"),
        (lm.explore, {"items": "y1:y5", "vary": "y3 ~ 1"}, "What varies in a search"),
    ],
)
def test_a_model_that_cannot_be_is_refused_with_the_reason(survey, model, options, message):
    with pytest.raises(lm.ModelError, match=message):
        model(survey, **options)


def test_a_file_that_is_no_syntax_is_refused(pupils, tmp_path):
    (tmp_path / "model.bin").write_bytes(b"\x80\x81")
    (tmp_path / "large.txt").write_bytes(b" " * 2**21)
    for name, message in (("model.bin", "UTF-8"), ("large.txt", "too large"), ("", "Cannot read the structure")):
        with pytest.raises(lm.ModelError, match=message):
            lm.cfa(pupils, tmp_path / name)


def test_a_sample_has_its_categorical_covariates_as_labels(pupils):
    bands = pl.col("x8").floor().clip(4, 6).replace_strict({4: "low", 5: "middle", 6: "high"})
    rows = pupils.with_columns(band=bands, quick=(pl.col("x7") > 4).cast(pl.Int64))
    fit = lm.cfa(rows, "f =~ x4:x6; f ~ x9 + band + school + quick").best()
    drawn = fit.sample(50_000)
    for name in ("band", "school", "quick"):
        shares = [frame[name].value_counts(normalize=True).sort(name)["proportion"] for frame in (rows, drawn)]
        assert shares[1].to_list() == pytest.approx(shares[0].to_list(), abs=0.02)
    by_band = [frame.group_by("band").agg(pl.col("x9").mean()).sort("band")["x9"] for frame in (rows, drawn)]
    assert by_band[1].to_list() == pytest.approx(by_band[0].to_list(), abs=0.05)
    assert fit.predict(drawn)["score_f"].null_count() == 0


def test_a_star_for_a_plus_does_not_drop_an_item(pupils):
    with pytest.raises(lm.ModelError, match="'x5' is a column"):
        lm.cfa(pupils, "f =~ x3 + x4 + x5 * x6")
