import numpy as np
import pytest
from scipy import stats

from engine.statistics.imputation import impute, rubins_rules


def test_rubins_rules_by_hand():
    pooled = rubins_rules(np.array([[1.0], [2.0], [3.0]]), np.array([[1.0], [2.0], [3.0]]))
    error, freedom = np.sqrt(2 + 4 / 3), 2 * (1 + 2 / (4 / 3)) ** 2
    assert np.ravel(pooled.limits) == pytest.approx(stats.t.interval(0.95, freedom, 2, error))
    assert pooled.p == pytest.approx(2 * stats.t.sf(2 / error, freedom))
    once = rubins_rules(np.array([[1.0]]), np.array([[4.0]]))
    assert np.ravel(once.limits) == pytest.approx(stats.norm.interval(0.95, 1, 2))


def test_imputations_keep_what_was_recorded_and_fill_gaps_with_values_that_patients_have():
    rng = np.random.default_rng(0)
    level = rng.integers(4, size=400)
    X = np.c_[np.exp(level + rng.normal(size=400)), np.eye(4)[level, 1:], level + rng.normal(0, 0.3, 400)]
    X[rng.random(400) < 0.3, 0] = X[rng.random(400) < 0.3, 1:4] = np.nan
    recorded, arguments = ~np.isnan(X), (X, [[0], [1, 2, 3], [4]], np.empty((400, 0)), np.arange(400), 2)
    first, second = impute(*arguments)
    assert (first != second).any()
    assert (first == next(impute(*arguments))).all()
    assert (second[recorded] == X[recorded]).all()
    assert np.isin(second[:, 0], X[:, 0]).all()
    assert set(second[:, 1:4].sum(axis=1)) == {0, 1}
    assert np.mean((second[:, 1:4] @ [1, 2, 3] == level)[~recorded[:, 1]]) > 0.5
