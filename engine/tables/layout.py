"""Finds the table on a sheet: below its titles, above its footnotes, under unique names."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables.grid import PADDING, Field, Grid, matches
from engine.tables.numbers import UNIT
from engine.tables.table import Note
from engine.text import counted, name_rows, quoted

EMPTY = "it is empty. Export it again, with a row of column names and the patients below."
HEAD_ROWS = 60
_FOOT_ROWS = 10
VALUE = re.compile(r"[-+<>]?[\d.,:/ -]*\d")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|median", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """`rows` counts the sheet's rows down to the last that holds names."""

    names: list[str]
    rows: int
    notes: list[Note]


def find_header(head: Sequence[Sequence[str]], chosen: int | None) -> Header:
    """The column names among a sheet's first rows."""
    at = _header_position(head, chosen)
    for top in (at, at - 1) if chosen is None else ():
        if top >= 0 and (names := _stacked_names(head[top:])):
            sentence = f"Took the column names from {name_rows([top + 1, top + 2])}."
            notes = skipped(range(1, top + 1), "above the column names")
            return Header(names, top + 2, [*notes, Note(kind="merged", count=2, sentence=sentence)])
    return Header(list(head[at]), at + 1, skipped(range(1, at + 1), "above the column names"))


def _stacked_names(rows: Sequence[Sequence[str]]) -> list[str] | None:
    """Names over two rows, each of which fills the other's gaps, as when "Bloods" spans two tests."""
    if len(rows) < 3:
        return None
    pairs = [(a.strip(PADDING), b.strip(PADDING)) for a, b in zip_longest(*rows[:2], fillvalue="")]
    only_below = [at for at, (upper, lower) in enumerate(pairs) if lower and not upper]
    if (
        not any(upper and not lower for upper, lower in pairs)
        or not any(upper and lower for upper, lower in pairs)
        or any(VALUE.fullmatch(cell) for pair in pairs for cell in pair)
        or not any(VALUE.fullmatch(row[at]) for row in rows[2:] for at in only_below if at < len(row))
    ):
        return None
    groups = pd.Series([upper or None for upper, _ in pairs]).ffill().fillna("")
    lowers = [lower for _, lower in pairs]
    return [
        f"{group} {lower}"
        if lower and (lowers.count(lower) > 1 or (lower != "Min" and re.fullmatch(UNIT, lower)))
        else lower or upper
        for group, (upper, lower) in zip(groups, pairs, strict=True)
    ]


def _header_position(head: Sequence[Sequence[str]], chosen: int | None) -> int:
    filled = [[text for cell in row if (text := cell.strip(PADDING))] for row in head]
    if chosen is not None:
        if not 1 <= chosen <= len(head) or not filled[chosen - 1]:
            raise InputError(f"row {chosen} holds no column names. Choose another header row.")
        return chosen - 1
    if not any(filled):
        raise InputError(EMPTY)
    wide = [i for i, row in enumerate(filled) if 2 * len(row) > max(map(len, filled))]
    values = [sum(bool(VALUE.fullmatch(cell)) for cell in row) for row in filled]
    header = wide[0]
    # "Exported,2024-03-01" or a banner over groups of columns can be wide too, but a fuller row follows.
    for later in wide[1:4]:
        names, spare = filled[later], len(filled[later]) - len(filled[header])
        could_be_names = not values[later] and len(set(names)) == len(names) and any(values[later:])
        numbered = spare == 0 and filled[header] == [str(at + 1) for at in range(len(names))]
        if could_be_names and (numbered or spare > (0 if values[header] or not filled[later - 1] else 1)):
            header = later
    if values[header] * 2 > len(filled[header]) and not _are_names(filled[header]):
        raise InputError(
            f"row {header + 1} holds values, not column names. Add a row of names above it, "
            f"or set the header row to {header + 1} if these are the names."
        )
    return header


def _are_names(row: list[str]) -> bool:
    """Days or years as headers: whole numbers that rise."""
    numbers = [cell for cell in row if VALUE.fullmatch(cell)]
    whole = [int(cell) for cell in numbers if cell.isdecimal()]
    return len(whole) == len(numbers) > 2 and whole == sorted(set(whole))


def skipped(rows: Sequence[int], what: str) -> list[Note]:
    sentence = f"Skipped {counted(len(rows), 'row')} {what} ({name_rows(rows)})."
    return [Note(kind="skipped-rows", count=len(rows), sentence=sentence)] if len(rows) else []


def tidy(grid: Grid) -> Grid:
    """Keeps only the rows of patients and the columns in use, and gives each column its own name."""
    fields = [field for field in grid.fields if field.name.strip(PADDING) or field.cells.texts.ne("").any()]
    notes = list(grid.notes)
    if unused := len(grid.fields) - len(fields):
        sentence = f"Skipped {counted(unused, 'column')} with no name and no values."
        notes.append(Note(kind="skipped-columns", count=unused, sentence=sentence))
    filled = np.zeros(len(grid.rows), dtype=np.int16)
    repeated = np.ones(len(grid.rows), dtype=bool)
    for field in fields:
        filled += field.cells.texts.ne("").to_numpy()[field.cells.codes]
        if repeated.any():
            repeated &= field.cells.among([field.name.strip(PADDING)])
    keep = (filled > 0) | np.isin(grid.rows, list(grid.bad_rows))
    notes += skipped(grid.rows[~keep].tolist(), "with no values")
    units = np.zeros_like(keep)
    if keep.sum() > 2 and _is_units_row(fields, first := int(keep.argmax())):
        units[first] = True
        fields = [replace(field, unit=field.cells.at(first).strip("()[]-") or None) for field in fields]
    for drop, what in (
        (units, "of units"),
        (repeated & keep & (len(fields) > 1), "repeating the column names"),
        (
            _footer(fields, filled) & ~np.isin(grid.rows, list(grid.bad_rows)),
            "of totals or notes below the table",
        ),
    ):
        notes += skipped(grid.rows[drop].tolist(), what)
        keep &= ~drop
    if not keep.any():
        raise InputError("it has column names but no rows below them. Export it again with its patients.")
    return replace(grid, fields=_named(fields, notes), notes=notes).take(keep)


def _is_units_row(fields: list[Field], row: int) -> bool:
    """No value anywhere in it, and above a column of numbers a unit, or a dash if all are dashes."""
    unit = rf"{UNIT}|\(.+\)|\[.+\]" if any(field.cells.at(row).strip("-") for field in fields) else "-+"
    if any(VALUE.fullmatch(field.cells.at(row)) for field in fields):
        return False
    return any(
        re.fullmatch(unit, cells.at(row))
        and cells.counts[cells.codes[row]] == 1
        and 2 * matches(cells.texts, VALUE.pattern).sum() >= len(cells.texts)
        for cells in (field.cells for field in fields)
    )


def _footer(fields: list[Field], filled: np.ndarray) -> np.ndarray:
    footer = np.zeros(len(filled), dtype=bool)
    if len(fields) < 2:
        return footer
    for row in np.flatnonzero(filled)[:0:-1][:_FOOT_ROWS]:
        cells = next(f.cells for f in fields if f.cells.at(row))
        text = cells.at(row)
        # A last patient with only a name filled in looks like a note, but then so do the others.
        prose = " " in text and cells.count(cells.texts.str.contains(" ")) <= _FOOT_ROWS
        is_note = filled[row] == 1 and (prose or not any(map(str.isalnum, text)))
        labelled = cells.counts[cells.codes[row]] == 1 and (is_note or _SUMMARY.fullmatch(text))
        if not labelled and not _sums_up(fields, filled, row):
            break
        footer[row] = True
    return footer


def _sums_up(fields: list[Field], filled: np.ndarray, row: int) -> bool:
    """Each number in the row is a statistic of the column above, and the row could be no patient."""
    start = max(row - _FOOT_ROWS, 0)
    gaps = np.flatnonzero(filled[start:row] == 0)
    end = start + gaps[-1] if len(gaps) else row
    if end < _FOOT_ROWS:
        return False
    numbers = totals = blanks = 0
    for cells in (field.cells for field in fields):
        text = cells.at(row).replace(",", ".")
        if not text:
            blanks += not cells.among([""])[:end][filled[:end] > 0].any()
        elif re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", text):
            above = pd.to_numeric(cells.texts.str.replace(",", "."), errors="coerce").to_numpy(float)[
                cells.codes[:end]
            ]
            above = above[abs(above) < 1e100]
            if len(above) < 2:
                return False
            statistics = np.array(
                [above.sum(), above.mean(), np.median(above), above.std(ddof=1), len(above)]
            )
            near = abs(statistics - float(text)) <= 0.501 * 10.0 ** -min(len(text.partition(".")[2]), 6)
            if not near.any():
                return False
            numbers += 1
            totals += near[0] and float(text) > 2 * above.max() > 0
        elif cells.counts[cells.codes[row]] > 1:
            return False
    # A running number is also a count, so one match alone needs the gap as well.
    return bool((totals and (len(gaps) or numbers > 1)) or (len(gaps) and blanks and numbers > 1))


def _named(fields: list[Field], notes: list[Note]) -> list[Field]:
    typed = [unicodedata.normalize("NFC", " ".join(field.name.strip(PADDING).split())) for field in fields]
    named: dict[str, Field] = {}
    for position, (field, header) in enumerate(zip(fields, typed, strict=True), start=1):
        name = stem = header or f"Column {position}"
        copy = 1
        while name in named or (name != header and name in typed):
            copy += 1
            name = f"{stem} ({copy})"
        if name != field.name:
            was = f"was headed {quoted(field.name)}" if header else "had no name"
            sentence = f"Column {position} {was}, and is called {quoted(name)}."
            notes.append(Note(column=name, kind="renamed", count=1, sentence=sentence))
        named[name] = replace(field, name=name)
    return list(named.values())
