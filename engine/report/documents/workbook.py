"""Tables as an Excel workbook, one to a sheet, or one table as CSV."""

import csv
import io
import re

import numpy as np
from xlsxwriter import Workbook

from engine.errors import InputError
from engine.exhibit import Exhibit

MAX_ROWS = 1_000_000
# Excel keeps 15 digits, so a longer number is an identifier, and stays text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})\.\d{1,17}|-?[1-9]\d{0,14}|0")


def workbook(tables: list[Exhibit], synthetic: bool) -> bytes:
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for number, table in enumerate(tables, 1):
            rows = table.rows or [{}]
            if len(rows) > MAX_ROWS:
                raise InputError(f"A workbook holds at most {MAX_ROWS:,} rows. Split the file.")
            sheet = book.add_worksheet(re.sub(r"[^\w %,]", "", f"{number} {table.title}")[:31].strip())
            sheet.write_string(0, 0, ("Synthetic data. " if synthetic else "") + table.title, bold)
            sheet.write_string(1, 0, table.note)
            for at, name in enumerate(rows[0]):
                cells = [_text(row[name]) for row in rows]
                sheet.set_column(at, at, min(60, 2 + max(map(len, [name, *cells]))))
                sheet.write_string(3, at, name, bold)
                for line, cell in enumerate(cells, 4):
                    # Never write(), which takes a user's "=..." for a formula.
                    if _NUMBER.fullmatch(cell):
                        sheet.write_number(line, at, float(cell))
                    elif cell:
                        sheet.write_string(line, at, cell)
    return content.getvalue()


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return (
            np.format_float_positional(cell, 6, fractional=abs(cell) >= 1, trim="-")
            if np.isfinite(cell)
            else ""
        )
    return "" if cell is None else str(cell)


def csv_file(table: Exhibit, synthetic: bool) -> bytes:
    """The title and note go in a last column, since rows above the header would stop a program reading it."""

    def inert(cell: object) -> str:
        # A spreadsheet takes text that starts like this for a formula.
        text = str(cell)
        return (
            f"'{text}"
            if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
            else text
        )

    metadata = f"{'Synthetic data. ' if synthetic else ''}{table.title}. {table.note}"
    content, rows = io.StringIO(), table.rows or [{}]
    writer = csv.writer(content)
    writer.writerow(map(inert, [*rows[0], "About"]))
    writer.writerows(map(inert, [*row.values(), "" if at else metadata]) for at, row in enumerate(rows))
    return content.getvalue().encode("utf-8-sig")
