"""The estimators agree with the models, pass scikit-learn's checks, and work in its pipelines and searches."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import latentmix as lm
from latentmix.sklearn import ExploratoryFactors, FactorMixture, GradeOfMembership, LatentClasses, LatentProfiles

TWO_COLUMNS = {
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_n_features_in",
    "check_readonly_memmap_input",
    "check_sample_weights_not_an_array",
    "check_sample_weights_not_overwritten",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
}
"""These fit two columns, which identify no factor."""
FEWER_ROWS_THAN_COLUMNS = {"check_sample_weight_equivalence_on_dense_data"}


@pytest.fixture(scope="module")
def scores():
    return lm.datasets.holzinger().select(f"x{j}" for j in range(1, 7))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "inapplicable"),
    [
        (LatentClasses, set()),
        (LatentProfiles, set()),
        (GradeOfMembership, set()),
        (FactorMixture, TWO_COLUMNS),
        (ExploratoryFactors, TWO_COLUMNS | FEWER_ROWS_THAN_COLUMNS),
    ],
)
def test_every_check_passes_whose_data_identifies_the_model(kind, inapplicable):
    results = check_estimator(kind(starts=2, threads=1), on_fail=None)
    assert {result["check_name"] for result in results if result["status"] == "failed"} <= inapplicable


def test_latent_classes_agree_with_lca():
    data = lm.datasets.carcinoma()
    fit, model = lm.lca(data, 3, threads=1)[3], LatentClasses(3, threads=1).fit(data)
    assert (model.bic(data), model.aic(data), model.score(data)) == pytest.approx((fit.bic, fit.aic, fit.loglik / 118))
    np.testing.assert_array_equal(model.predict(data) + 1, fit.posterior["class"])


@pytest.mark.parametrize(
    ("model", "function"),
    [
        (LatentProfiles(2, variances="varying"), lambda data: lm.lpa(data, 2, variances="varying")),
        (FactorMixture(1, structure="f =~ x4 + x5 + x6"), lambda data: lm.cfa(data, "f =~ x4 + x5 + x6")),
        (ExploratoryFactors(1), lambda data: lm.efa(data, 1)),
    ],
)
def test_continuous_estimators_agree_with_their_functions(model, function, scores):
    data = scores.select("x4", "x5", "x6")
    assert model.fit(data).bic(data) == pytest.approx(function(data).best().bic)


def test_weights_count_as_repeated_rows():
    data = lm.datasets.values()
    counted = data.group_by(data.columns).len()
    patterns, counts = counted.drop("len"), counted["len"]
    weighted = GradeOfMembership(threads=1).fit(patterns, sample_weight=counts)
    assert weighted.bic(patterns, counts) == pytest.approx(GradeOfMembership(threads=1).fit(data).bic(data))


def test_an_unseen_answer_is_missing_and_a_row_without_answers_keeps_the_prior():
    model = LatentClasses(threads=1).fit(lm.datasets.values().to_numpy())
    unseen, missing, blank = model.predict_proba([[1, 2, 1, 9], [1, 2, 1, np.nan], [np.nan] * 4])
    np.testing.assert_array_equal(unseen, missing)
    np.testing.assert_allclose(blank, model.result_.class_proportions)


def test_a_search_survives_a_category_that_a_training_fold_lacks():
    data = np.where(lm.datasets.values().to_numpy() == 1, "no", "yes").astype(object)
    data[0, 0] = "maybe"
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(LatentClasses(threads=1), {"n_classes": [1, 2]}, cv=folds, error_score="raise").fit(data)
    assert search.best_params_ == {"n_classes": 2}


def test_factor_scores_feed_a_pipeline(scores):
    high = (scores["x5"] > scores["x5"].median()).to_numpy()
    pipeline = make_pipeline(ExploratoryFactors(2, threads=1), LogisticRegression()).fit(scores, high)
    assert pipeline[0].get_feature_names_out().tolist() == ["exploratoryfactors0", "exploratoryfactors1"]
    assert pipeline.score(scores, high) > 0.8


def test_a_random_state_gives_the_seed_that_it_draws(scores):
    drawn = int(np.random.RandomState(3).randint(2**31 - 1))
    by_state, by_seed = (
        LatentProfiles(4, starts=1, random_state=state).fit(scores) for state in (np.random.RandomState(3), drawn)
    )
    np.testing.assert_array_equal(by_state.predict_proba(scores), by_seed.predict_proba(scores))


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.cast(pl.Categorical),
        lambda frame: frame.rows(),
        lambda frame: [[np.nan if cell is None else cell for cell in row] for row in frame.rows()],
        lambda frame: pd.DataFrame(frame.to_dict(as_series=False)).convert_dtypes(),
    ],
)
def test_a_null_among_words_is_missing(form):
    words = lm.datasets.values().select(pl.all().replace_strict({1: "no", 2: "yes"}))
    words = words.with_columns(A=pl.when(pl.int_range(216) % 9 > 0).then("A"))
    model = LatentClasses(threads=1).fit(form(words))
    assert model.result_.n_parameters == 9
    assert model.bic(form(words)) == pytest.approx(lm.lca(words, 2, threads=1)[2].bic)


def test_a_polars_frame_keeps_its_names(scores):
    model = LatentProfiles(threads=1).fit(scores)
    assert [item.name for item in model.result_.schema.items] == scores.columns
    with pytest.raises(ValueError, match="same order"):
        model.predict(scores.select(scores.columns[::-1]))
