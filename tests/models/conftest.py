import numpy as np
import pytest
from scipy.special import expit


@pytest.fixture
def simulated():
    """Draws normal columns, and an outcome whose log odds depend on the first few."""

    def draw(n_rows, n_columns, effects=(), intercept=0.0, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows, n_columns))
        risk = expit(intercept + X[:, : len(effects)] @ np.array(effects, float))
        return X, (rng.random(n_rows) < risk).astype(int)

    return draw
