"""Gaussian Naive Bayes that keeps ranking patients where its probabilities would saturate."""

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from engine.arrays import Floats
from engine.models.base import Classifier
from engine.models.correlation import redundancy
from engine.models.training import Training, fit_on


class NaiveBayesClassifier(Classifier):
    """Gaussian Naive Bayes.

    Its probabilities are of the arcsinh of the log odds, since with many variables those reach hundreds.

    Parameters
    ----------
    var_smoothing
        The share of the largest variance that is added to every variance.
    pooled
        Whether the classes share their variances, and a column's evidence is divided among the columns
        that correlate with it. The log odds are then a weighted sum, and a repeated test counts once.

    Attributes
    ----------
    bayes_
        The fitted `GaussianNB`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = NaiveBayesClassifier().fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(self, var_smoothing: float = 1e-9, pooled: bool = False) -> None:
        self.var_smoothing = var_smoothing
        self.pooled = pooled

    def _fit(self, training: Training) -> None:
        self.bayes_ = fit_on(GaussianNB(var_smoothing=0), training)
        if self.pooled:
            copies = redundancy(training.X - self.bayes_.theta_[training.y], training.weights)
            self.bayes_.var_[:] = copies * (training.prior @ self.bayes_.var_)
        self.bayes_.var_ += self.var_smoothing * training.X.var(axis=0).max()

    def log_odds(self, X: Floats) -> Floats:
        """The log odds of each class against the likeliest of the others."""
        # With no variable that varies, the variances are 0 and the likelihoods undefined.
        with np.errstate(all="ignore"):
            return against_the_likeliest(self.bayes_.predict_joint_log_proba(X))

    def _probabilities(self, X: Floats) -> Floats:
        return softmax(np.arcsinh(self.log_odds(X)) / 2, axis=1)


def against_the_likeliest(log_likelihoods: Floats) -> Floats:
    """Log odds by [row, class], from which a term that every class shares cancels."""
    joint = np.nan_to_num(log_likelihoods).clip(-1e30, 1e30)
    top = np.sort(joint, axis=1)[:, -2:]
    return joint - np.where(joint == top[:, 1:], top[:, :1], top[:, 1:])
