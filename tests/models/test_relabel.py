"""A relabelled fit is the same model: in another order, under other names, or against another reference."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import latentmix as lm
from latentmix.models.reordering import renumbered_flags

ORDER = [3, 1, 2]
NAMES = ["Low", "Mid", "High"]
BINARY = "u1:u6"
LOG_ODDS = ("class_intercepts", "class_coefficients")


def people(rows=500):
    """Three classes, seen in binary, continuous and ordinal items, with covariates, groups and an outcome."""
    random = np.random.default_rng(3)
    age, region = random.normal(size=rows), random.integers(3, size=rows)
    odds = np.column_stack([np.full(rows, 0.5), 0.6 * age + 0.5 * (region == 1), 0.6 * (region == 2) - 0.6])
    classes = (odds + random.gumbel(size=(rows, 3))).argmax(axis=1)
    chances = np.array([[0.15] * 6, [0.85] * 3 + [0.15] * 3, [0.85] * 6])[classes]
    factor = np.array([0.0, 5.0, -5.0])[classes] + random.normal(size=rows)
    columns = {f"u{j + 1}": (random.random(rows) < chances[:, j]).astype(int) for j in range(6)}
    columns |= {f"y{j + 1}": factor + j * (classes == 1) + random.normal(size=rows) for j in range(4)}
    columns |= {f"r{j + 1}": np.digitize(5 * chances[:, j] + random.logistic(size=rows), [1.5, 3.5]) for j in range(6)}
    others = {
        "age": age,
        "region": np.array(["east", "north", "west"])[region],
        "school": random.integers(2, size=rows),
    }
    return pl.DataFrame(columns | others | {"pay": classes + random.normal(size=rows)})


DATA = people()
MODELS = {
    "covariates": lambda: lm.lca(DATA, 3, items=BINARY, covariates="age,region", starts=6),
    "groups": lambda: lm.lca(DATA, 3, items=BINARY, group="school", covariates="region", starts=6),
    "dependence": lambda: lm.lca(DATA, 3, items=BINARY, structure="u1 ~~ u2; u4 ~ age", starts=6),
    "profiles": lambda: lm.lpa(DATA, 3, items="y1:y4", variances="varying", starts=6),
    "ordinal": lambda: lm.lca(DATA, 3, items="r1:r6", ordinal="all", starts=4),
    "factor": lambda: lm.fmm(DATA, "f =~ y1:y4", 3, vary="factor-cov", starts=6),
    "growth": lambda: lm.growth(DATA, items="y1:y4", classes=3, random="intercept", starts=6),
    "grades": lambda: lm.gom(DATA, 3, items=BINARY, starts=1, se="none"),
}


@pytest.fixture(scope="module", params=MODELS)
def fit(request):
    return MODELS[request.param]()[3]


@pytest.fixture(scope="module")
def regression():
    return MODELS["covariates"]()[3]


def reloaded(fit, folder):
    fit.save(folder / "fit.json", overwrite=True)
    return lm.load(folder / "fit.json")


def by_key(fit, old_numbers=(1, 2, 3)):
    """The parameter rows, by what they are of, with each class under its number before any reordering."""
    labels = ("group", "item", "factor", "category", "with")
    return {
        (row["block"], row["class"] and old_numbers[row["class"] - 1], *map(row.get, labels)): row
        for row in fit.estimates["rows"]
    }


def assert_same_rows(found, expected, tolerance=2e-3):
    assert found.keys() == expected.keys()
    for key, row in expected.items():
        assert found[key]["note"] == row["note"], key
        for measure in ("value", "se"):
            assert (found[key].get(measure) or 0) == pytest.approx(row.get(measure) or 0, rel=tolerance, abs=1e-4), key


def without(rows, blocks):
    return {key: row for key, row in rows.items() if key[0] not in blocks}


def test_a_reordered_fit_is_the_original_permuted(fit):
    moved, places = fit.relabel(order=ORDER), np.array(ORDER) - 1
    assert moved.prediction.loglik == pytest.approx(fit.prediction.loglik, abs=1e-4)
    assert moved.prediction.posterior == pytest.approx(fit.prediction.posterior[:, places], abs=1e-3)
    assert moved.class_proportions == pytest.approx(np.array(fit.class_proportions)[places])
    assert (moved.loglik, moved.n_parameters, moved.entropy) == (fit.loglik, fit.n_parameters, fit.entropy)
    against_first = (*LOG_ODDS, "intercepts", "thresholds", "factor_means", "standardized_factor_means")
    skipped = LOG_ODDS if fit.kind == "growth" else against_first
    assert_same_rows(without(by_key(moved, ORDER), skipped), without(by_key(fit), skipped))
    assert_same_rows(by_key(moved.relabel(order=[2, 3, 1])), by_key(fit))


def test_a_loaded_fit_keeps_every_error_when_it_is_reordered(fit, tmp_path):
    moved = reloaded(reloaded(fit, tmp_path).relabel(order=ORDER, classes=NAMES), tmp_path)
    assert_same_rows(without(by_key(moved, ORDER), LOG_ODDS), without(by_key(fit), LOG_ODDS), 1e-12)
    expected = fit.relabel(order=ORDER, classes=NAMES).posterior
    assert moved.predict(DATA)["class_name"].equals(expected["class_name"])


@pytest.mark.parametrize(("model", "block"), [("factor", "factor_means"), ("ordinal", "intercepts")])
def test_the_new_first_class_is_the_origin(model, block):
    original = MODELS[model]()[3]
    before, after = (own.parameters.filter(block=block) for own in (original, original.relabel(order=ORDER)))
    assert set(after.filter(pl.col("class") == 1)["note"]) == {"fixed"}
    old_third, new_second = before.filter(pl.col("class") == 3), after.filter(pl.col("class") == 2)
    assert new_second["value"].to_numpy() == pytest.approx(-old_third["value"].to_numpy())
    assert new_second["se"].to_numpy() == pytest.approx(old_third["se"].to_numpy(), rel=1e-3)


def test_tests_and_diagnostics_follow_the_order(regression):
    moved, places = regression.relabel(order=ORDER), np.array(ORDER) - 1
    assert moved.covariate_tests["p"].to_list() == pytest.approx(regression.covariate_tests["p"].to_list(), rel=1e-2)
    tables = [own.diagnostics.classification.select(r"^assigned_\d$").to_numpy() for own in (regression, moved)]
    assert tables[1] == pytest.approx(tables[0][np.ix_(places, places)])
    shares = np.bincount(moved.draw(4000).classes) / 4000
    assert shares == pytest.approx(moved.class_proportions, abs=0.03)


def test_bootstrap_errors_follow_the_order():
    fit = lm.fmm(DATA, "f =~ y1:y4", 3, starts=6, se="bootstrap", draws=8)[3]
    kept = {"class_proportions", "loadings", "residual_variances"}
    found, expected = by_key(fit.relabel(order=ORDER), ORDER), by_key(fit)
    others = {key[0] for key in expected} - kept
    assert_same_rows(without(found, others), without(expected, others))


def test_a_samplers_estimates_move_with_their_profiles():
    fit = lm.gom(DATA.head(150), 2, items=BINARY, method="gibbs", sweeps=40, chains=2, starts=1)[2]
    moved = by_key(fit.relabel(order=[2, 1]), (2, 1))
    assert {key: (row["se"], row["rhat"]) for key, row in moved.items()} == {
        key: (row["se"], row["rhat"]) for key, row in by_key(fit).items()
    }


def test_a_flag_gets_the_new_numbers():
    random = np.random.default_rng(0)
    is_low = np.arange(300) < 100
    tied = np.where(is_low, random.random(300) < 0.15, random.integers(4, 9, 300))
    fit = lm.lpa({"a": tied, "b": random.normal(5.0 * is_low)}, 2, continuous="all", variances="varying")[2]
    assert "'a' in class 2 " in fit.flags[0].message
    assert "'a' in class 1 " in fit.relabel(order=[2, 1]).flags[0].message
    message = "to item 'in class 1' in classes {} and to item 'b' in class {} are one tied value"
    (flag,) = renumbered_flags([{"message": message.format("1, 3", 2)}], [2, 0, 1])
    assert flag["message"] == message.format("1, 2", 3)


@pytest.mark.parametrize("options", [{}, {"group": "school", "continuous": "pay", "structure": "pay ~ age"}])
def test_another_reference_level_equals_a_fit_with_that_level_first(options):
    def fitted(data, **more):
        return lm.lca(data, 3, items=BINARY, covariates="region,age", starts=6, **options, **more)[3]

    refit = fitted(DATA.cast({"region": pl.Enum(["west", "east", "north"])}))
    levels = {"region": "west"}
    for changed in (fitted(DATA).relabel(reference_levels=levels), fitted(DATA, reference_levels=levels)):
        assert_same_rows(by_key(changed), by_key(refit))
        assert changed.reading == refit.reading
        assert changed.predict(DATA)["posterior_2"].to_numpy() == pytest.approx(
            refit.posterior["posterior_2"], abs=1e-4
        )
        for moments in ("covariate_means", "covariate_covariances"):
            found, expected = (np.array(own.values.to_plain()["population"][moments]) for own in (changed, refit))
            assert found == pytest.approx(expected)


@pytest.mark.parametrize("model", ["covariates", "groups"])
def test_a_loaded_fit_gets_the_errors_of_its_new_log_odds(model, tmp_path):
    fit = MODELS[model]()[3]
    steps = [{"reference": 2}, {"order": ORDER}, {"reference_levels": {"region": "north"}}, {"reference": 1}]
    loaded = reloaded(fit, tmp_path)
    for choices in steps:
        fit, loaded = fit.relabel(**choices), reloaded(loaded.relabel(**choices), tmp_path)
        assert_same_rows(by_key(loaded), by_key(fit))
        assert fit.reference_class + 1 not in loaded.parameters.filter(block="class_coefficients")["class"]
        for table in (lambda own: own.odds_ratios, lambda own: own.class_probabilities("region")):
            assert_frame_equal(table(loaded), table(fit), rel_tol=2e-3, abs_tol=1e-4)


def test_the_third_step_follows_the_order_and_the_reference_level():
    fit = lm.lca(DATA, 3, items=BINARY, covariates="region", distal="pay", three_step=True, starts=6)[3]
    moved = fit.relabel(order=ORDER, reference=2, reference_levels={"region": "north"})
    (covariates, outcome), (moved_covariates, moved_outcome) = fit.three_step(), moved.three_step()
    for column in ("value", "se"):
        expected = outcome.parameters[column].to_numpy()[np.array(ORDER) - 1]
        assert moved_outcome.parameters[column].to_numpy() == pytest.approx(expected, rel=1e-3)
    before = covariates.odds_ratios.filter(pl.col("class") == 3, pl.col("with") == "region=north").row(0, named=True)
    after = moved_covariates.odds_ratios.filter(pl.col("class") == 1, pl.col("with") == "region=east").row(
        0, named=True
    )
    assert (after["log_odds"], after["se"]) == pytest.approx((-before["log_odds"], before["se"]), rel=1e-3)


def test_names_reach_the_tables_and_the_saved_file(regression, tmp_path):
    named = regression.relabel(
        classes=NAMES,
        items={"u1": "Sleeps badly"},
        categories={"u1:u3": {0: "No", 1: "Yes"}, "region": ["East", "North", "Far west"]},
        plotted="No",
    )
    for own in (named, reloaded(named, tmp_path), pickle.loads(pickle.dumps(named))):
        rows = own.parameters.filter(item="u1", category="Yes")
        assert rows["class_name"].to_list() == NAMES
        assert set(rows["item_label"]) == {"Sleeps badly"}
        assert rows["se"].equals(regression.parameters.filter(item="u1", category="1")["se"])
        assert "region=Far west" in own.parameters["with"]
        assert [item.plotted for item in own.schema.items] == [0, 0, 0, None, None, None]
        assert json.loads(json.dumps(own.to_dict()))["class_names"] == NAMES
        assert "with 'East' as its reference" in " ".join(own.reading)
        assert own.predict(DATA).equals(named.posterior)
    drawn = named.sample(200)
    assert set(drawn["u1"]) == {"No", "Yes"}
    assert drawn["true_class_name"].to_list() == [NAMES[k - 1] for k in drawn["true_class"]]
    known = DATA.select("age", "region").head(200)
    assert named.predict(drawn.hstack(known))["class"].equals(
        regression.predict(regression.sample(200).hstack(known))["class"]
    )
    assert named.predict(regression.data).equals(named.posterior)


def test_a_structure_and_a_nested_test_go_by_the_datas_own_labels():
    def fitted(structure):
        return lm.lca(DATA, 2, items=BINARY, group="school", structure=structure, starts=4, se="bootstrap", draws=4)[2]

    larger, smaller = fitted("group: 1; u1 ~~ u2"), fitted(None)
    named = larger.relabel(categories={"school": ["State", "Private"], "u1": ["No", "Yes"]})
    assert set(named.parameters["group"]) == {"State", "Private"}
    assert named.parameters["se"].equals(larger.parameters["se"])
    assert lm.nested_test(smaller, named).p == lm.nested_test(smaller, larger).p


def test_names_and_the_reference_follow_their_classes(regression):
    named = regression.relabel(classes={3: "Rare"}, reference=1)
    moved = named.relabel(order=["rare", 2.0, "1"])
    assert (moved.class_names, moved.reference_class) == (("Rare", "Class 2", "Class 3"), 2)
    assert regression.relabel(order=ORDER).reference_class == 0
    assert not regression.has_class_names


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({}, "nothing to change"),
        ({"order": [1, 2]}, "each of the fit's 3 classes once"),
        ({"order": [0, 1, 2]}, "no class '0'"),
        ({"classes": "A,B"}, "needs 3 names"),
        ({"classes": ["A", "a", "B"]}, "Two classes"),
        ({"classes": ["2", "1", "3"]}, "pass for its number"),
        ({"classes": ["A", "B\x1b[2J", "C"]}, "must be text"),
        ({"reference": "High"}, "no class 'High'"),
        ({"items": {"u7": "x"}}, "no column 'u7'"),
        ({"items": ["a"]}, "takes a mapping"),
        ({"categories": {"u1": {0: "Same", 1: "same"}}}, "cannot merge"),
        ({"categories": {"u1": {0: "1", 1: "2"}}}, "another category"),
        ({"categories": {"u1": ["NA", "Yes"]}}, "marks a missing answer"),
        ({"categories": {"age": {0: "Young"}}}, "read as numbers"),
        ({"categories": {5: "Often"}}, "No item has the category '5'"),
        ({"reference_levels": {"region": "south"}}, "no category 'south'"),
        ({"reference_levels": {"u1": 1}}, "no covariate"),
        ({"plotted": {"region": "east"}}, "is for items"),
    ],
)
def test_refusals(regression, choices, message):
    with pytest.raises(lm.LatentmixError, match=message):
        regression.relabel(**choices)


def test_what_the_structure_settles_is_not_relabelled():
    fit = lm.lpa(DATA, items="y1:y4", structure="y1 ~ region; class: 2; y2 ~~ y3", starts=2, se="none")[2]
    with pytest.raises(lm.ModelError, match="part of the model"):
        fit.relabel(reference_levels={"region": "west"})
    with pytest.raises(lm.ModelError, match="class: blocks"):
        fit.relabel(order=[2, 1])


def test_a_table_keeps_its_rows_and_labels_its_chosen_model():
    fits = lm.lca(DATA, "1-3", items=BINARY, starts=4, se="none")
    named = fits.select(2).relabel(classes="Few,Many", items={"u1": "Sleep"})
    assert named.table.equals(fits.table)
    assert (named.best().class_names, named.best("bic").classes) == (("Few", "Many"), 3)
    assert [fit.schema.items[0].title for fit in named] == ["Sleep"] * 3
    assert named.to_dict()["selected"] == {"classes": 2}


def test_fits_are_found_by_size_and_from_either_end():
    fits = lm.lca(DATA, "2-3", items=BINARY, starts=2, se="none")
    assert [fits[key].classes for key in (0, 2, 3, -1, -2)] == [2, 2, 3, 3, 2]
    assert [fit.classes for fit in reversed(fits)] == [3, 2]
    for key in (1, -3, slice(1, 2)):
        with pytest.raises(lm.ModelError):
            fits[key]
