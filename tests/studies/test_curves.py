"""A study with follow-up and a competing event, from its validation to a patient's curve."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

from benchmarks.competing_risks import simulate, true_incidence
from engine.bedside.answer import Answer
from engine.bedside.curves import required_curves
from engine.cli import main
from engine.recipe import Outcome, Source
from engine.report.documents.summary import summary_page
from engine.report.exhibits.over_time import how_follow_up_ended, over_time
from engine.report.exhibits.robustness import shorter_forms
from engine.report.exhibits.time_to_event import survival
from engine.statistics.incidence import aalen_johansen
from engine.store.jobs import control_job
from engine.studies import in_use
from engine.studies.answers import model_named
from engine.studies.evidence import evidence_of
from engine.studies.study import Study
from engine.studies.versions import Newer
from engine.validation.comparison import SelectedModel, recommend
from tests.conftest import finish

MODELS = ["cox", "survival-trees"]
BOTH = pytest.mark.parametrize("name", MODELS)
MARKERS = [f"Marker {letter}" for letter in "ABCDEFG"]
STATUSES = np.array(["Working", "Failed", "Died"])
PATIENT = dict.fromkeys(MARKERS, 0.5)


def followed(n_rows, seed=0):
    X, y = simulate(n_rows, len(MARKERS), seed)
    ends = {"Years": y[:, 0].round(3), "Status": STATUSES[y[:, 1].astype(int)]}
    return pd.DataFrame(X.round(3), columns=MARKERS).assign(**ends)


@pytest.fixture(scope="module")
def run(studied):
    outcome = Outcome(
        column="Status", event="Failed", time="Years", unit="years", horizon=5, competing=["Died"]
    )
    run = studied(followed(900), outcome=outcome, methods=["logistic", *MODELS], known=MARKERS)
    run.ask_for(*map(control_job, MODELS))
    return finish(run)


@pytest.fixture(scope="module")
def evidence(run):
    return evidence_of(run)


def test_the_chart_by_length_shows_the_auroc_of_the_verdict(evidence):
    corrected = replace(evidence)
    corrected.__dict__["pick"] = replace(evidence.pick, optimism=0.02)
    chart = next(each.figure for each in shorter_forms(corrected) if each.figure)
    assert chart.data[0].y[-1] == pytest.approx(evidence.pick.result.auroc.value - 0.02, abs=1e-3)


def test_a_model_that_ranks_but_is_no_better_than_no_model_says_so_at_the_bedside(run, monkeypatch):
    assert not in_use.bedside_of(run, "cox").alerts
    monkeypatch.setattr(SelectedModel, "beats_rate", lambda *_: False)
    (alert,) = in_use.bedside_of(run, "cox").alerts
    assert "not clearly more accurate" in alert


def test_short_forms_have_curves_and_shuffled_outcomes_show_nothing(evidence):
    assert evidence.forms
    assert all(form.curves and form.auroc.low > 0.6 for form in evidence.forms)
    for name in MODELS:
        assert evidence.controls[name].auroc.low < 0.5 < 0.6 < evidence.named(name).auroc.low


def test_a_curve_is_preferred_unless_another_model_is_clearly_better(evidence):
    logistic, trees = evidence.named("logistic"), evidence.named("survival-trees")
    assert recommend([logistic, replace(trees, held_out=logistic.held_out)]).result.method is trees.method
    useless = replace(trees, held_out=evidence.named("baseline").held_out)
    assert recommend([logistic, useless]).result is logistic


def test_the_figures_over_time_agree_with_those_at_the_horizon(evidence):
    model = evidence.named("cox")
    np.testing.assert_allclose(model.curves[5], model.held_out.probabilities[..., 1])
    table = next(each for each in over_time(evidence, model) if each.title.startswith("Figures"))
    assert {"1 year", "3 years"} < {row["By"] for row in table.rows}
    assert table.rows[table.lead]["AUC"] == str(model.auroc)


def test_each_ending_is_named_and_counted(evidence):
    frame, (exhibit,) = followed(900), how_follow_up_ended(evidence)
    early = frame.Status[frame.Years <= 5].value_counts()
    counts = [(row["Follow-up ended in"], int(row["Within 5 years"])) for row in exhibit.rows[:2]]
    assert counts == [("Failed", early["Failed"]), ("Died", early["Died"])]
    median = SurvfuncRight(frame.Years, frame.Status == "Working").quantile(0.5)
    assert f"Median follow-up is {median:.1f} years" in exhibit.note


@BOTH
def test_a_patients_curve_has_a_range_and_is_explained_at_any_time(run, name):
    bedside = model_named(Study(run.study_folder), name, ranged=True)[1]
    answer = Answer(bedside, PATIENT, 1, 0.2)
    curves, row = answer.curves, answer.row[None]
    assert curves.quoted[:3] == [1, 3, 5]
    risks, (low, high) = curves.incidence(row, [1, 5])[0, :, 0], curves.ranges(row, [1, 5])[:, 0]
    assert [risks[1], low[1], high[1]] == pytest.approx([answer.risk, *answer.span])
    truth = true_incidence(np.full((1, 3), 0.5), [1, 5])[0, :, 0]
    assert ((low < truth) & (truth < high)).all()

    why = answer.why_by(1)
    assert why.baseline + why.contributions.sum() == pytest.approx(risks[0])
    assert why.baseline == pytest.approx(aalen_johansen(*bedside.cohort.outcomes.follow_up).at([1])[0, 0])

    field = next(each for each in bedside.fields if each.name == "Marker A")
    entered, lowest, _, highest = curves.what_if(PATIENT, field).values()
    assert entered[curves.grid == 5] == pytest.approx(answer.risk)
    assert lowest[-1] < entered[-1] < highest[-1]
    assert b"<td>3 years</td>" in summary_page(answer, "Study", synthetic=True)


def test_predict_gives_curves_and_refuses_what_it_cannot_know(run, export, tmp_path, capsys):
    file = export(pd.DataFrame([PATIENT, PATIENT | {"Marker A": "high"}]))

    def predict(times, model="cox", *options):
        arguments = [
            "predict",
            run.study_folder,
            file,
            f"--times={times}",
            "--model",
            model,
            "--json",
            *options,
        ]
        return main([*map(str, arguments)]), capsys.readouterr()

    given, refused = json.loads(predict("5,2", "cox", "-o", tmp_path / "risks.csv")[1].out)["predictions"]
    curve = given["curve"]
    assert (curve["times"], curve["event"][0], refused["curve"]) == (
        [5, 2],
        pytest.approx(given["risk"]),
        None,
    )
    assert curve["competing"] == pytest.approx(
        true_incidence(np.full((1, 3), 0.5), [5, 2])[0, :, 1], abs=0.04
    )
    assert "Died by 2 years" in (tmp_path / "risks.csv").read_text("utf-8")
    for asked, reason in {
        ("1,40",): "No risk is given past",
        ("-1",): "0 or more",
        ("nan",): "0 or more",
        ("1", "logistic"): "at its horizon only",
    }.items():
        code, printed = predict(*asked)
        assert (code, reason in printed.err) == (2, True)


@BOTH
def test_a_frozen_model_keeps_its_curve_through_a_recheck_and_recalibration(run, export, name):
    study, version = Study(run.study_folder), in_use.freeze(run, name, f"Frozen {name}")
    frozen = model_named(study, version.name)[1]
    rows = frozen.typed(PATIENT).rows
    before = required_curves(frozen).incidence(rows, [1, 5])
    assert before == pytest.approx(in_use.bedside_of(run, name).predictor.incidence(rows, [1, 5]))

    # For later patients, everything takes three times as long.
    path = export(followed(1_200, seed=1).eval("Years = 3 * Years"))
    newer = Newer(sources={"": study.keep_source(Source(path=path.name), path.parent)})
    checked = in_use.recheck(study, version, frozen, newer)
    assert checked.drifted
    made = in_use.recalibrate(study, version, checked, newer, f"Recalibrated {name}")
    bedside = model_named(study, made.name, ranged=True)[1]
    curves = required_curves(bedside)
    after, (low, high) = curves.incidence(rows, [1, 5])[0, :, 0], curves.ranges(rows, [1, 5])[:, 0]
    assert after == pytest.approx(true_incidence(np.full((1, 3), 0.5), [1 / 3, 5 / 3])[0, :, 0], rel=0.25)
    assert ((low < after) & (after < high)).all()
    assert after[1] == pytest.approx(bedside.typed(PATIENT).probabilities[0, 1])


def test_the_kidney_cohort_gives_the_incidences_of_r_and_ratios_on_everyone(cohorts, studied):
    frame = pd.read_csv(cohorts / "kidney-divat.csv")
    outcome = Outcome(
        column="Status", event="Graft failure", time="Follow-up days", horizon=1826, competing=["Death"]
    )
    evidence = evidence_of(studied(frame, outcome=outcome, methods=["cox"], known=["Delayed graft function"]))
    for code, in_r in {1: [0.0322, 0.1109, 0.2330], 2: [0.0165, 0.0643, 0.1263]}.items():
        found = aalen_johansen(*evidence.cohort.outcomes.follow_up, of=code).at([365, 1826, 3652])[0]
        assert found == pytest.approx(in_r, abs=5e-5)
    table = survival(evidence, evidence.focus)[-1]
    assert "on 5,943 patients" in table.note
    assert next(row["p"] for row in table.rows if row["Term"] == "Recipient age, per 10") == "0.086"
