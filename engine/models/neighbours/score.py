"""How well k nearest neighbours predict held-out rows from a subset of variables."""

from typing import Literal

import numpy as np

from engine.arrays import Codes, Floats
from engine.models.neighbours.index import NeighbourIndex
from engine.models.training import Seed, Training

Cost = Literal["correlation", "error"]


class NeighbourScore:
    """A cross-validated cost, lower for better.

    "error" is the share misclassified, a tied vote going to the first class. "correlation" is 1 minus the
    correlation between each class's share of the vote and that class, averaged over classes; unlike
    the error it gives no credit for predicting that nobody has a rare event.
    """

    def __init__(
        self, training: Training, cost: Cost, n_folds: int, seed: Seed, n_jobs: int | None = None
    ) -> None:
        folds = training.folds(n_folds, seed)
        self.index = NeighbourIndex(training.X, training.y, training.weights, folds, n_jobs)
        self._cost, self._y = cost, training.y
        self._weights = training.weights / training.weights.sum()
        prior = training.prior
        self._ones = np.ones(len(prior))
        standardised = (np.eye(len(prior))[training.y] - prior) / np.sqrt(prior * (1 - prior))
        self._outcome = np.ascontiguousarray(standardised.T * self._weights)

    def __call__(self, k: int, columns: Codes | None = None) -> float:
        votes = self.index.held_out_votes(k, columns)
        if self._cost == "error":
            return float(self._weights @ (votes.argmax(axis=1) != self._y))
        shares: Floats = np.ascontiguousarray(votes.T) / np.maximum(votes @ self._ones, 1e-300)
        shares -= (shares @ self._weights)[:, None]
        spread = np.sqrt(shares**2 @ self._weights)
        # Rounded so that the order of a sum, which may differ by CPU, never decides between equals.
        return round(1 - float(np.mean(np.vecdot(shares, self._outcome) / np.maximum(spread, 1e-9))), 10)
