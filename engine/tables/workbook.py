"""Excel and OpenDocument workbooks."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from engine.errors import InputError
from engine.recipe.sources import ColumnSpec, Source
from engine.tables.grid import Cells, Field, Grid
from engine.tables.layout import HEAD_ROWS, Header, find_header
from engine.tables.limits import check_size
from engine.tables.picking import picked_positions
from engine.tables.sheet_markup import PERCENT, Markup, Place, with_percent_signs, xls_percentages
from engine.tables.table import Note
from engine.text import counted, quoted

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_names(path: Path) -> list[str]:
    """Empty for anything but a readable workbook; `read_table` says what is wrong with the others."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return []
    try:
        with CalamineWorkbook.from_path(_checked(path)) as book:
            return book.sheet_names
    except CalamineError, OSError, InputError, zipfile.BadZipFile:
        return []


def read_workbook(path: Path, source: Source, names_only: bool = False) -> Grid:
    merges = path.suffix.lower() != ".ods"
    with _open(path) as (book, archive):
        names = book.sheet_names
        if source.sheet is not None and source.sheet not in names:
            choices = ", ".join(map(quoted, names))
            raise InputError(f"it has no sheet called {quoted(source.sheet)}. Choose one of {choices}.")
        visible = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        other_sheets: dict[str, list[str]] = {}

        def load(name: str) -> tuple[CalamineSheet, Markup]:
            markup = Markup.of(archive, name) if archive else Markup()
            markup.check_for_stray_cells(name)
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
            with suppress(InputError):
                other_sheets[name] = [each for each in _header(sheet, None).names if each]
            return sheet, markup

        # Cover notes and code lists are usually smaller than the data.
        wanted = [source.sheet] if source.sheet else visible or names
        sheet, markup = max(map(load, wanted), key=lambda loaded: loaded[0].height * loaded[0].width)
        other_sheets.pop(sheet.name, None)
    header = _header(sheet, source.header_row)
    if names_only:
        return Grid.of_names(header.names)
    kept = picked_positions(header.names, source)
    check_size(columns=len(kept))
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    notes = list(header.notes)
    if source.sheet is None and len(names) > 1:
        sentence = f"Read the sheet {quoted(sheet.name)}, the largest of {len(names)}."
        notes.append(Note(kind="sheet", count=1, sentence=sentence))
    titles = {at: " ".join(header.names[at].split()) for at in kept}
    percentages = markup.percentages() if merges else _marked_percentages(rows)
    if archive is None:
        percentages = xls_percentages(path, sheet.name)
    elif path.suffix.lower() == ".xlsb":
        sentence = "An .xlsb cell shown as 55% is read as 0.55. If it has any, save it as .xlsx."
        notes.append(Note(kind="percent", count=0, sentence=sentence))
    shown = {at for at, name in titles.items() if source.columns.get(name, ColumnSpec()).percent_as_shown}
    scaled = _scale(rows, [place for place in percentages if place[0] >= header.rows and place[1] in shown])
    unsaved = Counter(column for row, column in markup.unsaved_formulas() if row >= header.rows)
    for at, name in titles.items():
        if count := scaled[at]:
            sentence = f"{name}: read {counted(count, 'cell')} as the percentage shown, so that 55% is 55."
            notes.append(Note(column=name, kind="percent", count=count, sentence=sentence))
        if count := unsaved[at]:
            sentence = (
                f"{name}: read {counted(count, 'formula')} with no saved value as missing. "
                "Open the workbook in Excel and save it, to have them worked out."
            )
            notes.append(Note(column=name, kind="formula", count=count, sentence=sentence))
    if count := _fill_merged(rows, sheet.merged_cell_ranges if merges else [], header.rows - 1):
        sentence = f"Copied the values of merged cells down into {counted(count, 'cell')}."
        notes.append(Note(kind="merged", count=count, sentence=sentence))
    columns = list(zip(*rows[header.rows - 1 :], strict=True))
    fields = [
        Field(header.names[at], _cells(columns[at][1:]), stored=_are_stored(columns[at][1:])) for at in kept
    ]
    return Grid(fields, np.arange(header.rows, len(rows)) + 1, notes, other_sheets=other_sheets)


def _header(sheet: CalamineSheet, chosen: int | None) -> Header:
    head = sheet.to_python(skip_empty_area=False, nrows=max(HEAD_ROWS, chosen or 0), preserve_errors=True)
    return find_header([list(map(_text, row)) for row in head], chosen)


def _marked_percentages(rows: list[list[Any]]) -> list[Place]:
    """Turns the percentages that `with_percent_signs` marked back into fractions, and gives their places."""
    places = []
    for at, row in enumerate(rows):
        for column, cell in enumerate(row):
            if isinstance(cell, str) and cell.endswith(PERCENT):
                row[column] = float(cell.removesuffix(PERCENT))
                places.append((at, column))
    return places


def _scale(rows: list[list[Any]], percentages: list[Place]) -> Counter[int]:
    """Multiplies by 100, and counts the cells of each column."""
    scaled: Counter[int] = Counter()
    for row, column in percentages:
        if row < len(rows) and type(rows[row][column]) in (int, float):
            rows[row][column] *= 100
            scaled[column] += 1
    return scaled


def _fill_merged(rows: list[list[Any]], ranges: list[Any], header: int) -> int:
    """A patient's id merged over their visits is stored only in the first."""
    count = 0
    for (top, column), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1] if top > header else ():
            if column < len(row):
                row[column] = rows[top][column]
                count += 1
    return count


def _checked(path: Path) -> Path:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(size=sum(member.file_size for member in archive.infolist()))
    return path


@contextmanager
def _open(path: Path) -> Iterator[tuple[CalamineWorkbook, zipfile.ZipFile | None]]:
    with zipfile.ZipFile(path) if zipfile.is_zipfile(_checked(path)) else nullcontext() as archive:
        marked = archive and "content.xml" in archive.namelist() and with_percent_signs(archive)
        with CalamineWorkbook.from_object(marked or path) as book:
            yield book, archive


def _cells(cells: tuple[object, ...]) -> Cells:
    # Spelling a number is the slow step, and most of them repeat.
    texts: dict[object, str] = {}
    spelt = [
        texts.get(cell) or texts.setdefault(cell, _text(cell)) if type(cell) is float else _text(cell)
        for cell in cells
    ]
    return Cells.of(pa.array(spelt, pa.string()))


def _are_stored(cells: tuple[object, ...]) -> bool:
    """Numbers that were pasted in as text keep the separators of wherever they came from."""
    return any(isinstance(cell, float) and cell % 1 for cell in cells)


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; the rest is rounding noise from its formulas.
        return f"{cell:.15g}" if abs(cell) < 1e15 else f"{cell:.0f}"
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
