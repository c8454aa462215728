"""The ant colony's comparators: a genetic algorithm, and random subsets, on the same score and budget."""

from dataclasses import dataclass

import numpy as np

from engine.models.neighbours.problem import SelectionProblem
from engine.models.neighbours.selector import NeighbourSelector
from engine.models.training import Floats, Seed, generator
from engine.optimizers.genetic_algorithm import GeneticAlgorithm
from engine.optimizers.subsets import BestSubset, Masks


@dataclass(eq=False, repr=False)
class GeneticSelector(NeighbourSelector):
    """A genome is a random key for each variable and a gene for the size, so every one is a valid subset."""

    n_features: int = 20
    population_size: int | None = None
    n_generations: int = 50
    random_state: Seed = None

    def _algorithm(self, population_size: int) -> GeneticAlgorithm:
        return GeneticAlgorithm(population_size, self.n_generations)

    def _search(self, problem: SelectionProblem) -> BestSubset:
        sizes = np.array(problem.sizes)

        def decoded(genomes: Floats) -> Masks:
            size = sizes[np.minimum((genomes[:, -1:] * len(sizes)).astype(int), len(sizes) - 1)]
            return genomes[:, :-1].argsort(axis=1).argsort(axis=1) < size

        algorithm = self._algorithm(self.population_size or max(2, self.n_features_in_))
        rng = generator(self.random_state)
        best = algorithm.minimise(lambda genomes: problem.costs(decoded(genomes)), len(problem.free) + 1, rng)
        return BestSubset(decoded(best.point[None])[0], best.cost, best.history)


class RandomSelector(GeneticSelector):
    """The best of as many random subsets. A search that does no better has learnt nothing."""

    def _algorithm(self, population_size: int) -> GeneticAlgorithm:
        return GeneticAlgorithm(population_size, self.n_generations, mutation=1.0, n_elite=0)
