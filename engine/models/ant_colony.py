"""Ant colony feature selection, scored by k nearest neighbours."""

from collections.abc import Sequence

import numpy as np

from engine.models.base import Selector
from engine.models.encoding import Scaling
from engine.models.neighbours.problem import SelectionProblem
from engine.models.neighbours.score import Cost
from engine.models.training import Seed, Training, generator
from engine.optimizers.ant_colony import AntColony
from engine.optimizers.progress import Step

PUBLISHED = {"n_neighbors": 5, "cost": "error", "scaling": "min-max", "relevance": False, "exploration": 0.0}
"""The settings under which `AntColonySelector` searches as the paper does."""


class AntColonySelector(Selector):
    """Al-Ebbini (2023), doi:10.32604/iasc.2023.030100.

    Chooses `n_features` variables, or with `variable_size` at most that many. `n_ants=None` is one ant
    for each variable. A category is one variable however many levels it has, and `forced` variables are
    in every subset.

    The defaults depart from the paper, whose settings are in `PUBLISHED`: the cost is a correlation and
    not the error rate, k grows with the cohort, scaling is robust, the heuristic favours variables
    related to the outcome (`relevance`), and pheromone has a floor (`exploration`).

    After fitting: `support_`, `cost_`, `history_` and `pheromone_`.
    """

    def __init__(
        self,
        n_features: int = 20,
        n_ants: int | None = None,
        n_iterations: int = 50,
        random_state: Seed = None,
        *,
        variable_size: bool = False,
        size_penalty: float = 0.02,
        n_neighbors: int | None = None,
        cost: Cost = "correlation",
        scaling: Scaling = "robust",
        relevance: bool = True,
        exploration: float = 0.2,
        alpha: float = 1.0,
        beta: float = 3.0,
        evaporation: float = 0.5,
        initial_pheromone: float = 0.2,
        categorical: Sequence[int] = (),
        forced: Sequence[int] = (),
        n_jobs: int | None = -1,
    ) -> None:
        self.n_features = n_features
        self.n_ants = n_ants
        self.n_iterations = n_iterations
        self.random_state = random_state
        self.variable_size = variable_size
        self.size_penalty = size_penalty
        self.n_neighbors = n_neighbors
        self.cost = cost
        self.scaling = scaling
        self.relevance = relevance
        self.exploration = exploration
        self.alpha = alpha
        self.beta = beta
        self.evaporation = evaporation
        self.initial_pheromone = initial_pheromone
        self.categorical = categorical
        self.forced = forced
        self.n_jobs = n_jobs

    def problem(self, training: Training) -> SelectionProblem:
        """What the colony searches; other searches take the same problem, to compare like with like."""
        return SelectionProblem(
            training,
            n_features=self.n_features,
            variable_size=self.variable_size,
            size_penalty=self.size_penalty,
            n_neighbors=self.n_neighbors,
            cost=self.cost,
            scaling=self.scaling,
            categorical=self.categorical,
            forced=self.forced,
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )

    def _fit(self, training: Training) -> None:
        n_ants = self.n_features_in_ if self.n_ants is None else self.n_ants
        if n_ants < 1 or self.n_iterations < 1:
            raise ValueError("The search needs at least one ant and one iteration.")
        problem = self.problem(training)
        self.history_: list[Step] = []
        mask = np.zeros(len(problem.free), bool)
        if problem.sizes[-1]:
            mask = self._search(problem, n_ants)
        self.support_, self.cost_ = problem.support(mask), float(problem.costs(mask[None])[0])

    def _search(self, problem: SelectionProblem, n_ants: int) -> np.ndarray:
        between, with_outcome = problem.correlations()
        heuristic = 1 - between
        if self.relevance:
            # The floor, at the level of chance, keeps variables that matter only jointly within reach.
            heuristic *= np.sqrt(with_outcome**2 + 2 / len(problem.training))
        colony = AntColony(
            n_ants,
            self.n_iterations,
            self.alpha,
            self.beta,
            self.evaporation,
            self.initial_pheromone,
            self.exploration,
        ).minimise(problem.costs, heuristic, problem.sizes, generator(self.random_state))
        self.history_ = colony.history
        self.pheromone_ = np.zeros((self.n_features_in_,) * 2)
        self.pheromone_[np.ix_(problem.free, problem.free)] = colony.pheromone
        return colony.mask
