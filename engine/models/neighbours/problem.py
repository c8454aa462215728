"""Choosing variables for k nearest neighbours, put as a problem that any subset search can solve."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from joblib import effective_n_jobs

from engine.arrays import Floats, Mask
from engine.models.correlation import strongest_correlations
from engine.models.encoding import Encoder, Scaling
from engine.models.neighbours.index import PAIRS_A_THREAD, in_threads
from engine.models.neighbours.score import Cost, NeighbourScore
from engine.models.relevance import Relevance, relevance
from engine.models.training import Seed, Training, fit_on

N_FOLDS = 10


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
        flag_gaps: bool,
        categorical: Sequence[int],
        forced: Sequence[int],
        max_rows: int,
        seed: Seed,
        n_jobs: int | None,
    ) -> None:
        if n_features < 1:
            raise ValueError(f"n_features must be at least 1, not {n_features}.")
        training = training.at_most(max_rows, seed)
        encoder = fit_on(Encoder(categorical, scaling, flag_gaps), training)
        # A flag for gaps goes beside its variable's other columns.
        variable = np.r_[encoder.variable_, encoder.flagged_]
        order = variable.argsort(kind="stable")
        self.training = training.with_features(encoder.transform(training.X).take(order, axis=1))
        self._variable = variable[order]
        self._forced = np.isin(np.arange(training.X.shape[1]), forced)
        varies = np.bincount(encoder.variable_, encoder.factor_) > 0
        self.free = np.flatnonzero((varies if varies.any() else ~varies) & ~self._forced)
        largest = min(max(0, n_features - int(self._forced.sum())), len(self.free))
        self.sizes = range(min(1, largest) if variable_size else largest, largest + 1)
        self.k = n_neighbors or int(np.clip(np.sqrt(len(training)), 3, 25))
        self.score = NeighbourScore(self.training, cost, N_FOLDS, seed, n_jobs=1)
        # A thread takes whole subsets, which spares waking it for each.
        self._n_threads = effective_n_jobs(n_jobs) if len(training) ** 2 > PAIRS_A_THREAD else 1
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
        new = {key: mask for mask in masks if (key := mask.tobytes()) not in self._remembered}
        self._remembered.update(
            zip(new, in_threads(self._scored, [*new.values()], self._n_threads), strict=True)
        )
        return np.array([self._remembered[mask.tobytes()] for mask in masks])

    def _scored(self, mask: Mask) -> float:
        support = self.support(mask)
        penalty = self._size_penalty * np.count_nonzero(support) / len(support)
        return self.score(self.k, self.columns(support)) + penalty

    def best_supports(self, share: float) -> Mask:
        """That share of the subsets scored so far, the best first, by [subset, variable]."""
        ranked = sorted(self._remembered, key=self._remembered.__getitem__)
        return np.array(
            [self.support(np.frombuffer(key, bool)) for key in ranked[: int(share * len(ranked)) or 1]]
        )

    def best_of_random(self, n_subsets: int, rng: np.random.Generator) -> float:
        """The least cost among random subsets. They are not remembered, so no search learns of them."""
        sizes = rng.choice(self.sizes, n_subsets)
        return min(self._scored(rng.permutation(len(self.free)) < size) for size in sizes)

    @cached_property
    def relevance(self) -> Relevance:
        """How each free variable relates to any class, by its strongest column."""
        rows, starts = self.training, np.flatnonzero(np.diff(self._variable, prepend=-1))
        found = relevance(rows.X, np.eye(len(rows.prior))[rows.y], rows.weights).beyond_chance(len(rows))
        line, bend, pair = (np.maximum.reduceat(each, starts)[self.free] for each in found)
        return Relevance(line, bend, np.maximum.reduceat(pair, starts, 1)[:, self.free])

    def correlations(self) -> Floats:
        """The free variables' strongest absolute correlations with each other."""
        strongest = strongest_correlations(self.training.X, self._variable, self.training.weights)
        return strongest[np.ix_(self.free, self.free)]
