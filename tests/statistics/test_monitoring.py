import numpy as np
import pytest
from scipy import stats

from engine.statistics.monitoring import funnel_limits, risk_adjusted_cusums, risk_while_followed


@pytest.mark.parametrize("level", [0.95, 0.998])
@pytest.mark.parametrize(("patients", "risk"), [(8, 0.1), (60, 0.05), (200, 0.3), (5000, 0.02), (30, 0.9)])
def test_funnel_limits_flag_the_counts_that_the_mid_p_binomial_test_does(patients, risk, level):
    low, high = funnel_limits(np.array([patients * risk]), risk, level)
    counts, chance, tail = np.arange(patients + 1), stats.binom(patients, risk), (1 - level) / 2
    below = chance.cdf(counts) - chance.pmf(counts) / 2
    ratios = counts / (patients * risk)
    # Only a count on the very edge may fall on the other side.
    assert np.sum((ratios < low) != (below < tail)) <= 1
    assert np.sum((ratios > high) != (1 - below < tail)) <= 1
    assert chance.pmf(counts[(ratios < low) | (ratios > high)]).sum() < 1.5 * (1 - level)


def test_expected_events_follow_each_centres_own_follow_up_and_case_mix():
    """One centre is followed in full, and a sicker one briefly. Deaths come early, and other events compete."""
    rng, centre = np.random.default_rng(0), np.arange(60_000) % 2
    risk = rng.beta(2 + 3 * centre, 6)
    draw = rng.random(len(risk))
    cause = np.where(draw < risk, 1, 2)
    time = np.where(cause == 1, (np.log1p(-draw) / np.log1p(-risk)) ** 2, rng.exponential(1, len(risk)))
    lost = np.where(centre, rng.uniform(0, 0.8, len(risk)), 2)
    cause, time = np.where(lost < time, 0, cause), np.minimum(time, lost)
    expected = risk_while_followed(risk, time, cause, 1, centre)
    observed = np.bincount(centre, cause == 1)
    assert observed[1] / risk[centre == 1].sum() < 0.7
    assert observed / np.bincount(centre, expected) == pytest.approx([1, 1], abs=0.02)
    assert expected[centre == 0] == pytest.approx(risk[centre == 0])


def test_the_cusum_is_steiners_recursion_and_finds_a_bad_stretch():
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 6, 600)
    odds = risk / (1 - risk) * np.where(np.arange(600) < 400, 1, 3)
    event = rng.random(600) < odds / (1 + odds)
    more, fewer = risk_adjusted_cusums(event, risk)
    for chart, ratio in ((more, 2), (fewer, 0.5)):
        value = 0
        for at in range(600):
            value = max(0, value + np.log((ratio if event[at] else 1) / (1 - risk[at] + ratio * risk[at])))
            assert chart.values[at] == pytest.approx(value, abs=1e-9)
    assert 400 < more.first_signal < 520
    assert fewer.first_signal is None


def test_one_series_in_twenty_crosses_the_limit_by_chance():
    rng = np.random.default_rng(1)
    risk = rng.beta(1, 6, 300)
    limit = risk_adjusted_cusums(np.zeros(300, bool), risk)[0].limit
    value = peak = np.zeros(4000)
    for each in risk:
        value = np.maximum(0, value + np.log(np.where(rng.random(4000) < each, 2, 1) / (1 + each)))
        peak = np.maximum(peak, value)
    assert np.mean(peak > limit) == pytest.approx(0.05, abs=0.015)
