"""The ways of writing "no value": those that are certain, and those that are only proposed."""

import re

import numpy as np
import pandas as pd

from engine.tables.categories import level_key
from engine.tables.grid import matches

# No one names a category like this.
ALWAYS = r"|\.|\?+|nan|nat|null|<na>|\\n|#n/a|#name\?|#(?:null|div/0|value|ref|num|spill|calc)!"
NOT_AVAILABLE = r"n\.?a\.?|n/a"
# These can be real categories, but not numbers or dates. NI to NAV are REDCap's codes, and .a is Stata's.
AMONG_VALUES = (
    rf"{NOT_AVAILABLE}|missing|unknown|n\.?d\.?|not (done|available|recorded|measured|known)"
    r"|ni|unk|nask|asku|nav|\.[a-z]|--+|—"
)
# REDCap's other codes, which as categories are more often real: MSK is also musculoskeletal.
AMONG_NUMBERS = rf"{AMONG_VALUES}|(?-i:MSK|INV|NAVU|NP|QS|QI|UNC|DER|OTH)"
TICK = "x|✓|✔|√|☑|yes|y|true|checked|1|s[ií]|ja|oui"
DASH = "[-–]"

_NEGATIVE_CODES = (-1, -7, -8, -9, -77, -88, -99, -999, -9999)
_HIGH_CODES = (99, 888, 996, 997, 998, 999, 999.9, 8888, 9998, 9999, 99999, 999999, 1000000)
_NEVER_ZERO = re.compile(
    r"^(wt|ht)(kg|kilo|cm|\d|$|_)|(^|[^a-z])(weight|height|wgt|hgt|bmi|body.mass)($|[^a-z])", re.IGNORECASE
)
_DIFFERENCE = re.compile("change|loss|gain|diff|delta|score", re.IGNORECASE)
_SIGNED = re.compile(
    r"(^|[^a-z])(rass|richmond|[as]?be|base.?(excess|deficit)|[zt].?score|change|delta|balance)($|[^a-z])",
    re.IGNORECASE,
)
_NO_ANSWER = rf"{AMONG_VALUES}|not (\w+ed|taken)|no (answer|data)|refused|don.?t know"


def marked(texts: pd.Series, codes: tuple[str, ...]) -> np.ndarray:
    """Which texts are one of the codes, however spelt."""
    if not codes:
        return np.zeros(len(texts), dtype=bool)
    return texts.map(level_key).isin([level_key(code) for code in codes]).to_numpy()


def propose_numbers(name: str, values: np.ndarray, labels: dict[str, str]) -> tuple[str, ...]:
    """Usual codes that lie apart from the column's other values, and values whose label suggests a code."""
    values = values[~np.isnan(values)]
    codes = _usual_codes(name, values) | _labelled_codes(values, labels)
    return tuple(f"{code:.10g}" for code in sorted(codes))


def _labelled_codes(values: np.ndarray, labels: dict[str, str]) -> set[float]:
    """The label says that there is no value, or the value lies far outside those with no label."""
    if not labels:
        return set()
    codes = pd.to_numeric(list(labels), errors="coerce")
    others = values[~np.isin(values, codes)]
    likely = matches(pd.Series(list(labels.values()), dtype="str"), _NO_ANSWER)
    if len(others):
        likely |= ((codes < 0) & (others.min() >= 0)) | (codes > others.max() + np.ptp(others) / 2 + 1)
    return set(codes[likely & np.isin(codes, values)])


def _usual_codes(name: str, values: np.ndarray) -> set[float]:
    coded = np.isin(values, _NEGATIVE_CODES + _HIGH_CODES)
    others = values[~coded]
    if not len(others):
        return set()
    low, high, negative = others.min(), others.max(), others[others < 0]
    codes = {
        code
        for code in values[coded]
        # A few slips below zero, far from the code, do not make it a real value.
        if (code < 0 and 100 * len(negative) <= len(others) and not np.any(negative >= 2 * code))
        or code < 3 * low < 0
        or code > 1.5 * high > 0
    }
    # A small scale that runs through zero has a -1 of its own.
    if _SIGNED.search(name) or (len(negative) and low >= -10 and high <= 10 and 0 in others):
        codes.discard(-1)
    if _NEVER_ZERO.search(name) and not _DIFFERENCE.search(name) and low == 0 and high > 10:
        codes.add(0)
    return codes


def propose_levels(levels: pd.Index) -> tuple[str, ...]:
    likely = matches(pd.Series(levels), rf"{AMONG_VALUES}|-99+|999+") & (levels != "Na")
    if set(levels) == {"Y", "N", "U"}:
        likely |= levels == "U"
    return tuple(levels[likely])
