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
    """Chooses `n_features` variables, or with `variable_size` at most that many.

    A category is one variable however many levels it has, and `forced` variables are in every subset.
    After fitting: `support_`, `cost_` and `history_`.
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
