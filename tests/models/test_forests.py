"""Forests, their importances, stepwise selection and Naive Bayes into a forest."""

import copy

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import maxabs_scale
from sklearn.tree import DecisionTreeRegressor

from engine.models import (
    BayesForestClassifier,
    BoostedClassifier,
    ForestClassifier,
    ForestStepwiseSelector,
    NaiveBayesClassifier,
    XGBoostClassifier,
    boosting,
)
from engine.models.comparators import extreme_boosting
from engine.models.growing import Rules, binned, grow
from engine.models.published.bayes_forest import PUBLISHED
from engine.models.published.forest_importance import permutation_importance
from engine.models.training import Training, fit_on


def leaves(tree, X):
    """Each row's leaf, by walking the nodes in NumPy."""
    nodes, at = tree
    at = np.full(len(X), at)
    while (inner := nodes["left"][at] > 0).any():
        right = X[np.arange(len(X)), nodes["column"][at]].astype(np.float32) > nodes["threshold"][at]
        at = np.where(inner, np.where(right, nodes["right"][at], nodes["left"][at]), at)
    return at


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("n_targets", [1, 2, 7])
def test_a_tree_is_scikit_learns(n_targets, sparse):
    rng = np.random.default_rng(n_targets)
    X, new = rng.normal(size=(2, 700, 6)).round(1).astype(np.float32)
    # A flag that is mostly 0, a constant, and a flag that is mostly 1.
    X[:, 3], X[:, 4], X[:, 5] = X[:, 3] > 1, 7, X[:, 5] > -0.7
    signal = X[:, :1] * X[:, 1:2] + X[:, 3:4] - X[:, 5:]
    targets = (signal + rng.normal(size=(700, n_targets))).astype(np.float32)
    weights = rng.poisson(1, (3, 700)).astype(np.float32)
    trees = grow(binned(X, sparse=sparse), weights, targets[None], Rules(6, 6, 7, least_rows=12), 0)
    for root, drawn in zip(trees.roots, weights, strict=True):
        theirs = DecisionTreeRegressor(max_depth=7, min_samples_leaf=12).fit(X, targets, drawn)
        ours = trees.values[leaves((trees.nodes, root), new + 0.03)]
        np.testing.assert_allclose(ours.squeeze(), theirs.predict(new + 0.03), atol=1e-5)


def test_bins_keep_the_order_and_are_even():
    X = np.random.default_rng(0).lognormal(size=(1_280, 2)).astype(np.float32)
    X[:, 1] = X[:, 1].round().clip(0, 9)
    bins = binned(X, 64)
    np.testing.assert_array_equal(bins.codes[:, 0], X[:, 0].argsort().argsort() // 20)
    np.testing.assert_array_equal(bins.codes[:, 1], X[:, 1])


@pytest.mark.parametrize(("n_classes", "splitter"), [(2, "best"), (4, "best"), (2, "random")])
def test_the_forest_is_nearer_scikit_learns_than_another_seed_is(simulated, n_classes, splitter):
    X, y = simulated(400, 6, [1.5])
    y, weights = y + (n_classes - 2) * (X[:, 1] > 0), 1.0 + 2 * (y == 1)
    ours = ForestClassifier(2_000, 8, 0, splitter=splitter).fit(X, y, weights, groups=np.arange(400))
    kind = RandomForestClassifier if splitter == "best" else ExtraTreesClassifier
    first, second = (
        kind(150, min_samples_leaf=8, bootstrap=True, oob_score=True, random_state=seed).fit(X, y, weights)
        for seed in (0, 1)
    )
    out_of_bag = ours.held_out_proba_, first.oob_decision_function_, second.oob_decision_function_
    for mine, theirs, other in (out_of_bag, [each.predict_proba(X + 0.3) for each in (ours, first, second)]):
        assert np.abs(mine - theirs).mean() < np.abs(other - theirs).mean()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_boosting_is_xgboosts_when_neither_samples(simulated, n_classes, monkeypatch):
    for share, setting in (("ROW_SHARE", "subsample"), ("COLUMN_SHARE", "colsample_bytree")):
        monkeypatch.setattr(boosting, share, 1)
        monkeypatch.setitem(extreme_boosting.SETTINGS, setting, 1)
    X, y = simulated(600, 4, [1], -1)
    X, y = (3 * X).round(), y + (n_classes - 2) * (X[:, 1] + X[:, 2] > 0)
    training = Training(X, y, np.random.default_rng(0).uniform(1, 3, 600), np.arange(600))
    ours, wrapped = (fit_on(kind(20, 0, 0.1), training) for kind in (BoostedClassifier, XGBoostClassifier))
    shown = 1 if n_classes == 2 else slice(None)
    theirs = wrapped.booster(training).inplace_predict(X)
    np.testing.assert_allclose(wrapped.predict_proba(X)[:, shown], theirs, atol=1e-6)
    np.testing.assert_allclose(ours.predict_proba(X)[:, shown], theirs, atol=1e-4)


def test_boostings_held_out_risks_come_from_trees_that_never_saw_the_patient(simulated):
    X, y = (np.repeat(each, 2, axis=0) for each in simulated(300, 5))
    plain, folded = (BoostedClassifier(60, 0, 0.3, n).fit(X, y, groups=np.arange(600) // 2) for n in (0, 3))
    np.testing.assert_array_equal(folded.predict_proba(X), plain.predict_proba(X))
    assert roc_auc_score(y, folded.predict_proba(X)[:, 1]) > 0.9
    assert roc_auc_score(y, folded.held_out_proba_[:, 1]) < 0.6


@pytest.mark.parametrize(("field", "value"), [("column", 3), ("left", 10**6), ("right", 0)])
def test_damaged_trees_are_refused_on_loading(simulated, field, value):
    forest = ForestClassifier(2, 3, 0).fit(*simulated(60, 3))
    forest.nodes_[field][0] = value
    with pytest.raises(ValueError, match="damaged"):
        copy.deepcopy(forest)


def test_a_forest_offers_no_out_of_bag_figures_when_patients_repeat(simulated):
    assert ForestClassifier(5, 3, 0).fit(*simulated(60, 3), groups=np.arange(60) // 2).held_out_proba_ is None


def test_importance_is_that_of_shuffling_and_predicting_again(simulated):
    X, y = simulated(150, 5, [2, 0, 1])
    variable, weights = np.array([0, 1, 1, 2, 3]), 1.0 + np.arange(150) % 3
    training = Training(X, y, weights, np.arange(150))
    forest = fit_on(ForestClassifier(40, random_state=0), training)

    def loss(shuffled):
        rng, votes, n_trees = np.random.default_rng(0), np.zeros(150), np.zeros(150)
        for root, unseen in zip(forest.roots_, map(np.flatnonzero, forest.unseen(training)), strict=True):
            rows = np.where(variable == shuffled, X[rng.permutation(unseen)], X[unseen])
            votes[unseen] += np.abs(1 - y[unseen] - forest.values_[leaves((forest.nodes_, root), rows), 0])
            n_trees[unseen] += 1
        return -np.average(np.log(votes / n_trees + 0.01), weights=weights)

    importances = permutation_importance(forest, training, variable, np.random.default_rng(0))
    np.testing.assert_allclose(importances, [loss(each) - loss(-1) for each in range(4)], atol=1e-12)


def test_stepwise_keeps_the_predictors_but_one_of_a_duplicate_pair(simulated):
    X, y = simulated(500, 10, [2, 2])
    X[:, 9] = 12 * X[:, 0] + X[:, 9]
    selector = ForestStepwiseSelector(6, 60, 0, keep="fewest", randomised=False).fit(X, y)
    assert selector.get_support(indices=True).tolist() in ([0, 1], [1, 9])
    assert np.isin([0, 9], selector.ranking_).sum() == 1


def test_stepwise_respects_forced_variables_and_a_fixed_size(simulated):
    selector = ForestStepwiseSelector(4, 20, 0, fixed_size=True, forced=[7]).fit(*simulated(200, 10, [2]))
    assert selector.support_.sum() == 4
    assert selector.support_[[0, 7]].all()


def test_stepwise_scores_no_better_for_seeing_every_patient_twice(simulated):
    X, y = (np.repeat(each, 2, axis=0) for each in simulated(200, 5))
    selector = ForestStepwiseSelector(5, 40, 0)
    once = selector.fit(X[::2], y[::2], groups=np.arange(200)).aurocs_
    np.testing.assert_array_equal(selector.fit(X, y, groups=np.arange(400) // 2).aurocs_, once)
    assert selector.fit(X, y, groups=np.arange(400)).aurocs_.max() > once.max() + 0.1


def test_the_published_bayes_forest_is_a_forest_on_scikit_learns_naive_bayes(simulated):
    X, y = simulated(146, 6, [1, 1], -1)
    settings = PUBLISHED | {"balancing": "none", "n_estimators": 30}
    ours = BayesForestClassifier(random_state=0, **settings).fit(X, y, groups=np.arange(146))
    signals = GaussianNB().fit(maxabs_scale(X), y).predict_proba(maxabs_scale(X))
    forest = ForestClassifier(30, 4, 0, 25).fit(signals, y, groups=np.arange(146))
    np.testing.assert_allclose(ours.predict_proba(X), forest.predict_proba(signals))


def test_pooled_naive_bayes_counts_a_repeated_test_once(simulated):
    X, y = simulated(2000, 2, [1, 1])
    once, repeated = (
        NaiveBayesClassifier(pooled=True).fit(each, y).log_odds(each) for each in (X, X[:, [0] * 5 + [1]])
    )
    np.testing.assert_allclose(repeated, once, atol=0.5)
    assert (
        np.abs(NaiveBayesClassifier().fit(X[:, [0] * 5 + [1]], y).log_odds(X[:, [0] * 5 + [1]]) - once).max()
        > 5
    )


def test_the_validated_forest_never_reverses_naive_bayes(simulated):
    X, y = simulated(200, 4, [0.5])
    model = BayesForestClassifier(30, 0).fit(X, y)
    risks = model.predict_proba(X)[model.bayes_.log_odds(model.scaler_.transform(X))[:, 1].argsort(), 1]
    assert (np.diff(risks) > -1e-12).all()
    assert len(np.unique(risks)) > 30


def test_shrinkage_halves_a_split_among_that_many_rows(simulated):
    X, y = simulated(200, 1, [2])
    full, shrunk, flat = (
        ForestClassifier(5, 3, 0, 1, shrinkage=each).fit(X, y).predict_proba(X) for each in (0, 200, 1e15)
    )
    np.testing.assert_allclose(shrunk, (full + flat) / 2)
    assert np.ptp(flat[:, 1]) < 1e-9


def test_the_forest_is_not_taught_to_trust_naive_bayes_on_its_own_rows(simulated):
    def confidence(out_of_fold, seed):
        model = BayesForestClassifier(20, 0, out_of_fold=out_of_fold).fit(*simulated(100, 80, seed=seed))
        return np.abs(model.predict_proba(simulated(300, 80, seed=99)[0]) - 0.5).mean()

    assert sum(confidence(True, seed) for seed in range(3)) < 0.6 * sum(
        confidence(False, seed) for seed in range(3)
    )


def test_class_weights_raise_a_rare_events_uncalibrated_risk(simulated):
    X, y = simulated(500, 4, [1], -2.5)
    plain, weighted = (
        BayesForestClassifier(20, 0, balancing=way).fit(X, y) for way in ("none", "class-weights")
    )
    assert plain.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)
    assert weighted.predict_proba(X)[:, 1].mean() > 2 * y.mean()


def test_naive_bayes_still_ranks_patients_where_its_probabilities_saturate(simulated):
    X, y = simulated(200, 1, [3])
    X = np.tile(X, 300)
    assert np.mean(GaussianNB().fit(X, y).predict_proba(X)[:, 1] == 1) > 0.3
    risks = NaiveBayesClassifier().fit(X, y).predict_proba(X)[:, 1]
    assert len(np.unique(risks)) == 200
    assert roc_auc_score(y, risks) == pytest.approx(roc_auc_score(y, X[:, 0]), abs=0.005)
