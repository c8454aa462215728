"""A genetic algorithm over the unit cube, whose genes serve as parameters or as random keys."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.optimizers.progress import Step, record

PointCost = Callable[[Floats], Floats]
"""The cost of each row of a [candidate, dimension] array."""

# With two genes, one mutation a child would discard half of what its parents knew.
_HIGHEST_DEFAULT_MUTATION = 0.2


@dataclass(frozen=True)
class BestPoint:
    """The result of a search over the unit cube. `positions` is by [iteration, candidate, dimension]."""

    point: Floats
    cost: float
    history: list[Step]
    positions: Floats


def spread(points: Floats) -> float:
    """The candidates' diversity: 0 when they coincide, and 1 when as scattered as uniform draws."""
    return min(1.0, float(points.std(axis=0).mean() * np.sqrt(12)))


@dataclass(frozen=True)
class GeneticAlgorithm:
    """A genetic algorithm: tournaments, uniform crossover, mutation by redrawing a gene, and elitism.

    A crossed gene is blurred by `blend` times the gap between its parents, so the search refines as the
    population agrees. `mutation` is the chance for each gene; None is about one gene a child. The random
    first generation counts as one, and the elite are not scored again.
    """

    population_size: int
    n_generations: int
    crossover: float = 0.9
    mutation: float | None = None
    blend: float = 0.25
    tournament_size: int = 3
    n_elite: int = 1

    def minimise(self, cost: PointCost, n_dimensions: int, rng: np.random.Generator) -> BestPoint:
        if self.population_size < 1 or self.n_generations < 1:
            raise ValueError("The search needs at least one candidate and one generation.")
        n_elite = min(self.n_elite, self.population_size - 1)
        positions = np.empty((self.n_generations, self.population_size, n_dimensions))
        costs = np.empty(positions.shape[:2])
        history: list[Step] = []
        for generation, population in enumerate(positions):
            if generation == 0:
                population[:] = rng.random(population.shape)
                costs[0] = cost(population)
            else:
                order = costs[generation - 1].argsort(kind="stable")
                ranked = positions[generation - 1, order]
                children = self._breed(ranked, self.population_size - n_elite, rng)
                population[:] = np.r_[ranked[:n_elite], children]
                costs[generation] = np.r_[costs[generation - 1, order[:n_elite]], cost(children)]
            record(history, self.n_generations, costs[generation], spread(population))
        best = np.unravel_index(costs.argmin(), costs.shape)
        return BestPoint(positions[best].copy(), float(costs[best]), history, positions)

    def _breed(self, ranked: Floats, n_children: int, rng: np.random.Generator) -> Floats:
        # The population is sorted, so a tournament's winner is its lowest index.
        mothers, fathers = ranked[
            rng.integers(len(ranked), size=(self.tournament_size, 2, n_children)).min(0)
        ]
        shape = mothers.shape
        crossed = np.where(rng.random(shape) < 0.5, mothers, fathers)
        crossed += self.blend * (mothers - fathers) * rng.standard_normal(shape)
        children = np.where(rng.random((n_children, 1)) < self.crossover, crossed, mothers)
        rate = min(1 / shape[1], _HIGHEST_DEFAULT_MUTATION) if self.mutation is None else self.mutation
        children = np.where(rng.random(shape) < rate, rng.random(shape), children)
        # Reflected at the walls: clipping would tie random keys at 0 and 1.
        return np.abs((children + 1) % 2 - 1)
