"""Compiled crossover and mutation. Each writes a child's genes and returns its size."""

import numpy as np
from numba import njit

from engine.optimizers.genetic_programming.program import (
    ADD,
    FIRST_CONSTANT,
    FIRST_VARIABLE,
    MULTIPLY,
    PER_UNIT,
    ZERO,
    Program,
)

_CONSTANT_SHARE = 0.25
_NUDGE = PER_UNIT // 2
_MOST_NEW_OPERATORS = 3
SPARE_GENES = 2 * _MOST_NEW_OPERATORS + 1
"""The room that `mutate` needs for a new branch."""


@njit(nogil=True, cache=True)
def below(limit: int, rng: np.random.Generator) -> int:
    # Generator.integers takes seconds to compile.
    return int(rng.random() * limit)


@njit(nogil=True, cache=True)
def _constant(rng: np.random.Generator) -> int:
    return ZERO - 2 * PER_UNIT + below(4 * PER_UNIT + 1, rng)


@njit(nogil=True, cache=True)
def grow(genes: Program, n_operators: int, n_columns: int, rng: np.random.Generator) -> int:
    """A random formula with this many operators."""
    size, leaves, depth = 2 * n_operators + 1, n_operators + 1, 0
    for node in range(size):
        if depth < 2 or (leaves and rng.random() < 0.5):
            constant = rng.random() < _CONSTANT_SHARE
            genes[node] = _constant(rng) if constant else FIRST_VARIABLE + below(n_columns, rng)
            leaves, depth = leaves - 1, depth + 1
        else:
            genes[node] = below(FIRST_CONSTANT, rng)
            depth -= 1
    return size


@njit(nogil=True, cache=True)
def _branch(genes: Program, size: int, rng: np.random.Generator) -> tuple[int, int]:
    """The start and stop of a random subtree."""
    start = stop = 1 + below(size, rng)
    wanted = 1
    while wanted:
        start -= 1
        wanted += 1 if genes[start] < FIRST_CONSTANT else -1
    return start, stop


@njit(nogil=True, cache=True)
def _splice(
    child: Program, parent: Program, size: int, cut: tuple[int, int], donor: Program, graft: tuple[int, int]
) -> int:
    """The parent with `cut` replaced by the donor's `graft`. Size 0 means that it would not fit."""
    length = graft[1] - graft[0]
    growth = length - (cut[1] - cut[0])
    if size + growth > len(child):
        return 0
    for node in range(cut[0]):
        child[node] = parent[node]
    for node in range(length):
        child[cut[0] + node] = donor[graft[0] + node]
    for node in range(cut[1], size):
        child[node + growth] = parent[node]
    return size + growth


@njit(nogil=True, cache=True)
def cross(
    child: Program, mother: Program, size: int, father: Program, father_size: int, rng: np.random.Generator
) -> int:
    return _splice(child, mother, size, _branch(mother, size, rng), father, _branch(father, father_size, rng))


@njit(nogil=True, cache=True)
def mutate(
    child: Program, parent: Program, size: int, spare: Program, n_columns: int, rng: np.random.Generator
) -> int:
    """With equal odds: regrow a branch, change one gene, or add a weighted variable to a branch."""
    start, stop = _branch(parent, size, rng)
    kind = rng.random()
    if kind < 1 / 3:
        length = grow(spare, below(_MOST_NEW_OPERATORS + 1, rng), n_columns, rng)
    elif kind < 2 / 3:
        start, length, gene = stop - 1, 1, parent[stop - 1]
        if gene >= FIRST_VARIABLE:
            spare[0] = FIRST_VARIABLE + below(n_columns, rng)
        elif gene >= FIRST_CONSTANT:
            nudged = gene - _NUDGE + below(2 * _NUDGE + 1, rng)
            spare[0] = nudged if FIRST_CONSTANT <= nudged < FIRST_VARIABLE else gene
        else:
            spare[0] = below(FIRST_CONSTANT, rng)
    else:
        start, length = stop, 4
        spare[0], spare[1] = _constant(rng), FIRST_VARIABLE + below(n_columns, rng)
        spare[2], spare[3] = MULTIPLY, ADD
    return _splice(child, parent, size, (start, stop), spare, (0, length))


@njit(nogil=True, cache=True)
def reads_a_variable(genes: Program, size: int) -> bool:
    node = 0
    while node < size and genes[node] < FIRST_VARIABLE:
        node += 1
    return node < size
