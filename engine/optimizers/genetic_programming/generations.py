"""The compiled loop over generations."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.optimizers.genetic_programming.breeding import below, cross, grow, mutate, reads_a_variable
from engine.optimizers.genetic_programming.program import Program
from engine.optimizers.genetic_programming.scoring import Table, Target, fitness

_MOST_FIRST_OPERATORS = 7


class Population(NamedTuple):
    """Two generations, by [generation % 2, program]. They swap places, so nothing is allocated."""

    genes: Program
    sizes: NDArray[np.int64]
    costs: Floats
    spare: Program


class Rules(NamedTuple):
    """How a generation is bred, and what a node costs."""

    crossover: float
    mutation: float
    tournament_size: int
    parsimony: float


@njit(nogil=True, cache=True)
def _tournament(costs: Floats, entrants: int, rng: np.random.Generator) -> int:
    winner = below(len(costs), rng)
    for _ in range(entrants - 1):
        rival = below(len(costs), rng)
        winner = rival if costs[rival] < costs[winner] else winner
    return winner


@njit(nogil=True, cache=True)
def advance(
    population: Population,
    start: int,
    stop: int,
    table: Table,
    target: Target,
    rules: Rules,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """Make generations `start` to `stop` - 1, and count the programs and nodes that were run.

    Generation 0 is random. Later, the best program is kept, and a child that is too large or reads no
    variable gives way to a copy of its parent.
    """
    genes, sizes, costs, spare = population
    n_programs, max_size = genes.shape[1:]
    programs_run = nodes_run = 0
    for generation in range(start, stop):
        new, old = generation % 2, 1 - generation % 2
        old_costs = costs[old]
        for slot in range(n_programs):
            child, size, parent = genes[new, slot], 0, 0
            if generation == 0:
                while not reads_a_variable(child, size):
                    n_operators = below(min(_MOST_FIRST_OPERATORS, (max_size - 1) // 2) + 1, rng)
                    size = grow(child, n_operators, table.n_columns, rng)
            elif slot == 0:
                for rival in range(n_programs):
                    parent = rival if old_costs[rival] < old_costs[parent] else parent
            else:
                parent, draw = _tournament(old_costs, rules.tournament_size, rng), rng.random()
                mother, mother_size = genes[old, parent], sizes[old, parent]
                if draw < rules.crossover:
                    mate = _tournament(old_costs, rules.tournament_size, rng)
                    size = cross(child, mother, mother_size, genes[old, mate], sizes[old, mate], rng)
                elif draw < rules.crossover + rules.mutation:
                    size = mutate(child, mother, mother_size, spare, table.n_columns, rng)

            if reads_a_variable(child, size):
                costs[new, slot] = 1 - fitness(child, size, table, target) + rules.parsimony * size
                programs_run, nodes_run = programs_run + 1, nodes_run + size
            else:
                size, costs[new, slot] = sizes[old, parent], old_costs[parent]
                for node in range(size):
                    child[node] = genes[old, parent, node]
            sizes[new, slot] = size
    return programs_run, nodes_run
