"""The ant colony and its comparators."""

from itertools import combinations

import numpy as np
import pytest

from engine.cohort.metadata import as_matrix
from engine.demos.lung import TRUE_EFFECTS, lung_transplants
from engine.models import AntColonySelector, ForestStepwiseSelector, GeneticSelector, RandomSelector
from engine.models.published.ant_colony import PUBLISHED
from engine.models.training import Training
from engine.optimizers.progress import watching

SEARCHES = [AntColonySelector, GeneticSelector, RandomSelector]


@pytest.mark.parametrize("search", [AntColonySelector, GeneticSelector])
def test_the_search_finds_what_exhaustive_search_finds(search, simulated):
    found = 0
    for seed in range(12):
        X, y = simulated(200, 14, [1.2, -1, 0.8], seed=seed)
        selector = search(3, 12, 15, seed).fit(X, y, groups=np.arange(200))
        problem = selector.problem(Training(X, y, np.ones(200), np.arange(200)))
        masks = np.array([np.isin(range(14), subset) for subset in combinations(range(14), 3)])
        found += np.array_equal(selector.support_, masks[problem.costs(masks).argmin()])
    # 180 random draws from the 364 subsets would find the best 39% of the time, and 9 of 12 once in 75.
    assert found >= 9


@pytest.mark.parametrize("search", SEARCHES)
def test_sizes_and_forced_variables_are_respected(search, simulated):
    X, y = simulated(150, 12, [2, 2])
    X[:, 5], X[:, 6] = 1, np.nan
    fixed = search(4, 8, 5, 0, forced=[11]).fit(X, y).support_
    assert (fixed.sum(), fixed[11], fixed[5], fixed[6]) == (4, True, False, False)
    variable = search(9, 12, 10, 0, forced=[11], variable_size=True).fit(X, y).support_
    assert variable[11]
    assert 2 <= variable.sum() < 9
    assert search(50, 4, 2, 0).fit(X, y).support_.sum() == 10
    assert search(1, 4, 2, 0, forced=[3, 4]).fit(X, y).get_support(indices=True).tolist() == [3, 4]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_category_is_chosen_as_one_variable(search, simulated):
    X, _ = simulated(200, 5)
    X[:, 2] = np.arange(200) % 6
    selector = search(1, 10, 5, 0, categorical=[2]).fit(X, np.isin(X[:, 2], [0, 3, 5]))
    assert selector.get_support(indices=True).tolist() == [2]
    assert selector.cost_ < 0.05


@pytest.mark.parametrize("search", SEARCHES)
def test_one_seed_gives_one_result_on_any_number_of_threads(search, simulated):
    X, y = simulated(1000, 20, [0.5])
    one, two, other = (search(5, 6, 3, seed, n_jobs=n).fit(X, y) for seed, n in ((0, 1), (0, 2), (1, 1)))
    assert one.history_ == two.history_ != other.history_
    np.testing.assert_array_equal(one.support_, two.support_)


@pytest.mark.parametrize(
    "selector", [*(search(3, 5, 50, 0) for search in SEARCHES), ForestStepwiseSelector(8, 6, 0)], ids=repr
)
def test_a_watcher_can_cancel(selector, simulated):
    seen = []

    def watcher(step):
        seen.append(step["iteration"])
        if len(seen) == 3:
            raise InterruptedError

    with watching(watcher), pytest.raises(InterruptedError):
        selector.fit(*simulated(80, 10))
    assert seen == [1, 2, 3]


def test_the_default_cost_finds_a_rare_events_predictor_more_often_than_the_papers(simulated):
    def found(**settings):
        selectors = (AntColonySelector(2, 10, 8, seed, **settings) for seed in range(10))
        return sum(
            each.fit(*simulated(400, 20, [1.2], -3.3, each.random_state)).support_[0] for each in selectors
        )

    assert found(**PUBLISHED) < 8 <= found()


@pytest.mark.parametrize("search", [AntColonySelector, GeneticSelector])
def test_the_lung_cohorts_true_predictors_are_found_far_more_often_than_chance(search):
    true = chosen = 0
    for seed in range(3):
        tables, recipe = lung_transplants(900, seed)
        table = tables[recipe.source.path].drop(columns="Synthetic ID")
        y, words = table.pop(recipe.outcome.column), table.select_dtypes(exclude="number").columns
        X = as_matrix(table.astype(dict.fromkeys(words, "category")))
        selector = search(10, 24, 20, seed, categorical=table.columns.get_indexer(words).tolist(), n_jobs=1)
        support = selector.fit(X, y).support_
        true, chosen = true + table.columns[support].isin(TRUE_EFFECTS).sum(), chosen + support.sum()
    assert true / chosen > 4 * len(TRUE_EFFECTS) / X.shape[1]
