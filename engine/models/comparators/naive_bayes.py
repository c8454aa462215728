"""Gaussian Naive Bayes that keeps ranking patients where its probabilities would saturate."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from engine.arrays import Floats
from engine.models.base import Classifier
from engine.models.training import Training, fit_on


class NaiveBayesClassifier(Classifier):
    """Gaussian Naive Bayes.

    Its probabilities are of the arcsinh of the log odds, since with many variables those reach hundreds.

    Parameters
    ----------
    var_smoothing
        The share of the largest variance that is added to every variance.

    Attributes
    ----------
    bayes_
        The fitted `GaussianNB`.
    variances_
        The variances by [class, column], before smoothing.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = NaiveBayesClassifier().fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(self, var_smoothing: float = 1e-9) -> None:
        self.var_smoothing = var_smoothing

    def _fit(self, training: Training) -> None:
        self.bayes_ = fit_on(GaussianNB(var_smoothing=0), training)
        self.variances_, self.widest_ = self.bayes_.var_, training.X.var(axis=0).max()
        self.smooth(self.var_smoothing)

    def smooth(self, var_smoothing: float) -> Self:
        """Set the smoothing as a refit would, so that a grid search needs one fit."""
        self.bayes_.var_ = self.variances_ + var_smoothing * self.widest_
        return self

    def log_odds(self, X: Floats) -> Floats:
        """The log odds of each class against the likeliest of the others."""
        # With no variable that varies, the variances are 0 and the likelihoods undefined.
        with np.errstate(all="ignore"):
            joint = np.nan_to_num(self.bayes_.predict_joint_log_proba(X)).clip(-1e30, 1e30)
        top = np.sort(joint, axis=1)[:, -2:]
        return joint - np.where(joint == top[:, 1:], top[:, :1], top[:, 1:])

    def _probabilities(self, X: Floats) -> Floats:
        return softmax(np.arcsinh(self.log_odds(X)) / 2, axis=1)
