import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from engine.bedside.wording import in_hundred
from engine.recipe import Recipe
from engine.studies.in_use import bedside_of, freeze
from engine.studies.library import library
from engine.studies.start import prepare_study
from engine.studies.study import Study
from engine.studies.versions import frozen_versions, update_version
from tests.conftest import finish

PATIENT = {"Age": 71, "Creatinine (mg/dL)": 1.5, "Admission": "Emergency"}


def risk_shown(clinician):
    return clinician.page.locator(".st-key-answer").get_by_role("heading").first


def says(clinician, risk):
    expect(risk_shown(clinician)).to_have_text(in_hundred(risk).capitalize(), timeout=60_000)
    clinician.settle()


def test_one_patient_by_keyboard_on_a_tablet_and_from_a_file_on_a_laptop(
    studied, patients, export, visit, server
):
    frame = patients(400, n_noise=0)
    run = studied(frame, library() / "ward", methods=["logistic", "random-forest"], clinical_score="Age")
    bedside = bedside_of(run, "logistic")
    risk = bedside.typed(PATIENT).probabilities[0, 1]

    clinician = visit(f"{server.url}/patient?study=ward", 820, 1180)
    page, keyboard = clinician.page, clinician.page.keyboard
    clinician.sees("Enter a patient to see")
    clinician.sees("not an approved medical device")
    clinician.choose("Model", "Logistic regression")
    assert "in 100" not in clinician.text
    page.get_by_role("textbox", name="Creatinine").focus()
    keyboard.type("132,6")
    clinician.sees("is not a possible value")
    assert "Cohort:" not in clinician.text
    for keys in ("µmol/L", "71", "Emergency"):
        keyboard.press("Tab")
        keyboard.type(keys)
        page.wait_for_timeout(300)
        keyboard.press("Enter")
        clinician.settle()
    says(clinician, risk)
    for fact in ("Range:", "Cohort:", "By Age (71) alone:", "Threshold of", "The risk is raised most by"):
        clinician.sees(fact)
    assert page.get_by_role("img", name="100 people").count() == 1
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    clinician.settle()
    start, *steps, end = map(float, clinician.chart("SHAP waterfall")[0]["text"])
    assert start + sum(steps) == pytest.approx(end) == pytest.approx(100 * risk, abs=0.051)
    clinician.sees("Provisional")
    # Straight from the keyboard to the button, with no time for the screen to catch up.
    page.get_by_role("textbox", name="Age").fill("40")
    clinician.click("Printable summary")
    assert "Age: <strong>40</strong>" in clinician.download("Download the page").read_text("utf-8")
    clinician.click("Close", exact=True)

    page.set_viewport_size({"width": 1280, "height": 720})
    clinician.tab("What if")
    assert len(clinician.chart("The risk as one value changes")) == 2
    clinician.tab("Similar patients")
    clinician.sees("Of the 30 most similar")
    assert "SYN-" not in clinician.text
    clinician.tab("Other models")
    clinician.sees("3 of 3")

    clinician.click("New patient")
    clinician.sees("Enter a patient to see")
    assert page.get_by_role("textbox", name="Age").input_value() == ""
    assert "Cohort:" not in clinician.text
    assert page.get_by_role("combobox", name="Unit of Creatinine").input_value() == "µmol/L"

    clinician.click("Load from a file")
    clinician.upload(export(frame))
    clinician.enter("Row", 5)
    clinician.sees("SYN-0003")
    clinician.click("Put in the form")
    says(clinician, bedside.typed(frame.iloc[3].to_dict()).probabilities[0, 1])

    keyboard.press("Escape")
    clinician.tab("Many patients")
    clinician.upload(export(frame.head(9).assign(Age=["old", *frame["Age"][1:9]]), "ward.csv"))
    clinician.sees("for 8 patients")
    clinician.sees('Row 2: Age: "old" is not a number.')
    sheet = pd.read_excel(clinician.download("Download for Excel"), header=3, engine="openpyxl")
    assert sheet["Risk, in 100"].count() == 8
    clinician.tab("One patient")

    # The score's form has only the age, and the other models still get all that was entered.
    clinician.choose("Model", "Age, recalibrated")
    clinician.tab("Other models")
    clinician.sees("3 of 3")
    clinician.tab("Many patients")
    clinician.sees("for 8 patients")

    # The range's arrival redraws the screen, which must not come between the edit and the click below.
    study = Study(library() / "ward")
    study.latest_run.wait()
    page.get_by_text("Working out the range").wait_for(state="detached")
    clinician.click("Freeze this model")
    clinician.click("Freeze", exact=True)
    clinician.sees("Give the frozen model a name")
    clinician.sees("for 8 patients")
    study.edit(
        lambda recipe: recipe.changed(outcome=recipe.outcome.changed(event="Survived"), methods=["logistic"])
    )
    finish(study.prepare())
    clinician.enter("Name", "Deaths", "textbox")
    clinician.sees("Nothing was done")
    assert frozen_versions(study) == []


def test_a_form_left_open_gives_its_next_risk_with_a_caution_that_came_meanwhile(
    studied, patients, visit, server
):
    run = studied(patients(400, n_noise=0), library() / "ward", methods=["logistic"])
    version, bedside = freeze(run, "logistic", "Deaths"), bedside_of(run, "logistic")
    clinician = visit(f"{server.url}/patient?study=ward")
    clinician.enter("Creatinine", 1.5, "textbox")
    clinician.enter("Age", 71, "textbox")
    says(clinician, bedside.typed(PATIENT | {"Admission": None}).probabilities[0, 1])
    update_version(Study(library() / "ward"), version, failure="This model failed its re-check.")
    clinician.enter("Age", 40, "textbox")
    says(clinician, bedside.typed(PATIENT | {"Admission": None, "Age": 40}).probabilities[0, 1])
    assert "failed its re-check" in clinician.page.locator(".st-key-answer").inner_text()


def real_study(cohorts, file, **settings):
    usual = {"source": {"path": file}, "methods": ["logistic"], "validation": {"folds": 2}}
    return finish(prepare_study(Recipe(**usual | settings), cohorts, library() / "real"))


def test_a_donor_offer(cohorts, export, visit, server):
    outcome = {"column": "tcens", "event": 1, "time": "tsurv", "horizon": 365}
    run = real_study(cohorts, "kidney-graft.csv", outcome=outcome, patient="patient", exclude=["centre"])
    clinician = visit(f"{server.url}/patient?study=real")
    clinician.tab("Donor offer")
    clinician.sees("is no allocation policy")
    clinician.choose("Which variables describe the donor", "cit")
    clinician.page.keyboard.press("Escape")
    assert set(Study(library() / "real").recipe.donor) == {"dage", "dtype", "cit"}
    clinician.enter("dage", 66, "textbox")
    clinician.enter("cit", 30, "textbox")
    candidates = pd.DataFrame({"patient": ["A1", "B2"], "rage": [30, 65], "diab": [0, 1]})
    clinician.upload(export(candidates))
    clinician.sees("for 2 patients")
    expect(clinician.page.get_by_text("Working out the range")).to_have_count(0, timeout=60_000)
    clinician.settle()
    sheet = pd.read_excel(clinician.download("Download for Excel"), header=3, engine="openpyxl")
    bedside = bedside_of(run, "logistic")
    risks = [
        bedside.typed(row | {"dage": 66, "cit": 30}).probabilities[0, 1]
        for row in candidates.to_dict("records")
    ]
    assert sheet["Risk, in 100"].tolist() == pytest.approx([100 * risk for risk in risks], abs=0.051)
    assert (sheet["Range from"] < sheet["Range to"]).all()
    clinician.choose("Explain one", "B2")
    assert float(clinician.chart("SHAP waterfall")[0]["text"][-1]) == sheet["Risk, in 100"][1]


def test_a_frozen_model_is_rechecked_on_later_admissions_and_recalibrated(cohorts, visit, server):
    admitted = pd.read_csv(cohorts / "icu-catheter.csv")["sadmdte"]
    last = float(admitted.quantile(0.3))
    real_study(
        cohorts,
        "icu-catheter.csv",
        outcome={"column": "dth30", "event": "Yes"},
        filters=[{"column": "sadmdte", "high": last}],
        exclude=["sadmdte", "surv2md1"],
        methods=["short-8"],
    )
    clinician = visit(f"{server.url}/patient?study=real")
    clinician.click("Freeze this model")
    clinician.enter("Name", "Early years", "textbox")
    clinician.sees("About this model")
    clinician.tab("Re-check")
    clinician.upload(cohorts / "icu-catheter.csv")
    clinician.sees("A filter may be leaving out the newer ones")
    clinician.choose("Filters that only set the period", "sadmdte")
    clinician.sees(f"{(admitted > last).sum():,} new rows")
    clinician.sees(f"Left out: {(admitted <= last).sum():,} rows")

    clinician.page.reload()
    clinician.tab("Re-check")
    clinician.sees("Calibration slope")
    clinician.sees("What has shifted")
    assert re.search(r"AUROC is 0\.7\d \(0\.\d\d to 0\.7\d\)", clinician.text)
    clinician.click("Recalibrate to these patients")
    clinician.click("About this model")
    clinician.sees("have not been tested on other patients")
    assert [each.name for each in frozen_versions(Study(library() / "real"))] == [
        "Early years, recalibrated",
        "Early years",
    ]
    clinician.page.keyboard.press("Escape")
    clinician.tab("One patient")
    assert "failed its re-check" not in clinician.text
    clinician.click("Rename or delete")
    clinician.enter("New name", "Later years", "textbox")
    assert frozen_versions(Study(library() / "real"))[0].name == "Later years"
    clinician.tick("Delete it for good")
    clinician.click("Delete this model")
    assert [each.name for each in frozen_versions(Study(library() / "real"))] == ["Early years"]
    clinician.sees("This model failed its re-check")
