import pandas as pd
import pytest

from engine.recipe import Outcome
from engine.studies.in_use import bedside_of
from engine.studies.library import library
from tests.studies.test_curves import followed


def test_a_patients_curve_its_explanation_and_curves_side_by_side(studied, export, visit, server):
    outcome = Outcome(
        column="Status", event="Failed", time="Years", unit="years", horizon=5, competing=["Died"]
    )
    run = studied(
        followed(400)[["Marker A", "Years", "Status"]], library() / "ward", outcome=outcome, methods=["cox"]
    )
    bedside = bedside_of(run, "cox")
    risks = 100 * bedside.predictor.incidence(bedside.typed({"Marker A": 1}).rows, [1, 5])[0, :, 0]

    clinician = visit(f"{server.url}/patient?study=ward", height=720)
    clinician.enter("Marker A", 1, "textbox")
    clinician.sees("Range:")
    clinician.settle()
    names = [trace["name"] for trace in clinician.chart("risks over time")]
    assert names == ["Failed", "Died", "Event-free", "Range", "Range"]
    clinician.tab("Why")
    assert float(clinician.chart("SHAP waterfall")[0]["text"][-1]) == pytest.approx(risks[1], abs=0.051)
    clinician.click("1 year", "radio")
    clinician.sees(f"{risks[0]:.1f}")
    clinician.tab("What if")
    assert clinician.chart("The curve as one value changes")[0]["name"] == "1 (as entered)"

    clinician.tab("Many patients")
    clinician.upload(export(pd.DataFrame({"Marker A": ["high", 0, 1]})))
    assert [trace["name"] for trace in clinician.chart("chosen patients")] == ["Row 3", "Row 4"]
