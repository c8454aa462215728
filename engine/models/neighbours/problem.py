"""Choosing variables for k nearest neighbours, put as a problem that any subset search can solve."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Mask
from engine.models.correlation import strongest_correlations
from engine.models.encoding import Encoder, Scaling
from engine.models.neighbours.score import Cost, NeighbourScore
from engine.models.training import Seed, Training, fit_on

N_FOLDS = 10
# A score costs rows squared, so beyond this many a search sees a sample that spares the rare classes.
MAX_ROWS = 5_000


class SelectionProblem:
    """The cost of any subset of the `free` variables: those that vary and are not forced in."""

    def __init__(
        self,
        training: Training,
        *,
        n_features: int,
        variable_size: bool,
        size_penalty: float,
        n_neighbors: int | None,
        cost: Cost,
        scaling: Scaling,
        categorical: Sequence[int],
        forced: Sequence[int],
        seed: Seed,
        n_jobs: int | None,
    ) -> None:
        if n_features < 1:
            raise ValueError(f"n_features must be at least 1, not {n_features}.")
        training = training.at_most(MAX_ROWS, seed)
        encoder = fit_on(Encoder(categorical, scaling), training)
        self.training, self._variable = (
            training.with_features(encoder.transform(training.X)),
            encoder.variable_,
        )
        self._forced = np.isin(np.arange(training.X.shape[1]), forced)
        varies = np.bincount(self._variable, encoder.factor_) > 0
        self.free = np.flatnonzero((varies if varies.any() else ~varies) & ~self._forced)
        largest = min(max(0, n_features - self._forced.sum()), len(self.free))
        self.sizes = range(min(1, largest) if variable_size else largest, largest + 1)
        self.k = n_neighbors or int(np.clip(np.sqrt(len(training)), 3, 25))
        self.score = NeighbourScore(self.training, cost, N_FOLDS, seed, n_jobs)
        self._size_penalty = size_penalty if variable_size else 0.0
        self._remembered: dict[bytes, float] = {}

    def support(self, mask: Mask) -> Mask:
        """A candidate as a mask over all the variables."""
        support = self._forced.copy()
        support[self.free[mask]] = True
        return support

    def columns(self, support: Mask) -> np.ndarray:
        return np.flatnonzero(support[self._variable])

    def costs(self, masks: Mask) -> Floats:
        return np.array([self._cost(mask) for mask in masks])

    def _cost(self, mask: Mask) -> float:
        key = mask.tobytes()
        if key not in self._remembered:
            support = self.support(mask)
            penalty = self._size_penalty * np.count_nonzero(support) / len(support)
            self._remembered[key] = self.score(self.k, self.columns(support)) + penalty
        return self._remembered[key]

    def correlations(self) -> tuple[Floats, Floats]:
        """The free variables' strongest absolute correlations with each other, and with any class."""
        rows = self.training
        joint = np.c_[rows.X, np.eye(len(rows.prior))[rows.y]]
        # The classes count as one more variable, the last.
        variable = np.r_[self._variable, np.full(len(rows.prior), len(self._forced))]
        strongest = strongest_correlations(joint, variable, rows.weights)
        return strongest[np.ix_(self.free, self.free)], strongest[self.free, -1]
