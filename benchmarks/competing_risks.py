"""Synthetic follow-up with two competing causes, whose true cumulative incidence is known exactly."""

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats

# Both causes' hazards are Weibull with this shape, so each keeps a fixed share of a patient's events.
_SHAPE = 0.8
_LONGEST_FOLLOW_UP = 12


def _rates(X: Floats) -> Floats:
    """[row, cause]. The event's hazard is U-shaped in the second column, and only three columns matter."""
    event = 0.1 * np.exp(0.7 * X[:, 0] + 0.3 * (X[:, 1] ** 2 - 1))
    return np.c_[event, 0.06 * np.exp(0.6 * X[:, 2] - 0.3 * X[:, 0])]


def simulate(n_rows: int, n_columns: int = 5, seed: int = 0) -> tuple[Floats, Floats]:
    """`X`, and `y` with the time in years and the cause. About half are censored."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    ends = np.c_[rng.uniform(0, _LONGEST_FOLLOW_UP, n_rows), rng.exponential(1 / _rates(X)) ** (1 / _SHAPE)]
    return X, np.c_[ends.min(axis=1), ends.argmin(axis=1)]


def true_incidence(X: Floats, times: ArrayLike) -> Floats:
    """[row, time, cause]."""
    rates = _rates(X)[:, None]
    total = rates.sum(axis=2, keepdims=True)
    return rates / total * -np.expm1(-total * np.asarray(times, float)[:, None] ** _SHAPE)
