"""The compiled inner loop: run a program down the rows, and score its values."""

from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.optimizers.genetic_programming.program import (
    ADD,
    FIRST_CONSTANT,
    FIRST_VARIABLE,
    LEAST_DIVISOR,
    MULTIPLY,
    PER_UNIT,
    SUBTRACT,
    ZERO,
    Program,
)

# Rows are run a tile at a time, so that intermediate values stay in the processor's first cache.
_TILE = 512
# Tiles are padded to whole vector loops, and start on a cache line.
_LANES = 16
_CACHE_LINE = 64


class Table(NamedTuple):
    """The rows in tiles: `cells` holds [tile, column, row of the tile], then room for intermediate values."""

    cells: Floats
    stack: NDArray[np.int64]
    n_columns: int
    n_tiles: int
    width: int
    compares: bool


class Target(NamedTuple):
    """A `Goal`, padded to the table's tiles. `curvature` is empty where mistakes are counted."""

    signed_weights: Floats
    curvature: Floats
    total_weight: float
    penalty: float


def tiled(X: Floats, max_size: int, compares: bool = False) -> Table:
    n_rows, n_columns = X.shape
    n_tiles = -(-n_rows // _TILE)
    width = -(-n_rows // (n_tiles * _LANES)) * _LANES
    size = n_tiles * n_columns * width
    cells = np.zeros(size + (max_size + 1) * width + _CACHE_LINE)
    cells = cells[-cells.ctypes.data % _CACHE_LINE // cells.itemsize :]
    for at, tile in enumerate(cells[:size].reshape(n_tiles, n_columns, width)):
        rows = X[at * width : (at + 1) * width]
        tile[:, : len(rows)] = rows.T
    return Table(cells, np.zeros(max_size, np.int64), n_columns, n_tiles, width, compares)


def padded(table: Table, values: Floats) -> Floats:
    return np.pad(values, (0, table.n_tiles * table.width - len(values)))


@njit(nogil=True, cache=True, error_model="numpy")
def fitness(program: Program, size: int, table: Table, target: Target) -> float:
    """A program's fitness: ok / (ok + false alarms + penalty x missed), in row weights.

    Against residuals, it is the score statistic over the total weight: about the share that it explains.
    """
    if len(target.curvature):
        return _score_statistic(program, size, table, target) / target.total_weight
    false_alarms = missed = 0.0
    for tile in range(table.n_tiles):
        values = _run(program, size, table, tile)
        alarms, misses = _mistakes(table.cells, values, target, tile * table.width, table.width)
        false_alarms += alarms
        missed += misses
    ok = target.total_weight - false_alarms - missed
    return ok / (ok + false_alarms + target.penalty * missed)


@njit(nogil=True, cache=True, error_model="numpy")
def _run(program: Program, size: int, table: Table, tile: int) -> int:
    """Where in `cells` the program's values start. Unsigned indices let the loops be vectorised."""
    cells, stack, width = table.cells, table.stack, table.width
    scratch = table.n_tiles * table.n_columns * width
    depth = 0
    for node in range(size):
        gene = program[node]
        if gene >= FIRST_VARIABLE:
            stack[depth] = (tile * table.n_columns + gene - FIRST_VARIABLE) * width
        elif gene >= FIRST_CONSTANT:
            stack[depth] = out = scratch + 2 * depth * width
            value = (gene - ZERO) / PER_UNIT
            for row in range(width):
                cells[uint64(out + row)] = value
        else:
            depth -= 2
            left, right, out = stack[depth], stack[depth + 1], scratch + 2 * depth * width
            # Each depth has two slots, since a loop that writes over its input is not vectorised.
            if out == left:
                out += width
            stack[depth] = out
            if gene == ADD:
                for row in range(width):
                    cells[uint64(out + row)] = cells[uint64(left + row)] + cells[uint64(right + row)]
            elif gene == SUBTRACT:
                for row in range(width):
                    cells[uint64(out + row)] = cells[uint64(left + row)] - cells[uint64(right + row)]
            elif gene == MULTIPLY:
                for row in range(width):
                    cells[uint64(out + row)] = cells[uint64(left + row)] * cells[uint64(right + row)]
            elif table.compares:
                for row in range(width):
                    cells[uint64(out + row)] = cells[uint64(left + row)] > cells[uint64(right + row)]
            else:
                for row in range(width):
                    bottom = cells[uint64(right + row)]
                    ratio = cells[uint64(left + row)] / bottom
                    cells[uint64(out + row)] = ratio if abs(bottom) > LEAST_DIVISOR else 1.0
        depth += 1
    return stack[0]


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc"})
def _mistakes(cells: Floats, values: int, target: Target, first_row: int, width: int) -> tuple[float, float]:
    """The weights of the false alarms and of the misses."""
    false_alarms = missed = 0.0
    weights = target.signed_weights
    for row in range(width):
        value, weight = cells[uint64(values + row)], weights[uint64(first_row + row)]
        flagged = 1.0 if value > 0 else 0.0
        false_alarms += (-weight if weight < 0 else 0.0) * flagged * flagged
        missed += (weight if weight > 0 else 0.0) * (1 - flagged) * (1 - flagged)
    return false_alarms, missed


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc"})
def _score_statistic(program: Program, size: int, table: Table, target: Target) -> float:
    """Rao's statistic for adding the centred values to a logistic model.

    Its variance is the larger of the model's and the sandwich, so that a few odd rows cannot make it large.
    """
    pull = r1 = h0 = h1 = h2 = s0 = s1 = s2 = 0.0
    cells, residuals, curvature = table.cells, target.signed_weights, target.curvature
    for tile in range(table.n_tiles):
        values, first = _run(program, size, table, tile), tile * table.width
        for row in range(table.width):
            value, r, h = (
                cells[uint64(values + row)],
                residuals[uint64(first + row)],
                curvature[uint64(first + row)],
            )
            pull, r1 = pull + r * value, r1 + r
            h0, h1, h2 = h0 + h, h1 + h * value, h2 + h * value * value
            s0, s1, s2 = s0 + r * r, s1 + r * r * value, s2 + r * r * value * value
    mean = h1 / h0
    variance = max(h2 - mean * h1, s2 - 2 * mean * s1 + mean * mean * s0)
    # Rounded so that the order of a sum, which may differ by CPU, never decides between equals.
    return round((pull - mean * r1) ** 2 / variance, 6) if variance > 1e-9 * h2 else 0.0
