"""Logistic regression with its ridge penalty tuned on the training rows."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from engine.arrays import Codes, Floats
from engine.models.base import Classifier
from engine.models.sharing import shared
from engine.models.sparsity import sparse_columns
from engine.models.training import Seed, Training, generator

PENALTIES = np.logspace(3, -1, 9)
# The luck of one split moves a small cohort's penalty, so its folds are dealt again, towards this many rows.
_ROWS_HELD_OUT, _MOST_REPEATS = 2_500, 12
_FOLDS, _FOLDS_IF_LARGE, _LARGE = 5, 3, 10_000
# On the gradient of the mean loss, in coordinates where its curvature is near 1.
_SOLVER = {"gtol": 3e-4, "ftol": 1e-14, "maxiter": 100}


class TunedLogisticClassifier(Classifier):
    """Ridge logistic regression with its penalty chosen by repeated cross-validation.

    The penalty is eased, from strong to weak, until the held-out log loss has twice failed to improve. It
    is then interpolated, so that a near tie between two steps does not let the seed choose between them.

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
        Each training row's probabilities from fits that did not see it, averaged over the repeats.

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
        self.penalty_, self.held_out_proba_, equation = _tuned(training, self.random_state)
        self.model_ = LogisticRegression(C=1 / self.penalty_)
        self.model_.coef_, self.model_.intercept_ = equation
        self.model_.classes_, self.model_.n_features_in_ = np.arange(len(self.classes_)), self.n_features_in_

    def _probabilities(self, X: Floats) -> Floats:
        return self.model_.predict_proba(X)


@shared
def _tuned(training: Training, random_state: Seed) -> tuple[float, Floats, tuple[Floats, Floats]]:
    """The penalty, the held-out probabilities, and the coefficients and intercepts."""
    n_repeats = np.clip(round(_ROWS_HELD_OUT / len(training)), 1, _MOST_REPEATS)
    n_folds = _FOLDS if len(training) < _LARGE else _FOLDS_IF_LARGE
    seeds = generator(random_state).integers(2**31, size=n_repeats)
    fits = RidgeFits(training, [held for seed in seeds for _, held in training.splits(n_folds, seed)])
    losses: list[float] = []
    solutions: list[Floats] = []
    for penalty in PENALTIES:
        solutions.append(fits.solve(penalty, solutions[-1] if solutions else None))
        losses.append(fits.held_out_loss(solutions[-1]))
        if (best := int(np.argmin(losses))) == len(losses) - 3:
            break
    chosen = float(PENALTIES[best] * (PENALTIES[1] / PENALTIES[0]) ** _vertex(losses, best))
    solution = fits.solve(chosen, solutions[best])
    return chosen, fits.held_out_proba(solution), fits.on_every_row(solution)


def _vertex(losses: list[float], best: int) -> float:
    """How many steps from the best loss a parabola through it and its neighbours is lowest."""
    if not 0 < best < len(losses) - 1:
        return 0.0
    before, least, after = losses[best - 1 : best + 2]
    return (before - after) / (2 * (before - 2 * least + after))


class RidgeFits:
    """`LogisticRegression` without each of the `folds`, and lastly on every row, solved as one problem.

    One pass over the rows serves them all. A solution is [free class, fit, axis]: the slopes along the
    principal axes of the columns, and then the intercept. There the loss has a nearly diagonal Hessian,
    which preconditions L-BFGS.
    """

    def __init__(self, training: Training, folds: list[Codes]) -> None:
        X, self.prior, self.total = training.X, training.prior, training.weights.sum()
        # With two classes, the second's log odds say all.
        self.free = slice(int(len(self.prior) == 2), None)
        self.outcome = np.eye(len(self.prior))[training.y].T[self.free, None]
        self.held = np.zeros((len(folds) + 1, len(X)), bool)
        for fold, held in enumerate(folds):
            self.held[fold, held] = True
        self.shares = training.weights / self.total
        self.centre, self.variances, self.axes = _principal_axes(X)
        self.X: Any = X
        self.origin = self.centre
        if sparse := sparse_columns(X):
            self.X, left_out = sparse.matrix, np.nan_to_num(sparse.usual)
            self.X.data -= left_out[self.X.indices]
            self.origin = self.centre - left_out

    def solve(self, penalty: float, start: Floats | None = None) -> Floats:
        if start is None:
            start, logs = (
                np.zeros((len(self.outcome), len(self.held), len(self.axes) + 1)),
                np.log(self.prior),
            )
            start[..., -1] = (logs - (logs[0] if len(logs) == 2 else logs.mean()))[self.free, None]
        ridge = np.append(np.full(len(self.axes), penalty / self.total), 0)
        scale = (np.mean(self.prior * (1 - self.prior)) * np.append(self.variances, 1) + ridge) ** -0.5
        weights, shape = self.shares * ~self.held, start.shape

        def objective(scaled: Floats) -> tuple[float, Floats]:
            solution = scaled.reshape(shape) * scale
            risks, losses = self._risks_and_losses(solution)
            residuals = ((risks - self.outcome) * weights).reshape(-1, weights.shape[1])
            sums = residuals.sum(axis=1, keepdims=True)
            gradient = np.hstack([(residuals @ self.X - sums * self.origin) @ self.axes.T, sums]).reshape(
                shape
            )
            pull = ridge * solution
            return np.vdot(weights, losses) + np.vdot(pull, solution) / 2, ((gradient + pull) * scale).ravel()

        found = minimize(objective, (start / scale).ravel(), method="L-BFGS-B", jac=True, options=_SOLVER)
        return found.x.reshape(shape) * scale

    def held_out_loss(self, solution: Floats) -> float:
        return float(np.vdot(self.shares * self.held, self._risks_and_losses(solution)[1]))

    def held_out_proba(self, solution: Floats) -> Floats:
        """[row, class], from the fits that left the row out; the class rates if none could."""
        times = self.held.sum(axis=0)
        # Averaged as log odds. A mean of risks is less extreme, and calibration would make up for that.
        means = (self._margins(solution) * self.held).sum(axis=1) / np.maximum(times, 1)
        margins = np.zeros((len(times), len(self.prior)))
        margins[:, self.free] = means.T
        return np.where(times[:, None] > 0, softmax(margins, axis=1), self.prior)

    def on_every_row(self, solution: Floats) -> tuple[Floats, Floats]:
        """The last fit's coefficients and intercepts, for the columns as they were given."""
        slopes = solution[:, -1, :-1] @ self.axes
        return slopes, solution[:, -1, -1] - slopes @ self.centre

    def _margins(self, solution: Floats) -> Floats:
        """[free class, fit, row]."""
        lines = solution.reshape(-1, solution.shape[2])
        slopes = lines[:, :-1] @ self.axes
        margins = np.add(slopes @ self.X.T, (lines[:, -1] - slopes @ self.origin)[:, None], order="C")
        return margins.reshape(*solution.shape[:2], -1)

    def _risks_and_losses(self, solution: Floats) -> tuple[Floats, Floats]:
        """[free class, fit, row] and [fit, row]."""
        margins = self._margins(solution)
        if len(margins) > 1:
            logs = log_softmax(margins, axis=0)
            return np.exp(logs), -(self.outcome * logs).sum(axis=0)
        softplus = np.maximum(margins, 0) + np.log(1 + np.exp(-np.abs(margins)))
        return np.exp(margins - softplus), (softplus - self.outcome * margins)[0]


def _principal_axes(X: Floats) -> tuple[Floats, Floats, Floats]:
    """The centre, the variance along each axis, and the [axis, column] directions, which span every row.

    They only speed the solver, so a tall matrix gives a sample of its rows.
    """
    sample = X[:: max(1, len(X) // max(2_000, 20 * X.shape[1]))]
    centre = sample.mean(axis=0)
    sample = (sample - centre) / np.sqrt(len(sample))
    if len(sample) < X.shape[1]:
        _, spreads, axes = np.linalg.svd(sample, full_matrices=False)
        return centre, spreads**2, axes
    variances, directions = np.linalg.eigh(sample.T @ sample)
    return centre, np.maximum(variances, 0), np.ascontiguousarray(directions.T)
