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
    """Variable selection by an ant colony, scored by k nearest neighbours.

    Al-Ebbini (2023), doi:10.32604/iasc.2023.030100. The defaults depart from the paper, whose settings are
    in `PUBLISHED`: the cost is a correlation and not the error rate, k grows with the cohort, scaling is
    robust, and `relevance` and `exploration` are on.

    Parameters
    ----------
    n_features
        How many variables to choose. `NeighbourSelector` describes the keyword-only parameters.
    n_ants
        Ants in each iteration. None is one for each variable.
    n_iterations
        The number of iterations.
    random_state
        Seeds every random choice.
    relevance
        Whether the heuristic favours variables related to the outcome: in a line, through a bend,
        or together with the variable that the ant is at.
    exploration, alpha, beta, evaporation, initial_pheromone
        As for `AntColony`.

    Attributes
    ----------
    support_
        Whether each variable was chosen.
    cost_
        The chosen subset's cost.
    history_
        One `Step` for each iteration of the search.
    pheromone_
        The final pheromone by [variable, variable].

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> AntColonySelector(1, 8, 3, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [2]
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

    def _population(self) -> int:
        return self.n_features_in_ if self.n_ants is None else self.n_ants

    def _search(self, problem: SelectionProblem) -> BestSubset:
        heuristic = 1 - problem.correlations()
        if self.relevance:
            # The floor, at the level of chance, keeps variables that the screen misses within reach.
            heuristic *= np.sqrt(problem.relevance.total + problem.relevance.pair + 2 / len(problem.training))
        colony = AntColony(
            self._population(),
            self.n_iterations,
            self.alpha,
            self.beta,
            self.evaporation,
            self.initial_pheromone,
            self.exploration,
        ).minimise(problem.costs, heuristic, problem.sizes, generator(self.random_state))
        self.pheromone_[np.ix_(problem.free, problem.free)] = colony.pheromone
        return colony
