"""Finding rows: searching and sorting on the server, so that a browser is sent one page of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Codes, Mask
from engine.cohort.assembly.corrections import cell_text
from engine.exhibit import Exhibit
from engine.review.reviewed import Reviewed
from engine.text import number

# No column of a file has a name that ends in a space.
ROW = "Row "


def found_rows(
    data: Reviewed, search: str = "", sort_by: str | None = None, descending: bool = False
) -> Codes:
    """The positions of the rows in view that hold each word of `search`. Blanks sort last either way."""
    frame, rows = data.assembly.frame, data.rows.copy()
    for word in search.split():
        rows &= _holding(frame, word)
    positions = np.flatnonzero(rows)
    if sort_by is None:
        return positions[::-1] if descending else positions
    column = pd.Series(frame[sort_by].array[positions], positions)
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        # Identifiers are text, and 10 would come before 9.
        numbers = pd.to_numeric(column, errors="coerce")
        column = numbers if numbers.count() == column.count() else column.str.casefold()
    return column.sort_values(ascending=not descending, kind="stable").index.to_numpy()


def _holding(frame: pd.DataFrame, word: str) -> Mask:
    """A number must be the whole cell. Text may be any part of one, and a date its start, such as 2021-03."""
    number = pd.to_numeric(word.replace(",", "."), errors="coerce")
    rows = np.zeros(len(frame), bool)
    for _, column in frame.items():
        if column.dtype.kind == "f":
            rows |= column.to_numpy() == number
        elif column.dtype.kind == "M":
            if word[:4].isdigit() and word[4:5] == "-":
                rows |= np.strings.startswith(column.to_numpy().astype("datetime64[D]").astype(str), word)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.categories.str.contains(word, case=False, regex=False)
            rows |= np.r_[levels, False][column.array.codes]
        else:
            rows |= column.str.contains(word, case=False, regex=False, na=False).to_numpy(bool)
    return rows


def spelt_rows(data: Reviewed, positions: Sequence[int] | Codes, names: list[str]) -> dict[str, list[str]]:
    """The cells as text, by column. A corrected one is starred, and one treated as missing is in brackets."""
    assembly, frame = data.assembly, data.assembly.frame
    numbers = frame.index[np.asarray(positions, np.intp)]
    corrected = {(fix.column, row) for fix, rows in assembly.corrected.items() for row in rows}
    columns = {}
    for name in names:
        cells = frame[name].array[np.asarray(positions, np.intp)]
        read = (
            assembly.as_read[name].loc[numbers] if name in assembly.as_read and cells.isna().any() else cells
        )
        columns[name] = [
            f"{spelt_cell(cell) or 'missing'} *"
            if (name, row) in corrected
            else spelt_cell(cell) or (spelt_cell(was) and f"[{spelt_cell(was)}]")
            for row, cell, was in zip(numbers, cells, read, strict=True)
        ]
    return columns


def spelt_cell(cell: Any) -> str:
    """A cell for the screen, with a long fraction rounded."""
    if isinstance(cell, float) and cell % 1 > 0:
        return number(cell, 7).replace(",", "") if abs(cell) < 1e5 else f"{cell:.2f}"
    return cell_text(cell) or ""


def rows_exhibit(data: Reviewed, positions: Codes, names: list[str]) -> Exhibit:
    """Rows to save, with the values that the study uses."""
    frame = data.assembly.frame.iloc[positions]
    columns = [[cell_text(cell) or "" for cell in frame[name].tolist()] for name in names]
    rows = [dict(zip([ROW, *names], cells, strict=True)) for cells in zip(frame.index, *columns, strict=True)]
    return Exhibit("Rows", "Patient-level data, with the study's corrections.", rows)
