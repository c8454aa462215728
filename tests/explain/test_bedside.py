import io
from datetime import date

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, strategies as st
from scipy.special import logit

from engine.bedside import form
from engine.bedside.answer import Answer
from engine.bedside.examples import example_patients, made_up_list
from engine.bedside.wording import against_threshold, in_hundred, main_drivers, range_in_hundred
from engine.errors import InputError
from engine.figures.patient import icon_array
from engine.figures.style import VERMILION
from engine.report.documents.summary import summary_page
from engine.report.documents.workbook import csv_file, workbook
from engine.report.exhibits.scored import NOT_EXPLAINED, RISK, Scored
from engine.studies.in_use import bedside_of, with_refits

CREATININE = "Creatinine (mg/dL)"
PATIENT = {
    "Age": 60,
    CREATININE: 1.9,
    "Admission": "Emergency",
    "Bilirubin": 4.2,
    "INR": 1.6,
    "Donor age": 40,
}
MELD = {
    "score": "meld",
    "column": "MELD",
    "inputs": {
        "creatinine": {"column": CREATININE},
        "bilirubin": {"column": "Bilirubin", "unit": "mg/dL"},
        "inr": {"column": "INR"},
    },
}


@pytest.fixture(scope="module")
def table(patients):
    rng = np.random.default_rng(1)
    more = {
        "Bilirubin": rng.lognormal(0.8, 0.7, 400),
        "INR": rng.lognormal(0.3, 0.25, 400),
        "Donor age": rng.uniform(18, 75, 400),
    }
    return patients(400, n_noise=0).assign(**more).round(2)


@pytest.fixture(scope="module")
def bedside(studied, table):
    run = studied(
        table,
        scores=[MELD],
        clinical_score="MELD",
        exclude=["Bilirubin", "INR"],
        plausible={"Donor age": {"high": 90}},
    )
    return with_refits(bedside_of(run, "logistic"), run, "logistic")


def answer_for(bedside, **changes):
    return Answer(bedside, PATIENT | changes, bedside.metadata.event, 0.3)


def field(bedside, name):
    return next(each for each in bedside.fields if each.name == name)


def test_made_up_examples_span_the_cohorts_risks_and_are_nobodys_row(bedside, table):
    made = [bedside.typed(values) for values in example_patients(bedside).values()]
    low, typical, high = (each.probabilities[0, 1] for each in made)
    risks = bedside.predictor.model.predict_proba(bedside.cohort.X)[:, 1]
    assert low < np.quantile(risks, 0.2) < typical < np.quantile(risks, 0.8) < high
    assert [each.warnings for each in made] == [[[]]] * 3
    for values in example_patients(bedside).values():
        assert not (table[list(PATIENT)] == pd.Series(values)[list(PATIENT)]).all(axis=1).any()


def test_made_up_candidates_share_the_donor_and_are_marked_in_every_row(bedside):
    assessed = made_up_list(bedside, {"Donor age": 33})
    assert set(assessed.rows[:, bedside.predictor.names.index("Donor age")]) == {33}
    rows = Scored(bedside, assessed, made_up=True).table().rows
    assert [(row["Patient"], row["Model"][:15]) for row in rows[:2]] == [
        ("Made-up 1", "Made-up example"),
        ("Made-up 2", "Made-up example"),
    ]


@pytest.mark.parametrize(
    ("usual", "hint"),
    [((0.867, 3, 21.3), "0.9 to 21"), ((7.213, 7.4, 7.558), "7.21 to 7.56"), ((0, 900, 8012), "0 to 8000")],
)
def test_a_hint_is_rounded_as_a_clinician_would_say_it(bedside, usual, hint):
    assert form.hint(field(bedside, "Age").changed(usual=usual), None) == f"Usually {hint}"


def test_the_form_asks_for_a_scores_parts_and_works_the_score_out(bedside):
    assert {each.name for each in bedside.fields} == set(PATIENT)
    groups, rest = form.grouped(bedside, bedside.donor_fields(None))
    assert not rest
    assert {title: {each.name for each in fields} for title, fields in groups.items()} == {
        "Patient": {"Age", "Admission"},
        "Parts of MELD": {CREATININE, "Bilirubin", "INR"},
        "Donor": {"Donor age"},
    }
    # The published test case for these three values.
    assert "By MELD (23) alone" in answer_for(bedside).facts
    assert '"MELD"' in answer_for(bedside, INR=None).warnings[-1]


def test_creatinine_in_either_unit_gives_the_same_risk(bedside, export):
    typed = [
        form.value_of(bedside, field(bedside, CREATININE), *each)
        for each in (("1.9", None), ("167.96", "µmol/L"))
    ]
    risks = [answer_for(bedside, **{CREATININE: value}).risk for value in typed]
    metric = pd.DataFrame([PATIENT | {CREATININE: 167.96}]).rename(
        columns={CREATININE: "creatinine (umol/l)"}
    )
    assert risks[0] == risks[1] == bedside.from_file(export(metric)).probabilities[0, 1]
    assert form.unit_choice(field(bedside, "Bilirubin")) == ["mg/dL", "µmol/L"]
    assert form.hint(field(bedside, CREATININE), "µmol/L") != form.hint(field(bedside, CREATININE), None)


@pytest.mark.parametrize(("text", "value"), [("1,5", 1.5), (" 1.5 ", 1.5), ("<0.3", 0.3), ("", None)])
def test_a_number_is_read_as_people_type_it(bedside, text, value):
    assert form.value_of(bedside, field(bedside, "INR"), text, None) == value


@pytest.mark.parametrize(
    ("text", "why"), [("1,200", "thousands"), ("high", "not a number"), ("150 umol/L", "not a number")]
)
def test_a_doubtful_entry_is_refused(bedside, text, why):
    with pytest.raises(InputError, match=f"Creatinine.*{why}"):
        form.value_of(bedside, field(bedside, CREATININE), text, None)


@pytest.mark.parametrize("change", [{"Age": 150}, {CREATININE: 168}, {"INR": -1}])
def test_an_impossible_value_gets_no_risk(bedside, change):
    answer = answer_for(bedside, **change)
    assert not answer.given
    assert next(iter(change)) in answer.faults[0]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"Age": 104}, "above every patient"),
        ({"Admission": "Helicopter"}, 'no patient in the cohort had "Helicopter"'),
        ({"Donor age": None}, 'filled in from the cohort: "Donor age"'),
        ({"Donor age": 95}, "outside this study's plausible range"),
        ({"Age": 25, CREATININE: 0.45, "Bilirubin": 14, "INR": 2.6, "Donor age": 74}, "unlike 99 in 100"),
    ],
)
def test_a_doubtful_patient_gets_a_risk_and_a_warning(bedside, change, warning):
    assert answer_for(bedside).warnings == []
    assert answer_for(bedside, **change).given
    assert warning in " ".join(answer_for(bedside, **change).warnings)


def test_few_patients_of_the_same_kind_are_called_unlike(bedside, patients):
    fresh = patients(2000, seed=9, n_noise=0)
    rows = np.tile(np.nan, (2000, len(bedside.predictor.names)))
    for name in ("Age", CREATININE):
        rows[:, bedside.predictor.names.index(name)] = fresh[name]
    assert bedside.domain.unlike(rows).mean() < 0.03


@pytest.mark.parametrize("values", [{}, {"Donor age": 40}])
def test_too_little_entered_gives_no_risk(bedside, values):
    answer = Answer(bedside, values, 1, 0.3)
    assert not answer.given
    assert not answer.faults


def test_what_if_is_the_forms_own_risk_with_the_score_worked_out_again(bedside):
    for name in ("INR", "Admission", "Age"):
        grid, risks = bedside.what_if(PATIENT, field(bedside, name), 1)
        assert PATIENT[name] in grid
        assert np.ptp(risks) > 0
        assert risks[[0, -1]] == pytest.approx(
            [answer_for(bedside, **{name: grid[at]}).risk for at in (0, -1)]
        )


def test_similar_patients_are_the_nearest_on_what_was_measured(bedside, table):
    similar = bedside.domain.similar(answer_for(bedside, **dict.fromkeys(PATIENT) | {"Age": 130}).row)
    oldest = table.nlargest(30, "Age", keep="all")
    assert similar.patients == 30
    assert similar.typical[bedside.predictor.names.index("Age")] == oldest["Age"].head(30).median()
    assert abs(similar.counts[1] - (oldest["Result"] == "Died").sum()) <= len(oldest) - 30


def test_the_range_is_near_a_logistic_models_textbook_interval(studied, patients):
    frame = patients(1500, n_noise=0).drop(columns="Admission")
    run = studied(frame)
    bedside = with_refits(bedside_of(run, "logistic"), run, "logistic")
    fit = sm.Logit(frame["Result"] == "Died", sm.add_constant(frame[["Age", CREATININE]])).fit(disp=0)
    ratios = []
    for age, creatinine in [(40, 1), (58, 1.1), (80, 1), (60, 2.5)]:
        textbook = fit.get_prediction([[1, age, creatinine]]).conf_int()[0]
        span = Answer(bedside, {"Age": age, CREATININE: creatinine}, 1, 0.3).span
        ratios.append(np.ptp(logit(span)) / np.ptp(logit(textbook)))
    assert 0.75 < np.mean(ratios) < 1.6


def test_a_donor_goes_to_every_candidate_in_place_of_their_own(bedside, table, export):
    offered = bedside.from_file(export(table.head(5)), donor={"Donor age": 70})
    typed = [
        Answer(bedside, row | {"Donor age": 70}, 1, 0.3).risk for row in table.head(5).to_dict("records")
    ]
    assert offered.probabilities[:, 1] == pytest.approx(typed)
    without = bedside.from_file(export(table.head(5).drop(columns="Donor age")), donor={"Donor age": 70})
    assert without.probabilities.tolist() == offered.probabilities.tolist()


def test_a_bad_row_is_reported_and_the_rest_are_scored_into_a_workbook(bedside, table, export):
    frame = table.head(4).astype({"Age": object})
    frame.loc[1, "Age"], frame.loc[2, "Patient ID"] = "old", "=1+1"
    assessed = bedside.from_file(export(frame))
    sheet = pd.read_excel(
        io.BytesIO(workbook([Scored(bedside, assessed).table()], False)), header=3, engine="openpyxl"
    )
    assert sheet["Row"].tolist() == [2, 3, 4, 5]
    assert sheet["Patient"].tolist() == frame["Patient ID"].tolist()
    assert sheet["Warnings"][1] == 'Age: "old" is not a number.'
    np.testing.assert_allclose(sheet[RISK], 100 * assessed.probabilities[:, 1], atol=0.051)
    assert sheet[RISK].isna().tolist() == [False, True, False, False]
    assert (sheet["Range from"] < sheet["Range to"]).sum() == 3


def test_the_printed_summary_says_what_the_screen_says(bedside):
    answer = answer_for(bedside, Admission="<b>new</b>")
    page = summary_page(answer, "<i>Ward</i>", synthetic=True).decode()
    for text in (
        in_hundred(answer.risk).capitalize(),
        *answer.facts.values(),
        "Synthetic data",
        "(provisional)",
        "not an approved",
    ):
        assert text in page
    assert not any(markup in page for markup in ("<b>new", "<i>Ward", "<script"))


def test_a_tables_drivers_are_the_waterfalls_and_a_long_files_wait_to_be_asked_for(bedside, table, export):
    scored = Scored(bedside, bedside.from_file(export(table.head(6))))
    for at in scored.unexplained(4):
        scored.why(at)
    rows = scored.table().rows
    for row, values in zip(rows[:4], table.to_dict("records"), strict=False):
        answer = Answer(bedside, values, 1, 0.3)
        raising, lowering = main_drivers(bedside.predictor.variables, answer.row, answer.why.contributions)
        assert (row["Raised most by"], row["Lowered most by"]) == ("; ".join(raising), "; ".join(lowering))
    assert [row["Raised most by"] for row in rows[4:]] == [NOT_EXPLAINED] * 2
    assert scored.unexplained() == [4, 5]


def test_the_form_and_a_file_give_one_answer_refusals_included(bedside, export):
    rng, odd = np.random.default_rng(0), {"Age": 150, CREATININE: 168, "Admission": "Air", "Donor age": 95}
    rows = [
        {
            name: [value, None, odd.get(name)][rng.choice(3, p=[0.65, 0.25, 0.1])]
            for name, value in PATIENT.items()
        }
        for _ in range(30)
    ]
    filed = bedside.from_file(export(pd.DataFrame(rows).assign(Bed=range(30))))
    answers = [Answer(bedside, row, 1, 0.3) for row in rows]
    assert [answer.given for answer in answers] == (~filed.refused).tolist()
    assert [answer.warnings for answer in answers] == filed.warnings
    np.testing.assert_allclose([answer.risk for answer in answers], filed.probabilities[:, 1])
    assert 0 < filed.thin.sum() < filed.refused.sum() < 30


def test_an_impossible_value_is_refused_though_a_plausible_range_would_blank_it(bedside):
    assert "not a possible value" in answer_for(bedside, **{"Donor age": 400}).faults[0]


def test_a_value_not_measured_widens_the_range(bedside):
    whole, partial = (logit(answer_for(bedside, Age=age).span) for age in (58, None))
    assert np.ptp(partial) > 1.5 * np.ptp(whole)


def test_a_donors_table_records_the_donor_the_date_the_caution_and_the_names(bedside, table, export):
    candidates = table.head(2).drop(columns="Patient ID").assign(Nombre=["=Ana", "Luis"])
    donor = {"Donor age": 70}
    exhibit = Scored(bedside, bedside.from_file(export(candidates), donor=donor), donor).table()
    assert [(row["Patient"], row["Model"]) for row in exhibit.rows] == [
        ("=Ana", "Provisional"),
        ("Luis", "Provisional"),
    ]
    for words in ("The donor: Donor age 70", f"{date.today():%d %b %Y}", "no allocation policy"):
        assert words in exhibit.note
    written = pd.read_csv(io.BytesIO(csv_file(exhibit, False)))
    assert written["Patient"].tolist() == ["'=Ana", "Luis"]
    assert exhibit.note in written["About"][0]


@pytest.fixture(scope="module")
def adults(studied, patients):
    rng = np.random.default_rng(2)
    frame = patients(300, n_noise=0).assign(
        Smoker=rng.integers(2, size=300), Diabetes=rng.choice(["No", "Yes"], 300)
    )
    source = {"path": "export.csv", "columns": {"Age": {"missing": ["999"]}}}
    return bedside_of(studied(frame, source=source, filters=[{"column": "Age", "low": 40}]), "logistic")


def test_yes_and_no_are_read_however_spelt_and_a_third_answer_is_refused(adults, export):
    rows = pd.DataFrame(PATIENT | {"Smoker": [1, 1, 9, 1], "Diabetes": ["No", "N", "No", "9"]})
    assessed = adults.from_file(export(rows))
    assert assessed.probabilities[0, 1] == assessed.probabilities[1, 1]
    assert assessed.warnings == [
        [],
        [],
        ["Smoker: 9 is neither 0 nor 1."],
        ['Diabetes: "9" is neither No nor Yes.'],
    ]
    assert assessed.refused.tolist() == [False, False, True, True]


def test_a_patient_whom_the_filters_would_leave_out_is_said_to_be(adults):
    young, old = (Answer(adults, PATIENT | {"Age": age}, 1, 0.3) for age in (30, 60))
    assert young.given
    assert "took only those where Age is at least 40" in young.warnings[0]
    assert not any("left this patient out" in warning for warning in old.warnings)
    assert "The model is only for patients where Age is at least 40." in adults.cautions


def test_a_missing_code_is_as_blank_in_the_form_as_in_a_file(adults):
    assert form.value_of(adults, field(adults, "Age"), "999", None) is None


@given(st.floats(0, 1), st.floats(0, 1))
def test_no_risk_is_worded_or_drawn_as_certain(risk, other):
    for words in (in_hundred(risk), range_in_hundred(*sorted([risk, other]))):
        assert all(1 <= int(word) <= 99 for word in words.removesuffix(" in 100").split() if word.isdigit())
    marked = icon_array(risk).count(f'fill="{VERMILION}" opacity="1"')
    assert abs(marked - 100 * risk) <= 1
    assert marked < 100
    assert VERMILION in icon_array(risk)


def test_a_range_that_spans_the_threshold_is_said_to():
    assert against_threshold(0.2, 0.1, np.array([0.15, 0.3])) == "above"
    assert against_threshold(0.08, 0.1, np.array([0.05, 0.12])) == "below, but not clearly"


def test_a_patients_range_is_the_same_alone_as_in_a_long_file(bedside, table, export):
    frame = table.head(150).assign(**{"Donor age": None})
    long, alone = (bedside.ranges(bedside.from_file(export(rows)), 1) for rows in (frame, frame.head(2)))
    np.testing.assert_allclose(long[:2], alone)


def test_rows_explained_together_get_what_each_gets_alone(bedside, table, export):
    assessed = bedside.from_file(export(table.head(9)))
    together = Scored(bedside, assessed)
    assert list(together.explaining(range(1, 9))) == list(range(1, 9))
    assert together.unexplained() == [0]
    for at in range(1, 9):
        alone = Scored(bedside, assessed).why(at)
        np.testing.assert_allclose(together.explained[at].contributions, alone.contributions, atol=1e-12)
