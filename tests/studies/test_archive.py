import io
import json
import zipfile

import numpy as np
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from engine.cli import main
from engine.errors import InputError
from engine.execution.final_model import checked_final_model
from engine.execution.worker import work
from engine.recipe import Recipe, Source
from engine.studies import access, archive, library
from engine.studies.start import prepare_study
from engine.studies.study import Study

OWNER = "owner@example.org"


def tampered(files, compression=zipfile.ZIP_DEFLATED):
    """An empty study's archive, with these files added or replaced."""
    study, content = library.new_study("Ward"), io.BytesIO()
    own = {path.name: path.read_text() for path in study.folder.glob("*.json")}
    study.delete()
    with zipfile.ZipFile(content, "w", compression) as written:
        for name, text in (own | files).items():
            written.writestr(name, text)
    return content


def test_a_study_travels_with_its_results_but_not_a_runs_models_or_its_sharing(
    tmp_path, patients, export, capsys
):
    recipe = Recipe(
        source=Source(path=export(patients(120)).name),
        outcome={"column": "Result", "event": "Died"},
        methods=["logistic"],
        validation={"folds": 3, "repeats": 1},
    )
    work(run := prepare_study(recipe, tmp_path, tmp_path / "study"))
    study, file = Study(tmp_path / "study"), tmp_path / "study.zip"
    access.share(study.about.owner, study, access.Grant(person="editor@example.org"))
    assert main(["export", str(study.folder), "-o", str(file)]) == 0
    capsys.readouterr()
    assert main(["import", str(file), "--owner", OWNER, "--json"]) == 0
    copy = Study(json.loads(capsys.readouterr().out)["written"][0])

    assert list(study.folder.rglob("*.skops"))
    assert not [
        name for name in zipfile.ZipFile(file).namelist() if name.endswith((".skops", ".lock", "access.json"))
    ]
    assert [each.id for each in access.studies_for(OWNER)] == [copy.id] != [study.id]
    assert copy.recipe == study.recipe
    assert len(copy.read(copy.recipe.source).frame) == 120
    assert copy.latest_run.progress().state == "finished"
    assert [result.auroc for result in copy.latest_run.results()] == [
        result.auroc for result in run.results()
    ]
    before, after = (checked_final_model(each, "logistic").predictor.model for each in (run, copy.latest_run))
    np.testing.assert_allclose(after.predict_proba(run.cohort.X), before.predict_proba(run.cohort.X))


def test_models_workers_and_sharing_in_an_archive_are_not_unpacked():
    extra = (
        "runs/a/tasks/logistic.final.skops",
        "versions/1/model.SKOPS",
        "versions/1/tasks/logistic.final.SKOPS",
        "runs/a/workers.json",
        "access.json",
    )
    study = archive.import_study(tampered(dict.fromkeys(extra, "[]")), OWNER)
    assert sorted(path.name for path in study.folder.rglob("*") if path.is_file()) == [
        "recipe.json",
        "study.json",
    ]


@pytest.mark.parametrize(
    "files",
    [
        *({name: ""} for name in ("../out", "files/../../out", "..\\out", "C:out", "a//out", "a.skops.")),
        {"recipe.json/out": ""},
        {"recipe.json": "{"},
        {"recipe.json": '{"name": []}'},
        {"study.json": "[]"},
        {"study.json": '{"format": 1}'},
        {"study.json": '{"format": 999}'},
    ],
    ids=str,
)
def test_a_bad_archive_gets_a_plain_message_and_leaves_nothing(files, tmp_path):
    with pytest.raises(InputError, match="damaged"):
        archive.import_study(tampered(files))
    assert not [*library.library().iterdir(), *tmp_path.rglob("*out")]


def test_other_files_are_refused(tmp_path):
    whole = tampered({}).getvalue()
    for content in (
        io.BytesIO(b"Age,Result"),
        io.BytesIO(whole[:45] + bytes(20) + whole[65:]),
        tampered({}, zipfile.ZIP_BZIP2),
        tampered({str(tmp_path / "out"): ""}),
    ):
        with pytest.raises(InputError, match="damaged"):
            archive.import_study(content)


def test_an_archive_over_the_limit_is_refused_before_any_of_it_is_read(monkeypatch):
    content = tampered({})
    with zipfile.ZipFile(content, "a") as written:
        written.writestr("files/large.csv", "")
        written.getinfo("files/large.csv").file_size = archive.MAX_BYTES
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InputError, match="over the limit of 4 GB"):
        archive.import_study(content)


@pytest.mark.parametrize("field", ["path", "names_file"])
def test_an_imported_recipe_cannot_read_beyond_its_study(field, patients, export):
    outside = export(patients(30))
    for path in (str(outside), f"../../../{outside.name}"):
        recipe = Recipe(source=Source(path="data.csv").changed(**{field: path}))
        study = archive.import_study(tampered({"recipe.json": recipe.model_dump_json()}))
        with pytest.raises(InputError, match="outside its own folder"):
            study.read(study.recipe.source)


@pytest.mark.parametrize(
    ("model", "compression", "taken"),
    [
        (LogisticRegression(), zipfile.ZIP_STORED, True),
        (LogisticRegression(), zipfile.ZIP_DEFLATED, True),
        (LogisticRegression(), zipfile.ZIP_BZIP2, False),
        (DecisionTreeClassifier(), zipfile.ZIP_STORED, False),
        (FunctionTransformer(np.exp), zipfile.ZIP_STORED, False),
    ],
    ids=str,
)
def test_a_frozen_model_is_taken_only_if_all_its_types_are_safe(model, compression, taken):
    stored = skops.io.dumps({"model": model.fit([[0], [1]], [0, 1])}, compression=compression)
    study = archive.import_study(tampered({"versions/1/tasks/a.final.skops": stored}))
    assert any(study.folder.rglob("*.skops")) == taken
