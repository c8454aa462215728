"""Coverage needs hundreds of cohorts to be measured, so the learner here is one that costs nothing to fit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, ndtr

from benchmarks.coverage import Scenario, measure
from engine.models.training import assign_folds
from engine.validation.estimates import auroc
from tests.validation.predictions import held

# Over this many cohorts, a true coverage of 80% reaches `LEAST` twice in a million tries.
COHORTS, LEAST = 300, 0.90
VARIABLES = 10
SCENARIOS = [(150, 0.0, 2), (150, 1.2, 2), (600, 0.0, 1), (600, 1.2, 1)]


@cache
def simulated(n_rows, distance, n_repeats):
    """Each cohort's cross-validated AUROC, and the exact AUROC of the model fitted on all of it.

    The classes are normal, `distance` apart. The model projects on the difference between their means.
    """
    rng, shift = np.random.default_rng(n_rows), np.full(VARIABLES, distance / np.sqrt(VARIABLES))
    y, runs = (np.arange(n_rows) < 0.3 * n_rows).astype(np.intp), []
    splits = np.array([assign_folds(y, np.arange(n_rows), 5, seed) for seed in range(n_repeats)])

    def direction(X, rows):
        return X[rows & (y == 1)].mean(axis=0) - X[rows & (y == 0)].mean(axis=0)

    for _ in range(COHORTS):
        X = rng.normal(size=(n_rows, VARIABLES)) + np.outer(y, shift)
        fitted = [np.array([direction(X, folds != fold) for fold in range(5)])[folds] for folds in splits]
        final = direction(X, y >= 0)
        truth = ndtr(final @ shift / np.sqrt(2 * final @ final))
        runs.append((auroc(held(y, expit((X * fitted).sum(axis=2)), splits)), truth))
    return runs


def coverage(runs, narrowed=1.0):
    intervals = [replace(each, influence=narrowed * each.influence).proportion_interval() for each, _ in runs]
    return np.mean([low <= truth <= high for (_, low, high), (_, truth) in zip(intervals, runs, strict=True)])


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_interval_covers_the_final_models_auroc(scenario):
    assert coverage(simulated(*scenario)) >= LEAST


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_that_are_too_narrow_are_caught(scenario):
    assert coverage(simulated(*scenario), narrowed=0.5) < LEAST


def test_with_signal_the_interval_is_narrower_than_under_the_fixed_factor():
    found = [each for each, _ in simulated(150, 1.2, 2)]
    assert np.mean([each.error / replace(each, null=None).error for each in found]) < 0.85


def test_the_benchmark_sets_the_products_own_models_against_their_truth():
    figures = measure(Scenario(200, 2.2, censored=True), n_runs=2)
    assert [figure.runs for figure in figures] == [2] * 5
    assert all(0.03 < figure.width < 0.4 and abs(figure.bias) < figure.width for figure in figures)
    assert "200 x 20, signal 2.2, censored, recommended" in str(figures[-1])
