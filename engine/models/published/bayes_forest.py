"""Naive Bayes whose output replaces the inputs of a random forest."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from engine.arrays import Floats
from engine.models.balancing import Balancing, balanced
from engine.models.base import Classifier
from engine.models.comparators.naive_bayes import NaiveBayesClassifier
from engine.models.discrimination import training_auroc
from engine.models.encoding import Encoder
from engine.models.forest import ForestClassifier
from engine.models.training import Seed, Training, fit_on

PUBLISHED = {"var_smoothing": 1e-9, "min_samples_leaf": 4, "out_of_fold": False}
"""The settings under which `BayesForestClassifier` is the paper's final model."""

SMOOTHING_GRID = (1e-9, 1e-4, 1e-2, 1e-1, 1.0)
# The paper's 4 rows a leaf, and then shares of the cohort.
_LEAF_SHARES = (0.0, 0.03, 0.1)
_FOLDS = 5


@dataclass(eq=False, repr=False)
class BayesForestClassifier(Classifier):
    """Gaussian Naive Bayes whose output replaces the inputs of a class-weighted random forest.

    Izonin et al. (2023), with its max-abs scaling. Balancing inflates the probabilities until
    `CalibratedClassifier` corrects them.

    Parameters
    ----------
    n_estimators
        The number of trees.
    random_state
        Seeds every random choice.
    var_smoothing, min_samples_leaf
        Whichever is None is found by grid search, on held-out and out-of-bag AUROC.
    max_depth
        The most splits on a path.
    balancing
        How the forest's rows are balanced.
    out_of_fold
        Whether the forest learns from log odds that Naive Bayes gave to rows it had not fitted. The paper
        uses its probabilities for its own training rows.

    Attributes
    ----------
    scaler_, bayes_, forest_
        The three fitted stages.
    var_smoothing_, min_samples_leaf_
        The values in use.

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
    var_smoothing: float | None = None
    min_samples_leaf: int | None = None
    max_depth: int = 25
    balancing: Balancing = "class-weights"
    out_of_fold: bool = True

    def _fit(self, training: Training) -> None:
        self.scaler_ = fit_on(Encoder(scaling="max-abs"), training)
        training = training.with_features(self.scaler_.transform(training.X))
        grid = SMOOTHING_GRID if self.var_smoothing is None else (self.var_smoothing,)
        held_out = self._held_out_log_odds(training, grid)
        best = int(np.argmax([training_auroc(log_odds, training) for log_odds in held_out]))
        self.var_smoothing_ = grid[best]
        self.bayes_ = fit_on(NaiveBayesClassifier(self.var_smoothing_), training)

        signals = self._informative(held_out[best]) if self.out_of_fold else self._signals(training.X)
        second = balanced(training.with_features(signals), self.balancing, self.random_state)
        self.min_samples_leaf_ = self.min_samples_leaf or self._best_leaf(second)
        self.forest_ = fit_on(self._forest(self.n_estimators, self.min_samples_leaf_), second)

    def _held_out_log_odds(self, training: Training, grid: tuple[float, ...]) -> Floats:
        """Cross-validated log odds by [smoothing, row, class]."""
        log_odds = np.zeros((len(grid), len(training), len(self.classes_)))
        for rows, held in training.splits(_FOLDS, self.random_state):
            bayes, X = NaiveBayesClassifier(), training.X[held]
            bayes._fit(training.take(rows))
            log_odds[:, held] = [bayes.smooth(smoothing).log_odds(X) for smoothing in grid]
        return log_odds

    def _best_leaf(self, training: Training) -> int:
        leaves = sorted({max(4, int(share * len(training))) for share in _LEAF_SHARES}, reverse=True)
        rows = training.one_row_each(self.random_state)
        forests = [fit_on(self._forest(max(1, self.n_estimators // 4), leaf), rows) for leaf in leaves]
        return leaves[int(np.argmax([training_auroc(forest.held_out_proba_, rows) for forest in forests]))]

    def _forest(self, n_estimators: int, leaf: int) -> ForestClassifier:
        return ForestClassifier(n_estimators, leaf, self.random_state, max_depth=self.max_depth)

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
