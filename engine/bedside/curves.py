"""A model's risks over time at the bedside: the times that it supports, its curves, and their ranges."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.bedside.assessment import Assessment
from engine.bedside.model import Bedside, Values
from engine.bedside.refits import range_of
from engine.bedside.wording import in_hundred, range_in_hundred, spelt
from engine.cohort.metadata import Variable
from engine.cohort.outcomes.classes import cause_names
from engine.errors import InputError
from engine.exhibit import Rows
from engine.explain.paths import Paths, by_time_along
from engine.explain.predictor import Predictor, weights_for_mean
from engine.models.base import CurveModel
from engine.recipe import Outcome
from engine.review.time_scale import TimeScale, time_scale
from engine.statistics.incidence import Incidence, aalen_johansen
from engine.text import amount
from engine.validation.over_time import quoted_times

MOST_CURVES = 6
_STEPS = 120


@dataclass(frozen=True)
class ByTime:
    """A model with a curve, as a classifier of the event by another time than its horizon."""

    model: CurveModel
    time: float

    def predict_proba(self, X: Floats) -> Floats:
        risk = self.model.predict_cumulative_incidence(X, [self.time])[:, 0, 0]
        return np.c_[1 - risk, risk]

    def probabilities_along(self, paths: Paths) -> Floats:
        return by_time_along(self.model, paths, self.time)


@dataclass(frozen=True, eq=False)
class Curves:
    """Times are in the unit of the follow-up column, and `rows` are the model's inputs, as an `Assessment` has them."""

    bedside: Bedside
    outcome: Outcome

    @property
    def horizon(self) -> float:
        return self.outcome.horizon_time or 0.0

    @property
    def last_time(self) -> float:
        return self.bedside.predictor.model.last_time_

    @cached_property
    def scale(self) -> TimeScale:
        return time_scale(self.last_time, self.outcome.unit)

    @property
    def quoted(self) -> list[float]:
        return quoted_times(self.scale, self.horizon)

    @property
    def grid(self) -> Floats:
        """Times to draw a curve through, closest at the start, where risk changes fastest."""
        return np.union1d(self.last_time * np.linspace(0, 1, _STEPS) ** 2, self.quoted)

    @property
    def causes(self) -> list[str]:
        return cause_names(self.outcome, self.bedside.metadata)

    @property
    def limit(self) -> str:
        last, shown = amount(round(self.last_time, 2), self.outcome.unit), self.scale.shown(self.last_time)
        if self.scale.unit != self.outcome.unit:
            last += f" ({amount(math.floor(10 * shown) / 10, self.scale.unit)})"
        return f"No risk is given past {last}, since too few patients were followed for longer."

    def incidence(self, rows: Floats, times: Sequence[float] | Floats) -> Floats:
        """[row, time, cause]."""
        if not len(times) or not all(time >= 0 for time in times):
            raise InputError(f"Times must be 0 or more, in {self.outcome.unit}.")
        if max(times) > self.last_time:
            raise InputError(self.limit)
        return self.bedside.predictor.incidence(rows, times)

    def ranges(self, rows: Floats, times: Sequence[float] | Floats) -> Floats | None:
        """[low or high, row, time] for the event, or None until the refits have been made."""
        if not self.bedside.refits:
            return None
        return range_of(
            lambda each, some: each.incidence(some, times)[..., 0],
            self.bedside.predictor,
            self.bedside.refits,
            rows,
        )

    def of_everyone(self, assessed: Assessment, times: Sequence[float] | Floats) -> Floats:
        """[row, time, cause], and NaN in a row that was refused."""
        # A refused row may hold impossible values, and the times must be checked even if every row is refused.
        found = self.incidence(np.where(assessed.refused[:, None], np.nan, assessed.rows), times)
        return np.where(assessed.refused[:, None, None], np.nan, found)

    def as_data(self, assessed: Assessment, times: Sequence[float]) -> list[dict[str, Any] | None]:
        """Each row's `curve`, as `predict --times` gives it, or None if the row has no risk."""
        found, scored = self.of_everyone(assessed, times), np.flatnonzero(~assessed.refused)
        spans = self.ranges(assessed.rows[scored], times) if len(scored) else None
        curves: list[dict[str, Any] | None] = [None] * len(found)
        for place, at in enumerate(scored):
            curves[at] = {
                "times": list(times),
                "event": found[at, :, 0].tolist(),
                "competing": found[at, :, 1:].sum(axis=1).tolist(),
                "by_competing_event": dict(
                    zip(self.outcome.competing, found[at].T[1:].tolist(), strict=True)
                ),
            } | ({} if spans is None else {"low": spans[0, place].tolist(), "high": spans[1, place].tolist()})
        return curves

    def cohort_risks(self, times: Sequence[float]) -> Floats | None:
        """The Aalen-Johansen estimate, or None if the model has since been recalibrated to other patients."""
        recalibrated = self.bedside.metadata.event_rate != self.bedside.cohort.metadata.event_rate
        return None if recalibrated else self._observed.at(times)[0]

    @cached_property
    def _observed(self) -> Incidence:
        return aalen_johansen(*self.bedside.cohort.outcomes.follow_up)

    def table(self, row: Floats) -> Rows:
        """One patient's risks at the quoted times, in words."""
        times, (event, *competing) = self.quoted, self.causes
        risks, spans = self.incidence(row[None], times)[0], self.ranges(row[None], times)
        columns: dict[str, Iterable[str]] = {
            "By": map(self.scale.spell, times),
            event: map(_plainly, risks[:, 0]),
        }
        if spans is not None:
            columns["Range"] = map(range_in_hundred, *spans[:, 0], strict=True)
        columns |= {name: map(_plainly, each) for name, each in zip(competing, risks.T[1:], strict=True)}
        if (usual := self.cohort_risks(times)) is not None:
            columns[f"{event}, cohort"] = map(_plainly, usual)
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    def predictor_by(self, time: float) -> Predictor:
        """The model as one of the event by this time, for explaining that risk."""
        predictor = self.bedside.predictor
        if time == self.horizon:
            return predictor
        moved, usual = replace(predictor, model=ByTime(predictor.model, time)), self.cohort_risks([time])
        if usual is None:
            return moved
        return replace(
            moved, background_weights=weights_for_mean(moved.probabilities(moved.background)[:, 1], usual[0])
        )

    def what_if(self, values: Values, field: Variable) -> dict[str, Floats]:
        """The event's curve on the `grid` as entered, and with other usual values of one input."""
        own = values.get(field.name)
        tried = list(dict.fromkeys([own, *(field.levels or _usual_values(field))]))[:MOST_CURVES]
        assessed = self.bedside.varied(values, field, [np.nan if each is None else each for each in tried])
        names = [f"{spelt(field, own)} (as entered)", *(spelt(field, each) for each in tried[1:])]
        risks = self.of_everyone(assessed, self.grid)[..., 0]
        return {
            name: each
            for name, each, refused in zip(names, risks, assessed.refused, strict=True)
            if not refused
        }


def _usual_values(field: Variable) -> list[Any]:
    """Low, middle and high, rounded against their spread, so that a year is never rounded to its decade."""
    if field.two_valued or not field.usual or not (spread := np.ptp(field.usual)):
        return [field.low, field.high]
    return [round(each, max(0, 1 - math.floor(math.log10(spread)))) for each in field.usual]


def _plainly(risk: float) -> str:
    return in_hundred(risk, about=False)


def curves_of(bedside: Bedside) -> Curves | None:
    """None for a model that gives the risk at its horizon only."""
    outcome = bedside.recipe.outcome
    return Curves(bedside, outcome) if outcome and isinstance(bedside.predictor.model, CurveModel) else None


def required_curves(bedside: Bedside) -> Curves:
    if curves := curves_of(bedside):
        return curves
    if bedside.cohort.time is None:
        raise InputError("This study has no follow-up time, so it gives no risk by other times.")
    raise InputError(
        f"{bedside.label} gives the risk at its horizon only. The models cox and survival-trees give any time."
    )
