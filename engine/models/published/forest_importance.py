"""Breiman's out-of-bag permutation importance, which scikit-learn's forest does not offer."""

import numpy as np
from numba import njit

from engine.arrays import Codes, Floats
from engine.models.forest import ForestClassifier
from engine.models.training import Training
from engine.models.trees import Nodes, Singles, child, single

_SOFTENING = 0.01


def permutation_importance(
    forest: ForestClassifier, training: Training, variable: Codes, rng: np.random.Generator
) -> Floats:
    """How much the out-of-bag log loss rises when each variable is shuffled among each tree's unseen rows.

    `variable` gives each column's variable, whose columns are shuffled together.
    """
    X, unseen = single(training.X), forest.unseen(training)
    # The last slot is for no shuffling.
    votes, n_trees = np.zeros((len(X), variable.max() + 2)), unseen.sum(axis=0)
    values = forest.by_class(forest.values_, 1)
    for root, rows in zip(forest.roots_, map(np.flatnonzero, unseen), strict=True):
        _add_votes(forest.nodes_, values, root, X, training.y, variable, rows, rng.permutation(rows), votes)
    intact = votes[:, -1:]
    likelihood = np.c_[intact + votes[:, :-1], intact] / np.maximum(n_trees, 1)[:, None]
    losses = -training.weights @ np.log(np.maximum(likelihood, 0) + _SOFTENING) / training.weights.sum()
    return losses[:-1] - losses[-1]


@njit(nogil=True, cache=True)
def _add_votes(
    nodes: Nodes,
    value: Floats,
    root: int,
    X: Singles,
    y: Codes,
    variable: Codes,
    rows: Codes,
    donors: Codes,
    votes: Floats,
) -> None:
    """Add one tree's vote for each row's own class, and the change in it when a variable is the donor's.

    Only a variable on the row's path can change its leaf, so only those are tried.
    """

    def leaf(at: int, row: int, donor: int, swapped: int) -> int:
        while nodes[at].left:
            node = nodes[at]
            at = child(node, X[donor if variable[node.column] == swapped else row, node.column])
        return at

    tried = np.full(votes.shape[1], -1)
    for row, donor in zip(rows, donors):  # noqa: B905
        intact = value[leaf(root, row, row, -1), y[row]]
        votes[row, -1] += intact
        at = root
        while nodes[at].left:
            node = nodes[at]
            swapped = variable[node.column]
            if tried[swapped] != row:
                tried[swapped] = row
                votes[row, swapped] += value[leaf(at, row, donor, swapped), y[row]] - intact
            at = child(node, X[row, node.column])
