"""Corrected cells: finding each one's row again, in this export or a newer one, and putting its value in."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Mask
from engine.cohort.assembly.linking import Assembly
from engine.errors import InputError
from engine.recipe import CohortRecipe, Correction
from engine.tables import Column, level_key
from engine.tables.numbers import typed_number
from engine.tables.picking import is_among
from engine.text import counted, listed, quoted

# With no identifier, this many of a row's most varied cells stand for its patient.
_CELLS_FOR_A_NAME = 3


def cell_text(value: Any) -> str | None:
    """A cell written out in full, or None if it is blank."""
    if pd.isna(value):
        return None
    if isinstance(value, pd.Timestamp):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def apply_corrections(assembly: Assembly, corrections: Iterable[Correction]) -> None:
    """A correction holds only while its row can be told from the rest and still has the old value."""
    assembly.frame = assembly.frame.copy(deep=False)
    for fix in corrections:
        column, file = assembly.columns.get(fix.column), assembly.as_read
        if column is None or not set(fix.by) <= set(file):
            assembly.lapsed.append(fix)
            continue
        cells = file.get(fix.column, assembly.frame[fix.column])
        held = cells.index[_holding(cells, fix.was)].unique()
        rows = held[[_key(row) == fix.key for row in file.loc[held, list(fix.by)].to_numpy(object)]]
        try:
            value = _typed(column, fix.value)
        except InputError:
            rows = rows[:0]
        if len(rows) != fix.copies:
            assembly.lapsed.append(fix)
            continue
        values = assembly.frame[fix.column]
        at = values.index.isin(rows) & _holding(values, fix.was)
        assembly.frame[fix.column] = _with_value(values, at, value)
        assembly.corrected[fix] = rows.tolist()


def lapsed_warnings(assembly: Assembly) -> list[str]:
    if not assembly.lapsed:
        return []
    names = listed(dict.fromkeys(fix.column for fix in assembly.lapsed), 3)
    return [
        f"Not applied: {counted(len(assembly.lapsed), 'correction')} to {names}. The row is no longer in the "
        "export, or the cell has changed."
    ]


def uncorrected(assembly: Assembly, position: int, name: str) -> str | None:
    """The cell as the file has it, even where it has since been corrected, or blanked as impossible."""
    row = assembly.frame.index[position]
    if earlier := _earlier(assembly, row, name):
        return earlier.was
    return cell_text(
        assembly.as_read.at[row, name] if name in assembly.as_read else assembly.frame[name].iat[position]
    )


def with_correction(
    recipe: CohortRecipe,
    assembly: Assembly,
    position: int,
    name: str,
    typed: str,
    reason: str,
    names: list[str],
) -> tuple[Correction, ...]:
    """The recipe's corrections, with this one in place of any other to the same cell.

    `names` are the columns that identify a patient.
    """
    if name in assembly.parts:
        raise InputError(f'"{name}" is computed. Correct {listed(assembly.parts[name])} instead.')
    if not reason.strip():
        raise InputError("Give the reason for the correction.")
    row, was = assembly.frame.index[position], uncorrected(assembly, position, name)
    value = cell_text(_typed(assembly.columns[name], typed.strip() or None))
    if level_key(value or "") == level_key(was or ""):
        raise InputError("That is the value in the file. Type the right one, or leave it empty for missing.")
    changing = [recipe.outcome.column, recipe.outcome.time] if recipe.outcome else []
    by, copies = _telling_apart(assembly.as_read, row, name, names, changing)
    key = _key(assembly.as_read.loc[[row], by].to_numpy(object)[0])
    new = Correction(column=name, by=by, key=key, was=was, value=value, reason=reason, copies=copies)
    earlier = _earlier(assembly, row, name)
    return (*(each for each in recipe.corrections if each != earlier), new)


def _earlier(assembly: Assembly, row: int, name: str) -> Correction | None:
    return next((fix for fix, rows in assembly.corrected.items() if fix.column == name and row in rows), None)


def _telling_apart(
    file: pd.DataFrame, row: int, column: str, identifiers: list[str], changing: Collection[str | None]
) -> tuple[list[str], int]:
    """The columns that single out a row, and how many rows share its cells in them and in `column`.

    Follow-up changes between exports, and so does a number that only counts the rows, so those come last.
    """
    cells, variety = file.loc[row], file.head(2_000).nunique()
    last = {name for name in file if name in changing or _counts_rows(file[name])}
    by = [name for name in identifiers if name in file and name not in last and pd.notna(cells[name])][:1]
    others = sorted(
        (str(name) for name in file if name not in (*by, column)),
        key=lambda name: (name in last, pd.isna(cells[name]), -variety[name]),
    )
    least, alike = 1 if by else _CELLS_FOR_A_NAME, file
    for name in (name for name in (*by, column) if name in file):
        alike = alike[_holding(alike[name], cell_text(cells[name]))]
    for name in others:
        same = _holding(alike[name], cell_text(cells[name]))
        if len(by) < least or not same.all():
            by, alike = [*by, name], alike[same]
        if len(by) >= least and len(alike) == 1:
            break
    return by, len(alike)


def _counts_rows(column: pd.Series) -> bool:
    numbers = pd.to_numeric(column.head(50).astype(object), errors="coerce")
    return bool(numbers.iat[0] in (0, 1) and (numbers.diff().iloc[1:] == 1).all())


def _key(cells: Iterable[Any]) -> str:
    spelt = "\x1f".join(level_key(cell_text(cell) or "") for cell in cells)
    return hashlib.sha256(spelt.encode()).hexdigest()[:16]


def _holding(column: pd.Series, text: str | None) -> Mask:
    if text is None:
        return column.isna().to_numpy()
    if column.dtype.kind == "f":
        return np.isclose(column.to_numpy(), pd.to_numeric(text, errors="coerce"), rtol=1e-13, atol=0)
    if column.dtype.kind == "M":
        return (column == pd.to_datetime(text, errors="coerce", format="ISO8601")).to_numpy()
    return is_among(column, (text,))


def _typed(column: Column, text: str | None) -> Any:
    if text is None or column.type not in ("number", "date"):
        return text
    if column.type == "number":
        return typed_number(text, bool(column.graded))
    try:
        return pd.Timestamp.fromisoformat(text).tz_localize(None)
    except ValueError:
        raise InputError(f"{quoted(text)} is not a date. Write it as 2024-12-31.") from None


def _with_value(values: pd.Series, at: Mask, value: Any) -> pd.Series:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return values.mask(at) if value is None else values.mask(at, value)
    if value is not None:
        known = {level_key(level): level for level in values.cat.categories}
        if level_key(value) not in known:
            values = values.cat.add_categories([value])
        value = known.get(level_key(value), value)
    return values.mask(at, value).cat.remove_unused_categories()
