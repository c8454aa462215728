"""Logistic regression by exact maximum likelihood."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from engine.arrays import Floats
from engine.statistics.regression import Derivatives, Fit, cross_product, maximise


def fit_logistic(
    X: Floats,
    y: ArrayLike,
    weights: Floats | None = None,
    *,
    penalty: Floats | None = None,
    start: Floats | None = None,
) -> Fit:
    """Fits a yes/no outcome. `X` must hold its own column of ones; `penalty` is as in `maximise`."""
    sign = np.where(y, 1.0, -1.0)
    weight = np.ones(len(sign)) if weights is None else weights

    def evaluate(beta: Floats) -> Derivatives:
        margin = sign * (X @ beta)
        # One exponential gives the likelihood and both derivatives, and cannot overflow.
        small = np.exp(-np.abs(margin))
        value = weight @ (np.minimum(margin, 0) - np.log1p(small))
        missed = np.where(margin > 0, small, 1) / (1 + small)
        return float(value), (weight * sign * missed) @ X, cross_product(X, weight * small / (1 + small) ** 2)

    return maximise(evaluate, np.zeros(X.shape[1]) if start is None else start, penalty)


def logistic_score_residuals(X: Floats, y: ArrayLike, eta: Floats) -> Floats:
    """Each row's share of the gradient, at the linear predictor `eta`."""
    return X * (np.asarray(y, float) - expit(eta))[:, None]
