"""What only the user can know: the cautious reading holds until a question is answered."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight

from engine.cohort.build import build_cohort
from engine.cohort.questions import UnansweredError, answered
from engine.errors import InputError
from tests.cohort.exports import OTHER, assembled, built, kinds, recipe_of


def answering(question, label, main, other="", **settings):
    recipe = answered(recipe_of(**settings), question.answers[label])
    return build_cohort(recipe, assembled(main, other, **recipe.model_dump()))


def visits(seed, n_patients=80):
    """Four rows for each patient, in random order, under headers that no list of names holds."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "Akte": rng.choice(900_000, n_patients, replace=False) + 100_000,
            "Jahre": rng.integers(20, 90, n_patients),
            "Laenge": rng.integers(150, 200, n_patients),
            "Masse": rng.normal(75, 12, n_patients).round(1),
            "y": rng.integers(2, size=n_patients),
        }
    )
    rows = people.loc[people.index.repeat(4)].sample(frac=1, random_state=seed)
    return rows.assign(Puls=rng.integers(50, 120, len(rows)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("key", ["Akte", "text", None])
def test_repeated_patients_are_found_from_the_values(seed, key):
    frame = visits(seed)
    shown = frame.assign(Akte=frame["Akte"].map("k{} b".format)) if key == "text" else frame
    cohort = built(shown if key else shown.drop(columns="Akte"))
    assert cohort.groups.tolist() == pd.factorize(frame["Akte"])[0].tolist()
    assert cohort.metadata.names == ["Jahre", "Laenge", "Masse", "Puls"]
    assert [each.topic for each in cohort.metadata.questions] == ["patient"]


def test_the_answer_settles_who_is_one_patient():
    (question,) = built(frame := visits(0)).metadata.questions
    one, apart = (answering(question, label, frame).metadata for label in question.answers)
    assert (one.patients, one.questions, apart.patients) == (80, (), 320)
    assert "patient" not in [each.topic for each in apart.questions]


@pytest.mark.parametrize("rows", [200, 3000])
def test_formulas_centres_and_diagnoses_make_no_patients(rows):
    rng = np.random.default_rng(rows)
    weight, height = rng.normal(75, 12, rows).round(), rng.normal(170, 9, rows).round()
    centre, diagnosis = rng.integers(40, size=rows), rng.integers(rows // 4, size=rows)
    frame = pd.DataFrame(
        {
            "Age": rng.integers(20, 90, rows),
            "Masse": weight,
            "Laenge": height,
            "Index": (weight / (height / 100) ** 2).round(1),
            "Pfund": (2.2 * weight).round(),
            "Klinik": 500 + centre,
            "Betten": rng.integers(100, 900, 40)[centre],
            "Kode": 1000 + diagnosis,
            "Kapitel": rng.integers(20, size=rows)[diagnosis],
            "y": rng.random(rows) < 0.3,
        }
    )
    assert built(frame).metadata.patients == rows
    assert built(frame.drop(columns=["Age", "Kode", "Klinik"])).metadata.patients >= 0.99 * rows


def test_equal_values_do_not_merge_patients_with_their_own_identifiers(patients):
    tested = np.where(np.arange(200) % 3 == 0, "negative", None)
    panel = {
        f"Virus {number}": np.where(np.arange(200) == 3 * number, "positive", tested) for number in range(6)
    }
    cohort = built(patients.assign(Age=patients["Age"] // 20, **panel))
    assert (cohort.metadata.patients, cohort.groups.max()) == (200, 199)


@pytest.mark.parametrize("seed", range(3))
def test_the_guard_counts_patients_and_not_rows(seed):
    frame = visits(seed, 40).rename(columns={"Akte": "MRN"})
    assert kinds(built(frame.loc[frame.index.repeat(2)])) == {"MRN": "unusable"}


@pytest.fixture
def waiting_list():
    rng = np.random.default_rng(1)
    death, offer, end = rng.exponential(500, 400), rng.exponential(300, 400), rng.uniform(200, 1500, 400)
    time = np.minimum.reduce([death, offer, end])
    status = np.select([time == death, time == offer], ["Died", "Transplanted"], "Waiting")
    return pd.DataFrame({"Age": rng.integers(20, 70, 400), "t": time.round(3), "y": status})


BY_A_YEAR = {"column": "y", "event": "Died", "time": "t", "horizon": 365}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
def test_two_unnamed_statuses_stop_the_study_until_one_is_named(waiting_list):
    with pytest.raises(UnansweredError, match='"Transplanted", "Waiting"') as raised:
        built(waiting_list, outcome=BY_A_YEAR)
    question = raised.value.questions[0]
    cohort = answering(question, "Competing event", waiting_list, outcome=BY_A_YEAR).metadata
    causes = waiting_list["y"].map({"Waiting": 0, "Died": 1, "Transplanted": 2})
    reference = CumIncidenceRight(waiting_list["t"], causes)
    assert cohort.event_rate == pytest.approx(reference.cinc[0][reference.times <= 365][-1])
    assert cohort.questions == ()


def test_a_second_word_for_the_event_is_asked_about_and_counted(waiting_list):
    frame = waiting_list.replace({"Transplanted": "Dead"})
    outcome = BY_A_YEAR | {"censored": ["Waiting"]}
    (question,) = built(frame, outcome=outcome).metadata.questions
    cohort = answering(question, "Same as the event", frame, outcome=outcome).metadata
    assert cohort.events == ((frame["y"] != "Waiting") & (frame["t"] <= 365)).sum()


@pytest.mark.parametrize("name", ["CNSR", "y"])
def test_a_flag_that_marks_the_censored_is_not_taken_for_the_event(waiting_list, name):
    frame = waiting_list.drop(columns="y").assign(**{name: (waiting_list["y"] == "Waiting").astype(int)})
    with pytest.raises(InputError, match="Say which value"):
        built(frame, outcome={"column": name, "time": "t", "horizon": 365})


def test_the_horizon_has_a_unit_of_its_own(waiting_list):
    outcome = BY_A_YEAR | {"competing": ["Transplanted"], "horizon": 1}
    expected = ((waiting_list["y"] == "Died") & (waiting_list["t"] <= 365.25)).sum()
    cohort = built(waiting_list, outcome=outcome | {"horizon_unit": "years"}).metadata
    assert (cohort.events, cohort.event_label) == (expected, "death within 1 year")
    with pytest.raises(UnansweredError, match="does not seem to be in years") as raised:
        built(waiting_list, outcome=outcome | {"unit": "years"})
    cohort = answering(raised.value.questions[0], "Days", waiting_list, outcome=outcome | {"unit": "years"})
    assert cohort.metadata.events == expected


def test_follow_up_and_what_it_bounds_are_found_under_any_name():
    rng = np.random.default_rng(2)
    death, end = rng.exponential(250, 300).round() + 1, rng.uniform(100, 900, 300).round()
    time, wait = np.minimum(death, end), rng.exponential(120, 300).round()
    treated = wait < time
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=300),
            "q1": time,
            "q2": np.minimum(time, rng.exponential(60, 300).round() + 1),
            "q3": np.where(treated, wait, np.nan),
            "q4": np.where(treated, "ja", "nein"),
            "q5": np.where(treated, rng.integers(5, size=300), np.nan),
            "y": (death <= end).astype(int),
        }
    )
    cohort = built(frame).metadata
    assert (cohort.names, cohort.questions[0].topic) == (["x"], "follow-up")
    timed = answering(cohort.questions[0], "Yes", frame).metadata
    assert (timed.names, timed.event_label) == (["x"], "y = 1 within 120 days")
    assert timed.cautions == [
        "Left out until confirmed as known when the prediction is made: q2, q3, q4, q5."
    ]


def test_each_missing_code_is_accepted_or_declined_by_itself(patients):
    rows = np.arange(200)
    frame = patients.assign(Dose=np.where(rows < 9, 999, rows % 50), Grade=np.where(rows > 190, -9, rows % 5))
    cohort = built(frame)
    assert np.isnan(cohort.X[:, 2:]).sum(axis=0).tolist() == [9, 9]
    dose, grade = cohort.metadata.questions
    cohort = answering(grade, "It is real", frame)
    assert (np.isnan(cohort.X[:, 2:]).sum(axis=0).tolist(), cohort.metadata.questions) == ([9, 0], (dose,))


def test_impossible_values_are_never_modelled_and_are_counted(patients):
    frame = patients.assign(Age=patients["Age"].mask(patients.index < 2, 415))
    labs = pd.DataFrame({"id": ["P1"] * 10, "hour": -np.arange(10.0), "pH": [735] + [7.3] * 8 + [7.39]})
    labs = pd.concat([labs, pd.DataFrame({"id": ["P2"], "hour": [-1.0], "pH": [7.0]})])
    cohort = built(frame, labs, patient="id", labs=[OTHER | {"time": "hour", "summaries": ["mean"]}])
    assert [(each.column, each.count) for each in cohort.metadata.blanked] == [("Age", 2), ("pH", 1)]
    assert (np.nanmax(cohort.X[:, 0]) < 81, cohort.X[1, -1]) == (True, pytest.approx(7.31))
    assert np.nanmax(built(frame, plausible={"Age": {}}).X[:, 0]) == 415


def test_na_is_no_outcome(patients):
    cohort = built(
        patients.assign(y=["NA"] * 20 + ["Dead", "Alive"] * 90), outcome={"column": "y", "event": "Dead"}
    )
    assert (cohort.metadata.counts, cohort.metadata.flow[-1].rows) == ((90, 90), 180)


def test_a_window_in_days_spans_24_hours_of_a_clock_in_hours(patients):
    labs = pd.DataFrame(
        {"id": ["P1"] * 3 + ["P2"], "Time": ["00:30", "23:30", "25:00", "01:00"], "v": [1, 2, 3, 9]}
    )
    cohort = built(patients, labs, patient="id", labs=[OTHER | {"time": "Time", "end": 1, "unit": "days"}])
    assert cohort.X[1, -1] == 2


def test_results_on_the_day_of_the_operation_wait_for_an_answer(patients):
    frame = patients.assign(Operated="2020-03-20")
    labs = pd.DataFrame(
        {"id": ["P1", "P1", "P2"], "Taken": ["2020-03-19", "2020-03-20", "2020-03-18"], "v": [1, 2, 9]}
    )
    settings = {"patient": "id", "time_zero": "Operated", "labs": [OTHER | {"time": "Taken"}]}
    cohort = built(frame, labs, **settings)
    vouched = answering(cohort.metadata.questions[0], "All were before", frame, labs, **settings)
    assert (cohort.X[1, -1], vouched.X[1, -1]) == (1, 2)


def test_a_reversed_range_can_be_mended_in_a_click(patients):
    settings = {"plausible": {"Age": {"low": 70, "high": 20}}}
    with pytest.raises(UnansweredError, match="wrong way round") as raised:
        built(patients, **settings)
    ages = answering(raised.value.questions[0], "Swap the limits", patients, **settings).X[:, 0]
    assert np.isnan(ages).tolist() == (~patients["Age"].between(20, 70)).tolist()
