"""OPTN/UNOS STAR files: NAME.DAT holds the rows, and NAME.htm the names of their fields."""

import html
import re
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables.delimited import read_delimited
from engine.tables.grid import Grid
from engine.tables.names_file import names_file_beside
from engine.tables.splitting import Splitter
from engine.tables.texts import read_text


def read_star(path: Path, source: Source, names_only: bool = False) -> Grid:
    found = source.names_file or names_file_beside(path)
    with path.open("rb") as file:
        headless = starts_like_star(file)
    if found is None and (source.header_row or not headless):
        return read_delimited(path, source, names_only)
    if found is None or not Path(found).is_file():
        raise InputError(
            f"a STAR file needs its list of names, {Path(found or path.with_suffix('.htm')).name}. "
            "Add that file, or set the header row if this file has names of its own."
        )
    variables = _variables(Path(found))
    if names_only:
        return Grid.of_names([variable["LABEL"] for variable in variables])
    text = read_text(path, source.encoding or "latin_1", stream=source.picks)
    width = text.start[: text.start.find("\n") + 1 or None].count("\t") + 1
    if width != len(variables):
        raise InputError(
            f"its rows have {width} fields but {Path(found).name} lists {len(variables)} names. "
            "Use the two files from the same release."
        )
    names = [variable["LABEL"] for variable in variables]
    dates = {variable["LABEL"] for variable in variables if variable.get("FORMAT", "").startswith("MMDDYY")}
    grid = Splitter(names, "\t", source, quotes=False).grid(text.stretches())
    fields = [
        replace(field, stored=True, type="date", date_order="mdy")
        if field.name in dates
        else replace(field, stored=True)
        for field in grid.fields
    ]
    return replace(grid, fields=fields)


def starts_like_star(file: BinaryIO) -> bool:
    """Its first row has tabs, and values where another file has names."""
    cells = file.readline(2**16).strip().split(b"\t")
    file.seek(0)
    return len(cells) > 1 and any(re.fullmatch(rb"[-\d./]+", cell) for cell in cells)


def _variables(path: Path) -> list[dict[str, str]]:
    rows = [
        [
            html.unescape(re.sub("<[^>]*>", "", cell)).strip()
            for cell in re.split(r"(?i)<t[dh]\b[^>]*>", row)[1:]
        ]
        for row in re.split(r"(?i)<tr\b", read_text(path, "latin_1").start)
    ]
    header = next((row for row in rows if "LABEL" in row), None)
    if header is None:
        raise InputError(
            f"{path.name} has no table with a LABEL column. Use the .htm file that came with it."
        )
    return [
        dict(zip(header, row, strict=True)) for row in rows if len(row) == len(header) and row[0].isdigit()
    ]
