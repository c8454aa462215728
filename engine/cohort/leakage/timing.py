"""Columns that behave like follow-up, or that record something which happened during it."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import special

from engine.arrays import Floats, Mask
from engine.cohort.measurements import recognise
from engine.text import words

_LEAST_VALUES = 13
# The AUROC of being shorter in cases. A name that speaks of time lowers the bar.
_SHORTER, _SHORTER_IF_NAMED, _SHORTER_IF_PAIRED = 0.75, 0.62, 0.55
_BEYOND_CHANCE = 3.3
_MOST_PAIRED = 5
# A rule "always holds" if chance would break it in this many rows, and a twentieth as many do.
_EXPECTED_BREAKS, _TOLERATED = 7, 0.05
_UNLIKELY = 1e-4
_TIME_WORDS = re.compile(
    r"time|tempo|tiempo|temps|zeit|tijd|czas|dur(ation|ee|ée|acion|ación)|dauer"
    r"|\b(t|days?|d[ií]as|jours|tage|giorni|months?|mes(es|i)|mois|monate)\b"
)


def is_stay(name: str) -> bool:
    """A length of stay is known only afterwards, but is no follow-up: those who went home did not die later."""
    return bool(re.search(r"stay|los\b", words(name)))


def durations(frame: pd.DataFrame) -> dict[str, Floats]:
    """The columns whose values could be lengths of time."""
    found = {}
    for name, column in frame.items():
        if column.dtype.kind == "f" and not recognise(str(name)):
            values = column.to_numpy()
            # Something can happen shortly before time zero, and a probability is no time.
            if (
                np.mean(values < 0) < 0.1
                and column.max() > 1
                and column.head(5_000).nunique() >= _LEAST_VALUES
            ):
                found[str(name)] = values
    return found


def like_follow_up(candidates: dict[str, Floats], event: Mask) -> dict[str, str]:
    """Why each of these behaves like the time to the event, the likeliest first."""
    shorter = {name: _shorter_in_cases(values, event) for name, values in candidates.items()}
    ranked = sorted(
        (name for name in candidates if shorter[name] >= _SHORTER_IF_PAIRED), key=lambda n: -shorter[n]
    )
    found = {}
    for place, name in enumerate(ranked):
        values, least = candidates[name], _SHORTER_IF_NAMED if _TIME_WORDS.search(words(name)) else _SHORTER
        # Some events come soon after the start, whereas a measurement's worst values stay far from zero.
        cases = values[event & (values > 0)]
        early = len(cases) and np.quantile(cases, 0.2) <= 0.3 * np.nanmedian(values[~event])
        if shorter[name] >= least and early:
            found[name] = "It looks like a follow-up time: it is much shorter in patients with the event."
        elif place < _MOST_PAIRED:
            for other in (other for other in candidates if other != name):
                if _end_together(candidates[other], values, event):
                    found[name] = (
                        f'It looks like a follow-up time: it matches "{other}" in patients with the event.'
                    )
    return found


def _shorter_in_cases(values: Floats, event: Mask) -> float:
    """The AUROC of a low value for the event, or 0.5 if chance could explain it."""
    filled = ~np.isnan(values)
    cases, others = values[filled & event], np.sort(values[filled & ~event])
    if not len(cases) or not len(others):
        return 0.5
    below = (np.searchsorted(others, cases) + np.searchsorted(others, cases, "right")) / 2
    auroc = float(1 - below.mean() / len(others))
    error = np.sqrt((filled.sum() + 1) / (12 * len(cases) * len(others)))
    return auroc if auroc - 0.5 > _BEYOND_CHANCE * error else 0.5


def _end_together(stay: Floats, follow_up: Floats, event: Mask) -> bool:
    """As a hospital stay and survival do for those who die in hospital."""
    equal = stay == follow_up
    cases = np.count_nonzero(equal & event)
    return bool(
        cases >= max(5, 0.9 * equal.sum())
        and special.bdtrc(cases - 1, equal.sum(), event.mean()) < _UNLIKELY
        and within(stay, follow_up)
    )


def within(values: Floats, follow_up: Floats) -> bool:
    """Whether the values never exceed the same patient's follow-up, though they often exceed another's."""
    both = ~np.isnan(values) & ~np.isnan(follow_up)
    breaks = int(np.sum(values > follow_up))
    if not both.any() or breaks > _TOLERATED * both.sum():
        return False
    everyone = np.sort(follow_up[~np.isnan(follow_up)])
    expected = np.searchsorted(everyone, values[both]).sum() / len(everyone)
    # What had not happened by the end is often recorded as the follow-up itself, which is as telling.
    tied = np.searchsorted(everyone, values[both], "right").sum() / len(everyone) - expected
    return _always(breaks, expected + max(0, np.count_nonzero(values == follow_up) - 3 * tied))


def restates(values: Floats, follow_up: Floats) -> bool:
    """Whether the values are the follow-up again, as in another unit."""
    both = ~np.isnan(values) & ~np.isnan(follow_up)
    if both.sum() < 2 * _LEAST_VALUES or np.ptp(values[both]) == 0 or np.ptp(follow_up[both]) == 0:
        return False
    return bool(np.corrcoef(values[both], follow_up[both])[0, 1] >= 0.9)


def _always(breaks: float, expected: float) -> bool:
    return bool(expected >= _EXPECTED_BREAKS and breaks <= _TOLERATED * expected)


def later_dates(frame: pd.DataFrame) -> list[str]:
    """Dates that only some patients have, and that follow a date which all have by no more than a few years."""
    dates = frame.select_dtypes("datetime")
    complete = [name for name in dates if dates[name].notna().mean() > 0.95]

    def follows(name: str, start: str) -> bool:
        days = ((dates[name] - dates[start]) / pd.Timedelta(days=1)).dropna()
        return len(days) >= _LEAST_VALUES and (days >= 0).mean() > 0.98 and 1 <= days.median() <= 5 * 365

    return [
        name for name in dates if name not in complete and any(follows(name, start) for start in complete)
    ]


def recorded_with(frame: pd.DataFrame, happened: Mask, skipped: Collection[str]) -> list[str]:
    """The columns that say whether something `happened`, or have a value only where it did."""
    found, absent = [], np.mean(~happened)
    if not 0.1 <= absent <= 0.95:
        return []
    for name, column in frame.items():
        if name in skipped:
            continue
        filled = column.notna().to_numpy()
        if _always(np.sum(filled & ~happened), filled.sum() * absent):
            found.append(str(name))
        elif column.head(200).nunique() == 2:
            same = ((column == column.dropna().iloc[0]).to_numpy() == happened)[filled]
            if _always(min(same.sum(), (~same).sum()), filled.sum() * min(absent, 1 - absent)):
                found.append(str(name))
    return found
