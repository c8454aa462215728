from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from engine.validation.survival import (
    FollowUp,
    concordance,
    cox,
    follow_up,
    proportional_hazards_p,
    survival_by_risk,
)
from tests.cohort.exports import built
from tests.validation.predictions import held

HORIZON = 40


def followed(n_rows=300, seed=0, fading=False):
    """Whole days, so there are ties and events on day 0. If `fading`, the drug only acts for ten days."""
    rng = np.random.default_rng(seed)
    marker, drug = rng.normal(size=n_rows).round(2), rng.integers(2, size=n_rows)
    time = rng.exponential(40 / np.exp(0.7 * marker + (2 if fading else 0.5) * drug))
    if fading:
        time = np.where(time < 10, time, 10 + rng.exponential(40 / np.exp(0.7 * marker - drug)))
    lost = rng.uniform(0, 150, n_rows)
    frame = pd.DataFrame({"Marker": marker, "Drug": drug, "t": np.minimum(time, lost) // 1})
    return frame.assign(y=(time < lost).astype(int))


def cohort_of(frame, **settings):
    return built(frame, outcome={"column": "y", "event": "1", "time": "t", "horizon": HORIZON}, **settings)


def censored(time, event):
    return stats.CensoredData.right_censored(time, ~event)


@pytest.fixture(scope="module")
def cohort():
    return cohort_of(followed())


def test_curves_numbers_at_risk_and_log_rank_equal_scipys(cohort):
    # Two risks only, which fall into two of the thirds.
    high = cohort.X[:, 1] == 1
    found = survival_by_risk(
        held(cohort.y, np.where(high, 0.7, 0.3), weights=cohort.weights), cohort, HORIZON
    )
    time, event = np.minimum(cohort.time, HORIZON), (cohort.outcomes.cause == 1) & (cohort.time <= HORIZON)
    assert event[time == 0].any()
    for name, members in zip(found.event_free, (~high, high), strict=True):
        curve = stats.ecdf(censored(time[members], event[members])).sf
        ends = curve.confidence_interval()
        expected = [each.evaluate(found.times) for each in (curve, ends.low, ends.high)]
        assert found.event_free[name] == pytest.approx(np.array(expected), abs=1e-4)
        assert found.at_risk[name].tolist() == [np.sum(time[members] >= each) for each in found.times]
    test = stats.logrank(censored(time[high], event[high]), censored(time[~high], event[~high]))
    assert found.log_rank_p == pytest.approx(test.pvalue)


def test_thirds_of_risk_are_in_order_and_hold_each_patient_once():
    frame = followed().assign(id=[f"P{at}" for at in range(300)])
    twice = cohort_of(pd.concat([frame, frame]), patient="id")
    found = survival_by_risk(held(twice.y, expit(twice.X[:, 0])), twice, HORIZON)
    lowest, middle, highest = (curve[0, -1] for curve in found.event_free.values())
    assert lowest > middle > highest
    assert sum(counts[0] for counts in found.at_risk.values()) == 300


def efron(beta, X, seen):
    """The partial log likelihood, event time by event time."""
    hazard, total = np.exp(X @ beta), 0.0
    for time in np.unique(seen.time[seen.event]):
        tied = seen.event & (seen.time == time)
        shares = np.arange(tied.sum()) / tied.sum()
        total += (
            np.log(hazard[tied]).sum()
            - np.log(hazard[seen.time >= time].sum() - shares * hazard[tied].sum()).sum()
        )
    return total


def test_the_cox_model_maximises_efrons_likelihood(cohort):
    found, seen = cox(cohort, HORIZON, [0, 1]), follow_up(cohort, HORIZON, np.ones(300, bool))
    step, rarer = float(found.terms[0].rpartition(" ")[2]), int(cohort.X[:, 1].mean() < 0.5)
    assert found.terms[1] == f"Drug: {rarer} against {1 - rarer}"
    X = np.c_[cohort.X[:, 0] / step, cohort.X[:, 1] == rarer]
    best = optimize.minimize(lambda beta: -efron(beta, X, seen), [0, 0])
    information = -approx_hess(best.x, efron, args=(X, seen))
    errors = np.sqrt(np.diag(np.linalg.inv(information)))
    expected = np.exp(best.x[:, None] + 1.96 * errors[:, None] * [0, -1, 1])
    assert np.array(found.hazard_ratios) == pytest.approx(expected, rel=1e-3)
    statistics = 2 * (-best.fun - efron(np.zeros(2), X, seen)), best.x @ information @ best.x
    assert np.log([found.likelihood_ratio_p, found.wald_p]) == pytest.approx(
        stats.chi2.logsf(statistics, 2), rel=1e-3
    )


def test_concordance_equals_a_count_of_pairs():
    rng = np.random.default_rng(0)
    time, event, hazard = rng.integers(10, size=60), rng.random(60) < 0.6, rng.integers(8, size=60)
    scores = [
        (np.sign(hazard[a] - hazard[b]) + 1) / 2
        for a, b in permutations(range(60), 2)
        if event[a] and (time[a] < time[b] or (time[a] == time[b] and not event[b]))
    ]
    assert concordance(FollowUp(np.arange(60), time, event), hazard) == pytest.approx(np.mean(scores))


def test_proportional_hazards_are_doubted_when_an_effect_fades_and_otherwise_1_time_in_20():
    marker, drug = cox(cohort_of(followed(600, fading=True)), HORIZON, [0, 1]).proportional_p
    assert drug < 0.001 < marker
    first, steady = cohort_of(followed(120)), []
    for seed in range(60):
        frame = followed(120, seed)
        outcomes = replace(first.outcomes, time=frame.t.to_numpy(), cause=frame.y.to_numpy())
        again = {"X": frame.to_numpy()[:, :2], "outcomes": outcomes}
        steady += cox(replace(first, **again), HORIZON, [0, 1]).proportional_p
    assert stats.kstest(steady, "uniform").pvalue > 0.05


def test_the_proportional_hazards_test_is_the_score_test_of_a_term_that_changes_with_time():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 2)) @ [[1, 0.7], [0, 0.7]]
    seen = FollowUp(np.arange(80), rng.exponential(np.exp(-X[:, 0])), rng.random(80) < 0.7)
    cases = np.flatnonzero(seen.event)

    def loss(beta):
        """Minus the partial log likelihood, when the first term's effect moves by beta[2] over the events."""
        total = 0.0
        for case, rank in zip(cases, stats.rankdata(seen.time[cases]) / len(cases), strict=True):
            log_hazard = X @ (beta[:2] + np.array([beta[2] * rank, 0]))
            total += np.log(np.exp(log_hazard[seen.time >= seen.time[case]]).sum()) - log_hazard[case]
        return total

    fitted = np.r_[optimize.minimize(lambda beta: loss(np.r_[beta, 0]), [0, 0]).x, 0]
    score, information = approx_fprime(fitted, loss, centered=True), approx_hess(fitted, loss)
    expected = stats.chi2.sf(score @ np.linalg.solve(information, score), 1)
    assert proportional_hazards_p(seen, X, fitted[:2])[0] == pytest.approx(expected, rel=1e-3)


def test_a_very_skewed_variable_still_gets_its_hazard_ratio():
    rng = np.random.default_rng(0)
    bilirubin = rng.lognormal(0, 1.3, 300).round(1)
    time = rng.exponential(300 / np.exp(0.25 * bilirubin.clip(max=30))).round(2)
    frame = pd.DataFrame({"Bilirubin": bilirubin, "t": time.clip(max=50), "y": (time < 50).astype(int)})
    assert cox(cohort_of(frame), HORIZON, [0]).hazard_ratios[0].low > 1.5


def test_cox_names_what_it_cannot_use():
    frame = followed()
    spared = (frame.y == 0) & (np.arange(300) < 60)
    rare = np.where(np.arange(300) < 2, "Kuru", np.where(np.arange(300) % 3, "Viral", "Toxic"))
    cohort = cohort_of(
        frame.assign(Copy=2 * frame.Marker, Spared=spared.astype(int), Cause=rare), known=["Spared"]
    )
    found = cox(cohort, HORIZON, list(range(5)))
    assert [reason.split(",")[0].split(":")[0] for reason in found.unusable] == ["Copy", "Spared", "Cause"]
    assert "Kuru" not in str(found)
    assert cox(replace(cohort, X=0 * cohort.X), HORIZON, [0]) == ["Marker has only one value here."]
