"""Penalised cause-specific Cox models, with smooth terms and effects that may change with time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.additive.form import Cause, HazardsForm, LinearPredictor, Term
from engine.additive.splines import bends, spline_basis, spline_term
from engine.arrays import Codes, Floats
from engine.cohort.outcomes.observed import EVENT
from engine.models.survival.hazards import HazardModel, follow_up_of, patient_folds, per_patient
from engine.models.survival.timeline import PeriodRiskSets
from engine.models.training import Seed, Training
from engine.statistics.regression import Derivatives, maximise, solve_symmetric
from engine.statistics.shares import share_below

# The kinds of coefficient. Each kind has a ridge penalty of its own.
_LINEAR, _BEND, _DRIFT, _FADE = range(4)
# A guess at each kind's size, in log hazard, which counts as much as `_GUESS_WEIGHT` coefficients.
_USUAL_SIZE, _GUESS_WEIGHT = np.array([0.15, 0.07, 0.07, 0.3]), 1.0
# Degrees of freedom of the t prior on linear effects. It spares a strong variable among many weak ones.
_TAILS = 4.0
_MOST_FLEXIBLE = 16
_FOLDS, _PENALTY_ROUNDS = 5, 6


@dataclass(eq=False, repr=False)
class CoxHazards(HazardModel):
    """A Cox model for each cause, on columns of about unit spread with no gaps.

    The strongest columns also get a restricted cubic spline, and an effect that drifts over the periods of
    follow-up. Penalties are chosen by empirical Bayes, so bends and drifts vanish where the data show none.

    Parameters
    ----------
    horizon
        The time by which `predict_proba` gives the risk of the event.
    n_causes
        One for the event, and one for each competing event.
    calibrate
        Whether to rescale the log hazard ratios by a cross-validated slope.
    random_state
        Seeds the folds of that calibration.

    Attributes
    ----------
    coef_
        [column or bend, cause]: the constant effects, before calibration.
    drift_, trend_
        In a period, a column's effect is greater by its `drift_` times that period's `trend_`.
    baseline_, ends_, cuts_, slopes_, last_time_
        The baseline hazard in each interval, where intervals and periods end, the calibration slopes, and the
        latest time that the follow-up supports.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 3))
    >>> time = rng.exponential(np.exp(-X[:, 0]))
    >>> model = CoxHazards(horizon=1).fit(X, np.c_[time.clip(max=2), time < 2])
    >>> model.predict_cumulative_incidence([[0, 0, 0]], [0.5, 3]).round(1).ravel().tolist()
    [0.4, nan]
    """

    horizon: float = 1.0
    n_causes: int = 1
    calibrate: bool = True
    random_state: Seed = None

    def _fit(self, training: Training) -> None:
        time, cause = follow_up_of(training)
        X, weights, n_periods = training.X, per_patient(training), len(self.cuts_) + 1
        period = np.searchsorted(self.cuts_, time)
        self.trend_ = np.column_stack(
            [_trend(period[cause == EVENT + code], n_periods) for code in range(self.n_causes)]
        )
        linear = np.column_stack(
            [_linear_fit(X, time, cause == EVENT + code, weights) for code in range(self.n_causes)]
        )
        # The event counts for most, since its risk is the one reported.
        strength = np.abs(linear) @ np.r_[2.0, np.ones(self.n_causes - 1)] * X.std(axis=0)
        ranked = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)]
        self._choose_splines(X, weights, ranked)
        columns, drifting = self._expanded(X), np.eye(X.shape[1])[:, ranked[:_MOST_FLEXIBLE]]
        n_constant = columns.shape[1]
        kinds = np.repeat(
            [_LINEAR, _BEND, _DRIFT, _FADE], [len(linear), n_constant - len(linear), drifting.shape[1], 1]
        )
        self.coef_, self.drift_ = np.zeros((n_constant, self.n_causes)), np.zeros_like(linear)
        self._cross_validated = np.zeros((len(X), n_periods, self.n_causes))
        folds = patient_folds(training, _FOLDS, self.random_state)
        for code in range(self.n_causes):
            # The last direction is the whole linear predictor, since effects tend to fade together.
            directions = np.c_[drifting, linear[:, code]]
            design, event = np.c_[columns, X @ directions], cause == EVENT + code
            scales = np.where(kinds < _DRIFT, 1.0, self.trend_[:, code, None])
            likelihood = partial(
                PeriodRiskSets(time, event, weights, self.cuts_).derivatives, design, scales=scales
            )
            start = np.r_[linear[:, code], np.zeros(len(kinds) - len(linear))]
            best, ridge = _empirical_bayes(likelihood, start, kinds)
            self.coef_[:, code], self.drift_[:, code] = best[:n_constant], directions @ best[n_constant:]
            for fold in np.unique(folds) if self.calibrate else ():
                held = folds == fold
                # One Newton step from the full fit is within a second-order term of a refit.
                others = PeriodRiskSets(time, event, weights * ~held, self.cuts_)
                _, gradient, information = others.derivatives(design, best, scales)
                refit = best + solve_symmetric(information + np.diag(ridge), gradient - ridge * best)
                self._cross_validated[held, :, code] = design[held] @ (scales * refit).T
        if not self.calibrate:
            del self._cross_validated

    def _held_out(self, training: Training) -> Floats:
        # Handed over, so that no patient's own value is stored with the model.
        held_out = self._cross_validated
        del self._cross_validated
        return held_out

    def _choose_splines(self, X: Floats, weights: Floats, ranked: Codes) -> None:
        self.splines_: list[tuple[int, Floats, Floats]] = []
        for column in ranked.tolist():
            knots, mixing = spline_basis(X[:, column], weights)
            if len(knots):
                self.splines_.append((column, knots, mixing))
            if len(self.splines_) == _MOST_FLEXIBLE:
                break

    def _expanded(self, X: Floats) -> Floats:
        return np.hstack(
            [X, *(bends(X[:, column], knots, mixing) for column, knots, mixing in self.splines_)]
        )

    def _log_ratios(self, X: Floats) -> Floats:
        return (self._expanded(X) @ self.coef_)[:, None] + self.trend_ * (X @ self.drift_)[:, None]

    def additive_form(self) -> HazardsForm:
        """The same model as plain data, calibration included. Competing events are numbered."""
        trend = self.trend_[np.searchsorted(self.cuts_, self.ends_)]
        causes = []
        for code, slope in enumerate(self.slopes_.tolist()):
            coef, intercept, first = self.coef_[:, code], 0.0, self.n_features_in_
            terms = [Term(column=at, slope=each) for at, each in enumerate(coef[:first].tolist())]
            for column, knots, mixing in self.splines_:
                bent, first = coef[first : first + mixing.shape[1]], first + mixing.shape[1]
                constant, terms[column] = spline_term(column, coef[column], knots, mixing, bent)
                intercept += constant
            predictors = [LinearPredictor(intercept=intercept, terms=terms)]
            if len(self.cuts_):
                drifts = [
                    Term(column=at, slope=each) for at, each in enumerate(self.drift_[:, code].tolist())
                ]
                predictors.append(LinearPredictor(terms=drifts, by_interval=trend[:, code].tolist()))
            causes.append(
                Cause(
                    name=f"Competing event {code}" if code else "Event",
                    baseline=self.baseline_[:, code].tolist(),
                    predictors=[each.rescaled(slope) for each in predictors],
                )
            )
        return HazardsForm(times=self.ends_.tolist(), horizon=self.horizon, causes=causes)


def _trend(periods: Codes, n_periods: int) -> Floats:
    """Each period's mean rank among a cause's events, centred so that a drift cannot pass for a constant effect."""
    counts = np.bincount(periods, minlength=n_periods)
    return 3 * (share_below(counts.astype(float)) - 0.5) if len(periods) else np.zeros(n_periods)


def _linear_fit(X: Floats, time: Floats, event: np.ndarray, weights: Floats) -> Floats:
    risk_sets, n_columns = PeriodRiskSets(time, event, weights, np.empty(0)), X.shape[1]
    likelihood = partial(risk_sets.derivatives, X, scales=np.ones((1, n_columns)))
    return _empirical_bayes(likelihood, np.zeros(n_columns), np.full(n_columns, _LINEAR))[0]


def _empirical_bayes(
    likelihood: Callable[[Floats], Derivatives], start: Floats, kinds: Codes
) -> tuple[Floats, Floats]:
    """The coefficients and their ridge penalties, which are tuned on the likelihood's quadratic approximation.

    Each round is MacKay's update: a kind's prior variance is its sum of squares per effective parameter.
    """
    _, gradient, information = likelihood(start)
    target, variances = gradient + information @ start, _USUAL_SIZE**2
    ridge, spared = 1 / variances[kinds], np.ones(len(kinds))
    for _ in range(_PENALTY_ROUNDS):
        covariance = solve_symmetric(information + np.diag(ridge), np.eye(len(kinds)))
        best, effective = covariance @ target, 1 - ridge * covariance.diagonal()
        squares = np.bincount(kinds, best**2 / spared, len(variances)) + _GUESS_WEIGHT * _USUAL_SIZE**2
        variances = squares / (np.bincount(kinds, effective, len(variances)) + _GUESS_WEIGHT)
        spared = np.where(kinds == _LINEAR, (_TAILS + best**2 / variances[kinds]) / (_TAILS + effective), 1)
        ridge = 1 / (variances[kinds] * spared)
    return maximise(likelihood, start, ridge).coefficients, ridge
