"""The hot loop: each query's k nearest rows outside its own fold, and their weighted vote.

A single-precision sweep narrows down the k-th neighbour, and only the rows still in doubt are measured in
double precision. For a small k, the sweep keeps the nearest distance in each block of eight rows, and about
k blocks are measured. For a large k it keeps every distance, and rows well inside vote unmeasured. The
sweep allows for its own rounding, which makes the answer exact and the same on every CPU.
"""

import numpy as np
from numba import njit

from engine.arrays import Codes, Floats
from engine.models import simd
from engine.models.neighbours.bracket import bisect, keep_smallest
from engine.models.simd import LANES, load, minimum, multiply_add, splat, store
from engine.models.trees import Singles

BLOCK = simd.DOUBLE_LANES
# Squared distances this close, relatively, are tied: 0.3 - 0.2 and 0.2 - 0.1 differ only by rounding.
TIE = 1e-9
_SINGLE_ROUNDING = 2.0**-22
_UNDERFLOW = 1e-30
_LARGEST_SINGLE = 3e38
_LONGEST_INSERTION = 32


@njit(inline="always")
def _aligned(size: int) -> Singles:
    """Scratch space on a cache line; a vector that straddles two lines loads at half speed."""
    space = np.empty(size + 16, np.float32)
    skip = (-np.int64(space.ctypes.data) % 64) // 4
    return space[skip : skip + size]


@njit(nogil=True, cache=True)
def _pack(rows: Floats, n_rows: int, columns: Codes) -> tuple[Floats, Singles, Singles]:
    """The chosen columns as [block, column, row]: exactly, as -2x, and as squared lengths."""
    n_blocks, width = rows.shape[1] // BLOCK, len(columns)
    exact = np.empty(n_blocks * width * BLOCK)
    doubled = np.empty(len(exact), np.float32)
    lengths = np.empty(n_blocks * BLOCK, np.float32)
    total, zero = np.empty(BLOCK), np.zeros(1)
    for block in range(n_blocks):
        squares = splat(zero, 0)
        for at in range(width):
            values = load(rows, columns[at] * rows.shape[1] + block * BLOCK)
            store(exact, (block * width + at) * BLOCK, values)
            squares = multiply_add(values, values, squares)
        store(total, 0, squares)
        for row in range(BLOCK):
            lengths[block * BLOCK + row] = total[row]
    for at in range(len(exact)):
        doubled[at] = -2 * exact[at]
    lengths[n_rows:] = np.inf
    return exact, doubled, lengths


@njit(nogil=True, cache=True)
def _sweep(
    doubled: Singles, lengths: Singles, folds: Singles, tile: Singles, tile_folds: Singles, rough: Singles
) -> None:
    """|x|^2 - 2 q.x for a tile of queries at once: of every row if `rough` has room, else each block's least."""
    width, by_row = len(tile) // LANES, len(rough) == len(lengths) * LANES
    stride = BLOCK * LANES if by_row else LANES
    own = load(tile_folds, 0)
    low, high = tile_folds.min(), tile_folds.max()
    infinity = np.full(1, np.inf, np.float32)
    for block in range(len(lengths) // BLOCK):
        row = block * BLOCK
        if low == high == folds[row] == folds[row + BLOCK - 1]:
            for at in range(block * stride, (block + 1) * stride, LANES):
                store(rough, at, splat(infinity, 0))
            continue
        # Spelt out so that all eight stay in registers.
        d0, d1 = splat(lengths, row), splat(lengths, row + 1)
        d2, d3 = splat(lengths, row + 2), splat(lengths, row + 3)
        d4, d5 = splat(lengths, row + 4), splat(lengths, row + 5)
        d6, d7 = splat(lengths, row + 6), splat(lengths, row + 7)
        for column in range(width):
            query, at = load(tile, column * LANES), (block * width + column) * BLOCK
            d0 = multiply_add(query, splat(doubled, at), d0)
            d1 = multiply_add(query, splat(doubled, at + 1), d1)
            d2 = multiply_add(query, splat(doubled, at + 2), d2)
            d3 = multiply_add(query, splat(doubled, at + 3), d3)
            d4 = multiply_add(query, splat(doubled, at + 4), d4)
            d5 = multiply_add(query, splat(doubled, at + 5), d5)
            d6 = multiply_add(query, splat(doubled, at + 6), d6)
            d7 = multiply_add(query, splat(doubled, at + 7), d7)
        if folds[row] <= high and low <= folds[row + BLOCK - 1]:
            d0 = simd.infinite_where_equal(own, splat(folds, row), d0)
            d1 = simd.infinite_where_equal(own, splat(folds, row + 1), d1)
            d2 = simd.infinite_where_equal(own, splat(folds, row + 2), d2)
            d3 = simd.infinite_where_equal(own, splat(folds, row + 3), d3)
            d4 = simd.infinite_where_equal(own, splat(folds, row + 4), d4)
            d5 = simd.infinite_where_equal(own, splat(folds, row + 5), d5)
            d6 = simd.infinite_where_equal(own, splat(folds, row + 6), d6)
            d7 = simd.infinite_where_equal(own, splat(folds, row + 7), d7)
        if by_row:
            store(rough, row * LANES, d0)
            store(rough, (row + 1) * LANES, d1)
            store(rough, (row + 2) * LANES, d2)
            store(rough, (row + 3) * LANES, d3)
            store(rough, (row + 4) * LANES, d4)
            store(rough, (row + 5) * LANES, d5)
            store(rough, (row + 6) * LANES, d6)
            store(rough, (row + 7) * LANES, d7)
        else:
            first = minimum(minimum(d0, d1), minimum(d2, d3))
            store(rough, block * LANES, minimum(first, minimum(minimum(d4, d5), minimum(d6, d7))))


@njit(nogil=True, cache=True)
def _triage(
    rough: Singles,
    floors: Singles,
    bounds: Singles,
    classes: Codes,
    weights: Floats,
    tally: Floats,
    doubt: Codes,
) -> None:
    """Rows up to a lane's floor vote at once, in tally[class, lane], whose last line counts them.

    doubt[block] gets a bit for each lane with a row between its floor and its bound.
    """
    floor, bound, constants = load(floors, 0), load(bounds, 0), np.array([0, 1], np.float32)
    count, one = splat(constants, 0), splat(constants, 1)
    doubtful = 0
    for row in range(len(classes)):
        values, weight = load(rough, row * LANES), splat(weights, row)
        inside = simd.lanes_at_most(values, floor)
        doubtful = (doubtful if row % BLOCK else 0) | simd.lanes_at_most(values, bound) & ~inside
        doubt[row // BLOCK] = doubtful
        count = simd.where_set(inside, simd.add(count, one), count)
        start = classes[row] * LANES
        for lane in range(0, LANES, BLOCK):
            at = start + lane
            sums = load(tally, at)
            store(tally, at, simd.where_set(inside >> lane, simd.add(sums, weight), sums))
    counted = np.empty(LANES, np.float32)
    store(counted, 0, count)
    for lane in range(LANES):
        tally[-1, lane] = counted[lane]


@njit(inline="always")
def _kth_smallest(values: Floats, count: int, k: int, scratch: Floats) -> float:
    # There are usually just over k values, so counting from the top is the shorter way.
    sign, rank = (1.0, k) if 2 * k <= count else (-1.0, count - k + 1)
    if rank > _LONGEST_INSERTION:
        return values[:count][np.argsort(values[:count], kind="mergesort")[k - 1]]
    for at in range(rank):
        scratch[at] = np.inf
    for index in range(count):
        carried = sign * values[index]
        if rank < 4 or carried < scratch[rank - 1]:
            for at in range(rank):
                kept = scratch[at]
                scratch[at], carried = min(kept, carried), max(kept, carried)
    return sign * scratch[rank - 1]


@njit(nogil=True, cache=True)
def vote(
    rows: Floats,
    folds: Singles,
    classes: Codes,
    weights: Floats,
    queries: Floats,
    query_folds: Singles,
    columns: Codes,
    k: int,
    start: int,
    stop: int,
    votes: Floats,
) -> None:
    """Fill in votes[query, class] for the queries from start to stop.

    `rows` and `queries` are [column, row], padded to whole vectors, and `folds` ascends. Rows tied for
    the last places share them equally, so neither the outcome nor the file's order settles a tie.
    """
    n_rows, width = len(classes), len(columns)
    exact, doubled, lengths = _pack(rows, n_rows, columns)
    n_blocks = len(lengths) // BLOCK
    # Measured: with fewer blocks than this for each neighbour, keeping every distance is quicker.
    by_row = k * (4 + width // 5) > n_blocks
    tile, rough = _aligned(width * LANES), _aligned((len(lengths) if by_row else n_blocks) * LANES)
    smallest = _aligned(0 if by_row else k * LANES)
    low, high, floors, bounds = _aligned(LANES), _aligned(LANES), _aligned(LANES), _aligned(LANES)
    tied = np.empty(votes.shape[1])
    tally = _aligned(2 * (len(tied) + 1) * LANES).view(np.float64).reshape(-1, LANES)
    doubt, k = np.zeros(n_blocks, np.intp), min(k, n_rows)
    shortlist, listed = np.empty((LANES, n_blocks), np.int32), np.empty(LANES, np.intp)
    query_lengths, limits, zero = np.empty(LANES), np.empty(LANES), np.zeros(1)
    exact_tile, measured = np.empty(width * LANES), np.empty(BLOCK)
    distances, found, scratch = np.empty(n_rows + 1), np.empty(n_rows + 1, np.intp), np.empty(n_rows)

    for first in range(start, stop, LANES):
        query_lengths[:] = 0
        for column in range(width):
            values = queries[columns[column], first : first + LANES]
            for lane in range(LANES):
                exact_tile[column * LANES + lane] = tile[column * LANES + lane] = values[lane]
                query_lengths[lane] += values[lane] ** 2
        _sweep(doubled, lengths, folds, tile, query_folds[first : first + LANES], rough)

        if by_row:
            bisect(rough, k, low, high)
        else:
            keep_smallest(rough, smallest)
            store(high, 0, load(smallest, (k - 1) * LANES))
        for lane in range(LANES):
            kth = high[lane]
            # A row at distance d from q has |x| <= |q| + d, which bounds the sweep's rounding.
            slack = (width + 4) * _SINGLE_ROUNDING * (10 * query_lengths[lane] + 2 * abs(kth)) + _UNDERFLOW
            floors[lane] = low[lane] - 3 * slack if by_row and kth < np.inf else -np.inf
            bounds[lane] = min(kth + 2 * slack, _LARGEST_SINGLE)
            limits[lane] = kth + query_lengths[lane] + 2 * slack
        tally[:], listed[:] = 0, 0
        if by_row:
            _triage(rough, floors, bounds, classes, weights, tally, doubt)
        bound = load(bounds, 0)
        for block in range(n_blocks):
            lanes = doubt[block] if by_row else simd.lanes_at_most(load(rough, block * LANES), bound)
            while lanes:
                lane = simd.lowest_lane(lanes)
                shortlist[lane, listed[lane]] = block
                listed[lane] += 1
                lanes &= lanes - 1

        for lane in range(min(LANES, stop - first)):
            query, count = first + lane, 0
            for at in range(listed[lane]):
                block, squares = shortlist[lane, at], splat(zero, 0)
                for column in range(width):
                    theirs = load(exact, (block * width + column) * BLOCK)
                    gap = simd.subtract(theirs, splat(exact_tile, column * LANES + lane))
                    squares = multiply_add(gap, gap, squares)
                store(measured, 0, squares)
                close = simd.lanes_at_most(squares, splat(limits, lane))
                while close:
                    offset = simd.lowest_lane(close)
                    row = block * BLOCK + offset
                    distances[count], found[count] = measured[offset], row
                    has_voted = by_row and rough[row * LANES + lane] <= floors[lane]
                    count += (row < n_rows) & (folds[row] != query_folds[query]) & (not has_voted)
                    close &= close - 1
            if count == 0:
                continue
            places = min(k - int(tally[-1, lane]), count)
            last = _kth_smallest(distances, count, places, scratch)
            below, above = last * (1 - TIE), last * (1 + TIE)
            closer = within = 0
            for code in range(len(tied)):
                tied[code] = 0
            for at in range(count):
                code, weight = classes[found[at]], weights[found[at]]
                is_closer, is_within = distances[at] < below, distances[at] <= above
                tally[code, lane] += weight * is_closer
                tied[code] += weight * (is_within - is_closer)
                closer, within = closer + is_closer, within + is_within
            for code in range(len(tied)):
                votes[query, code] = tally[code, lane] + tied[code] * (places - closer) / (within - closer)
