"""The models side by side, and which one to use."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.cohort.description import FEW_PATIENTS
from engine.models.catalogue import BASELINE, Method
from engine.validation import estimates
from engine.validation.estimates import Estimate, HeldOut, Interval


@dataclass(frozen=True)
class Validated:
    """One method's finished validation. `variables` are the final model's, fitted on every patient."""

    method: Method
    held_out: HeldOut
    variables: list[str]
    fold_variables: list[list[str]]
    seconds: float

    @cached_property
    def discrimination(self) -> Estimate:
        return estimates.auroc(self.held_out)

    @cached_property
    def loss(self) -> Estimate:
        return estimates.log_loss(self.held_out)

    @property
    def auroc(self) -> Interval:
        return self.discrimination.proportion_interval()

    @property
    def beats_chance(self) -> bool:
        return self.auroc.low > 0.5

    def times_chosen(self) -> Counter[str]:
        """In how many folds each variable was chosen."""
        return Counter(name for chosen in self.fold_variables for name in chosen)


def recommend(results: list[Validated]) -> Validated | None:
    """The simplest model whose log loss is within one standard error of the lowest.

    With too few patients in a class there is no winner.
    """
    candidates = [result for result in results if result.method.name != BASELINE]
    if not candidates or candidates[0].held_out.rarest < FEW_PATIENTS:
        return None
    best = min(candidates, key=lambda result: result.loss.value)
    gaps = [result.loss - best.loss for result in candidates]
    # The usual standard error, not the widened one: a wide margin here would give up real gains.
    narrow = np.sqrt(best.held_out.overlap)
    close = [result for result, gap in zip(candidates, gaps, strict=True) if gap.value <= gap.error / narrow]
    return min(close, key=lambda result: (result.method.complexity, result.loss.value))
