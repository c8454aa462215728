"""Dates in any usual spelling. Where day and month could be swapped, nothing is guessed."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.recipe.sources import DateOrder
from engine.tables.grid import matches
from engine.tables.parsed import Parsed

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/. ]+"
    rf"(?P<second>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ]+(?P<third>\d{{4}}|\d\d?)\.?"
    r"(?:[t ,:]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>am|pm)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_SAS_DATE = rf"^(\d\d?)({_MONTH})(\d\d)"
_DATE_NAME = re.compile(r"date|datum|fecha|birth|(^|[^a-z])(dob|dod|dt)($|[^a-z])", re.IGNORECASE)
_ORDER_WORDS: dict[DateOrder, str] = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
_SERIAL = r"\d{5}(\.\d+)?"
_NO_DATE = np.datetime64("NaT", "us")


def looks_like_dates(name: str, texts: pd.Series, counts: np.ndarray) -> bool:
    found = matches(texts, rf"{_DATE}|{_SAS_DATE}.*")
    if _DATE_NAME.search(name) and not found.any():
        # Bare digits are dates only under a header that says so, and only if the calendar agrees.
        found = matches(texts, r"(\d\d)?\d\d(0[1-9]|1[0-2])[0-3]\d|[0-3]\d[0-3]\d(19|20)\d\d")
        if "birth" not in name.lower() and matches(texts, r"[34]\d{4}(\.\d+)?").all():
            return True
        return bool(counts[found].sum() > 0.9 * counts.sum())
    return bool(2 * counts[found].sum() > counts.sum())


def may_be_day_numbers(values: np.ndarray) -> bool:
    """A spreadsheet that loses a date's format shows 1982 to 2036 as 30,000 to 50,000."""
    known = values[~np.isnan(values)]
    return len(known) > 1 and known.min() >= 30_000 and known.max() < 50_000


def date_orders(texts: pd.Series) -> list[DateOrder]:
    """The orders that the texts leave possible; none if no text depends on the order."""
    return _Readings(texts).possible()


def parse_dates(texts: pd.Series, forced: DateOrder | None, hint: DateOrder | None) -> Parsed:
    """`forced` is the user's choice; `hint` is used only where the column cannot decide for itself."""
    readings = _Readings(texts)
    possible = readings.possible()
    order = forced or (possible[0] if len(possible) == 1 else hint if hint in possible else None)
    parsed = Parsed(readings.dates(order or (possible or ["ymd"])[0]), decided={"date_order": order})
    read = ~np.isnat(parsed.values)
    if order:
        parsed.changes["date", f"with the {_ORDER_WORDS[order]}"] = readings.open & read
    elif possible:
        differs = read & np.any([readings.dates(other) != parsed.values for other in possible], axis=0)
        ways = " or ".join(_ORDER_WORDS[other] for other in possible)
        parsed.doubt = (differs, f"could be {ways}. Choose the date order.") if differs.any() else None
    latest = date.today().year + 1
    parsed.changes["date", f"as a year from {latest - 99} to {latest}"] = readings.short_year & read
    serial = matches(texts, _SERIAL)
    seconds = (texts[serial].astype(float).to_numpy() * 86_400).round()
    parsed.values[serial] = _SPREADSHEET_EPOCH + seconds.astype("timedelta64[s]")
    parsed.changes["date", "as a spreadsheet's day number"] = serial
    return parsed


class _Readings:
    """The three parts of each date, and the dates that they make in each order."""

    def __init__(self, texts: pd.Series) -> None:
        self.compact = matches(texts, r"\d{6}")
        spaced = texts.str.lower().str.replace(r"[\s\xa0]+", " ", regex=True)
        for pattern in (
            _SAS_DATE,
            r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(\d\d)$",
            r"^(\d\d)(\d\d)(\d\d|\d{4})$",
        ):
            spaced = spaced.str.replace(pattern, r"\1-\2-\3", regex=True)
        found = pc.extract_regex(pa.array(spaced), f"^{_DATE}$")
        part = {
            field.name: pd.Series(pc.struct_field(found, field.name), dtype="str") for field in found.type
        }
        places = [part["first"], part["second"], part["third"]]
        month_first, month_second = (matches(place.fillna(""), _MONTH) for place in places[:2])
        year_first, year_last = (place.str.len().eq(4).to_numpy() for place in places[::2])
        self.parts = np.array([_numbers(place) for place in places])
        self.fixed = np.select([year_first, month_first, month_second], ["ymd", "mdy", "dmy"], "")
        self.open = (self.fixed == "") & ~np.isnan(self.parts[0])
        self.short_year = ~year_first & ~year_last
        hour, minute, seconds = (
            np.nan_to_num(_numbers(part[name])) for name in ("hour", "minute", "seconds")
        )
        hour = np.where(part["half"].isin(["am", "pm"]), hour % 12 + 12 * part["half"].eq("pm"), hour)
        self.time = ((hour * 3600 + minute * 60 + seconds) * 1e6).round().astype("timedelta64[us]")

    def dates(self, order: DateOrder) -> np.ndarray:
        orders = np.where(self.open, order, self.fixed)
        first, second, third = np.nan_to_num(self.parts).astype(int)
        year = np.where(orders == "ymd", first, third)
        month = np.where(orders == "mdy", first, second)
        day = np.select([orders == "ymd", orders == "mdy"], [third, second], first)
        latest = date.today().year + 1
        year = np.where(self.short_year, latest - (latest - year) % 100, year)
        months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
        days = months.astype("datetime64[D]") + (day - 1)
        # 0001-01-01 and 9999-12-31 are how databases write "no date".
        real = (
            (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months) & (abs(year - 2000) < 200)
        )
        return np.where(real, days + self.time, _NO_DATE)

    def possible(self) -> list[DateOrder]:
        if not self.open.any():
            return []
        read = {order: (~np.isnat(self.dates(order)[self.open])).sum() for order in _ORDER_WORDS}
        orders = [order for order, count in read.items() if count == max(read.values())]
        # 15/03/21 is also a date with the year first; believe that only if the first part varies less.
        first, _, third = (len(np.unique(part[self.open])) for part in self.parts)
        if len(orders) > 1 and "ymd" in orders and first >= third and not self.compact.any():
            orders.remove("ymd")
        return orders


def _numbers(part: pd.Series) -> np.ndarray:
    months = pc.add(pc.index_in(pa.array(part.str[:3]), pa.array(_MONTHS)), 1).cast(pa.float64())
    digits = pa.array(part.where(part.str.contains(r"^\d"))).cast(pa.float64())
    return pc.coalesce(digits, months).to_numpy(zero_copy_only=False)
