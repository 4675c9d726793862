"""The ladder of invariance, and Clark et al.'s variants."""

import pytest

import latentmix as lm

ABILITIES = "visual =~ x1:x3; textual =~ x4:x6; speed =~ x7:x9"
ONE = "f =~ y1:y4"


def test_each_level_is_tested_against_the_one_before():
    ladder = lm.invariance(lm.datasets.holzinger(), ABILITIES, group="school")
    table = ladder.table
    assert table["invariance"].to_list() == ["configural", "metric", "strong", "strict"]
    assert table["diff_df"].to_list() == [None, 6, 6, 9]
    assert table["diff_chisq"][1:].to_list() == pytest.approx([8.192, 40.059, 17.409], abs=0.002)
    assert table["diff_chisq_scaled"][2] == lm.nested_test(ladder["strong"], ladder["metric"]).chisq_scaled
    assert "rejects at 5% is strong invariance" in ladder.notes[0] and "Scaled Δχ²" in str(ladder)
    assert ladder.to_dict()["selected"]["invariance"] == table.sort("bic")["invariance"][0] and ladder.plot()


def test_what_is_partial_stays_free_up_the_ladder():
    ladder = lm.invariance(lm.datasets.holzinger(), ABILITIES, group="school", partial="x3 ~ 1, x7 ~ 1")
    assert ladder.table["diff_df"].to_list() == [None, 6, 4, 9] and ladder["strong"].statistics["diff_p"] > 0.05


def test_the_ladder_takes_latent_classes(scores):
    halves = scores.with_columns(half=scores.with_row_index()["index"] % 2)
    ladder = lm.invariance(halves, ONE, group="half", classes=2)
    assert [fit.classes for fit in ladder] == [2] * 4 and ladder.table["diff_p"].min() > 0.001


def test_the_variants_stand_beside_profiles_and_the_cfa(scores):
    fits = lm.variants(scores, ONE, "1-2", se="none")
    names = ["lpa", "lpa", "cfa", "FMM-1", "FMM-2", "FMM-3", "FMM-4"]
    assert fits.table["model"].to_list() == names and fits.table["classes"].to_list() == [1, 2, 1, 2, 2, 2, 2]
    assert fits.to_dict()["selected"]["variant"] == "FMM-2" and "Selected: FMM-2 with" in str(fits) and fits.plot()
    assert fits["FMM-1", 2].loglik < fits["FMM-2", 2].loglik < fits["FMM-3", 2].loglik < fits["FMM-4", 2].loglik
    assert fits["FMM-3", 2].loglik == pytest.approx(lm.fmm(scores, ONE, 2, variant="FMM-3")[2].loglik)
    with pytest.raises(lm.ModelError, match="No model 'FMM-1' with 3 classes"):
        fits["FMM-1", 3]


def test_a_covariate_of_the_factor_predicts_no_class_in_any_variant(scores):
    fits = lm.variants(scores, ONE + "; f ~ y5", 2, starts=4)
    assert [fit for fit in fits.to_dict()["fits"] if "covariate_tests" in fit] == []
    assert fits["lpa", 2].loglik == pytest.approx(lm.lpa(scores, 2, items="y1:y4")[2].loglik)


def test_the_first_variant_has_no_factor_variance_and_begins_at_one_class(scores):
    fits = lm.fmm(scores, ONE, "1-2", variant="fmm1", vlmr=True)
    assert fits[1].loglik == pytest.approx(lm.lpa(scores, 1, items="y1:y4")[1].loglik)
    assert fits[2].parameters.filter(block="factor_variances").select("value", "note").rows() == [(0, "fixed")] * 2
    assert fits[2].statistics["vlmr_p"] < 0.001 and fits[2].plot("loadings") and fits[2].plot("scores")


@pytest.mark.parametrize(
    ("search", "options", "message"),
    [
        (lm.invariance, {}, "name their column"),
        (lm.invariance, {"group": "school", "criterion": "blrt"}, "compares numbers of classes"),
        (lm.invariance, {"group": "school", "vary": "residuals"}, "only one class"),
        (lm.invariance, {"group": "school", "classes": "1-2"}, "whole number"),
        (lm.variants, {"classes": 1}, "2 or more"),
        (lm.variants, {"criterion": "vlmr"}, "compares numbers of classes"),
    ],
)
def test_a_search_that_cannot_be_is_refused(search, options, message):
    with pytest.raises(lm.ModelError, match=message):
        search(lm.datasets.holzinger(), ABILITIES, **options)
