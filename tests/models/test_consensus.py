"""Searches in rounds: what they pool, what calibrates them, and the neighbours that vote for them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.methods import recovered
from engine.catalogue.context import FitContext
from engine.catalogue.methods import method_named
from engine.models import NeighbourEnsembleClassifier
from engine.models.neighbours import ensemble
from engine.models.training import fit_on
from engine.optimizers.progress import watching
from engine.recipe import Analysis
from engine.validation.tasks import training_of
from tests.models.cohorts import cohort_of, noise

IMPROVED = ["aco-knn", "stepwise-forest", "genetic-programming", "bayes-forest", "llssvr-crpso"]


def fitted(name, cohort, seed=0, final=False, **selection):
    context = FitContext(cohort.metadata, Analysis(selection=selection), seed, final)
    return fit_on(method_named(name).build(context), training_of(cohort))


@pytest.mark.parametrize("name", IMPROVED)
def test_the_predictions_that_calibrate_find_no_skill_in_wide_noise(name):
    """A search scored on its own rows reaches about 0.75 here."""
    aurocs, spreads = [], []
    for seed in range(4):
        cohort = noise(120, 80, seed)
        model = fitted(name, cohort, seed)
        aurocs.append(roc_auc_score(cohort.y, model.estimator_.held_out_proba_[:, 1]))
        spreads.append(model.predict_proba(noise(200, 80, 99).X)[:, 1].std())
    assert np.mean(aurocs) < 0.57
    assert np.mean(spreads) < 0.06


@pytest.mark.parametrize("name", IMPROVED[:3])
def test_a_u_shape_and_an_interaction_are_learnt(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 12))
    y = (rng.random(1500) < expit(X[:, 2] ** 2 + 1.5 * X[:, 5] * X[:, 9] - 1.5)).astype(int)
    assert (
        roc_auc_score(y[500:], fitted(name, cohort_of(X[:500], y[:500])).predict_proba(X[500:])[:, 1]) > 0.72
    )


@pytest.mark.parametrize("name", ["aco-knn", "stepwise-forest", "ga+logistic"])
@pytest.mark.parametrize("fixed_size", [False, True])
def test_pooled_rounds_keep_to_the_limit_and_to_forced_variables(name, fixed_size):
    model = fitted(name, noise(90, 30, 0), max_variables=4, fixed_size=fixed_size, force=["Marker 17"])
    assert 17 in model.inputs_
    assert len(model.inputs_) == 4 if fixed_size else len(model.inputs_) <= 4


def test_the_colony_recovers_more_true_variables_than_its_comparators():
    colony, genetic, random = (recovered(name, 0, 600) for name in ("aco-knn", "ga-knn", "random-knn"))
    assert colony > max(genetic, random)


def test_each_search_runs_once_and_the_random_search_beside_it_changes_nothing():
    cohort, steps = noise(90, 30, 0), []
    with watching(steps.append):
        shown = fitted("aco-knn", cohort, final=True)
    assert [(step["round"], step["iteration"]) for step in steps] == [
        (r, i) for r in (1, 2, 3) for i in range(1, 13)
    ]
    assert all(step["chosen"] and 0 < step["random"] < 2 for step in steps)
    np.testing.assert_array_equal(
        shown.predict_proba(cohort.X), fitted("aco-knn", cohort).predict_proba(cohort.X)
    )


def test_the_ensembles_votes_are_the_stated_kernel(simulated):
    X, y = simulated(150, 5, [1.5])
    y, weights = y + (X[:, 1] > 1), 1.0 + np.arange(150) % 3
    model = NeighbourEnsembleClassifier(3, 0).fit(X, y, weights)
    logs, scaled = 0, X * model.scales_
    for columns, spread in zip(model.members_, model.spreads_, strict=True):
        squares = cdist(scaled[:9, columns] + 0.1 * model.scales_[columns], scaled[:, columns], "sqeuclidean")
        kernel = (
            np.maximum(1 - (squares - squares.min(axis=1)[:, None]) / (16 * model.width_ * spread), 0) ** 16
        )
        logs += np.log(kernel * weights / weights.mean() @ np.eye(3)[y] + model.prior_)
    stretched = model.slope_ * (logs / 3 - np.log(model.prior_)) + model.offsets_
    np.testing.assert_allclose(model.predict_proba(X[:9] + 0.1), softmax(stretched, axis=1))


def test_votes_of_every_width_are_on_the_scale_of_log_odds(simulated, monkeypatch):
    """Otherwise a curve fitted to rounds of one width would miscalibrate a final model of another."""
    X, y = simulated(1800, 3, [1.5], -1)
    # Cases that are more spread out are further from everyone, which biases every vote.
    X[y == 1, 1:] *= 2
    for width in ensemble.WIDTHS:
        monkeypatch.setattr(ensemble, "WIDTHS", (width,))
        model = NeighbourEnsembleClassifier(1, 0, np.ones((1, 3), bool)).fit(X[:800], y[:800])
        risks = model.predict_proba(X[800:])[:, 1:]
        assert 0.7 < LogisticRegression().fit(logit(risks), y[800:]).coef_.item() < 1.4
        assert risks.mean() == pytest.approx(y[800:].mean(), abs=0.03)


@pytest.mark.parametrize("name", ["aco-knn", "llssvr-crpso"])
def test_a_variable_that_matters_only_by_its_gaps_is_used(name):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 12)), np.arange(600) % 2
    X[rng.random(600) < np.where(y, 0.7, 0.1), 4] = np.nan
    model = fitted(name, cohort_of(X[:300], y[:300]), max_variables=2)
    assert roc_auc_score(y[300:], model.predict_proba(X[300:])[:, 1]) > 0.75


def test_the_forest_grows_deep_only_where_that_pays():
    X = np.random.default_rng(0).normal(size=(600, 5))
    crossed, faint = X[:, 0] * X[:, 1] * X[:, 2] > 0, X[:, 0] + 4 * X[::-1, 4] > 0
    depths = [
        fitted("stepwise-forest", cohort_of(X[:, :3], y * 1)).estimator_.classifier_.max_depth
        for y in (crossed, faint)
    ]
    assert depths == [None, 3]


def test_members_that_sample_a_large_cohort_keep_its_event_rate(simulated, monkeypatch):
    X, y = simulated(1500, 3, [1], -2.5)
    model = NeighbourEnsembleClassifier(random_state=0).fit(X, y)
    whole = model.predict_proba(X)[:, 1]
    monkeypatch.setattr(ensemble, "ROWS_A_MEMBER", 500)
    sampled = model.predict_proba(X)[:, 1]
    assert 0 < np.abs(sampled - whole).mean() < 0.005


@pytest.mark.parametrize("n_columns", [3, 90])
def test_many_rows_that_repeat_get_the_votes_that_each_gets_alone(simulated, n_columns):
    X, y = simulated(200, n_columns, [1.5])
    model = NeighbourEnsembleClassifier(4, 0).fit(X, y)
    # As in an explanation, each value is one of two patients'. Ninety such digits overflow 64 bits.
    mixed = np.where(np.random.default_rng(0).random((700, n_columns)) < 0.97, X[0], X[1])
    together = model.predict_proba(np.tile(mixed, (2, 1)))
    np.testing.assert_allclose(together, np.tile(model.predict_proba(mixed), (2, 1)), rtol=1e-10)
