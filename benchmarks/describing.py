"""Review's statistics on synthetic cohorts: how long each view takes, and whether its intervals and alarms hold."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.timing import duration, median_seconds
from engine.arrays import Codes, Floats
from engine.cohort.assembly.steps import assemble
from engine.cohort.metadata import Variable
from engine.recipe import Outcome, Recipe, Source
from engine.recipe.analyses import IncidenceView, RatiosView
from engine.report.exhibits.incidence import incidence_exhibits
from engine.report.exhibits.ratios import ratio_exhibits
from engine.review.endpoint import Endpoint
from engine.review.ratios import ratios_of
from engine.review.reviewed import under_review
from engine.statistics.monitoring import funnel_limits, risk_adjusted_cusums, risk_while_followed
from engine.tables import read_table

COHORTS = 400
TRUTH = np.array([0.5, 0.4, 0.3, 0.6])
VARIABLES = [
    Variable(name="skewed", label="skewed", kind="number"),
    Variable(name="flag", label="flag", kind="category", levels=["No", "Yes"]),
    Variable(name="grade", label="grade", kind="category", levels=["A", "B", "C"]),
]


def compare() -> Iterator[str]:
    for n_rows in (5000, 60_000):
        yield from _times(n_rows)
    for timed in (False, True):
        yield _coverage(timed)
    yield _false_alarms()


def _followed(rng: np.random.Generator, hazard: Floats, followed: Floats) -> tuple[Floats, Codes]:
    times = np.array([followed, rng.exponential(1 / hazard), rng.exponential(20, len(hazard))])
    return times.min(axis=0), times.argmin(axis=0)


def _times(n_rows: int) -> Iterator[str]:
    """A view reads only its own columns, so the table's width does not count."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 7)).round(2)
    time, cause = _followed(rng, 0.1 * np.exp(0.3 * X[:, 0]), rng.uniform(0, 12, n_rows))
    frame = pd.DataFrame(X, columns=list("abcdefg")).assign(group=rng.choice(list("PQRS"), n_rows))
    names = list(frame)
    gappy = frame.iloc[:, :4].mask(rng.random((n_rows, 4)) < 0.15).add_prefix("gappy ")
    frame = frame.join(gappy).assign(days=(365 * time).round(), status=cause)
    outcome = Outcome(column="status", event="1", competing=["2"], time="days", horizon=365)
    recipe = Recipe(source=Source(path="cohort.csv"), outcome=outcome)
    with TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "cohort.csv"), index=False)
        data = under_review(recipe, assemble(recipe, partial(read_table, folder=Path(folder))))
    views = {
        "incidence in 4 groups": partial(incidence_exhibits, data, IncidenceView(by="group")),
        "hazard ratios of 8 variables": partial(ratio_exhibits, data, RatiosView(variables=names)),
        "the same, 4 with gaps": partial(ratio_exhibits, data, RatiosView(variables=[*gappy, *names[4:]])),
    }
    for name, view in views.items():
        yield f"{n_rows:,} rows, {name}: {duration(median_seconds(view, 3))}"


def _coverage(timed: bool, n_rows: int = 500) -> str:
    """Three related variables, each missing in 35% of those with the event and 15% of the rest."""
    covered, errors, rows = [], [], np.arange(n_rows)
    for seed in range(COHORTS):
        rng = np.random.default_rng(seed)
        shared = rng.normal(size=n_rows) + rng.normal(size=(3, n_rows))
        values = np.c_[np.exp(0.4 * shared[0]), shared[1] > 0, np.digitize(shared[2], [-0.5, 0.7])]
        eta = np.c_[values[:, :2], values[:, 2] == 1, values[:, 2] == 2] @ TRUTH
        time, cause = _followed(rng, 0.04 * np.exp(eta), rng.uniform(0, 12, n_rows))
        if not timed:
            cause = 1 * (rng.random(n_rows) < expit(eta - 1.8))
        values[rng.random(values.shape) < np.where(cause == 1, 0.35, 0.15)[:, None]] = np.nan
        endpoint = Endpoint(rows, rows, cause, time if timed else None, "years", "event")
        terms = ratios_of(endpoint, VARIABLES, values, {"grade": "A"}, {"skewed": 1}).terms
        value, low, high, _ = np.log([each.adjusted or [np.nan] * 4 for each in terms]).T
        covered.append((low < TRUTH) & (high > TRUTH))
        errors.append(value - TRUTH)
    shares = ", ".join(f"{share:.1%}" for share in np.mean(covered, axis=0))
    bias = ", ".join(f"{error:+.3f}" for error in np.mean(errors, axis=0))
    measure = "hazard" if timed else "odds"
    return f"Imputed {measure} ratios, {COHORTS} cohorts: coverage {shares}; bias of the log {bias}"


def _false_alarms(n_rows: int = 2000) -> str:
    """Twenty centres with right risks, whose case mix and length of follow-up differ."""
    outside, alarms, centre = [], [], np.arange(n_rows) % 20
    for seed in range(COHORTS):
        rng = np.random.default_rng(seed)
        hazard = 0.05 * np.exp(0.7 * rng.normal(centre / 20))
        time, cause = _followed(rng, hazard, rng.uniform(0, 22 - centre))
        risk = hazard / (hazard + 0.05) * -np.expm1(-5 * (hazard + 0.05))
        seen, event = risk_while_followed(risk, time, cause, 5, centre), (cause == 1) & (time <= 5)
        expected = np.bincount(centre, seen)
        low, high = funnel_limits(expected, (np.bincount(centre, seen**2) / expected).min(), 0.95)
        ratios = np.bincount(centre, event) / expected
        outside.append((ratios < low) | (ratios > high))
        own = centre == seed % 20
        alarms += [chart.first_signal is not None for chart in risk_adjusted_cusums(event[own], seen[own])]
    centres, charts = np.mean(outside), np.mean(alarms)
    return f"With no true difference, {centres:.1%} of centres lie outside 95% limits and {charts:.1%} of CUSUMs signal"
