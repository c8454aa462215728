"""k nearest neighbours, with k tuned on the training rows."""

import numpy as np

from engine.arrays import Floats
from engine.models.base import Classifier
from engine.models.neighbours.index import NeighbourIndex
from engine.models.neighbours.score import NeighbourScore
from engine.models.training import Seed, Training

CANDIDATE_K = (5, 9, 15, 25, 41, 65, 101)
_FOLDS = 10


class NeighbourClassifier(Classifier):
    """A k-nearest-neighbours classifier with weighted rows.

    One extra vote is shared out as the classes are, so that no probability is 0 or 1.

    Parameters
    ----------
    n_neighbors
        k. None chooses it by cross-validation.
    random_state
        Seeds every random choice.
    n_jobs
        The number of threads, as in joblib.

    Attributes
    ----------
    n_neighbors_
        The k in use.
    rows_, codes_, weights_
        The training rows, their classes and their weights.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = NeighbourClassifier(random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(
        self, n_neighbors: int | None = None, random_state: Seed = None, n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, training: Training) -> None:
        self.rows_, self.codes_ = training.X, training.y
        self.weights_, self.prior_ = training.weights / training.weights.mean(), training.prior
        self.n_neighbors_ = self.n_neighbors or self._best_k(training)

    def _best_k(self, training: Training) -> int:
        score = NeighbourScore(training, "correlation", _FOLDS, self.random_state, self.n_jobs)
        candidates = [k for k in CANDIDATE_K if 3 * k <= len(training)] or [max(1, len(training) // 3)]
        return candidates[int(np.argmin([score(k) for k in candidates]))]

    def _probabilities(self, X: Floats) -> Floats:
        index = NeighbourIndex(self.rows_, self.codes_, self.weights_, n_jobs=self.n_jobs)
        votes = index.votes(X, self.n_neighbors_) + self.prior_
        return votes / votes.sum(axis=1, keepdims=True)
