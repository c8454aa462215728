"""Bounds on each lane's k-th smallest distance. Arrays are flat [row, lane], for a tile of queries."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engine.models.neighbours.simd import (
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

Singles = NDArray[np.float32]


@njit(nogil=True, cache=True)
def keep_smallest(values: Singles, smallest: Singles) -> None:
    """Each lane's smallest values, ascending, by branch-free insertion. Its cost grows with k."""
    smallest[:] = np.inf
    for at in range(0, len(values), LANES):
        carried = load(values, at)
        for rank in range(0, len(smallest), LANES):
            kept = load(smallest, rank)
            store(smallest, rank, minimum(kept, carried))
            carried = maximum(kept, carried)


@njit(nogil=True, cache=True)
def bisect(values: Singles, k: int, low: Singles, high: Singles) -> None:
    """Set bounds with under k values below `low`, and k or more at most `high`. Its cost grows with log k.

    There must be at least k rows, and a multiple of four.
    """
    constants = np.array([0, 1, 0.5, k, np.inf], np.float32)
    zero, one, half = splat(constants, 0), splat(constants, 1), splat(constants, 2)
    wanted, infinity = splat(constants, 3), splat(constants, 4)
    lower, upper = infinity, infinity
    # Deal the rows into k hands: the worst of the hands' best is no better than the k-th.
    for hand in range(k):
        least = infinity
        for at in range(hand * LANES, len(values), k * LANES):
            least = minimum(least, load(values, at))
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
