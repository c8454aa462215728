"""What every selector scored by k nearest neighbours shares. Only their searches differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.models.base import Selector
from engine.models.encoding import Scaling
from engine.models.neighbours.problem import SelectionProblem
from engine.models.neighbours.score import Cost
from engine.models.training import Training
from engine.optimizers.progress import Step, annotated
from engine.optimizers.subsets import BestSubset

_ELITE = 0.25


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
    scaling, flag_gaps
        As for `Encoder`.
    categorical
        Positions of the columns that hold category codes.
    forced
        Positions of the variables that are always kept.
    max_rows
        A score costs rows squared, so a larger cohort gives a sample that spares the rare classes.
    random_control
        Whether a watcher is also told the best of as many random subsets. It changes no result.
    n_jobs
        The number of threads, as in joblib.

    Attributes
    ----------
    support_
        Whether each variable was chosen.
    cost_
        The chosen subset's cost.
    subsets_, merits_
        The best quarter of the subsets scored, the best first, and each variable's relevance.
    history_
        One `Step` for each iteration of the search.
    """

    n_features: int = 20
    variable_size: bool = False
    size_penalty: float = 0.02
    n_neighbors: int | None = None
    cost: Cost = "correlation"
    scaling: Scaling = "robust"
    flag_gaps: bool = False
    categorical: Sequence[int] = ()
    forced: Sequence[int] = ()
    max_rows: int = 5_000
    random_control: bool = False
    n_jobs: int | None = -1

    @property
    def size_limit(self) -> int:
        return self.n_features

    def problem(self, training: Training) -> SelectionProblem:
        return SelectionProblem(
            training,
            n_features=self.n_features,
            variable_size=self.variable_size,
            size_penalty=self.size_penalty,
            n_neighbors=self.n_neighbors,
            cost=self.cost,
            scaling=self.scaling,
            flag_gaps=self.flag_gaps,
            categorical=self.categorical,
            forced=self.forced,
            max_rows=self.max_rows,
            seed=self.random_state,
            n_jobs=self.n_jobs,
        )

    def _fit(self, training: Training) -> None:
        problem = self.problem(training)
        self.history_: list[Step] = []
        mask = np.zeros(len(problem.free), bool)
        if problem.sizes[-1]:
            with annotated(self._commentary(problem)):
                best = self._search(problem)
            mask, self.history_ = best.mask, best.history
        self.support_, self.cost_ = problem.support(mask), float(problem.costs(mask[None])[0])
        self.subsets_, self.merits_ = problem.best_supports(_ELITE), np.zeros(self.n_features_in_)
        self.merits_[problem.free] = problem.relevance.total

    def _commentary(self, problem: SelectionProblem) -> Callable[[], dict[str, Any]]:
        """What a watcher is told beside each step."""
        rng, random = np.random.default_rng(0), np.inf

        def more() -> dict[str, Any]:
            nonlocal random
            chosen = {"chosen": np.flatnonzero(problem.best_supports(0)[0]).tolist()}
            if not self.random_control:
                return chosen
            random = min(random, problem.best_of_random(self._population(), rng))
            return chosen | {"random": random}

        return more

    def _population(self) -> int:
        """How many subsets each iteration scores."""
        raise NotImplementedError

    def _search(self, problem: SelectionProblem) -> BestSubset:
        raise NotImplementedError
