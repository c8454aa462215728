from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from engine.recipe import Outcome
from engine.validation.audit import Audit
from tests.cohort.exports import built
from tests.validation.predictions import held

SIZE = 4000


@pytest.fixture(scope="module")
def centres():
    """Centre 1 has the sickest patients and centre 2 truly worse results. The file is sorted by outcome."""
    rng, centre = np.random.default_rng(0), np.arange(SIZE) % 20
    severity = rng.normal(1.2 * (centre == 1), 1, SIZE).round(2)
    frame = pd.DataFrame({"Severity": severity, "Centre": centre, "Beds": 50 + 7 * centre})
    frame["Year"] = rng.integers(2015, 2020, SIZE)
    frame["y"] = 1 * (rng.random(SIZE) < expit(-2 + severity + 1.2 * (centre == 2)))
    return built(frame.sort_values("y"), outcome={"column": "y", "event": "1"})


def audited(cohort, odds, variables, by="Centre", order=None):
    model = SimpleNamespace(held_out=held(cohort.y, expit(odds)), variables=variables)
    return Audit(cohort, Outcome(column="y"), model, by, order)


def test_the_funnel_flags_worse_results_and_not_sicker_patients(centres):
    severity, centre = centres.X[:, 0], centres.X[:, 1].astype(int)
    funnel = audited(centres, -2 + severity, ["Severity"]).funnel()
    assert funnel.expected == pytest.approx(np.bincount(centre, expit(-2 + severity)))
    assert funnel.observed.tolist() == np.bincount(centre, centres.y).tolist()
    assert np.flatnonzero(np.abs(funnel.outside) == 2).tolist() == [2]


@pytest.mark.parametrize("knows", ["Centre", "Beds"])
def test_a_model_that_knows_the_centre_does_not_hide_it(centres, knows):
    odds = -2 + centres.X[:, 0] + 1.2 * (centres.X[:, 1] == 2)
    assert audited(centres, odds, ["Severity"]).funnel().outside[2] == 0
    audit = audited(centres, odds, ["Severity", knows, "Year"])
    assert audit.removed == [knows]
    assert np.flatnonzero(np.abs(audit.funnel().outside) == 2).tolist() == [2]


def test_the_cusum_signals_at_the_worse_centre_and_not_for_the_files_order(centres):
    audit = audited(centres, -2 + centres.X[:, 0], ["Severity"], order="Year")
    assert audit.monitoring("2").more.first_signal is not None
    everyone = audit.monitoring()
    assert everyone.when.is_monotonic_increasing
    assert (everyone.more.first_signal, everyone.fewer.first_signal) == (None, None)


def test_recent_years_with_short_follow_up_raise_no_signal():
    rng = np.random.default_rng(0)
    entry, severity = rng.uniform(0, 10, SIZE), rng.normal(size=SIZE).round(2)
    hazard = 0.08 * np.exp(0.7 * severity)
    death, other = rng.exponential(1 / hazard), rng.exponential(20, SIZE)
    times = np.array([10 - entry, death, other])
    frame = pd.DataFrame({"Severity": severity, "Year": 2010 + entry // 1, "t": times.min(axis=0).round(3)})
    outcome = Outcome(column="y", event="1", competing=["2"], time="t", horizon=5, unit="years")
    cohort = built(frame.assign(y=times.argmin(axis=0)), outcome=outcome)
    risk = hazard / (hazard + 0.05) * -np.expm1(-5 * (hazard + 0.05))
    model = SimpleNamespace(held_out=held(cohort.y, risk, weights=cohort.weights), variables=["Severity"])
    audit = Audit(cohort, outcome, model, "Year", "Year")
    funnel, charts = audit.funnel(), audit.monitoring()
    assert funnel.expected[-1] < 0.25 * risk[entry > 9].sum()
    assert np.abs(funnel.outside).max() < 2
    assert funnel.observed[5:].sum() / funnel.expected[5:].sum() == pytest.approx(1, abs=0.1)
    assert (charts.more.first_signal, charts.fewer.first_signal) == (None, None)
