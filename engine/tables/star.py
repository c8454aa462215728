"""OPTN/UNOS STAR files: NAME.DAT holds the rows, and NAME.htm the names of their fields."""

import html
import re
from dataclasses import replace
from pathlib import Path

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables.delimited import read_delimited, read_text, split_rows
from engine.tables.grid import Field, Grid
from engine.tables.names_file import names_file_beside


def read_star(path: Path, source: Source) -> Grid:
    found = source.names_file or names_file_beside(path)
    if found is None and source.header_row:
        return read_delimited(path, source)
    if found is None or not Path(found).is_file():
        raise InputError(
            f"a STAR file needs its list of names, {Path(found or path.with_suffix('.htm')).name}. "
            "Add that file, or set the header row if this file has names of its own."
        )
    variables = _variables(Path(found))
    text = read_text(path, source.encoding or "latin_1")
    width = text[: text.find("\n") + 1 or None].count("\t") + 1
    if width != len(variables):
        raise InputError(
            f"its rows have {width} fields but {Path(found).name} lists {len(variables)} names. "
            "Use the two files from the same release."
        )
    columns, rows, notes = split_rows(text, "\t", width, quotes=False)
    fields = []
    for variable, cells in zip(variables, columns, strict=True):
        field = Field(variable["LABEL"], cells, stored=True)
        is_date = variable.get("FORMAT", "").startswith("MMDDYY")
        fields.append(replace(field, type="date", date_order="mdy") if is_date else field)
    return Grid(fields, rows, notes)


def _variables(path: Path) -> list[dict[str, str]]:
    rows = [
        [
            html.unescape(re.sub("<[^>]*>", "", cell)).strip()
            for cell in re.split(r"(?i)<t[dh]\b[^>]*>", row)[1:]
        ]
        for row in re.split(r"(?i)<tr\b", read_text(path, "latin_1"))
    ]
    header = next((row for row in rows if "LABEL" in row), None)
    if header is None:
        raise InputError(
            f"{path.name} has no table with a LABEL column. Use the .htm file that came with it."
        )
    return [
        dict(zip(header, row, strict=True)) for row in rows if len(row) == len(header) and row[0].isdigit()
    ]
