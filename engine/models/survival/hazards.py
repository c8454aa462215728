"""The base of every model with a curve: a baseline hazard for each cause, times each patient's ratios."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from sklearn.utils import check_array, check_consistent_length, gen_batches
from sklearn.utils.validation import validate_data

from engine.additive.form import incidence
from engine.arrays import Codes, Floats
from engine.cohort.outcomes.observed import EVENT
from engine.errors import InputError
from engine.models.base import Classifier
from engine.models.survival.timeline import (
    PeriodRiskSets,
    baseline_steps,
    interval_ends,
    last_supported,
    period_ends,
)
from engine.models.training import Seed, Training, assign_folds, checked_rows, checked_weights
from engine.statistics.incidence import aalen_johansen
from engine.statistics.regression import maximise

# As in the additive form, so that the two agree on any patient.
_MOST_LOG_RATIO = 50
_LEAST_SLOPE = 0.01
# A pull towards slope 1. Both models are already shrunk, and a slope from few events is mostly noise.
_SLOPE_SD = 0.4
_ROWS_A_BATCH = 2_000
_MOST_LOG_FACTOR = 12


def follow_up_of(training: Training) -> tuple[Floats, Codes]:
    """The time and cause of rows whose `y` has those two columns."""
    return training.y[:, 0], training.y[:, 1].astype(np.intp)


def checked_follow_up(
    estimator: Classifier,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
) -> Training:
    """Check the arguments of `fit`. The rows come back in descending order of time, without any of weight 0."""
    gaps = "allow-nan" if estimator.accepts_missing else True
    rows, follow_up = (
        validate_data(estimator, X, dtype=np.float64, ensure_all_finite=gaps),
        check_array(y, dtype=float),
    )
    if follow_up.shape[1] != 2 or (follow_up < 0).any() or (follow_up[:, 1] % 1).any():
        raise ValueError(
            "y needs two columns: the time, and the cause (0 censored, 1 the event, 2 on competing)."
        )
    patients = (
        np.arange(len(rows)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    )
    check_consistent_length(rows, follow_up, patients)
    training = Training(rows, follow_up, checked_weights(sample_weight, len(rows)), patients)
    order = np.argsort(-follow_up[:, 0], kind="stable")
    estimator.classes_ = np.arange(2)
    order = order[training.weights[order] > 0]
    return training if np.array_equal(order, np.arange(len(rows))) else training.take(order)


class HazardModel(Classifier):
    """Cause-specific hazards, whose ratios may differ between a few periods of follow-up.

    As a classifier, it tells whether the event comes by the `horizon`. Subclasses write `_fit`, and
    `_log_ratios` and `_held_out`, which give log hazard ratios by [row, period, cause].
    """

    horizon: float
    n_causes: int
    calibrate: bool

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`y` has two columns: the time, and the cause (0 censored, 1 the event, and from 2 the competing)."""
        training = checked_follow_up(self, X, y, sample_weight, groups)
        time, cause = follow_up_of(training)
        if cause.max() > self.n_causes:
            raise ValueError(f"There is a cause numbered {cause.max()}, but n_causes is {self.n_causes}.")
        self.last_time_ = last_supported(time, training.groups, self.horizon)
        self.ends_ = interval_ends(time, cause, self.horizon, self.last_time_)
        self.cuts_ = period_ends(time, cause, self.horizon, self.ends_)
        self._fit(training)
        self.fit_baseline(training, self._held_out(training) if self.calibrate else None)
        return self

    def fit_baseline(self, training: Training, held_out: Floats | None) -> None:
        """Calibrate: a slope for each cause from `held_out` log ratios, and then the baseline hazards."""
        time, cause = follow_up_of(training)
        self.slopes_ = np.ones(self.n_causes)
        for code in range(self.n_causes if held_out is not None else 0):
            self.slopes_[code] = self._slope(training, code, held_out[..., code], np.inf)  # type: ignore[index]
        log_ratios = (self._training_log_ratios(training) * self.slopes_).clip(
            -_MOST_LOG_RATIO, _MOST_LOG_RATIO
        )
        times, steps = baseline_steps(time, cause, training.weights, log_ratios, self.cuts_)
        interval, n_intervals = np.searchsorted(self.ends_, times), len(self.ends_)
        self.baseline_ = np.column_stack(
            [np.bincount(interval, each, n_intervals)[:n_intervals] for each in steps.T]
        )

    def _slope(self, training: Training, code: int, log_ratios: Floats, until: float) -> float:
        time, cause = follow_up_of(training)
        risk_sets = PeriodRiskSets(
            time, (cause == EVENT + code) & (time <= until), per_patient(training), self.cuts_
        )
        fit = maximise(
            lambda change: risk_sets.slope_derivatives(log_ratios, 1 + change[0]),
            np.zeros(1),
            np.array([_SLOPE_SD**-2]),
        )
        return max(1 + float(fit.coefficients[0]), _LEAST_SLOPE)

    def predict_cumulative_incidence(self, X: ArrayLike, times: ArrayLike) -> Floats:
        """[row, time, cause]: the chance that follow-up has ended in each cause by then; NaN past `last_time_`."""
        return self._incidence(checked_rows(self, X), np.asarray(times, float))

    def log_hazard_ratios(self, X: ArrayLike, times: ArrayLike) -> Floats:
        """[row, time, cause], calibrated."""
        return self._log_ratios(checked_rows(self, X))[:, np.searchsorted(self.cuts_, times)] * self.slopes_

    def _probabilities(self, X: Floats) -> Floats:
        risk = self._incidence(X, np.array([self.horizon]))[:, 0, 0]
        return np.c_[1 - risk, risk]

    def _incidence(self, X: Floats, times: Floats) -> Floats:
        return self.incidence_from(self._log_ratios(X), times)

    def incidence_from(self, log_ratios: Floats, times: Floats) -> Floats:
        """[row, time, cause], from uncalibrated log hazard ratios by [row, period, cause]."""
        needed = slice(np.searchsorted(self.ends_, times.max(initial=0)) + 1)
        ends, found = self.ends_[needed], np.empty((len(log_ratios), len(times), self.n_causes))
        period = np.searchsorted(self.cuts_, ends)
        for rows in gen_batches(len(log_ratios), _ROWS_A_BATCH):
            ratios = np.exp(np.minimum(log_ratios[rows] * self.slopes_, _MOST_LOG_RATIO))
            found[rows] = incidence(ratios[:, period] * self.baseline_[needed], ends, times)
        return found.clip(0, 1)

    def recalibration(self, X: Floats, time: Floats, cause: Codes) -> tuple[float, float]:
        """The slope and log factor for `recalibrated` that fit these patients' follow-up to the horizon."""
        order = np.argsort(-time, kind="stable")
        X, time, cause = X[order], time[order], cause[order]
        training = Training(X, np.c_[time, cause], np.ones(len(X)), np.arange(len(X)))
        slope = self._slope(training, 0, self._log_ratios(X)[..., 0] * self.slopes_[0], self.horizon)
        observed = aalen_johansen(time, cause).at([min(self.horizon, time.max())])[0, 0]

        def excess(log_factor: float) -> float:
            return self.recalibrated(slope, log_factor)._probabilities(X)[:, 1].mean() - observed

        reach = _MOST_LOG_FACTOR
        if excess(-reach) * excess(reach) > 0:
            raise InputError("The new patients' risks are too far from the model's to recalibrate it.")
        return slope, float(brentq(excess, -reach, reach))

    def recalibrated(self, slope: float, log_factor: float) -> Self:
        """A copy in which the event's log hazard ratios are multiplied by `slope`, and its baseline by a factor."""
        model, is_event = copy(self), np.arange(self.n_causes) == 0
        model.slopes_ = self.slopes_ * np.where(is_event, slope, 1)
        model.baseline_ = self.baseline_ * np.exp(log_factor * is_event)
        return model

    def _log_ratios(self, X: Floats) -> Floats:
        raise NotImplementedError

    def _held_out(self, training: Training) -> Floats:
        raise NotImplementedError

    def _training_log_ratios(self, training: Training) -> Floats:
        return self._log_ratios(training.X)


def per_patient(training: Training) -> Floats:
    """Weights that add up to the number of patients, so that a patient's many rows earn no confidence."""
    return training.weights * len(np.unique(training.groups)) / training.weights.sum()


def patient_folds(training: Training, n_folds: int, seed: Seed) -> Codes:
    """Folds of whole patients, stratified by cause."""
    return assign_folds(follow_up_of(training)[1], training.groups, n_folds, seed)
