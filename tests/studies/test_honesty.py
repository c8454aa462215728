"""Whole studies, in the situations where a figure could flatter or mislead."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine.recipe import Outcome, Recipe
from engine.report.exhibits.people import characteristics
from engine.report.exhibits.robustness import by_subgroup
from engine.studies.evidence import evidence_of
from engine.studies.in_use import bedside_of


def test_noise_with_every_patient_twice_is_no_better_than_chance(studied, patients):
    rng, frame = np.random.default_rng(0), patients(500)
    frame["Result"] = rng.permutation(frame["Result"])
    twice = pd.concat([frame, frame.assign(Age=frame["Age"] + 1)])
    run = studied(twice, methods=["random-forest"], validation={"folds": 5, "repeats": 1})
    assert (run.splits[:, :500] == run.splits[:, 500:]).all()
    # A forest that had seen each patient's other row would score above 0.9.
    assert run.results()[1].auroc.value == pytest.approx(0.5, abs=0.08)


def test_a_class_with_fewer_patients_than_folds_is_named_and_lowers_the_folds(studied, patients):
    frame = patients(120).assign(Result=["Died"] * 6 + ["Survived"] * 114)
    run = studied(frame, validation={"folds": 10, "repeats": 1})
    assert '"Died" in "Result" has only 6 patients' in run.metadata.warnings[0]
    assert sorted(run.splits[0, :6]) == [*range(6)]


def test_how_often_a_variable_was_chosen_counts_the_folds(studied, patients):
    result = studied(patients(400), methods=["short-3"], validation={"folds": 4, "repeats": 1}).results()[1]
    times = result.times_chosen()
    assert (times["Age"], times["Creatinine (mg/dL)"], times.total()) == (4, 4, 12)


@pytest.fixture
def scored(patients):
    """The score is the true log odds, so no model can truly beat it."""
    frame = patients(2_000, n_noise=0)
    odds = (
        0.08 * frame["Age"]
        + 2.2 * np.log(frame["Creatinine (mg/dL)"])
        + 0.9 * (frame["Admission"] == "Emergency")
    )
    return frame.assign(Score=odds.round(2))


def test_gaps_in_the_score_give_a_model_no_lead(studied, scored):
    scored.loc[::2, "Score"] = np.nan
    run = studied(scored, clinical_score="Score", exclude=["Score"])
    evidence = evidence_of(run)
    assert evidence.pick.auroc.value > evidence.score.auroc.value + 0.05
    assert evidence.verdict.headline.endswith(("No clear difference from Score", "Worse than Score"))
    assert not evidence.verdict.favourable

    def by_hand(risks):
        folds = [(run.splits[0] == fold) & scored["Score"].notna() for fold in range(2)]
        return np.mean([roc_auc_score(run.cohort.y[rows], risks[rows]) for rows in folds])

    lead = by_hand(evidence.pick.result.held_out.probabilities[0, :, 1]) - by_hand(scored["Score"])
    assert evidence.pick.lead_over(evidence.score).value == pytest.approx(lead - evidence.pick.optimism)


def test_a_score_that_few_patients_have_is_not_beaten(studied, scored):
    scored.loc[15:, "Score"] = np.nan
    verdict = evidence_of(studied(scored, clinical_score="Score", exclude=["Score"])).verdict
    assert (verdict.headline, verdict.favourable) == ("Provisional. Cannot be compared with Score", False)
    assert "nan" not in str(verdict)


def test_one_patients_many_rows_do_not_name_a_rare_diagnosis(studied, patients):
    frame = patients(200).assign(Cause=["Viral", "Immune"] * 100)
    rare = frame.iloc[[0] * 8].assign(Cause="Kuru", Age=np.arange(40, 48))
    evidence = evidence_of(studied(pd.concat([frame, rare])))

    def shown(evidence):
        return [
            str(characteristics(evidence).rows),
            str(by_subgroup(evidence, evidence.focus, "Cause", 1).rows),
        ]

    assert all("Kuru" in table for table in shown(evidence))
    assert not any("Kuru" in table for table in shown(replace(evidence, smallest=5)))


def test_a_model_that_reads_gaps_says_so(studied, patients):
    frame = patients(300)
    frame.loc[::3, "Marker A"] = np.nan
    run, typed = studied(frame, methods=["logistic", "penalised-logistic"]), frame.iloc[1].to_dict()

    def warned(name, blank):
        return "itself a sign" in str(bedside_of(run, name).typed(typed | {blank: np.nan}).warnings)

    assert warned("penalised-logistic", "Marker A")
    assert not warned("penalised-logistic", "Marker B")
    assert not warned("logistic", "Marker A")


def test_a_label_does_not_outlive_its_event():
    death = Outcome(column="Result", event="Died", label="death")
    assert death.changed(event="Survived").label is None
    assert death.changed(time="Days", horizon=30).label == "death"
    assert death.changed(event="Moved", label="transfer").label == "transfer"


def test_reordering_the_classes_puts_results_out_of_date():
    groups = {"Mild": ["1"], "Severe": ["2"], "Fatal": ["3"]}
    one, other = (
        Recipe(outcome={"column": "y", "groups": dict(order(groups.items()))}) for order in (iter, reversed)
    )
    assert one.fingerprint != other.fingerprint
