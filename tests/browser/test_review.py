"""Exploring an export that has no outcome yet."""

import openpyxl

_CENTRES = "points => points.map(point => point.getBoundingClientRect()).map(box => [box.x + 3, box.y + 3])"


def test_an_odd_point_leads_to_its_row_and_the_correction_to_a_new_variable(clinician, patients, export):
    page, table = (
        clinician.page,
        patients(80, n_noise=0).assign(Marker=[41.0, 42.5, 415.0, 40.5] + [44.0] * 76),
    )
    table.loc[10:, "Marker"] += table["Age"] / 10
    page.set_default_timeout(30_000)
    clinician.start_study("Ward", export(table))
    clinician.go_to("Review")
    clinician.choose("Variable", "Marker")
    clinician.sees("Marker: median")
    page.locator(".scatterlayer .point").first.wait_for()
    page.mouse.click(*max(page.locator(".scatterlayer .point").evaluate_all(_CENTRES)), delay=100)
    clinician.sees("Row 4 of the file")
    page.get_by_role("textbox", name="Right value").fill("41.5")
    clinician.enter("Reason", "Checked against the notes", "textbox")
    page.get_by_role("dialog").wait_for(state="detached")

    clinician.click("New variable")
    page.get_by_role("dialog").get_by_text("Ratio", exact=True).click()
    clinician.choose("Divide", "Marker")
    clinician.choose("By", "Age")
    clinician.click("Add the variable")
    clinician.sees("Marker / Age: median")
    clinician.tab("Rows")
    clinician.enter("Search", "41.5", "textbox")
    clinician.sees("1 row.")
    clinician.click("Save")
    with clinician.download("As an Excel workbook").open("rb") as saved:
        head, row = list(openpyxl.load_workbook(saved).active.values)[3:]
    assert dict(zip(head, row, strict=True))["Marker / Age"] == float(f"{41.5 / table['Age'][2]:.15g}")
