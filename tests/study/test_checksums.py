"""Damage to a study's folder is noticed, and a folder of format 1 gains checksums when it is resumed."""

import json
import os
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import latentmix as lm


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "old")


def manifest(folder):
    return json.loads((folder / "study.json").read_bytes())


def store_design(folder, design):
    (folder / "study.json").write_text(json.dumps(manifest(folder) | {"design": design}))


def damage_in_turn(path, step=1):
    """Changes one bit of each byte in turn, and restores the file."""
    whole, chance = path.read_bytes(), random.Random(0)
    for position in range(0, len(whole), step):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        yield position
    path.write_bytes(whole)


def assert_every_change_is_named(folder, path, step=1):
    for _ in damage_in_turn(path, step):
        with pytest.raises(lm.StorageError, match=rf"{re.escape(path.name)} .*(delete|restore) it"):
            lm.Study(folder).results()


@pytest.mark.parametrize("pattern", ["study.json", "requests/*", "results/*"])
def test_one_changed_bit_anywhere_names_the_file(design, tmp_path, pattern):
    lm.simulate(design, out=tmp_path, reps=2, where=["n=60", "gap=0.5"])
    (path,) = tmp_path.glob(pattern)
    assert_every_change_is_named(tmp_path, path)


@pytest.mark.parametrize("mishap", ["renamed", "rewritten", "emptied"])
def test_a_file_that_is_not_the_one_that_was_written_is_refused(design, tmp_path, mishap):
    lm.simulate(design, out=tmp_path, reps=2)
    path, other, *_ = sorted(tmp_path.glob("results/*"))
    if mishap == "rewritten":
        pl.read_parquet(path.read_bytes()).with_columns(value=0.0).write_parquet(path)
    else:
        path.write_bytes(other.read_bytes() if mishap == "renamed" else b"")
    with pytest.raises(lm.StorageError, match=f"{path.name} is damaged"):
        lm.Study(tmp_path).results()


def test_resuming_format_1_keeps_its_results_and_protects_them(old):
    before, files = lm.Study(old).results(), sorted(old.glob("results/*"))
    assert manifest(old)["format_version"] == 1
    study = lm.simulate(manifest(old)["design"], out=old, reps=4)
    assert (manifest(old)["format_version"], study.progress["n_done"].to_list()) == (2, [4, 4])
    kept = study.results().join(before, ["generator", "rep"], "semi", maintain_order="left")
    assert_frame_equal(kept, before, check_exact=True)
    assert pl.read_parquet(old / "results/*.parquet").height == study.results().height
    for path in files:
        assert_every_change_is_named(old, path, step=37)


@pytest.mark.parametrize("writes", range(4))
def test_an_interrupted_upgrade_loses_nothing(old, monkeypatch, writes):
    before, room = lm.Study(old).results(), iter(range(writes))

    def fsync(_):
        if next(room, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", fsync)
        lm.simulate(manifest(old)["design"], out=old, reps=2)
    assert_frame_equal(lm.Study(old).results(), before)
    assert_frame_equal(lm.simulate(manifest(old)["design"], out=old, reps=2).results(), before)


def test_shards_may_upgrade_a_folder_at_once(old):
    design = manifest(old)["design"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda index: lm.simulate(design, out=old, reps=4, shard=(index, 4), threads=1), range(1, 5)))
    assert lm.Study(old).results()["rep"].unique().sort().to_list() == [1, 2, 3, 4]
    assert lm.Study(old).missing == 0


def test_a_begun_study_resumes_with_a_key_that_has_no_effect(old):
    design = manifest(old)["design"]
    design["analyses"]["gom"]["sweeps"] = 100
    store_design(old, design)
    assert lm.simulate(design, out=old, reps=3).missing == 0


def test_a_function_of_format_1_is_vouched_for_once_and_then_checked(old):
    design = manifest(old)["design"]
    store_design(old, design | {"metrics": ["function <lambda> 0123456789abcdef"]})
    design["metrics"] = [lambda *_: {"x": 1}]
    with pytest.raises(lm.DesignError, match=r"0\.2\.0 or earlier.*assume_same_functions=True"):
        lm.simulate(design, out=old, reps=3)
    lm.simulate(design, out=old, reps=3, assume_same_functions=True)
    assert lm.simulate(design, out=old, reps=4).missing == 0
    with pytest.raises(lm.DesignError, match="another design"):
        lm.simulate(design | {"metrics": [lambda *_: {"x": 2}]}, out=old, reps=5)


@pytest.mark.parametrize("key", ["name", "seed", "factors", "generator", "analyses", "metrics"])
def test_a_broken_design_of_format_1_is_a_storage_error(old, key):
    store_design(old, manifest(old)["design"] | {key: None})
    with pytest.raises(lm.StorageError, match=r"study\.json"):
        lm.Study(old)
