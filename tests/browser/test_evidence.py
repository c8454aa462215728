import re

import numpy as np
import pandas as pd

from engine.report.exhibits import performance
from engine.studies.evidence import evidence_of
from engine.studies.library import studies
from engine.studies.reporting import answers_of


def shows(text, exhibit):
    """Whether each of the exhibit's rows is in the text, cell after cell."""
    return all(
        re.search(r"\s+".join(re.escape(str(cell)) for cell in row.values()), text) for row in exhibit.rows
    )


def test_a_score_a_filter_and_later_patients_reach_every_tab_and_the_offline_pack(
    clinician, patients, export, tmp_path
):
    rng = np.random.default_rng(0)
    frame = patients(600).assign(
        Admitted=pd.date_range("2020-01-01", periods=600),
        INR=rng.lognormal(0.6, 0.6, 600).round(2),
        Bilirubin=rng.lognormal(4, 1, 600).round(),
    )
    clinician.start_study("Ward 7", export(frame))
    clinician.choose("Outcome", "Result")
    clinician.choose("Event", "Died")
    clinician.tab("Scores")
    clinician.choose("Compute a score", "MELD")
    clinician.choose("Unit of Bilirubin", "mol/L")
    clinician.click("Add MELD")
    clinician.tab("Patients")
    clinician.choose("Keep only patients by", "Age")
    clinician.enter("From", 40)
    clinician.click("Add this filter")
    clinician.sees(f"{(frame['Age'] < 40).sum()} rows left out")
    clinician.tab("Settings")
    clinician.click("Later patients", "radio")
    clinician.sees("name the column that dates them")
    clinician.choose("Dated by", "Admitted")
    clinician.click("Clear all")
    clinician.click("Run")
    clinician.sees(re.compile("Cannot tell yet.* MELD"))
    clinician.sees("came later by Admitted (after 2021-")
    clinician.sees("Provisional.")
    clinician.click("Confirm", exact=True)
    assert "Provisional" not in clinician.text

    clinician.tab("Decisions")
    clinician.page.get_by_role("slider").press("ArrowRight")
    clinician.settle()
    run = studies()[0].latest_run
    run.wait()
    evidence = evidence_of(run)
    assert evidence.recipe.threshold == round(evidence.metadata.event_rate + 0.01, 2)
    tables = {
        "Decisions": performance.consequences(evidence, evidence.focus, 1)[0],
        "Ranking": performance.ranking(evidence, performance.beside(evidence, evidence.focus), 1)[2],
        "Calibration": performance.risks(evidence, evidence.focus, 1)[2],
        "Every model": performance.head_to_head(evidence)[0],
    }
    for tab, exhibit in tables.items():
        clinician.tab(tab)
        clinician.sees(list(exhibit.rows[0])[-1])
        assert shows(clinician.text, exhibit), tab
    clinician.tick("Would it find a signal in shuffled outcomes?")
    clinician.click("Run a shuffled-outcome control")
    clinician.sees("finds nothing, as it should")
    clinician.tab("Subgroups")
    clinician.sees("By Age")
    clinician.tab("What drives it")
    clinician.click("Work out what drives this model")
    assert clinician.chart("Each patient's SHAP value")[1]["mode"] == "markers"

    clinician.go_to("Report")
    saved = tmp_path / "pack.html"
    saved.write_bytes(clinician.download("Download the pack").read_bytes())
    pack, requests = clinician.page.context.new_page(), []
    pack.on("request", lambda request: requests.append(request.url))
    pack.goto(saved.as_uri())
    pack.locator(".chart .main-svg").last.wait_for()
    assert pack.locator(".chart:has(.main-svg)").count() == pack.locator(".chart").count() >= 7
    text = pack.inner_text("body")
    assert all(shows(text, exhibit) for exhibit in tables.values())
    assert "The shuffled-outcome control" in text
    assert "What moves the risk most" in text
    assert pack.locator(".page-one").bounding_box()["height"] < 265 / 25.4 * 96
    assert pack.locator(".page-one .chart .main-svg").count()

    pack.get_by_role("button", name="Present").click()
    clinician.click("Present now")
    answers = answers_of(run, evidence_of(run))
    assert tables["Decisions"].rows[0]["Flagged"].split()[0] in answers[4].headline
    for answer in answers:
        slide = pack.locator(".slide")
        assert all(words in slide.inner_text() for words in (answer.question, answer.headline, answer.detail))
        assert slide.evaluate("slide => slide.scrollHeight <= slide.clientHeight + 2")
        clinician.sees(answer.question)
        clinician.settle()
        for page in (pack, clinician.page):
            page.keyboard.press("ArrowRight")
    assert "It must not be used for" in pack.locator(".slide").inner_text()
    clinician.sees("7 of 7")
    clinician.page.keyboard.press("Escape")
    clinician.sees("Download the pack")
    assert requests == [saved.as_uri()]
