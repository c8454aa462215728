import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from engine.catalogue.components import BALANCING
from engine.models import (
    AntColonySelector,
    BlendClassifier,
    BoostedClassifier,
    CalibratedClassifier,
    ClinicalPipeline,
    ForestClassifier,
    NeighbourClassifier,
)
from engine.models.logistic import TunedLogisticClassifier
from engine.models.training import Training


def calibrated(classifier, **parts):
    return CalibratedClassifier(ClinicalPipeline(classifier, random_state=0, **parts), 0)


@pytest.mark.parametrize("seed", range(6))
def test_calibration_never_reverses_a_ranking_even_on_noise(seed, simulated):
    X, y = simulated(60, 5, seed=seed)
    model = calibrated(LogisticRegression()).fit(X, y)
    order = model.estimator_.predict_proba(X)[:, 1].argsort()
    assert (np.diff(model.predict_proba(X)[order, 1]) > 0).all()


@pytest.mark.parametrize("balancing", BALANCING)
@pytest.mark.parametrize("classifier", [LogisticRegression(), NeighbourClassifier(25)], ids=repr)
def test_the_mean_risk_is_the_event_rate_under_any_balancing(balancing, classifier, simulated):
    X, y = simulated(1200, 4, [1, 0.5], -2.5)
    risks = calibrated(classifier, balancing=balancing).fit(X, y).predict_proba(simulated(5000, 4, seed=1)[0])
    assert risks[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)


def test_a_fit_on_a_sample_keeps_the_rare_events_and_the_cohorts_risk(simulated):
    X, y = simulated(120_000, 3, [1], -3.5)
    sample = Training(X, y, np.ones(len(y)), np.arange(len(y))).subsample(3 * 30_000, 0)
    assert (len(sample), sample.y.sum()) == (30_000, y.sum())
    model = CalibratedClassifier(ClinicalPipeline(LogisticRegression()), 0, max_cells=3 * 30_000)
    model.fit(X, y, groups=np.arange(len(y)))
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)


def test_the_mean_risk_follows_the_weights(simulated):
    X, y = simulated(800, 3, [1], -2)
    weights = np.where(y, 1.0, 3.0)
    risks = calibrated(LogisticRegression()).fit(X, y, weights).predict_proba(X)[:, 1]
    assert np.average(risks, weights=weights) == pytest.approx(np.average(y, weights=weights), abs=0.003)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_model_that_memorises_noise_gives_the_cohorts_rate_however_often_patients_repeat(copies, simulated):
    X, y = (np.repeat(each, copies, axis=0) for each in simulated(200, 5))
    model = calibrated(DecisionTreeClassifier(random_state=0)).fit(X, y, groups=np.arange(len(y)) // copies)
    assert np.abs(model.predict_proba(X)[:, 1] - y.mean()).max() < 0.12


def test_a_search_through_noise_earns_no_confidence(simulated):
    spreads = []
    for seed in range(4):
        model = calibrated(NeighbourClassifier(5), selector=AntColonySelector(4, 15, 8, seed))
        model.fit(*simulated(120, 40, seed=seed))
        new = simulated(300, 40, seed=99)[0]
        spreads.append([each.predict_proba(new)[:, 1].std() for each in (model, model.estimator_)])
    after, before = np.mean(spreads, axis=0)
    assert after < before / 3


@pytest.mark.parametrize("classifier", [TunedLogisticClassifier(0), ForestClassifier(20, None, 0)], ids=repr)
def test_twelve_deaths_in_twenty_thousand_are_expected_twelve_times(classifier):
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    y = np.arange(20_000) < 12
    X[:12, 0] += 1.5
    model = calibrated(classifier).fit(X[:20_000], y, groups=np.arange(20_000))
    assert model.predict_proba(X[20_000:])[:, 1].sum() == pytest.approx(12, rel=0.2)


def test_rare_risks_keep_their_spread(simulated):
    X, y = simulated(60_000, 1, [1.5], -8)
    exact = LogisticRegression().fit(X, y).predict_proba([[0.0], [2.0]])[:, 1]
    model = calibrated(LogisticRegression()).fit(X, y, groups=np.arange(len(y)))
    assert model.predict_proba(np.array([[0.0], [2.0]]))[:, 1] == pytest.approx(exact, rel=0.3)


def test_a_stored_curve_gives_risks_by_its_own_floor_and_softening(simulated):
    X, y = simulated(200, 2, [1], -2)
    model = calibrated(LogisticRegression()).fit(X, y)
    model.floor_, model.softening_ = 0.001, 0.002
    odds = (model.estimator_.predict_proba(X) + 0.002) ** model.slope_ * np.exp(model.offsets_)
    np.testing.assert_allclose(model.predict_proba(X), 0.001 + 0.998 * odds / odds.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "classifier",
    [
        TunedLogisticClassifier(0),
        ForestClassifier(30, None, 0),
        BlendClassifier(30, 0),
        ClinicalPipeline(TunedLogisticClassifier(0)),
    ],
    ids=lambda each: type(each).__name__,
)
@pytest.mark.parametrize("groups", [None, np.arange(300)], ids=["no groups", "groups"])
def test_held_out_probabilities_line_up_with_the_rows_given(classifier, groups, simulated):
    X, y = simulated(300, 3, [3], 0)
    X[-1], y[-1] = X[-2], y[-2]
    weights = (np.arange(300) >= 10).astype(float)
    held_out = classifier.fit(X, y, weights, groups).held_out_proba_[:, 1]
    assert np.isnan(held_out).tolist() == (weights == 0).tolist()
    assert roc_auc_score(y[10:], held_out[10:]) == pytest.approx(roc_auc_score(y, X[:, 0]), abs=0.08)


@pytest.mark.parametrize(("intercept", "share_held_out"), [(-1, 1 / 3), (-4.5, 1)])
def test_a_large_cohort_is_calibrated_on_one_fold_unless_its_events_are_few(
    simulated, intercept, share_held_out
):
    X, y = simulated(33_000, 2, [1.5], intercept)
    # So few steps that the trees alone are far too timid.
    model = CalibratedClassifier(BoostedClassifier(15, 0, n_folds=3), 0).fit(X, y)
    held_out = model.estimator_.held_out_proba_[:, 1]
    assert np.isfinite(held_out).mean() == pytest.approx(share_held_out, abs=0.001)
    new, later = simulated(60_000, 2, [1.5], intercept, seed=1)
    risks = model.predict_proba(new)[:, 1]
    assert model.slope_ > 1.2
    assert risks.mean() == pytest.approx(later.mean(), rel=0.08)
