"""Rough distances from a tile of queries to every row, on a grid of 16-bit integers.

Arrays of distances are flat [row, lane], with a lane for each query. They hold |x|^2 / 2 - q.x, which orders
the rows as their squared distance from q does.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from engine.arrays import Codes, Floats
from engine.models.simd import (
    LANES,
    VALUES_A_WORD,
    add,
    dot_add,
    filled,
    halved,
    load,
    maximum,
    minimum,
    splat,
    store,
    where_equal,
    where_less,
)

Ints = NDArray[np.int32]

BLOCK = 8
# The distance of a row that may not vote.
FAR = 2**31 - 1
# No point on the grid is longer, so a coordinate fits in 16 bits and a distance in 32.
LONGEST = 32_000
_FIRST_VALUE = 0xFFFF if VALUES_A_WORD == 2 else -1


@register_jitable
def greatest_square(points: Floats, columns: Codes, start: int, stop: int, squares: Floats) -> float:
    """The greatest squared length among these points of [column, point]."""
    for at in range(stop - start):
        squares[at] = 0
    for column in range(len(columns)):
        values = points[columns[column], start:stop]
        for at in range(len(values)):
            squares[at] += values[at] * values[at]
    greatest = 0.0
    for at in range(stop - start):
        greatest = max(greatest, squares[at])
    return greatest


@register_jitable
def to_grid(points: Floats, columns: Codes, start: int, scale: float, words: Ints, squares: Ints) -> None:
    """Round as many points as `squares` holds, as flat [word, point], and note their squared lengths."""
    size = len(squares)
    for at in range(size):
        squares[at] = 0
    for column in range(len(columns)):
        values, word = points[columns[column], start : start + size], words[column // VALUES_A_WORD * size :]
        second = column % VALUES_A_WORD
        for at in range(size):
            whole = np.int32(np.rint(values[at] * scale))
            squares[at] += whole * whole
            word[at] = word[at] & 0xFFFF | whole << 16 if second else whole & _FIRST_VALUE


@register_jitable
def sweep(
    words: Ints, halves: Ints, folds: Ints, tile: Ints, tile_folds: Ints, rough: Ints, least: Ints
) -> None:
    """Fill in every row's distance from the negated queries in `tile`, and the `least` of each block of rows."""
    own, far, low, high = load(tile_folds, 0), filled(FAR), FAR, -1
    for lane in range(LANES):
        low, high = min(low, tile_folds[lane]), max(high, tile_folds[lane])
    for block in range(len(halves) // BLOCK):
        row = block * BLOCK
        if low == high == folds[row] == folds[row + BLOCK - 1]:
            store(least, block * LANES, far)
            for at in range(row, row + BLOCK):
                store(rough, at * LANES, far)
            continue
        # Spelt out so that all eight stay in registers.
        d0, d1, d2, d3 = (
            splat(halves, row),
            splat(halves, row + 1),
            splat(halves, row + 2),
            splat(halves, row + 3),
        )
        d4, d5 = splat(halves, row + 4), splat(halves, row + 5)
        d6, d7 = splat(halves, row + 6), splat(halves, row + 7)
        for word in range(len(tile) // LANES):
            query, at = load(tile, word * LANES), word * len(halves) + row
            d0, d1 = dot_add(query, splat(words, at), d0), dot_add(query, splat(words, at + 1), d1)
            d2, d3 = dot_add(query, splat(words, at + 2), d2), dot_add(query, splat(words, at + 3), d3)
            d4, d5 = dot_add(query, splat(words, at + 4), d4), dot_add(query, splat(words, at + 5), d5)
            d6, d7 = dot_add(query, splat(words, at + 6), d6), dot_add(query, splat(words, at + 7), d7)
        store(rough, row * LANES, d0)
        store(rough, (row + 1) * LANES, d1)
        store(rough, (row + 2) * LANES, d2)
        store(rough, (row + 3) * LANES, d3)
        store(rough, (row + 4) * LANES, d4)
        store(rough, (row + 5) * LANES, d5)
        store(rough, (row + 6) * LANES, d6)
        store(rough, (row + 7) * LANES, d7)
        nearest = minimum(
            minimum(minimum(d0, d1), minimum(d2, d3)), minimum(minimum(d4, d5), minimum(d6, d7))
        )
        if folds[row] <= high and low <= folds[row + BLOCK - 1]:
            nearest = far
            for at in range(row, row + BLOCK):
                allowed = where_equal(own, splat(folds, at), far, load(rough, at * LANES))
                store(rough, at * LANES, allowed)
                nearest = minimum(nearest, allowed)
        store(least, block * LANES, nearest)


@register_jitable
def bisect(values: Ints, k: int, n_steps: int, low: Ints, high: Ints) -> None:
    """Bracket each lane's k-th smallest value, of k or more: under k are below `low`, and k or more at most `high`."""
    lower, upper, zero, one = filled(FAR), filled(-FAR), filled(0), filled(1)
    # With the values dealt into k hands, the worst of the hands' best is no better than the k-th.
    for hand in range(k):
        best = filled(FAR)
        for at in range(hand * LANES, len(values), k * LANES):
            best = minimum(best, load(values, at))
        lower, upper = minimum(lower, best), maximum(upper, best)
    for _ in range(n_steps):
        middle, below = add(halved(lower), halved(upper)), zero
        for row in range(len(values) // LANES):
            below = where_less(load(values, row * LANES), middle, add(below, one), below)
        lower, upper = (
            where_less(below, filled(k), middle, lower),
            where_less(below, filled(k), upper, middle),
        )
    store(low, 0, lower)
    store(high, 0, upper)
