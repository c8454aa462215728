from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine.cohort.holdout import NEVER_HELD_OUT, SET_ASIDE, study_cohort
from engine.errors import InputError
from engine.tables import read_table
from engine.validation.splits import make_splits
from engine.validation.tasks import Task, fit_task, tasks_of, trains
from tests.cohort.exports import recipe_of, save

TEMPORAL, CENTRE = {"kind": "temporal", "column": "Admitted"}, {"kind": "centre", "column": "Unit"}
EXTERNAL = {"kind": "external", "source": {"path": "other.csv"}}


@pytest.fixture
def dated(patients):
    return patients.assign(Admitted=pd.date_range("2020-01-01", periods=200), Unit=np.repeat([*"ABCD"], 50))


@pytest.fixture
def split(tmp_path):
    def made(main, design, other="", **settings):
        save(tmp_path / "main.csv", main)
        save(tmp_path / "other.csv", other)
        return study_cohort(recipe_of(split=design, **settings), partial(read_table, folder=tmp_path))

    return made


def test_the_latest_quarter_is_tested_whatever_the_order_of_the_file(dated, split):
    mixed = dated.sample(frac=1, random_state=0)
    assert split(mixed, TEMPORAL).folds.tolist() == np.where(mixed.index >= 150, 0, NEVER_HELD_OUT).tolist()
    from_may = split(mixed, TEMPORAL | {"start": "2020-05-01"})
    assert (from_may.folds == 0).tolist() == (mixed.Admitted >= "2020-05-01").tolist()


def test_a_returning_patient_and_an_undated_row_are_neither_trained_nor_tested_on(dated, split):
    dated.loc[199, "id"], dated.loc[5, "Admitted"] = "P0", pd.NaT
    cohort = split(dated, TEMPORAL, patient="id")
    assert np.flatnonzero(cohort.folds == SET_ASIDE).tolist() == [5, 199]
    assert cohort.metadata.notes[-1].startswith("Not used in validation: 2 rows")
    learnt = trains(Task("logistic", 0, 0), cohort.folds[None], recipe_of(split=TEMPORAL))
    assert learnt.tolist() == (cohort.folds == NEVER_HELD_OUT).tolist()


def test_later_patients_outcomes_do_not_move_their_own_predictions(dated, split):
    recipe, risks = recipe_of(split=TEMPORAL), []
    for frame in (dated, dated.assign(y=np.where(dated.index >= 150, 1 - dated.y, dated.y))):
        cohort = split(frame, TEMPORAL)
        splits = make_splits(cohort, recipe)
        _, task = tasks_of("logistic", splits)
        risks.append(fit_task(task, cohort, splits, recipe).probabilities)
    assert risks[0].shape == (50, 2)
    assert np.array_equal(*risks)


def test_short_follow_up_of_recent_patients_does_not_inflate_their_event_rate(split):
    rng = np.random.default_rng(0)
    day, time = rng.integers(2_000, size=2_000), rng.exponential(1_500, 2_000).round()
    left = 2_000 - day
    frame = pd.DataFrame({"Admitted": day, "Age": rng.normal(50, 9, 2_000), "t": np.minimum(time, left)})
    frame["y"] = (time <= left).astype(int)
    outcome = {"column": "y", "time": "t", "horizon": 365}
    cohort = split(frame, TEMPORAL, outcome=outcome)
    later = cohort.folds == 0
    curve = stats.ecdf(stats.CensoredData.right_censored(frame.t[later], frame.y[later] == 0))
    assert np.average(cohort.y[later], weights=cohort.weights[later]) == pytest.approx(
        curve.cdf.evaluate(365)
    )
    with pytest.raises(InputError, match="nobody who was followed to the horizon"):
        split(frame, TEMPORAL | {"start": "1800"}, outcome=outcome)


def test_each_centre_is_a_fold_and_no_variable_and_a_patient_stays_with_the_first(dated, split):
    dated.loc[199, "id"] = "P0"
    cohort = split(dated, CENTRE, patient="id")
    assert cohort.folds.tolist() == [*np.repeat(range(4), 50)[:-1], 0]
    assert cohort.metadata.names == ["Age", "Sex"]


def test_an_external_file_is_matched_by_name_and_never_learnt_from(patients, split):
    first, second = patients[:120], patients[110:].assign(Sex=lambda frame: frame.Sex.str.lower())
    cohort = split(first, EXTERNAL, second[["y", "Sex", "Age", "id"]], patient="id")
    assert cohort.folds.tolist() == [NEVER_HELD_OUT] * 120 + [0] * 80
    assert cohort.variables_frame().to_numpy().tolist() == patients[["Age", "Sex"]].to_numpy().tolist()
    assert cohort.y.tolist() == patients.y.tolist()
    assert "as patients already in the cohort: 10." in cohort.metadata.notes[-1]
    assert trains(Task("logistic"), cohort.folds[None], recipe_of(split=EXTERNAL)).sum() == 120


def test_external_patients_who_are_missing_from_a_linked_table_are_warned_of(patients, split, tmp_path):
    save(tmp_path / "ages.csv", patients[["id", "Age"]][:120])
    main, ages = patients.drop(columns="Age"), {"name": "ages", "source": {"path": "ages.csv"}}
    cohort = split(main[:120], EXTERNAL, main[120:], patient="id", joins=[ages])
    assert 'no values of "Age"' in cohort.metadata.warnings[-1]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (TEMPORAL | {"column": "Unit"}, "must hold dates or numbers"),
        (TEMPORAL | {"start": "2030-01-01"}, "no test set holds both"),
        (TEMPORAL | {"start": "2020-01-09"}, "left to train on"),
        (TEMPORAL | {"start": "last spring"}, "last spring"),
        (CENTRE | {"column": "Age"}, "there must be 2 to 30 centres"),
    ],
)
def test_a_split_that_cannot_work_is_refused_in_words(dated, split, design, message):
    with pytest.raises(InputError, match=message):
        split(dated, design)
