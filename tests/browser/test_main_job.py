import re
import time

import pytest

from engine.execution.workers import living_workers
from engine.studies.library import studies


def test_from_upload_to_explained_risk_through_a_refresh_a_restart_and_a_cancel(
    clinician, server, patients, export
):
    clinician.start_study("Ward 7", export(patients(400, n_noise=8)))
    clinician.choose("Outcome", "Result")
    clinician.choose("Event", "Died")
    clinician.sees("What is a patient's risk of death?")
    clinician.page.get_by_role("button", name="Run").click()
    clinician.sees("fits done")

    clinician.page.reload()
    clinician.sees("fits done")
    assert re.fullmatch(r".*/selection\?study=[0-9a-f]{24}", clinician.page.url)
    clinician.sees("Random search")
    clinician.sees("search score, not performance")

    run = studies()[0].latest_run
    server.kill()
    assert living_workers(run.folder)
    server.start()
    clinician.page.reload()
    clinician.page.get_by_role("button", name="Cancel").click()
    clinician.sees("Finished work is kept")
    assert not living_workers(run.folder)
    done = run.progress().done
    time.sleep(0.5)
    assert 0 < done == run.progress().done < run.progress().total
    clinician.page.get_by_role("button", name="Resume").click()
    clinician.sees("fits done")
    clinician.sees("The searches agree on")

    clinician.page.get_by_role("link", name="Compare models").first.click()
    clinician.sees("Recommended")
    assert run.wait().state == "finished"
    clinician.settle()
    for result in run.results():
        assert re.search(
            rf"{re.escape(result.method.label)}\s+{re.escape(str(result.auroc))}", clinician.text
        )

    clinician.go_to("Patient")
    clinician.choose("Model", "Ant colony")
    assert clinician.page.get_by_role("textbox", name="Age").input_value() == ""
    assert "in 100" not in clinician.text
    clinician.enter("Age", 77, "textbox")
    clinician.enter("Creatinine", 2.1, "textbox")
    clinician.sees("Cohort:")
    shown = int(re.search(r"About (\d+) in 100", clinician.text)[1])
    start, *steps, end = map(float, clinician.chart("SHAP waterfall")[0]["text"])
    assert start + sum(steps) == pytest.approx(end)
    assert shown == int(end + 0.5) > 100 * run.metadata.event_rate
    assert all(url.startswith((server.url, "data:", "blob:")) for url in clinician.requests)

    clinician.go_to("Published methods")
    clinician.sees("Why they differ")
    assert len(clinician.chart("own protocol beside validation")[1]["x"]) == 5

    clinician.go_to("Data")
    clinician.choose("Event", "Survived")
    clinician.go_to("Compare models")
    clinician.sees("Out of date")

    clinician.go_to("Studies")
    clinician.click("Delete")
    clinician.click("Delete for good")
    assert not studies()
    assert not run.folder.exists()


def test_a_bad_file_gets_a_plain_message_and_can_be_replaced(clinician, tmp_path, patients, export):
    (tmp_path / "empty.csv").touch()
    clinician.enter("Name of a new study", "Trial", "textbox")
    clinician.sees("Upload your export")
    clinician.upload(tmp_path / "empty.csv")
    clinician.sees(re.compile("empty.csv: .*empty"))

    table = patients().assign(Result=["Died"] * 2 + ["Survived"] * 238)
    table.to_excel(tmp_path / "ward.xlsx", index=False)
    clinician.upload(tmp_path / "ward.xlsx")
    clinician.click("Replace it")
    clinician.choose("Outcome", "Result")
    clinician.choose("Event", "Died")
    clinician.sees('"Died" in "Result" has only 2 patients')
    assert not clinician.page.get_by_role("button", name="Run").count()

    clinician.choose("Change the type of", "Marker A")
    clinician.choose("Change the type of", "Marker B")
    clinician.page.keyboard.press("Escape")
    clinician.choose("To", "text", nth=0)
    clinician.click("Change", exact=True)
    assert {name: column.type for name, column in studies()[0].recipe.source.columns.items()} == {
        "Marker A": "text",
        "Marker B": "text",
    }
