"""Growing regression trees on binned columns, for the forests and for boosting.

A clinical cohort needs tens of thousands of small trees in one run, and scikit-learn and XGBoost spend most of
that time around each tree and not in it. Here one call grows many.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from engine.arrays import Codes, Floats
from engine.models.simd import add_four
from engine.models.trees import NODE, Nodes, Singles

MOST_BINS = 256
_NO_GAIN = 1e-6

Places = NDArray[np.uint32]
# A node of the tree being grown: its span of rows, the bounds on its value, and its best split so far.
_PENDING = np.dtype(
    [(name, "i8") for name in ("start", "stop", "depth", "column", "code")]
    + [(name, "f8") for name in ("lowest", "highest", "score", "threshold", "middle")]
)


class Bins(NamedTuple):
    """`codes` is [row, column]. Each column has `counts` bins, whose values run from `low` to `high`.

    A column of two values may be sparse, and then has the code of its `rare` one; the others have -1. From its
    place in `starts`, each row lists in `entries` the sparse columns in which it has the rare value.
    """

    codes: NDArray[np.uint8]
    counts: Codes
    low: Singles
    high: Singles
    rare: Codes
    starts: Places
    entries: Places


class Rules(NamedTuple):
    """How a tree grows. Each tree draws `columns_a_tree`, and each node `columns_a_node` of those."""

    columns_a_tree: int
    columns_a_node: int
    max_depth: int
    least_rows: int = 1
    least_weight: float = 0.0
    # Added to a node's weight, which shrinks its value towards 0.
    ridge: float = 0.0
    # Whether each column is cut at random, and not where it is best.
    random_cuts: bool = False
    # Whether the first target's value must rise with every column.
    monotone: bool = False


class Trees(NamedTuple):
    """As `TreeClassifier` keeps them, with the weight of each node's rows."""

    nodes: Nodes
    values: Floats
    roots: Codes
    weights: Floats


class _Space(NamedTuple):
    """The kernel's scratch space, which NumPy makes since Numba is slow to compile allocations."""

    # What a row adds to a histogram: 1, its weight, and its weight times each target. They are added in fours.
    terms: Singles
    # [four, drawn column, bin, term]; all zero between uses.
    histograms: Singles
    # [column, term]: the sums over the rows that have a sparse column's rare value, and lastly over all.
    rare_sums: Singles
    # [column or place in the histograms, n]: the drawn columns that are not sparse.
    dense: Places
    # The tree's rows, in order of node, and then room to partition them.
    rows: Places
    # Shuffled so that the tree's columns come first, and the node's first among those.
    columns: Places
    # One column's bins that hold any of the node's rows, and the numerator of the gain from a cut after each.
    present: Places
    squares: Floats
    pending: NDArray[np.void]
    state: NDArray[np.uint64]


def binned(X: Singles, most: int = MOST_BINS, sparse: bool = False) -> Bins:
    """A bin for each of a column's values or, if there are more than `most`, for each quantile.

    `sparse` suits trees whose nodes each try many of the columns.
    """
    ordered = np.array(X.T, order="C")
    ordered.sort(axis=1)
    low, high = np.full((2, X.shape[1], most), np.inf, np.float32)
    codes, counts = np.empty(X.shape, np.uint8), np.empty(X.shape[1], np.intp)
    _fill_bins(np.ascontiguousarray(X), ordered, codes, counts, low, high)
    rare = np.where(sparse & (counts == 2), ordered[:, len(X) // 2] == low[:, 0], -1)
    places = np.flatnonzero(codes == rare.astype(np.int16)) if sparse else np.empty(0, np.intp)
    starts = places.searchsorted(np.arange(len(X) + 1) * X.shape[1])
    return Bins(
        codes, counts, low, high, rare, starts.astype(np.uint32), (places % X.shape[1]).astype(np.uint32)
    )


def grow(bins: Bins, weights: Singles, targets: Singles, rules: Rules, seed: int) -> Trees:
    """One weighted least-squares tree for each line of `weights`, where a row of weight 0 is left out.

    `targets` is [tree, row, target], and its first axis may be 1 to serve every tree.
    """
    (n_trees, n_rows), n_targets = weights.shape, targets.shape[2]
    room = 2 * min(
        n_trees + int(np.count_nonzero(weights > 0)) // rules.least_rows, n_trees * 2**rules.max_depth
    )
    trees = Trees(
        np.zeros(room, NODE), np.empty((room, n_targets)), np.empty(n_trees, np.intp), np.empty(room)
    )
    n_fours = (n_targets + 5) // 4
    space = _Space(
        terms=np.zeros((n_rows, 4 * n_fours), np.float32),
        # Longer than the bins, so that the columns' histograms do not compete for the same cache sets.
        histograms=np.zeros((n_fours, rules.columns_a_node, bins.low.shape[1] + 4, 4), np.float32),
        rare_sums=np.zeros((len(bins.counts) + 1, 4), np.float32),
        dense=np.empty((2, rules.columns_a_node), np.uint32),
        rows=np.empty(2 * n_rows, np.uint32),
        columns=np.arange(len(bins.counts), dtype=np.uint32),
        present=np.empty(MOST_BINS + 1, np.uint32),
        squares=np.empty(MOST_BINS),
        pending=np.empty(2 * n_rows + 1, _PENDING),
        state=np.array([seed], np.uint64),
    )
    size = _grow(bins, weights, targets, rules, space, trees)
    return Trees(trees.nodes[:size], trees.values[:size], trees.roots, trees.weights[:size])


@njit(nogil=True, cache=True)
def _fill_bins(
    X: Singles, ordered: Singles, codes: NDArray[np.uint8], counts: Codes, low: Singles, high: Singles
) -> None:
    (n_rows, n_columns), most = X.shape, low.shape[1]
    for column in range(n_columns):
        distinct = 1
        for row in range(1, n_rows):
            distinct += ordered[column, row] != ordered[column, row - 1]
        count, quantile = 0, -1
        for row in range(n_rows):
            value = ordered[column, row]
            if row == 0 or (
                value != ordered[column, row - 1] and (distinct <= most or row * most // n_rows > quantile)
            ):
                low[column, count], count, quantile = value, count + 1, row * most // n_rows
            high[column, count - 1] = value
        counts[column] = count
    for row in range(n_rows):
        for column in range(n_columns):
            code, span = 0, counts[column]
            while span > 1:
                code += span // 2 * (low[column, code + span // 2] <= X[row, column])
                span -= span // 2
            codes[row, column] = code


@njit(nogil=True, cache=True, error_model="numpy")
def _grow(bins: Bins, weights: Singles, targets: Singles, rules: Rules, space: _Space, trees: Trees) -> int:
    """Fill in the trees, a level at a time, and give how many nodes they have."""
    terms, rows, pending, size = space.terms, space.rows, space.pending, 0
    for tree in range(len(weights)):
        own, n_in = targets[tree % len(targets)], 0
        for row in range(len(terms)):
            rows[n_in], terms[row, 0], terms[row, 1] = row, 1, weights[tree, row]
            n_in += weights[tree, row] > 0
            for target in range(own.shape[1]):
                terms[row, 2 + target] = weights[tree, row] * own[row, target]
        _draw(space.columns, 0, rules.columns_a_tree, len(space.columns), space.state)
        _open(pending[0], 0, n_in, 0, -np.inf, np.inf)
        root = at = trees.roots[tree] = size
        size += 1
        while at < size:
            node, values = pending[at - root], trees.values[at]
            weight, mixed = _average(node, rows, terms, own, rules.ridge, values)
            trees.weights[at] = weight
            # Columns that are all constant here are followed by more, one at a time.
            first, last = 0, rules.columns_a_node
            searching = (
                mixed and node.depth < rules.max_depth and node.stop - node.start >= 2 * rules.least_rows
            )
            while searching and last <= rules.columns_a_tree:
                _draw(space.columns, first, last, rules.columns_a_tree, space.state)
                drawn = space.columns[first:last]
                _fill_histograms(bins, rows[node.start : node.stop], drawn, space)
                searching = not _try_cuts(node, drawn, weight, values, bins, rules, space)
                first, last = last, last + 1
            if node.column >= 0:
                made, split = trees.nodes[at], _partition(node, rows, bins.codes)
                made.column, made.threshold, made.left, made.right = (
                    node.column,
                    node.threshold,
                    size,
                    size + 1,
                )
                _open(pending[size - root], node.start, split, node.depth + 1, node.lowest, node.middle)
                _open(pending[size - root + 1], split, node.stop, node.depth + 1, node.middle, node.highest)
                size += 2
            at += 1
    return size


# Compiled only as part of the kernel, which takes less time than `njit` would.
_part = register_jitable(error_model="numpy")


@_part
def _uniform(state: NDArray[np.uint64]) -> float:
    """The next number of Knuth's 64-bit linear congruential generator, from 0 up to 1."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0] >> np.uint64(32)) / 2.0**32


@_part
def _draw(columns: Places, first: int, last: int, among: int, state: NDArray[np.uint64]) -> None:
    """Fill columns[first:last] at random from columns[first:among]."""
    for at in range(first, last):
        swap = at + int(_uniform(state) * (among - at))
        columns[at], columns[swap] = columns[swap], columns[at]


@_part
def _open(node: Any, start: int, stop: int, depth: int, lowest: float, highest: float) -> None:
    node.start, node.stop, node.depth, node.column = start, stop, depth, -1
    node.lowest, node.highest = lowest, highest


@_part
def _average(
    node: Any, rows: Places, terms: Singles, targets: Singles, ridge: float, values: Floats
) -> tuple[float, bool]:
    """Set the node's values, and the score that a split must beat. Gives its weight, and whether its targets vary."""
    weight, mixed, node.score = 0.0, False, _NO_GAIN
    for target in range(len(values)):
        weight = total = 0.0
        for at in range(node.start, node.stop):
            weight += terms[rows[at], 1]
            total += terms[rows[at], 2 + target]
            mixed |= targets[rows[at], target] != targets[rows[node.start], target]
        values[target] = total / (weight + ridge)
        node.score += total * values[target]
    return weight, mixed


@_part
def _fill_histograms(bins: Bins, rows: Places, drawn: Places, space: _Space) -> None:
    codes, starts, entries, rare = bins.codes, bins.starts, bins.entries, bins.rare
    terms, histograms, sums, dense = space.terms, space.histograms, space.rare_sums, space.dense
    line, n_dense = 4 * histograms.shape[2], 0
    for slot in range(len(drawn)):
        dense[0, n_dense], dense[1, n_dense] = drawn[slot], slot * line
        n_dense += rare[drawn[slot]] < 0
    for four in range(len(histograms)):
        first = four * histograms.shape[1] * line
        for at in range(len(rows)):
            row = rows[at]
            own = row * terms.shape[1] + 4 * four
            for each in range(n_dense):
                add_four(histograms, first + dense[1, each] + 4 * codes[row, dense[0, each]], terms, own)
        if n_dense == len(drawn):
            continue
        for at in range(len(rows)):
            row = rows[at]
            own = row * terms.shape[1] + 4 * four
            add_four(sums, 4 * len(rare), terms, own)
            for entry in range(starts[row], starts[row + 1]):
                add_four(sums, 4 * entries[entry], terms, own)
        for slot in range(len(drawn)):
            column = drawn[slot]
            for term in range(4 * (rare[column] >= 0)):
                histograms[four, slot, rare[column], term] = sums[column, term]
                histograms[four, slot, 1 - rare[column], term] = sums[len(rare), term] - sums[column, term]
        for column in range(len(sums)):
            for term in range(4):
                sums[column, term] = 0


@_part
def _try_cuts(
    node: Any, drawn: Places, weight: float, values: Floats, bins: Bins, rules: Rules, space: _Space
) -> bool:
    """Note in the node any split that beats its score, and empty the histograms. Gives whether any column varies."""
    histograms, present, squares, low, high = (
        space.histograms,
        space.present,
        space.squares,
        bins.low,
        bins.high,
    )
    varies, best, n_rows = False, node.score, node.stop - node.start
    for slot in range(len(drawn)):
        column, n_present = drawn[slot], np.uint32(0)
        for code in range(bins.counts[column]):
            present[n_present] = code
            n_present = np.uint32(n_present + (histograms[0, slot, code, 0] > 0))
        varies |= bool(n_present > 1)
        # Cut c sends present[: c + 1] left.
        first_cut, n_cuts, point = 0, int(n_present) - 1, 0.0
        if rules.random_cuts and n_cuts:
            point = float(low[column, present[0]])
            point += _uniform(space.state) * (high[column, present[n_cuts]] - point)
            while first_cut < n_cuts - 1 and low[column, present[first_cut + 1]] <= point:
                first_cut += 1
            n_cuts = first_cut + 1
        for target in range(len(values)):
            four, term, total = (target + 2) // 4, (target + 2) % 4, values[target] * (weight + rules.ridge)
            left_rows = left_weight = left_total = 0.0
            for cut in range(n_cuts):
                left_rows += histograms[0, slot, present[cut], 0]
                left_weight += histograms[0, slot, present[cut], 1]
                left_total += histograms[four, slot, present[cut], term]
                left, right = left_weight + rules.ridge, weight - left_weight + rules.ridge
                right_total = total - left_total
                square = left_total * left_total * right + right_total * right_total * left
                square = squares[cut] = square + squares[cut] if target else square
                if cut < first_cut or target < len(values) - 1 or square <= best * left * right:
                    continue
                below, above = left_total / left, right_total / right
                if (
                    rules.least_rows <= left_rows <= n_rows - rules.least_rows
                    and rules.least_weight <= left_weight <= weight - rules.least_weight
                    and (not rules.monotone or node.lowest <= below <= above <= node.highest)
                ):
                    best, node.column, node.code = square / (left * right), column, present[cut]
                    under, over = high[column, present[cut]], low[column, present[cut + 1]]
                    threshold = np.float32(point if rules.random_cuts else under / 2 + over / 2)
                    # Between the two sides' rows, so that they go the same way when predicted.
                    node.threshold = threshold if under <= threshold < over else under
                    node.middle = (below + above) / 2
        for four in range(len(histograms)):
            for at in range(n_present):
                for term in range(4):
                    histograms[four, slot, present[at], term] = 0
    node.score = best
    return varies


@_part
def _partition(node: Any, rows: Places, codes: NDArray[np.uint8]) -> int:
    """Put the rows that go left first, each side keeping its order, and give where the others start."""
    split, spare, column, code = node.start, len(codes), node.column, node.code
    for at in range(node.start, node.stop):
        row = rows[split] = rows[spare] = rows[at]
        goes_right = codes[row, column] > code
        split, spare = split + 1 - goes_right, spare + goes_right
    for at in range(node.stop - split):
        rows[split + at] = rows[len(codes) + at]
    return split
