"""Ant colony search for a subset, with pheromone on the edges between items."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.optimizers.progress import Step, record
from engine.optimizers.subsets import BestSubset, SubsetCost, diversity

_COST_FLOOR = 0.01
_TINY = 1e-12


@dataclass(frozen=True)
class Colony(BestSubset):
    """The best subset, and the pheromone that the search left."""

    pheromone: Floats


@dataclass(frozen=True)
class AntColony:
    """An ant colony search. Each ant walks from item to item with odds pheromone^alpha x heuristic^beta.

    The iteration's best ant lays 1 / cost on every edge within its subset. With `exploration` above 0,
    pheromone has a floor that lets about that share of steps leave the trail, and the best subset so far
    lays the trail on alternate iterations, as in the MAX-MIN ant system.
    """

    n_ants: int
    n_iterations: int
    alpha: float = 1.0
    beta: float = 3.0
    evaporation: float = 0.5
    initial_pheromone: float = 0.2
    exploration: float = 0.0

    def minimise(self, cost: SubsetCost, heuristic: Floats, sizes: range, rng: np.random.Generator) -> Colony:
        """Search the subsets whose size is in `sizes`; `heuristic[i, j]` is the appeal of j after i."""
        if self.n_ants < 1 or self.n_iterations < 1:
            raise ValueError("The search needs at least one ant and one iteration.")
        pheromone = np.full(heuristic.shape, self.initial_pheromone)
        appeal = np.maximum(heuristic, 0) ** self.beta + _TINY
        best, best_cost = np.zeros(len(heuristic), bool), np.inf
        history: list[Step] = []
        for iteration in range(self.n_iterations):
            odds = np.maximum(pheromone**self.alpha * appeal, _TINY**2)
            masks = _walk(odds, self._lengths(sizes, best, rng), rng, self.exploration > 0)
            costs = cost(masks)
            leader, leader_cost = masks[costs.argmin()], float(costs.min())
            if leader_cost < best_cost:
                best, best_cost = leader, leader_cost
            if self.exploration and iteration % 2:
                leader, leader_cost = best, best_cost
            deposit = 1 / max(leader_cost, _COST_FLOOR)
            pheromone *= 1 - self.evaporation
            pheromone[np.ix_(leader, leader)] += self.evaporation * deposit
            if self.exploration:
                on, off = appeal[np.ix_(leader, leader)].sum(), appeal[np.ix_(leader, ~leader)].sum()
                floor = self.exploration * pheromone.max() * min(1.0, on / (2 * off + _TINY))
                np.maximum(pheromone, floor, out=pheromone)
            record(history, self.n_iterations, costs, diversity(masks))
        return Colony(best, best_cost, history, pheromone)

    def _lengths(self, sizes: range, best: Mask, rng: np.random.Generator) -> Codes:
        """Each ant's subset size: any at first, then near the best subset's."""
        if not best.any():
            return rng.integers(sizes.start, sizes.stop, self.n_ants)
        near = best.sum() + rng.normal(0, max(1.0, len(sizes) / 10), self.n_ants)
        return np.clip(near.round().astype(np.intp), sizes.start, sizes.stop - 1)


def _walk(odds: Floats, lengths: Codes, rng: np.random.Generator, start_on_trail: bool) -> Mask:
    """All ants' walks at once, never visiting an item twice."""
    ants = np.arange(len(lengths))
    visited = np.zeros((len(lengths), len(odds)), bool)
    next_odds = np.broadcast_to(odds.sum(axis=0) if start_on_trail else 1.0, visited.shape)
    for step in range(lengths.max()):
        cumulative = np.cumsum(next_odds * ~visited, axis=1)
        draws = rng.random((len(ants), 1)) * cumulative[:, -1:]
        current = (cumulative > draws).argmax(axis=1)
        walking = lengths > step
        visited[ants[walking], current[walking]] = True
        next_odds = odds[current]
    return visited
