"""A real Dask scheduler and two worker processes on loopback."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from engine.errors import InputError
from engine.execution import cluster, worker, workers
from engine.execution.final_model import checked_final_model
from engine.recipe import Recipe, Source
from engine.store.jobs import (
    OverviewJob,
)
from engine.studies import library
from engine.validation.tasks import Task

# Dask runs this in each worker. While the file "hold" exists, every search goes round without end.
PRELOAD = """
import os, time
from engine.execution import cluster

def held(self, step, relay=cluster._Relay.__call__):
    relay(self, step)
    while os.path.exists("hold"):
        time.sleep(0.05)
        relay(self, step)

cluster._Relay.__call__ = held
"""


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def prepare(patients, export, tmp_path):
    file, made = export(patients(100).assign(Days=np.arange(100) * 7 % 90 + 1)), []

    def prepared():
        study = library.new_study("Ward")
        recipe = Recipe(
            source=Source(path=file.name),
            outcome={"column": "Result", "event": "Died", "time": "Days", "horizon": 45},
            methods=["logistic", "ga-knn", "cox", "survival-trees"],
            validation={"folds": 3, "repeats": 1},
        )
        study.adopt(recipe, tmp_path)
        made.append(study.prepare())
        return made[-1]

    yield prepared
    for run in made:
        run.cancel()


@pytest.fixture
def dask(tmp_path, monkeypatch):
    """The two workers' processes. They have a folder of their own, and no store."""
    (far := tmp_path / "far").mkdir()
    (far / "preload.py").write_text(PRELOAD)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("GRAFTWISE_CLUSTER", address := f"tcp://127.0.0.1:{port}")
    # This checkout's engine, and not whichever is installed.
    tests = Path(__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [tests / "browser" / "offline", tests.parent])))
    monkeypatch.setenv("OUTBOUND_LOG", str(tmp_path / "outbound.txt"))

    def started(role, *options):
        loopback = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *loopback, *options]
        return subprocess.Popen(command, cwd=far, env=os.environ | {"GRAFTWISE_HOME": str(far / "no-store")})

    options = (address, "--nthreads=1", "--no-nanny", "--preload=preload.py", "--local-directory=.")
    processes = [
        started("scheduler", f"--port={port}"),
        started("worker", *options),
        started("worker", *options),
    ]
    yield processes[1:]
    for process in processes:
        process.kill()
        process.wait()
    assert not (tmp_path / "outbound.txt").exists()


def test_a_cluster_shows_progress_cancels_survives_a_killed_worker_and_gives_the_same_results(
    dask, prepare, tmp_path
):
    hold = tmp_path / "far" / "hold"
    reference, run, search = prepare(), prepare(), Task("ga-knn")
    worker.work(reference)

    def scratch_folders():
        return list(hold.parent.rglob("run.json"))

    def searches_under_way():
        assert run.progress().state == "running", workers.why_stopped(run.folder)
        return sum(bool(run.history(task)) for task in run.pending())

    hold.touch()
    run.start()
    until(lambda: searches_under_way() == 2)
    assert len(scratch_folders()) == 2
    run.cancel()
    until(lambda: not scratch_folders())
    assert run.progress().state == "stopped"

    run.ask_for(OverviewJob("logistic"))
    for task in run.pending():
        run.path(task, "jsonl").unlink(missing_ok=True)
    run.start()
    until(lambda: searches_under_way() == 2)
    dask[0].kill()
    hold.unlink()
    assert run.wait().state == "finished", workers.why_stopped(run.folder)

    assert not run.failures()
    for ours, theirs in zip(run.results(), reference.results(), strict=True):
        np.testing.assert_array_equal(ours.held_out.probabilities, theirs.held_out.probabilities)
        assert ours.fold_variables == theirs.fold_variables
        np.testing.assert_equal(ours.curves, theirs.curves)
        assert bool(ours.curves) == ours.method.has_curve
    assert run.history(search) == reference.history(search) != []
    # The model that came back is loaded, and gives the predictions that were stored with it.
    assert not any(checked_final_model(run, name).changed for name in ("ga-knn", "cox", "survival-trees"))
    assert not list(run.folder.rglob("*.rebuilt.skops"))
    assert run.overview("logistic")
    assert not (hold.parent / "no-store").exists()


def test_a_worker_with_other_libraries_is_refused():
    with pytest.raises(InputError, match=r"A cluster worker has numpy .* and this computer 0\.1"):
        cluster._on_worker([], "", Task("logistic"), "", cluster._versions() | {"numpy": "0.1"})


def test_an_address_that_is_no_cluster_stops_the_run_with_the_reason(prepare, monkeypatch):
    monkeypatch.setenv("GRAFTWISE_CLUSTER", "no-such-scheme://127.0.0.1")
    worker.main((run := prepare()).folder)
    assert (run.progress().state, run.progress().done) == ("stopped", 0)
    assert "did not answer" in workers.why_stopped(run.folder)


@pytest.mark.parametrize(
    ("address", "tried"),
    [
        ("tcp://cluster.example:8786", False),
        ("cluster.example:8786", False),
        ("ws://192.0.2.7:8786", False),
        ("tcp://localhost.example:8786", False),
        ("tcp://[::1", False),
        ("tls://cluster.example:8786", True),
        ("localhost:8786", True),
        ("tcp://[::1]:8786", True),
    ],
)
def test_a_cluster_off_this_machine_needs_tls(monkeypatch, address, tried):
    # A stand-in, so that no connection is tried whatever the rule decides.
    monkeypatch.setattr(cluster, "Client", client := Mock(side_effect=OSError))
    with pytest.raises(InputError, match="did not answer" if tried else "a tls:// address"):
        cluster.drive(None, address)
    assert client.called == tried
