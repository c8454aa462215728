import pytest

from engine.errors import InputError
from tests.cohort.exports import assembled, built, cells, kinds


def score(name, **inputs):
    parts = {part: {"column": given} if isinstance(given, str) else given for part, given in inputs.items()}
    return [{"score": name, "column": "S", "inputs": parts}]


def test_units_come_from_the_recipe_or_the_header():
    meld = score("meld", bilirubin="Bili (µmol/L)", inr="INR", creatinine={"column": "cr", "unit": "umol/l"})
    assert cells(assembled("Bili (µmol/L),INR,cr\n54,2.0,170\n54,,170\n", scores=meld).frame["S"]) == [
        25,
        None,
    ]


def test_a_labs_unit_is_never_guessed():
    with pytest.raises(InputError, match='say whether "b" is in mg/dL or µmol/L'):
        assembled("b,i,c\n54,2.0,170\n", scores=score("meld", bilirubin="b", inr="i", creatinine="c"))


def test_sex_coded_as_numbers_must_be_explained():
    text, parts = "cr (mg/dL),age,sex\n1.0,60,1\n1.0,50,2\n", {"creatinine": "cr (mg/dL)", "age": "age"}
    with pytest.raises(InputError, match='say what the values "1", "2" of "sex" mean'):
        assembled(text, scores=score("egfr", **parts, female="sex"))
    egfr = score("egfr", **parts, female={"column": "sex", "meaning": {"yes": [2]}})
    assert cells(assembled(text, scores=egfr).frame["S"]) == pytest.approx([86.163, 68.6], abs=0.05)


def test_a_plausible_range_applies_to_a_score_too():
    bmi = score("bmi", weight="w (kg)", height="h (cm)")
    assembly = assembled("w (kg),h (cm)\n80,200\n80,50\n", scores=bmi, plausible={"S": {"high": 100}})
    assert cells(assembly.frame["S"]) == [20, None]


def test_a_score_is_as_suspect_as_its_parts(patients):
    frame = patients.assign(**{"Discharge weight (kg)": patients["Age"] + 30, "h (cm)": 170})
    assert (
        kinds(built(frame, scores=score("bmi", weight="Discharge weight (kg)", height="h (cm)")))["S"]
        == "question"
    )


@pytest.mark.parametrize("meaning", [{"no": ["No"], "yes": []}, {"no": ["No"], "yes": ["CVVH"]}])
def test_an_unexplained_kind_of_dialysis_is_not_taken_for_none(meaning):
    parts = {"bilirubin": "b (mg/dL)", "inr": "i", "creatinine": "c (mg/dL)"}
    meld = score("meld", **parts, dialysis={"column": "d", "meaning": meaning})
    with pytest.raises(InputError, match='"HD"'):
        assembled("b (mg/dL),i,c (mg/dL),d\n2,2,1,No\n2,2,1,HD\n2,2,1,CVVH\n", scores=meld)
