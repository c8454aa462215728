"""Round times for a stretch of follow-up, in the unit that a clinician would use for it."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.recipe.cohort import DAYS_IN, TimeUnit
from engine.text import amount

_MOST_TICKS = 6
_STEPS: dict[TimeUnit, tuple[float, ...]] = {
    "hours": (1, 2, 4, 6, 12, 24),
    "days": (1, 2, 5, 10, 15, 30, 60, 90, 180),
    "months": (1, 2, 3, 6),
    "years": (0.25, 0.5, 1, 2, 5, 10, 20, 50),
}
_LANDMARKS: dict[TimeUnit, tuple[float, ...]] = {
    "hours": (6, 12, 24, 48, 72),
    "days": (1, 3, 7, 14, 30, 90, 180, 365),
    "months": (1, 3, 6, 12, 24),
    "years": (1, 3, 5, 10, 20),
}
# The longest stretch that each unit is used for, and the unit that then takes over.
_OUTGROWN: dict[TimeUnit, tuple[float, TimeUnit]] = {
    "hours": (120, "days"),
    "days": (729, "years"),
    "months": (35, "years"),
}
# Five years are typed as 1,825 or 1,826 days.
_NEARLY = 2e-3


@dataclass(frozen=True)
class TimeScale:
    """Times from 0 to `end` are in the follow-up's own unit, `given`, and are shown in `unit`."""

    end: float
    given: TimeUnit
    unit: TimeUnit

    @property
    def _span(self) -> float:
        """In the shown unit. Only a converted end counts as the round time that it nearly reaches."""
        return self.shown(self.end) * (1 if self.unit == self.given else 1 + _NEARLY / 2)

    @property
    def ticks(self) -> Floats:
        span = self._span
        step = next((step for step in _STEPS[self.unit] if span / step < _MOST_TICKS + 1), np.inf)
        if span < 2 * step:
            step = round_amount(span / 4)
        return self.in_given_unit(np.arange(np.floor(round(span / step, 9)) + 1) * step)

    @property
    def labels(self) -> list[str]:
        return [f"{self.shown(tick):g}" for tick in self.ticks]

    @property
    def landmarks(self) -> Floats:
        """Up to four times at which results are usually quoted."""
        usual = [each for each in _LANDMARKS[self.unit] if each <= self._span]
        return self.in_given_unit(np.array(usual[-4:], float)) if len(usual) > 1 else self.ticks[1:][-4:]

    def in_given_unit(self, times: Floats) -> Floats:
        """Shown times in the follow-up's unit. A year is 365 whole days, and five are 1,826."""
        exact = np.round(times * DAYS_IN[self.unit] / DAYS_IN[self.given], 9)
        if (self.given, self.unit) == ("days", "years"):
            exact = np.floor(exact)
        return np.where(np.abs(exact - self.end) <= _NEARLY * self.end, np.minimum(exact, self.end), exact)

    def shown(self, time: float) -> float:
        exact = time * DAYS_IN[self.given] / DAYS_IN[self.unit]
        quarters = round(4 * exact) / 4
        near = self.unit != self.given and abs(exact - quarters) <= 3 * _NEARLY * min(quarters, 1.5)
        return quarters if near else round(exact, 9)

    def spell(self, time: float) -> str:
        """ "1 year"; a time that is not round in the shown unit keeps its own."""
        shown = self.shown(time)
        return amount(shown, self.unit) if shown % 0.5 == 0 else amount(round(time, 2), self.given)


def time_scale(end: float, given: TimeUnit) -> TimeScale:
    unit, end = given, float(end) or 1.0
    while unit in _OUTGROWN and end * DAYS_IN[given] / DAYS_IN[unit] > _OUTGROWN[unit][0]:
        unit = _OUTGROWN[unit][1]
    return TimeScale(end, given, unit)


def round_amount(size: float) -> float:
    """The nearest of ..., 0.5, 1, 5, 10, 50, ... by ratio."""
    amounts = np.array([1, 5, 10]) * 10.0 ** np.floor(np.log10(size))
    return float(f"{amounts[np.abs(np.log(amounts / size)).argmin()]:.1g}")
