"""Studies on a real scheduler with worker processes, all on loopback and with TLS."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import latentmix as lm

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

MANUAL = (Path(__file__).parents[2] / "docs/studies.md").read_text("utf-8")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Starts a cluster whose workers see this code in place of latentmix, if any is given, and gives a client."""
    opened = []

    def cluster(workers, latentmix=None):
        if latentmix is not None:
            (tmp_path / "latentmix.py").write_text(latentmix)
            monkeypatch.syspath_prepend(tmp_path)
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
        options = {"n_workers": workers, "threads_per_worker": 1, "local_directory": tmp_path, "security": True}
        opened.append(distributed.LocalCluster(**options, **local, scheduler_kwargs={"dashboard": False}))
        opened.append(distributed.Client(opened[-1], set_as_default=False))
        return opened[-1]

    yield cluster
    for own in reversed(opened):
        own.close()


def test_a_cluster_that_loses_a_worker_gives_the_same_summary(cluster, design, summary_of):
    client, calls = cluster(workers=2), []
    assert client.scheduler.address.startswith("tls://")

    def progress(done, total):
        calls.append((done, total))
        if len(calls) == 4:
            psutil.Process(min(client.run(os.getpid).values())).kill()

    study = lm.simulate(design, reps=200, scheduler=client, progress=progress)
    assert calls == [(done, 800) for done in range(0, 801, 20)]
    assert summary_of(study) == summary_of(lm.simulate(design, reps=200))

    # A user's client takes a user's functions, and stays open.
    design["analyses"] = {"rows": lambda replication: {"rows": len(replication.data)}}
    assert lm.simulate(design, reps=2, scheduler=client).select("rows")["value"].to_list() == [60, 60, 90, 90]
    assert client.status == "running"

    lock = threading.Lock()
    with pytest.raises(lm.DesignError, match="cannot be sent to workers"):
        lm.simulate(design | {"analyses": {"own": lambda _: {"x": lock.locked()}}}, scheduler=client)
    with pytest.raises(lm.DesignError, match=r"Cannot reach the scheduler .* TLS settings"):
        lm.simulate(design, scheduler=client.scheduler.address)


@pytest.mark.parametrize(
    ("latentmix", "said"),
    [
        ("raise ModuleNotFoundError('No module named latentmix')", "A worker cannot import latentmix"),
        ("__version__ = '0.0.1'", r"A worker has latentmix 0\.0\.1"),
    ],
)
def test_a_worker_without_this_latentmix_stops_the_run(cluster, design, tmp_path, latentmix, said):
    with pytest.raises(lm.DesignError, match=said):
        lm.simulate(design, out=tmp_path / "out", scheduler=cluster(1, latentmix))
    assert lm.Study(tmp_path / "out").missing == 180


@pytest.mark.parametrize("address", ["tcp://node.invalid:8786", "node.invalid:8786", "localhost.invalid:8786", ""])
def test_an_address_without_tls_is_refused_unconnected(design, tmp_path, monkeypatch, address):
    monkeypatch.setattr(distributed, "Client", lambda *_, **__: pytest.fail("It connected."))
    with pytest.raises(lm.DesignError, match="does not use TLS"):
        lm.simulate(design, out=tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("openssl"), reason="needs a shell and OpenSSL")
def test_the_manuals_job_script_runs_a_study_and_cleans_up(design_file, tmp_path, uninterrupted):
    (script,) = re.findall(r"```sh\n(#!/bin/sh.*?)```", MANUAL, re.DOTALL)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    one_machine = f"""
        hostname() {{ echo 127.0.0.1; }}
        srun() {{ shift; exec "{sys.executable}" -m dask "$@" --host 127.0.0.1; }}
        dask() {{ exec "{sys.executable}" -m dask "$@"; }}
        latentmix() {{ "{sys.executable}" -m latentmix "$@"; }}
    """
    design_file.rename(tmp_path / "mine.toml")
    command = ["sh", "-c", one_machine + script.replace("8786", str(port))]
    with (tmp_path / "log").open("w") as log:
        job = subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log, start_new_session=True)
    try:
        assert job.wait() == 0, (tmp_path / "log").read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
    assert (tmp_path / "runs/a/summary.csv").read_bytes() == uninterrupted
    assert "tcp://" not in (tmp_path / "log").read_text()
    assert not list(tmp_path.glob(".dask-*"))
