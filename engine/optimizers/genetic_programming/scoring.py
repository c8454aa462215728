"""The compiled inner loop: run a program down the rows, and count its mistakes."""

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

# Under soft counting, a value this far on the right side of 0 is three quarters sure.
SOFTNESS = 4.0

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


class Target(NamedTuple):
    """Row weights, negated for rows that should not be above 0, and what a missed positive row costs."""

    signed_weights: Floats
    total_weight: float
    penalty: float
    soft: bool


def tiled(X: Floats, max_size: int) -> Table:
    n_rows, n_columns = X.shape
    n_tiles = -(-n_rows // _TILE)
    width = -(-n_rows // (n_tiles * _LANES)) * _LANES
    size = n_tiles * n_columns * width
    cells = np.zeros(size + (max_size + 1) * width + _CACHE_LINE)
    cells = cells[-cells.ctypes.data % _CACHE_LINE // cells.itemsize :]
    for at, tile in enumerate(cells[:size].reshape(n_tiles, n_columns, width)):
        rows = X[at * width : (at + 1) * width]
        tile[:, : len(rows)] = rows.T
    return Table(cells, np.zeros(max_size, np.int64), n_columns, n_tiles, width)


def padded_target(table: Table, signed_weights: Floats, penalty: float, soft: bool) -> Target:
    padded = np.pad(signed_weights, (0, table.n_tiles * table.width - len(signed_weights)))
    return Target(padded, float(np.abs(padded).sum()), float(penalty), bool(soft))


@njit(nogil=True, cache=True, error_model="numpy")
def fitness(program: Program, size: int, table: Table, target: Target) -> float:
    """A program's fitness: ok / (ok + false alarms + penalty x missed), in row weights."""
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
            else:
                for row in range(width):
                    bottom = cells[uint64(right + row)]
                    ratio = cells[uint64(left + row)] / bottom
                    cells[uint64(out + row)] = ratio if abs(bottom) > LEAST_DIVISOR else 1.0
        depth += 1
    return stack[0]


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc"})
def _mistakes(cells: Floats, values: int, target: Target, first_row: int, width: int) -> tuple[float, float]:
    """False alarms and misses. A soft count is the Brier score of the value squashed into 0 to 1."""
    false_alarms = missed = 0.0
    weights, soft = target.signed_weights, target.soft
    for row in range(width):
        value, weight = cells[uint64(values + row)], weights[uint64(first_row + row)]
        flagged = 1.0 if value > 0 else 0.0
        if soft and abs(value) < np.inf:
            flagged = 0.5 + 0.5 * (value / (SOFTNESS + abs(value)))
        false_alarms += (-weight if weight < 0 else 0.0) * flagged * flagged
        missed += (weight if weight > 0 else 0.0) * (1 - flagged) * (1 - flagged)
    return false_alarms, missed
