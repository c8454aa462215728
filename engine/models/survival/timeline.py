"""Follow-up cut into intervals for a baseline hazard, and into a few periods in which effects may differ."""

import numpy as np
from scipy.special import digamma

from engine.arrays import Codes, Floats
from engine.cohort.outcomes.observed import CENSORED, EVENT
from engine.statistics.cox import RiskSets
from engine.statistics.regression import Derivatives

# A curve ends where fewer patients than this are still followed.
LEAST_AT_RISK = 10
_QUANTILES, _EVEN_STEPS = 32, 16
_MOST_PERIODS, _EVENTS_A_PERIOD = 4, 15


def last_supported(time: Floats, groups: Codes, horizon: float, at_risk: int = LEAST_AT_RISK) -> float:
    """The latest time at which a risk is given. It is never before the horizon."""
    longest = np.zeros(groups.max() + 1)
    np.maximum.at(longest, groups, time)
    last = np.sort(longest)[-min(at_risk, len(longest))]
    # A time that many share is the study's end. Any other is a patient's own, and is not published.
    shared = np.count_nonzero(longest == last) >= LEAST_AT_RISK / 2
    return float(max(horizon, last if shared else _rounded(np.array([last]), 3, np.floor)[0]))


def interval_ends(time: Floats, cause: Codes, horizon: float, last: float) -> Floats:
    """Round times up to `last`, closest together where events are, with the horizon among them."""
    ended = np.r_[time[(cause != CENSORED) & (time > 0)], horizon]
    ends = np.r_[np.quantile(ended, np.linspace(0, 1, _QUANTILES) ** 1.5), np.linspace(0, last, _EVEN_STEPS)]
    ends = _rounded(ends, 2, np.ceil)
    return np.unique(np.r_[ends[(ends > 0) & (ends < last)], horizon, last])


def period_ends(time: Floats, cause: Codes, horizon: float, ends: Floats) -> Floats:
    """Where each period but the last ends. They hold like numbers of events, and one ends at the horizon."""
    events = time[cause == EVENT]
    n_periods = min(_MOST_PERIODS, len(events) // _EVENTS_A_PERIOD)
    if n_periods < 2:
        return np.empty(0)
    shares, before = np.arange(1, n_periods) / n_periods, np.mean(events <= horizon)
    cuts = ends[np.searchsorted(ends, np.quantile(events, shares)).clip(max=len(ends) - 1)]
    if 0.1 <= before <= 0.9:
        cuts[np.abs(shares - before).argmin()] = horizon
    return np.unique(cuts[cuts < min(ends[-1], events.max())])


def _rounded(times: Floats, digits: int, how: np.ufunc) -> Floats:
    step = 10.0 ** (np.floor(np.log10(np.where(times > 0, times, 1))) + 1 - digits)
    return np.array([float(f"{each:.{digits + 1}g}") for each in how(np.round(times / step, 6)) * step])


class PeriodRiskSets:
    """One cause's partial likelihood, with a linear predictor for each period. Rows descend in time."""

    def __init__(self, time: Floats, event: np.ndarray, weights: Floats, cuts: Floats) -> None:
        self.parts = []
        for period, (start, end) in enumerate(zip(np.r_[-1, cuts], np.r_[cuts, np.inf], strict=True)):
            rows = slice(np.count_nonzero(time > start))
            inside = event[rows] & (time[rows] <= end) & (weights[rows] > 0)
            if inside.any():
                self.parts.append((period, rows, RiskSets(time[rows], inside, weights[rows])))

    def derivatives(self, X: Floats, coefficients: Floats, scales: Floats) -> Derivatives:
        """`scales` is [period, column]: what each coefficient is multiplied by in each period."""
        value, gradient, information = 0.0, np.zeros(X.shape[1]), np.zeros((X.shape[1], X.shape[1]))
        for period, rows, risk_sets in self.parts:
            scale = scales[period]
            own = risk_sets.derivatives(X[rows], X[rows] @ (coefficients * scale))
            value, gradient = value + own[0], gradient + own[1] * scale
            information += own[2] * np.outer(scale, scale)
        return value, gradient, information

    def slope_derivatives(self, log_ratios: Floats, slope: float) -> Derivatives:
        """For one slope on `log_ratios`, which are [row, period]."""
        total: Derivatives = (0.0, np.zeros(1), np.zeros((1, 1)))
        for period, rows, risk_sets in self.parts:
            column = log_ratios[rows, period] - log_ratios[rows, period].mean()
            own = risk_sets.derivatives(column[:, None], slope * column)
            total = (total[0] + own[0], total[1] + own[1], total[2] + own[2])
        return total


def baseline_steps(
    time: Floats, cause: Codes, weights: Floats, log_ratios: Floats, cuts: Floats
) -> tuple[Floats, Floats]:
    """The distinct times, and the [time, cause] rise in baseline hazard, given [row, period, cause] log ratios.

    This is Breslow's estimate with Efron's allowance for ties, between causes too, without which follow-up
    recorded in whole years would understate every risk.
    """
    times, at = np.unique(time, return_inverse=True)
    ended, period_of = cause != CENSORED, np.searchsorted(cuts, times)
    tied, steps = np.bincount(at, ended), np.zeros((len(times), log_ratios.shape[2]))
    for period, code in np.ndindex(log_ratios.shape[1:]):
        risks = weights * np.exp(log_ratios[:, period, code])
        events = np.bincount(at, weights * (cause == EVENT + code))
        here = (period_of == period) & (events > 0)
        at_risk, leaving = (
            np.bincount(at, risks)[::-1].cumsum()[::-1][here],
            np.bincount(at, risks * ended)[here],
        )
        # The mean of 1 / (at_risk - leaving * j / tied) over j, which is 1 / at_risk if few leave.
        many = tied[here] * at_risk / leaving
        mean = (digamma(many + 1) - digamma(many + 1 - tied[here])) / leaving
        steps[here, code] = events[here] * np.where(many < 1e6 * tied[here], mean, 1 / at_risk)
    return times, steps
