import numpy as np
import pandas as pd
import pytest

from engine.recipe.sources import Source
from engine.tables import read_table


@pytest.mark.parametrize(
    ("name", "identifiers"),
    [
        ("icu-catheter", ["Column 1", "ptid"]),
        ("icu-physionet/patients", ["RecordID"]),
        ("icu-surgical", ["RecordID"]),
        ("infarction", ["ID"]),
        ("kidney-graft", ["patient"]),
        ("liver-cancer", []),
        ("liver-waitlist", ["patient"]),
        ("marrow-children", []),
    ],
)
def test_clean_cohorts_agree_with_pandas(cohorts, name, identifiers):
    table = read_table(Source(path=f"{name}.csv"), cohorts)
    assert [key for key, column in table.columns.items() if column.type == "identifier"] == identifiers
    assert not any(column.problem for column in table.columns.values())
    reference = pd.read_csv(cohorts / f"{name}.csv").set_axis(table.frame.columns, axis=1)
    numbers = reference.drop(columns=identifiers).select_dtypes("number")
    np.testing.assert_allclose(table.frame.select_dtypes("number"), numbers)


def test_thrombosis_tables_join_on_patient_and_day(cohorts):
    patients, examinations, labs = (
        read_table(Source(path=f"thrombosis/{name}.csv"), cohorts).frame
        for name in ("patients", "examinations", "labs")
    )
    assert patients.ID.str.isdigit().all()
    assert labs.RA.value_counts().head(4).to_dict() == {-1: 4900, 1: 1920, 2: 1020, 0: 729}
    joined = examinations.merge(labs, left_on=["ID", "Examination Date"], right_on=["ID", "Date"])
    assert len(joined[joined.ID.isin(patients.ID)]) == 262


def test_elapsed_time_runs_past_midnight(cohorts):
    table = read_table(Source(path="icu-physionet/measurements.csv.gz"), cohorts)
    assert (table.frame.RecordID.nunique(), table.frame.Time.max()) == (4000, 48)
    assert "Na" in table.frame.Parameter.cat.categories
    assert [(note.kind, note.count) for note in table.receipt] == [("hours", len(table.frame))]
