"""Numbers as laboratories and spreadsheets write them."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.recipe.sources import DecimalMark
from engine.tables.grid import matches
from engine.tables.parsed import Parsed

_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_GAP = r"[ '’]"
_SPELT = {
    ".": rf"{_PLAIN}|[-+]?[1-9]\d{{0,2}}((,\d\d)*(,\d{{3}})+|({_GAP}\d{{3}})+)(\.\d+)?",
    ",": rf"[-+]?((\d+,?\d*|,\d+)(e[-+]?\d+)?|[1-9]\d{{0,2}}((\.\d{{3}})+|({_GAP}\d{{3}})+)(,\d+)?)",
}
_BOUND = r"^(?:[<>]=?|=[<>]|[≤≥]) ?| ?[<>]$"
_FLAG = r" ?(?:\*+|\(?[HL]\)?)$"
UNIT = (
    r"[%$€£]|°[CF]?|(?i:[a-zµμ]+/[a-zµμ]+[2²]?|[km]?g|lbs?|[cm]?m|ml|mmhg|kpa|bpm|min|h|hours?|days?|years?)"
)
# Not Unicode's own folding, which would turn 10² into 102.
_LOOKALIKES = str.maketrans("−–\xa0\u2009\u202f０１２３４５６７８９．＜＞＋－", "--   0123456789.<>+-")
_CLOCK = r"-?\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?"
_WEEKS = r"([1-4]?\d) ?(?:\+|w(?:ks?|eeks)? ?\+?) ?([0-6])(?:/7| ?d(?:ays?)?)?"
_LONGEST_GESTATION = 50

_GRADES = {"-": -1, "+-": 0, "+/-": 0, "-/+": 0, "±": 0, "tr": 0, "trace": 0} | {
    "+" * n: n for n in range(1, 5)
}
_GRADES |= {f"{n}+": n for n in range(1, 7)}
_NEGATIVE = "neg|negative"
# One stray "+" among thousands of platelet counts is a slip, not a scale.
_LEAST_GRADED_SHARE = 0.01


def decimal_marks(texts: pd.Series) -> set[DecimalMark]:
    """The decimal marks of the texts that can be read in only one way."""
    texts = texts[texts.str.contains("[.,]", na=False)].str.lstrip("<>=≤≥$€£ ").str.rstrip("%€ ")
    if texts.empty:
        return set()
    point, comma = (matches(texts, _SPELT[mark]) for mark in ".,")
    only: dict[DecimalMark, np.ndarray] = {".": point & ~comma, ",": comma & ~point}
    return {mark for mark, found in only.items() if found.any()}


def is_plain(texts: pd.Series) -> np.ndarray:
    return matches(texts, _PLAIN)


def parse_numbers(
    texts: pd.Series, counts: np.ndarray, marks: dict[str, DecimalMark | None], graded: bool | None
) -> Parsed:
    """`marks` gives the decimal mark to assume for 1.234 (key ".") and for 1,234 (key ","), or None."""
    plain = is_plain(texts)
    parsed = Parsed(np.full(len(texts), np.nan), decided={"graded": bool(graded)})
    if plain.all() and marks["."] == ".":
        parsed.values = _floats(texts)
        parsed.decided["decimal"] = "." if texts.str.contains(".", regex=False).any() else None
        return parsed
    bare = texts.str.translate(_LOOKALIKES)
    grades = _grades(bare)
    if graded is None:
        graded = bool(counts[grades >= 0].sum() > _LEAST_GRADED_SHARE * counts.sum())
    grades[:] = np.where(matches(bare, _NEGATIVE), -1, grades if graded else np.nan)
    bare = bare.where(np.isnan(grades), "")

    bare, bound = _without(bare, _BOUND + r"|\+$")
    bare, flag = _without(bare, _FLAG)
    bare = _with_leading_sign(_without_unit(bare, parsed), parsed)
    _read_digits(bare, marks, parsed)

    read = ~np.isnan(parsed.values)
    parsed.changes["bound", "as the limit itself, without its < or >"] = bound & read
    parsed.changes["flag", "without the laboratory's flag"] = flag & read
    parsed.changes["grade", "as a grade (negative -1, trace 0, + 1, 2+ 2)"] = ~np.isnan(grades)
    parsed.values = np.where(read, parsed.values, grades)
    parsed.decided["graded"] = graded
    if not read.any():
        _read_hours(texts, parsed)
    _read_weeks(texts, parsed)
    return parsed


def _floats(texts: pd.Series) -> np.ndarray:
    values = pc.cast(pa.array(texts), pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _without(texts: pd.Series, pattern: str) -> tuple[pd.Series, np.ndarray]:
    bare = texts.str.replace(pattern, "", regex=True)
    return bare, bare.ne(texts).to_numpy()


def _without_unit(texts: pd.Series, parsed: Parsed) -> pd.Series:
    """A unit goes only if every number carries it, so that "154 lb" among kilograms does not pass."""
    numeric = matches(texts, r"[-+($€£ ]*[.,]?\d.*")
    found = re.search(rf"[$€£]|(?<=[\d ])(?:{UNIT})$", texts[numeric].iat[0]) if numeric.any() else None
    if not found or not texts[numeric].str.contains(found[0], regex=False).all():
        return texts
    parsed.changes["unit", f"without the unit {found[0]}"] = numeric
    return texts.str.replace(found[0], "", regex=False).str.strip()


def _with_leading_sign(texts: pd.Series, parsed: Parsed) -> pd.Series:
    """Accounting formats write -0.2 as (0.2) or 0.2-. A lone one, or one beside -0.3, is something else."""
    signed = texts.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)
    changed = signed.ne(texts).to_numpy()
    if changed.sum() < 2 or matches(texts, r"-[\d.,]+").any():
        return texts
    parsed.changes["sign", "as a negative number"] = changed
    return signed


def _grades(texts: pd.Series) -> np.ndarray:
    # Dipsticks print "+2(100)": the grade, then its concentration.
    signs = texts.str.replace(r"^(?:\+(\d)|(\d)\+) ?\(\d+\)$", r"\1\2+", regex=True)
    return signs.str.strip("()<>").str.lower().map(_GRADES).to_numpy(dtype=float, copy=True)


def _read_digits(texts: pd.Series, marks: dict[str, DecimalMark | None], parsed: Parsed) -> None:
    point, comma = (matches(texts, _SPELT[mark]) for mark in ".,")
    parsed.decided["decimal"] = next(iter(own)) if len(own := decimal_marks(texts)) == 1 else None
    use_comma = comma & ~point
    for separator, assumed in marks.items():
        both = point & comma & texts.str.contains(separator, regex=False).to_numpy()
        if not both.any():
            continue
        parsed.decided["decimal"] = assumed
        if assumed is None:
            parsed.doubt = (
                both,
                "could have a decimal mark or a thousands separator. Choose the decimal mark.",
            )
        use_comma |= both & ((assumed or separator) == ",")
    digits = texts.str.replace(f",|{_GAP}", "", regex=True).where(
        ~use_comma, texts.str.replace(rf"\.|{_GAP}", "", regex=True).str.replace(",", ".")
    )
    read = point | comma
    parsed.values[read] = _floats(digits[read])
    changed = read & digits.ne(texts).to_numpy()
    parsed.changes["separator", "with a decimal comma"] = changed & use_comma
    parsed.changes["separator", "without the thousands separator"] = changed & ~use_comma


def _read_hours(texts: pd.Series, parsed: Parsed) -> None:
    clock = matches(texts, _CLOCK)
    # 1:16, 1:32 and 1:40 are antibody titres.
    if not clock.any() or texts[clock].str.startswith("1:").all():
        return
    parts = texts[clock].str.lstrip("-").str.split(":", expand=True).fillna("0").astype(float).to_numpy()
    sign = np.where(texts[clock].str.startswith("-"), -1, 1)
    parsed.values[clock] = sign * (parts / [1, 60, 3600][: parts.shape[1]]).sum(axis=1)
    parsed.changes["hours", "as a number of hours"] = clock


def _read_weeks(texts: pd.Series, parsed: Parsed) -> None:
    weeks = matches(texts, _WEEKS)
    if not weeks.any():
        return
    parts = texts[weeks].str.extract(_WEEKS, flags=re.IGNORECASE).astype(float)
    # 3+4 alone is a Gleason score.
    if parts[0].max() >= 10 and not np.any(parsed.values > _LONGEST_GESTATION):
        parsed.values[weeks] = parts[0] + parts[1] / 7
        parsed.changes["weeks", "as weeks and days, in weeks"] = weeks


@lru_cache(maxsize=4096)
def typed_number(text: str, graded: bool = False) -> float:
    """One number from a form, read as a cell is. A typed unit is refused, since it would be ignored."""
    marks: dict[str, DecimalMark | None] = {".": ".", ",": None}
    parsed = parse_numbers(pd.Series([text.strip()], dtype="str"), np.ones(1), marks, graded)
    if parsed.doubt:
        raise InputError(
            f'"{text}" could have a decimal comma or a thousands separator. Type it without the comma.'
        )
    if np.isnan(parsed.values[0]) or any(kind == "unit" for kind, _ in parsed.changes):
        raise InputError(f'"{text}" is not a number.')
    return float(parsed.values[0])
