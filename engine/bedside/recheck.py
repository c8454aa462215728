"""A frozen model on a newer export: what has shifted, whether it still holds, and recalibrating it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from engine.additive.form import NO_SOFTENING, AdditiveForm
from engine.arrays import Floats
from engine.bedside.external import ExternalValidation, Shift, lesser_shift, one_hold_out
from engine.bedside.model import Bedside
from engine.bedside.recalibration import Recalibration
from engine.cohort.metadata import FEW_PATIENTS, Variable
from engine.cohort.new_data.coding import coded
from engine.cohort.new_data.later import Export
from engine.explain.paths import Paths, probabilities_along
from engine.explain.predictor import Predictor, weights_for_mean
from engine.models.base import CurveModel, VariableUse, variable_use
from engine.models.calibration import exact_log_scores, fit_curve, log_scores, rescaled, softening_for
from engine.models.written import calibrated, form_of
from engine.statistics import standardised_difference
from engine.tables import as_categories
from engine.text import counted, listed
from engine.validation.estimates import HeldOut, Interval
from engine.validation.tasks import training_of


@dataclass(frozen=True)
class Recalibrated:
    model: Any
    curve: Recalibration

    def predict_proba(self, X: Floats) -> Floats:
        return self._rescaled(self.model.predict_proba(X))

    def probabilities_along(self, paths: Paths) -> Floats:
        return self._rescaled(probabilities_along(self.model, paths))

    def _rescaled(self, own: Floats) -> Floats:
        curve = self.curve
        return rescaled(own, curve.slope, np.array(curve.offsets), curve.softening, curve.floor)

    def variable_use(self) -> VariableUse:
        return variable_use(self.model)

    def additive_form(self) -> AdditiveForm | None:
        curve = self.curve
        return calibrated(
            form_of(self.model), curve.slope, np.array(curve.offsets), curve.softening, curve.floor
        )


@dataclass(frozen=True)
class RecalibratedHazards(Recalibrated):
    """For a model with a curve, whose slope and second offset apply to the event's log hazard at every time."""

    @cached_property
    def _moved(self) -> Any:
        return self.model.recalibrated(self.curve.slope, self.curve.offsets[1])

    @property
    def last_time_(self) -> float:
        return self.model.last_time_

    def predict_proba(self, X: Floats) -> Floats:
        return self._moved.predict_proba(X)

    def probabilities_along(self, paths: Paths) -> Floats:
        return probabilities_along(self._moved, paths)

    def predict_cumulative_incidence(self, X: Floats, times: Floats) -> Floats:
        return self._moved.predict_cumulative_incidence(X, times)

    def additive_form(self) -> AdditiveForm | None:
        return form_of(self._moved)


def recalibrated(predictor: Predictor, curve: Recalibration) -> Predictor:
    metadata = predictor.cohort.changed(event_rate=curve.event_rate)
    wrapper = RecalibratedHazards if isinstance(predictor.model, CurveModel) else Recalibrated
    adjusted = replace(predictor, cohort=metadata, model=wrapper(predictor.model, curve))
    risks = adjusted.probabilities(adjusted.background)[:, metadata.event]
    return replace(adjusted, background_weights=weights_for_mean(risks, curve.event_rate))


@dataclass(frozen=True, eq=False)
class Recheck(ExternalValidation):
    bedside: Bedside
    export: Export

    @cached_property
    def held_out(self) -> HeldOut:
        cohort, predictor = self.export.cohort, self.bedside.predictor
        probabilities = predictor.probabilities(cohort.X[:, predictor.inputs])
        return one_hold_out(probabilities, cohort.outcomes, cohort.groups)

    @property
    def code(self) -> int:
        return self.bedside.metadata.event

    @property
    def validated(self) -> Interval:
        return self.bedside.auroc

    @property
    def earlier_rate(self) -> float:
        return self.bedside.metadata.event_rate

    @cached_property
    def shifts(self) -> list[Shift]:
        """The most serious first."""
        predictor, frame = self.bedside.predictor, self.export.frame
        found = [
            _shift(variable, self.bedside.cohort.X[:, at], frame[variable.name])
            for at, variable in zip(predictor.inputs, predictor.variables, strict=True)
        ]
        return sorted(found, key=Shift.rank)

    def curve(self) -> Recalibration:
        """Fitted on the model's own output, so that recalibrations never pile up."""
        model = self.bedside.predictor.model
        own = model.model if isinstance(model, Recalibrated) else model
        cohort = self.export.cohort
        if isinstance(own, CurveModel):
            slope, log_factor = cast(Any, own).recalibration(cohort.X, cohort.time, cohort.outcomes.cause)
            return Recalibration(slope=slope, offsets=(0, log_factor), event_rate=self.event_rate, floor=0.0)
        training = training_of(cohort).take(cohort.known)
        predictor = replace(self.bedside.predictor, model=own)
        risks = predictor.probabilities(training.X[:, predictor.inputs])
        softening = softening_for(risks) if form_of(own) is None else NO_SOFTENING
        scores = log_scores(risks, softening) if softening > NO_SOFTENING else exact_log_scores(risks)
        slope, offsets = fit_curve(scores, training, training.prior)
        return Recalibration(
            slope=slope, offsets=offsets.tolist(), event_rate=self.event_rate, softening=softening, floor=0.0
        )


def _shift(variable: Variable, before: Floats, column: pd.Series) -> Shift:
    after = coded(variable, column)
    missing = (float(np.isnan(before).mean()), float(column.isna().mean()))
    then, now = before[~np.isnan(before)], after[~np.isnan(after)]
    remark, suspect, difference, typical = "", False, 0.0, ("", "")
    strange = np.isnan(after) & column.notna().to_numpy()
    if len(then) and len(now):
        typical, difference = _compared(variable, then, now)
    if strange.any():
        codes = listed(as_categories(column)[strange].unique().tolist(), 4)
        remark = f"New codes in {counted(np.count_nonzero(strange), 'row')}: {codes}"
        suspect = np.count_nonzero(strange) > column.count() / 2
    elif variable.kind == "number" and not variable.two_valued and _on_another_scale(then, now):
        remark, suspect = "Its usual values no longer overlap. Has the unit changed?", True
    else:
        remark = lesser_shift(missing, difference, 1 / max(len(then), 1) + 1 / max(len(now), 1))
    return Shift(variable, typical, missing, difference, remark, suspect)


def _compared(variable: Variable, then: Floats, now: Floats) -> tuple[tuple[str, str], float]:
    """Medians, or the shares of the level that changed most, and the standardised difference."""

    def difference(a: Floats, b: Floats) -> float:
        return standardised_difference([a.mean(), b.mean()], np.maximum([a.var(), b.var()], 1e-12))

    if variable.kind == "number" and not variable.two_valued:
        return (variable.spell(np.median(then)), variable.spell(np.median(now))), difference(then, now)
    level = max(np.unique(then)[::-1], key=lambda code: round(difference(then == code, now == code), 9))
    before, after = (f"{np.mean(each == level):.0%} {variable.spell(level)}" for each in (then, now))
    return (before, after), difference(then == level, now == level)


def _on_another_scale(then: Floats, now: Floats) -> bool:
    """The middle 80% of each do not meet, or the middle halves do not and the medians are fivefold apart."""
    if min(len(then), len(now)) < FEW_PATIENTS:
        return False
    lower, upper = sorted(
        (np.quantile(each, [0.1, 0.25, 0.5, 0.75, 0.9]) for each in (then, now)), key=lambda q: q[2]
    )
    return bool(upper[0] > lower[4] or (upper[1] > lower[3] and upper[2] > 5 * lower[2] > 0))
