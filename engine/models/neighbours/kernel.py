"""The hot loop: each query's k nearest rows outside its own fold, and their weighted vote.

A sweep on an integer grid shortlists a few more than k rows for each query. Those well inside the k-th vote
unmeasured, and only those too close to it to call are measured in double precision. The margins allow for the
grid's rounding, which makes the answer exact and the same on every CPU.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from engine.arrays import Codes, Floats
from engine.models.neighbours.sweep import BLOCK, FAR, LONGEST, Ints, bisect, greatest_square, sweep, to_grid
from engine.models.simd import LANES, VALUES_A_WORD, lanes_at_most, load, lowest_lane

# Squared distances this close, relatively, are tied: 0.3 - 0.2 and 0.2 - 0.1 differ only by rounding.
TIE = 1e-9
# Halvings of a bracket, which on a shortlist leave it about as wide as the grid's rounding.
_FINE_STEPS = 11


@register_jitable
def _take(space: Ints, size: int) -> tuple[Ints, Ints]:
    """Scratch space on a cache line, and what is left. A vector that straddles two lines loads at half speed."""
    skip = (-np.int64(space.ctypes.data) % 64) // 4
    return space[skip : skip + size], space[skip + size :]


@register_jitable
def _widen(rough: Ints, squares: Ints, margin: float) -> None:
    """Move each lane's rough distance out by `margin`, a length on the grid, or in if that is negative."""
    rounding = 2.0 if margin > 0 else -2.0
    for lane in range(LANES):
        length = np.sqrt(max(2.0 * rough[lane] + squares[lane] + rounding, 0.0)) + margin
        rough[lane] = min((length * abs(length) - squares[lane]) / 2 + rounding, FAR - 1)


@register_jitable
def _shortlist(
    rough: Ints, least: Ints, bounds: Ints, rows: Ints, lanes: Ints, values: Ints, listed: Ints
) -> int:
    """List each distance within its lane's bound, as a row and the lowest bit of `lanes`. Gives how many.

    Their `values` are listed by lane too. Each list grows by arithmetic, since branches would be mispredicted.
    """
    bound, n_blocks, count = load(bounds, 0), 0, 0
    for block in range(len(least) // LANES):
        values[n_blocks] = block
        n_blocks += lanes_at_most(load(least, block * LANES), bound) != 0
    for at in range(n_blocks):
        first = values[at] * BLOCK
        for offset in range(BLOCK):
            within = lanes_at_most(load(rough, (first + offset) * LANES), bound)
            rows[np.uintp(count)], lanes[np.uintp(count)] = first + offset, within
            count += within != 0
    for lane in range(LANES):
        listed[lane] = 0
    at = 0
    while at < count:
        row, within = rows[np.uintp(at)], np.uint32(lanes[np.uintp(at)])
        lane = lowest_lane(within)
        values[np.uintp(listed[lane] * LANES + lane)] = rough[np.uintp(row * LANES + lane)]
        listed[lane] += 1
        # The row's other lanes go to the back of the queue.
        others = within & (within - 1)
        rows[np.uintp(count)], lanes[np.uintp(count)] = row, others
        at, count = at + 1, count + (others != 0)
    return count


@register_jitable
def _kth_smallest(values: Floats, count: int, k: int) -> float:
    """By Hoare's selection, which reorders the values."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while pivot < values[right]:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < k - 1 else low, right if k - 1 < left else high
    return values[k - 1]


@register_jitable
def _settle(
    rows: Floats,
    query: Floats,
    columns: Codes,
    doubt: Ints,
    places: int,
    classes: Codes,
    weights: Floats,
    scratch: Floats,
    tally: Floats,
) -> None:
    """Give the last places to the nearest of the rows in doubt, by measuring them."""
    count = len(doubt)
    if count <= places:
        for at in range(count):
            tally[classes[doubt[at]]] += weights[doubt[at]]
        return
    # The distances, a copy to reorder, and the tied rows' weight in each class.
    for at in range(2 * count + len(tally)):
        scratch[at] = 0
    for column in range(len(columns)):
        for at in range(count):
            gap = rows[np.uintp(columns[column]), np.uintp(doubt[at])] - query[columns[column]]
            scratch[at] += gap * gap
    for at in range(count):
        scratch[count + at] = scratch[at]
    last, closer, within = _kth_smallest(scratch[count:], count, places), 0, 0
    for at in range(count):
        code, weight = classes[doubt[at]], weights[doubt[at]]
        is_closer, is_within = scratch[at] < last * (1 - TIE), scratch[at] <= last * (1 + TIE)
        tally[code] += weight * is_closer
        scratch[2 * count + code] += weight * (is_within - is_closer)
        closer, within = closer + is_closer, within + is_within
    for code in range(len(tally)):
        tally[code] += scratch[2 * count + code] * (places - closer) / (within - closer)


@njit(nogil=True, cache=True, error_model="numpy")
def vote(
    rows: Floats,
    folds: Ints,
    classes: Codes,
    weights: Floats,
    queries: Floats,
    query_folds: Ints,
    columns: Codes,
    k: int,
    start: int,
    stop: int,
    votes: Floats,
) -> None:
    """Add to votes[query, class] for the queries from start to stop.

    `rows`, `queries` and `votes` are padded to whole vectors; the first two are [column, row]. `folds` ascends.
    Rows tied for the last places share them equally, so neither the outcome nor the file's order settles a tie.
    """
    n_rows, n_words, k = rows.shape[1], -(-len(columns) // VALUES_A_WORD), min(k, len(classes))
    pairs = (n_rows + 1) * LANES
    space = np.empty(5 * pairs + (n_words + 1) * (n_rows + LANES) + 32 * (LANES + 16), np.int32)
    words, space = _take(space, n_words * n_rows)
    halves, space = _take(space, n_rows)
    tile, space = _take(space, n_words * LANES)
    squares, space = _take(space, LANES)
    floors, space = _take(space, LANES)
    bounds, space = _take(space, LANES)
    listed, space = _take(space, LANES)
    places, space = _take(space, LANES)
    least, space = _take(space, n_rows // BLOCK * LANES)
    rough, space = _take(space, n_rows * LANES)
    values, space = _take(space, pairs)
    found, space = _take(space, pairs)
    lanes, space = _take(space, pairs)
    spare = np.empty(2 * n_rows + votes.shape[1] + stop - start)

    longest = max(
        greatest_square(rows, columns, 0, n_rows, spare),
        greatest_square(queries, columns, start, stop, spare),
    )
    scale = LONGEST / np.sqrt(max(longest, 1e-200))
    to_grid(rows, columns, 0, scale, words, halves)
    for at in range(n_rows):
        halves[at] = halves[at] // 2 if at < len(classes) else FAR
    # Rounding changes a distance by up to the root of the width, both a row's and the k-th's.
    margin = 2 * np.sqrt(len(columns)) + 0.01

    for first in range(start, stop, LANES):
        to_grid(queries, columns, first, -scale, tile, squares)
        sweep(words, halves, folds, tile, query_folds[first : first + LANES], rough, least)
        # With blocks to spare, the k-th nearest block is little farther than the k-th nearest row.
        bisect(least if len(least) >= 2 * k * LANES else rough, k, int(np.log2(k)) + 1, floors, bounds)
        _widen(bounds, squares, margin)
        n_found, longest_list = _shortlist(rough, least, bounds, found, lanes, values, listed), k
        for lane in range(LANES):
            longest_list = max(longest_list, listed[lane])
        for lane in range(LANES):
            for at in range(listed[lane], longest_list):
                values[at * LANES + lane] = FAR
            listed[lane], places[lane] = 0, k
        bisect(values[: longest_list * LANES], k, _FINE_STEPS, floors, bounds)
        _widen(floors, squares, -margin)
        _widen(bounds, squares, margin)

        # From here, `values` lists each lane's rows in doubt.
        tally = votes[first : first + LANES]
        for at in range(n_found):
            row, lane = np.uintp(found[at]), lowest_lane(lanes[at])
            distance = rough[row * np.uintp(LANES) + np.uintp(lane)]
            inside = distance < floors[lane]
            tally[lane, np.uintp(classes[row])] += weights[row] * inside
            places[lane] -= inside
            values[np.uintp(lane * (n_rows + 1) + listed[lane])] = row
            listed[lane] += (distance <= bounds[lane]) - inside
        for lane in range(min(LANES, stop - first)):
            doubt = values[lane * (n_rows + 1) : lane * (n_rows + 1) + listed[lane]]
            _settle(
                rows,
                queries[:, first + lane],
                columns,
                doubt,
                places[lane],
                classes,
                weights,
                spare,
                tally[lane],
            )
