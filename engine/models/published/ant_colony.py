"""Ant colony feature selection, scored by k nearest neighbours."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from engine.models.neighbours.problem import SelectionProblem
from engine.models.neighbours.selector import NeighbourSelector
from engine.models.training import Seed, Training, generator
from engine.optimizers.ant_colony import AntColony
from engine.optimizers.subsets import BestSubset

PUBLISHED: dict[str, Any] = {
    "n_neighbors": 5,
    "cost": "error",
    "scaling": "min-max",
    "relevance": False,
    "exploration": 0.0,
    "variable_size": False,
}
"""The settings under which `AntColonySelector` searches as the paper does."""


@dataclass(eq=False, repr=False)
class AntColonySelector(NeighbourSelector):
    """Al-Ebbini (2023), doi:10.32604/iasc.2023.030100. `n_ants=None` is one ant for each variable.

    The defaults depart from the paper, whose settings are in `PUBLISHED`: the cost is a correlation and
    not the error rate, k grows with the cohort, scaling is robust, the heuristic favours variables
    related to the outcome (`relevance`), and pheromone has a floor (`exploration`).

    After fitting it also has `pheromone_`. `NeighbourSelector` describes the other parameters.
    """

    n_features: int = 20
    n_ants: int | None = None
    n_iterations: int = 50
    random_state: Seed = None
    _: KW_ONLY
    relevance: bool = True
    exploration: float = 0.2
    alpha: float = 1.0
    beta: float = 3.0
    evaporation: float = 0.5
    initial_pheromone: float = 0.2

    def _fit(self, training: Training) -> None:
        # Set here, since forced variables may leave nothing to search.
        self.pheromone_ = np.zeros((self.n_features_in_,) * 2)
        super()._fit(training)

    def _search(self, problem: SelectionProblem) -> BestSubset:
        between, with_outcome = problem.correlations()
        heuristic = 1 - between
        if self.relevance:
            # The floor, at the level of chance, keeps variables that matter only jointly within reach.
            heuristic *= np.sqrt(with_outcome**2 + 2 / len(problem.training))
        colony = AntColony(
            self.n_features_in_ if self.n_ants is None else self.n_ants,
            self.n_iterations,
            self.alpha,
            self.beta,
            self.evaporation,
            self.initial_pheromone,
            self.exploration,
        ).minimise(problem.costs, heuristic, problem.sizes, generator(self.random_state))
        self.pheromone_[np.ix_(problem.free, problem.free)] = colony.pheromone
        return colony
