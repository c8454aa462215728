"""A frozen model on a newer export: what has shifted, whether it still holds, and recalibrating it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.bedside.model import Bedside
from engine.bedside.recalibration import Recalibration
from engine.cohort.metadata import FEW_PATIENTS, Variable
from engine.cohort.new_data.coding import coded
from engine.cohort.new_data.later import Export
from engine.explain.predictor import Predictor, weights_for_mean
from engine.models.base import VariableUse, variable_use
from engine.models.calibration import fit_curve, log_scores, rescaled, softening_for
from engine.statistics import standardised_difference
from engine.tables import as_categories
from engine.text import listed
from engine.validation.calibration import Calibration, calibration
from engine.validation.estimates import HeldOut, Interval, auroc
from engine.validation.tasks import training_of
from engine.validation.verdict import EVENTS_FOR_A_HOLD_OUT, Verdict

# With fewer patients in a class, a new curve would be noisier than the drift that it corrects.
PATIENTS_TO_RECALIBRATE = 30
_NOTABLE_DIFFERENCE = 0.2
_NOTABLE_GAPS = 0.2


@dataclass(frozen=True)
class Recalibrated:
    model: Any
    curve: Recalibration

    def predict_proba(self, X: Floats) -> Floats:
        curve, own = self.curve, self.model.predict_proba(X)
        return rescaled(own, curve.slope, np.array(curve.offsets), curve.softening, curve.floor)

    def variable_use(self) -> VariableUse:
        return variable_use(self.model)


def recalibrated(predictor: Predictor, curve: Recalibration) -> Predictor:
    metadata = predictor.cohort.changed(event_rate=curve.event_rate)
    adjusted = replace(predictor, cohort=metadata, model=Recalibrated(predictor.model, curve))
    risks = adjusted.probabilities(adjusted.background)[:, metadata.event]
    return replace(adjusted, background_weights=weights_for_mean(risks, curve.event_rate))


@dataclass(frozen=True)
class Shift:
    """One variable, then and now. `difference` is standardised, and `suspect` marks a likely change of unit or code."""

    variable: Variable
    typical: tuple[str, str]
    missing: tuple[float, float]
    difference: float
    remark: str
    suspect: bool


@dataclass(frozen=True, eq=False)
class Recheck:
    bedside: Bedside
    export: Export

    @cached_property
    def held_out(self) -> HeldOut:
        cohort, predictor = self.export.cohort, self.bedside.predictor
        probabilities = predictor.probabilities(cohort.X[:, predictor.inputs])
        return HeldOut(
            probabilities[None], np.zeros((1, len(cohort.y)), np.intp), cohort.outcomes, cohort.groups
        )

    @property
    def events(self) -> int:
        return int(
            np.count_nonzero(self.held_out.scored[0] & (self.held_out.y == self.bedside.metadata.event))
        )

    @property
    def event_rate(self) -> float:
        return float(
            np.average(self.held_out.y == self.bedside.metadata.event, weights=self.held_out.weights)
        )

    @property
    def measurable(self) -> bool:
        return self.held_out.rarest >= FEW_PATIENTS

    @cached_property
    def auroc(self) -> Interval:
        return auroc(self.held_out).proportion_interval()

    @property
    def change(self) -> Interval:
        """In AUROC since validation. The two sets of patients are independent, so their margins add in square."""
        now, then = self.auroc, self.bedside.auroc
        change = now.value - then.value
        down = np.hypot(now.value - now.low, then.high - then.value)
        return Interval(change, change - down, change + np.hypot(now.high - now.value, then.value - then.low))

    @cached_property
    def calibration(self) -> Calibration:
        return calibration(self.held_out, self.bedside.metadata.event)

    @cached_property
    def shifts(self) -> list[Shift]:
        """The most serious first."""
        predictor, frame = self.bedside.predictor, self.export.frame
        found = [
            _shift(variable, self.bedside.cohort.X[:, at], frame[variable.name])
            for at, variable in zip(predictor.inputs, predictor.variables, strict=True)
        ]
        return sorted(found, key=lambda shift: (not shift.suspect, not shift.remark, -shift.difference))

    @property
    def suspects(self) -> list[str]:
        return [shift.variable.label for shift in self.shifts if shift.suspect]

    @property
    def ranks_badly(self) -> bool:
        return self.change.high < 0 or self.auroc.low <= 0.5

    @property
    def why_not_recalibrate(self) -> str | None:
        if self.suspects:
            return "Recalibrating needs an export whose units and codes are unchanged."
        if self.held_out.rarest < PATIENTS_TO_RECALIBRATE:
            return f"Recalibrating needs {PATIENTS_TO_RECALIBRATE} new patients with each outcome."
        if self.ranks_badly:
            return "Recalibrating cannot help a model that no longer tells patients apart. Fit a new one."
        return None

    @property
    def drifted(self) -> bool:
        return self.measurable and bool(self.calibration.faults)

    @property
    def failed(self) -> bool:
        """Whether it shows a fault in the model, and not just too few patients or a faulty export."""
        if self.suspects or not self.measurable:
            return False
        enough = self.held_out.rarest >= EVENTS_FOR_A_HOLD_OUT
        return self.change.high < 0 or self.drifted or (enough and self.ranks_badly)

    @cached_property
    def verdict(self) -> Verdict:
        size = f"{len(self.held_out.y):,} new rows, with {self.events:,} events."
        if self.suspects:
            advice = (
                f"The unit or coding of {listed(self.suspects, 4)} seems to have changed, which spoils "
                "every figure here."
            )
            return Verdict("Check the export first", [size, advice])
        if not self.measurable:
            return Verdict("Too few events to tell", [size])
        ranking = f"AUROC is {self.auroc}, against {self.bedside.auroc.value:.2f} in validation."
        sentences = [size, ranking, self.calibration.in_words]
        if self.change.high < 0:
            return Verdict(
                "It tells patients apart less well than it did",
                [*sentences, "Recalibrating cannot mend that."],
            )
        if self.calibration.faults:
            return Verdict("Its risks have drifted", sentences)
        if self.held_out.rarest < EVENTS_FOR_A_HOLD_OUT:
            wanted = (
                f"No drift shows, but a re-check wants {EVENTS_FOR_A_HOLD_OUT} patients with each outcome."
            )
            return Verdict("Cannot tell yet", [*sentences, wanted])
        if self.auroc.low <= 0.5:
            return Verdict("No better than chance", sentences)
        return Verdict("No sign of drift", sentences, favourable=True)

    def curve(self) -> Recalibration:
        """Fitted on the model's own output, so that recalibrations never pile up."""
        model = self.bedside.predictor.model
        own = model.model if isinstance(model, Recalibrated) else model
        training = training_of(self.export.cohort).take(self.export.cohort.known)
        predictor = replace(self.bedside.predictor, model=own)
        risks = predictor.probabilities(training.X[:, predictor.inputs])
        softening = softening_for(risks)
        slope, offsets = fit_curve(log_scores(risks, softening), training, training.prior)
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
        remark = f"New codes in {np.count_nonzero(strange):,} rows: {codes}"
        suspect = np.count_nonzero(strange) > column.count() / 2
    elif variable.kind == "number" and not variable.two_valued and _on_another_scale(then, now):
        remark, suspect = "Its usual values no longer overlap. Has the unit changed?", True
    elif abs(missing[1] - missing[0]) >= _NOTABLE_GAPS:
        remark = f"Recorded {'less' if missing[1] > missing[0] else 'more'} often"
    elif difference >= _NOTABLE_DIFFERENCE + np.sqrt(1 / max(len(then), 1) + 1 / max(len(now), 1)):
        remark = "The case mix has shifted"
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
