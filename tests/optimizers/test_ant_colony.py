from itertools import combinations

import numpy as np
import pytest

from engine.optimizers.ant_colony import AntColony
from engine.optimizers.subsets import diversity


def scored_by(colony, heuristic, sizes, cost=lambda masks: np.ones(len(masks))):
    """The colony's result, and every subset that it tried."""
    tried = []

    def recording(masks):
        tried.extend(masks)
        return cost(masks)

    return colony.minimise(recording, heuristic, sizes, np.random.default_rng(0)), np.array(tried)


def test_the_best_ant_lays_pheromone_by_the_papers_rule():
    result, _ = scored_by(
        AntColony(6, 1), np.ones((5, 5)), range(2, 3), lambda masks: masks @ np.arange(1.0, 6)
    )
    expected = 0.5 * 0.2 + 0.5 * np.outer(result.mask, result.mask) / result.cost
    np.testing.assert_allclose(result.pheromone, expected)


def test_ants_step_with_odds_of_the_heuristic_cubed():
    heuristic = np.array([[0, 1, 0.5], [1, 0, 1], [0.5, 1, 0]])
    _, tried = scored_by(AntColony(20_000, 1), heuristic, range(2, 3))
    # Two starts in three are at an end, from where the other end has odds of 1 to 8.
    assert np.mean(~tried[:, 1]) == pytest.approx(2 / 3 / 9, abs=0.006)


@pytest.mark.parametrize("exploration", [0, 0.2])
def test_every_subset_fits_the_sizes_even_with_no_appeal_and_no_cost(exploration):
    colony = AntColony(20, 30, exploration=exploration)
    _, tried = scored_by(colony, np.zeros((8, 8)), range(3, 9), lambda masks: np.zeros(len(masks)))
    assert set(tried.sum(axis=1)) == set(range(3, 9))


def test_the_colony_finds_a_planted_subset_among_millions():
    planted = np.arange(40) % 7 == 0
    colony = AntColony(40, 50, exploration=0.2)
    result, _ = scored_by(colony, np.ones((40, 40)), range(6, 7), lambda masks: 1 + (masks != planted).sum(1))
    np.testing.assert_array_equal(result.mask, planted)


def test_diversity_is_the_share_of_items_that_another_candidate_lacks():
    masks = np.random.default_rng(0).random((9, 12)).argsort(axis=1) < 4
    assert diversity(masks) == pytest.approx(np.mean([(a & ~b).sum() / 4 for a, b in combinations(masks, 2)]))
