import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from engine.cohort.outcomes.observed import ipcw
from engine.errors import InputError
from tests.cohort.exports import built, kinds

BY_DAY_30 = {"column": "y", "time": "t", "horizon": 30}


def test_the_worked_example_of_censoring_weights():
    weights = ipcw(np.array([5.0, 10, 20, 30, 30]), np.array([0, 1, 0, 0, 0], bool))
    assert weights == pytest.approx([1, 0, 4 / 3, 4 / 3, 4 / 3])
    assert np.average([1, 0, 1, 0, 0], weights=weights) == pytest.approx(7 / 15)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([0, 5, 10, 29, 30, 31]), st.integers(0, 1)), max_size=40))
def test_the_weighted_risk_is_kaplan_meiers_even_with_ties(rows):
    frame = pd.DataFrame(rows + [(10, 1), (40, 0)] * 4, columns=["t", "y"])
    frame["x"] = np.arange(len(frame)) // 2 + 0.5
    curve = SurvfuncRight(frame["t"], frame["y"])
    risk = built(frame, outcome=BY_DAY_30, known=["x"]).metadata.event_rate
    assert risk == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 30][-1])


@pytest.mark.filterwarnings("ignore::RuntimeWarning:statsmodels")
def test_a_competing_event_gives_the_cumulative_incidence(patients):
    rng = np.random.default_rng(1)
    frame = patients.assign(y=rng.integers(0, 3, 200), t=rng.integers(0, 60, 200))
    reference = CumIncidenceRight(frame["t"], frame["y"])
    cohort = built(frame, outcome=BY_DAY_30 | {"event": 1, "competing": [2]}).metadata
    assert cohort.event_rate == pytest.approx(reference.cinc[0][reference.times <= 30][-1])
    assert cohort.unknown == ((frame["y"] == 0) & (frame["t"] < 30)).sum()


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_the_order_of_rows_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=80), "c": rng.choice(list("abc"), 80), "y": [0, 1] * 40})
    frame["t"], order = rng.integers(0, 60, 80), rng.permutation(80)
    first, second = (built(each, outcome=BY_DAY_30) for each in (frame, frame.iloc[order]))
    assert first.metadata.variables == second.metadata.variables
    for part in ("X", "y", "weights"):
        np.testing.assert_allclose(getattr(first, part)[order], getattr(second, part))


@pytest.mark.parametrize("spelling", [("No", "Yes"), ("F", "T"), ("0.0", "1.0"), ("false", "TRUE")])
def test_every_spelling_of_yes_gives_the_same_outcome(patients, spelling):
    assert built(patients.assign(y=np.array(spelling)[patients["y"]])).y.tolist() == patients["y"].tolist()


def test_the_named_event_is_the_one_at_risk(patients):
    cohort = built(patients, outcome={"column": "y", "event": 0, "label": "death"})
    assert cohort.y.tolist() == (1 - patients["y"]).tolist()
    assert cohort.metadata.question == "What is a patient's risk of death?"


@pytest.mark.parametrize(("name", "values"), [("y", ["Cardiac", "NonCardiac"]), ("Alive at 1 year", [0, 1])])
def test_the_event_is_not_guessed_where_it_could_be_either_value(patients, name, values):
    with pytest.raises(InputError, match=f'Say which value of "{name}" is the event: "{values[0]}"'):
        built(patients.assign(**{name: values * 100}), outcome={"column": name})


def test_the_flow_counts_filters_and_blank_outcomes(patients):
    frame = patients.assign(y=patients["y"].mask(patients.index < 10))
    cohort = built(frame, filters=[{"column": "age", "low": 40}, {"column": "Sex", "values": ["f"]}]).metadata
    older = frame[frame["Age"] >= 40]
    women = older[older["Sex"] == "F"]
    expected = [(len(each), each["y"].sum()) for each in (frame, older, women, women.dropna())]
    assert [(stage.rows, stage.events) for stage in cohort.flow] == expected
    assert cohort.question == 'Where age is at least 40 and Sex is "f", what is a patient\'s risk of y = 1?'


def test_a_date_filter_includes_the_whole_of_its_last_day(patients):
    frame = patients.assign(Seen=["2020-12-31 23:00"] * 120 + ["2021-01-01 00:00"] * 80)
    assert built(frame, filters=[{"column": "Seen", "high": "2020-12-31"}]).metadata.rows == 120


def test_a_category_that_was_filtered_out_is_no_level(patients):
    frame = patients.assign(Organ=["heart", "liver", "lung", "liver", "lung"] * 40)
    cohort = built(frame, filters=[{"column": "Organ", "values": ["liver", "lung"]}])
    assert cohort.metadata.variables[-1].levels == ("liver", "lung")
    assert cohort.variables_frame()["Organ"].tolist() == ["liver", "lung"] * 80


def test_unos_functional_status_is_three_ordered_classes(patients):
    codes = [1, 2080, 4100, 2, 2050, 4070, 3, 2040, 4010, 998]
    outcome = {
        "column": "y",
        "groups": "unos-functional-status",
        "event": "Total assistance",
        "ordered": True,
    }
    cohort = built(patients.assign(y=codes * 20), outcome=outcome)
    assert cohort.y.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2] * 20
    assert cohort.metadata.warnings == ('Left out 20 rows whose "y" is in no group: "998".',)


def test_a_death_dated_on_the_day_of_an_afternoon_transplant_is_on_day_0(patients):
    frame = patients.assign(tx="2020-01-01 15:00", t=np.where(patients["y"], "2020-01-01", "2020-01-31"))
    cohort = built(frame, outcome=BY_DAY_30, time_zero="TX")
    assert (cohort.metadata.counts, set(cohort.time)) == ((150, 50), {0, 30})


def test_follow_up_in_which_everyone_died_still_has_a_horizon(patients):
    cohort = built(patients.assign(y=1, t=[10, 50] * 100), outcome=BY_DAY_30 | {"event": 1})
    assert (cohort.metadata.counts, kinds(cohort)["t"]) == ((100, 100), "unusable")


def test_patients_who_left_during_the_lab_window_are_left_out(patients):
    frame, labs = patients.assign(t=[2, 9, 40, 40, 20] * 40), patients[["id", "Age"]].assign(day=1)
    link = {"name": "labs", "source": {"path": "other.csv"}, "time": "day"}
    last = built(frame, labs, outcome=BY_DAY_30, labs=[link | {"end": 2}]).metadata.flow[-1]
    assert (last.step, last.rows) == ("Still followed when the lab window ends", 160)
    with pytest.raises(InputError, match="The lab window reaches the outcome's horizon"):
        built(frame, labs, outcome=BY_DAY_30, labs=[link | {"end": 30}])


@pytest.mark.parametrize(
    ("columns", "outcome", "message"),
    [
        (
            {"y": ["a", "b"] * 99 + ["a", "c"]},
            {"event": "a"},
            '"c" in "y" has only 1 patient, .* Merge',
        ),
        ({"y": 1}, {}, 'only one value, "1"'),
        ({}, {"event": "dead"}, 'no value "dead". Its values are "0", "1"'),
        ({}, {"groups": {"a": [0, 1], "b": [1]}}, "in two groups"),
        ({"t": [-1] + [50] * 199}, BY_DAY_30, "negative in row 2"),
        ({"t": 20}, BY_DAY_30, "Nobody was followed to the horizon of 30 days"),
        ({"t": [5, 50] * 100}, BY_DAY_30 | {"competing": ["tx"]}, '"tx" cannot be a competing event'),
        ({"t": [5, None, None, None, 50, None, None, None] * 25}, BY_DAY_30, "blank for everyone without"),
    ],
)
def test_an_outcome_that_would_mislead_is_refused(patients, columns, outcome, message):
    with pytest.raises(InputError, match=message):
        built(patients.assign(**columns), outcome={"column": "y"} | outcome)


@pytest.mark.parametrize(
    ("columns", "recipe", "warning"),
    [
        ({"y": [1] * 4 + [0] * 196}, {}, "only 4 patients: too few to tell models apart"),
        (
            {"t": [None, 50, 50, 50, 5] * 40},
            {"outcome": BY_DAY_30},
            "40 rows with no follow-up time, of which 10",
        ),
        ({}, {"filters": [{"column": "Sex", "values": ["F", "Male"]}]}, 'names "Male", which no row has'),
        ({"LOS": [1, 5, 9, 9, 9] * 40}, {"filters": [{"column": "LOS", "low": 2}]}, "what happened later"),
        ({}, {"plausible": {"Aeg": {"low": 0}}}, 'range for "Aeg" was not applied'),
    ],
)
def test_a_doubtful_cohort_comes_with_a_warning(patients, columns, recipe, warning):
    (given,) = built(patients.assign(**columns), **recipe).metadata.warnings
    assert warning in given


def test_a_one_under_survival_is_not_taken_for_the_event(patients):
    with pytest.raises(InputError, match="Say which value"):
        built(patients.rename(columns={"y": "30-day survival"}), outcome={"column": "30-day survival"})


def test_each_competing_event_keeps_its_own_cause_past_the_horizon():
    status = ["failed", "died", "moved", "regrafted"] * 50
    frame = pd.DataFrame({"y": status, "t": np.repeat([10, 60], 100), "x": np.arange(200) % 7})
    meanings = {"event": "failed", "competing": ["regrafted", "died"], "censored": ["moved"]}
    outcomes = built(frame, outcome=BY_DAY_30 | meanings).outcomes
    assert outcomes.cause.tolist() == [1, 3, 0, 2] * 50
    assert outcomes.known.tolist() == [True, True, False, True] * 25 + [True] * 100
    # Nobody in the first half stands for its censored, and nobody in the second is censored.
    assert outcomes.reweighted(np.repeat([0, 1], 100)).weights.tolist() == [0] * 100 + [1] * 100


@pytest.mark.parametrize(
    ("column", "event", "said"),
    [
        ("Result", "Died", "death"),
        ("Result", "Well", '"Well"'),
        ("Outcome", "1_yes", "Outcome = 1_yes"),
        ("Graft", "Dead", '"Dead" (Graft)'),
        ("Thrombosis", "Yes", "Thrombosis"),
        ("Survived", "No", "Survived = No"),
        ("status", "2", "status = 2"),
    ],
)
def test_the_event_is_put_in_words_only_where_its_meaning_is_plain(column, event, said):
    frame = pd.DataFrame({"x": np.arange(60) % 7, column: [event, "0"] * 30})
    assert built(frame, outcome={"column": column, "event": event}).metadata.event_label == said
