"""Decides what each column is, and turns its texts into values of that type."""

import re
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.recipe.sources import ColumnSpec, ColumnType
from engine.tables import asks, identifiers, missing
from engine.tables.categories import accented_key, level_key, merge_levels
from engine.tables.conventions import Conventions
from engine.tables.dates import looks_like_dates, may_be_day_numbers
from engine.tables.grid import Field, matches
from engine.tables.numbers import is_plain, parse_numbers
from engine.tables.parsed import Parsed
from engine.tables.pressures import holds_pressures

_YES_OR_NO = "yes|no|y|n|true|false|t|f"
# Such as the diagnoses V57 and E849.0 among 410 and 250.01.
_CODE = r"[a-z]{1,2}\d{2,}(\.\d+)?"
_FEW_LEVELS = 12
_MANY_LEVELS = 20
_SENTENCE_LENGTH = 60


class TypedColumn:
    """Masks here have one entry for each distinct text of the column."""

    def __init__(self, field: Field, spec: ColumnSpec, conventions: Conventions) -> None:
        self.filled_in = matches(field.cells.texts, "") if spec.blank else np.zeros(0, bool)
        if self.filled_in.any():
            field = replace(
                field, cells=replace(field.cells, texts=field.cells.texts.mask(self.filled_in, spec.blank))
            )
        self.field, self.spec, self.conventions = field, spec, conventions
        self.texts, self.counts = field.cells.texts, field.cells.counts
        self.codes = spec.missing + field.missing
        self.blank = matches(self.texts, missing.ALWAYS) | missing.marked(self.texts, self.codes)
        self.no_value = self.blank | matches(self.texts, missing.AMONG_NUMBERS)
        self.dash = matches(self.texts, missing.DASH)
        self.type: ColumnType = spec.type or field.type or self._infer()
        declined = spec.pressure is False or spec.type or field.type
        self.pressure = spec.pressure or (self.type == "text" and not declined and holds_pressures(field))

    def parse(self) -> tuple[Parsed, np.ndarray]:
        """The values, and which texts stand for no value. Any other text without a value is unreadable."""
        parsed, absent = self._parse()
        if self.filled_in.any():
            parsed.changes["blank", "left blank as the answer that you chose"] = self.filled_in
        if self.spec.blank is None and not self.spec.inherited and (tick := self._only_tick()):
            parsed.ask = asks.blank_means_no(self.field.name, tick)
        return parsed, absent

    def _only_tick(self) -> str | None:
        """The one mark of a column that is otherwise empty."""
        if len(self.texts) > _FEW_LEVELS or self.type not in ("category", "number"):
            return None
        texts = self.texts.tolist()
        marks = [text for text in texts if text]
        alike = "" in texts and len({mark.lower() for mark in marks}) == 1
        return marks[0] if alike and re.fullmatch(missing.TICK, marks[0].lower()) else None

    def _parse(self) -> tuple[Parsed, np.ndarray]:
        if self.type == "number":
            parsed = self._numbers
            # -1 is also "-1.00" and "-1,0", but not the grade of a negative test.
            numeric_codes = pd.to_numeric([level_key(code) for code in self.codes], errors="coerce")
            coded = np.isin(parsed.values, numeric_codes) & matches(self.texts, r"[-+\d.,e ]*\d")
            parsed.values[coded] = np.nan
            if not self.spec.type and may_be_day_numbers(parsed.values):
                advice = "as numbers; if they are a spreadsheet's dates, set the type to date"
                parsed.changes["date", advice] = ~self.no_value
            if not parsed.decided["graded"]:
                values = parsed.values[~matches(self.texts, "neg.*")]
                self._propose(
                    parsed, missing.propose_numbers(self.field.name, values, self.field.value_labels)
                )
            absent = self.no_value | coded | (self.dash & np.isnan(parsed.values))
            unread = self.texts[np.isnan(parsed.values) & ~absent]
            if len(unread) and not self.spec.type and matches(unread, _CODE).mean() > 0.5:
                parsed.advice = "It looks like codes, not measurements. Set its type to category."
                parsed.ask = asks.codes_or_numbers(self.field.name)
            return parsed, absent
        if self.type == "date":
            absent = self.no_value | self.dash
            return self.conventions.dates(self.field, self.texts.mask(absent, ""), self.spec), absent
        if self.type == "category":
            return self._categories()
        if self.type == "text":
            decided = {"pressure": self.pressure or None}
            return Parsed(self.texts.mask(self.blank).array, decided=decided), self.blank
        # Ids that passed through a column of floats gain ".0", and would then match no other table.
        absent = self.blank | self.dash | matches(self.texts, "(?-i:NA)|n/a|unknown|missing")
        ids = self.texts.str.replace(r"^(\d+)[.,]0$", r"\1", regex=True)
        parsed = Parsed(ids.mask(absent).array, decided={"rounded": identifiers.are_rounded(ids[~absent])})
        parsed.changes["respelt", "as a whole number"] = ids.ne(self.texts).to_numpy()
        return parsed, absent

    def _propose(self, parsed: Parsed, codes: tuple[str, ...]) -> None:
        declined = set(map(level_key, self.spec.real))
        parsed.decided["proposed_missing"] = tuple(code for code in codes if level_key(code) not in declined)

    @cached_property
    def _numbers(self) -> Parsed:
        keep = ~self.no_value
        texts = self.texts[keep]
        marks = self.conventions.marks(self.field, texts, self.spec)
        parsed = parse_numbers(texts, self.counts[keep], marks, self.spec.graded)
        return parsed.spread(keep)

    def _categories(self) -> tuple[Parsed, np.ndarray]:
        others = self.texts[~self.no_value & ~self.dash]
        texts, absent = self.texts, self.blank
        if len(others) and is_plain(others).all():
            absent = self.no_value | (self.dash & (len(others) > 1))
        elif len(others) and matches(others, _YES_OR_NO).all():
            # Were NA a third answer here, a patient with no outcome would count as having had no event.
            absent = self.blank | matches(self.texts, missing.NOT_AVAILABLE)
            absent |= self.dash & (others.str[0].str.lower().nunique() > 1)
            words = {text[0].lower(): text for text in sorted(others, key=len) if len(text) > 1}
            texts = texts.str.lower().map(words).astype("str").where(texts.str.len() == 1).fillna(texts)
        labels = self.texts.map(self.field.value_labels).astype("str")
        absent = absent | missing.marked(labels.fillna(""), self.codes)
        # A later file's spellings are matched to the model's own levels, which may differ by an accent.
        key = accented_key if self.spec.inherited else level_key
        levels = merge_levels(labels.fillna(texts).mask(absent), self.counts, key)
        labelled = labels.notna().to_numpy() & ~absent
        if labelled.any():
            # The codes carry the order: 1 mild, 2 moderate, 3 severe.
            by_code = levels.take(merge_levels(self.texts, self.counts).argsort())
            levels = levels.reorder_categories(list(by_code.dropna().unique()))
        respelt = ~absent & ~labelled & (np.asarray(levels) != self.texts.to_numpy())
        parsed = Parsed(levels)
        self._propose(parsed, missing.propose_levels(levels.categories))
        parsed.changes["labelled", "as the label of the code"] = labelled
        parsed.changes["respelt", "as the category's usual spelling"] = respelt
        return parsed, absent

    def _infer(self) -> ColumnType:
        name, filled = self.field.name, ~self.no_value & ~self.dash
        texts, counts = self.texts[filled], self.counts[filled]
        if identifiers.named_as_identifier(name, texts):
            return "identifier"
        if not filled.any():
            return "number"
        if identifiers.rounded_by_shape(texts):
            return "identifier"
        if texts.isin(self.field.value_labels).any() and self._labels_are_levels(texts):
            return "category"
        if looks_like_dates(name, texts, counts):
            return "date"
        if self._mostly_numbers(filled):
            cells = (
                self.field.cells if filled.all() else self.field.cells.take(filled[self.field.cells.codes])
            )
            first = self.field is self.conventions.grid.fields[0]
            values = self._numbers.values[filled]
            identify = identifiers.numbers_identify(cells, values, first, name == "Column 1")
            return "identifier" if identify else "number"
        if self.spec.pressure is not False and holds_pressures(self.field):
            return "text"
        if identifiers.codes_identify(name, texts, counts.sum()) or (
            name == "Column 1" and counts.max() == 1
        ):
            return "identifier"
        varied = 2 * len(texts) > counts.sum()
        prose = len(texts) > _MANY_LEVELS or texts.str.len().mean() > _SENTENCE_LENGTH
        return "text" if varied and prose else "category"

    def _labels_are_levels(self, texts: pd.Series) -> bool:
        """An age with only 999 labelled, as "unknown", is still a number."""
        unlabelled = (~texts.isin(self.field.value_labels)).sum()
        return bool(2 * unlabelled <= len(texts))

    def _mostly_numbers(self, filled: np.ndarray) -> bool:
        parsed = self._numbers
        read = filled & ~np.isnan(parsed.values)
        words = filled & ~read
        exact = read.copy()
        for (kind, _), changed in parsed.changes.items():
            if kind in ("bound", "flag", "grade"):
                exact &= ~changed
        # Bands such as <=60 and >45 are categories, as are + and - alone; 2+ and +- make a scale.
        scale = parsed.decided["graded"] and matches(self.texts[read], r"\d\+|\+.+|±").any()
        if not exact.any() and not (scale and not words.any()):
            return False
        in_words, in_numbers = self.counts[words].sum(), self.counts[read].sum()
        if read.sum() > _FEW_LEVELS and 2 * read.sum() > words.sum():
            return True
        # Stages 1, 2, 3a, 3b: a few whole numbers beside words that recur as often as they do.
        stages = (
            filled.sum() <= _FEW_LEVELS
            and np.all(parsed.values[read] % 1 == 0)
            and in_words > max(words.sum(), 0.1 * in_numbers)
        )
        return bool(in_numbers >= in_words and (scale or not stages))
