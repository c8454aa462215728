import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import linregress

from engine.cohort.assembly.labs import describe_window, likely_synonyms
from engine.cohort.assembly.proposals import propose_links, relinked
from engine.errors import InputError
from engine.recipe import Labs, Source
from engine.tables import read_table
from tests.cohort.exports import OTHER, assembled, built, cells, kinds, recipe_of, save

MAIN = "id,tx\n007,2020-03-20\n8,2020-03-20\n"
LONG = OTHER | {"time": "at", "test": "test", "value": "value"}


def joined(other, main=MAIN, **join):
    return assembled(main, other, time_zero="tx", joins=[OTHER | join])


def summarised(rows, main=MAIN, plausible=(), **labs):
    other = "id,at,test,value\n" + "".join(f"7,{row}\n" for row in rows)
    return assembled(main, other, time_zero="tx", labs=[LONG | labs], plausible=dict(plausible)).frame.iloc[0]


def test_a_join_matches_respelt_ids_and_says_what_did_not_match():
    assembly = joined("id,x\n7.0,1.5\n9,2.5\n")
    assert cells(assembly.frame["x"]) == [1.5, None]
    assert assembly.notes == [
        "other: 1 of 2 rows found a match. Kept with blanks in its columns: the other 1. Not used: 1 of its 2 rows."
    ]
    assert joined("id,x\n7.0,1.5\n9,2.5\n", required=True).frame.index.tolist() == [2]


def test_repeated_rows_are_merged_without_picking_a_side():
    assert cells(joined("id,x,z\n7,1.5,3\n7,2.5,\n").frame.iloc[0][["x", "z"]]) == [None, 3]


def test_a_table_of_visits_is_not_joined_without_dates(patients):
    visits = pd.concat([patients, patients.assign(Age=1)])
    with pytest.raises(InputError, match="several different rows for most patients"):
        assembled(patients, visits, joins=[OTHER])


def test_a_dated_join_takes_the_nearest_row_and_the_earlier_of_two():
    other = "id,at,x\n7,2020-03-18,1\n7,2020-03-22,2\n8,2020-03-17,3\n"
    assert cells(joined(other, date="at", days_before=2, days_after=2).frame["x"]) == [1, None]
    assert cells(joined(other, date="at", days_before=3, days_after=2, keep="all").frame["x"]) == [1, 2, 3]


@pytest.mark.parametrize("ours", ["", " 14:00"])
@pytest.mark.parametrize("theirs", ["", " 09:00"])
def test_the_same_day_matches_whichever_side_has_a_time(ours, theirs):
    other = f"id,at,x\n7,2020-03-20{theirs},1\n8,2020-03-19{theirs},2\n"
    assert cells(joined(other, MAIN.replace("-20", f"-20{ours}"), date="at").frame["x"]) == [1, None]


def test_columns_joined_from_after_time_zero_are_questioned(patients):
    other = patients[["id"]].assign(at="2020-03-21", x=patients["Age"])
    link = OTHER | {"date": "at", "days_after": 1}
    assert (
        kinds(built(patients.assign(tx="2020-03-20"), other, time_zero="tx", joins=[link]))["x"] == "question"
    )


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(-6, 2), st.integers(1, 50)), max_size=15))
def test_lab_summaries_equal_those_worked_out_one_by_one(results):
    results = [*results, (-4, 7), (-1, 9), (-5, 99), (0, 99)]
    summaries = ["last", "mean", "minimum", "maximum", "trend", "day"]
    row = summarised(
        [f"2020-03-{20 + day},K,{value}" for day, value in results], start=-4, end=-1, summaries=summaries
    )
    days, values = np.array([each for each in results if -4 <= each[0] <= -1]).T
    expected = {f"K_day_{day}": values[days == day].mean() for day in days}
    expected |= {"K_last": expected["K_day_-1"], "K_mean": values.mean(), "K_minimum": values.min()}
    expected |= {"K_maximum": values.max(), "K_trend_per_day": linregress(days, values).slope}
    assert row.drop(["id", "tx"]).to_dict() == pytest.approx(expected, abs=1e-9)


def test_the_last_result_of_a_day_is_the_latest_by_the_clock():
    rows = ["2020-03-20 18:00,K,5", "2020-03-20 06:00,K,3", "2020-03-21 00:00,K,9"]
    row = summarised(rows, summaries=["last", "trend"], day_zero=True)
    assert (row["K_last"], row["K_trend_per_day"]) == (5, pytest.approx(4))
    assert summarised(rows, MAIN.replace("-20", "-20 12:00"))["K_last"] == 3


def test_renamed_tests_are_one_test_in_any_letter_case():
    rows = ["2020-03-18,Na,130", "2020-03-19,sodium,140", "2020-03-19,Note,1"]
    row = summarised(rows, summaries=["mean"], rename={"NA": "Sodium"}, ignore=["note"])
    assert row.drop(["id", "tx"]).to_dict() == {"Sodium_mean": 135}
    assert likely_synonyms(["Na", "Serum sodium", "K"]) == {"Na": "Sodium", "Serum sodium": "Sodium"}


def test_an_implausible_result_is_dropped_before_it_is_summarised():
    rows = ["2020-03-18,pH,7.4", "2020-03-19,pH,735"]
    assert summarised(rows, plausible={"PH": {"high": 8}})["pH_last"] == 7.4
    with pytest.raises(InputError, match="wrong way round: from 8 to 6"):
        summarised(rows, plausible={"pH": {"low": 8, "high": 6}})


def test_a_window_is_described_in_plain_words():
    assert describe_window(Labs(**LONG, start=-9, end=-1)) == "from 9 days before to 1 day before time zero"
    assert describe_window(Labs(**LONG, end=24, unit="hours")) == "up to 24 hours after time zero"


def test_a_proposed_window_never_runs_to_the_end_of_a_long_stay(tmp_path):
    save(tmp_path / "main.csv", MAIN)
    save(tmp_path / "vitals.csv", "id,hours,pulse\n7,1,80\n7,300,0\n8,2,70\n8,20,75\n")

    def read(source):
        return read_table(source, tmp_path)

    recipe = propose_links(recipe_of(patient="ID"), [Source(path="vitals.csv")], read)
    assert (recipe.labs[0].unit, recipe.labs[0].end) == ("hours", 48)
    assert relinked(recipe, recipe.labs[0], None, read).linked == ()
