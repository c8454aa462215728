"""External validation: how a model's untouched risks hold on other patients, and what updating them would gain."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, xlogy

from engine.arrays import Codes, Floats
from engine.cohort.metadata import FEW_PATIENTS, Variable
from engine.cohort.outcomes.observed import Outcomes
from engine.models.training import assign_folds
from engine.text import listed
from engine.validation.accuracy import brier_score
from engine.validation.calibration import Calibration, calibration
from engine.validation.decisions import net_benefit
from engine.validation.estimates import Estimate, HeldOut, Interval, auroc
from engine.validation.verdict import EVENTS_FOR_A_HOLD_OUT, Verdict

# With fewer patients in a class, a new curve would be noisier than the drift that it corrects.
PATIENTS_TO_RECALIBRATE = 30
_NOTABLE_DIFFERENCE = 0.2
_NOTABLE_GAPS = 0.2
_FOLDS = 10
_CANNOT_TELL = "Cannot tell yet"
_LEAST_RISK, _LEAST_SLOPE = 1e-6, 0.01


@dataclass(frozen=True)
class Shift:
    """One variable, then and now. `difference` is standardised, and `suspect` marks a likely change of unit or code."""

    variable: Variable
    typical: tuple[str, str]
    missing: tuple[float, float]
    difference: float
    remark: str
    suspect: bool

    def rank(self) -> tuple[bool, bool, float]:
        """The most serious sorts first."""
        return not self.suspect, not self.remark, -self.difference


def lesser_shift(missing: tuple[float, float], difference: float, variance: float) -> str:
    """A remark on a variable whose unit and codes are unchanged. `variance` is the difference's, by chance."""
    if abs(missing[1] - missing[0]) >= _NOTABLE_GAPS:
        return f"Recorded {'less' if missing[1] > missing[0] else 'more'} often"
    return "The case mix has shifted" if difference >= _NOTABLE_DIFFERENCE + np.sqrt(variance) else ""


def one_hold_out(probabilities: Floats, outcomes: Outcomes, groups: Codes) -> HeldOut:
    """From each class's probability, or from the risk of the second of two."""
    if probabilities.ndim == 1:
        probabilities = np.c_[1 - probabilities, probabilities]
    return HeldOut(probabilities[None], np.zeros((1, len(groups)), np.intp), outcomes, groups)


class ExternalValidation:
    """Subclasses give the `held_out` risks of class `code`, and whatever is known of the model's own patients."""

    ROWS, FAULT, MISCALIBRATED, HOLDS = "new rows", "drift", "Its risks have drifted", "No sign of drift"
    RANKS_ONLY = _CANNOT_TELL

    @cached_property
    def held_out(self) -> HeldOut:
        raise NotImplementedError

    @property
    def code(self) -> int:
        return 1

    @property
    def validated(self) -> Interval | None:
        """The AUROC in the model's own study."""
        return None

    @property
    def earlier_rate(self) -> float | None:
        return None

    @cached_property
    def shifts(self) -> list[Shift]:
        return []

    @property
    def events(self) -> int:
        return int(np.count_nonzero(self.held_out.scored[0] & (self.held_out.y == self.code)))

    @property
    def event_rate(self) -> float:
        return float(np.average(self.held_out.y == self.code, weights=self.held_out.weights))

    @property
    def measurable(self) -> bool:
        return self.held_out.rarest >= FEW_PATIENTS

    @cached_property
    def auroc(self) -> Interval:
        return auroc(self.held_out).proportion_interval()

    @property
    def change(self) -> Interval:
        """In AUROC since validation. The two sets of patients are independent, so their margins add in square.

        It is NaN where no validated figure is known.
        """
        now, then = self.auroc, self.validated or Interval(np.nan, np.nan, np.nan)
        change = now.value - then.value
        down = np.hypot(now.value - now.low, then.high - then.value)
        return Interval(change, change - down, change + np.hypot(now.high - now.value, then.value - then.low))

    @cached_property
    def calibration(self) -> Calibration:
        return calibration(self.held_out, self.code)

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
        size = f"{len(self.held_out.y):,} {self.ROWS}, with {self.events:,} events."
        if self.suspects:
            advice = (
                f"The unit or coding of {listed(self.suspects, 4)} seems to have changed, which spoils "
                "every figure here."
            )
            return Verdict("Check the export first", [size, advice])
        if not self.measurable:
            return Verdict("Too few events to tell", [size])
        before = f", against {self.validated.value:.2f} in validation" if self.validated else ""
        ranking = f"AUROC is {self.auroc}{before}."
        sentences = [size, ranking, self.calibration.in_words]
        if self.change.high < 0:
            return Verdict(
                "It tells patients apart less well than it did",
                [*sentences, "Recalibrating cannot mend that."],
            )
        if self.calibration.faults:
            return Verdict(self.MISCALIBRATED, sentences)
        if self.held_out.rarest < EVENTS_FOR_A_HOLD_OUT:
            wanted = f"No {self.FAULT} shows, but a re-check wants {EVENTS_FOR_A_HOLD_OUT} patients with each outcome."
            return Verdict(self.RANKS_ONLY if self.auroc.low > 0.5 else _CANNOT_TELL, [*sentences, wanted])
        if self.auroc.low <= 0.5:
            return Verdict("No better than chance", sentences)
        return Verdict(self.HOLDS, sentences, favourable=True)


@dataclass(frozen=True)
class Update:
    """A model with its log odds multiplied by `slope` and `offset` added, and how it then does."""

    name: str
    slope: float
    offset: float
    brier: Estimate
    net_benefit: Estimate


class OutsideValidation(ExternalValidation):
    """Of a two-class model that was made elsewhere, judged at a `threshold`."""

    ROWS, FAULT = "rows", "fault"
    MISCALIBRATED, HOLDS = "Its risks are off here", "It holds in these patients"
    RANKS_ONLY = "It ranks better than chance, but its risks are not yet confirmed"

    @property
    def threshold(self) -> float:
        raise NotImplementedError

    @property
    def notes(self) -> list[str]:
        """Who was left out, and what was assumed."""
        return []

    @cached_property
    def verdict(self) -> Verdict:
        usual = super().verdict
        if usual.favourable and self.calibration.vague:
            return Verdict(self.RANKS_ONLY, usual.sentences)
        if self.suspects or not self.measurable or self.auroc.high >= 0.5:
            return usual
        advice = "Check whether it gives the chance of the opposite outcome, or the wrong event was named."
        return Verdict("It ranks patients the wrong way round", [*usual.sentences[:2], advice])

    @cached_property
    def updates(self) -> list[Update]:
        """The model untouched, then with a new intercept, and with a new slope too.

        Each patient is scored by an update that was fitted on the other folds, so a gain is not flattered.
        """
        held_out = self.held_out
        risks, outcomes = held_out.probabilities[0, :, 1], held_out.outcomes
        log_odds = logit(risks.clip(_LEAST_RISK, 1 - _LEAST_RISK))
        folds = assign_folds(held_out.y, held_out.groups, _FOLDS, 0)

        def fitted(rows: np.ndarray, with_slope: bool) -> tuple[float, float]:
            own = log_odds[rows]
            return fit_update(
                lambda slope, offset: expit(slope * own + offset), outcomes.take(rows), with_slope
            )

        def update(name: str, slope: float, offset: float, given: Floats) -> Update:
            scored = one_hold_out(given, outcomes, held_out.groups)
            brier = brier_score(scored, 1)
            return Update(name, slope, offset, brier, net_benefit(scored, 1, self.threshold))

        found = [update("Untouched", 1, 0, risks)]
        for name, with_slope in (("New intercept", False), ("New intercept and slope", True)):
            given = np.empty(len(risks))
            for fold in np.unique(folds):
                slope, offset = fitted(folds != fold, with_slope)
                given[folds == fold] = expit(slope * log_odds[folds == fold] + offset)
            found.append(update(name, *fitted(folds >= 0, with_slope), given))
        return found

    def document(self) -> dict[str, object]:
        """The verdict and figures as plain data. JSON has no infinity, so an unbounded end is None."""

        def plain(interval: Interval) -> dict[str, float | None]:
            return {
                name: float(end) if np.isfinite(end) else None for name, end in interval._asdict().items()
            }

        told = {"verdict": str(self.verdict), "rows": len(self.held_out.y), "events": self.events}
        if not self.measurable:
            return told | {"notes": self.notes}
        untouched, *updates = self.updates
        intervals = {
            "auroc": self.auroc,
            **vars(self.calibration),
            "net_benefit": untouched.net_benefit.interval(),
        }
        intervals |= {"auroc_change": self.change} if self.validated else {}
        gains = [
            {"name": each.name, "slope": each.slope, "intercept": each.offset}
            | {"brier_change": plain((each.brier - untouched.brier).interval())}
            | {"net_benefit_change": plain((each.net_benefit - untouched.net_benefit).interval())}
            for each in updates
        ]
        figures = {name: plain(interval) for name, interval in intervals.items()}
        return told | figures | {"threshold": self.threshold, "updates": gains, "notes": self.notes}


def fit_update(
    risks_under: Callable[[float, float], Floats], outcomes: Outcomes, with_slope: bool
) -> tuple[float, float]:
    """The slope and offset whose risks best fit the outcomes, by weighted likelihood."""

    def loss(parameters: Floats) -> float:
        risks = risks_under(*parameters).clip(1e-12, 1 - 1e-12)
        likelihood = xlogy(outcomes.y, risks) + xlogy(1 - outcomes.y, 1 - risks)
        return -float(np.average(likelihood, weights=outcomes.weights))

    bounds = [(_LEAST_SLOPE, 20) if with_slope else (1, 1), (-30, 30)]
    slope, offset = minimize(loss, [1.0, 0.0], method="L-BFGS-B", bounds=bounds, tol=1e-12).x.tolist()
    return slope, offset
