"""Values that are possible but lie far from the rest, each with a rule that would blank them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.arrays import Codes, Floats
from engine.cohort.variables import variable_of
from engine.recipe import Range
from engine.review.reviewed import Reviewed

# Lab values have long tails, so only a value this many times the bulk's width beyond it is listed.
_WIDTHS_AWAY = 15
_LEAST_VALUES = 30
# This many values, evenly spread, place the bulk well enough.
_ENOUGH_VALUES = 5_000
_CELLS_A_COLUMN, _MOST_CELLS = 20, 200


@dataclass(frozen=True)
class Implausible:
    """`rule_on` is the column, or the lab test behind it, that `limits` would apply to."""

    column: str
    label: str
    rule_on: str
    limits: Range
    positions: Codes


def implausible_values(data: Reviewed) -> list[Implausible]:
    """One entry for each rule. Of a lab test's summaries, the one with the most such values speaks for it."""
    found: dict[str, Implausible] = {}
    for name in (name for name in data.variables if data.kind(name) == "number"):
        column = np.where(data.eligible, data.numbers(name), np.nan)
        low, high = _around_the_bulk(column[~np.isnan(column)])
        wrong = np.flatnonzero((column < low) | (column > high))
        rule_on = data.assembly.tests.get(name, name)
        if len(wrong) > (len(found[rule_on].positions) if rule_on in found else 0):
            # A rule replaces the general limits, so it must be no wider than they are.
            variable = variable_of(data.assembly.columns[name], data.assembly.frame[name], data.assembly)
            limits = Range(
                low=low if variable.possible_low is None else max(low, variable.possible_low),
                high=high if variable.possible_high is None else min(high, variable.possible_high),
            )
            found[rule_on] = Implausible(name, variable.test or variable.label, rule_on, limits, wrong)
    return list(found.values())


def _around_the_bulk(values: Floats) -> tuple[float, float]:
    some = values[:: 1 + len(values) // _ENOUGH_VALUES]
    bottom, top = (
        np.quantile(some, [0.02, 0.98], method="nearest") if len(values) >= _LEAST_VALUES else (0, 0)
    )
    if top == bottom:
        return -np.inf, np.inf
    reach = _WIDTHS_AWAY * (top - bottom)
    digits = 1 - int(np.floor(np.log10(reach)))
    return round(bottom - reach, digits), round(top + reach, digits)


class OddCell(NamedTuple):
    position: int
    column: str
    value: float
    why: str


def odd_cells(data: Reviewed, far_out: list[Implausible]) -> list[OddCell]:
    """The first few cells in view of each column that were blanked as impossible, or lie far from the rest."""
    assembly, cells = data.assembly, []
    reasons = {each.column: each.reason for each in (assembly.findings.blanked if assembly.findings else ())}
    for name in (name for name in reasons if name in assembly.as_read and data.kind(name) == "number"):
        read = assembly.as_read[name].loc[assembly.frame.index].to_numpy()
        mended = [row for fix, rows in assembly.corrected.items() if fix.column == name for row in rows]
        gone = data.rows & np.isnan(data.numbers(name)) & ~np.isnan(read) & ~assembly.frame.index.isin(mended)
        why = f"Treated as missing. {reasons[name]}"
        cells += [OddCell(at, name, read[at], why) for at in np.flatnonzero(gone)[:_CELLS_A_COLUMN]]
    for each in far_out:
        values, positions = data.numbers(each.column), each.positions[data.rows[each.positions]]
        cells += [
            OddCell(at, each.column, values[at], "It lies far from the rest.")
            for at in positions[:_CELLS_A_COLUMN]
        ]
    return cells[:_MOST_CELLS]
