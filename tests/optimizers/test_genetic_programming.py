"""The compiled kernels, against NumPy and the rules of a well-formed program."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from engine.optimizers.genetic_programming.breeding import SPARE_GENES, cross, grow, mutate
from engine.optimizers.genetic_programming.program import (
    FIRST_CONSTANT,
    FIRST_VARIABLE,
    WITH_COMPARISON,
    evaluate,
    variables,
)
from engine.optimizers.genetic_programming.scoring import fitness, tiled
from engine.optimizers.genetic_programming.search import GeneticProgramming, Goal
from engine.optimizers.progress import watching


def random_program(n_operators, rng):
    genes = np.zeros(2 * n_operators + 1, np.int32)
    grow(genes, n_operators, 4, rng)
    return genes


def ratio_problem(n_rows=200):
    X = np.random.default_rng(0).uniform(0.5, 2, (n_rows, 6))
    return X, np.where(X[:, 1] / X[:, 4] > X[:, 2], 1.0, -1.0)


@given(st.integers(0, 31), st.sampled_from([1, 17, 262, 513, 1300]), st.integers(0, 999))
def test_compiled_fitness_is_the_stated_formula(n_operators, n_rows, seed):
    rng = np.random.default_rng(seed)
    # Whole numbers make many divisors exactly 0.
    X, weights = rng.normal(0, 2, (n_rows, 4)).round(), rng.uniform(0.1, 2, n_rows)
    positive, program = rng.random(n_rows) < 0.3, random_program(n_operators, rng)
    values = evaluate(program, X)
    flagged = values > 0
    wrong = weights * (flagged - positive.astype(float)) ** 2
    ok = weights.sum() - wrong.sum()
    table = tiled(X, len(program))
    target = Goal(np.where(positive, weights, -weights), 20).target(table)
    expected = ok / (ok + wrong[~positive].sum() + 20 * wrong[positive].sum())
    assert fitness(program, len(program), table, target) == pytest.approx(expected)


@given(st.integers(0, 6), st.sampled_from([17, 513]), st.integers(0, 999))
def test_compiled_fitness_against_residuals_is_the_score_statistic(n_operators, n_rows, seed):
    rng = np.random.default_rng(seed)
    X, risks = rng.normal(0, 2, (n_rows, 4)).round(), rng.uniform(0.1, 0.6, n_rows)
    residuals, curvature = (rng.random(n_rows) < risks) - risks, risks * (1 - risks)
    program = random_program(n_operators, rng)
    values = evaluate(program, X, WITH_COMPARISON)
    centred = values - np.average(values, weights=curvature)
    variance = max(curvature @ centred**2, residuals**2 @ centred**2)
    expected = (residuals @ centred) ** 2 / variance if np.ptp(values) > 1e-9 else 0
    table = tiled(X, len(program), compares=True)
    target = Goal(residuals, curvature=curvature, patients=n_rows).target(table)
    assert n_rows * fitness(program, len(program), table, target) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 10), st.integers(0, 10), st.integers(0, 999))
def test_children_are_whole_formulas_within_the_size_limit(mother_operators, father_operators, seed):
    rng = np.random.default_rng(seed)
    mother, father = random_program(mother_operators, rng), random_program(father_operators, rng)
    room, spare = np.full(40, -1, np.int32), np.zeros(SPARE_GENES, np.int32)
    for turn in range(40):
        if turn % 2:
            size = cross(room[:21], mother, len(mother), father, len(father), rng)
        else:
            size = mutate(room[:21], mother, len(mother), spare, 4, rng)
        assert (room[21:] == -1).all()
        if size:
            mother = room[:size].copy()
            depths = np.where(mother < FIRST_CONSTANT, -1, 1).cumsum()
            assert depths.min() == depths[-1] == 1
            assert 0 <= mother.min() <= mother.max() < FIRST_VARIABLE + 4


def test_a_planted_ratio_is_found_and_the_best_is_never_lost():
    X, signs = ratio_problem()
    goals = [Goal(signs, parsimony=0.002), Goal(-signs, parsimony=0.002)]
    found = GeneticProgramming(200, 600).minimise(X, goals, np.random.default_rng(0))
    for program, goal, reported in zip(found.programs, goals, found.fitness[-1], strict=True):
        accuracy = np.mean((evaluate(program, X) > 0) == (goal.signed_weights > 0))
        assert accuracy == pytest.approx(reported)
        assert accuracy > 0.97
        assert variables(program).tolist() == [1, 2, 4]
    assert (np.diff(found.fitness - 0.002 * found.sizes, axis=0) > -1e-12).all()


def test_parsimony_and_the_size_limit_keep_formulas_short():
    X, signs = ratio_problem()
    signs = np.random.default_rng(1).permutation(signs)

    def size(parsimony, max_size):
        search = GeneticProgramming(50, 400, max_size=max_size)
        return len(search.minimise(X, [Goal(signs, 1, parsimony)], np.random.default_rng(0)).programs[0])

    assert size(1, 63) == size(0, 2) == 1
    assert size(0, 9) <= 9 < size(0, 63)


@pytest.mark.parametrize(("n_generations", "n_steps"), [(1, 1), (7, 7), (201, 200), (136_538, 200)])
def test_history_stays_short(n_generations, n_steps):
    X, signs = ratio_problem(8)
    found = GeneticProgramming(2, n_generations).minimise(X, [Goal(signs)], np.random.default_rng(0))
    iterations = [step["iteration"] for step in found.history]
    assert len(set(iterations)) == len(iterations) == len(found.sizes) == n_steps
    assert (iterations[0], iterations[-1]) == (1, n_generations)


def test_a_watcher_can_cancel():
    def cancel(step):
        raise InterruptedError(f"at {step['iteration']}")

    X, signs = ratio_problem()
    with watching(cancel), pytest.raises(InterruptedError, match=r"at 1$"):
        GeneticProgramming(100, 10**9).minimise(X, [Goal(signs)], np.random.default_rng(0))


@pytest.mark.parametrize("settings", [(1, 5), (5, 0), (5, 5, 0.9, 0.2), (5, 5, 0.6, 0.2, 2, 0)])
def test_impossible_settings_are_refused(settings):
    X, signs = ratio_problem()
    with pytest.raises(ValueError, match=r"at least|at most"):
        GeneticProgramming(*settings).minimise(X, [Goal(signs)], np.random.default_rng(0))
