"""Encoded columns as a sparse matrix. A registry's codes and flags give many columns that seldom vary."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from engine.arrays import Floats

# With fewer values, or more of them kept, dense arithmetic is as quick.
_LEAST_CELLS, _MOST_KEPT = 200_000, 0.3


class SparseColumns(NamedTuple):
    """`matrix` leaves out the `usual` value of each column that has only it and a `rare` one.

    Both are NaN for the other columns, which are kept whole, zeros included.
    """

    matrix: csr_matrix
    usual: Floats
    rare: Floats


def sparse_columns(X: Floats) -> SparseColumns | None:
    """None where it would save nothing."""
    if X.size < _LEAST_CELLS:
        return None
    low, high = X.min(axis=0), X.max(axis=0)
    is_low, is_high = low == X, high == X
    two_valued = (is_low | is_high).all(axis=0)
    mostly_low = is_low[:: 1 + len(X) // 1_000].mean(axis=0) > 0.5
    usual, rare = np.where(two_valued, np.where(mostly_low, [low, high], [high, low]), np.nan)
    kept = usual != X
    if np.count_nonzero(kept) > _MOST_KEPT * X.size:
        return None
    places = np.flatnonzero(kept)
    starts = places.searchsorted(np.arange(len(X) + 1) * X.shape[1])
    return SparseColumns(csr_matrix((X.take(places), places % X.shape[1], starts), X.shape), usual, rare)
