"""Turning any method's output into risks, from rows that neither its fit nor its search saw."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from engine.additive.form import NO_SOFTENING
from engine.arrays import Floats
from engine.models.additive import AdditiveClassifier
from engine.models.base import Classifier, VariableUse, held_out_of, inputs_of, variable_use
from engine.models.logistic import TunedLogisticClassifier
from engine.models.pipeline import ClinicalPipeline
from engine.models.training import Seed, Training, fit_on
from engine.optimizers.progress import watching

INNER_FOLDS = 3
# With this many held-out patients in the rarest class, another refit would barely move the curve.
ENOUGH_PATIENTS = 200

_LEAST_SLOPE = 0.01
# A weak pull towards slope 0, which keeps a handful of separable rows from giving certain risks.
_SLOPE_SD = 2.0
_MOST_SOFTENING, _SOFTENING_SHARE = 0.002, 0.02
_LOGISTIC = (LogisticRegression, TunedLogisticClassifier, AdditiveClassifier)


class CalibratedClassifier(Classifier):
    """A classifier whose log probabilities are rescaled by one positive slope and an offset for each class.

    With two classes this is Platt scaling, and it never reverses a ranking. The curve is fitted on
    held-out predictions from refits of the whole method, search included; the method itself is fitted
    on every row, or past `max_cells` values on a sample. The offsets make the mean risk equal the
    event rate, whatever balancing was used.

    Parameters
    ----------
    estimator : classifier
        The method. One that keeps `held_out_proba_` is spared the refits.
    random_state : int or RandomState, optional
        Seeds the inner folds and the sample.
    max_cells : int, optional
        The most rows times columns to fit on, by default no limit.

    Attributes
    ----------
    estimator_ : classifier
        The fitted method.
    inputs_ : ndarray of int
        The columns that a prediction needs.
    slope_ : float
        What the log probabilities are multiplied by.
    offsets_ : ndarray of shape (n_classes,)
        What is then added for each class.
    softening_ : float
        What is added to each probability before taking its log. A logistic pipeline gets next to nothing,
        so that it stays a logistic equation.
    floor_ : float
        The least risk given. A fit sets none, which would inflate a rare event's risks; a stored model
        keeps the one that it was fitted with.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = make_classification(400, n_redundant=10, weights=[0.8], flip_y=0.2, random_state=0)
    >>> model = CalibratedClassifier(GaussianNB(), random_state=0).fit(X, y)
    >>> model.slope_ < 1  # Naive Bayes is overconfident on redundant columns.
    True
    >>> bool(abs(model.predict_proba(X)[:, 1].mean() - y.mean()) < 0.02)
    True
    """

    accepts_missing = True

    def __init__(self, estimator: Any, random_state: Seed = None, max_cells: int | None = None) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.max_cells = max_cells

    def _fit(self, training: Training) -> None:
        training = training.subsample(self.max_cells, self.random_state)
        self.estimator_ = fit_on(clone(self.estimator), training)
        self.inputs_ = inputs_of(self.estimator_, np.arange(self.n_features_in_))
        if (held_out := held_out_of(self.estimator_)) is None:
            held_out = self._cross_fit(training)
        rows = ~np.isnan(held_out[:, 0])
        held_out = held_out[rows]
        self.softening_, self.floor_ = softening_for(held_out), 0.0
        scores = log_scores(held_out, self.softening_)
        if isinstance(self.estimator_, ClinicalPipeline) and isinstance(
            self.estimator_.classifier_, _LOGISTIC
        ):
            scores, self.softening_ = exact_log_scores(held_out), NO_SOFTENING
        without_values = training.with_features(training.X[:, :0])
        self.slope_, self.offsets_ = fit_curve(scores, without_values.take(rows), training.prior)

    def variable_use(self) -> VariableUse:
        return variable_use(self.estimator_)._replace(inputs=self.inputs_)

    def _cross_fit(self, training: Training) -> Floats:
        """NaN for the rows that were not needed."""
        held_out = np.tile(training.prior, (len(training), 1))
        done = np.zeros(len(training), bool)
        for rows, held in training.splits(INNER_FOLDS, self.random_state):
            with watching(None):
                refit = fit_on(clone(self.estimator), training.take(rows))
            held_out[held], done[held] = refit.predict_proba(training.X[held]), True
            if np.bincount(training.y[done], minlength=held_out.shape[1]).min() >= ENOUGH_PATIENTS:
                return np.where(done[:, None], held_out, np.nan)
        return held_out

    def _probabilities(self, X: Floats) -> Floats:
        own = self.estimator_.predict_proba(X)
        return rescaled(own, self.slope_, self.offsets_, self.softening_, self.floor_)


def rescaled(probabilities: Floats, slope: float, offsets: Floats, softening: float, floor: float) -> Floats:
    """Probabilities through a calibration curve, and then kept at least `floor` from 0 and 1."""
    risks = softmax(slope * log_scores(probabilities, softening) + offsets, axis=1)
    return floor + (1 - floor * risks.shape[1]) * risks


def softening_for(probabilities: Floats) -> float:
    """What to add before taking logs, since a vote or a leaf can give exactly 0.

    It stays small beside the rarest class's mean probability, or it would flatten that class's risks.
    """
    return float(np.clip(_SOFTENING_SHARE * probabilities.mean(axis=0).min(), 1e-12, _MOST_SOFTENING))


def log_scores(probabilities: Floats, softening: float) -> Floats:
    return np.log(probabilities + softening)


def exact_log_scores(probabilities: Floats) -> Floats:
    """For a curve with no softening, which folds into a logistic model's coefficients.

    Clipped, so that one patient's wild value does not flatten the curve for all.
    """
    return np.log(probabilities.clip(softening_for(probabilities) / 10))


def fit_curve(scores: Floats, held_out: Training, prior: Floats) -> tuple[float, Floats]:
    """The slope and offsets under which softmax(slope x scores + offsets) best fits the outcomes."""
    weights, centre = held_out.weights / held_out.weights.mean(), scores.mean(axis=0)
    # By [class, row], since NumPy is slow to sum along a short last axis.
    scores, observed = np.ascontiguousarray((scores - centre).T), np.eye(len(prior))[:, held_out.y] * weights

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slope, offsets = parameters[0], parameters[1:]
        margins = slope * scores + offsets[:, None]
        margins -= margins.max(axis=0)
        odds = np.exp(margins)
        totals = odds.sum(axis=0)
        residuals = odds * (weights / totals) - observed
        value = weights @ np.log(totals) - np.vdot(observed, margins) + (slope / _SLOPE_SD) ** 2 / 2
        return value, np.append(np.vdot(residuals, scores) + slope / _SLOPE_SD**2, residuals.sum(axis=1))

    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(prior)
    best = minimize(loss, np.r_[1.0, np.log(prior)], jac=True, bounds=bounds, tol=1e-12).x
    return float(best[0]), best[1:] - best[0] * centre
