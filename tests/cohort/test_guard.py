import numpy as np
import pandas as pd
import pytest

from engine.cohort.leakage.by_name import suspect_by_name
from engine.errors import InputError
from tests.cohort.exports import built, kinds

NAMES = {
    "leak": """PTIME; grf_stat; Grf Stat; GSTATUS_KI; FUNC_STAT_TRF; COD2; TRTREJ1Y; Follow-up (months); FollowUpDays;
        futime; fu_days; OS_MONTHS; OS_STATUS; survtime; SurvivalTime; survivaltime; ICU LOS; iculos; lengthofstay;
        death30; DEATH_90D; mort30; 28-day mortality; hospital_expire_flag; Cause of death; days to graft loss;
        Days followed; dschdte; Survivor; VitalStatus; DaysToDeath; CauseOfDeath""",
    "question": """Acute rejection; aGVHD; Discharge GCS score; Post-op pain score; POD3 bilirubin; ICU days; DGF;
        Readmitted; Hospital outcome; Deceased; status; ventilator-free days; TimeToRecurrence; dtime; recur; t1""",
    None: """cold ischaemia time; prothrombin time; candidate; donor cause of death; Weight; Lipid; COD_CAD_DON;
        DEATH_MECH_DON; ISCHTIME; Donation after cardiac death; Deceased donor; Predicted mortality; Dead space;
        Expired tidal volume; Last known weight; Age at transplant date; Prior rejection; Performance status;
        Time on dialysis; Los Angeles grade; sedate; Posterior infarct; INFECT; Blood loss; Mortality risk score;
        T4; PaO2; CI time""",
}


@pytest.mark.parametrize("kind", NAMES)
def test_names_are_judged_in_any_spelling(kind):
    found = {name.strip(): suspect_by_name(name.strip(), unos=False) for name in NAMES[kind].split(";")}
    assert [name for name, each in found.items() if (each and each.kind) != kind] == []


def test_ordinary_words_are_registry_fields_only_in_a_registry_file(patients):
    frame = patients.assign(INFECT=patients["Sex"]).rename(columns={"id": "PT_CODE"})
    assert kinds(built(frame))["INFECT"] == "leak"


def test_a_label_gives_a_coded_name_away(patients):
    source = {"path": "main.csv", "columns": {"Age": {"label": "Length of stay"}}}
    assert kinds(built(patients, source=source))["Age"] == "leak"


@pytest.mark.parametrize("seed", range(5))
def test_leaks_under_innocent_names_are_caught_by_their_values(seed):
    rng = np.random.default_rng(seed)
    y, noise, chance = rng.random(1000) < 0.3, rng.normal(size=1000), rng.random(1000)
    causes = np.array([f"{first}{second}" for first in "abcwxy" for second in "abcdefgh"])
    leaks = {
        "copy": np.where(y, "b", "a"),
        "reversed": 1 - y,
        "span": np.where(y, 30 * chance, 30 + 900 * chance),
        "note": np.where(y & (chance < 0.1), noise, np.nan),
        "cause": np.where(y, rng.choice(causes, 1000), "none"),
    }
    questions = {
        "second record": (y ^ (chance < 0.03)).astype(int),
        "for the well": np.where(chance < np.where(y, 0.06, 0.35), noise, np.nan),
        "for the ill": np.where(chance < np.where(y, 0.9, 0.3), noise, np.nan),
        "ever": (y | (chance < 0.5)).astype(int),
    }
    cohort = built(pd.DataFrame({"x": noise, "y": y, **leaks, **questions}))
    assert kinds(cohort) == dict.fromkeys(leaks, "leak") | dict.fromkeys(questions, "question")


def test_a_copy_is_caught_in_a_tiny_cohort(patients):
    assert kinds(built(patients.assign(z=patients["y"]).head(16)))["z"] == "leak"


@pytest.mark.parametrize(("rows", "events"), [(40, 8), (150, 6), (150, 50), (1000, 100)])
def test_noise_and_strong_honest_predictors_are_kept(rows, events):
    rng, y, columns = np.random.default_rng(rows + events), np.arange(rows) < events, {}
    for draw in range(25):
        columns[f"noise {draw}"] = rng.normal(size=rows)
        columns[f"sparse {draw}"] = np.where(rng.random(rows) < 0.3, rng.poisson(1, rows), np.nan)
        columns[f"kind {draw}"] = rng.choice(list("abcdefgh"), rows)
        if events >= 50:
            columns[f"strong {draw}"] = rng.normal(size=rows) + 1.2 * y
            columns[f"flag {draw}"] = (rng.random(rows) < np.where(y, 0.7, 0.1)).astype(int)
    assert kinds(built(pd.DataFrame({**columns, "y": y}))) == {}


def test_a_striking_predictor_is_left_out_until_confirmed_or_named_as_the_score(patients):
    frame = patients.assign(z=patients["Age"] + 48 * patients["y"])
    cohort = built(frame).metadata
    assert "z" not in cohort.names
    assert "has an AUROC of 0.9" in cohort.questions[0].text
    for vouched in ({"known": ["z"]}, {"clinical_score": "z"}):
        cohort = built(frame, **vouched).metadata
        assert (cohort.overridden[0].column, cohort.questions) == ("z", ())


def test_the_year_is_questioned_when_recent_patients_were_not_followed_to_the_horizon(patients):
    rng = np.random.default_rng(0)
    year, death = rng.integers(2010, 2020, 200), rng.exponential(10, 200)
    frame = patients.assign(Era=year, y=death < 2020 - year, t=np.minimum(death, 2020 - year))
    cohort = built(frame, outcome={"column": "y", "time": "t", "horizon": 5, "unit": "years"})
    assert kinds(cohort) == {"id": "unusable", "t": "unusable", "Era": "question"}


def test_an_override_is_recorded_with_the_guards_reason(patients):
    cohort = built(patients.assign(z=patients["y"]), known=["Z"]).metadata
    assert "z" in cohort.names
    assert "gives the outcome away (AUROC 1.00)" in cohort.overridden[0].reason


def test_time_zero_is_no_variable_in_any_letter_case(patients):
    assert built(patients, time_zero="AGE").metadata.names == ["Sex"]


def test_a_clinical_score_may_be_reserved_but_not_a_leak(patients):
    cohort = built(patients, clinical_score="Age", exclude=["Age"]).metadata
    assert [cohort.names[at] for at in cohort.predictors] == ["Sex"]
    with pytest.raises(InputError, match='"z" cannot be the clinical score'):
        built(patients.assign(z=patients["y"]), clinical_score="z")


def test_awkward_names_and_categories_reach_the_cohort_as_typed(patients):
    columns = {"Na": patients["Age"] + 100, "é [<$]": ["None", "NA"] * 100, "band": ["<=60", ">45"] * 100}
    frame = patients.assign(**columns, same=1, y=[1, 0, 0, 0, 0] * 40)
    cohort = built(frame)
    levels = {variable.name: set(variable.levels) for variable in cohort.metadata.variables[2:]}
    assert levels == {"Na": set(), "é [<$]": {"None", "NA"}, "band": {"<=60", ">45"}}
    assert cohort.metadata.excluded[-1].reason == "It has only one value."
