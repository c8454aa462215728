"""Logistic regression with its ridge penalty tuned on the training rows."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from engine.arrays import Codes, Floats
from engine.models.base import Classifier
from engine.models.training import Seed, Training, fit_on

PENALTIES = np.logspace(3, -1, 9)
_FOLDS = 5
# As in scikit-learn, on the gradient of the mean loss.
_SOLVER = {"gtol": 1e-4, "ftol": 1e-14, "maxiter": 100}


class TunedLogisticClassifier(Classifier):
    """Ridge logistic regression with its penalty chosen by cross-validation.

    The penalty is eased, from strong to weak, until the held-out log loss has twice failed to improve.

    Parameters
    ----------
    random_state
        Seeds every random choice.

    Attributes
    ----------
    penalty_
        The chosen penalty, which is 1 / C.
    model_
        The `LogisticRegression` fitted on all the rows.
    held_out_proba_
        Each training row's probabilities from fits that did not see it.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = TunedLogisticClassifier(random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(self, random_state: Seed = None) -> None:
        self.random_state = random_state

    def _fit(self, training: Training) -> None:
        folds = [held for _, held in training.splits(_FOLDS, self.random_state)]
        best_loss, setbacks = np.inf, 0
        for penalty, held_out in zip(PENALTIES, held_out_path(training, folds), strict=True):
            likelihood = np.maximum(held_out[np.arange(len(training)), training.y], 1e-12)
            loss = -training.weights @ np.log(likelihood)
            if loss < best_loss:
                best_loss, setbacks, self.penalty_, self.held_out_proba_ = loss, 0, penalty, held_out
            elif (setbacks := setbacks + 1) == 2:
                break
        # A weak penalty on separable rows converges slowly, and then loses on held-out rows anyway.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model_ = fit_on(LogisticRegression(C=1 / self.penalty_, max_iter=500), training)

    def _probabilities(self, X: Floats) -> Floats:
        return self.model_.predict_proba(X)


def held_out_path(training: Training, folds: list[Codes]) -> Iterator[Floats]:
    """For each of `PENALTIES`, each row's probabilities from `LogisticRegression` fitted without its fold.

    The folds are solved as one problem, so that one pass over the rows serves them all.
    """
    X, n_classes = training.X, len(training.prior)
    # With two classes, the second's log odds say all.
    free = slice(int(n_classes == 2), None)
    outcome = np.eye(n_classes)[training.y].T[free, None]
    weights = np.tile(training.weights / training.weights.sum(), (len(folds), 1))
    for fold, held in enumerate(folds):
        weights[fold, held] = 0
    shape = (len(outcome), len(folds), X.shape[1] + 1)

    def risks_and_losses(parameters: Floats) -> tuple[Floats, Floats]:
        """[free class, fold, row] and [fold, row]."""
        lines = parameters.reshape(-1, shape[2])
        margins = (lines[:, :-1] @ X.T + lines[:, -1:]).reshape(*shape[:2], len(X))
        if n_classes > 2:
            logs = log_softmax(margins, axis=0)
            return np.exp(logs), -(outcome * logs).sum(axis=0)
        softplus = np.maximum(margins, 0) + np.log(1 + np.exp(-np.abs(margins)))
        return np.exp(margins - softplus), (softplus - outcome * margins)[0]

    def objective(parameters: Floats, ridge: Floats) -> tuple[float, Floats]:
        risks, losses = risks_and_losses(parameters)
        residuals = ((risks - outcome) * weights).reshape(-1, len(X))
        gradient = np.c_[residuals @ X, residuals.sum(axis=1)].ravel() + ridge * parameters
        return np.vdot(weights, losses) + ridge @ parameters**2 / 2, gradient

    parameters, is_slope = np.zeros(np.prod(shape)), np.broadcast_to(np.arange(shape[2]) < X.shape[1], shape)
    for penalty in PENALTIES:
        held_out = np.tile(training.prior, (len(X), 1))
        if folds:
            ridge = is_slope.ravel() * penalty / training.weights.sum()
            parameters = minimize(objective, parameters, (ridge,), "L-BFGS-B", jac=True, options=_SOLVER).x
            risks = risks_and_losses(parameters)[0]
            for fold, held in enumerate(folds):
                held_out[held, free] = risks[:, fold, held].T
            held_out[:, 0] = np.maximum(1 - held_out[:, 1:].sum(axis=1), 0)
        yield held_out
