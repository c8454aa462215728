"""Settles 1,234 and 01/02/2024: by the user's choice, then by the column, then by the rest of the file."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from engine.recipe.sources import ColumnSpec, DateOrder, DecimalMark, Source
from engine.tables.dates import date_orders, looks_like_dates, parse_dates
from engine.tables.grid import Field, Grid, matches
from engine.tables.numbers import decimal_marks
from engine.tables.parsed import Parsed


@dataclass
class Conventions:
    """The whole file is consulted only when a column cannot speak for itself."""

    grid: Grid
    source: Source

    def marks(self, field: Field, texts: pd.Series, spec: ColumnSpec) -> dict[str, DecimalMark | None]:
        """The decimal mark to assume in 1.234 and in 1,234; None where the user must be asked."""
        delimiter = self.grid.delimiter
        assumed: dict[str, DecimalMark | None] = {".": ".", ",": None}
        if not matches(texts, r"\D*[1-9]\d{0,2}[.,]\d{3}(\D.*)?").any():
            return assumed
        chosen = (None if spec.inherited else spec.decimal) or self.source.decimal
        own = {chosen} if chosen else decimal_marks(texts)
        seen = own or self._file_marks or ({spec.decimal} if spec.decimal else set())
        if len(seen) == 1:
            assumed = dict.fromkeys(".,", next(iter(seen)))
        # Semicolons hint at decimal commas; between commas, "1,2" elsewhere may be a list of codes.
        if (not seen and delimiter == ";") or (not own and seen == {","} and delimiter == ","):
            assumed["."] = None
        if field.stored:
            assumed["."] = "."
        return assumed

    def dates(self, field: Field, texts: pd.Series, spec: ColumnSpec) -> Parsed:
        forced = (None if spec.inherited else spec.date_order) or self.source.date_order or field.date_order
        parsed = parse_dates(field.name, texts, forced, None, spec.swapped)
        if parsed.doubt and not parsed.decided["date_order"]:
            return parse_dates(field.name, texts, None, self._file_order or spec.date_order, spec.swapped)
        return parsed

    @cached_property
    def _file_marks(self) -> set[DecimalMark]:
        return {mark for field in self.grid.fields for mark in decimal_marks(field.cells.texts)}

    @cached_property
    def _file_order(self) -> DateOrder | None:
        shown = set()
        for field in self.grid.fields:
            filled = field.cells.texts.ne("").to_numpy()
            texts = field.cells.texts[filled]
            if looks_like_dates(field.name, texts, field.cells.counts[filled]):
                orders = date_orders(texts)
                shown |= set(orders) if len(orders) == 1 else set()
        return shown.pop() if len(shown) == 1 else None
