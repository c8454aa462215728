import pytest
from hypothesis import given, strategies as st

from engine.review.time_scale import round_amount, time_scale


@pytest.mark.parametrize(
    ("end", "given_in", "unit", "labels", "landmarks"),
    [
        (30, "days", "days", "0 5 10 15 20 25 30", [3, 7, 14, 30]),
        (74.97, "days", "days", "0 15 30 45 60", [3, 7, 14, 30]),
        (365.25, "days", "days", "0 60 120 180 240 300 360", [30, 90, 180, 365]),
        (1825, "days", "years", "0 1 2 3 4 5", [365, 1095, 1825]),
        (1826.25, "days", "years", "0 1 2 3 4 5", [365, 1095, 1826]),
        (4000, "days", "years", "0 2 4 6 8 10", [365, 1095, 1826, 3652]),
        (720, "hours", "days", "0 5 10 15 20 25 30", [72, 168, 336, 720]),
        (424, "months", "years", "0 10 20 30", [36, 60, 120, 240]),
        (0.3, "years", "years", "0 0.1 0.2 0.3", [0.1, 0.2, 0.3]),
    ],
)
def test_ticks_and_landmarks_are_round(end, given_in, unit, labels, landmarks):
    scale = time_scale(end, given_in)
    assert (scale.unit, " ".join(scale.labels)) == (unit, labels)
    assert scale.landmarks.tolist() == landmarks


@given(st.floats(0.01, 45_000), st.sampled_from(["hours", "days", "months"]))
def test_a_few_ticks_always_lie_within_the_follow_up(end, unit):
    scale = time_scale(end, unit)
    assert 2 <= len(set(scale.labels)) <= 10
    assert max(*scale.ticks, *scale.landmarks) <= end


def test_times_and_amounts_are_spelt_as_people_say_them():
    assert [*map(time_scale(4000, "days").spell, (365, 1826, 100))] == ["1 year", "5 years", "100 days"]
    assert [*map(round_amount, (14, 0.42, 4.4, 88, 0.0013))] == [10, 0.5, 5, 100, 0.001]
