"""What a study's folder accepts, refuses and survives."""

import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier

import pytest

import latentmix as lm
from latentmix.files import write_once

VERSION_1 = Path(__file__).parent / "format-1"


def test_a_folder_of_format_1_opens_with_the_same_summary(tmp_path, summary_of):
    study = lm.Study(shutil.copytree(VERSION_1, tmp_path / "copy"))
    assert summary_of(study).splitlines() == (VERSION_1 / "summary.csv").read_bytes().splitlines()
    assert study.progress.rows() == [("gom", 3, 3, 0), ("lca", 3, 2, 1)]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda design: design.update(seed=8), "seed is 7 there and 8 here"),
        (lambda design: design["generator"].update(items=6), "generator.items is 5 there and 6 here"),
        (lambda design: design["analyses"]["lca"].pop("starts"), "analyses.lca.starts is 2 there and absent here"),
        (lambda design: design["factors"]["n"].append(120), "factors.n.120 is absent there and present here"),
        (lambda design: design["factors"].update(n=[60.0, 90]), "factors.n.60 is present there and absent here"),
    ],
)
def test_another_design_is_refused_naming_what_differs(design, tmp_path, change, named):
    lm.simulate(design, out=tmp_path, reps=1)
    before = sorted(tmp_path.rglob("*"))
    change(design)
    with pytest.raises(lm.DesignError, match=named):
        lm.simulate(design, out=tmp_path, reps=2)
    assert sorted(tmp_path.rglob("*")) == before


def test_a_design_in_another_order_or_with_another_name_resumes(design, tmp_path, summary_of, uninterrupted):
    lm.simulate(design, out=tmp_path, reps=5)
    design["factors"] = {name: levels[::-1] for name, levels in reversed(design["factors"].items())}
    design["generator"] = dict(reversed(design["generator"].items()))
    assert summary_of(lm.simulate(design | {"name": "renamed"}, out=tmp_path)) == uninterrupted


def scaled(replication, by):
    return {"x": by * replication.number}


class Scaled:
    def __init__(self, by):
        self.by = by

    def __call__(self, replication):
        return scaled(replication, self.by)


@pytest.mark.parametrize(
    "make",
    [
        lambda by: lambda replication: scaled(replication, by),
        lambda by: lambda replication, by=by: scaled(replication, by),
        lambda by: partial(scaled, by=by),
        lambda by: eval("lambda replication: {'x': BY * replication.number}", {"BY": by}),
        lambda by: eval(f"lambda replication: {{'x': {by} * replication.number}}"),
        Scaled,
    ],
    ids=["closure", "default", "partial", "global", "constant", "object"],
)
def test_a_function_is_another_design_once_a_value_that_it_reads_changes(design, tmp_path, make):
    lm.simulate(design | {"analyses": {"own": make(2)}}, out=tmp_path, reps=1)
    assert lm.simulate(design | {"analyses": {"own": make(2)}}, out=tmp_path, reps=2).select("x")["value"][0] == 3
    with pytest.raises(lm.DesignError, match=r"analyses\.own is"):
        lm.simulate(design | {"analyses": {"own": make(3)}}, out=tmp_path, reps=3)


def test_a_global_that_only_shares_an_attributes_name_is_no_part_of_a_function(design, tmp_path):
    for reps in (1, 2):
        own = eval("lambda replication: {'x': replication.number}", {"number": reps})
        assert lm.simulate(design | {"analyses": {"own": own}}, out=tmp_path, reps=reps).missing == 0


@pytest.mark.parametrize("name", ["notes.txt", "study.json"])
def test_a_folder_that_is_not_a_study_is_left_alone(design, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for out in (tmp_path, tmp_path / name):
        with pytest.raises(lm.StorageError):
            lm.simulate(design, out=out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    manifest = json.loads((VERSION_1 / "study.json").read_text()) | {"format_version": 3}
    (tmp_path / "study.json").write_text(json.dumps(manifest))
    with pytest.raises(lm.StorageError, match="upgrade"):
        lm.Study(tmp_path)


def test_of_writers_at_once_all_see_one_content_without_hard_links(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "link")
    together = Barrier(4)

    def write(path, content):
        together.wait()
        write_once(path, content)
        return path.read_bytes()

    with ThreadPoolExecutor(4) as pool:
        for trial in range(30):
            path = tmp_path / str(trial) / "study.json"
            assert set(pool.map(write, [path] * 4, [b"a", b"b", b"c", b"d"])) == {path.read_bytes()}


@pytest.mark.parametrize(("writes", "kept"), [(0, 0), (6, 45)])
def test_a_full_disk_is_a_clear_error_with_finished_work_intact(
    design, tmp_path, monkeypatch, summary_of, uninterrupted, writes, kept
):
    room, calls = iter(range(writes)), []

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(lm.StorageError, match=r"No space left on device.*intact"):
        patch.setattr(os, "fsync", fsync)
        lm.simulate(design, out=tmp_path)
    assert not list(tmp_path.rglob("*.partial"))
    assert summary_of(lm.simulate(design, out=tmp_path, progress=lambda *call: calls.append(call))) == uninterrupted
    assert calls[0] == (0, 180 - kept)


def test_a_damaged_file_is_named_and_replaced_once_deleted(design, tmp_path, summary_of, uninterrupted):
    lm.simulate(design, out=tmp_path)
    path = min(tmp_path.glob("results/*-21-40.parquet"))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(lm.StorageError, match=f"{path.name} is damaged"):
        lm.simulate(design, out=tmp_path)
    path.unlink()
    assert lm.Study(tmp_path).missing == 20
    assert summary_of(lm.simulate(design, out=tmp_path)) == uninterrupted
