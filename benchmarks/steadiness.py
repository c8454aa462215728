"""How far the seed moves the recommended model's risks, the choice of model included."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np
from joblib import Parallel, delayed

from benchmarks.cohorts import Table, follow_up_tables, tables
from benchmarks.validating import recommended
from engine.arrays import Floats
from engine.recipe import Recipe

GOAL_POINTS = 5


def _moved(risks: list[Floats]) -> float:
    """The points within which 95% of patients stay, between the two seeds that differ most."""
    return 100 * max(np.quantile(abs(first - second), 0.95) for first, second in combinations(risks, 2))


def measure(table: Table, n_seeds: int = 10, methods: tuple[str, ...] = (), n_jobs: int = -1) -> str:
    cohort = table.cohort()
    recipes = (Recipe(outcome=table.outcome, methods=methods, seed=seed) for seed in range(n_seeds))
    runs = Parallel(n_jobs)(delayed(recommended)(cohort, recipe, cohort.X) for recipe in recipes)
    picks = [pick.result.method.name for pick, _ in runs]
    moved = _moved([risks[name] for name, (_, risks) in zip(picks, runs, strict=True)])
    each = ", ".join(f"{name} {_moved([risks[name] for _, risks in runs]):.1f}" for name in runs[0][1])
    return (
        f"{table.name}: 95% of patients stay within {moved:.1f} points{' MISSED' if moved > GOAL_POINTS else ''}. "
        f"It picked {dict(Counter(picks))}. Each final model alone: {each}."
    )


def compare() -> Iterator[str]:
    return map(measure, (*tables(), *follow_up_tables()))
