"""Two tabs on one study, as the faults of lost work were met. The tests share a server."""

import io

import pytest
from playwright.sync_api import expect

from engine.studies import holdings, library
from tests.browser.conftest import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("history")
    server = Server(folder / "home", folder / "server.log").start()
    yield server
    server.kill()


@pytest.fixture(autouse=True)
def home(server, monkeypatch):
    monkeypatch.setenv("GRAFTWISE_HOME", str(server.home))
    for study in library.studies():
        study.delete()
    return server.home


@pytest.fixture
def study(patients):
    study = library.new_study("Ward")
    path = study.keep_file("march.csv", io.BytesIO(patients(120).to_csv(index=False).encode()))
    outcome = {"column": "Result", "event": "Died"}
    settings = {"exclude": ["Marker A"], "clinical_score": "Marker B", "methods": ["logistic"]}
    study.edit(lambda recipe: recipe.changed(source={"path": path}, outcome=outcome, **settings))
    return study


@pytest.fixture
def data(visit, server):
    def opened(study, shown="risk of death"):
        clinician = visit(f"{server.url}/data?study={study.id}", height=720)
        clinician.sees(shown)
        clinician.settle()
        return clinician

    return opened


def in_view(clinician, text):
    expect(clinician.page.get_by_text(text).first).to_be_in_viewport(ratio=1, timeout=30_000)


def test_escape_erases_nothing_and_a_change_is_undone_or_refused_in_view(study, data):
    clinician, before = data(study), study.recipe
    for label in ("Outcome", "Event", "Clinical score"):
        clinician.page.get_by_role("combobox", name=label).first.click()
        for _ in range(2):
            clinician.page.keyboard.press("Escape")
    clinician.choose("Clinical score", "Leave blank")
    assert study.recipe == before.changed(clinical_score=None)
    clinician.click("Undo")
    assert study.recipe == before

    clinician.tab("Settings")
    study.edit(lambda recipe: recipe.changed(seed=5))
    clinician.enter("Seed", 9)
    in_view(clinician, "Your change was not saved")
    assert study.recipe.seed == 5

    study.edit(lambda recipe: recipe.changed(outcome=recipe.outcome.changed(event="Survived")))
    clinician.page.get_by_role("button", name="Run").first.click()
    in_view(clinician, "Nothing was done")
    assert not study.has_run

    clinician.settle()
    clinician.click("History")
    clinician.sees("Seed: 5 in place of 0.")
    clinician.click("Go back to this")
    expect(clinician.page.get_by_role("dialog")).to_have_count(0)
    assert study.recipe == before.changed(seed=5)

    study.prepare()
    clinician.choose("Models", "Random forest")
    clinician.page.keyboard.press("Escape")
    clinician.page.keyboard.press("Escape")
    clinician.go_to("Report")
    clinician.sees("Models added since this run: Random forest.")


def test_a_newer_export_is_previewed_and_a_column_that_it_lacks_is_mended(
    study, data, patients, export, tmp_path
):
    clinician, before = data(study), study.recipe
    clinician.tab("Tables")
    april = export(patients(150).rename(columns={"Marker A": "Marker Z"}), "april.csv")
    (empty := tmp_path / "empty.csv").write_text("\n")
    clinician.upload(empty, nth=1)
    in_view(clinician, "The study keeps march.csv")
    clinician.upload(april, export(patients(130), "may.csv"), nth=1)
    in_view(clinician, "Upload one file at a time")
    assert [file.name for file in holdings.held_files(study)] == ["march.csv"]

    clinician.upload(april, nth=1)
    clinician.sees('"Marker A" is a column to leave out, and will be missing')
    expect(clinician.page.get_by_role("row", name="Rows in the file 120 150")).to_be_visible()
    assert study.recipe == before
    clinician.click("Replace it")
    clinician.choose("In place of Marker A", "Marker Z")
    clinician.sees("risk of death")
    assert study.recipe.exclude == ("Marker Z",)


def test_the_later_of_two_first_uploads_is_refused_aloud_and_both_files_are_kept(data, patients, export):
    study = library.new_study("Ward")
    first, second = (data(study, "Upload your export") for _ in range(2))
    first.upload(export(patients(60), "first.csv"))
    first.sees("Event")
    second.upload(export(patients(70), "second.csv"))
    in_view(second, "Your change was not saved")
    uses = {file.name: file.uses for file in holdings.held_files(study)}
    assert uses == {"first.csv": ("data",), "second.csv": ()}


def test_making_a_table_the_main_one_keeps_the_other_links(study, data, patients):
    def linked(name, **settings):
        table = patients(120)[["Patient ID"]].assign(**{name: range(120)}).to_csv(index=False)
        return {
            "name": name,
            "source": {"path": study.keep_file(f"{name}.csv", io.BytesIO(table.encode()))},
        } | settings

    joins = [linked("Height"), linked("Weight", patient="Patient ID", required=True)]
    study.edit(lambda recipe: recipe.changed(joins=joins))
    clinician, before = data(study), study.recipe
    clinician.tab("Tables")
    clinician.click("Make it the main table")
    clinician.sees("Height.csv is the main table")
    assert study.recipe.joins[1] == before.joins[1]


def test_a_study_is_renamed_purged_and_duplicated_and_a_double_click_makes_one(study, visit, server):
    study.keep_file("mistake.csv", io.BytesIO(b"Name\nA"))
    clinician = visit(server.url, height=720)

    def more(choice):
        clinician.page.get_by_role("button", name="More").first.click()
        clinician.click(choice, "menuitem")

    more("Rename")
    clinician.page.get_by_role("dialog").get_by_role("textbox").fill("Liver ward")
    clinician.page.keyboard.press("Enter")
    clinician.sees("Liver ward")
    clinician.settle()
    more("Patient files")
    clinician.tick("mistake.csv")
    clinician.click("Purge 1 file for good")
    assert [file.name for file in holdings.held_files(study)] == ["march.csv"]
    clinician.page.keyboard.press("Escape")
    more("Duplicate")
    clinician.sees("risk of death")

    clinician.go_to("Studies")
    clinician.page.get_by_role("button", name="Start a study").dblclick(delay=15)
    clinician.sees("Upload your export")
    clinician.settle()
    names = sorted(each.recipe.name for each in library.studies())
    assert names == ["Liver ward", "Liver ward (copy)", "Untitled study"]
