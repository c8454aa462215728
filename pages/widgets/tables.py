"""Small tables of results, as text that is legible on a projector, and never cut short."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.exhibit import Exhibit
from engine.report import workbook
from engine.text import number
from pages.widgets.saving import footer
from pages.widgets.text import literal

_ROWS_A_PAGE = 10


def table(
    rows: Iterable[Mapping[str, Any]],
    alt: str,
    bold: int | None = None,
    note: str = "",
    whole: Callable[[], Exhibit] | None = None,
) -> None:
    """Cells and headers are shown literally, and numbers to three significant figures.

    Where the rows are one page of a table, `whole` gives the table to save.
    """
    lines = [dict(row) for row in rows]
    # Shares line up when they all have three decimals.
    shares = {
        name
        for name in lines[0]
        if all(isinstance(row[name], float) and not abs(row[name]) > 1 for row in lines)
    }
    shown = [{_head(name): _cell(value, name in shares) for name, value in row.items()} for row in lines]
    if bold is not None:
        shown[bold] = {name: f"**{cell}**" for name, cell in shown[bold].items()}
    # A page of a longer table is shown whole: a box that scrolls gives no sign of the rows below.
    height = 460 if len(shown) > 16 and not whole else "content"
    st.table(pd.DataFrame(shown), border="horizontal", hide_index=True, alt=alt, height=height)  # type: ignore[arg-type]
    table_footer(whole or (lambda: Exhibit(alt, note, lines)), note)


def page_of(count: int, key: str) -> range:
    """The rows to show now, of a table too long for one screen. Draws the pager, if one is needed."""
    pages = -(-count // _ROWS_A_PAGE)
    page = st.pagination(pages, key=f"{key}:{pages}") - 1 if pages > 1 else 0
    return range(count)[page * _ROWS_A_PAGE :][:_ROWS_A_PAGE]


def wrapped_table(place: DeltaGenerator, rows: Iterable[Mapping[str, Any]], alt: str) -> None:
    """For cells that hold sentences with numbers in them, which a grid would cut short."""
    shown = [{_head(name): literal(str(value)) for name, value in row.items()} for row in rows]
    place.table(pd.DataFrame(shown), border="horizontal", hide_index=True, alt=alt)


def long_table(rows: list[dict[str, str]], alt: str, note: str = "") -> None:
    """Text in a grid that scrolls, for what may be hundreds of rows."""
    frame = pd.DataFrame(rows)
    widths = {
        name: st.column_config.TextColumn(width=grid_width([name, *frame[name]], 640)) for name in rows[0]
    }
    st.dataframe(frame, hide_index=True, column_config=widths, height=min(320, 35 * len(rows) + 38), alt=alt)
    table_footer(lambda: Exhibit(alt, note, rows), note)


def table_footer(saved: Callable[[], Exhibit], note: str = "") -> None:
    footer(note, {"As an Excel workbook": ("table.xlsx", lambda synthetic: workbook([saved()], synthetic))})


def grid_width(texts: Iterable[str], most: int = 420) -> int:
    """Pixels for a grid's column to hold its longest text. A grid cuts silently, so that 415 could read as 41."""
    return min(most, 28 + 9 * max(map(len, texts), default=0))


def _head(name: str) -> str:
    """A group's size stays on one line."""
    return literal(name.replace(", n = ", ", n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"))


def _cell(value: Any, share: bool) -> str:
    if isinstance(value, float):
        if pd.isna(value):
            return ""
        return f"{value:.3f}" if share and not 0 < abs(value) < 0.001 else number(value, 3)
    return "" if value is None else f"{value:,}" if isinstance(value, int) else literal(str(value))
