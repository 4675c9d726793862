"""However a study is cut up or interrupted, its summary is the same."""

import random
import signal
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import latentmix as lm

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

KILLED = """
import os, signal, sys, threading
import latentmix as lm

design, out, writes, share, torn = *sys.argv[1:3], *map(float, sys.argv[3:])
sync = os.fsync

def kill():
    os.kill(os.getpid(), signal.SIGKILL)

def fsync(file):
    global writes
    writes -= 1
    if writes == 0 and not torn:
        threading.Timer(share * 0.02, kill).start()
    elif writes <= 0:
        os.ftruncate(file, int(share * os.fstat(file).st_size))
        kill()
    sync(file)

os.fsync = fsync
lm.simulate(design, out=out, reps=300, threads=2)
"""


def test_two_threads_give_the_summary_of_one(design, summary_of, uninterrupted):
    assert summary_of(lm.simulate(design, threads=2)) == uninterrupted


@pytest.mark.parametrize(
    ("preset", "where"),
    [("fmm-procedures", "situation=C1"), ("gom-vs-lca", ["items=5", "n=200", "gap=0.3", "ratio=0.5/0.5"])],
)
def test_presets_do_not_depend_on_threads(preset, where, summary_of):
    one, two = (lm.simulate(preset, where=where, reps=2, threads=threads) for threads in (1, 2))
    assert one.failures.is_empty()
    assert summary_of(one) == summary_of(two)


@posix
def test_a_run_killed_twenty_times_resumes_to_the_same_summary(start, design_file, tmp_path, summary_of):
    """Every other kill tears a file as it is written; the rest come at a random time after a write."""
    out, chance = tmp_path / "out", random.Random(1)
    for kill in range(20):
        child = start("-c", KILLED, design_file, out, chance.randint(1, 3), chance.random(), 1 - kill % 2)
        assert child.wait() == -signal.SIGKILL, child.stderr.read()
    assert len(list(out.rglob("*.partial"))) >= 8
    assert 0 < lm.Study(out).missing < 1000
    resumed = lm.simulate(design_file, out=out, reps=300)
    assert summary_of(resumed) == summary_of(lm.simulate(design_file, reps=300))


def test_shards_divide_the_work_and_merge(design, tmp_path, summary_of, uninterrupted):
    missing = [lm.simulate(design, out=tmp_path, shard=f"{index}/5").missing for index in (3, 1, 5, 2, 4)]
    assert missing == [155, 110, 70, 25, 0]
    assert summary_of(lm.Study(tmp_path)) == uninterrupted


def test_a_top_up_does_only_what_is_lacking(design, tmp_path, summary_of, uninterrupted):
    lm.simulate(design, out=tmp_path, reps=7)
    calls = []
    study = lm.simulate(design, out=tmp_path, progress=lambda *call: calls.append(call))
    assert calls == [(done, 4 * 38) for done in range(4 * 38 + 1)]
    assert summary_of(study) == uninterrupted


def test_more_replications_levels_and_analyses_leave_earlier_results_as_they_are(design):
    before = lm.simulate(design, reps=3).results()
    design["factors"]["n"].insert(0, 30)
    design["analyses"] = {"first": design["analyses"]["lca"] | {"classes": "2-3"}} | design["analyses"]
    after = lm.simulate(design, reps=5).results({"n": [60, 90]})
    assert_frame_equal(after.filter(pl.col("rep") <= 3, analysis="lca"), before, check_exact=True)


def test_widening_the_selection_adds_cells(design, tmp_path, summary_of, uninterrupted):
    assert lm.simulate(design, out=tmp_path, where="n=90").summary["n"].unique().to_list() == [90]
    assert summary_of(lm.simulate(design, out=tmp_path)) == uninterrupted


def test_simultaneous_runs_share_a_folder(start, design_file, tmp_path, summary_of, uninterrupted):
    command = ("-m", "latentmix", "simulate", design_file, "--out", tmp_path / "out", "--threads", 1, "--reps")
    for child in [start(*command, 45), start(*command, 33)]:
        errors = child.communicate()[1]
        assert child.returncode == 0, errors
    assert summary_of(lm.Study(tmp_path / "out")) == uninterrupted


def test_a_replication_stored_twice_counts_once(design, tmp_path, summary_of, uninterrupted):
    lm.simulate(design, out=tmp_path)
    shorter = lm.simulate(design, reps=33)
    for path in (shorter.folder / "results").iterdir():
        (tmp_path / "results" / path.name).write_bytes(path.read_bytes())
    assert summary_of(lm.Study(tmp_path)) == uninterrupted


@posix
def test_ctrl_c_stops_a_run_and_keeps_its_work(start, design_file, tmp_path):
    command = ("-m", "latentmix", "simulate", design_file, "--out", tmp_path / "out", "--reps", 1000)
    child = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    assert child.stderr.readline().startswith("Replications: 400 of 4,000")
    child.send_signal(signal.SIGINT)
    assert "The same command resumes" in child.communicate()[1]
    assert child.returncode == 130
    assert 0 < lm.Study(tmp_path / "out").missing < 4000
