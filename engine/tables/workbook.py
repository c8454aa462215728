"""Excel and OpenDocument workbooks."""

import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables.grid import Cells, Field, Grid
from engine.tables.layout import HEAD_ROWS, find_header, skipped
from engine.tables.limits import check_size
from engine.tables.table import Note, counted, quoted

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_names(path: Path) -> list[str]:
    """Empty for anything but a readable workbook; `read_table` says what is wrong with the others."""
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return []
    try:
        with _open(path) as book:
            return book.sheet_names
    except (CalamineError, OSError, InputError, zipfile.BadZipFile):
        return []


def read_workbook(path: Path, source: Source) -> Grid:
    with _open(path) as book:
        names = book.sheet_names
        if source.sheet is not None and source.sheet not in names:
            choices = ", ".join(map(quoted, names))
            raise InputError(f"it has no sheet called {quoted(source.sheet)}. Choose one of {choices}.")
        visible = [meta.name for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible]
        wanted = [source.sheet] if source.sheet else visible or names
        merges = path.suffix.lower() != ".ods"
        sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in wanted)
        # Cover notes and code lists are smaller than the data.
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        check_size(columns=sheet.width)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    head = [list(map(_text, row)) for row in rows[: max(HEAD_ROWS, source.header_row or 0)]]
    header = find_header(head, source.header_row)
    notes = skipped(range(1, header + 1), "above the column names")
    if source.sheet is None and len(names) > 1:
        sentence = f"Read {quoted(sheet.name)}, the largest of {len(names)} sheets."
        notes.append(Note(kind="sheet", count=1, sentence=sentence))
    if count := _fill_merged(rows, sheet.merged_cell_ranges if merges else [], header):
        sentence = f"Copied the values of merged cells down into {counted(count, 'cell')}."
        notes.append(Note(kind="merged", count=count, sentence=sentence))
    fields = [
        Field(_text(name), Cells.of(pa.array(map(_text, cells), pa.string())), stored=_are_stored(cells))
        for name, *cells in zip(*rows[header:], strict=True)
    ]
    return Grid(fields, np.arange(header + 2, len(rows) + 1), notes)


def _fill_merged(rows: list[list[Any]], ranges: list[Any], header: int) -> int:
    """A patient's id merged over their visits is stored only in the first."""
    count = 0
    for (top, column), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1] if top > header else ():
            if column < len(row):
                row[column] = rows[top][column]
                count += 1
    return count


def _open(path: Path) -> CalamineWorkbook:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(size=sum(member.file_size for member in archive.infolist()))
    return CalamineWorkbook.from_path(path)


def _are_stored(cells: list[object]) -> bool:
    """Numbers that were pasted in as text keep the separators of wherever they came from."""
    return any(isinstance(cell, float) and cell % 1 for cell in cells)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; the rest is rounding noise from its formulas.
        return f"{cell:.15g}" if abs(cell) < 1e15 else f"{cell:.0f}"
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
