import numpy as np
import pandas as pd
import pytest

from engine.cohort.questions import answered
from tests.cohort.exports import OTHER, built, recipe_of


@pytest.mark.parametrize("respell", [str, str.lower])
def test_a_patients_rows_share_a_group(patients, respell):
    again = patients.assign(id=patients["id"].map(respell), Age=patients["Age"] + 1)
    cohort = built(pd.concat([patients, again]))
    assert cohort.groups.tolist() == [*range(200)] * 2
    assert "400 rows come from 200 patients; each stays in one fold." in cohort.metadata.notes


def test_an_export_repeated_under_new_numbers_is_seen_through(patients):
    frame = patients.assign(
        lab=np.random.default_rng(1).normal(size=200), other=patients["Age"][::-1].to_numpy()
    )
    cohort = built(pd.concat([frame, frame.assign(id=frame["id"] + "0000")]))
    assert cohort.groups.tolist() == [*range(200)] * 2


def test_patients_alike_by_chance_stay_apart(patients):
    assert built(patients.assign(Age=patients["Age"] // 10)).metadata.patients == 200


@pytest.mark.parametrize(("name", "values"), [("Centre ID", 20), ("DONOR_ID", 100), ("First name", 40)])
def test_an_identifier_that_patients_share_does_not_merge_them(patients, name, values):
    assert built(patients.assign(**{name: np.arange(200) % values})).metadata.patients == 200


def test_one_much_repeated_patient_does_not_hide_the_others(patients):
    frame = patients.assign(id=["P0"] * 40 + [f"P{1 + row // 2}" for row in range(160)])
    assert built(frame).metadata.patients == 81


def test_blank_identifiers_are_different_patients(patients):
    assert (
        built(patients.assign(id=patients["id"].mask(patients.index < 9)), patient="id").groups.max() == 199
    )


@pytest.mark.parametrize("person", ["subject_id", "Hospital number"])
def test_linking_a_table_by_stay_does_not_split_a_patient(patients, person):
    stays = patients.drop(columns="id").assign(
        stay_id=[f"S{row}" for row in range(200)], **{person: [f"H{row // 2:06}" for row in range(200)]}
    )
    source = {"path": "main.csv", "columns": {person: {"type": "identifier"}}}
    other = stays[["stay_id"]].assign(pulse=60 + np.arange(200) % 37)
    linked = built(stays, other, source=source, patient="stay_id", joins=[OTHER])
    assert (
        linked.groups.tolist()
        == built(stays, source=source).groups.tolist()
        == [row // 2 for row in range(200)]
    )


def test_an_identifier_of_matched_sets_is_asked_about_and_one_answer_parts_them(patients):
    frame = patients.assign(**{"case.id": np.arange(200) // 4 + 500})
    meanwhile = built(frame).metadata
    (question,) = (each for each in meanwhile.questions if each.topic == "patient")
    assert meanwhile.patients == 50
    for answer, count in (("Different patients", 200), ("One patient", 50)):
        settled = built(frame, patient=answered(recipe_of(), question.answers[answer]).patient).metadata
        assert (settled.patients, settled.questions) == (count, ())
