"""The tuned logistic regression, and the sparse columns that it shares with boosting."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from engine.models.calibration import CalibratedClassifier
from engine.models.comparators.extreme_boosting import XGBoostClassifier
from engine.models.logistic import PENALTIES, RidgeFits, TunedLogisticClassifier
from engine.models.sparsity import sparse_columns
from engine.models.training import Training, fit_on


def drawn(n_rows, n_numbers, n_flags=0, n_classes=2):
    """Half of the flags are usually high, and none has 0 as a value."""
    rng = np.random.default_rng(0)
    flags = (rng.random((n_rows, n_flags)) < 0.08) * (-1.0) ** np.arange(n_flags) + 0.25
    X = np.c_[flags, rng.normal(size=(n_rows, n_numbers)).round(1)]
    score = X[:, :4] @ [1.5, 1, -1, 1] + X[:, -1] + rng.logistic(size=n_rows)
    y = np.quantile(score, np.linspace(0, 1, n_classes + 1)[1:-1]).searchsorted(score)
    return Training(X, y, 1.0 + np.arange(n_rows) % 3, np.arange(n_rows))


def theirs(training, penalty):
    return fit_on(LogisticRegression(C=1 / penalty, tol=1e-9, max_iter=1_000), training)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_folds_solved_together_are_separate_logistic_regressions(n_classes):
    training = drawn(300, 6, n_classes=n_classes)
    splits = list(training.splits(3, 0))
    fits = RidgeFits(training, [held for _, held in splits])
    for penalty in PENALTIES[::2]:
        ours = fits.held_out_proba(fits.solve(penalty))
        for rows, held in splits:
            expected = theirs(training.take(rows), penalty).predict_proba(training.X[held])
            np.testing.assert_allclose(ours[held], expected, atol=0.003)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("shape", [(200, 8, 0), (60, 150, 0), (4_200, 2, 48)], ids=["tall", "wide", "sparse"])
def test_the_final_fit_is_scikit_learns_at_the_chosen_penalty(shape, n_classes):
    training = drawn(*shape, n_classes)
    ours, new = fit_on(TunedLogisticClassifier(0), training), training.X + 0.1
    np.testing.assert_allclose(
        ours.predict_proba(new), theirs(training, ours.penalty_).predict_proba(new), atol=0.005
    )


def test_the_seed_barely_moves_a_small_cohorts_risks():
    training = drawn(160, 50)
    models = [
        fit_on(CalibratedClassifier(TunedLogisticClassifier(seed), seed), training) for seed in range(6)
    ]
    for first, second in combinations([model.predict_proba(training.X)[:, 1] for model in models], 2):
        assert 0 < np.quantile(abs(first - second), 0.95) < 0.05


def test_sparse_columns_lose_nothing():
    X = drawn(4_200, 2, 48).X
    sparse = sparse_columns(X)
    rebuilt, kept = np.tile(sparse.usual, (len(X), 1)), sparse.matrix.tocoo()
    rebuilt[kept.row, kept.col] = kept.data
    np.testing.assert_array_equal(rebuilt, X)
    assert kept.nnz < 0.13 * X.size
    assert sparse_columns(drawn(4_200, 50).X) is None


@pytest.mark.parametrize("n_classes", [2, 3])
def test_trees_grown_on_sparse_columns_predict_as_xgboost_does(n_classes):
    training = drawn(4_200, 2, 48, n_classes)
    ours, sparse = fit_on(XGBoostClassifier(30, 0, 0.3), training), sparse_columns(training.X)
    expected = ours.booster(training, sparse).inplace_predict(sparse.matrix)
    shown = 1 if n_classes == 2 else slice(None)
    np.testing.assert_allclose(ours.predict_proba(training.X)[:, shown], expected, atol=1e-5)
    assert {0, 1} <= set(ours.nodes_["column"][ours.nodes_["left"] > 0])
