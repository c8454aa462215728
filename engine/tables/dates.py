"""Dates in any usual spelling. Where day and month could be swapped, nothing is guessed."""

import re
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.recipe.sources import DateOrder
from engine.tables import asks
from engine.tables.asks import ORDER_WORDS
from engine.tables.grid import matches
from engine.tables.parsed import Parsed

# How each month's name starts in English, Spanish, Portuguese, French, Italian, German and Dutch.
_MONTHS = {
    start: month
    for month, starts in enumerate(
        (
            "jan ene gen jän", "feb fev fév", "mar mär mrz mrt maa", "apr abr avr", "may mai mag mei", "jun giu juin",
            "jul lug juil", "aug ago aoû aou", "sep set", "oct okt out ott", "nov", "dec dic dez déc",
        ),
        start=1,
    )
    for start in starts.split()
}  # fmt: skip
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-zç]*"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/. ]+(?:de )?"
    rf"(?P<second>\d\d?|{_MONTH})(?:st|nd|rd|th)?[-/., ]+(?:de )?(?P<third>\d{{4}}|\d\d?)\.?"
    r"(?:[t ,:]+(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>am|pm)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
)
_SAS_DATE = rf"^(\d\d?)({_MONTH})(\d\d)"
_DATE_NAME = re.compile(r"date|datum|fecha|birth|(^|[^a-z])(dob|dod|dt)($|[^a-z])", re.IGNORECASE)
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "us")
_SERIAL = r"\d{5}(\.\d+)?"
_SWAPPED = (
    "may have day and month swapped: the spreadsheet converted only the dates that it could read the other "
    "way round, and left the rest as text. Say whether to swap them back."
)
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


def parse_dates(
    name: str, texts: pd.Series, forced: DateOrder | None, hint: DateOrder | None, swapped: bool | None
) -> Parsed:
    """`forced` is the user's choice; `hint` is used only where the column cannot decide for itself."""
    readings = _Readings(texts)
    possible = readings.possible()
    order = forced or (possible[0] if len(possible) == 1 else hint if hint in possible else None)
    parsed = Parsed(readings.dates(order or (possible or ["ymd"])[0]), decided={"date_order": order})
    read = ~np.isnat(parsed.values)
    if not forced and (mixed := readings.in_both_orders()) is not None:
        parsed.values, parsed.decided["date_order"] = np.where(readings.open, mixed, parsed.values), None
        parsed.advice = (
            "It mixes two orders, day first and month first, so a date that fits both cannot be read. "
            "Correct the file, or treat those dates as missing."
        )
        parsed.changes["date", "in the only order that fits, as the column mixes two"] = readings.open
    elif order:
        parsed.changes["date", f"with the {ORDER_WORDS[order]}"] = readings.open & read
    elif possible:
        differs = read & np.any([readings.dates(other) != parsed.values for other in possible], axis=0)
        ways = " or ".join(ORDER_WORDS[other] for other in possible)
        parsed.doubt = (differs, f"could be {ways}. Choose the date order.") if differs.any() else None
        parsed.ask = asks.date_order(name, possible) if differs.any() else None
    if swapped is not False and (converted := readings.converted_if_swappable()).any():
        if swapped:
            readings.parts[1:, converted] = readings.parts[:0:-1, converted]
            parsed.values[converted] = readings.dates("ymd")[converted]
            parsed.changes["date", "with day and month swapped back"] = converted
        else:
            parsed.doubt = (converted, _SWAPPED)
            parsed.ask = asks.swapped_dates(name)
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

    def in_both_orders(self) -> np.ndarray | None:
        """If some dates fit only day first and others only month first, each in its order; else None."""
        if not self.open.any() or self.possible() == ["ymd"]:
            return None
        by_day, by_month = self.dates("dmy"), self.dates("mdy")
        no_day, no_month = np.isnat(by_day), np.isnat(by_month)
        # One date out of line is a slip.
        if min((no_day & ~no_month).sum(), (no_month & ~no_day).sum()) < 2:
            return None
        return np.select([no_day, no_month | (by_day == by_month)], [by_month, by_day], _NO_DATE)

    def converted_if_swappable(self) -> np.ndarray:
        """The dates with the year first, if all could be swapped and none of the other dates could."""
        first, second, third = self.parts
        converted = self.fixed == "ymd"
        left_as_text = self.open.any() and np.all(np.maximum(first, second)[self.open] > 12)
        suspect = left_as_text and converted.sum() >= 3 and np.all(third[converted] <= 12)
        return converted & (second != third) & suspect

    def possible(self) -> list[DateOrder]:
        if not self.open.any():
            return []
        read = {order: (~np.isnat(self.dates(order)[self.open])).sum() for order in ORDER_WORDS}
        orders = [order for order, count in read.items() if count == max(read.values())]
        # 15/03/21 is also a date with the year first; believe that only if the first part varies less.
        first, _, third = (len(np.unique(part[self.open])) for part in self.parts)
        if len(orders) > 1 and "ymd" in orders and first >= third and not self.compact.any():
            orders.remove("ymd")
        return orders


def _numbers(part: pd.Series) -> np.ndarray:
    starts = pc.replace_substring_regex(pa.array(part), "^(jui.|...).*", r"\1")
    months = pa.array(_MONTHS.values(), pa.float64()).take(pc.index_in(starts, pa.array(list(_MONTHS))))
    digits = pa.array(part.where(part.str.contains(r"^\d"))).cast(pa.float64())
    return pc.coalesce(digits, months).to_numpy(zero_copy_only=False)
