"""Breiman's out-of-bag permutation importance, which scikit-learn's forest does not offer."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engine.models.forest import ForestClassifier
from engine.models.training import Codes, Floats, Training

_SOFTENING = 0.01


def permutation_importance(
    forest: ForestClassifier, training: Training, variable: Codes, rng: np.random.Generator
) -> Floats:
    """How much the out-of-bag log loss rises when each variable is shuffled among each tree's unseen rows.

    `variable` gives each column's variable, whose columns are shuffled together.
    """
    X = training.X.astype(np.float32)
    # The last slot is for no shuffling.
    votes, n_trees = np.zeros((len(X), variable.max() + 2)), np.zeros(len(X))
    for tree, unseen in forest.trees(len(X)):
        nodes = tree.tree_
        children = np.c_[nodes.children_left, nodes.children_right]
        structure = (children, nodes.feature.copy(), nodes.threshold.copy(), nodes.value[:, 0].copy())
        _add_votes(*structure, X, training.y, variable, unseen, rng.permutation(unseen), votes)
        n_trees[unseen] += 1
    intact = votes[:, -1:]
    likelihood = np.c_[intact + votes[:, :-1], intact] / np.maximum(n_trees, 1)[:, None]
    losses = -training.weights @ np.log(np.maximum(likelihood, 0) + _SOFTENING) / training.weights.sum()
    return losses[:-1] - losses[-1]


@njit(nogil=True, cache=True)
def _add_votes(
    children: Codes,
    feature: Codes,
    threshold: Floats,
    value: Floats,
    X: NDArray[np.float32],
    y: Codes,
    variable: Codes,
    rows: Codes,
    donors: Codes,
    votes: Floats,
) -> None:
    """Add one tree's vote for each row's own class, and the change in it when a variable is the donor's.

    Only a variable on the row's path can change its leaf, so only those are tried.
    """

    def leaf(row: int, donor: int, swapped: int) -> int:
        node = 0
        while children[node, 0] >= 0:
            source = donor if variable[feature[node]] == swapped else row
            node = children[node, int(X[source, feature[node]] > threshold[node])]
        return node

    tried = np.full(votes.shape[1], -1)
    for at, row in enumerate(rows):
        intact = value[leaf(row, row, -1), y[row]]
        votes[row, -1] += intact
        node = 0
        while children[node, 0] >= 0:
            swapped = variable[feature[node]]
            if tried[swapped] != row:
                tried[swapped] = row
                votes[row, swapped] += value[leaf(row, donors[at], swapped), y[row]] - intact
            node = children[node, int(X[row, feature[node]] > threshold[node])]
