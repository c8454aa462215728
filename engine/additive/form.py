"""The additive form: an intercept or baseline hazard, one term for each variable, and a link.

It is plain data, and this is its only scorer in Python. Rows have a column for each variable, with gaps as
NaN and categories as codes.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from engine.arrays import Floats

Transform = Literal["none", "asinh", "log", "log10", "log2", "sqrt", "square", "over", "from"]

# A softening this small moves no risk that anyone reads, so its calibration is a straight line in log odds.
NO_SOFTENING = 1e-12
# Keeps exp() finite. A hazard ratio of e^50 is already a certain event.
_MOST_LOG_RATIO = 50


class Data(BaseModel):
    """Immutable, with no unknown field and no number that JSON cannot hold."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def changed(self, **changes: Any) -> Self:
        return self.model_validate({**dict(self), **changes})


class Term(Data):
    """What one column adds to a linear predictor.

    A category adds its entry in `levels`, by code, or 0 if it has none. A number x becomes
    z = transform((x - centre) / scale), and adds slope * z + the sum of cubics[j] * max(z - knots[j], 0)^3.
    The transforms "over" and "from" are 1 above the centre and 0 below, and "from" is 1 at it too.
    A blank adds `missing`; where that is None, a blank gives no risk.
    """

    column: int = Field(ge=0)
    levels: dict[int, float] | None = None
    transform: Transform = "none"
    centre: float = 0.0
    scale: float = Field(1.0, gt=0)
    slope: float = 0.0
    knots: tuple[float, ...] = ()
    cubics: tuple[float, ...] = ()
    missing: float | None = None

    @model_validator(mode="after")
    def _a_cubic_for_each_knot(self) -> Self:
        if len(self.knots) != len(self.cubics):
            raise ValueError("A term needs one cubic coefficient for each knot.")
        return self

    def transformed(self, values: Floats) -> Floats:
        """z, which is NaN where the transform has no value, as for the log of 0."""
        with np.errstate(all="ignore"):
            z = _TRANSFORMS[self.transform]((values - self.centre) / self.scale)
        return np.where(np.isfinite(z), z, np.nan)

    def effect(self, values: ArrayLike) -> Floats:
        x = np.asarray(values, float)
        if self.levels is None:
            z = self.transformed(x)
            effects = self.slope * z + np.maximum(z[..., None] - self.knots, 0) ** 3 @ np.array(self.cubics)
        else:
            effects = (x[..., None] == list(self.levels)) @ np.array(list(self.levels.values()))
        return np.where(np.isnan(x), np.nan if self.missing is None else self.missing, effects)

    def times(self, factor: float) -> Term:
        return self.changed(
            levels=self.levels and {code: factor * effect for code, effect in self.levels.items()},
            slope=factor * self.slope,
            cubics=[factor * cubic for cubic in self.cubics],
            missing=self.missing and factor * self.missing,
        )


_TRANSFORMS: dict[str, Callable[[Floats], Floats]] = {
    "none": np.asarray,
    "asinh": np.arcsinh,
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "sqrt": np.sqrt,
    "square": np.square,
    "over": lambda excess: np.heaviside(excess, 0),
    "from": lambda excess: np.heaviside(excess, 1),
}


class LinearPredictor(Data):
    """An intercept plus terms. In a hazard, `by_interval` multiplies it in each interval of time; None is 1."""

    intercept: float = 0.0
    terms: tuple[Term, ...] = ()
    by_interval: tuple[float, ...] | None = None

    def contributions(self, X: Floats) -> Floats:
        """[row, column of X]."""
        effects = np.zeros(X.shape)
        for term in self.terms:
            effects[:, term.column] += term.effect(X[:, term.column])
        return effects

    def values(self, X: Floats) -> Floats:
        return self.intercept + self.contributions(X).sum(axis=1)

    def rescaled(self, slope: float, offset: float = 0.0) -> LinearPredictor:
        terms = [term.times(slope) for term in self.terms]
        return self.changed(intercept=slope * self.intercept + offset, terms=terms)


class CalibrationStep(Data):
    """Turns a risk p into log odds of offset + slope * ln((p + softening) / (1 - p + softening)).

    The new risk is then kept at least `floor` from 0 and 1.
    """

    slope: float = Field(gt=0)
    offset: float
    softening: float = Field(NO_SOFTENING, gt=0)
    floor: float = Field(0.0, ge=0, lt=0.5)

    def applied(self, risks: Floats) -> Floats:
        log_odds = np.log((risks + self.softening) / (1 - risks + self.softening))
        return self.floor + (1 - 2 * self.floor) * expit(self.offset + self.slope * log_odds)


class LogisticForm(Data):
    """The risk is the inverse logit of the `predictor`, taken through any `calibrations` in turn."""

    link: Literal["logit"] = "logit"
    predictor: LinearPredictor
    calibrations: tuple[CalibrationStep, ...] = ()

    @property
    def predictors(self) -> list[LinearPredictor]:
        return [self.predictor]

    def with_predictors(self, change: Callable[[LinearPredictor], LinearPredictor]) -> Self:
        return self.changed(predictor=change(self.predictor))

    def risk(self, X: Floats) -> Floats:
        return self.risk_at(self.predictor.values(X))

    def risk_at(self, log_odds: Floats) -> Floats:
        risks = expit(log_odds)
        for step in self.calibrations:
            risks = step.applied(risks)
        return risks

    def calibrated(self, step: CalibrationStep) -> Self:
        """With one more calibration, folded into the coefficients where that is exact."""
        if self.calibrations or step.floor or step.softening > NO_SOFTENING:
            return self.changed(calibrations=(*self.calibrations, step))
        return self.changed(predictor=self.predictor.rescaled(step.slope, step.offset))

    def rescaled(self, slope: float, offset: float) -> Self:
        """With the log odds multiplied by `slope`, and `offset` added."""
        return self.calibrated(CalibrationStep(slope=slope, offset=offset))


class Cause(Data):
    """A cause-specific hazard: in each interval, the baseline's times exp(the sum of the `predictors`).

    `baseline` is the hazard that accrues within each interval, and is not cumulative.
    """

    name: str
    baseline: tuple[Annotated[float, Field(ge=0)], ...]
    predictors: tuple[LinearPredictor, ...] = Field(min_length=1)

    def hazards(self, X: Floats) -> Floats:
        """[row, interval]."""
        ones = (1.0,) * len(self.baseline)
        log_ratios = sum(np.outer(each.values(X), each.by_interval or ones) for each in self.predictors)
        return np.exp(np.minimum(log_ratios, _MOST_LOG_RATIO)) * self.baseline


class HazardsForm(Data):
    """Cause-specific hazards, constant within each interval. The first cause is the event.

    The intervals run from 0 and end at `times`. The risk is the event's cumulative incidence at the `horizon`.
    """

    link: Literal["hazards"] = "hazards"
    times: tuple[float, ...] = Field(min_length=1)
    horizon: float
    causes: tuple[Cause, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _one_value_for_each_interval(self) -> Self:
        series = [cause.baseline for cause in self.causes] + [each.by_interval for each in self.predictors]
        if any(each is not None and len(each) != len(self.times) for each in series):
            raise ValueError("A hazard needs one value for each interval of time.")
        if (np.diff(self.times, prepend=0) <= 0).any() or not 0 < self.horizon <= self.times[-1]:
            raise ValueError("The times must rise from above 0, and reach the horizon.")
        return self

    @property
    def predictors(self) -> list[LinearPredictor]:
        return [each for cause in self.causes for each in cause.predictors]

    def with_predictors(self, change: Callable[[LinearPredictor], LinearPredictor]) -> Self:
        causes = [cause.changed(predictors=list(map(change, cause.predictors))) for cause in self.causes]
        return self.changed(causes=causes)

    def risk(self, X: Floats) -> Floats:
        return self.cumulative_incidence(X, [self.horizon])[:, 0, 0]

    def rescaled(self, slope: float, offset: float) -> Self:
        """With the event's log hazard ratios multiplied by `slope`, and `offset` added."""
        event = self.causes[0]
        event = event.changed(
            baseline=(np.exp(offset) * np.array(event.baseline)).tolist(),
            predictors=[each.rescaled(slope) for each in event.predictors],
        )
        return self.changed(causes=(event, *self.causes[1:]))

    def cumulative_incidence(self, X: Floats, times: ArrayLike) -> Floats:
        """[row, time, cause], and NaN at a time beyond the last interval."""
        hazards = np.stack([cause.hazards(X) for cause in self.causes], axis=2)
        return incidence(hazards, np.array(self.times), np.asarray(times, float))


AdditiveForm = LogisticForm | HazardsForm


def incidence(hazards: Floats, ends: Floats, times: Floats) -> Floats:
    """[row, time, cause], from the hazard that accrues in each [row, interval, cause] up to its end."""
    total = hazards.sum(axis=2, keepdims=True)
    shares = hazards / np.where(total == 0, 1, total)
    event_free = np.exp(-np.concatenate([np.zeros_like(total[:, :1]), total[:, :-1]], axis=1).cumsum(axis=1))
    steps = event_free * shares * -np.expm1(-total)
    before = np.concatenate([np.zeros_like(steps[:, :1]), steps[:, :-1]], axis=1).cumsum(axis=1)
    at, starts = np.searchsorted(ends, times).clip(max=len(ends) - 1), np.r_[0, ends[:-1]]
    part = np.where((times >= 0) & (times <= ends[-1]), (times - starts[at]) / (ends - starts)[at], np.nan)
    return before[:, at] + (event_free * shares)[:, at] * -np.expm1(-total[:, at] * part[:, None])


def columns_of(form: AdditiveForm) -> list[int]:
    """The columns that the form reads."""
    return sorted({term.column for predictor in form.predictors for term in predictor.terms})


def expit(log_odds: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.exp(-np.logaddexp(0, -log_odds))
