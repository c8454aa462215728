"""Penalised logistic regression with smooth terms, which stay straight unless the data show a bend."""

import numpy as np
from scipy.special import logsumexp, softmax

from engine.additive.form import LinearPredictor, LogisticForm, Term
from engine.additive.splines import bends, spline_basis, spline_term
from engine.arrays import Floats
from engine.models.base import Classifier
from engine.models.logistic import TunedLogisticClassifier
from engine.models.training import Seed, Training, fit_on

# How far a bend might move the log odds, as standard deviations across patients. Each is as likely beforehand.
_BEND_SIZES = np.array([0.05, 0.1, 0.2, 0.4, 0.8])
_LEAST_BAYES_FACTOR = 3


class AdditiveClassifier(Classifier):
    """A generalised additive model: ridge logistic regression, with a spline for each column that bends.

    It fits the straight model first. A score test of its residuals then gives each column a Bayes factor for
    a restricted cubic spline. A column bends if that exceeds 3 and the number of columns tried, so the prior
    expects about one bend in all. With no bend, it is `TunedLogisticClassifier` exactly.

    Parameters
    ----------
    random_state : int or RandomState, optional
        Seeds the folds that tune the penalty.

    Attributes
    ----------
    bent_ : ndarray of int
        The columns that have a spline.
    knots_, mixing_ : list of ndarray
        Their bases, as `spline_basis` gives them, scaled to the size of each bend.
    model_ : TunedLogisticClassifier
        Fitted on the columns, followed by their bends.
    held_out_proba_ : ndarray of shape (n_rows, n_classes)
        Each training row's probabilities from the coefficients of the other folds.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(600, 3))
    >>> y = X[:, 0] + X[:, 1] ** 2 + rng.logistic(size=600) > 1
    >>> AdditiveClassifier(random_state=0).fit(X, y).bent_.tolist()
    [1]
    """

    def __init__(self, random_state: Seed = None) -> None:
        self.random_state = random_state

    def _fit(self, training: Training) -> None:
        self.model_ = fit_on(TunedLogisticClassifier(self.random_state), training)
        risks = self.model_.predict_proba(training.X)
        bases = {at: spline_basis(column, training.weights) for at, column in enumerate(training.X.T)}
        evidence = {
            at: bend_evidence(training, risks, training.X[:, at], bends(training.X[:, at], *basis))
            for at, basis in bases.items()
            if len(basis[0])
        }
        needed = np.log(max(_LEAST_BAYES_FACTOR, len(evidence)))
        sizes = {at: size for at, (log_factor, size) in evidence.items() if log_factor > needed}
        self.bent_, self.knots_ = np.array(list(sizes), np.intp), [bases[at][0] for at in sizes]
        # One penalty serves all columns, so a bend gets its own prior variance by its scale.
        self.mixing_ = [bases[at][1] * size * np.sqrt(self.model_.penalty_) for at, size in sizes.items()]
        if sizes:
            expanded = training.with_features(self._expanded(training.X))
            self.model_ = fit_on(TunedLogisticClassifier(self.random_state), expanded)
        self.held_out_proba_ = self.model_.held_out_proba_

    def _expanded(self, X: Floats) -> Floats:
        splines = zip(self.bent_, self.knots_, self.mixing_, strict=True)
        return np.hstack([X, *(bends(X[:, at], knots, mixing) for at, knots, mixing in splines)])

    def _probabilities(self, X: Floats) -> Floats:
        return self.model_.predict_proba(self._expanded(X))

    def additive_form(self) -> LogisticForm | None:
        """None with more than two classes."""
        if len(self.classes_) > 2:
            return None
        intercept, coefficients = self.model_.model_.intercept_[0], self.model_.model_.coef_[0]
        slopes, rest = np.split(coefficients, [self.n_features_in_])
        terms = [Term(column=at, slope=slope) for at, slope in enumerate(slopes)]
        for at, knots, mixing in zip(self.bent_.tolist(), self.knots_, self.mixing_, strict=True):
            bent, rest = np.split(rest, [mixing.shape[1]])
            constant, terms[at] = spline_term(at, slopes[at], knots, mixing, bent)
            intercept += constant
        return LogisticForm(predictor=LinearPredictor(intercept=intercept, terms=terms))


def bend_evidence(training: Training, risks: Floats, z: Floats, curves: Floats) -> tuple[float, float]:
    """The log Bayes factor for adding the `curves` to a straight line in z, and the size of bend expected.

    With more than two classes, it is that of the class with the most evidence.
    """
    found, line = [], np.c_[np.ones(len(z)), z]
    for code in range(int(risks.shape[1] == 2), risks.shape[1]):
        variances = training.weights * risks[:, code] * (1 - risks[:, code])
        weighted = line.T * variances
        bent = curves - line @ (np.linalg.pinv(weighted @ line) @ (weighted @ curves))
        information, directions = np.linalg.eigh((bent.T * variances) @ bent)
        by_row = (bent @ directions).T * (training.weights * ((training.y == code) - risks[:, code]))
        by_patient = np.array([np.bincount(training.groups, each) for each in by_row])
        # Censoring weights and repeated patients make the scores vary more than the likelihood says.
        dispersion = max(1.0, (by_patient**2).sum() / max(information.sum(), 1e-12))
        scores, prior = by_patient.sum(axis=1) / dispersion, _BEND_SIZES[:, None] ** 2
        spread = 1 + prior * information / dispersion
        log_factors = (prior * scores**2 / spread - np.log(spread)).sum(axis=1) / 2
        mean = logsumexp(log_factors) - np.log(len(log_factors))
        found.append((float(mean), float(softmax(log_factors) @ _BEND_SIZES)))
    return max(found)
