"""Maximum likelihood by Newton's method, shared by the Cox and logistic fitters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from engine.arrays import Codes, Floats, Mask

Derivatives = tuple[float, Floats, Floats]
"""A log likelihood, its gradient, and the information (minus its Hessian)."""

_MOST_STEPS = 60
_MOST_HALVINGS = 40
# Newton's decrement at convergence, as a share of the log likelihood: just above its rounding error.
_TOLERANCE = 1e-12
_CELLS_A_BLOCK, _LEAST_ROWS_A_BLOCK = 100_000, 512


class ChiSquared(NamedTuple):
    statistic: float
    p: float


def chi_squared(statistic: float, freedom: int) -> ChiSquared:
    statistic = max(float(statistic), 0.0)
    return ChiSquared(statistic, float(special.chdtrc(freedom, statistic)) if freedom else 1.0)


@dataclass(frozen=True)
class Fit:
    """A maximised likelihood. `information` includes any penalty, and `log_likelihood` does not.

    `next_step` is the step that Newton's method would take next. It vanishes at a maximum, and stays large
    for a coefficient that is running off to infinity.
    """

    coefficients: Floats
    information: Floats
    log_likelihood: float
    converged: bool
    next_step: Floats

    @cached_property
    def covariance(self) -> Floats:
        return solve_symmetric(self.information, np.eye(len(self.coefficients)))

    def unbounded(self, X: Floats) -> Mask:
        """Which coefficients have no finite estimate, because the columns of `X` separate the outcomes."""
        return np.abs(self.next_step) * np.ptp(X, axis=0) > 0.05


def solve_symmetric(matrix: Floats, right: Floats) -> Floats:
    """Solves a positive semi-definite system. Directions with no information get no part of the answer."""
    try:
        return linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), right, check_finite=False)
    except linalg.LinAlgError:
        scale = np.sqrt(np.where(np.diag(matrix) > 0, np.diag(matrix), np.inf))
        scales = np.outer(scale, scale)
        return np.linalg.pinv(matrix / scales, 1e-13, hermitian=True) / scales @ right


def maximise(evaluate: Callable[[Floats], Derivatives], start: Floats, penalty: Floats | None = None) -> Fit:
    """Maximises a concave log likelihood less b'Pb / 2, halving any step that overshoots.

    `penalty` is the matrix P, or its diagonal.
    """
    beta = np.array(start, float)
    ridge = np.zeros(len(beta)) if penalty is None else np.asarray(penalty, float)
    ridge = np.diag(ridge) if ridge.ndim == 1 else ridge
    value, gradient, information = evaluate(beta)
    for _ in range(_MOST_STEPS):
        slope = gradient - ridge @ beta
        step, slack = solve_symmetric(information + ridge, slope), _TOLERANCE * (abs(value) + 100)
        if slope @ step < slack:
            return Fit(beta, information + ridge, value, True, step)
        floor = value - beta @ ridge @ beta / 2 - slack
        for halvings in range(_MOST_HALVINGS):
            tried = beta + step / 2**halvings
            with np.errstate(all="ignore"):
                found = evaluate(tried)
            if floor <= found[0] - tried @ ridge @ tried / 2 < np.inf and np.isfinite(found[2]).all():
                beta, (value, gradient, information) = tried, found
                break
        else:
            break
    return Fit(beta, information + ridge, value, False, step)


def likelihood_ratio(full: Fit, reduced: Fit) -> ChiSquared:
    """The test of the terms that `full` adds to `reduced`. Both must be fitted on the same rows."""
    added = len(full.coefficients) - len(reduced.coefficients)
    return chi_squared(2 * (full.log_likelihood - reduced.log_likelihood), added)


def row_blocks(X: Floats) -> Iterator[slice]:
    """Few enough rows at a time that their working copies stay in the cache."""
    size = max(_LEAST_ROWS_A_BLOCK, _CELLS_A_BLOCK // max(X.shape[1], 1))
    return (slice(start, start + size) for start in range(0, len(X), size))


def cross_product(X: Floats, weights: Floats, centre: Floats | None = None) -> Floats:
    """X'WX for weights of zero or more, with any `centre` taken from each row first."""
    total, roots = np.zeros((X.shape[1],) * 2), np.sqrt(weights)[:, None]
    for rows in row_blocks(X):
        scaled = (X[rows] if centre is None else X[rows] - centre) * roots[rows]
        # NumPy computes a matrix times its own transpose in half the time.
        total += scaled.T @ scaled
    return total


def cluster_robust(fit: Fit, scores: Floats, clusters: Codes) -> Floats:
    """The sandwich covariance, from each row's share of the gradient and its cluster's code."""
    totals = np.column_stack([np.bincount(clusters, column) for column in scores.T]) @ fit.covariance
    return totals.T @ totals
