import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from engine.report.exhibits.incidence import curve_exhibits
from engine.review.endpoint import Endpoint
from engine.review.group_curves import group_curves
from tests.statistics.samples import followed

TIME, CAUSE, GROUP = (followed()[name].to_numpy() for name in ("time", "cause", "group"))


def endpoint(time, cause, patients=None):
    rows = np.arange(len(time))
    return Endpoint(
        rows, rows if patients is None else patients, cause, time, "days", "death", ("transplant",)
    )


def lines(exhibit):
    return [trace for trace in exhibit.figure.data if trace.mode == "lines"]


def test_a_competing_event_gives_incidence_and_grays_test_and_otherwise_survival_and_log_rank():
    chart, table = curve_exhibits(group_curves(endpoint(TIME, CAUSE), None), None, (10, 500))
    assert chart.title == "Cumulative incidence of death. At 10 days: 41%"
    chart, table = curve_exhibits(group_curves(endpoint(TIME, 1 * (CAUSE == 1)), None), None, (10, 500))
    assert (chart.title, table.rows[0]["At 10 days"]) == ("Survival. At 10 days: 55%", "55% (48 to 62)")
    assert table.rows[0]["At 500 days"] == ""
    groups = pd.Categorical(GROUP)
    assert group_curves(endpoint(TIME, CAUSE), groups).test.statistic == pytest.approx(8.99427142)
    assert group_curves(endpoint(TIME, 1 * (CAUSE == 1)), groups).test.statistic == pytest.approx(11.7712567)


def test_the_screen_steps_at_each_event_from_day_zero_on():
    (line,) = lines(curve_exhibits(group_curves(endpoint(TIME, CAUSE), None), None)[0])
    assert line.line.shape == "hv"
    assert set(line.x[1:][np.diff(line.y) > 0]) == set(TIME[CAUSE == 1])
    assert line.y[:2] == pytest.approx([0, 14 / 240], abs=1e-5)


def test_each_patient_counts_once_and_those_with_no_group_are_counted():
    groups = pd.Categorical.from_codes(np.tile(GROUP - 1, 2), ["B", "C"])
    found = group_curves(endpoint(np.tile(TIME, 2), np.tile(CAUSE, 2), np.arange(480) % 240), groups)
    assert [curve.at_risk[0] for curve in found.curves.values()] == np.bincount(GROUP)[1:].tolist()
    assert f"Left out {np.sum(GROUP == 0)} patients with no group." in found.endpoint.notes


def test_paired_organs_give_a_curve_each_and_no_test_but_visits_never_regroup_a_patient():
    patients, sides = np.arange(240) // 2, pd.Categorical(np.tile(["Left", "Right"], 120))
    found = group_curves(endpoint(TIME, CAUSE, patients), sides)
    assert [curve.events.sum() for curve in found.curves.values()] == [
        np.sum(CAUSE[at::2] == 1) for at in (0, 1)
    ]
    assert found.test is None
    visits = group_curves(endpoint(TIME[patients], CAUSE[patients], patients), sides)
    assert list(visits.curves) == ["Left"]


@given(st.lists(st.integers(0, 400), max_size=40))
def test_no_two_points_of_a_published_curve_lie_under_five_events_apart(days):
    time, cause = np.r_[days, [400] * 10].astype(float), np.r_[[1] * len(days), [0] * 10].astype(int)
    chart, table = curve_exhibits(group_curves(endpoint(time, cause), None), None, smallest=5)
    assert len(lines(chart)) == (not 0 < len(days) < 5)
    for line in lines(chart):
        steps = np.diff(np.r_[np.rint((1 - line.y) * len(time)), len(days)])
        assert ((steps == 0) | (steps >= 5)).all()
        assert line.line.shape == "linear"
        for day in (30, 90, 180, 365):
            assert (table.rows[0][f"At {day} days"] != "hidden") == (day in line.x)
