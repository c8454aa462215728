"""What every selector scored by k nearest neighbours shares. Only their searches differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.models.base import Selector
from engine.models.encoding import Scaling
from engine.models.neighbours.problem import SelectionProblem
from engine.models.neighbours.score import Cost
from engine.models.training import Training
from engine.optimizers.progress import Step
from engine.optimizers.subsets import BestSubset


@dataclass(eq=False, repr=False, kw_only=True)
class NeighbourSelector(Selector):
    """Base class of the selectors whose subsets are scored by k nearest neighbours.

    A category is one variable however many levels it has.

    Parameters
    ----------
    n_features
        How many variables to choose.
    variable_size, size_penalty
        Whether fewer may be chosen, and then what keeping all the variables would add to the cost.
    n_neighbors
        k. None grows with the cohort.
    cost
        "correlation" or "error", as `NeighbourScore` defines them.
    scaling
        As for `Encoder`.
    categorical
        Positions of the columns that hold category codes.
    forced
        Positions of the variables that are always kept.
    n_jobs
        The number of threads, as in joblib.

    Attributes
    ----------
    support_
        Whether each variable was chosen.
    cost_
        The chosen subset's cost.
    history_
        One `Step` for each iteration of the search.
    """

    n_features: int = 20
    variable_size: bool = False
    size_penalty: float = 0.02
    n_neighbors: int | None = None
    cost: Cost = "correlation"
    scaling: Scaling = "robust"
    categorical: Sequence[int] = ()
    forced: Sequence[int] = ()
    n_jobs: int | None = -1

    def problem(self, training: Training) -> SelectionProblem:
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
        problem = self.problem(training)
        self.history_: list[Step] = []
        mask = np.zeros(len(problem.free), bool)
        if problem.sizes[-1]:
            best = self._search(problem)
            mask, self.history_ = best.mask, best.history
        self.support_, self.cost_ = problem.support(mask), float(problem.costs(mask[None])[0])

    def _search(self, problem: SelectionProblem) -> BestSubset:
        raise NotImplementedError
