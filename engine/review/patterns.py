"""Patterns across variables and over time: gaps, correlations and the event rate."""

import re

import numpy as np
import pandas as pd

from engine.arrays import Mask
from engine.cohort.leakage.by_name import DATE, NOT_TIME_ZERO
from engine.cohort.metadata import Cohort
from engine.statistics import wilson_interval
from engine.text import words

NEAR_DUPLICATE = 0.9
_SAMPLED_ROWS = 5_000
_LEAST_OVERLAP = 20
_PERIODS = 8
_CALENDAR = re.compile(
    rf"{DATE.pattern}|^year\b(?! of birth)|\b(tx|transplant|admission|surgery|calendar) year$"
)


def missing_by(cohort: Cohort, rows: Mask, groups: pd.Categorical) -> pd.DataFrame:
    """[variable, group]: the share of rows with no value."""
    blank = np.isnan(cohort.X)
    members = {name: rows & (groups.codes == code) for code, name in enumerate(groups.categories)}
    return pd.DataFrame({name: blank[each].mean(axis=0) for name, each in members.items() if each.any()})


def outcome_groups(cohort: Cohort) -> pd.Categorical:
    return pd.Categorical.from_codes(np.where(cohort.known, cohort.y, -1), cohort.metadata.classes)


def calendars(cohort: Cohort) -> dict[str, pd.Series]:
    """The columns that can place a row in time, the most complete first."""
    numbers = {
        name: pd.Series(cohort.X[:, at])
        for at, name in enumerate(cohort.metadata.names)
        if _CALENDAR.search(words(name))
    }
    aside = {
        str(name): column
        for name, column in cohort.context.items()
        if column.dtype.kind == "M" or (column.dtype.kind == "f" and _CALENDAR.search(words(str(name))))
    }
    found = [(name, column) for name, column in (aside | numbers).items() if column.nunique() > 1]
    return dict(
        sorted(found, key=lambda item: (bool(NOT_TIME_ZERO.search(words(item[0]))), item[1].isna().sum()))
    )


def periods(calendar: pd.Series) -> pd.Categorical:
    """Years, or quarters for a short span; day numbers fall into parts of equal size."""
    if calendar.dtype.kind == "M":
        short = calendar.max() - calendar.min() < pd.Timedelta(days=3 * 365)
        return pd.Categorical(calendar.dt.to_period("Q" if short else "Y")).rename_categories(str)
    if calendar.dropna().between(1900, 2200).all():
        return pd.Categorical(np.floor(calendar)).rename_categories("{:.0f}".format)
    parts = pd.qcut(calendar, _PERIODS, duplicates="drop").array
    return parts.rename_categories(lambda part: f"to {part.right:.6g}")


def event_rate_by(cohort: Cohort, rows: Mask, groups: pd.Categorical) -> pd.DataFrame:
    """Each group's rows, events, and weighted rate with Wilson's 95% interval.

    Follow-up is shorter in recent years, so each group gets censoring weights of its own. A group in which
    nobody was followed to the horizon has no rate.
    """
    outcomes = cohort.outcomes.reweighted(np.where(rows, groups.codes, -1))
    event, weights = outcomes.y == cohort.metadata.event, outcomes.weights
    table = pd.DataFrame(
        {"rows": 1, "events": event, "weight": weights, "squares": weights**2, "hit": weights * event}
    )
    known = rows & outcomes.known
    sums = table[known].groupby(groups[known], observed=True).sum()
    rate = sums["hit"] / sums["weight"]
    low, high = wilson_interval(rate, sums["weight"] ** 2 / sums["squares"])
    return sums[["rows", "events"]].assign(rate=rate, low=low, high=high)


def correlations(cohort: Cohort, rows: Mask) -> pd.DataFrame:
    """Correlations of ranks between numbers and two-level categories, where both are recorded.

    Ranks are taken once for each variable, and on at most 5,000 rows, which keeps hundreds quick.
    """
    ordered = [at for at, variable in enumerate(cohort.metadata.variables) if len(variable.levels) <= 2]
    sampled = np.random.default_rng(0).permutation(np.flatnonzero(rows))[:_SAMPLED_ROWS]
    ranks = pd.DataFrame(cohort.X[sampled][:, ordered]).rank(pct=True).to_numpy()
    known, ranks = (~np.isnan(ranks)).astype(float), np.nan_to_num(ranks)
    n, sums = known.T @ known, ranks.T @ known
    spread = n * ((ranks**2).T @ known) - sums**2
    usable = (n >= _LEAST_OVERLAP) & (np.minimum(spread, spread.T) > 1e-9 * n**2)
    matrix = np.where(usable, n * (ranks.T @ ranks) - sums * sums.T, np.nan) / np.sqrt(
        np.where(usable, spread * spread.T, 1)
    )
    return pd.DataFrame(matrix.clip(-1, 1), ordered, ordered)


def strongest_pairs(matrix: pd.DataFrame, at_least: float) -> list[tuple[int, int, float]]:
    values = matrix.to_numpy()
    first, second = np.nonzero(np.triu(np.abs(np.nan_to_num(values)) >= at_least, 1))
    pairs = [
        (int(matrix.index[a]), int(matrix.index[b]), float(values[a, b]))
        for a, b in zip(first, second, strict=True)
    ]
    return sorted(pairs, key=lambda pair: -abs(pair[2]))
