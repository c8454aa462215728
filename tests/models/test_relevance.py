import numpy as np
import pytest
from statsmodels.api import WLS

from engine.models.correlation import covariance
from engine.models.relevance import relevance


@pytest.fixture
def rows():
    """More than one block of them, far from the origin, with a flag last."""
    rng = np.random.default_rng(0)
    X = np.c_[50 + rng.gamma(3, size=(30_000, 3)), rng.random(30_000) < 0.3]
    y = X[:, 0] + (X[:, 1] - 53) ** 2 / 4 + (X[:, 2] - 53) * X[:, 3] + rng.normal(size=len(X))
    return X, y, rng.exponential(size=len(X))


def test_the_covariance_is_numpys(rows):
    X, _, weights = rows
    np.testing.assert_allclose(covariance(X, weights), np.cov(X.T, aweights=weights, ddof=0), atol=1e-12)


def test_a_line_and_a_bend_explain_what_they_do_in_a_regression(rows):
    X, y, weights = rows
    found = relevance(X, y[:, None], weights)
    for at, column in enumerate(X.T):
        powers = np.vander(column - column.mean(), 3, increasing=True)
        line, curve = (WLS(y, powers[:, :size], weights).fit().rsquared for size in (2, 2 + (at < 3)))
        assert (found.line[at], found.bend[at]) == pytest.approx((line, curve - line), abs=1e-8)
    assert np.unravel_index(found.pair.argmax(), found.pair.shape) == (2, 3)
