"""Values that are possible but lie far from the rest, each with a rule that would blank them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.cohort.assembly.linking import outside
from engine.cohort.metadata import Cohort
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
    count: int
    examples: list[tuple[int, float]]


def implausible_values(cohort: Cohort) -> list[Implausible]:
    """One entry for each rule. Of a lab test's summaries, the one with the most such values speaks for it."""
    found: dict[str, Implausible] = {}
    for variable, column in zip(cohort.metadata.variables, np.ascontiguousarray(cohort.X.T), strict=True):
        if variable.kind != "number" or variable.two_valued:
            continue
        possible = Range(low=variable.possible_low, high=variable.possible_high)
        limits, rule_on = (
            _around_the_bulk(column[~np.isnan(column)], possible),
            variable.test or variable.name,
        )
        wrong = np.flatnonzero(outside(pd.Series(column), limits))
        if len(wrong) > (found[rule_on].count if rule_on in found else 0):
            examples = [(int(cohort.row[at]), float(column[at])) for at in wrong[:_EXAMPLES]]
            found[rule_on] = Implausible(
                variable.test or variable.label, rule_on, limits, len(wrong), examples
            )
    return list(found.values())


def _around_the_bulk(values: np.ndarray, possible: Range) -> Range:
    bottom, top = np.quantile(values, [0.02, 0.98]) if len(values) >= _LEAST_VALUES else (0, 0)
    if top == bottom:
        return possible
    reach = _WIDTHS_AWAY * (top - bottom)
    digits = 1 - int(np.floor(np.log10(reach)))
    low, high = round(bottom - reach, digits), round(top + reach, digits)
    return Range(
        low=low if possible.low is None else max(low, possible.low),
        high=high if possible.high is None else min(high, possible.high),
    )
