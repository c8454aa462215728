"""The probabilistic neural network that the kidney paper compares with."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.optimize import dual_annealing
from sklearn.utils import gen_batches

from engine.models.base import Classifier
from engine.models.training import Floats, Seed, Training, generator
from engine.models.trees import Singles, single

# Tuning costs rows squared, so a larger cohort is sampled.
MAX_PATTERNS = 1_000
_EVALUATIONS = 40


@dataclass(eq=False, repr=False)
class ProbabilisticNetworkClassifier(Classifier):
    """A Gaussian kernel of the Canberra distance to each training row, summed by class.

    The smoothing is found by dual annealing on the log loss, each patient held out in turn.
    """

    random_state: Seed = None

    def _fit(self, training: Training) -> None:
        self.prior_, rows = training.prior, training.at_most(MAX_PATTERNS, self.random_state)
        self.patterns_ = rows.X
        # Weighted back to the cohort's class mix, which sampling may have changed.
        self.votes_ = np.eye(len(self.prior_))[rows.y] * rows.weights[:, None] * self.prior_ / rows.prior
        squares = squared_canberra(single(rows.X), single(rows.X.T))
        typical = np.sqrt(squares.mean()) or 1.0
        squares[rows.groups[:, None] == rows.groups] = 1e300

        def loss(log_ratio: Floats) -> float:
            probabilities = self._vote(squares, typical * 10 ** log_ratio[0])
            return round(float(-self.votes_.ravel() @ np.log(probabilities).ravel()), 8)

        rng = generator(self.random_state)
        best = dual_annealing(loss, [(-2, 0.5)], maxfun=_EVALUATIONS, no_local_search=True, rng=rng)
        self.smoothing_ = float(typical * 10 ** best.x[0])

    def _vote(self, squares: Floats, smoothing: float) -> Floats:
        with np.errstate(over="ignore"):
            votes = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * smoothing**2)) @ self.votes_
        return 0.999 * votes / votes.sum(axis=1, keepdims=True) + 0.001 * self.prior_

    def _probabilities(self, X: Floats) -> Floats:
        patterns = single(self.patterns_.T)
        squares = (squared_canberra(single(X[rows]), patterns) for rows in gen_batches(len(X), 64))
        return np.concatenate([self._vote(batch, self.smoothing_) for batch in squares])


@njit(nogil=True, cache=True, error_model="numpy")
def squared_canberra(rows: Singles, patterns: Singles) -> Floats:
    """`patterns` is [column, pattern]. Single precision divides eight at a time; SciPy divides one."""
    squares, totals = np.empty((len(rows), patterns.shape[1])), np.empty(patterns.shape[1], np.float32)
    for row in range(len(rows)):
        totals[:] = 0
        for column in range(min(rows.shape[1], len(patterns))):
            value, others = rows[row, column], patterns[column]
            size = max(abs(value), np.float32(1e-30))
            for at in range(len(others)):
                totals[at] += abs(value - others[at]) / (size + abs(others[at]))
        for at in range(len(totals)):
            squares[row, at] = totals[at] ** 2
    return squares
