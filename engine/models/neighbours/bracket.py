"""Bounds on each lane's k-th smallest distance. Arrays are flat [row, lane], for a tile of queries."""

from typing import Any

import numpy as np
from numba import njit

from engine.models.simd import (
    LANES,
    add,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    where_less,
)
from engine.models.trees import Singles

# With this many hands for each neighbour, the bound lets through about a tenth more rows than k.
_HANDS_A_NEIGHBOUR = 6


@njit(inline="always")
def _best_of_hand(values: Singles, hand: int, n_hands: int) -> Any:
    """Each lane's least value in one hand, the rows being dealt into hands like cards."""
    least = load(values, hand * LANES)
    for at in range((hand + n_hands) * LANES, len(values), n_hands * LANES):
        least = minimum(least, load(values, at))
    return least


@njit(nogil=True, cache=True)
def keep_smallest(values: Singles, smallest: Singles) -> None:
    """k of each lane's values, ascending and all but the smallest, by branch-free insertion."""
    smallest[:] = np.inf
    n_hands = min(len(values), _HANDS_A_NEIGHBOUR * len(smallest)) // LANES
    # Two at a time, since LLVM turns a single insertion into a masked store, which AMD runs slowly.
    for hand in range(0, n_hands - 1, 2):
        first, second = _best_of_hand(values, hand, n_hands), _best_of_hand(values, hand + 1, n_hands)
        for rank in range(0, len(smallest), LANES):
            kept = load(smallest, rank)
            kept, first = minimum(kept, first), maximum(kept, first)
            kept, second = minimum(kept, second), maximum(kept, second)
            store(smallest, rank, kept)


@njit(nogil=True, cache=True)
def bisect(values: Singles, k: int, low: Singles, high: Singles) -> None:
    """Set bounds with under k values below `low`, and k or more at most `high`. Its cost grows with log k.

    There must be at least k rows, and a multiple of four.
    """
    constants = np.array([0, 1, 0.5, k, np.inf], np.float32)
    zero, one, half = splat(constants, 0), splat(constants, 1), splat(constants, 2)
    wanted, infinity = splat(constants, 3), splat(constants, 4)
    lower, upper = infinity, infinity
    # The worst of k hands' best is no better than the k-th.
    for hand in range(k):
        least = _best_of_hand(values, hand, k)
        lower, upper = minimum(lower, least), maximum(upper, least) if hand else least
    for _ in range(int(np.log2(k)) + 2):
        middle = multiply_add(add(lower, upper), half, zero)
        a = b = c = d = zero
        for at in range(0, len(values), 4 * LANES):
            a = where_less(load(values, at), middle, add(a, one), a)
            b = where_less(load(values, at + LANES), middle, add(b, one), b)
            c = where_less(load(values, at + 2 * LANES), middle, add(c, one), c)
            d = where_less(load(values, at + 3 * LANES), middle, add(d, one), d)
        below = add(add(a, b), add(c, d))
        lower, upper = where_less(below, wanted, middle, lower), where_less(below, wanted, upper, middle)
    store(low, 0, lower)
    store(high, 0, upper)
