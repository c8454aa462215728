"""Categories: which spellings are the same level, and the order of levels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from engine.tables.grid import PADDING

# A comma before three digits may separate thousands, so it is left alone.
_NUMBER = re.compile(r"(-?\d+)(?:\.(\d*)|,(\d{1,2}))?")


def level_key(text: str) -> str:
    """The same for spellings that differ only in case, accents, spaces, a final full stop, or as "1.0" and "1"."""
    key = accented_key(text)
    if key.isascii():
        return key
    # Only acute, grave and circumflex, which hurried typing drops. Ñ and Ä are letters of their own.
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u0302]", "", unicodedata.normalize("NFD", key)))


def level_finder(levels: Sequence[str]) -> Callable[[str], int | None]:
    """Finds a text's position among a model's levels, which may hold both "Si" and "Sí"."""
    known = {key(level): at for key in (level_key, accented_key) for at, level in enumerate(levels)}
    return lambda text: known.get(accented_key(text), known.get(level_key(text)))


def accented_key(text: str) -> str:
    key = _spelling(unicodedata.normalize("NFKC", text)).casefold()
    key = re.sub(r"(?<=[^\W\d])\.$", "", key)
    return re.sub(r"^(-?)0+(?=\d)", r"\1", key) if _NUMBER.fullmatch(key) else key


def as_categories(series: pd.Series) -> pd.Series:
    """Any typed column as categories of text, so that 1.0 becomes "1"."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return series
    codes, distinct = pd.factorize(series, use_na_sentinel=False)
    levels = merge_levels(pd.Series(distinct.astype("str")), np.bincount(codes))
    return pd.Series(levels.take(codes), index=series.index, name=series.name)


def merge_levels(
    texts: pd.Series, counts: np.ndarray, key: Callable[[str], str] = level_key
) -> pd.Categorical:
    """The level of each text, spelt as it is most often; a missing text has none."""
    tally: Counter[str] = Counter()
    spellings = texts.map(_spelling, na_action="ignore")
    for spelling, count in zip(spellings, counts, strict=True):
        if isinstance(spelling, str):
            tally[spelling] += count
    commonest: dict[str, str] = {}
    level = {
        spelling: commonest.setdefault(key(spelling), spelling)
        for spelling in sorted(tally, key=lambda spelling: (-tally[spelling], spelling))
    }
    ordered = pd.Index([commonest[each] for each in sorted(commonest, key=_natural)], dtype="str")
    return pd.Categorical(spellings.map(level), categories=ordered)


def _spelling(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.strip(PADDING).split()))
    if number := _NUMBER.fullmatch(text):
        return f"{number[1]}.{number[2] or number[3] or ''}".rstrip("0").rstrip(".")
    return text


def _natural(key: str) -> tuple[list[str | float], str]:
    """Numbers by size, also inside words: "stage 2" comes before "stage 10"."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", key)
    return [float(part) if position % 2 else part for position, part in enumerate(parts)], key
