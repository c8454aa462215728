"""Figures from held-out predictions, with intervals that count patients and not folds or repeats.

Each figure carries every patient's influence on it. The influences give its variance, and subtracting
two models' influences gives the variance of their difference on the same patients.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import count_patients
from engine.cohort.outcomes.observed import HasOutcomes, Outcomes
from engine.statistics import placements, wilson_interval

# A run records this, and keeps the intervals and the recommendation that it was first shown with. At 0, every
# figure has Nadeau and Bengio's factor, and the rule's margin is one standard error.
STATISTICS_REVISION = 1

# Under random folds the variance doubles where a figure is at its null value, since all that the models then
# learnt is noise from the other folds. Far from it, the least factor remains: see docs/validation.md.
_LEAST_INFLATION, _INFLATION_AT_NULL, _HALFWAY_ERRORS = 1.4, 2.0, 2.0


@dataclass(frozen=True)
class HeldOut(HasOutcomes):
    """One model's predictions: `probabilities` is [repeat, row, class], and `folds` is [repeat, row].

    Folds count equally if they are `even_folds`; centres and subgroups count by their size.
    """

    probabilities: Floats
    folds: Codes
    outcomes: Outcomes
    groups: Codes
    even_folds: bool = True
    revision: int = STATISTICS_REVISION

    def at_least(self, code: int) -> HeldOut:
        """For ordered classes: this one or beyond, against the rest."""
        return self._binary(self.probabilities[..., code:].sum(axis=2), self.y >= code)

    def against_rest(self, code: int) -> HeldOut:
        """One class as the event, and all the others as no event."""
        return self._binary(self.probabilities[..., code], self.y == code)

    def _binary(self, risk: Floats, event: Mask) -> HeldOut:
        outcomes = replace(self.outcomes, y=event.astype(np.intp))
        return replace(self, probabilities=np.stack([1 - risk, risk], axis=2), outcomes=outcomes)

    def among(self, rows: Mask) -> HeldOut:
        """The same predictions, scored on these rows alone."""
        return replace(self, outcomes=replace(self.outcomes, weights=self.weights * rows))

    @property
    def scored(self) -> Mask:
        """[repeat, row]: held out, with a known outcome."""
        return (self.folds >= 0) & self.known

    @property
    def variance_inflation(self) -> float:
        """The most that the variance grows because each fold's patients trained the other folds' models.

        This is Nadeau and Bengio's factor, 1 + K x test / train; a single hold-out needs none.
        """
        n_folds = len(np.unique(self.folds[0][self.folds[0] >= 0]))
        return 1 + n_folds / (n_folds - 1) if n_folds > 1 else 1.0

    @property
    def rarest(self) -> int:
        """Held-out patients in the smallest class."""
        scored = self.scored[0]
        classes = range(self.probabilities.shape[2])
        return min(count_patients(self.groups[scored & (self.y == code)]) for code in classes)


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        """Two decimals unless the spec says otherwise; "+" adds the signs."""
        spec = spec if "." in spec else f"{spec}z.2f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __str__(self) -> str:
        return format(self)

    def less(self, amount: float) -> Interval:
        return Interval(*(end - amount for end in self))

    def times(self, factor: float) -> Interval:
        return Interval(*(end * factor for end in self))


@dataclass(frozen=True)
class Estimate:
    """A figure, with each patient's `influence` on it as [repeat, patient].

    Overlapping training sets multiply its variance by `inflation`. If it has a `null` value, such as an AUROC
    of 0.5, the factor instead falls with its distance from that.
    """

    value: float
    influence: Floats
    patients: int
    inflation: float = 1.0
    null: float | None = None

    @property
    def plain_error(self) -> float:
        """The standard error, were the models fixed."""
        return float(np.sqrt((self.influence**2).sum(axis=1).mean()))

    @property
    def error(self) -> float:
        plain, inflation = self.plain_error, self.inflation
        if self.null is not None and plain > 0:
            nearness = 1 / (1 + ((self.value - self.null) / (_HALFWAY_ERRORS * plain)) ** 2)
            inflation = _LEAST_INFLATION + (_INFLATION_AT_NULL - _LEAST_INFLATION) * nearness
        return plain * float(np.sqrt(inflation))

    @property
    def _reach(self) -> float:
        return float(stdtrit(max(self.patients - 1, 1), 0.975))

    def __sub__(self, other: Estimate) -> Estimate:
        null = None if self.null is None else 0.0
        return replace(
            self, value=self.value - other.value, influence=self.influence - other.influence, null=null
        )

    def interval(self) -> Interval:
        """95%, symmetric."""
        margin = self._reach * self.error
        return Interval(self.value, self.value - margin, self.value + margin)

    def proportion_interval(self) -> Interval:
        """95%, Wilson's, for a figure between 0 and 1; it stays wide where the figure is perfect."""
        value, spread = self.value, max(self.value * (1 - self.value), 0.0)
        if self.error < 1e-12 < spread:
            return Interval(value, value, value)
        size = spread / self.error**2 if spread > 1e-12 else self.patients
        return Interval(value, *wilson_interval(value, size, self._reach).tolist())


def _estimate(held_out: HeldOut, value: float, by_row: Floats, null: float | None = None) -> Estimate:
    by_patient = np.array([np.bincount(held_out.groups, repeat) for repeat in by_row])
    inflation = held_out.variance_inflation
    # The falling factor was simulated for random folds only.
    falls = inflation > 1 and held_out.even_folds and held_out.revision > 0
    return Estimate(float(value), by_patient, held_out.rarest, inflation, null if falls else None)


def mean_of(held_out: HeldOut, values: ArrayLike) -> Estimate:
    """The weighted mean of a [repeat, row] quantity."""
    shares = held_out.scored * held_out.weights
    shares = shares / shares.sum(axis=1, keepdims=True)
    known = np.where(held_out.scored, values, 0.0)
    value = (shares * known).sum(axis=1).mean()
    return _estimate(held_out, value, shares * (known - value))


def log_loss(held_out: HeldOut) -> Estimate:
    likelihood = held_out.probabilities[:, np.arange(len(held_out.y)), held_out.y]
    return mean_of(held_out, -np.log(np.maximum(likelihood, 1e-15)))


def auroc(held_out: HeldOut) -> Estimate:
    """The mean over folds, since pooling would mix differently calibrated models; for more than two
    classes, the mean of each class against the rest. The influences are DeLong's placements."""
    n_classes = held_out.probabilities.shape[2]
    each = [class_auroc(held_out, code) for code in ([1] if n_classes == 2 else range(n_classes))]
    influence = np.mean([estimate.influence for estimate in each], axis=0)
    return replace(each[0], value=float(np.mean([estimate.value for estimate in each])), influence=influence)


def class_auroc(held_out: HeldOut, code: int) -> Estimate:
    placed, shares = np.zeros(held_out.folds.shape), np.zeros(held_out.folds.shape)
    for repeat, rows in scorable_folds(held_out, code):
        case, weights = held_out.y[rows] == code, held_out.weights[rows]
        placed[repeat, rows] = placements(held_out.probabilities[repeat, rows, code], case, weights)
        cases, others = weights[case], weights[~case]
        size = 1.0 if held_out.even_folds else cases.sum() * others.sum() / weights.sum()
        shares[repeat, rows] = size * weights / np.where(case, cases.sum(), others.sum())
    if not shares.any(axis=1).all():
        return _estimate(held_out, np.nan, np.full(shares.shape, np.nan))
    # Cases and others each hold a share of 1 in all.
    shares *= 2 / shares.sum(axis=1, keepdims=True)
    value = (shares * placed).sum(axis=1).mean() / 2
    return _estimate(held_out, round(value, 12), shares * (placed - value), null=0.5)


def scorable_folds(held_out: HeldOut, code: int) -> list[tuple[int, Codes]]:
    """The repeat and rows of each fold that holds both this class and another."""
    found = []
    for repeat, (folds, scored) in enumerate(zip(held_out.folds, held_out.scored, strict=True)):
        for fold in np.unique(folds[scored]):
            rows = np.flatnonzero(scored & (folds == fold))
            if 0 < np.count_nonzero(held_out.y[rows] == code) < len(rows):
                found.append((repeat, rows))
    return found


def resamples(held_out: HeldOut, n_resamples: int = 200) -> Iterator[Floats]:
    """How many times each patient is drawn, in each of the same bootstrap samples every time."""
    n_patients, rng = held_out.groups.max() + 1, np.random.default_rng(0)
    for _ in range(n_resamples):
        yield np.bincount(rng.integers(n_patients, size=n_patients), minlength=n_patients).astype(float)
