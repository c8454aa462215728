import pytest

from engine.cohort.new_data.new_patients import read_patients
from engine.errors import InputError
from tests.cohort.exports import OTHER, built, cells, recipe_of, save

BMI = {
    "score": "bmi",
    "column": "BMI",
    "inputs": {
        "weight": {"column": "Weight_last", "unit": "kg"},
        "height": {"column": "Height", "unit": "cm"},
    },
}
LABS = OTHER | {"time": "at", "test": "test", "value": "value"}


@pytest.fixture
def score(tmp_path, patients):
    """Builds a cohort with a long lab table, or as told, and reads new files through it."""
    past = patients.assign(tx="2020-03-20", Height=150 + patients["Age"] // 2)
    results = patients[["id"]].assign(at="2020-03-19", test="Weight", value=patients["Age"] + 30)

    def read(needed, main, other=None, past_other=results, **links):
        settings = {"patient": "id", "time_zero": "tx"} | (links or {"labs": [LABS], "scores": [BMI]})
        cohort = built(past, past_other, **settings).metadata
        tables = {"other": save(tmp_path / "more.csv", other)} if other else {}
        read = read_patients(recipe_of(**settings), cohort, needed, save(tmp_path / "new.csv", main), tables)
        return {name: cells(read.frame[name]) for name in needed}, read.faults

    return read


def test_columns_are_matched_by_name_in_any_order_and_case(score):
    assert score(["Age", "Sex"], "extra,SEX,age\n1,F,50\n") == ({"Age": [50], "Sex": ["F"]}, {})


def test_an_absent_column_is_named(score):
    with pytest.raises(InputError, match=r'new\.csv lacks "Sex", which the model needs'):
        score(["Age", "Sex"], "id,Age\nA,50\n")


def test_a_column_in_another_unit_is_converted_or_else_refused(score):
    source = {"path": "main.csv", "columns": {"Height": {"unit": "cm"}}}
    assert score(["Height"], "id,Height\n,(cm)\nA,180\nB,170\n", source=source)[0] == {"Height": [180, 170]}
    assert score(["Height"], "id,Height\n,(m)\nA,1.8\nB,1.7\n", source=source)[0] == {"Height": [180, 170]}
    assert score(["Height"], "id,height [m]\nA,1.8\n", source=source)[0] == {"Height": [180]}
    with pytest.raises(InputError, match='lacks "Height"'):
        score(["Height"], "id,Height (donor) (m)\nA,1.8\n", source=source)
    with pytest.raises(InputError, match=r'"Height" is in ft in new\.csv, but the model expects cm'):
        score(["Height"], "id,Height\n,(ft)\nA,5.9\nB,5.6\n", source=source)


def test_a_bad_cell_refuses_only_its_row(score):
    values, faults = score(["Age"], "id,Age\nA,50\nB,old\nC,\n")
    assert (values, faults) == ({"Age": [50, None, None]}, {1: ['Age: "old" is not a number.']})


def test_a_blank_time_zero_is_named(patients, tmp_path):
    settings = {"patient": "id", "time_zero": "tx", "labs": [LABS]}
    results = patients[["id"]].assign(at="2020-03-19", test="Weight", value=patients["Age"] + 30)
    cohort = built(patients.assign(tx="2020-03-20"), results, **settings).metadata
    main = save(tmp_path / "new.csv", "id,tx\nA,2024-01-20\nB,\n")
    labs = {"other": save(tmp_path / "more.csv", "id,at,test,value\nB,2024-01-19,Weight,80\n")}
    read = read_patients(recipe_of(**settings), cohort, ["Weight_last"], main, labs)
    assert read.notes == {1: ["tx is blank, so no dated result could be used."]}


def test_an_extra_comma_refuses_only_its_row(score):
    values, faults = score(["Age"], "id,Age,Sex\nA,50,F\nB,6,0,M\nC,70,M\n")
    assert (values, list(faults)) == ({"Age": [50, None, 70]}, [1])


def test_a_bad_date_refuses_only_its_row(score):
    main, labs = "id,tx\nA,2024-01-20\nB,soon\n", "id,at,test,value\nA,2024-01-19,Weight,80\n"
    assert score(["Weight_last"], main, labs) == (
        {"Weight_last": [80, None]},
        {1: ['tx: "soon" is not a date.']},
    )


@pytest.mark.parametrize(
    ("test", "weight", "bmi"), [("Weight", 80, 20), ("WEIGHT", 80, 20), ("Urea", None, None)]
)
def test_labs_and_scores_are_worked_out_again(score, test, weight, bmi):
    labs = f"ID,at,test,value\nA,2024-01-19,{test},80\nA,2024-01-21,{test},99\n"
    values, _ = score(["Weight_last", "BMI"], "id,tx,height\nA,2024-01-20,200\n", labs)
    assert values == {"Weight_last": [weight], "BMI": [bmi]}


def test_a_bad_lab_result_refuses_only_the_row_that_would_use_it(score):
    main = "id,tx\n" + "".join(f"{name},2024-01-20\n" for name in "ABCDE")
    labs = (
        "id,at,test,value\nA,2024-01-19,Weight,80\nA,2024-01-19,Urea,clotted\nA,2024-02-19,Weight,late\n"
        "B,2024-01-19,Weight,heavy\nC,soon,Weight,70\nD,2024-01-18,Weight,-5\nD,2024-01-19,Weight,75\n"
        "E,2024-01-19,Weight,60\n"
    )
    values, faults = score(["Weight_last"], main, labs)
    assert values["Weight_last"][::4] == [80, 60]
    assert faults == {
        1: ['other, row 5, value: "heavy" is not a number.'],
        2: ['other, row 6, at: "soon" is not a date.'],
        3: ["other, Weight: -5 is not a possible value. Check it and its unit."],
    }


def test_a_bad_cell_in_a_joined_table_refuses_only_its_patient(score, patients):
    donors = patients[["id"]].assign(Ischaemia=patients["Age"] / 3)
    values, faults = score(["Ischaemia"], "id\nA\nB\n", "id,Ischaemia\nB,long\nA,9\n", donors, joins=[OTHER])
    assert (values["Ischaemia"][0], faults) == (9, {1: ['other, row 2, Ischaemia: "long" is not a number.']})


def test_an_answer_that_a_score_cannot_use_refuses_only_its_row(score):
    inputs = {
        "age": {"column": "Age"},
        "female": {"column": "Sex"},
        "creatinine": {"column": "Height", "unit": "µmol/L"},
    }
    egfr = {"score": "egfr", "column": "eGFR", "inputs": inputs}
    values, faults = score(["eGFR"], "Age,Sex,Height\n50,F,160\n50,Unknown,160\n", scores=[egfr])
    assert values["eGFR"][0] > 0
    assert faults == {1: ['Sex: eGFR has no meaning for "Unknown".']}


def test_summaries_and_scores_may_come_ready_made(score):
    assert score(["BMI"], "id,bmi\nA,31\n")[0] == {"BMI": [31]}
    assert score(["BMI"], "Weight_last,Height\n80,200\n")[0] == {"BMI": [20]}
    assert score(["BMI"], "Weight_last,Height,BMI\n80,200,31\n")[0] == {"BMI": [20]}


def test_a_test_absent_from_a_wide_table_is_named(score, patients):
    past = patients[["id"]].assign(at="2020-03-19", Urea=patients["Age"])
    with pytest.raises(InputError, match='lacks "Urea_last"'):
        score(
            ["Urea_last"],
            "id,tx\nA,2024-01-20\n",
            "id,at,K\nA,2024-01-19,4\n",
            past,
            labs=[OTHER | {"time": "at"}],
        )


def test_a_donors_age_never_stands_in_for_the_recipients(score, patients):
    donors, joins = patients[["id", "Age"]], [OTHER | {"required": True}]
    values, _ = score(["Age", "Age (other)"], "id,Age\nA,50\nB,60\n", "id,Age\nB,20\n", donors, joins=joins)
    assert values == {"Age": [50, 60], "Age (other)": [None, 20]}
    with pytest.raises(InputError, match='lacks "Age"'):
        score(["Age"], "id,Sex\nB,F\n", "id,Age\nB,20\n", donors, joins=joins)
