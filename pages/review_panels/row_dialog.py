"""One row in full, reached from a chart's point or a table's cell, and correcting it."""

import pandas as pd
import streamlit as st
from pydantic import ValidationError

from engine.cohort import cell_text, uncorrected, with_correction
from engine.errors import InputError
from engine.recipe import STUDY_OUTCOME, Recipe, plainly
from engine.review import spelt_rows
from pages.review_panels.view import View
from pages.state import door
from pages.widgets.tables import grid_width
from pages.widgets.text import literal

_ASKED = "review:row"
_MOST_OPTIONS = 200


def ask_for_row(position: int, column: str | None) -> None:
    """For a callback: the row opens when the screen is next drawn."""
    st.session_state[_ASKED] = position, column


def open_asked_row(view: View) -> None:
    position, column = st.session_state.pop(_ASKED, (None, None))
    if position is not None and position < len(index := view.data.assembly.frame.index):
        door.dialog(f"Row {index[position]} of the file", width="large")(_row)(view, position, column)


def _row(view: View, position: int, column: str | None) -> None:
    data, (left, right) = view.data, st.columns(2, gap="large")
    names = list(data.assembly.columns)
    cells = spelt_rows(data, [position], names)
    values = [each[0] for each in cells.values()]
    left.dataframe(
        pd.DataFrame({"Column": map(data.title, names), "Value": values}),
        hide_index=True,
        column_config={"Value": st.column_config.TextColumn(width=grid_width(["Value", *values], 260))},
        height=min(430, 35 * len(names) + 38),
        alt="The row's values",
    )
    with right:
        split = [each.part_of for each in data.assembly.columns.values()]
        own = [name for name in names if name not in {*data.assembly.parts, *split, STUDY_OUTCOME}]
        # A computed value is mended through its parts.
        while column in data.assembly.parts:
            column = data.assembly.parts[column][0]
        name = st.selectbox("Correct", own, own.index(column) if column in own else 0, data.title)
        _correction_form(view, position, name)


def _correction_form(view: View, position: int, name: str) -> None:
    data, was = view.data, uncorrected(view.data.assembly, position, name)
    column = data.assembly.frame[name]
    st.markdown(f"The file has **{literal(was)}**." if was else "It is blank in the file.")
    with st.form(view.state(f"correct:{position}:{name}"), border=False):
        hint = "Leave empty for missing"
        if data.kind(name) == "category" and len(levels := column.cat.categories) <= _MOST_OPTIONS:
            value = st.selectbox("Right value", levels, None, placeholder=hint, accept_new_options=True)
        else:
            now = cell_text(column.iat[position])
            value = st.text_input("Right value", now or was or "", placeholder=hint, autocomplete="off")
        reason = st.text_input("Reason", max_chars=300, placeholder="For example, checked against the notes")
        st.caption("It is kept in the study, and can be undone. Your file is not changed.")
        if not st.form_submit_button("Save the correction", type="primary"):
            return

    def corrected(recipe: Recipe) -> Recipe:
        fixes = with_correction(recipe, data.assembly, position, name, value or "", reason, data.identifiers)
        return recipe.changed(corrections=fixes)

    try:
        view.study.edit(corrected)
    except (InputError, ValidationError) as error:
        st.error(literal(plainly(error)))
    else:
        st.rerun()
