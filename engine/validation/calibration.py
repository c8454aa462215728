"""Whether the risks mean what they say: if a model says 20%, do 20% have the event?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from engine.arrays import Floats
from engine.validation.estimates import Estimate, HeldOut, Interval, mean_of

_NEWTON_STEPS = 25
# Keeps a separable handful of rows from sending a coefficient to infinity.
_RIDGE = 1e-6
# Under this standard deviation of log odds, a slope would only measure how the folds' event rates differ.
_LEAST_SPREAD = 0.05
_KNOTS = (0.05, 0.35, 0.65, 0.95)
_EVENTS_FOR_FOUR_KNOTS = 100

UNKNOWN_SLOPE = Interval(np.nan, -np.inf, np.inf)


@dataclass(frozen=True)
class Calibration:
    """Perfect risks have a slope of 1, an intercept of 0, and as many events observed as expected.

    Risks that are all nearly the same say nothing of the slope, whose interval is then unbounded.
    """

    slope: Interval
    intercept: Interval
    observed_over_expected: Interval
    brier: Interval

    @property
    def faults(self) -> list[str]:
        """Each departure from perfect risks that is beyond chance."""
        slope, ratio = self.slope, self.observed_over_expected
        faults = []
        if not ratio.low <= 1 <= ratio.high:
            faults.append(
                f"too {'low' if ratio.value > 1 else 'high'} overall, with {100 * ratio.value:.0f} "
                "events for each 100 expected"
            )
        if not slope.low <= 1 <= slope.high:
            faults.append(
                f"too {'extreme' if slope.value < 1 else 'cautious'} at both ends (slope {slope.value:.2f})"
            )
        return faults

    @property
    def vague(self) -> bool:
        """Whether the slope is too uncertain to vouch for the risks."""
        return self.slope.high - self.slope.low > 1

    @property
    def in_words(self) -> str:
        return self.said_of("its risks")

    def said_of(self, risks: str) -> str:
        """A sentence about `risks`, a phrase such as "its risks"."""
        opening = risks[0].upper() + risks[1:]
        if self.faults:
            return f"{opening} are {' and '.join(self.faults)}."
        if self.vague:
            return (
                f"There are too few events, or too little spread in risk, to tell whether {risks} can be "
                "taken at face value."
            )
        return f"{opening} agree with what happened, within the margin of chance."


def _logistic(
    held_out: HeldOut, code: int, repeat: int, columns: Floats, offset: Floats
) -> tuple[Floats, Floats]:
    """Weighted logistic regression's coefficients, and each patient's influence on them."""
    rows = held_out.scored[repeat]
    X, offset, weights, events = columns[rows], offset[rows], held_out.weights[rows], held_out.y[rows] == code
    coefficients = np.zeros(X.shape[1])
    for _ in range(_NEWTON_STEPS):
        risks = expit(X @ coefficients + offset)
        inverse = np.linalg.pinv((X.T * (weights * risks * (1 - risks))) @ X + _RIDGE * np.eye(X.shape[1]))
        influence = (X * (weights * (events - risks))[:, None]) @ inverse
        step = influence.sum(axis=0)
        # Far from the answer a full step can overshoot.
        coefficients += step / max(1.0, np.abs(X @ step).max() / 5)
        if np.abs(step).max() < 1e-9:
            break
    n_patients = held_out.groups.max() + 1
    return coefficients, np.array(
        [np.bincount(held_out.groups[rows], each, n_patients) for each in influence.T]
    )


def _log_odds(held_out: HeldOut, code: int) -> Floats:
    return logit(np.nan_to_num(held_out.probabilities[..., code], nan=0.5).clip(1e-6, 1 - 1e-6))


def calibration(held_out: HeldOut, code: int) -> Calibration:
    """Each figure is the mean over repeats, with a robust interval that counts patients once."""
    log_odds, ones = _log_odds(held_out, code), np.ones((len(held_out.y), 1))

    def last_coefficient(fits: list[tuple[Floats, Floats]]) -> Interval:
        value, influence = np.mean([fit[0][-1] for fit in fits]), np.array([fit[1][-1] for fit in fits])
        return Estimate(float(value), influence, held_out.rarest).interval()

    slopes = [_logistic(held_out, code, at, np.c_[ones, each], 0 * each) for at, each in enumerate(log_odds)]
    intercepts = [_logistic(held_out, code, at, ones, each) for at, each in enumerate(log_odds)]
    brier = mean_of(held_out, (held_out.probabilities[..., code] - (held_out.y == code)) ** 2)
    return Calibration(
        last_coefficient(slopes) if log_odds[held_out.scored].std() >= _LEAST_SPREAD else UNKNOWN_SLOPE,
        last_coefficient(intercepts),
        observed_over_expected(held_out, code),
        brier.interval(),
    )


def observed_over_expected(held_out: HeldOut, code: int) -> Interval:
    observed = mean_of(held_out, held_out.y == code)
    expected = mean_of(held_out, held_out.probabilities[..., code])
    if observed.value == 0:
        return Interval(0.0, 0.0, np.inf)
    # Overlapping training sets make this ratio steadier, if anything, so it is not widened for them.
    influence = observed.influence / observed.value - expected.influence / expected.value
    return Interval(
        *np.exp(
            Estimate(np.log(observed.value / expected.value), influence, held_out.rarest).interval()
        ).tolist()
    )


def calibration_curve(held_out: HeldOut, code: int) -> tuple[Floats, Floats]:
    """Risks across the middle 96% of patients, and the [value, low, high] event rate at each.

    The curve is a natural cubic spline of the log odds.
    """
    log_odds = _log_odds(held_out, code)
    seen = log_odds[held_out.scored]
    knots = np.unique(
        np.quantile(seen, _KNOTS if held_out.rarest >= _EVENTS_FOR_FOUR_KNOTS else (0.1, 0.5, 0.9)).round(2)
    )
    low, high = np.quantile(seen, [0.02, 0.98]).round(1)
    grid = np.linspace(low, high, 40)
    fits = [_logistic(held_out, code, at, _spline(each, knots), 0 * each) for at, each in enumerate(log_odds)]
    basis = _spline(grid, knots)
    value = basis @ np.mean([fit[0] for fit in fits], axis=0)
    margin = 1.96 * np.sqrt(
        np.mean([((basis @ (fit[1] @ fit[1].T)) * basis).sum(axis=1) for fit in fits], axis=0)
    )
    return expit(grid), expit([value, value - margin, value + margin])


def _spline(x: Floats, knots: Floats) -> Floats:
    if len(knots) < 3:
        return np.c_[np.ones(len(x)), x]
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    tails = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.c_[np.ones(len(x)), x, tails[:, :-1] - tails[:, -1:]]
