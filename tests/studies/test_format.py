"""Synthetic studies that the first release stored, with scikit-learn 1.9. They are never regenerated.

format-1.zip has a binary outcome. format-1-censored.tar.xz has censoring under two statuses, a competing event,
labs, a derived score, a frozen model of each default method and a recalibrated one. Beside that study are new
patients, and the figures and risks that the release gave.
"""

import io
import json
import os
import shutil
import tarfile
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from engine.cohort.holdout import study_cohort
from engine.errors import InputError
from engine.execution import final_model
from engine.models.calibration import CalibratedClassifier
from engine.report.documents.pack import make_pack
from engine.store import migrations
from engine.store.files import write_json
from engine.store.stored_model import read_fitted
from engine.studies import in_use
from engine.studies.answers import model_named, predictions, rechecked, summary
from engine.studies.archive import export_study, import_study
from engine.studies.evidence import evidence_of
from engine.studies.study import Study
from engine.studies.versions import folder_of, frozen_versions, last_rechecked, version_named
from engine.validation.calibration import calibration

BINARY = Path(__file__).parent / "format-1.zip"
EXPECTED = json.loads(BINARY.with_suffix(".json").read_text("utf-8"))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(BINARY.with_name("format-1-censored.tar.xz")) as stored:
        stored.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def expected(released):
    return json.loads((released / "expected.json").read_text("utf-8"))


@pytest.fixture
def unopened(released, tmp_path):
    """Links are enough, since a study's files are replaced and never written over."""
    return shutil.copytree(released / "study", tmp_path / "study", copy_function=os.link)


@pytest.fixture(scope="module")
def censored(released):
    return Study(shutil.copytree(released / "study", released / "opened", copy_function=os.link))


@pytest.fixture
def no_fitting(monkeypatch):
    for name in ("fit_task", "refit"):
        monkeypatch.setattr(final_model, name, lambda *_: pytest.fail("A stored model was fitted again."))


def numbers(document, place=""):
    """Every number, by its place. Wording is free to change."""
    if isinstance(document, list):
        document = {
            each.get("name", at) if isinstance(each, dict) else at: each for at, each in enumerate(document)
        }
    if isinstance(document, dict):
        return {
            at: number for key in document for at, number in numbers(document[key], f"{place}/{key}").items()
        }
    return {place: document} if isinstance(document, int | float) else {}


def assert_keeps(now, then):
    now, then = numbers(now), numbers(then)
    assert then
    assert {place: now.get(place) for place in then} == pytest.approx(then, rel=1e-6, abs=1e-9)


def assert_gives_its_risks(study, name, released, expected):
    used, bedside = model_named(study, name, ranged=True)
    assessed = bedside.from_file(released / "new-patients.csv", {"Labs": released / "new-labs.csv"})
    assert used == name
    assert len(numbers(expected["frozen"][name])) == 6 * 3
    assert_keeps(predictions(bedside, assessed)["predictions"], expected["frozen"][name])


def test_every_figure_is_unchanged(censored, expected, no_fitting):
    run = censored.latest_run
    now, evidence = summary(run), evidence_of(run)
    assert censored.about.format == migrations.FORMAT
    assert run.progress().state == "finished"
    assert_keeps(now, expected["summary"])
    assert [now[key] for key in ("recommended", "short_form")] == [
        expected["summary"][key] for key in ("recommended", "short_form")
    ]
    assert [model["features"] for model in now["models"]] == [
        model["features"] for model in expected["summary"]["models"]
    ]
    for name, figures in expected["calibration"].items():
        measured = calibration(evidence.named(name).held_out, 1)
        assert_keeps({key: getattr(measured, key)._asdict() for key in figures}, figures)
    assert evidence.threshold == expected["threshold"]
    assert_keeps(
        {each.name: each.model_dump(mode="json") for each in frozen_versions(censored)}, expected["versions"]
    )
    assert b"Synthetic data" in make_pack(evidence).html


def test_its_recipe_keeps_its_meaning(censored):
    run = censored.latest_run
    assert set(censored.recipe.outcome.censored) == {"Waiting", "Moved away"}
    assert run.recipe.fingerprint == censored.recipe.fingerprint
    rebuilt = study_cohort(censored.recipe, censored.read)
    assert rebuilt.metadata.names == run.metadata.names
    for field in ("X", "y", "weights"):
        np.testing.assert_allclose(getattr(rebuilt, field), getattr(run.cohort, field))


def test_each_frozen_model_gives_its_risks_and_ranges_without_a_fit(censored, released, expected, no_fitting):
    assert len(expected["frozen"]) == 10
    for name in expected["frozen"]:
        assert_gives_its_risks(censored, name, released, expected)


def test_they_do_so_after_export_and_import_too(censored, released, expected, no_fitting):
    export_study(censored, content := io.BytesIO())
    imported = import_study(content)
    assert len(list(imported.folder.rglob("*.skops"))) == 3 * len(expected["frozen"])
    for name in expected["frozen"]:
        assert_gives_its_risks(imported, name, released, expected)


def test_a_stored_recheck_gives_its_figures(censored, expected, no_fitting):
    version, bedside = in_use.open_version(censored, version_named(censored, "Frozen logistic"))
    checked = in_use.recheck(censored, version, bedside, last_rechecked(censored, version))
    assert_keeps(rechecked(checked), expected["recheck"])


def test_a_recipe_keeps_the_kdri_formula_that_it_had(unopened):
    recipe = json.loads((unopened / "recipe.json").read_text("utf-8"))
    recipe["scores"][0]["score"] = "kdri"
    write_json(unopened / "recipe.json", recipe)
    assert Study(unopened).recipe.scores[0].score == "kdri-uncapped"


def documents(folder):
    paths = [*folder.glob("*.json"), *folder.glob("*/*/*.json")]
    return {path.relative_to(folder): json.loads(path.read_text("utf-8")) for path in paths}


@pytest.mark.parametrize("writes", [1, 12])
def test_a_migration_cut_short_is_finished_at_the_next_opening(unopened, tmp_path, monkeypatch, writes):
    at_one_go = Study(shutil.copytree(unopened, tmp_path / "reference", copy_function=os.link))
    room, write = iter(range(writes)), migrations.write_json

    def until_full(path, document):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")
        write(path, document)

    with monkeypatch.context() as patch:
        patch.setattr(migrations, "write_json", until_full)
        with pytest.raises(InputError, match="could not be brought up to date: No space"):
            Study(unopened)
    assert documents(unopened)[Path("study.json")]["format"] == 1
    assert documents(Study(unopened).folder) == documents(at_one_go.folder)


def test_a_damaged_run_does_not_keep_a_study_from_being_migrated(unopened, released, expected):
    next(unopened.glob("runs/*/splits.parquet")).unlink()
    study = Study(unopened)
    assert set(study.recipe.outcome.censored) == {"Waiting", "Moved away"}
    assert_gives_its_risks(study, "Frozen logistic", released, expected)


def test_a_line_in_each_table_is_enough_for_a_moved_class_and_its_attributes(censored, tmp_path, monkeypatch):
    path = folder_of(censored, version_named(censored, "Frozen logistic")) / "tasks/logistic.final.skops"
    with ZipFile(path) as stored, ZipFile(older := tmp_path / "older.skops", "w") as written:
        for name in stored.namelist():
            content = stored.read(name)
            for now, then in (
                (b"engine.models", b"engine.old"),
                (b'"Encoder"', b'"Coder"'),
                (b'"slope_"', b'"b_"'),
            ):
                content = content.replace(now, then) if name == "schema.json" else content
            written.writestr(name, content)
    original, X = read_fitted(path)["model"], censored.latest_run.cohort.X
    with pytest.raises(Exception, match="Untrusted"):
        read_fitted(older)
    encoder = type(original.estimator_.encoder_)
    for old in ("calibration", "pipeline", "logistic"):
        monkeypatch.setitem(migrations.MOVED, f"engine.old.{old}", f"engine.models.{old}")
    monkeypatch.setitem(
        migrations.MOVED, "engine.old.encoding.Coder", f"{encoder.__module__}.{encoder.__name__}"
    )
    monkeypatch.setitem(migrations.RENAMED, CalibratedClassifier.__name__, {"b_": "slope_"})
    monkeypatch.setitem(migrations.ADDED, "Learner", {"width_": lambda old: old.get("n_features_in_")})
    loaded = read_fitted(older)["model"]
    np.testing.assert_array_equal(loaded.predict_proba(X), original.predict_proba(X))
    assert loaded.width_ == loaded.estimator_.width_ == X.shape[1]


@pytest.fixture(params=["with its models", "as that release exported it"])
def binary(request, tmp_path):
    if request.param == "with its models":
        request.getfixturevalue("no_fitting")
        shutil.unpack_archive(BINARY, tmp_path / "study")
        return Study(tmp_path / "study")
    with ZipFile(BINARY) as stored, ZipFile(content := io.BytesIO(), "w") as written:
        for name in stored.namelist():
            if not name.endswith(".skops"):
                written.writestr(name, stored.read(name))
    return import_study(content)


def test_the_binary_study_opens_whole(binary):
    run = binary.latest_run
    assert run.validated
    assert run.recipe.fingerprint == binary.recipe.fingerprint
    assert len(binary.read(binary.recipe.source).frame) == run.metadata.rows
    assert {model["name"]: model["auroc"] for model in summary(run)["models"]} == pytest.approx(
        EXPECTED["auroc"]
    )
    assert {version.name for version in frozen_versions(binary)} == set(EXPECTED["risk"])
    for name, risk in EXPECTED["risk"].items():
        stored = any(folder_of(binary, version_named(binary, name)).glob("tasks/*.final.skops"))
        used, bedside = model_named(binary, name)
        if used == name:
            assert bedside.typed(EXPECTED["patient"]).probabilities[0, 1] == pytest.approx(risk, abs=0.001)
        else:
            assert not stored
            assert "no longer gives the same risks" in " ".join(bedside.cautions)
