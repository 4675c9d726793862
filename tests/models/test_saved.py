"""A saved fit that was damaged or edited is refused, and one that 0.2.0 saved opens."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

import latentmix as lm

RELEASED = Path(__file__).with_name("fits-0.2.0")
UNCHECKSUMMED = sorted(RELEASED.glob("*.json"))
each_released = pytest.mark.parametrize("released", UNCHECKSUMMED, ids=lambda path: path.stem)
ADVICE = r"fit\.json .*restore it from a copy"


@pytest.fixture(scope="module")
def fit():
    return lm.lca(lm.datasets.values(), 2, starts=2, threads=1)[2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.json"


def test_one_changed_bit_anywhere_is_refused(fit, path):
    whole, chance = fit.to_bytes(), random.Random(0)
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        with pytest.raises(lm.StorageError, match=ADVICE):
            lm.load(path)


def test_the_checksum_covers_keys_that_the_reader_does_not_know(fit, path):
    replace(fit, record=fit.record | {"later": [1.5]}, stored=fit.estimates).save(path)
    assert lm.load(path).record["later"] == [1.5]
    saved = json.loads(path.read_bytes())
    saved["fit"]["later"] = [2.5]
    path.write_text(json.dumps(saved))
    with pytest.raises(lm.StorageError, match=ADVICE):
        lm.load(path)


def test_other_spacing_and_line_ends_are_no_damage(fit, path):
    path.write_text(json.dumps(json.loads(fit.to_bytes()), indent=4), newline="\r\n")
    assert lm.load(path).to_dict() == fit.to_dict()


@each_released
def test_a_fit_without_a_checksum_opens_and_gains_one_when_saved(released, path):
    saved = json.loads(released.read_bytes())
    lm.load(released).save(path)
    assert "checksum" in json.loads(path.read_bytes())
    assert lm.load(path).parameters["value"].to_list() == [row["value"] for row in saved["estimates"]["rows"]]


def places(value):
    """Each container in the document with each of its keys, or with its first index."""
    keys = list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys:
        yield value, key
        yield from places(value[key])


def edits(saved):
    """Changes the document in one place at a time, and says how."""
    for container, key in places(saved):
        whole = container.copy()
        other_type = 7 if isinstance(whole[key], str) else "text"
        for edit in ("remove", None, other_type, -1, [], {}, [[0.5]]):
            if edit == "remove":
                del container[key]
            else:
                container[key] = edit
            yield key, edit
            container.clear()
            container.update(whole) if isinstance(container, dict) else container.extend(whole)


@each_released
def test_any_edit_of_a_fit_without_a_checksum_is_refused_or_leaves_its_predictions(released, path):
    saved, right = json.loads(released.read_bytes()), lm.load(released)
    data = right.sample(5) if not right.schema.covariates else RELEASED / "data.csv"
    predicted = right.predict(data)
    for edit in edits(saved):
        path.write_text(json.dumps(saved))
        try:
            loaded = lm.load(path)
        except lm.StorageError as error:
            assert "fit.json" in str(error)
        else:
            assert loaded.predict(data).equals(predicted), edit
            assert loaded.parameters["value"].equals(right.parameters["value"]) or edit[0] in (0, "value"), edit
            assert str(loaded) and len(loaded.starts) and len(loaded.sample(3)) == 3, edit


@pytest.mark.parametrize("part", [None, "schema", "fit", "estimates"])
def test_a_missing_key_is_refused_without_a_checksum(part, path):
    whole = json.loads(UNCHECKSUMMED[0].read_bytes())
    for key in whole.get(part, whole):
        saved = json.loads(UNCHECKSUMMED[0].read_bytes())
        del saved.get(part, saved)[key]
        path.write_text(json.dumps(saved))
        with pytest.raises(lm.StorageError, match=ADVICE):
            lm.load(path)
