"""Patterns across variables and over time: gaps, correlations and the event rate."""

import re

import numpy as np
import pandas as pd

from engine.arrays import Mask
from engine.cohort.leakage.by_name import DATE, NOT_TIME_ZERO
from engine.cohort.outcomes.classes import OutcomeCoding
from engine.recipe.views import STUDY_OUTCOME
from engine.review.reviewed import Reviewed, periods as periods
from engine.review.tallies import Grouping
from engine.statistics import wilson_interval
from engine.text import words

NEAR_DUPLICATE = 0.9
_SAMPLED_ROWS = 5_000
_LEAST_OVERLAP = 20
_CALENDAR = re.compile(
    rf"{DATE.pattern}|^(year|yr)\b(?! of birth)"
    r"|\b(tx|transplant|admission|surgery|operation|listing|diagnosis|dx|sample|calendar) ?(year|yr)$"
)


def missing_by(data: Reviewed, grouping: Grouping) -> pd.DataFrame:
    """[column, group]: the share of rows with no value."""
    names = [name for name in data.groupable if name != STUDY_OUTCOME]
    places, sizes = grouping.codes + 1, grouping.sizes
    blanks = [
        np.bincount(places[data.assembly.frame[name].isna().to_numpy()], minlength=len(sizes) + 1)[1:]
        for name in names
    ]
    return pd.DataFrame(np.reshape(blanks, (-1, len(sizes))) / np.maximum(sizes, 1), names, grouping.names)


def is_calendar(name: str) -> bool:
    """Whether a column of numbers is named as a date or a year."""
    return bool(_CALENDAR.search(words(name)))


def calendars(data: Reviewed) -> list[str]:
    """The columns that can place a row in time: time zero, and then the most complete."""
    frame = data.assembly.frame
    names = [
        name
        for name in data.groupable
        if (data.kind(name) == "date" or (data.kind(name) == "number" and is_calendar(name)))
        and frame[name][data.rows].nunique() > 1
    ]
    return sorted(
        names,
        key=lambda name: (
            name != data.recipe.time_zero,
            bool(NOT_TIME_ZERO.search(words(name))),
            -frame[name].count(),
        ),
    )


def event_rate_by(coding: OutcomeCoding, rows: Mask, groups: pd.Categorical) -> pd.DataFrame:
    """Each group's rows, events, and weighted rate with Wilson's 95% interval.

    Follow-up is shorter in recent years, so each group gets censoring weights of its own. A group in which
    nobody was followed to the horizon has no rate.
    """
    rows = rows & (coding.y >= 0)
    outcomes = coding.outcomes.reweighted(np.where(rows, groups.codes, -1))
    event, weights = outcomes.y == coding.event, outcomes.weights
    table = pd.DataFrame(
        {"rows": 1, "events": event, "weight": weights, "squares": weights**2, "hit": weights * event}
    )
    known = rows & outcomes.known
    sums = table[known].groupby(groups[known], observed=True).sum()
    rate = sums["hit"] / sums["weight"]
    low, high = wilson_interval(rate, sums["weight"] ** 2 / sums["squares"])
    return sums[["rows", "events"]].assign(rate=rate, low=low, high=high)


def correlations(data: Reviewed) -> pd.DataFrame:
    """Correlations of ranks between numbers and two-level categories, where both are recorded.

    Ranks are taken once for each variable, and on at most 5,000 rows, which keeps hundreds quick.
    """
    frame = data.assembly.frame
    ordered = [
        name for name in data.variables if data.kind(name) == "number" or len(frame[name].cat.categories) <= 2
    ]
    sampled = np.random.default_rng(0).permutation(np.flatnonzero(data.rows))[:_SAMPLED_ROWS]
    ranks = (
        pd.DataFrame({name: data.numbers(name)[sampled] for name in ordered}).rank(pct=True).to_numpy(float)
    )
    known, ranks = (~np.isnan(ranks)).astype(float), np.nan_to_num(ranks)
    n, sums = known.T @ known, ranks.T @ known
    spread = n * ((ranks**2).T @ known) - sums**2
    usable = (n >= _LEAST_OVERLAP) & (np.minimum(spread, spread.T) > 1e-9 * n**2)
    matrix = np.where(usable, n * (ranks.T @ ranks) - sums * sums.T, np.nan) / np.sqrt(
        np.where(usable, spread * spread.T, 1)
    )
    return pd.DataFrame(matrix.clip(-1, 1), ordered, ordered)


def strongest_pairs(matrix: pd.DataFrame, at_least: float) -> list[tuple[str, str, float]]:
    values = matrix.to_numpy()
    first, second = np.nonzero(np.triu(np.abs(np.nan_to_num(values)) >= at_least, 1))
    pairs = [
        (matrix.index[a], matrix.index[b], float(values[a, b])) for a, b in zip(first, second, strict=True)
    ]
    return sorted(pairs, key=lambda pair: -abs(pair[2]))
