"""Naive Bayes whose output replaces the inputs of a random forest."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.models.balancing import Balancing, balanced
from engine.models.base import Classifier
from engine.models.comparators.naive_bayes import NaiveBayesClassifier
from engine.models.encoding import Encoder, Scaling
from engine.models.forest import MAX_ROWS_A_TREE, ForestClassifier
from engine.models.training import Seed, Training, fit_on

PUBLISHED: dict[str, Any] = {
    "n_estimators": 100,
    "var_smoothing": 1e-9,
    "min_samples_leaf": 4,
    "scaling": "max-abs",
    "pooled": False,
    "out_of_fold": False,
    "balancing": "class-weights",
}
"""The settings under which `BayesForestClassifier` is the paper's final model."""

# Of the rows, by whether the forest is monotone.
_LEAF_SHARES = {True: 0.03, False: 0.1}
_FOLDS = 5


@dataclass(eq=False, repr=False)
class BayesForestClassifier(Classifier):
    """Gaussian Naive Bayes whose output replaces the inputs of a random forest.

    Izonin et al. (2023). The defaults depart from the paper, whose settings are in `PUBLISHED`.

    Parameters
    ----------
    n_estimators
        The number of trees.
    random_state
        Seeds every random choice.
    var_smoothing, pooled
        As for `NaiveBayesClassifier`.
    min_samples_leaf
        The fewest rows in a leaf. None is 3% of the rows, or 10% with more than two classes.
    max_depth
        The most splits on a path.
    scaling
        As for `Encoder`.
    balancing
        How the forest's rows are balanced. It inflates the probabilities until they are calibrated.
    out_of_fold
        Whether the forest learns from log odds that Naive Bayes gave to rows it had not fitted. Its
        thresholds are then random, and with two classes it is monotone. The paper uses its probabilities for
        its own training rows.

    Attributes
    ----------
    scaler_, bayes_, forest_
        The three fitted stages.
    held_out_proba_
        The forest's out-of-bag probabilities, or None where they would not be out of sample.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = BayesForestClassifier(20, random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    n_estimators: int = 100
    random_state: Seed = None
    _: KW_ONLY
    var_smoothing: float = 0.01
    pooled: bool = True
    min_samples_leaf: int | None = None
    max_depth: int = 25
    scaling: Scaling = "robust"
    balancing: Balancing = "none"
    out_of_fold: bool = True

    def _fit(self, training: Training) -> None:
        self.scaler_ = fit_on(Encoder(scaling=self.scaling), training)
        training = training.with_features(self.scaler_.transform(training.X))
        self.bayes_ = self._bayes(training)
        signals = self._held_out_signals(training) if self.out_of_fold else self._signals(training.X)
        second = balanced(training.with_features(signals), self.balancing, self.random_state)
        monotone = self.out_of_fold and len(self.classes_) == 2
        leaf = self.min_samples_leaf or max(
            4, int(_LEAF_SHARES[monotone] * min(len(second), MAX_ROWS_A_TREE))
        )
        forest = ForestClassifier(
            self.n_estimators,
            leaf,
            self.random_state,
            self.max_depth,
            splitter="random" if self.out_of_fold else "best",
            monotone=monotone,
        )
        self.forest_ = fit_on(forest, second)
        unseen = self.out_of_fold and self.balancing in ("none", "class-weights")
        self.held_out_proba_ = self.forest_.held_out_proba_ if unseen else None

    def _bayes(self, training: Training) -> NaiveBayesClassifier:
        return fit_on(NaiveBayesClassifier(self.var_smoothing, self.pooled), training)

    def _held_out_signals(self, training: Training) -> Floats:
        log_odds = np.zeros((len(training), len(self.classes_)))
        for rows, held in training.splits(_FOLDS, self.random_state):
            log_odds[held] = self._bayes(training.take(rows)).log_odds(training.X[held])
        return self._informative(log_odds)

    def _informative(self, by_class: Floats) -> Floats:
        """The columns that carry information: with two classes, only the second."""
        return by_class[:, 1:] if len(self.classes_) == 2 else by_class

    def _signals(self, X: Floats) -> Floats:
        if self.out_of_fold:
            return self._informative(self.bayes_.log_odds(X))
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.bayes_.bayes_.predict_proba(X))

    def _probabilities(self, X: Floats) -> Floats:
        return self.forest_.predict_proba(self._signals(self.scaler_.transform(X)))
