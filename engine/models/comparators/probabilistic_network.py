"""The probabilistic neural network that the kidney paper compares with."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import dual_annealing
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from engine.arrays import Floats
from engine.models.base import Classifier
from engine.models.training import Seed, Training, generator

# Tuning costs rows squared, so a larger cohort is sampled.
MAX_PATTERNS = 1_000
_EVALUATIONS = 40


@dataclass(eq=False, repr=False)
class ProbabilisticNetworkClassifier(Classifier):
    """A probabilistic neural network: a Gaussian kernel of the Canberra distance, summed by class.

    The smoothing is found by dual annealing on the log loss, each patient held out in turn.

    Parameters
    ----------
    random_state
        Seeds every random choice.

    Attributes
    ----------
    patterns_, votes_
        The kept training rows, and their weights by class.
    smoothing_
        The kernel's width.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = ProbabilisticNetworkClassifier(random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    random_state: Seed = None

    def _fit(self, training: Training) -> None:
        self.prior_, rows = training.prior, training.at_most(MAX_PATTERNS, self.random_state)
        self.patterns_ = rows.X
        # Weighted back to the cohort's class mix, which sampling may have changed.
        self.votes_ = np.eye(len(self.prior_))[rows.y] * rows.weights[:, None] * self.prior_ / rows.prior
        squares = cdist(rows.X, rows.X, "canberra") ** 2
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
        squares = (cdist(X[rows], self.patterns_, "canberra") ** 2 for rows in gen_batches(len(X), 64))
        return np.concatenate([self._vote(batch, self.smoothing_) for batch in squares])
