"""The swarm and the genetic algorithm, on problems whose minima are known."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import rosen

from engine.optimizers.genetic_algorithm import GeneticAlgorithm
from engine.optimizers.particle_swarm import ParticleSwarm, converged_at
from engine.optimizers.progress import record, watching

SEARCHES = [ParticleSwarm(40, 100), ParticleSwarm(40, 100, caution=1), GeneticAlgorithm(40, 100)]


def bowl(points):
    return ((points - 0.3) ** 2).sum(axis=1)


def rastrigin(points):
    x = 10 * (points - 0.7)
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize(("cost", "minimum"), [(bowl, 0.3), (rastrigin, 0.7), (lambda p: p.sum(axis=1), 0)])
def test_the_known_minimum_is_found(search, cost, minimum):
    best = search.minimise(cost, 2, np.random.default_rng(0))
    np.testing.assert_allclose(best.point, minimum, atol=0.005)


@pytest.mark.parametrize("search", SEARCHES[:2])
def test_the_swarm_follows_rosenbrocks_valley(search):
    best = search.minimise(lambda points: rosen(4 * points.T - 2), 2, np.random.default_rng(0))
    np.testing.assert_allclose(4 * best.point - 2, 1, atol=0.02)


def test_random_keys_find_the_subset_that_exhaustive_search_finds():
    pairs = np.random.default_rng(1).normal(size=(14, 14))

    def of_subset(items):
        return pairs[np.ix_(items, items)].sum()

    def of_keys(keys):
        return np.array([of_subset(row.argsort()[-4:]) for row in keys])

    best = GeneticAlgorithm(30, 40).minimise(of_keys, 14, np.random.default_rng(0))
    assert best.cost == pytest.approx(min(map(of_subset, combinations(range(14), 4))))


def test_random_keys_recover_20_wanted_items_of_120():
    def unwanted(keys):
        return (keys.argsort(axis=1)[:, -20:] >= 20).sum(axis=1).astype(float)

    assert GeneticAlgorithm(120, 50).minimise(unwanted, 120, np.random.default_rng(0)).cost <= 1


def test_caution_is_plain_pso_with_scaled_pulls():
    cautious = ParticleSwarm(8, 15, caution=0.5, cognition=2, social=2)
    plain = ParticleSwarm(8, 15, caution=1, cognition=1, social=1)
    first, second = (each.minimise(bowl, 3, np.random.default_rng(0)) for each in (cautious, plain))
    np.testing.assert_allclose(first.positions, second.positions)


@given(st.sampled_from([ParticleSwarm, GeneticAlgorithm]), *[st.integers(1, 7)] * 3, st.integers(0, 99))
def test_the_result_is_the_best_point_visited_and_one_seed_gives_one_result(kind, size, steps, width, seed):
    best, again = (kind(size, steps).minimise(bowl, width, np.random.default_rng(seed)) for _ in range(2))
    assert best.positions.shape == (steps, size, width)
    assert 0 <= best.positions.min() <= best.positions.max() <= 1
    assert best.cost == bowl(best.point[None])[0] == bowl(best.positions.reshape(-1, width)).min()
    assert best.cost == best.history[-1]["best"]
    np.testing.assert_array_equal(best.positions, again.positions)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_watcher_can_cancel(search):
    def cancel(step):
        raise InterruptedError(f"at {step['iteration']} of {step['of']}")

    with watching(cancel), pytest.raises(InterruptedError, match="at 1 of 100"):
        search.minimise(bowl, 2, np.random.default_rng(0))


@pytest.mark.parametrize("search", [ParticleSwarm(0, 5), ParticleSwarm(5, 5, 0), GeneticAlgorithm(5, 0)])
def test_impossible_settings_are_refused(search):
    with pytest.raises(ValueError, match=r"at least one|caution must"):
        search.minimise(bowl, 2, np.random.default_rng(0))


@pytest.mark.parametrize(("costs", "iteration"), [([11, 5, 1.02, 1.005, 1], 4), ([3, 3, 3], 1)])
def test_convergence_is_when_nearly_all_the_improvement_is_made(costs, iteration):
    history = []
    for cost in costs:
        record(history, len(costs), [cost], 0)
    assert converged_at(history) == iteration
