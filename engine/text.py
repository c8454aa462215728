"""Names as words, and counts and lists as they stand in a sentence."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import SupportsIndex

# After a single small letter, only after a word: "TimeToDeath" parts there, and "PaO2" and "eGFR" do not.
_HUMP = re.compile(r"(?<=[a-z]{2}|To|Of|In|At|On|By|Is|Pt|Tx|Op)(?=[A-Z])")


def words(name: str) -> str:
    """ "PtAge_years" becomes "pt age years"."""
    return " ".join(re.findall(r"[^\W_]+", _HUMP.sub(" ", name).lower()))


def amount(number: float, unit: str) -> str:
    """ "1 day", "2.5 days"."""
    return f"{number:,.10g} {unit.removesuffix('s') if number == 1 else unit}"


def listed(items: Collection[str], most: int = 8) -> str:
    shown = ", ".join(f'"{item}"' for item in list(items)[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: SupportsIndex, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_rows(rows: Sequence[int], shown: int = 5) -> str:
    more = f" and {len(rows) - shown:,} more" if len(rows) > shown else ""
    return f"row{'' if len(rows) == 1 else 's'} {', '.join(map(str, rows[:shown]))}{more}"


def quoted(text: str, longest: int = 40) -> str:
    return f'"{text}"' if len(text) <= longest else f'"{text[:longest]}…"'


def number(value: float, digits: int = 4) -> str:
    """To that many significant digits, with every whole digit, and never as "1.8e+06"."""
    rounded = Decimal(f"{value:.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}")
    # A year takes no comma.
    return format(rounded, ",f" if abs(value) >= 10_000 else "f")


def p_statement(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
