"""Table 1: a variable summarised in each group and overall, with the test that suits it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.review import comparisons
from engine.review.tallies import Grouping, Tally
from engine.tables import level_key

_MOST_LEVELS = 12
_MOST_DECIMALS = 8
# Of these answers only the second is listed.
_NO_AND_YES = (["0", "1"], ["no", "yes"], ["n", "y"], ["false", "true"])


@dataclass(frozen=True)
class Line:
    """`cells` holds a summary for each group, and last the overall one.

    A category's line counts the rows whose place in the tally is among `levels`.
    """

    label: str
    cells: list[str]
    levels: tuple[int, ...] = ()


@dataclass(frozen=True)
class VariableSummary:
    """One variable's lines. It has no test where there is one group, or patients have several rows."""

    lines: list[Line]
    missing: int
    p: float | None = None
    test: str = ""
    difference: float | None = None


def summarised(
    tally: Tally, grouping: Grouping, means: bool = False, every_level: bool = False
) -> VariableSummary:
    """Numbers as median (quartiles) or mean (SD), and categories as count (% of those recorded)."""
    counts, blanks = tally.counts(grouping)
    with_overall, compared = np.vstack([counts, counts.sum(axis=0)]), counts[: grouping.compared]
    if tally.discrete:
        lines = _count_lines(tally, with_overall, every_level)
    else:
        lines = [Line(tally.variable.title, _number_cells(tally.values, with_overall, means))]
    summary = VariableSummary(lines, int(blanks.sum()))
    if grouping.compared < 2:
        return summary
    if tally.discrete:
        test, difference = comparisons.count_test(compared), comparisons.difference_in_shares(compared)
    else:
        test = comparisons.welch_test(tally.values, compared) if means else comparisons.rank_test(compared)
        difference = comparisons.difference_in_means(tally.values, compared)
    summary = replace(summary, difference=difference)
    return summary if grouping.repeated else replace(summary, p=test.p, test=test.name)


def quantiles(values: Floats, counts: Floats, shares: list[float]) -> Floats:
    """Interpolated as by default in R and NumPy; NaN if there are no rows."""
    reached = counts.cumsum()
    if not len(reached) or not reached[-1]:
        return np.full(len(shares), np.nan)
    place = np.array(shares) * (reached[-1] - 1)
    below, above = (values[np.searchsorted(reached, end(place), "right")] for end in (np.floor, np.ceil))
    return below + (above - below) * (place % 1)


def number_speller(values: Floats, counts: Floats, recorded: bool = True) -> Callable[[float], str]:
    """Writes a variable's figures alike: three digits of the median and two of the spread.

    Where they are `recorded` values, such as quartiles, they get no zeros that the data lack.
    """
    low, middle, high = np.nan_to_num(quantiles(values, counts, [0.25, 0.5, 0.75]))
    scales = (
        [(abs(middle), 2), (high - low, 1)] if middle or high > low else [(abs(values).max(initial=0), 2)]
    )
    wanted = max((digits - int(np.floor(np.log10(scale))) for scale, digits in scales if scale), default=0)
    most = min(max(wanted, 0), _MOST_DECIMALS)
    some = values[:: 1 + len(values) // 200]
    least = next(
        (n for n in range(most) if recorded and np.abs(some.round(n) - some).max(initial=0) < 1e-9), most
    )

    def spell(value: float) -> str:
        if np.isnan(value):
            return ""
        # A median of 2 and 3 is 2.5, and not 2.
        decimals = next(n for n in range(least, most + 1) if n == most or abs(round(value, n) - value) < 1e-9)
        return format(value, f"z{',' if abs(value) >= 10_000 else ''}.{decimals}f")

    return spell


def percent(count: float, total: float) -> str:
    """Never 0% for someone, nor 100% for less than all."""
    share = 100 * count / max(total, 1)
    if 0 < share < 0.1 or 99.9 < share < 100:
        return "<0.1%" if share < 1 else ">99.9%"
    return f"{share:.1f}%" if 0 < share < 9.95 or 99 < share < 100 else f"{share:.0f}%"


def _number_cells(values: Floats, counts: Floats, means: bool) -> list[str]:
    spell = number_speller(values, counts[-1], recorded=not means)
    if means:
        pairs = zip(*comparisons.moments(values, counts), strict=True)
        return [
            spell(mean) + (f" ({spell(variance**0.5)})" if variance >= 0 else "") for mean, variance in pairs
        ]
    return [
        "{} ({} to {})".format(*map(spell, quantiles(values, each, [0.5, 0.25, 0.75]))) if each.any() else ""
        for each in counts
    ]


def _count_lines(tally: Tally, counts: Floats, every_level: bool) -> list[Line]:
    variable, totals = tally.variable, counts.sum(axis=1)
    present = np.flatnonzero(counts[-1])
    commonest = np.sort(present[np.argsort(-counts[-1, present], kind="stable")[:_MOST_LEVELS]])
    shown: dict[tuple[int, ...], str] = {(at,): variable.spell(tally.values[at]) for at in commonest.tolist()}
    if len(rest := np.setdiff1d(present, commonest)):
        shown[tuple(rest.tolist())] = "any other"
    if not every_level and list(map(level_key, shown.values())) in _NO_AND_YES:
        del shown[next(iter(shown))]
    return [
        Line(
            f"{variable.label}: {name}",
            [
                f"{n:,.0f} ({percent(n, total)})" if total else ""
                for n, total in zip(counts[:, list(levels)].sum(axis=1), totals, strict=True)
            ],
            levels,
        )
        for levels, name in shown.items()
    ] or [Line(variable.label, [""] * len(counts))]
