"""Studies on a real scheduler with worker processes, all on loopback."""

import subprocess

import pytest

import latentmix as lm

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(start, tmp_path):
    """A client, and the workers' processes."""

    def dask(*arguments):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        where = ("--scheduler-file", tmp_path / "scheduler.json")
        return start("-m", "dask", *arguments, *local, *where, stderr=subprocess.DEVNULL, cwd=tmp_path)

    dask("scheduler", "--port", 0)
    workers = [dask("worker", "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path) for _ in range(2)]
    with distributed.Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
        yield client, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_summary(cluster, design, summary_of):
    client, workers = cluster
    calls = []

    def progress(done, total):
        calls.append((done, total))
        if len(calls) == 4:
            assert len(client.nthreads()) == 2
            workers[0].kill()

    study = lm.simulate(design, reps=200, scheduler=client.scheduler.address, progress=progress)
    assert len(client.nthreads()) == 1
    assert calls == [(done, 800) for done in range(0, 801, 20)]
    assert summary_of(study) == summary_of(lm.simulate(design, reps=200))

    # A user's client takes a user's functions, and stays open.
    design["analyses"] = {"rows": lambda replication: {"rows": len(replication.data)}}
    assert lm.simulate(design, reps=2, scheduler=client).select("rows")["value"].to_list() == [60, 60, 90, 90]
    assert client.status == "running"
