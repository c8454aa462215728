"""Particle swarm search over the unit cube, plain or cautious."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.optimizers.genetic_algorithm import BestPoint, PointCost, spread
from engine.optimizers.progress import Step, record


@dataclass(frozen=True)
class ParticleSwarm:
    """A particle swarm search.

    Each particle keeps `inertia` of its velocity, and is pulled to its own best point and the swarm's.

    The cautious swarm redraws each pull's random factor until it is at most `caution`. Such a factor is
    uniform up to `caution`, so it is drawn that way at once: the method is plain PSO (`caution=1`) with
    `cognition` and `social` scaled by the threshold. The default coefficients are Clerc and Kennedy's
    constriction values. The random start counts as the first iteration, and a particle stops at a wall.
    """

    n_particles: int
    n_iterations: int
    caution: float = 0.6
    inertia: float = 0.7298
    cognition: float = 1.4962
    social: float = 1.4962
    top_speed: float = 0.5

    def minimise(self, cost: PointCost, n_dimensions: int, rng: np.random.Generator) -> BestPoint:
        if self.n_particles < 1 or self.n_iterations < 1:
            raise ValueError("The search needs at least one particle and one iteration.")
        if not 0 < self.caution <= 1:
            raise ValueError(f"caution must be above 0 and at most 1, not {self.caution}.")
        shape = (self.n_particles, n_dimensions)
        positions = np.empty((self.n_iterations, *shape))
        points = rng.random(shape)
        velocities = (rng.random(shape) - points) / 2
        bests, best_costs = points.copy(), np.full(self.n_particles, np.inf)
        history: list[Step] = []
        for iteration in range(self.n_iterations):
            positions[iteration], costs = points, cost(points)
            improved = costs < best_costs
            bests[improved], best_costs[improved] = points[improved], costs[improved]
            record(history, self.n_iterations, costs, spread(points))

            own, shared = rng.uniform(0, self.caution, (2, *shape))
            velocities *= self.inertia
            velocities += self.cognition * own * (bests - points)
            velocities += self.social * shared * (bests[best_costs.argmin()] - points)
            moved = points + velocities.clip(-self.top_speed, self.top_speed, out=velocities)
            points = moved.clip(0, 1)
            velocities[points != moved] = 0
        return BestPoint(bests[best_costs.argmin()], float(best_costs.min()), history, positions)


def converged_at(history: Sequence[Step], tolerance: float = 1e-3) -> int:
    """The first iteration whose best cost has made all but `tolerance` of the search's whole improvement.

    It says when a search stopped improving, not that it found the minimum: compare final costs too.
    """
    first, last = history[0]["best"], history[-1]["best"]
    return next(step["iteration"] for step in history if step["best"] - last <= tolerance * (first - last))
