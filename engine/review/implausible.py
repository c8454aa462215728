"""Values that are probably slips, each with a rule that would blank them."""

from dataclasses import dataclass

import numpy as np

from engine.cohort.description import Cohort
from engine.recipe import Range

# Lab values have long tails, so only a value this many times the bulk's width beyond it is listed.
_WIDTHS_AWAY = 15
_LEAST_VALUES = 30
_EXAMPLES = 4


@dataclass(frozen=True)
class Implausible:
    """`rule_on` is the column, or the lab test behind it, that `limits` would apply to."""

    label: str
    rule_on: str
    limits: Range
    impossible: bool
    count: int
    examples: list[tuple[int, float]]


def implausible(cohort: Cohort) -> list[Implausible]:
    found = []
    for variable, column in zip(cohort.description.variables, cohort.X.T, strict=True):
        if variable.kind != "number" or variable.two_valued:
            continue
        low, high = variable.possible_low, variable.possible_high
        if low is None and len(known := column[~np.isnan(column)]) >= _LEAST_VALUES:
            bottom, top = np.quantile(known, [0.02, 0.98])
            if top > bottom:
                low, high = (
                    float(f"{end:.3g}")
                    for end in (bottom - _WIDTHS_AWAY * (top - bottom), top + _WIDTHS_AWAY * (top - bottom))
                )
        wrong = np.flatnonzero(
            (column < (-np.inf if low is None else low)) | (column > (np.inf if high is None else high))
        )
        if len(wrong):
            examples = [(int(cohort.row[at]), float(column[at])) for at in wrong[:_EXAMPLES]]
            limits, impossible = Range(low=low, high=high), variable.possible_low is not None
            found.append(
                Implausible(
                    variable.label, variable.test or variable.name, limits, impossible, len(wrong), examples
                )
            )
    return sorted(found, key=lambda each: not each.impossible)
