"""Cox's proportional hazards model, with Efron's method for ties.

Rows are summed into bins, one for each event time, so a Newton step takes two cross-products and otherwise
linear time and memory. Weights follow R's `coxph`: tied events each count with their mean weight.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from engine.arrays import Floats
from engine.statistics.regression import Derivatives, Fit, cross_product, maximise, solve_symmetric


@dataclass(frozen=True)
class _Hazards:
    """What a linear predictor implies, up to the factor exp(`shift`) that keeps it from overflowing.

    `risk` is by row and weighted. `denominators` has one entry for each event, in order of time.
    """

    shift: float
    risk: Floats
    denominators: Floats


class RiskSets:
    """Who is at risk at each of the distinct event `times`. Build it once for any number of fits.

    Throughout, `eta` is each row's linear predictor.
    """

    def __init__(self, time: Floats, event: ArrayLike, weights: Floats | None = None) -> None:
        self.weights = np.ones(len(time)) if weights is None else np.asarray(weights, float)
        self.event = np.asarray(event, bool) & (self.weights > 0)
        self.times, self.counts = np.unique(time[self.event], return_counts=True)
        n_times = len(self.times)
        # A row is at risk at the first `_reach` event times.
        self._reach = np.searchsorted(self.times, time, "right")
        self._cases = np.flatnonzero(self.event)
        self._time_of = np.repeat(np.arange(n_times), self.counts)
        place = np.arange(len(self._cases)) - (self.counts.cumsum() - self.counts)[self._time_of]
        self._fraction = place / self.counts[self._time_of]
        self._mean_weight = (self._over_cases(self.weights) / self.counts)[self._time_of]
        self._event_weights = self.weights * self.event
        self._tied = np.flatnonzero(self.counts > 1)
        # Where a row's own step stands in a running total that starts at 0, or 0 if it had no event.
        self._own = self._reach * self.event

    def log_likelihood(self, eta: Floats) -> float:
        return self._log_likelihood(eta, self._hazards(eta))

    def derivatives(self, X: Floats, eta: Floats, by_time: Floats | None = None) -> Derivatives:
        """The partial log likelihood, its gradient and the information.

        `by_time` weights each event time's part of the two derivatives, by zero or more.
        """
        hazards = self._hazards(eta)
        steps, observed = self._mean_weight / hazards.denominators, self._event_weights
        if by_time is not None:
            steps, observed = steps * by_time[self._time_of], observed * np.r_[0, by_time][self._own]
        expected = hazards.risk * self._accumulated(steps)
        at_risk, failing = self._sums(X, hazards.risk)
        # Efron's mean for an event is (at_risk - fraction * failing) / denominator. Completing the square
        # sums their outer products with one row for each time, and one more for each tie.
        squared = steps / hazards.denominators
        plain, mixed, second = (self._over_events(squared * self._fraction**power) for power in range(3))
        tied = self._tied
        centre = np.divide(mixed[tied], plain[tied], out=np.zeros(len(tied)), where=plain[tied] > 0)
        at_risk[tied] -= centre[:, None] * failing
        spread = np.maximum(second[tied] - centre * mixed[tied], 0)
        information = (
            cross_product(X, expected) - cross_product(at_risk, plain) - cross_product(failing, spread)
        )
        return self._log_likelihood(eta, hazards), (observed - expected) @ X, information

    def baseline_hazard(self, eta: Floats) -> Floats:
        """The rise in cumulative hazard at each of `times`, for a linear predictor of 0."""
        hazards = self._hazards(eta)
        return self._over_events(self._mean_weight / hazards.denominators) * np.exp(-hazards.shift)

    def score_residuals(self, X: Floats, eta: Floats) -> Floats:
        """Each row's share of the gradient, weight included."""
        hazards = self._hazards(eta)
        at_risk, tied_failing = self._sums(X, hazards.risk)
        failing = np.zeros_like(at_risk)
        failing[self._tied] = tied_failing
        steps = self._mean_weight / hazards.denominators

        def means(factor: Floats) -> Floats:
            """The sum at each time of its events' Efron means times `factor`, after a row of zeros."""
            share = factor / hazards.denominators
            whole, part = self._over_events(share), self._over_events(share * self._fraction)
            return np.vstack([np.zeros(X.shape[1]), whole[:, None] * at_risk - part[:, None] * failing])

        passed = means(steps).cumsum(axis=0)[self._reach] - means(steps * self._fraction)[self._own]
        own = X - means(1 / self.counts[self._time_of])[self._own]
        exposed = X * self._accumulated(steps)[:, None] - passed
        return self._event_weights[:, None] * own - hazards.risk[:, None] * exposed

    def fit(self, X: Floats, penalty: Floats | None = None, start: Floats | None = None) -> Fit:
        """`penalty` is as in `maximise`."""
        # Centring changes no result, and keeps the information from being a difference of huge sums.
        centred = np.subtract(X, X.mean(axis=0), order="C")
        start = np.zeros(X.shape[1]) if start is None else start
        return maximise(lambda beta: self.derivatives(centred, centred @ beta), start, penalty)

    def proportional_hazards_p(self, X: Floats, fit: Fit, blocks: list[list[int]]) -> Floats:
        """Grambsch and Therneau's score test that each block of coefficients drifts with time.

        Time is on the scale of the Kaplan-Meier curve just before each event, as by default in R's `cox.zph`.
        """
        X = X - X.mean(axis=0)
        at_risk = np.bincount(self._reach, minlength=len(self.times) + 1)[:0:-1].cumsum()[::-1]
        eta, elapsed = X @ fit.coefficients, 1 - np.r_[1, np.cumprod(1 - self.counts / at_risk)[:-1]]
        _, score, mixed = self.derivatives(X, eta, elapsed)
        spread = self.derivatives(X, eta, elapsed**2)[2] - mixed @ fit.covariance @ mixed
        statistics = [score[at] @ solve_symmetric(spread[np.ix_(at, at)], score[at]) for at in blocks]
        return special.chdtrc([len(at) for at in blocks], np.maximum(statistics, 0))

    def _hazards(self, eta: Floats) -> _Hazards:
        shift = float(eta.max())
        risk = self.weights * np.exp(eta - shift)
        at_risk = np.bincount(self._reach, risk, len(self.times) + 1)[:0:-1].cumsum()[::-1]
        failing = self._over_cases(risk)
        return _Hazards(shift, risk, at_risk[self._time_of] - self._fraction * failing[self._time_of])

    def _log_likelihood(self, eta: Floats, hazards: _Hazards) -> float:
        own = self._event_weights @ (eta - hazards.shift)
        return float(own - self._mean_weight @ np.log(hazards.denominators))

    def _over_cases(self, by_row: Floats) -> Floats:
        return np.bincount(self._reach[self._cases] - 1, by_row[self._cases], len(self.times))

    def _over_events(self, by_event: Floats) -> Floats:
        return np.bincount(self._time_of, by_event, len(self.times))

    def _accumulated(self, steps: Floats) -> Floats:
        """Each row's sum of the steps that it was at risk for. A tied event is at risk for part of its own."""
        whole, part = self._over_events(steps), self._over_events(steps * self._fraction)
        return np.r_[0, whole.cumsum()][self._reach] - np.r_[0, part][self._own]

    def _sums(self, X: Floats, risk: Floats) -> tuple[Floats, Floats]:
        """Sums of risk times `X`: over those at risk at each time, and over the events at each tied time."""
        n_bins = len(self.times) + 1
        bins = sparse.csc_array(
            (risk, self._reach + n_bins * self.event, np.arange(len(risk) + 1)), (2 * n_bins, len(risk))
        )
        leaving, failing = np.split(bins @ X, 2)
        leaving += failing
        np.cumsum(leaving[::-1], axis=0, out=leaving[::-1])
        return leaving[1:], failing[self._tied + 1]


def fit_cox(
    X: Floats,
    time: Floats,
    event: ArrayLike,
    weights: Floats | None = None,
    *,
    penalty: Floats | None = None,
    start: Floats | None = None,
) -> Fit:
    """Fits a Cox model to every row. `X` has no column of ones, and may have no columns at all."""
    return RiskSets(time, event, weights).fit(X, penalty, start)
