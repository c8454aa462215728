"""The rows themselves, a page at a time, and the corrections made to them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from engine.recipe import Correction
from engine.review import ROW, found_rows, rows_exhibit, spelt_rows
from engine.text import counted
from pages.review_panels.row_dialog import ask_for_row
from pages.review_panels.view import View
from pages.widgets.bound import edit
from pages.widgets.clicks import on_click
from pages.widgets.tables import grid_width, table_footer
from pages.widgets.text import literal

_ROWS_A_PAGE, _MOST_COLUMNS = 100, 60
_MOST_CELLS_SAVED = 1_000_000


def show_rows(view: View) -> None:
    data, every = view.data, list(view.data.assembly.columns)
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        search = st.text_input(
            "Search", placeholder="An identifier, word or number", autocomplete="off", **view.kept("search")
        )
        sort_by = st.selectbox(
            "Sort by", every, None, data.label, placeholder="The file's order", **view.kept("sort")
        )
        chosen = st.multiselect(
            "Columns",
            every,
            format_func=data.label,
            max_selections=_MOST_COLUMNS,
            placeholder="All"
            if len(every) <= _MOST_COLUMNS
            else f"The first {_MOST_COLUMNS} of {len(every):,}",
            **view.kept("columns"),
        )
        descending = st.toggle("Descending", **view.kept("descending"))
    positions = found_rows(data, search, sort_by, descending)
    if len(positions):
        names = list(
            dict.fromkeys(
                [*data.identifiers[:1], *filter(None, [sort_by]), *(chosen or every[:_MOST_COLUMNS])]
            )
        )
        place, pages = st.container(), -(-len(positions) // _ROWS_A_PAGE)
        # A new order or search starts again from the first page.
        order = view.state(f"page:{hash((search, sort_by, descending, data.scope, pages))}")
        page = st.pagination(pages, key=order) - 1 if pages > 1 else 0
        shown = positions[page * _ROWS_A_PAGE :][:_ROWS_A_PAGE]
        with place:
            cells = {ROW: list(map(str, data.assembly.frame.index[shown]))} | spelt_rows(data, shown, names)
            clickable_grid(
                view, "rows", cells, lambda row, name: ask_for_row(shown[row], name), partial(_sort, view)
            )
            note = (
                f"{counted(len(positions), 'row')}. Click a heading to sort, or a cell to correct it. "
                "* is corrected; [in brackets] is treated as missing."
            )
            if len(positions) * len(names) <= _MOST_CELLS_SAVED:
                table_footer(partial(rows_exhibit, data, positions, names), note)
            else:
                st.caption(literal(f"{note} To save them, choose fewer rows or columns."))
    else:
        st.info("No row in view has that. A number must match a whole cell.")
    _corrections(view)


def clickable_grid(
    view: View,
    name: str,
    cells: dict[str, list[str]],
    on_cell: Callable[[int, str], None],
    on_heading: Callable[[str], None] | None = None,
) -> None:
    """Text in a grid whose own sorting is off, since that would sort one page, and numbers as words."""
    columns = view.data.assembly.columns

    def clicked(selection: Any) -> None:
        if selection["cells"]:
            on_cell(*selection["cells"][0])
        elif selection["columns"] and on_heading:
            on_heading(selection["columns"][0])

    titles = {each: view.data.title(each) if each in columns else each for each in cells}
    config = {
        each: st.column_config.TextColumn(
            titles[each],
            width=grid_width([titles[each][:24], *texts]),
            alignment="right" if each in columns and columns[each].type == "number" else "left",
            pinned=each == ROW,
        )
        for each, texts in cells.items()
    }
    frame = pd.DataFrame(cells)
    st.container(key=f"paged-grid-{name}").dataframe(
        frame,
        hide_index=True,
        column_config=config,
        height=min(336, 30 * len(frame) + 38),
        row_height=30,
        selection_mode=["single-cell", "single-column"],
        alt="Rows of the file",
        **on_click(name, clicked),
    )


def _sort(view: View, name: str) -> None:
    state, column = st.session_state, None if name == ROW else name
    state[view.state("descending")] = (
        state[view.state("sort")] == column and not state[view.state("descending")]
    )
    state[view.state("sort")] = column


def _corrections(view: View) -> None:
    def undo(fix: Correction) -> None:
        edit(
            view.study,
            lambda recipe: recipe.changed(corrections=[each for each in recipe.corrections if each != fix]),
        )

    if not view.recipe.corrections:
        return
    assembly = view.data.assembly
    with st.expander(f"Corrections ({len(view.recipe.corrections)})", expanded=bool(assembly.lapsed)):
        for at, fix in enumerate(view.recipe.corrections):
            rows = assembly.corrected.get(fix)
            where = f"Row {', '.join(map(str, rows))}" if rows else ":orange-badge[Not applied]"
            said = f"{fix.column}: {fix.was or 'blank'} to {fix.value or 'blank'}. {fix.reason}"
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(f"{where} · {literal(said)}", width="stretch")
                key = view.state(f"undo:{at}:{fix.key}")
                st.button("Take back", key=key, type="tertiary", on_click=undo, args=(fix,))
