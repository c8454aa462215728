"""Real exports, taken to an answer with no preparation outside the dashboard."""

import re

from engine.studies.library import studies


def run_one_model(clinician):
    clinician.tab("Settings")
    clinician.click("Clear all")
    clinician.click("Run")
    clinician.sees("on patients that it had not seen")
    assert studies()[0].latest_run.wait().state == "finished"
    clinician.settle()


def test_thrombosis_from_three_files_to_both_cases_a_formula_and_a_pack(clinician, cohorts):
    clinician.enter("Name of a new study", "Thrombosis", "textbox")
    clinician.sees("Upload your export")
    clinician.upload(*(cohorts / "thrombosis").glob("*.csv"))
    clinician.click("cells as missing")
    # With a cohort there is a tab for lab windows, whose going must not close this one.
    clinician.choose("Outcome", "Thrombosis")
    clinician.choose("Event", "1")
    clinician.sees("Lab windows")
    clinician.tab("Tables")
    clinician.page.get_by_role("radio", name="Extra columns").nth(1).click()
    clinician.sees("262 of 806 rows found a match")
    clinician.tick("Leave out rows with no match")
    clinician.tab("Outcome")
    for grade in "123":
        clinician.choose("Count all of these as the event", grade)
    clinician.page.keyboard.press("Escape")
    clinician.click("Make it a yes/no outcome")
    clinician.sees('could give the outcome away: "Symptoms"')
    assert re.search(r"Patients\s+262\s+Events\s+30 ", clinician.text)
    clinician.sees("that only you can answer")
    clinician.tab("Variables")
    clinician.tick("LAC")
    run_one_model(clinician)
    clinician.sees('only if "LAC" can be known in time')

    clinician.go_to("Published methods")
    clinician.tab("Genetic programming")
    clinician.click("from labs as the subset")
    clinician.click("Run its experiments")
    clinician.sees(re.compile(r"Genetic programming on \d+ chosen variables"))
    clinician.sees("The formula for Thrombosis")
    clinician.page.locator(".katex").first.wait_for()
    assert not clinician.page.locator(".katex-error").count()

    clinician.go_to("Report")
    assert "262 patients" in clinician.download("Download the pack").read_text("utf-8")


def test_long_icu_records_to_a_short_form_against_saps(clinician, cohorts):
    clinician.start_study("ICU", *(cohorts / "icu-physionet").iterdir())
    clinician.choose("Outcome", "In-hospital_death")
    clinician.choose("Event", "1")
    clinician.choose("Clinical score", "SAPS-I")
    clinician.sees('could give the outcome away: "Length_of_stay", "Survival"')
    assert re.search(r"Patients\s+4,000\s+Events\s+554 ", clinician.text)
    clinician.sees("Is -1 a real value of")
    clinician.click("It means missing")
    assert set(studies()[0].recipe.labs[0].ignore) == {"RecordID", "Age", "Gender", "Height", "ICUType"}
    run_one_model(clinician)
    clinician.sees("Better than SAPS-I")
    clinician.tick("Would fewer variables do as well?")
    clinician.sees("variables is not clearly worse")
    assert re.search(r"Against SAPS-I.*\)\. Better", clinician.text, re.DOTALL)


def test_kidney_grafts_by_day_30_at_each_centre_in_turn(clinician, cohorts):
    clinician.start_study("Kidney", cohorts / "kidney-graft.csv")
    clinician.choose("Outcome", "tcens")
    clinician.choose("Event", "1")
    clinician.click("Yes", exact=True)
    clinician.enter("Horizon", 30)
    clinician.sees("58 (4%)")
    clinician.tab("Settings")
    clinician.click("Each centre in turn", "radio")
    clinician.choose("Centre", "centre")
    run_one_model(clinician)
    clinician.sees("No better than chance")
    clinician.sees("Each of 8 centres")
    clinician.tab("Over time")
    clinician.sees("Log-rank test: p")
    clinician.sees("Proportional hazards p")
