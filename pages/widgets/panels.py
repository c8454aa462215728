"""Showing what a paper's experiments found."""

from typing import Any

import streamlit as st

from engine.figures.panels import draw
from engine.papers.findings import AnyPanel, Equation, Grid, Heatmap, Workbook
from pages.widgets.charts import chart
from pages.widgets.downloads import download
from pages.widgets.tables import table
from pages.widgets.text import literal

_WIDEST_HALF_TABLE = 4


def show_panels(panels: list[AnyPanel]) -> None:
    """Two to a row, unless one needs the whole width; the next narrow one then fills the gap above it."""
    free: list[Any] = []
    for panel in panels:
        if isinstance(panel, Equation | Heatmap) or (
            isinstance(panel, Grid) and len(panel.rows[0]) > _WIDEST_HALF_TABLE
        ):
            _show(panel)
            continue
        free = free or list(st.columns(2, gap="large"))
        with free.pop(0):
            _show(panel)


def _show(panel: AnyPanel) -> None:
    st.markdown(f"**{literal(panel.title)}**")
    if isinstance(panel, Grid):
        table(panel.rows, panel.title)
    elif isinstance(panel, Equation):
        if panel.latex:
            st.latex(panel.latex)
        st.code(panel.text, language=None, wrap_lines=True)
    elif isinstance(panel, Workbook):
        download("Download the spreadsheet", panel.content, "formula.xlsx")
    else:
        chart(draw(panel), panel.title)
    if panel.note:
        st.caption(literal(panel.note))
