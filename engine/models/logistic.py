"""Logistic regression with its ridge penalty tuned on the training rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from engine.models.base import Classifier
from engine.models.training import Floats, Seed, Training, fit_on

_PENALTIES = np.logspace(3, -1, 9)
_FOLDS = 5


class TunedLogisticClassifier(Classifier):
    """Eases the penalty, from strong to weak, until the held-out log loss has twice failed to improve."""

    def __init__(self, random_state: Seed = None) -> None:
        self.random_state = random_state

    def _fit(self, training: Training) -> None:
        splits = list(training.splits(_FOLDS, self.random_state))
        parts = [(LogisticRegression(warm_start=True), training.take(rows), held) for rows, held in splits]
        best_loss, setbacks = np.inf, 0
        for penalty in _PENALTIES:
            held_out = np.tile(training.prior, (len(training), 1))
            for model, part, held in parts:
                held_out[held] = _fitted(model, penalty, part).predict_proba(training.X[held])
            likelihood = np.maximum(held_out[np.arange(len(training)), training.y], 1e-12)
            loss = -training.weights @ np.log(likelihood)
            if loss < best_loss:
                best_loss, setbacks, self.penalty_, self.held_out_proba_ = loss, 0, penalty, held_out
            elif (setbacks := setbacks + 1) == 2:
                break
        self.model_ = _fitted(LogisticRegression(max_iter=500), self.penalty_, training)

    def _probabilities(self, X: Floats) -> Floats:
        return self.model_.predict_proba(X)


def _fitted(model: LogisticRegression, penalty: float, training: Training) -> LogisticRegression:
    # A weak penalty on separable rows converges slowly, and then loses on held-out rows anyway.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return fit_on(model.set_params(C=1 / penalty), training)
