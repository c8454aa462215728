"""A random forest that keeps its out-of-bag predictions."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from engine.models.base import Classifier
from engine.models.training import Floats, Seed, Training, fit_on

# Past this many rows, more rows for each tree cost time and add little.
_MAX_ROWS_A_TREE = 10_000


@dataclass(eq=False, repr=False)
class ForestClassifier(Classifier):
    """scikit-learn's forest. With `min_samples_leaf=None`, leaves hold 3 rows, or more in a large cohort."""

    n_estimators: int = 200
    min_samples_leaf: int | None = None
    random_state: Seed = None
    max_depth: int | None = None

    def _fit(self, training: Training) -> None:
        n_drawn = min(len(training), _MAX_ROWS_A_TREE)
        forest = RandomForestClassifier(
            self.n_estimators,
            min_samples_leaf=self.min_samples_leaf or max(3, n_drawn // 400),
            max_samples=n_drawn,
            max_depth=self.max_depth,
            random_state=self.random_state,
        )
        # On a small cohort, checking each tree's parameters takes as long as growing it.
        with config_context(skip_parameter_validation=True):
            self.forest_ = fit_on(forest, training)
        # A row is not out of the bag while another row of the same patient is in it.
        self.held_out_proba_ = None if training.has_repeats else self.out_of_bag(training)

    def trees(self, n_rows: int) -> list[tuple[DecisionTreeClassifier, np.ndarray]]:
        """Each fitted tree, with the training rows that it never saw."""
        drawn = self.forest_.estimators_samples_
        unseen = [np.flatnonzero(np.bincount(rows, minlength=n_rows) == 0) for rows in drawn]
        return list(zip(self.forest_.estimators_, unseen, strict=True))

    def out_of_bag(self, training: Training) -> Floats:
        """Each training row's probabilities from the trees that never saw it."""
        X = training.X.astype(np.float32)
        votes = np.tile(1e-6 * training.prior, (len(X), 1))
        for tree, unseen in self.trees(len(X)):
            votes[unseen] += tree.tree_.predict(X[unseen])
        return votes / votes.sum(axis=1, keepdims=True)

    def _probabilities(self, X: Floats) -> Floats:
        return self.forest_.predict_proba(X)
