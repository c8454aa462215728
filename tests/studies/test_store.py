"""Which run answers a recipe, and what survives damage, a kill or a careless command."""

import io
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock

from engine.catalogue.methods import Method
from engine.cli import main
from engine.cli.outputs import check_output
from engine.cohort.holdout import study_cohort
from engine.errors import DamagedFileError, InputError
from engine.execution import workers
from engine.execution.fitting import carry_out
from engine.execution.worker import work
from engine.papers import PAPERS
from engine.store import files, plan
from engine.store.jobs import (
    PublishedJob,
)
from engine.store.run import StoredRun
from engine.studies import archive, in_use, library
from engine.studies.answers import summary
from engine.studies.study import Study
from engine.studies.versions import add_version, delete_version, folder_of, frozen_versions, rename_version
from engine.validation.tasks import Task

LEAK, FOLD = "Days to death", Task("logistic", 0, 1)


@pytest.fixture(scope="module")
def original(studied, patients):
    frame = patients(120)
    run = studied(frame.assign(**{LEAK: np.random.default_rng(1).integers(1, 900, len(frame))}))
    assert [each.column for each in run.metadata.excluded if each.kind in ("leak", "question")] == [LEAK]
    in_use.freeze(run, "logistic", "First")
    return run


@pytest.fixture
def study(original):
    return library.copy_in(original.study_folder)


@pytest.fixture(autouse=True)
def workers_in_this_process(monkeypatch):
    monkeypatch.setattr(workers, "start_workers", lambda folder, _: work(StoredRun(folder)))


def held_out(run):
    return run.results()[-1].held_out.probabilities


def hidden(folder):
    return [path for path in folder.rglob(".*") if path.name not in (".stopped", ".compiling")]


def killed(action, *arguments):
    """Runs the action in a child that dies, with no clean-up, just before it first renames anything large."""
    if not hasattr(os, "fork"):
        pytest.skip("Windows cannot fork")
    if (child := os.fork()) == 0:
        rename = Path.replace

        def die(source, target):
            if source.is_dir() or target.name.endswith(".zip") or action == Study.create:
                os._exit(9)
            return rename(source, target)

        try:
            Path.replace = die
            action(*arguments)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


def test_confirming_a_variable_keeps_the_run_unless_the_cohort_changes(study):
    run, recipe = study.latest_run, study.recipe
    confirmed, admitted = recipe.changed(known=["age"]), recipe.changed(known=[LEAK.upper()])
    for changed, same in ((confirmed, True), (admitted, False), (recipe.changed(seed=1), False)):
        assert run.answers(changed) == run.answers(changed, study_cohort(changed, study.read)) == same
    kept = study.prepare(confirmed)
    assert (kept.folder, kept.pending(), kept.recipe.known) == (run.folder, [], ("age",))
    other = study.prepare(admitted)
    assert other.folder != run.folder
    assert (other.pending(), LEAK in other.metadata.names) == (other.tasks, True)
    assert not other.answers(recipe)
    assert [study.run_of(each).folder for each in (recipe, admitted)] == [run.folder, other.folder]


@pytest.mark.parametrize("field", ["X", "outcomes"])
def test_the_same_recipe_with_another_cohort_makes_a_new_run(study, original, field):
    run = study.latest_run
    reweighted = replace(run.cohort.outcomes, weights=run.cohort.weights * 1.001)
    other = replace(run.cohort, **{field: run.cohort.X * 1.001 if field == "X" else reweighted})
    assert "changed how the data are read" in run.why_out_of_date(study.recipe, other)
    new = study.prepare(cohort=other)
    assert study.latest_run.folder == new.folder != run.folder
    assert new.pending() == new.tasks
    np.testing.assert_array_equal(held_out(study.run_at(run.folder)), held_out(original))


def test_a_newer_revision_of_a_method_is_never_mixed_with_the_old(study, monkeypatch):
    run = study.latest_run
    run.path(FOLD, "json").unlink()
    monkeypatch.setattr(Method, "revision", 99)
    assert "updated its methods" in run.why_out_of_date(study.recipe)
    run.start()
    assert "updated this method" in run.failures()["logistic"]
    new = study.prepare()
    assert (new.pending(), new.manifest["revisions"]["logistic"]) == (new.tasks, 99)


def test_a_method_that_a_release_adds_to_every_run_leaves_old_runs_finished(study, monkeypatch):
    usual = plan.methods_of
    monkeypatch.setattr(plan, "methods_of", lambda recipe: [*usual(recipe), plan.method_named("svm")])
    run = study.latest_run
    assert run.progress().state == "finished"
    assert [each.name for each in run.finished_methods(comparators=True)] == ["baseline", "logistic"]
    assert {task.method for task in study.prepare().pending()} == {"svm"}


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[60] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [truncate, flip_a_bit, Path.unlink])
def test_a_damaged_fold_is_named_and_running_again_refits_it(study, original, damage, capsys, tmp_path):
    run = study.latest_run
    damage(run.path(FOLD, "parquet"))
    assert main(["report", str(study.folder), "-o", str(tmp_path / "pack.html")]) == 2
    assert f"runs/{run.folder.name}/tasks/logistic.0.1.parquet is " in capsys.readouterr().err
    with pytest.raises(DamagedFileError, match="Run the study again"):
        summary(run)
    assert (run.progress().state, run.pending()) == ("stopped", [FOLD])
    (again := study.prepare()).start()
    np.testing.assert_array_equal(held_out(again), held_out(original))
    assert run.task_record(Task("logistic")) == original.task_record(Task("logistic"))


def test_whichever_file_of_a_run_a_backup_missed_or_cut_running_again_restores_it(study, original, tmp_path):
    folder = study.latest_run.folder
    names = [path.name for path in folder.glob("*.*") if path.suffix in (".json", ".parquet")]
    assert len(names) == 6
    for at, name in enumerate([*names, "tasks/logistic.0.0.json", "tasks/logistic.final.parquet", "tasks"]):
        copy = shutil.copytree(study.folder, tmp_path / str(at))
        path = copy / "runs" / folder.name / name
        (shutil.rmtree if path.is_dir() else truncate)(path)
        (run := Study(copy).prepare()).start()
        np.testing.assert_array_equal(held_out(run), held_out(original))


@pytest.mark.parametrize("damage", [truncate, Path.unlink])
def test_a_data_file_that_is_not_as_uploaded_is_refused_until_it_is_given_again(study, damage):
    path = study.folder / study.recipe.source.path
    content = path.read_bytes()
    damage(path)
    with pytest.raises(DamagedFileError, match=f"{study.recipe.source.path} is (damaged|missing)"):
        study.read(study.recipe.source)
    study.keep_file(path.name, io.BytesIO(content))
    assert len(study.read(study.recipe.source).frame) == 120


def test_frozen_models_are_renamed_and_deleted(study):
    (first,), second = frozen_versions(study), in_use.freeze(study.latest_run, "logistic", "Second")
    for name, refusal in (("First", "already a frozen model"), (" ", "Give the frozen model a name")):
        with pytest.raises(InputError, match=refusal):
            rename_version(study, second, name)
    rename_version(study, second, " Ward  7 ")
    delete_version(study, first)
    assert frozen_versions(study) == [second.changed(name="Ward 7")]
    assert [path.name for path in (study.folder / "versions").iterdir()] == [second.id]
    with pytest.raises(InputError, match="has been deleted"):
        rename_version(study, first, "Back")


def test_a_killed_export_leaves_nothing_hidden_and_the_next_one_clears_up(study, tmp_path):
    (out := tmp_path / "out").mkdir()
    command = ["export", str(study.folder), "-o", str(out / "study.zip")]
    killed(main, command)
    assert [path.name for path in out.iterdir()] == ["study.zip.unfinished"]
    assert main(command) == 0
    assert [path.name for path in out.iterdir()] == ["study.zip"]


@pytest.mark.parametrize("step", ["freeze", "import"])
def test_what_a_killed_freeze_or_import_hid_is_swept_unless_it_is_still_going_on(study, step):
    if step == "freeze":
        killed(add_version, study, frozen_versions(study)[0].changed(name="Second"), study.latest_run.folder)
    else:
        archive.export_study(study, content := io.BytesIO())
        killed(archive.import_study, content)
    with FileLock(study.folder / "versions.lock"), FileLock(files.home() / "admitting.lock"):
        library.sweep()
        assert len(hidden(library.library())) == 1
    library.sweep()
    assert hidden(library.library()) == []
    assert (len(library.studies()), len(frozen_versions(study))) == (1, 1)


def test_a_folder_whose_creation_was_killed_is_used_again_or_swept(tmp_path, monkeypatch):
    for folder in (tmp_path / "study", library.library() / "abc"):
        killed(Study.create, folder, "Ward")
    assert Study.create(tmp_path / "study", "Again").recipe.name == "Again"
    assert hidden(tmp_path / "study") == []
    library.sweep()
    assert folder.exists()
    monkeypatch.setattr(library, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    library.sweep()
    assert not folder.exists()


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        ("report {study} -o pack.pdf", "must end in .html"),
        ("report {study} -o pack.html --predictions pack.html", "must end in .zip"),
        ("report {study} -o absent/pack.html", "There is no folder absent"),
        ("report {study} -o {study}/runs/pack.html", "among the study's own files"),
        ("export {study} -o {study}/recipe.json", "among the study's own files"),
        ("export {study} -o {study}/study.zip", "inside its own study"),
        ("export {study} -o new.csv", "must end in .zip"),
        ("predict {study} new.csv -o new.csv", "is an input of this command"),
    ],
)
def test_an_output_that_would_lose_something_is_refused(
    study, command, refusal, tmp_path, monkeypatch, capsys
):
    (out := tmp_path / "out").mkdir()
    monkeypatch.chdir(out)
    Path("new.csv").write_text("Age\n50")
    assert main([word.format(study=study.folder) for word in command.split()]) == 2
    assert refusal in capsys.readouterr().err
    assert {path.name: path.read_text() for path in out.iterdir()} == {"new.csv": "Age\n50"}


def test_an_input_is_known_under_another_name(tmp_path):
    (given := tmp_path / "new.csv").touch()
    os.link(given, tmp_path / "same.csv")
    check_output(tmp_path / "risks.CSV", (".csv",), [given])
    with pytest.raises(InputError, match="is an input"):
        check_output(tmp_path / "same.csv", (".csv",), [given])


def test_on_windows_a_write_waits_for_a_reader_to_close_the_file(tmp_path, monkeypatch):
    refusals, rename = [PermissionError(13, "Access is denied")] * 3, Path.replace

    def in_use_at_first(source, target):
        if refusals:
            raise refusals.pop()
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", in_use_at_first)
    monkeypatch.setattr(files, "_WINDOWS", False)
    with pytest.raises(PermissionError):
        files.write_json(tmp_path / "run.json", 1)
    monkeypatch.setattr(files, "_WINDOWS", True)
    files.write_json(tmp_path / "run.json", 2)
    assert files.read_json(tmp_path / "run.json") == 2


def test_a_papers_experiments_are_told_which_rows_a_fixed_split_holds_out(study, monkeypatch):
    run = study.prepare(study.recipe.changed(split={"kind": "centre", "column": "Admission"}))
    job, told = PublishedJob("lung"), []
    monkeypatch.setitem(
        PAPERS, "lung", replace(job.paper, published=lambda cohort, _: told.append(cohort.folds))
    )
    run.ask_for(job)
    carry_out(run, job.task)
    np.testing.assert_array_equal(told, run.splits)


def test_a_frozen_model_that_was_once_rebuilt_travels_too(study):
    (version,) = frozen_versions(study)
    (folder_of(study, version) / "tasks/logistic.final.skops").unlink()
    assert in_use.open_version(study, version)[0] == version
    archive.export_study(study, content := io.BytesIO())
    assert any(archive.import_study(content).folder.glob("versions/*/tasks/logistic.final.rebuilt.skops"))
