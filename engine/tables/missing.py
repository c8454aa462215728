"""The ways of writing "no value": those that are certain, and those that are only proposed."""

import re

import numpy as np
import pandas as pd

from engine.tables.categories import level_key
from engine.tables.grid import matches

# No one names a category like this.
ALWAYS = r"|\.|\?+|nan|nat|null|<na>|\\n|#n/a|#name\?|#(?:null|div/0|value|ref|num|spill|calc)!"
NOT_AVAILABLE = r"n\.?a\.?|n/a"
# These can be real categories, but not numbers or dates. NI to NAV are REDCap's codes.
AMONG_VALUES = (
    rf"{NOT_AVAILABLE}|missing|unknown|n\.?d\.?|not (done|available|recorded|measured|known)"
    r"|ni|unk|nask|asku|nav|--+|—"
)
DASH = "[-–]"

_NEGATIVE_CODES = (-1, -7, -8, -9, -77, -88, -99, -999, -9999)
_HIGH_CODES = (99, 888, 996, 997, 998, 999, 999.9, 8888, 9998, 9999, 99999, 999999, 1000000)
_NEVER_ZERO = re.compile(
    r"^(wt|ht)(kg|kilo|cm|\d|$|_)|(^|[^a-z])(weight|height|wgt|hgt|bmi|body.mass)($|[^a-z])", re.IGNORECASE
)
_DIFFERENCE = re.compile("change|loss|gain|diff|delta|score", re.IGNORECASE)


def marked(texts: pd.Series, codes: tuple[str, ...]) -> np.ndarray:
    """Which texts are one of the codes, however spelt."""
    if not codes:
        return np.zeros(len(texts), dtype=bool)
    return texts.map(level_key).isin([level_key(code) for code in codes]).to_numpy()


def propose_numbers(name: str, values: np.ndarray) -> tuple[str, ...]:
    """Usual codes that lie apart from the column's other values."""
    values = values[~np.isnan(values)]
    coded = np.isin(values, _NEGATIVE_CODES + _HIGH_CODES)
    others = values[~coded]
    if not len(others):
        return ()
    low, high, negative = others.min(), others.max(), others[others < 0]
    codes = {
        code
        for code in values[coded]
        # A few slips below zero, far from the code, do not make it a real value.
        if (code < 0 and 100 * len(negative) <= len(others) and not np.any(negative >= 2 * code))
        or code < 3 * low < 0
        or code > 1.5 * high > 0
    }
    if _NEVER_ZERO.search(name) and not _DIFFERENCE.search(name) and low == 0 and high > 10:
        codes.add(0)
    return tuple(f"{code:.10g}" for code in sorted(codes))


def propose_levels(levels: pd.Index) -> tuple[str, ...]:
    likely = matches(pd.Series(levels), rf"{AMONG_VALUES}|-99+|999+") & (levels != "Na")
    if set(levels) == {"Y", "N", "U"}:
        likely |= levels == "U"
    return tuple(levels[likely])
