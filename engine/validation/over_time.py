"""How well a model's curves hold at each time: AUC, Brier score and calibration, and concordance.

At each time the outcome is "the event by then", weighted for censoring, with a competing event as a known
non-event. The figures are then those of the horizon, with the same intervals.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.cohort.holdout import NEVER_HELD_OUT
from engine.cohort.metadata import FEW_PATIENTS, Cohort, count_patients
from engine.cohort.outcomes.observed import EVENT, outcomes_by
from engine.models.survival.timeline import last_supported
from engine.recipe import Outcome
from engine.review.time_scale import TimeScale, time_scale
from engine.statistics.concordance import harrell_concordance
from engine.validation.calibration import Calibration, calibration
from engine.validation.estimates import HeldOut, Interval, auroc, mean_of

# Later than this, the few who are still followed carry so much weight that a figure is mostly noise.
_LEAST_AT_RISK, _LEAST_SHARE = 25, 0.02
_QUOTED = 4


def _joined(kept: list[float], others: Floats) -> list[float]:
    """Ascending. A time next to a kept one, as 1,826 days is to 1,825, gives way to it."""
    near = np.isclose(others[:, None], kept, rtol=0.02).any(axis=1)
    return sorted({*kept, *others[~near].tolist()})


def quoted_times(scale: TimeScale, horizon: float) -> list[float]:
    """The horizon, and the usual times on the scale, such as 1, 3, 5 and 10 years.

    Where those are few, round times before the horizon make up the number.
    """
    times = _joined([horizon], scale.landmarks)
    earlier = time_scale(horizon, scale.given).landmarks
    return _joined(times, earlier[earlier < 0.9 * times[0]][::-1][: max(_QUOTED - len(times), 0)])


def assessed_times(cohort: Cohort, outcome: Outcome) -> list[float]:
    """The round times at which held-out curves are kept."""
    time, _ = cohort.outcomes.follow_up
    at_risk = max(_LEAST_AT_RISK, int(_LEAST_SHARE * cohort.metadata.patients))
    horizon = outcome.horizon_time or 0.0
    scale = time_scale(last_supported(time, cohort.groups, horizon, at_risk), outcome.unit)
    return _joined(quoted_times(scale, horizon), scale.ticks[1:])


def held_out_by(held_out: HeldOut, risks: Floats, time: float) -> HeldOut:
    """`risks`, which are [repeat, row], as predictions of the event by this time."""
    # As at the horizon, each part of a fixed split has censoring weights of its own.
    parts = None if held_out.even_folds else held_out.folds[0] - NEVER_HELD_OUT
    outcomes = outcomes_by(*held_out.outcomes.follow_up, time).reweighted(parts)
    return replace(held_out, probabilities=np.stack([1 - risks, risks], axis=2), outcomes=outcomes)


@dataclass(frozen=True)
class AtTime:
    """`null_brier` is that of giving everyone the `observed` risk, and `expected` the model's mean risk."""

    time: float
    held_out: HeldOut
    auc: Interval
    calibration: Calibration
    observed: Interval
    expected: float

    @property
    def null_brier(self) -> float:
        return self.observed.value * (1 - self.observed.value)


def figures_over_time(held_out: HeldOut, curves: dict[float, Floats]) -> list[AtTime]:
    """For each time that every fold's model reaches, and that has enough patients with and without the event."""
    found = []
    for time, risks in curves.items():
        if not _followed_to(held_out, time):
            continue
        then = held_out_by(held_out, risks, time)
        if then.rarest >= FEW_PATIENTS and np.isfinite(risks[then.scored]).all():
            observed, expected = mean_of(then, then.y).proportion_interval(), mean_of(then, risks).value
            found.append(
                AtTime(
                    time, then, auroc(then).proportion_interval(), calibration(then, 1), observed, expected
                )
            )
    return found


def _followed_to(held_out: HeldOut, time: float) -> bool:
    """Whether enough held-out patients, and some of each part of a fixed split, were followed this long.

    Recent patients are followed for less long than the cohort. Past their follow-up only events stay known.
    """
    folds = held_out.folds[0]
    followed = (folds >= 0) & (held_out.outcomes.follow_up[0] >= time)
    each_part = held_out.even_folds or np.isin(folds[folds >= 0], folds[followed]).all()
    return bool(each_part and count_patients(held_out.groups[followed]) >= _LEAST_AT_RISK)


def concordance(held_out: HeldOut) -> float:
    """Harrell's C of the risk at the horizon over all of follow-up, averaged over folds.

    As Wolbers proposed, a patient with a competing event counts as never having the event.
    """
    time, cause = held_out.outcomes.follow_up
    time, each, events = np.where(cause > EVENT, np.inf, time), [], []
    for folds, risks in zip(held_out.folds, held_out.probabilities[..., 1], strict=True):
        for rows in (folds == fold for fold in np.unique(folds[folds >= 0])):
            if np.isfinite(value := harrell_concordance(time[rows], cause[rows] == EVENT, risks[rows])):
                each.append(value)
                events.append(np.count_nonzero(cause[rows] == EVENT))
    return float(np.average(each, weights=events)) if each else np.nan
