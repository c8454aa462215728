"""Runs in real worker processes: killed, cancelled, queued, and short of disk."""

import errno
import io
import os
import shutil
import sys
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from filelock import FileLock
from joblib import cpu_count

from engine.errors import InputError
from engine.execution import fitting, spares, worker, workers
from engine.recipe import Recipe, Source
from engine.store.files import home as store_home, private_folder
from engine.store.jobs import RefitsJob, ValidationJob
from engine.studies import library
from engine.studies.run import Run
from engine.studies.study import DELETED


@pytest.fixture
def prepare(patients, export, tmp_path):
    """A new study of the same patients each time."""
    file, made = export(patients(120)), []

    def prepared(methods=("logistic",), repeats=4):
        study = library.new_study("Ward")
        recipe = Recipe(
            source=Source(path=file.name),
            outcome={"column": "Result", "event": "Died"},
            methods=methods,
            validation={"folds": 3, "repeats": repeats},
        )
        study.adopt(recipe, tmp_path)
        made.append(study.prepare())
        return study, made[-1]

    yield prepared
    for run in made:
        run.cancel()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finished(run):
    """Which file holds each finished task, so that doing one again would show."""
    return {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in run.folder.glob("tasks/*.json")
    }


def assert_same_results(run, reference):
    assert run.progress().state == "finished"
    assert not run.failures()
    for ours, theirs in zip(run.results(), reference.results(), strict=True):
        np.testing.assert_array_equal(ours.held_out.probabilities, theirs.held_out.probabilities)


def all_cores():
    held = ExitStack()
    for core in range(cpu_count()):
        held.enter_context(FileLock(private_folder(store_home() / "cores") / f"{core}.lock"))
    return held


def test_killed_cancelled_and_resumed_on_any_number_of_workers_a_run_gives_the_same_results(prepare):
    (_, reference), (study, run) = prepare(), prepare()
    worker.work(reference)
    # While the last task is locked the run cannot finish, however fast it goes.
    with FileLock(run.path(run.tasks[-1], "lock")):
        run.start(1)
        until(lambda: len(finished(run)) > 3)
        # A backup taken now misses the files that vanish as it goes.
        with suppress(shutil.Error):
            shutil.copytree(study.folder, backup := store_home() / "backup")
        (only,) = workers.living_workers(run.folder)
        only.kill()
        progress, kept = run.wait(), finished(run)
        assert (progress.state, progress.done) == ("stopped", len(kept))
        workers.start_workers(run.folder, 2)
        started = workers.living_workers(run.folder)
        assert len(started) == 2
        assert run.progress().state == "running"
        run.cancel()
        until(lambda: not any(each.is_running() for each in started))
        assert run.progress().state == "stopped"
        workers.start_workers(run.folder, 2)
        until(lambda: len(run.pending()) == 1)
        workers.living_workers(run.folder)[0].kill()
    run.wait()
    assert_same_results(run, reference)
    assert kept.items() <= finished(run).items()
    restored = library.copy_in(backup).latest_run
    assert restored.progress().state == "stopped"
    restored.start(1)
    restored.wait()
    assert_same_results(restored, reference)


def test_a_run_waits_its_turn_without_loading_its_libraries(prepare):
    _, run = prepare(repeats=1)
    with all_cores():
        run.start(1)
        until(lambda: workers.queued(run.folder))
        assert run.progress().done == 0
        (waiting,) = workers.living_workers(run.folder)
        assert not [part for part in waiting.memory_maps() if "sklearn" in part.path]
    assert run.wait().state == "finished"
    assert not workers.queued(run.folder)


@pytest.mark.parametrize("writes", [1, 8])
def test_a_full_disk_keeps_finished_work_and_says_why_the_run_stopped(prepare, monkeypatch, writes):
    (_, reference), (_, run) = prepare(repeats=1), prepare(repeats=1)
    worker.work(reference)
    room = iter(range(writes))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        worker.main(run.folder)
    kept = finished(run)
    assert (run.progress().state, run.progress().done, run.failures()) == ("stopped", len(kept), {})
    assert workers.why_stopped(run.folder) == "No space left on device."
    assert not list(run.folder.rglob("*.part"))
    worker.work(run)
    assert_same_results(run, reference)
    assert kept.items() <= finished(run).items()


def test_a_full_disk_leaves_the_recipe_as_it_was(monkeypatch):
    study = library.new_study("Ward")

    def half_written(path, text, _):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(type(study.folder), "write_text", half_written)
    with pytest.raises(OSError, match="full"):
        study.edit(lambda recipe: recipe.changed(name="Renamed"))
    assert study.recipe.name == "Ward"


def test_one_models_failure_spares_the_rest_and_quotes_no_value(prepare, monkeypatch):
    _, run = prepare(["logistic", "penalised-logistic"], repeats=1)
    fit = fitting.fit_task

    def failing(task, *arguments):
        if task.method == "logistic":
            raise FloatingPointError("CELL-1")
        return fit(task, *arguments)

    monkeypatch.setattr(fitting, "fit_task", failing)
    worker.work(run)
    assert run.progress().state == "finished"
    assert run.failures() == {"logistic": "It stopped with FloatingPointError."}
    assert "penalised-logistic" in [result.method.name for result in run.results()]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_the_store_is_for_this_account_only(prepare, home):
    study, run = prepare(repeats=1)
    worker.work(run)
    guarded = [
        home,
        library.library(),
        study.folder,
        *study.folder.rglob("*.parquet"),
        *study.folder.rglob("*.csv"),
    ]
    assert len(guarded) > 8
    assert [path for path in guarded if path.stat().st_mode & 0o077] == []


def test_deleting_ends_the_workers_and_leaves_nothing_that_can_be_written_to(prepare, home):
    study, run = prepare()
    with all_cores():
        run.start(1)
        until(lambda: workers.queued(run.folder))
        (waiting,) = workers.living_workers(run.folder)
        study.delete()
    until(lambda: not waiting.is_running())
    with pytest.raises(InputError, match="has been deleted"):
        study.edit(lambda recipe: recipe)
    with pytest.raises(InputError, match="has been deleted"):
        study.keep_file("late.csv", io.BytesIO(b"Age"))
    assert list(library.library().iterdir()) == []


def test_a_deletion_cut_short_is_finished_later_and_a_damaged_study_hides_no_other(prepare, monkeypatch):
    (doomed, _), (damaged, _), (whole, run) = prepare(), prepare(), prepare()
    with monkeypatch.context() as patch:
        patch.delattr(shutil, "rmtree")
        with pytest.raises(AttributeError):
            doomed.delete()
    (damaged.folder / "study.json").write_text('{"format": 1}')
    assert (doomed.folder / DELETED).exists()
    assert [study.id for study in library.studies()] == [whole.id]
    library.sweep()
    assert set(library.library().iterdir()) == {damaged.folder, whole.folder}
    assert Run(run.folder, run.study_folder).metadata.rows == 120


def test_spare_workers_take_a_run_and_any_left_over_end(prepare, tmp_path):
    run = prepare()[1]
    with spares.ready():
        first, second = (spare.process for spare in spares._ready)
        run.start(1)
        assert [each.pid for each in workers.living_workers(run.folder)] == [first.pid]
        assert not workers.living_workers(shutil.copytree(run.folder, tmp_path / "copy"))
        assert run.wait().state == "finished"
        assert second.poll() is None
    until(lambda: first.poll() is not None and second.poll() is not None)


def test_a_spare_ends_when_its_parent_goes():
    spare = spares.Spare(ahead=False)
    spare.process.stdin.close()
    until(lambda: spare.process.poll() == 0)


def test_work_asked_for_just_as_a_run_ends_is_done(prepare):
    run = prepare(repeats=1)[1]
    run.start(1)
    for job in (ValidationJob("naive-bayes"), RefitsJob("logistic")):
        until(lambda: not run.pending())
        run.ask_for(job)
        run.start(1)
        assert run.wait().state == "finished"


def test_a_run_that_another_replaces_says_so(prepare):
    study, run = prepare()
    with all_cores():
        run.start(1)
        until(lambda: workers.queued(run.folder))
        study.prepare(study.recipe.changed(seed=1))
    assert run.wait().state == "stopped"
    # As the command that was waiting on it does.
    run.cancel()
    assert workers.why_stopped(run.folder) == "It was cancelled by another run of this study."


@pytest.mark.skipif(os.name == "nt", reason="there the real launcher is used")
def test_a_worker_behind_a_launcher_as_on_windows_is_seen_to_wait(prepare, tmp_path, monkeypatch):
    (launcher := tmp_path / "python").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit\n')
    launcher.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(launcher))
    _, run = prepare()
    with all_cores():
        run.start(1)
        until(lambda: workers.queued(run.folder))
        (real,) = workers.living_workers(run.folder)[0].children()
        run.cancel()
        until(lambda: not real.is_running() or real.status() == "zombie")


def test_without_xgboost_only_the_methods_that_need_it_fail(prepare, tmp_path, monkeypatch):
    (private_folder(tmp_path / "broken") / "xgboost.py").write_text("raise OSError('libomp.dylib')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"))
    monkeypatch.setattr(spares, "MOST_SPARES", 1)
    _, run = prepare(["logistic", "xgboost"], repeats=1)
    with spares.ready():
        run.start(1)
        assert run.wait().state == "finished"
    assert list(run.failures()) == ["xgboost"]
    assert "XGBoost cannot be loaded" in run.failures()["xgboost"]
