import io
from zipfile import ZipFile

import pytest

from engine.errors import InputError
from engine.recipe import Recipe
from engine.store.changes import recipe_changes
from engine.store.files import write_json
from engine.store.history import ClashError, Viewpoint
from engine.studies import access, archive, holdings, library
from engine.studies.start import prepare_study
from engine.studies.study import Study

SETTINGS = {"outcome": {"column": "Result", "event": "Died"}, "methods": ["logistic"]}


def put(study, **settings):
    study.edit(lambda recipe: recipe.changed(**settings))


def upload(study, name, frame):
    path = study.keep_file(name, io.BytesIO(frame.to_csv(index=False).encode()))
    put(study, source={"path": path})
    return path


def exported(study):
    archive.export_study(study, content := io.BytesIO())
    return set(ZipFile(content).namelist())


@pytest.fixture
def study(patients):
    study = library.new_study("Ward", owner="ann@example.org")
    upload(study, "march.csv", patients(80))
    put(study, **SETTINGS)
    return study


def test_undo_walks_back_to_the_start_and_every_state_can_be_had_again(study):
    states = [revision.recipe for revision in study.history.newest_first()]
    for earlier in states[1:]:
        study.undo()
        assert study.recipe == earlier
    with pytest.raises(InputError, match="nothing to undo"):
        study.undo()
    study.restore(3)
    assert study.recipe == states[0]
    study.undo()
    assert study.recipe == Recipe(name="Ward")


def test_a_revision_says_who_changed_what_and_no_change_makes_none(study):
    ann = access.study_for("ann@example.org", study.id)
    for _ in range(2):
        put(ann, exclude=["Age"])
    revision = study.revision
    assert (revision.number, revision.who) == (4, "ann@example.org")
    assert revision.summary == 'Columns left out: added "Age".'


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"outcome": {"column": "Result", "event": "Lived"}}, 'Outcome, event: "Lived" in place of "Died".'),
        ({"outcome": {"column": "Graft"}}, 'Outcome: "Graft" in place of "Result".'),
        ({"outcome": None}, 'Outcome: removed "Result".'),
        ({"source": {"path": "b/may.csv"}}, 'Main table: "march.csv" replaced by "may.csv".'),
        ({"validation": {"folds": 10}}, "Validation, folds: 10 in place of 5."),
        ({"plausible": {"Age": {"high": 110}}}, 'Plausible ranges, "Age": set to high 110.'),
        ({"joins": [{"name": "hla", "source": {"path": "hla.csv"}}]}, 'Table "hla": set to "hla.csv".'),
    ],
)
def test_changes_are_put_in_plain_words(settings, said):
    recipe = Recipe(source={"path": "a/march.csv"}, **SETTINGS)
    assert recipe_changes(recipe, recipe.changed(**settings)) == [said]


def test_keeping_one_of_the_usual_models_removes_the_rest():
    [said] = recipe_changes(Recipe(), Recipe(methods=["penalised-logistic"]))
    assert said.startswith('Models: removed "Logistic regression", "Additive logistic"')
    assert "added" not in said


def test_an_action_on_an_older_revision_merges_or_clashes(study):
    late = Study(study.folder)
    late.viewpoint = Viewpoint(study.revision.number)
    put(study, exclude=["Age"])
    put(study, seed=4)
    for action in (lambda: put(late, exclude=["Admission"]), late.undo, lambda: late.restore(2)):
        with pytest.raises(ClashError):
            action()
    with pytest.raises(ClashError, match='added "Age"'):
        put(late, exclude=[])
    put(late, threshold=0.2)
    assert (study.recipe.exclude, study.recipe.seed, study.recipe.threshold) == (("Age",), 4, 0.2)


def test_a_recipe_written_without_its_revision_is_recorded_and_a_damaged_revision_costs_only_itself(study):
    write_json(study.folder / "recipe.json", study.recipe.changed(seed=7).model_dump(mode="json"))
    assert (study.revision.number, study.revision.who) == (4, None)
    (study.folder / "history" / "000002.json").write_text("{")
    study.undo()
    assert study.recipe.seed == 0
    assert [each.number for each in study.history.newest_first()] == [5, 4, 3, 1]
    with pytest.raises(InputError, match="damaged"):
        study.restore(2)


def test_a_run_names_its_revision_and_goes_out_of_date_with_a_new_model_or_setting(study):
    run = study.prepare()
    put(study, name="Renamed", threshold=0.3)
    assert study.changes_since(run) == []
    put(study, methods=["logistic", "random-forest"])
    assert study.changes_since(run) == ["Models added since this run: Random forest."]
    study.undo()
    put(study, exclude=["Age"])
    assert study.changes_since(run) == ["Changed since this run: columns left out."]
    second = study.prepare()
    attempts = [(each.revision, each.run) for each in study.attempts]
    assert attempts == [(3, run.folder.name), (7, second.folder.name)]


def test_a_replaced_file_stays_for_undo_but_not_in_exports_and_goes_with_its_runs_when_purged(
    study, patients
):
    march, first = study.recipe.source.path, study.prepare()
    april = upload(study, "april.csv", patients(90))
    assert {march, april} <= exported(study), "the results on the screens are still March's"
    study.prepare()
    uses = {file.name: file.uses for file in holdings.held_files(study)}
    assert uses == {"april.csv": ("data", "results"), "march.csv": ("earlier results", "undo")}
    assert not [name for name in exported(study) if name == march or f"runs/{first.folder.name}/" in name]
    with pytest.raises(InputError, match="in use"):
        holdings.purge(study, [march, april])
    assert (study.folder / march).exists()
    holdings.purge(study, [march])
    assert not (study.folder / march).exists()
    assert not first.folder.exists()
    with pytest.raises(InputError, match=r"march\.csv.*purged"):
        study.undo()
    assert study.recipe.source.path == april


def test_a_frozen_model_keeps_its_file_and_a_recheck_upload_can_be_purged(study, patients):
    march = study.recipe.source.path
    newer = study.keep_file("recheck.csv", io.BytesIO(b"Age\n1"))
    (frozen := study.folder / "versions" / "v").mkdir(parents=True)
    write_json(frozen / "run.json", {"recipe": study.recipe.model_dump(mode="json")})
    write_json(frozen / "recheck.json", {"sources": {"": {"path": newer}}})
    upload(study, "april.csv", patients(90))
    assert march in (names := exported(study))
    assert names.isdisjoint([newer, "versions/v/recheck.json"])
    with pytest.raises(InputError, match="in use"):
        holdings.purge(study, [march])
    holdings.purge(study, [newer])
    assert [path.name for path in frozen.iterdir()] == ["run.json"]


def test_a_duplicate_is_its_makers_own_and_leaves_spare_files_behind(study):
    study.keep_file("mistake.csv", io.BytesIO(b"Name\nA"))
    access.share("ann@example.org", study, access.Grant(person="bob@example.org"))
    run = study.prepare()
    copy = holdings.duplicate(study, "bob@example.org")
    assert copy.recipe == study.recipe.changed(name="Ward (copy)")
    assert (copy.about.owner, copy.revision.who, access.grants(copy)) == (*["bob@example.org"] * 2, [])
    assert [file.name for file in holdings.held_files(copy)] == ["march.csv"]
    assert copy.latest_run.folder == copy.folder / "runs" / run.folder.name


def test_another_file_given_to_an_existing_folder_says_what_it_replaces(export, patients, tmp_path):
    told = []
    for name, rows in (("march.csv", 80), ("march.csv", 80), ("april.csv", 90)):
        export(patients(rows), name)
        prepare_study(Recipe(source={"path": name}, **SETTINGS), tmp_path, tmp_path / "out", told.append)
    assert len(told) == 1
    assert 'held "march.csv", now replaced by "april.csv"' in told[0]
