"""The Aalen-Johansen estimate of cumulative incidence, which is 1 - Kaplan-Meier where nothing competes.

A row's `cause` is 0 if it was censored, and otherwise the code of the event that ended its follow-up.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from engine.arrays import Codes, Floats

_Z = ndtri(0.975)


@dataclass(frozen=True)
class Incidence:
    """A step function, with an entry for each distinct time at which anyone's follow-up ended.

    `at_risk` is counted just before each time. The curve is `complete` if nobody remained at its end.
    """

    times: Floats
    values: Floats
    errors: Floats
    at_risk: Floats
    events: Floats
    competing: Floats
    complete: bool

    def at(self, times: ArrayLike) -> Floats:
        """The value and its 95% limits, as three rows with a column for each time. NaN past the follow-up.

        Limits are on the complementary log-log scale. That has none at 0 or 1, where they are exact binomial.
        """
        times = np.asarray(times, float)
        step = np.searchsorted(self.times, times, "right")
        value, error = np.r_[0, self.values][step], np.r_[0, self.errors][step]
        never, always = value <= 0, value >= 1 - 1e-12
        free = np.where(never | always, 0.5, 1 - value)
        reach = np.exp(_Z * error / (free * -np.log(free)))
        low, high = 1 - free ** (1 / reach), 1 - free**reach
        # Those still at risk, and those with a competing event, are known not to have had it.
        competed = np.r_[0, self.competing.cumsum()][np.searchsorted(self.times, times)]
        spared = self.number_at_risk(times) + competed
        high = np.where(never, 1 - 0.025 ** (1 / np.maximum(spared, 1)), np.where(always, 1, high))
        low = np.where(always, 0.025 ** (1 / max(self.events.sum(), 1)), np.where(never, 0, low))
        return np.where((times <= self.times[-1]) | self.complete, [value, low, high], np.nan)

    def number_at_risk(self, times: ArrayLike) -> Floats:
        return np.r_[self.at_risk, 0][np.searchsorted(self.times, times)]

    def time_to(self, share: float) -> float | None:
        """When the curve reaches this share, or the middle of the stretch in which it is exactly there."""
        reached, passed = np.searchsorted(self.values, [share - 1e-9, share + 1e-9])
        if reached == len(self.times):
            return None
        return float(self.times[reached] + self.times[min(passed, len(self.times) - 1)]) / 2


def aalen_johansen(time: Floats, cause: ArrayLike, weights: Floats | None = None, of: int = 1) -> Incidence:
    """The cumulative incidence of the cause `of`, with the delta method's errors. Weights count as frequencies."""
    cause, weights = np.asarray(cause), np.ones(len(time)) if weights is None else weights
    counted = weights > 0
    times, at = np.unique(time[counted], return_inverse=True)
    leaving, ended, events = (
        np.bincount(at, (weights * rows)[counted]) for rows in (True, cause > 0, cause == of)
    )
    at_risk = leaving[::-1].cumsum()[::-1]
    free = np.cumprod(1 - ended / at_risk)
    before = np.r_[1, free[:-1]]
    values = np.minimum(np.cumsum(before * events / at_risk), 1)
    # The variance sums (F(t) - F(s))^2 a(s) - 2 (F(t) - F(s)) b(s) + c(s) over s, expanded into running sums.
    a = np.divide(ended, at_risk * (at_risk - ended), out=np.zeros(len(times)), where=at_risk > ended)
    b = before * events / at_risk**2
    c = b * before * (at_risk - events) / at_risk
    variance = (
        values**2 * a.cumsum()
        - 2 * values * (values * a + b).cumsum()
        + (values**2 * a + 2 * values * b + c).cumsum()
    )
    errors = np.sqrt(np.maximum(variance, 0))
    return Incidence(times, values, errors, at_risk, events, ended - events, bool(free[-1] <= 0))


def median_follow_up(time: Floats, cause: ArrayLike) -> float | None:
    """The reverse Kaplan-Meier median, or None if so few were censored that it is not reached."""
    return aalen_johansen(time, np.asarray(cause) == 0).time_to(0.5)


def cumulative_hazard(time: Floats, event: ArrayLike) -> Floats:
    """The Nelson-Aalen estimate at each row's own time."""
    at: Codes = np.unique(time, return_inverse=True)[1]
    return np.cumsum(np.bincount(at, np.asarray(event)) / np.bincount(at)[::-1].cumsum()[::-1])[at]
