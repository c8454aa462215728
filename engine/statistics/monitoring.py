"""Observed against expected events: the limits of a funnel plot, and the risk-adjusted CUSUM."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Codes, Floats, Mask
from engine.statistics.incidence import Incidence, aalen_johansen

ODDS_RATIO_SOUGHT = 2.0
FALSE_ALARMS = 0.05
_GRID = np.linspace(0, 1, 41)


def risk_while_followed(risk: Floats, time: Floats, cause: Codes, horizon: float, strata: Codes) -> Floats:
    """Each row's chance of an event being seen, given its `risk` by the horizon and that follow-up may end sooner.

    Risk accrues as in the whole cohort, with proportional subdistribution hazards. A censored row gets its risk
    up to that time. How long a row with any event would have been followed is unknown, so it gets the mean over
    its stratum's censoring times. With no censoring before the horizon, this returns `risk`.
    """
    lost, event = (cause == 0) & (time < horizon), (cause == 1) & (time <= horizon)
    if not lost.any() or not event.any():
        return risk
    time, hazard = np.minimum(time, horizon), -np.log1p(-np.clip(risk, 1e-9, 1 - 1e-9))
    members = [rows for rows in np.split(np.argsort(strata), np.bincount(strata).cumsum()[:-1]) if len(rows)]
    censoring = [(rows, aalen_johansen(time[rows], lost[rows])) for rows in members]
    accrued = _accrued(time, event, cause > 1, hazard, censoring)
    seen, step = -np.expm1(-hazard * accrued), np.rint(accrued * (len(_GRID) - 1)).astype(np.intp)
    for rows, curve in censoring:
        step_of = np.zeros(len(curve.times), np.intp)
        step_of[np.searchsorted(curve.times, time[rows])] = step[rows]
        ending = np.bincount(step_of, np.diff(curve.values, prepend=0), len(_GRID))
        # Whoever would have been followed longer than anyone here is taken to reach the horizon.
        ending[-1] += 1 - curve.values[-1] + 1e-12
        ended = rows[cause[rows] > 0]
        chances = ending * (np.arange(len(_GRID)) >= step[ended, None])
        seen[ended] = (chances * -np.expm1(-hazard[ended, None] * _GRID)).sum(axis=1) / chances.sum(axis=1)
    return seen


def _accrued(
    time: Floats, event: Mask, competed: Mask, hazard: Floats, censoring: list[tuple[Codes, Incidence]]
) -> Floats:
    """The share of the subdistribution hazard that has accrued by each row's time: Breslow's, with offsets.

    As in Fine and Gray's model, a row stays at risk after a competing event, fading as its stratum is censored.
    """
    times, counts = np.unique(time[event], return_counts=True)
    reach = np.searchsorted(times, time, "right")
    at_risk = np.bincount(reach, hazard, len(times) + 1)[:0:-1].cumsum()[::-1]
    # The fading part changes slowly, so a hundred times trace it.
    knots = np.unique(np.quantile(times, np.linspace(0, 1, 100)))
    fading = np.zeros(len(knots))
    for rows, curve in censoring:
        stay, followed = rows[competed[rows]], 1 - np.r_[0, curve.values]
        own = hazard[stay] / followed[np.searchsorted(curve.times, time[stay])]
        entered = np.bincount(np.searchsorted(knots, time[stay], "right"), own, len(knots) + 1)[:-1]
        fading += entered.cumsum() * followed[np.searchsorted(curve.times, knots)]
    baseline = np.r_[0, np.cumsum(counts / (at_risk + np.interp(times, knots, fading)))]
    return baseline[reach] / baseline[-1]


def funnel_limits(expected: Floats, risk: float, level: float) -> tuple[Floats, Floats]:
    """The ratios of observed to expected events between which a share `level` of groups fall by chance.

    Counts are binomial with this `risk`. The quantiles are continuous and mid-p, so the limits are smooth.
    """
    patients, tail = expected / risk, (1 - level) / 2
    low, high = (special.bdtrik(share, patients, risk) + 0.5 for share in (tail, 1 - tail))
    return np.where((1 - risk) ** patients > tail, 0, low) / expected, high / expected


@dataclass(frozen=True)
class Cusum:
    """The running evidence after each patient, which signals on passing `limit`."""

    values: Floats
    limit: float

    @property
    def first_signal(self) -> int | None:
        over = np.flatnonzero(self.values > self.limit)
        return int(over[0]) if len(over) else None


def risk_adjusted_cusums(event: Mask, risk: Floats, seed: int = 0) -> tuple[Cusum, Cusum]:
    """Steiner's charts for doubled and for halved odds, over patients in order.

    Any fixed limit is crossed sooner or later, so each limit is simulated for these very risks: if they are
    right, one series in twenty crosses it somewhere.
    """
    rng, charts = np.random.default_rng(seed), []
    series = int(np.clip(4_000_000 // len(risk), 200, 2000))
    ratios = ODDS_RATIO_SOUGHT, 1 / ODDS_RATIO_SOUGHT
    peaks: list[list[Floats]] = [[], []]
    for batch in np.array_split(np.arange(series), 1 + series * len(risk) // 200_000):
        simulated = rng.random((len(batch), len(risk)), np.float32) < risk
        for found, ratio in zip(peaks, ratios, strict=True):
            found.append(_cusum(simulated, risk, ratio).max(axis=1, initial=0))
    for found, ratio in zip(peaks, ratios, strict=True):
        limit = np.quantile(np.concatenate(found), 1 - FALSE_ALARMS, method="higher")
        charts.append(Cusum(_cusum(event, risk, ratio), float(limit) + 1e-9))
    return charts[0], charts[1]


def _cusum(event: Mask, risk: Floats, ratio: float) -> Floats:
    total = np.cumsum(event * np.log(ratio) - np.log1p((ratio - 1) * risk), axis=-1)
    return total - np.minimum(np.minimum.accumulate(total, axis=-1), 0)
