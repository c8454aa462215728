"""Risks in words, without false precision."""

import numpy as np

from engine.arrays import Floats
from engine.cohort.metadata import Variable

_MOST_DRIVERS = 3
# A variable that moves the risk by less than this share of the largest move, or than this much, is not named.
_MINOR_SHARE, _NEGLIGIBLE = 0.2, 0.002


def hundredths(risk: float) -> int:
    """Rounded as the chart's one decimal is, so that 12.5 on the chart is never "about 12"."""
    return (round(risk * 1000) + 5) // 10


def _number(risk: float) -> str:
    return "less than 1" if risk < 0.01 else "more than 99" if risk > 0.99 else str(hundredths(risk))


def in_hundred(risk: float, about: bool = True) -> str:
    """ "about 12 in 100"; never 0 or 100."""
    return f"{'about ' if about and _number(risk).isdigit() else ''}{_number(risk)} in 100"


def range_in_hundred(low: float, high: float) -> str:
    if low < 0.01 <= high <= 0.99:
        return f"up to {_number(high)} in 100"
    return " to ".join(dict.fromkeys([_number(low), _number(high)])) + " in 100"


def against_threshold(risk: float, threshold: float, span: Floats | None = None) -> str:
    unsure = span is not None and span[0] < threshold <= span[1]
    return ("above" if risk >= threshold else "below") + (", but not clearly" if unsure else "")


def spelt(variable: Variable, value: float | str | None) -> str:
    """A value as it was entered."""
    return value if isinstance(value, str) else variable.spell(np.nan if value is None else value)


def main_drivers(
    variables: list[Variable], row: Floats, contributions: Floats
) -> tuple[list[str], list[str]]:
    """What most raises the risk, and what most lowers it, with the patient's own values."""
    sizes = np.abs(contributions)
    least = max(_NEGLIGIBLE, _MINOR_SHARE * sizes.max(initial=0))
    raising: list[str] = []
    lowering: list[str] = []
    for at in np.argsort(-sizes, kind="stable")[:_MOST_DRIVERS].tolist():
        if sizes[at] >= least:
            named = f"{variables[at].label} ({variables[at].spell(row[at])})"
            (raising if contributions[at] > 0 else lowering).append(named)
    return raising, lowering


def _in_a_row(names: list[str]) -> str:
    """Semicolons part names that hold commas of their own, such as "INR, mean"."""
    if len(names) > 2 and any(", " in name for name in names):
        return f"{'; '.join(names[:-1])}; and {names[-1]}"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def drivers_sentence(variables: list[Variable], row: Floats, contributions: Floats) -> str:
    parts = [
        f"{verb} most by {_in_a_row(names)}"
        for verb, names in zip(
            ("raised", "lowered"), main_drivers(variables, row, contributions), strict=True
        )
        if names
    ]
    return (
        f"The risk is {', and '.join(parts)}."
        if parts
        else "No variable moves this risk far from the average."
    )
