"""Explore an export, before any model and with or without an outcome."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.errors import InputError
from engine.text import counted
from pages.editors.questions_panel import ask
from pages.editors.variable_editor import computed_columns, variable_editor
from pages.review_panels.audit_panel import show_audit
from pages.review_panels.checks_panel import show_checks
from pages.review_panels.row_dialog import open_asked_row
from pages.review_panels.rows_panel import show_rows
from pages.review_panels.statistics_panels import show_incidence, show_ratios
from pages.review_panels.toolbar import pins_menu, sample_size_menu, scope_menu, who_is_in_view
from pages.review_panels.variables_panel import show_table_one, show_variables
from pages.review_panels.view import View, view_of
from pages.state import door, loaded, screens
from pages.widgets.exhibits import tabs
from pages.widgets.heading import first, heading
from pages.widgets.text import literal

PANELS: dict[str, Callable[[View], None]] = {
    "Variables": show_variables,
    "Table 1": show_table_one,
    "Rows": show_rows,
    "Survival": show_incidence,
    "Ratios": show_ratios,
    "Centres": show_audit,
    "Checks": show_checks,
}


def shown(panel: Callable[[View], None]) -> None:
    try:
        panel(view)
    except InputError as error:
        st.info(literal(str(error)))


@door.dialog("New variable", width="medium")
def new_variable() -> None:
    recipe = study.recipe
    assembly = loaded.assembly(study, recipe)
    if name := variable_editor(study, recipe, assembly):
        st.session_state["review:added"] = name
    if name or recipe.new_variables != view.recipe.new_variables:
        st.rerun()
    computed_columns(study, recipe.new_variables, assembly)


study = heading("Review")
if study.recipe.source is None:
    first("This study has no data yet.", "data", "Upload your export")
try:
    view = view_of(study, study.recipe)
except InputError as error:
    first(literal(str(error)), "data", "Put it right under Data")
if added := st.session_state.pop("review:added", None):
    st.session_state[view.state("variable")] = added

with st.container(horizontal=True, vertical_alignment="center"):
    answer = st.empty()
    view = view.within(scope_menu(view))
    answer.markdown(who_is_in_view(view), width="stretch")
    if st.button("New variable", icon=":material/add:"):
        new_variable()
    pins_menu(view)
    size = st.container(width="content")

with st.container():
    for question in view.data.questions:
        if question.topic == "patient":
            ask(study, question)
    doubts = [*view.data.cautions]
    if open_ones := [each for each in view.data.questions if each.topic == "value"]:
        doubts.append(
            f"Data has {counted(len(open_ones), 'open question')} about values now treated as missing."
        )
    if doubts:
        st.caption(literal(" ".join(doubts)))
if not view.data.rows.any():
    st.info("No row passes this filter. Change it under Filter.")
else:
    panels = PANELS if view.data.groupable else {"Rows": show_rows}
    tabs({title: partial(shown, panel) for title, panel in panels.items()}, "review-tab")
open_asked_row(view)
if view.data.coding:
    screens.next_step("selection", "Select variables and validate models")
    # Last, since it needs the whole cohort, which no tab waits for.
    with size:
        sample_size_menu(view)
else:
    screens.next_step("data", "Choose an outcome to predict")
