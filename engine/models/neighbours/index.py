"""Rows laid out once for the compiled vote, which then runs on any subset of their columns."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike

from engine.arrays import Codes, Floats
from engine.models.neighbours.kernel import vote
from engine.models.neighbours.sweep import BLOCK, Ints
from engine.models.simd import LANES

# Below this many pairs of rows, waking a thread costs more than it saves.
PAIRS_A_THREAD = 400_000
# A query this many cohort ranges away is equally far from every row, and farther ones could not be squared.
_FARTHEST = 1e12


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    # Threads over nogil kernels: Numba's own parallel loops abort when two callers overlap.
    return ThreadPoolExecutor(n_threads, thread_name_prefix="neighbours")


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Each item's result, in order. The caller takes a share of the items too."""
    n_shares = max(1, min(n_threads, len(items)))

    def share(first: int) -> list[Result]:
        return [work(item) for item in items[first::n_shares]]

    others = [_pool(n_threads).submit(share, first) for first in range(1, n_shares)]
    shares = [share(0), *(other.result() for other in others)]
    return [shares[at % n_shares][at // n_shares] for at in range(len(items))]


def _padded(length: int, multiple: int) -> int:
    return -(-length // multiple) * multiple


class NeighbourIndex:
    """Weighted k-nearest-neighbour votes, by Euclidean distance.

    `classes` are codes from 0. Rows tied for the last of the k places share those places equally.
    """

    def __init__(
        self,
        X: ArrayLike,
        classes: ArrayLike,
        weights: ArrayLike | None = None,
        folds: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        X, classes = np.asarray(X, float), np.asarray(classes, np.intp)
        folds = np.unique(np.zeros(len(X)) if folds is None else np.asarray(folds), return_inverse=True)[1]
        weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
        if not (len(X) == len(classes) == len(folds) == len(weights)) or classes.min() < 0:
            raise ValueError("Each row needs one class code from 0, one weight and one fold.")
        order = np.argsort(folds, kind="stable")
        self._place = np.argsort(order)
        # Not the mean, which one wild value would drag so far that subtracting it rounds the rest.
        self._centre = np.median(X, axis=0)
        # A power of two rescales without rounding.
        self._scale = 2.0 ** -np.frexp(np.abs(X - self._centre).max())[1]
        self._rows = self._lay_out(X[order])
        self._folds = np.pad(folds[order], (0, self._rows.shape[1] - len(X)), "edge").astype(np.int32)
        # On this grid every sum of weights is exact, so the order of adding them changes no vote.
        grid = 2.0 ** (np.frexp(weights.max() * len(X))[1] - 52)
        self._classes, self._weights = classes[order], np.ceil(weights[order] / grid) * grid
        self._n_classes = int(classes.max()) + 1
        self._n_threads = effective_n_jobs(n_jobs)

    def held_out_votes(self, k: int, columns: ArrayLike | None = None) -> Floats:
        """Each row's votes by class, from the rows of the other folds."""
        chosen, n_rows = self._chosen(columns), len(self._classes)
        levels, n_levels = self._levels
        if np.log(n_levels[chosen]).sum() > np.log(n_rows):
            return self._vote(self._rows, self._folds, n_rows, k, chosen).take(self._place, axis=0)
        # A few flags tie most rows, and rows alike in one fold need only one vote between them.
        patterns = self._folds[:n_rows].astype(np.intp)
        for column in chosen:
            patterns = patterns * n_levels[column] + levels[column]
        _, first, alike = np.unique(patterns, return_index=True, return_inverse=True)
        asked = first[np.minimum(np.arange(_padded(len(first), LANES)), len(first) - 1)]
        votes = self._vote(self._rows.take(asked, axis=1), self._folds[asked], len(first), k, chosen)
        return votes.take(alike[self._place], axis=0)

    def votes(self, queries: ArrayLike, k: int) -> Floats:
        """New rows' votes by class, from all the rows."""
        queries = np.asarray(queries, float)
        if queries.shape[1:] != self._centre.shape:
            raise ValueError(f"Each new row needs {len(self._centre)} values.")
        laid_out = self._lay_out(queries)
        no_fold = np.full(laid_out.shape[1], -1, np.int32)
        return self._vote(laid_out, no_fold, len(queries), k, self._chosen(None))

    def _chosen(self, columns: ArrayLike | None) -> Codes:
        # Indexing checks the columns, which the kernel does not.
        return np.arange(len(self._rows))[slice(None) if columns is None else np.asarray(columns)]

    @cached_property
    def _levels(self) -> tuple[Codes, Codes]:
        """Each value's rank among its column's distinct values, and how many those are."""
        levels = np.array(
            [np.unique(each[: len(self._classes)], return_inverse=True)[1] for each in self._rows]
        )
        return levels, levels.max(axis=1) + 1

    def _lay_out(self, X: Floats) -> Floats:
        if not np.isfinite(X).all():
            raise ValueError("Neighbours need finite values; impute first.")
        laid_out = np.zeros((X.shape[1], _padded(len(X), max(LANES, BLOCK))))
        laid_out[:, : len(X)] = np.clip((X - self._centre) * self._scale, -_FARTHEST, _FARTHEST).T
        return laid_out

    def _vote(self, queries: Floats, query_folds: Ints, n_queries: int, k: int, chosen: Codes) -> Floats:
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}.")
        # The kernel sizes its buffers by k, and a stored model may give any.
        k = min(k, len(self._classes) + 1)
        votes = np.zeros((queries.shape[1], self._n_classes))
        n_threads = max(1, min(self._n_threads, n_queries * len(self._classes) // PAIRS_A_THREAD))
        share = _padded(-(-n_queries // n_threads), LANES)

        def work(start: int) -> None:
            training = (self._rows, self._folds, self._classes, self._weights)
            vote(*training, queries, query_folds, chosen, k, start, min(start + share, n_queries), votes)

        in_threads(work, range(0, n_queries, share), self._n_threads)
        return votes[:n_queries]
