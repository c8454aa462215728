"""The ant colony's comparators: a genetic algorithm, and random subsets, on the same score and budget."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Mask
from engine.models.neighbours.problem import SelectionProblem
from engine.models.neighbours.selector import NeighbourSelector
from engine.models.training import Seed, generator
from engine.optimizers.genetic_algorithm import GeneticAlgorithm
from engine.optimizers.subsets import BestSubset


@dataclass(eq=False, repr=False)
class GeneticSelector(NeighbourSelector):
    """Variable selection by a genetic algorithm, scored by k nearest neighbours.

    A genome is a random key for each variable and a gene for the size, so every one is a valid subset.

    Parameters
    ----------
    n_features
        How many variables to choose. `NeighbourSelector` describes the keyword-only parameters.
    population_size
        Subsets in each generation. None is one for each variable.
    n_generations
        The number of generations.
    random_state
        Seeds every random choice.

    Attributes
    ----------
    support_
        Whether each variable was chosen.
    cost_
        The chosen subset's cost.
    history_
        One `Step` for each iteration of the search.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> GeneticSelector(1, 8, 3, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [2]
    """

    n_features: int = 20
    population_size: int | None = None
    n_generations: int = 50
    random_state: Seed = None

    def _algorithm(self, population_size: int) -> GeneticAlgorithm:
        return GeneticAlgorithm(population_size, self.n_generations)

    def _population(self) -> int:
        return self.population_size or max(2, self.n_features_in_)

    def _search(self, problem: SelectionProblem) -> BestSubset:
        sizes = np.array(problem.sizes)

        def decoded(genomes: Floats) -> Mask:
            size = sizes[np.minimum((genomes[:, -1:] * len(sizes)).astype(int), len(sizes) - 1)]
            return genomes[:, :-1].argsort(axis=1).argsort(axis=1) < size

        algorithm = self._algorithm(self._population())
        rng = generator(self.random_state)
        best = algorithm.minimise(lambda genomes: problem.costs(decoded(genomes)), len(problem.free) + 1, rng)
        return BestSubset(decoded(best.point[None])[0], best.cost, best.history)


class RandomSelector(GeneticSelector):
    """Variable selection by the best of many random subsets. A search that does no better has learnt nothing.

    Parameters
    ----------
    n_features
        How many variables to choose. `NeighbourSelector` describes the keyword-only parameters.
    population_size
        Subsets in each generation. None is one for each variable.
    n_generations
        The number of generations.
    random_state
        Seeds every random choice.

    Attributes
    ----------
    support_
        Whether each variable was chosen.
    cost_
        The chosen subset's cost.
    history_
        One `Step` for each iteration of the search.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> RandomSelector(1, 8, 3, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [2]
    """

    def _algorithm(self, population_size: int) -> GeneticAlgorithm:
        return GeneticAlgorithm(population_size, self.n_generations, mutation=1.0, n_elite=0)
