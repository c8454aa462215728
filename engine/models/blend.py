"""The plain average of a penalised logistic model, a forest and boosted trees."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from engine.arrays import Floats
from engine.models.base import Classifier
from engine.models.boosting import BoostedClassifier
from engine.models.forest import ForestClassifier
from engine.models.logistic import TunedLogisticClassifier
from engine.models.training import Seed, Training, fit_on

_FOLDS = 3
# Past this many rows each tree is less noisy, so fewer trees and longer steps are as accurate.
_ROWS_FOR_EVERY_TREE, _MOST_THINNING = 5_000, 3


@dataclass(eq=False, repr=False)
class BlendClassifier(Classifier):
    """The average of a penalised logistic regression, a random forest and boosted trees.

    The weights are equal, since with few events fitted weights cost more than they gain.

    Parameters
    ----------
    n_estimators
        Boosting rounds. A cohort of over 5,000 rows gets fewer, down to a third, and so does its forest.
    random_state
        Seeds every random choice.
    n_forest_trees
        By default three fifths of `n_estimators`. More make the risks depend less on the seed.

    Attributes
    ----------
    members_
        The three fitted models.
    held_out_proba_
        Each training row's out-of-sample probabilities where the boosted trees give them, or None if a patient
        has several rows.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = BlendClassifier(20, random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    n_estimators: int = 250
    random_state: Seed = None
    n_forest_trees: int | None = None

    def _fit(self, training: Training) -> None:
        thinning = float(np.clip(len(training) / _ROWS_FOR_EVERY_TREE, 1, _MOST_THINNING))
        n_trees = ceil((self.n_forest_trees or self.n_estimators * 3 / 5) / thinning)
        rate = BoostedClassifier.learning_rate * thinning**1.5
        linear = fit_on(TunedLogisticClassifier(self.random_state), training)
        forest = fit_on(ForestClassifier(n_trees, None, self.random_state), training)
        n_folds = 0 if forest.held_out_proba_ is None else _FOLDS
        boosted = BoostedClassifier(ceil(self.n_estimators / thinning), self.random_state, rate, n_folds)
        self.members_ = [linear, forest, fit_on(boosted, training)]
        self.held_out_proba_ = None
        if n_folds:
            self.held_out_proba_ = np.mean([member.held_out_proba_ for member in self.members_], axis=0)

    def _probabilities(self, X: Floats) -> Floats:
        mean = np.mean([member.predict_proba(X) for member in self.members_], axis=0)
        return mean / mean.sum(axis=1, keepdims=True)
