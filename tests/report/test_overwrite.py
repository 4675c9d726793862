"""An overwrite that fails or is killed at any step leaves one result, whole, and the user's files as they were."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest

import latentmix as lm
from latentmix.cli.study import report
from latentmix.report import owned, write_report

OLD = {"a.csv": b"old a", "figures/b.svg": b"old b", "figures/only-old.svg": b"old c"}
NEW = {"a.csv": b"new a", "figures/b.svg": b"new b", "tables/only-new.csv": b"new d"}
MINE = {"notes.txt": b"mine", "figures/mine.svg": b"mine too"}


def visible(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if not path.parts[0].startswith(".")}


def write(folder, files):
    owned.replace(folder / "result.json", {}, files, overwrite=True)


def filled(folder, files):
    write(folder, files)
    for name, content in MINE.items():
        (folder / name).write_bytes(content)
    return visible(folder)


def before_each_step(patch, action):
    """Call the action with the step's number before every rename and every flush to disk."""
    steps, busy = itertools.count(), []

    def watched(call):
        def step(*arguments):
            if not busy:
                busy.append(True)
                try:
                    action(next(steps))
                finally:
                    busy.clear()
            return call(*arguments)

        return step

    patch.setattr(Path, "rename", watched(Path.rename))
    patch.setattr(os, "fsync", watched(os.fsync))


def states_during(monkeypatch, folder, work):
    """A copy of the folder as a kill would leave it at each step of the work."""
    copies = []
    with monkeypatch.context() as patch:
        before_each_step(patch, lambda step: copies.append(shutil.copytree(folder, f"{folder}-{step}")))
        work()
    return list(map(Path, copies))


# Four flushes, the hidden folder's naming, and four moves each way.
STEPS = 13


@pytest.mark.parametrize("failing", range(STEPS))
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), lm.StorageError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_at_any_step_keeps_the_old_result(tmp_path, monkeypatch, failing, fault, raised):
    old = filled(tmp_path, OLD)

    def fail(step):
        if step == failing:
            raise fault

    before_each_step(monkeypatch, fail)
    with pytest.raises(raised):
        write(tmp_path, NEW)
    assert visible(tmp_path) == old
    assert not list(tmp_path.glob(".*"))


def test_a_kill_at_any_step_mixes_nothing_and_the_next_run_finds_a_whole_result(tmp_path, monkeypatch):
    old, new = filled(tmp_path / "out", OLD), filled(tmp_path / "other", NEW)
    killed = states_during(monkeypatch, tmp_path / "out", lambda: write(tmp_path / "out", NEW))
    assert visible(tmp_path / "out") == new
    assert len(killed) == STEPS + 1
    for folder in killed:
        whole = new if folder == killed[-1] else old
        # The run that restores the result may be killed in its turn.
        killed_again = states_during(monkeypatch, folder, lambda at=folder: owned.earlier(at / "result.json", True))
        for state in [folder, *killed_again]:
            left = visible(state)
            assert MINE.items() <= left.items()
            assert left.items() <= old.items() or left.items() <= new.items()
            assert "result.json" not in left or left == whole
            with pytest.raises(lm.StorageError, match="holds earlier results"):
                owned.earlier(state / "result.json", overwrite=False)
            assert visible(state) == whole


@pytest.mark.parametrize("overtaken", range(STEPS))
def test_of_two_runs_at_once_one_result_stands_whole(tmp_path, monkeypatch, overtaken):
    rival = {"a.csv": b"rival a", "figures/e.svg": b"rival e"}
    filled(tmp_path / "out", OLD)
    before_each_step(monkeypatch, lambda step: step == overtaken and write(tmp_path / "out", rival))
    try:
        write(tmp_path / "out", NEW)
        winner = NEW
    except lm.StorageError:
        winner = rival
    monkeypatch.undo()
    assert visible(tmp_path / "out") == filled(tmp_path / "other", winner)


def test_a_studys_summary_and_report_change_together(tmp_path):
    generator = {"model": "lca", "n": 60, "classes": 2, "items": 4, "gap": 0.6}
    lm.simulate({"generator": generator, "analyses": {"a": {"model": "lca"}}}, out=tmp_path, reps=2)
    summary = (tmp_path / "summary.csv").read_bytes()
    (tmp_path / "summary.csv").write_text("earlier")
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(lm.StorageError, match="not from an earlier result"):
        report(tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "earlier"
    (tmp_path / "report.html").unlink()
    report(tmp_path)
    assert (tmp_path / "summary.csv").read_bytes() == summary


@pytest.mark.parametrize(
    "save",
    [lambda fit, folder: fit.save(folder / "fit.json", overwrite=True), lambda *at: write_report(*at, overwrite=True)],
    ids=["save", "write_report"],
)
def test_a_full_disk_keeps_a_saved_fit_and_a_report(tmp_path, monkeypatch, carcinoma, save):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(carcinoma[1], tmp_path)
    old = visible(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(lm.StorageError, match="No space left"):
        save(carcinoma[2], tmp_path)
    assert visible(tmp_path) == old
