"""The search for formulas that are above 0 on some rows and not on the others."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.arrays import Floats
from engine.optimizers.genetic_programming.breeding import SPARE_GENES
from engine.optimizers.genetic_programming.generations import Population, Rules, advance
from engine.optimizers.genetic_programming.program import SYMBOLS, WITH_COMPARISON, Program
from engine.optimizers.genetic_programming.scoring import Table, Target, padded, tiled
from engine.optimizers.progress import Step, record

MOST_REPORTS = 200


@dataclass(frozen=True)
class Goal:
    """What a formula aims at: a value above 0 on rows of positive weight, and not on the others.

    A program costs 1 - fitness + parsimony x nodes; fitness is ok / (ok + false alarms + penalty x missed).
    With `curvature`, the signed weights are a logistic model's residuals, and the aim is to explain them:
    fitness is the score statistic of the formula as a further term, over the `patients`.
    """

    signed_weights: Floats
    penalty: float = 1.0
    parsimony: float = 0.0
    curvature: Floats | None = None
    patients: float = 1.0

    def target(self, table: Table) -> Target:
        weights = padded(table, self.signed_weights)
        if self.curvature is None:
            return Target(weights, np.empty(0), float(np.abs(weights).sum()), float(self.penalty))
        return Target(weights, padded(table, self.curvature), float(self.patients), 1.0)


@dataclass(frozen=True)
class Evolution:
    """Each goal's best program; `sizes` and `fitness` are the best program's, by [step of history, goal]."""

    programs: list[Program]
    history: list[Step]
    sizes: np.ndarray
    fitness: Floats
    programs_run: int
    nodes_run: int


@dataclass(frozen=True)
class GeneticProgramming:
    """Genetic programming: tournaments, subtree crossover, mutation and elitism. Other children are copies."""

    population_size: int
    n_generations: int
    crossover: float = 0.6
    mutation: float = 0.2
    tournament_size: int = 2
    max_size: int = 63
    symbols: str = SYMBOLS

    def minimise(self, X: Floats, goals: list[Goal], rng: np.random.Generator) -> Evolution:
        """Evolve one population for each goal, in step, so that one history of their mean cost tells all."""
        self._check()
        table = tiled(X, self.max_size, self.symbols == WITH_COMPARISON)
        runs = [
            (
                self._empty_population(),
                goal.target(table),
                Rules(float(self.crossover), float(self.mutation), self.tournament_size, goal.parsimony),
            )
            for goal in goals
        ]
        reports = np.linspace(self.n_generations, 1, min(self.n_generations, MOST_REPORTS))[::-1]
        history: list[Step] = []
        sizes, fitness = np.zeros((len(reports), len(goals)), int), np.zeros((len(reports), len(goals)))
        programs: list[Program] = []
        work = np.zeros(2, int)
        for step, (start, stop) in enumerate(pairwise([0, *reports.round().astype(int).tolist()])):
            programs, ranked, last = [], [], (stop - 1) % 2
            for goal, (population, target, rules) in enumerate(runs):
                work += advance(population, start, stop, table, target, rules, rng)
                costs = population.costs[last]
                best = costs.argmin()
                sizes[step, goal] = size = population.sizes[last, best]
                fitness[step, goal] = 1 - costs[best] + rules.parsimony * size
                programs.append(population.genes[last, best, :size].copy())
                ranked.append(np.sort(costs))
            # Programs of equal cost are nearly always the same formula.
            distinct = np.count_nonzero(np.diff(ranked)) / (len(goals) * (self.population_size - 1))
            record(history, self.n_generations, np.mean(ranked, axis=0), distinct, stop)
        return Evolution(programs, history, sizes, fitness, *work.tolist())

    def _empty_population(self) -> Population:
        shape = (2, self.population_size)
        genes, spare = np.zeros((*shape, self.max_size), np.int32), np.zeros(SPARE_GENES, np.int32)
        return Population(genes, np.zeros(shape, np.int64), np.zeros(shape), spare)

    def _check(self) -> None:
        if self.population_size < 2 or min(self.n_generations, self.tournament_size, self.max_size) < 1:
            raise ValueError("The search needs two programs, and one generation, entrant and node, at least.")
        if min(self.crossover, self.mutation) < 0 or self.crossover + self.mutation > 1:
            raise ValueError("crossover and mutation are shares of the children, and add up to 1 at most.")
