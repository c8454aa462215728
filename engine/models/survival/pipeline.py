"""A whole time-to-event method as one estimator: impute, select, encode, and model the hazards."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from engine.arrays import Codes, Floats
from engine.cohort.outcomes.observed import outcomes_by
from engine.models.calibration import INNER_FOLDS
from engine.models.pipeline import ClinicalPipeline
from engine.models.survival.hazards import HazardModel, checked_follow_up, follow_up_of, patient_folds
from engine.models.training import Training, checked_rows, fit_on
from engine.optimizers.progress import watching


class SurvivalPipeline(ClinicalPipeline):
    """A `ClinicalPipeline` whose `classifier` is a `HazardModel`, and whose `y` is the time and the cause.

    The hazards are learnt from every row, censored or not. An imputer or selector sees the outcome at the
    horizon, weighted for censoring; with a selector, calibration uses refits of the whole pipeline.

    Examples
    --------
    >>> from engine.models.survival.cox import CoxHazards
    >>> rng = np.random.default_rng(0)
    >>> X, y = rng.normal(50, 10, (200, 2)), np.c_[rng.exponential(size=200), rng.integers(3, size=200)]
    >>> model = SurvivalPipeline(CoxHazards(horizon=1, n_causes=2)).fit(X, y)
    >>> model.predict_cumulative_incidence([[60, np.nan]], [0.5, 1, 2]).shape
    (1, 3, 2)
    """

    classifier: HazardModel
    classifier_: HazardModel

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        training = checked_follow_up(self, X, y, sample_weight, groups)
        self._fit_steps(training, calibrate=self.selector is None)
        if self.selector is not None:
            encoded = training.with_features(self.encoded(training.X))
            self.classifier_.fit_baseline(encoded, self._cross_fit(training))
        return self

    def _fit_steps(self, training: Training, calibrate: bool) -> None:
        self.n_features_in_ = training.X.shape[1]
        self._choose(self._at_horizon(training) if self.imputer or self.selector else training)
        encoded = self._encode(training)
        self.classifier_ = fit_on(clone(self.classifier).set_params(calibrate=calibrate), encoded)
        self._find_inputs()

    def _at_horizon(self, training: Training) -> Training:
        time, cause = follow_up_of(training)
        # A fold may have lost the few who were followed to the horizon.
        outcomes = outcomes_by(time, cause, min(self.classifier.horizon, time.max())).reweighted()
        return replace(training, y=outcomes.y, weights=training.weights * outcomes.weights).take(
            outcomes.known
        )

    def _cross_fit(self, training: Training) -> Floats:
        """[row, period, cause]: log hazard ratios from fits that did not see the row."""
        model, folds = self.classifier_, patient_folds(training, INNER_FOLDS, self.random_state)
        middles = (np.r_[0, model.cuts_] + np.r_[model.cuts_, model.last_time_]) / 2
        held_out = np.zeros((len(training), len(middles), model.n_causes))
        for held in (folds == fold for fold in np.unique(folds)):
            if len(np.unique(self._at_horizon(others := training.take(~held)).y)) == 2:
                with watching(None):
                    (refit := clone(self))._fit_steps(others, calibrate=False)
                held_out[held] = refit.classifier_.log_hazard_ratios(refit.encoded(training.X[held]), middles)
        return held_out

    @property
    def last_time_(self) -> float:
        return self.classifier_.last_time_

    def predict_cumulative_incidence(self, X: ArrayLike, times: ArrayLike) -> Floats:
        """[row, time, cause]; see `HazardModel`."""
        return self.classifier_.predict_cumulative_incidence(self.encoded(checked_rows(self, X)), times)

    def recalibration(self, X: Floats, time: Floats, cause: Codes) -> tuple[float, float]:
        return self.classifier_.recalibration(self.encoded(X), time, cause)

    def recalibrated(self, slope: float, log_factor: float) -> Self:
        model = copy(self)
        model.classifier_ = self.classifier_.recalibrated(slope, log_factor)
        return model
