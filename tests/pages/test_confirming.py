import pytest
from streamlit.testing.v1 import AppTest

from engine.recipe import Recipe
from engine.studies import library
from pages.result_panels.confirming import answered


def screen():
    from pages.result_panels.confirming import confirm_variables
    from pages.state import editing, loaded, session
    from pages.widgets.exhibits import show_verdict

    study = editing.watched(session.current_study())
    with editing.showing(study):
        evidence = loaded.evidence(study, loaded.latest_run(study))
        show_verdict(evidence)
        confirm_variables(study, evidence, evidence.focus)


@pytest.fixture
def opened(studied, patients):
    study = library.new_study("Ward")
    studied(patients(600, n_noise=0), study.folder)
    tab = AppTest.from_function(screen, default_timeout=60)
    tab.query_params["study"] = study.id
    return study, tab.run()


def test_confirming_turns_the_verdict_green_with_no_new_run(opened):
    study, tab = opened
    assert (len(tab.warning), len(tab.success), len(tab.checkbox)) == (1, 0, 3)
    tab.button[0].click().run()
    assert sorted(study.recipe.known) == ["Admission", "Age", "Creatinine (mg/dL)"]
    assert (len(tab.warning), len(tab.success), len(tab.checkbox)) == (0, 1, 0)
    assert study.changes_since(study.latest_run) == []


def test_unticking_leaves_the_variable_out_and_offers_a_run(opened):
    study, tab = opened
    next(box for box in tab.checkbox if box.label == "Admission").uncheck()
    tab.button[0].click().run()
    assert (study.recipe.exclude, sorted(study.recipe.known)) == (
        ("Admission",),
        ["Age", "Creatinine (mg/dL)"],
    )
    assert (len(tab.success), [button.label for button in tab.main.button]) == (0, ["Run"])


def test_a_variable_known_too_late_leaves_every_setting():
    recipe = Recipe(
        clinical_score="sofa",
        selection={"force": ["SOFA", "Age"]},
        directions={"SOFA": "high"},
        subset=["SOFA"],
    )
    expected = Recipe(known=["Age"], exclude=["SOFA"], selection={"force": ["Age"]})
    assert answered(recipe, {"SOFA": False, "Age": True}) == expected
