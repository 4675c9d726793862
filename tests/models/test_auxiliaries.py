"""Covariates and outcomes added to a finished fit give what they would have given from the start."""

import hashlib
import pickle

import numpy as np
import polars as pl
import pytest

import latentmix as lm

MODEL = {"classes": 2, "items": "u1:u6", "starts": 4}
THIRD_STEP = {"covariates": "age,region", "distal": "pay,job"}


@pytest.fixture(scope="module")
def people(answers):
    random, rows = np.random.default_rng(5), len(answers)
    total = answers.to_numpy().sum(axis=1)
    return answers.with_columns(
        person=pl.Series([f"{row:04}" for row in range(rows)]),
        age=pl.Series(np.where(np.arange(rows) < 30, np.nan, total + 3 * random.normal(size=rows))),
        region=pl.Series(random.choice(["east", "north", "west"], rows)),
        pay=pl.Series(total + random.normal(size=rows)),
        job=pl.Series(random.choice(["no", "yes"], rows)),
        school=pl.Series(np.arange(rows) // 10),
        w=pl.Series(np.where(np.arange(rows) % 50 == 7, 0, random.uniform(0.5, 2, rows))),
    )


def third_step(fit):
    """Every estimate and error of the third step."""
    rows = [row for relation in fit.three_step() for row in relation.rows]
    assert rows
    return pytest.approx([row[key] or 0 for row in rows for key in ("value", "se")], rel=1e-4, abs=1e-7)


def test_from_the_fits_own_frame_in_one_call_or_two(people):
    from_start, plain = lm.lca(people, three_step=True, **MODEL, **THIRD_STEP)[2], lm.lca(people, **MODEL)[2]
    at_once = plain.with_auxiliaries(**THIRD_STEP)
    in_turn = plain.with_auxiliaries(covariates="age", distal="pay").with_auxiliaries(covariates="region", distal="job")
    assert plain.three_step(**THIRD_STEP)[1].rows == at_once.three_step()[1].rows
    for fit in (from_start, at_once, in_turn):
        assert third_step(fit).expected == third_step(from_start)
        reading = " ".join(fit.reading)
        assert fit.n == 600 and "Left out" not in reading
        assert reading.count("In the fit, but not in the third step: 30 rows") == 1


def test_a_row_without_a_third_step_covariate_keeps_its_answers(people):
    rare = people.with_columns(u1=pl.when(pl.col("age").is_nan()).then(2).otherwise("u1"))
    with_step, plain = lm.lca(rare, three_step=True, covariates="age", **MODEL)[2], lm.lca(rare, **MODEL)[2]
    assert (with_step.loglik, with_step.n_parameters) == (plain.loglik, plain.n_parameters)


def test_a_saved_fit_takes_its_data_again(people, tmp_path):
    people.write_csv(file := tmp_path / "people.csv")
    design = {"weights": "w", "cluster": "school", "id": "person"}
    plain = lm.lca(file, **MODEL, **design)[2]
    labels = {"order": [2, 1], "categories": {"region": {"west": "W"}}, "reference_levels": {"region": "W"}}
    full = lm.lca(file, three_step=True, **MODEL, **design, **THIRD_STEP)[2].relabel(**labels)
    plain.save(tmp_path / "plain.json")
    full.save(tmp_path / "full.json")

    added = lm.load(tmp_path / "plain.json").with_auxiliaries(file, **THIRD_STEP).relabel(**labels)
    for fit in (added, lm.load(tmp_path / "full.json", file), lm.load(tmp_path / "full.json", people)):
        assert third_step(fit).expected == third_step(full)
        assert fit.posterior["class"].equals(full.posterior["class"])
        assert fit.auxiliary.schema.covariate_terms == ("age", "region=east", "region=north")
        assert "with 'W' as its reference" in " ".join(fit.reading)
    changed = lm.load(tmp_path / "full.json", people.with_columns(pay=-pl.col("pay")))
    assert not changed.three_step() and "The saved third step is left out" in changed.reading[-1]
    for other in (people.reverse(), people.head(599), people.with_columns(school=pl.col("school") // 2)):
        with pytest.raises(lm.DataError, match="not the rows"):
            lm.load(tmp_path / "plain.json", other)


def test_a_saved_fit_knows_its_covariates_and_groups(people, tmp_path):
    fit = lm.lca(people, covariates="region", group="job", **MODEL)[2]
    fit.save(tmp_path / "fit.json")
    lm.load(tmp_path / "fit.json").relabel(reference_levels={"region": "west"}).save(tmp_path / "west.json")
    assert lm.load(tmp_path / "west.json", people).prediction.posterior == pytest.approx(fit.prediction.posterior)
    for column in ("region", "job"):
        with pytest.raises(lm.DataError, match="not the rows"):
            lm.load(tmp_path / "west.json", people.with_columns(pl.col(column).reverse()))


def test_another_file_is_matched_by_id(people, tmp_path):
    later = people.select(case=pl.col("person").cast(int), pay="pay").tail(550).reverse()
    later.vstack(pl.DataFrame({"case": [3, 9000], "pay": [-99.0, 1.0]})).write_csv(file := tmp_path / "later.csv")
    plain = lm.lca(people, id="person", **MODEL)[2]
    added = plain.with_auxiliaries(file, distal="pay", id="case", missing=-99)
    blanked = people.with_columns(pay=pl.when(pl.int_range(600) >= 50).then("pay"))
    assert third_step(added).expected == third_step(lm.lca(blanked, distal="pay", **MODEL)[2])
    assert "49 rows of the fit had no match" in added.reading[-1]
    assert added.schema.missing == ("pay=-99",)
    with pytest.raises(lm.DataError, match="99"):
        plain.with_auxiliaries(file, distal="pay", id="case")
    with pytest.raises(lm.DataError, match="comes again"):
        plain.with_auxiliaries(later.vstack(later), distal="pay", id="case")


@pytest.mark.parametrize(
    ("model", "added", "message"),
    [
        ({}, {}, "nothing to add"),
        ({}, {"distal": "u1"}, "is an item already"),
        ({}, {"distal": "age", "covariates": "age"}, "is a covariate already"),
        ({}, {"distal": "pay", "weights": "w"}, "does not apply"),
        ({}, {"distal": "pay", "data": {"pay": [1.0] * 600}}, "fit with --id"),
        ({"classes": 1}, {"distal": "pay"}, "two or more latent classes"),
        ({"covariates": "age"}, {"covariates": "region"}, "its own predictors"),
        ({"structure": "u1 ~ age"}, {"covariates": "region"}, "but not class"),
    ],
)
def test_refusals(people, model, added, message):
    with pytest.raises(lm.LatentmixError, match=message):
        lm.lca(people, **MODEL | model)[0].with_auxiliaries(**added)


def test_provenance_names_the_file_and_the_calls_but_no_folder_or_answer(people, tmp_path):
    people.write_csv(file := tmp_path / "people.csv")
    fit = lm.lca(file, 2, items="u1:u6", seed=7)[2].with_auxiliaries(file, distal="pay").relabel(order=[2, 1])
    expected = {
        "file": "people.csv",
        "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
        "commands": [
            "latentmix.lca('people.csv', 2, items='u1:u6', seed=7)",
            "fit.with_auxiliaries(data='people.csv', distal='pay')",
            "fit.relabel(order=[2, 1])",
        ],
        "version": lm.__version__,
        "seed": 7,
    }
    fit.save(tmp_path / "fit.json")
    assert fit.provenance == lm.load(tmp_path / "fit.json").provenance == expected
    assert tmp_path.name.encode() not in fit.to_bytes() + pickle.dumps(fit)
    in_memory = lm.lca(data=people.to_dict(as_series=False), **MODEL).to_dict()["provenance"]
    assert in_memory["commands"] == ["latentmix.lca(data=<dict>, classes=2, items='u1:u6', starts=4)"]
