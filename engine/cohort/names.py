"""Column names: finding one, and reading one as words."""

import difflib
import re
from collections.abc import Collection

from engine.errors import InputError
from engine.tables import level_key

# After a single small letter, only after a word: "TimeToDeath" parts there, and "PaO2" and "eGFR" do not.
_HUMP = re.compile(r"(?<=[a-z]{2}|To|Of|In|At|On|By|Is|Pt|Tx|Op)(?=[A-Z])")


def find(name: str, among: Collection[str], role: str) -> str:
    """The column that the user means, whatever its letter case and spacing."""
    if name in among:
        return name
    alike = [other for other in among if level_key(other) == level_key(name)]
    if len(alike) == 1:
        return alike[0]
    nearest = alike or difflib.get_close_matches(name, among, n=1)
    hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
    raise InputError(f'There is no column "{name}" to use as {role}.{hint}')


def words(name: str) -> str:
    """ "PtAge_years" becomes "pt age years"."""
    return " ".join(re.findall(r"[^\W_]+", _HUMP.sub(" ", name).lower()))


def amount(number: float, unit: str) -> str:
    """ "1 day", "2.5 days"."""
    return f"{number:,.10g} {unit.removesuffix('s') if number == 1 else unit}"


def listed(items: Collection[str], most: int = 8) -> str:
    shown = ", ".join(f'"{item}"' for item in list(items)[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")
