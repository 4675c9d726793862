"""Fits that earlier builds saved, in format 1 and in format 2, open and predict as they did."""

import json
from pathlib import Path

import numpy as np
import pytest

import latentmix as lm

HERE = Path(__file__).parent
SAVED = [path for path in sorted(HERE.glob("fits-format-*/*.json")) if path.stem != "predicted"]
FORMAT_1 = [*sorted(HERE.glob("fits-0.2.0/*.json")), *(path for path in SAVED if path.parent.name == "fits-format-1")]
ROWS = [0, 1, 299, 300]
"""The rows of Holzinger's data whose predictions are kept beside the fits."""


def named(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", SAVED, ids=named)
def test_a_saved_fit_opens_whole_and_is_saved_again_in_format_2(path, tmp_path):
    saved, fit = json.loads(path.read_bytes()), lm.load(path)
    assert fit.loglik == saved["fit"]["loglik"] and fit.to_dict()["parameters"] == saved["estimates"]["rows"]
    assert str(fit) and fit.plot() and len(fit.sample(3)) == 3

    predicted = fit.predict(lm.datasets.holzinger()[ROWS])
    for column, expected in json.loads(path.with_stem("predicted").read_bytes())[path.stem].items():
        if path.stem != "own-structures" or not column.startswith("score_"):
            assert predicted[column].to_list() == pytest.approx(expected, abs=1e-6), column

    fit.save(tmp_path / "fit.json")
    assert json.loads((tmp_path / "fit.json").read_bytes())["format_version"] == 2
    again = lm.load(tmp_path / "fit.json")
    assert again.to_dict() == fit.to_dict() and again.predict(lm.datasets.holzinger()[ROWS]).equals(predicted)


def test_the_scores_of_groups_with_their_own_structures_follow_their_factors():
    """Format 1 had a column for each place in a structure, named after one group's factor there."""
    before = json.loads((HERE / "fits-format-1" / "predicted.json").read_bytes())["own-structures"]
    now = lm.load(HERE / "fits-format-1" / "own-structures.json").predict(lm.datasets.holzinger()[ROWS])
    by_place = np.column_stack([before["score_a"], before["score_b"]])
    assert now[:2].select("score_b", "score_c").to_numpy() == pytest.approx(by_place[:2], abs=1e-6)
    assert now[2:].select("score_a", "score_b").to_numpy() == pytest.approx(by_place[2:], abs=1e-6)


@pytest.mark.parametrize("path", [path for path in FORMAT_1 if path.stem != "efa"], ids=named)
def test_a_migrated_table_has_as_many_free_parameters_as_the_fit(path):
    fit = lm.load(path)
    rows = json.loads(fit.to_bytes())["parameters"]["rows"]
    # One of each set of probabilities follows from the others.
    implied = {"class_proportions": "class", "item_probabilities": "other"}
    counted = [row for row in rows if row["block"] not in implied or row[implied[row["block"]]] > 0]
    assert len({row["free"] for row in counted} - {None}) == fit.n_parameters


def test_a_migrated_fit_keeps_its_constraints_and_can_be_tested():
    strong = lm.load(HERE / "fits-format-1" / "strong.json")
    assert (strong.statistics["invariance"], strong.vary) == ("strong", ("factor-cov", "residuals"))
    configural = lm.cfa(lm.datasets.holzinger(), strong.structure, group="school").best()
    assert lm.nested_test(strong, configural).df == 8


@pytest.mark.parametrize("version", [1, 2])
def test_a_fit_is_refused_once_it_has_lost_its_checksum_or_its_version(version, tmp_path):
    saved = json.loads(lm.load(HERE / "fit-format-1.json").to_bytes())
    del saved["checksum"]
    (tmp_path / "fit.json").write_text(json.dumps(saved | {"format_version": version}))
    with pytest.raises(lm.StorageError, match="edited or damaged"):
        lm.load(tmp_path / "fit.json")
