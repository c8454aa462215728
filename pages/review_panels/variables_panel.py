"""One or two variables, and Table 1."""

from functools import partial

import streamlit as st

from engine.recipe import TableOneView, VariablesView
from engine.report import table_one_exhibit, table_one_variables, variable_exhibits
from engine.review import is_calendar
from pages.review_panels.row_dialog import ask_for_row
from pages.review_panels.view import View, show_view

_VARIABLES_A_PAGE = 40


def show_variables(view: View) -> None:
    data, outcome = view.data, view.recipe.outcome
    others = [name for name in data.variables if not outcome or name not in (outcome.column, outcome.time)]
    measured = (name for name in others[:20] if data.is_continuous(name) and not is_calendar(name))
    first = next(measured, (others or data.groupable)[0])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.session_state.setdefault(view.state("variable"), first)
        name = st.selectbox(
            "Variable", data.groupable, format_func=data.label, width=300, **view.kept("variable")
        )
        by = second_column(view, "Against", "against")
        numbers = any(data.is_continuous(each) for each in (name, by) if each)
        logarithmic = numbers and st.toggle("Log scale", **view.kept("log"))
    spec = VariablesView(variable=name, by=by if by != name else None, logarithmic=logarithmic)
    column = name if data.is_continuous(name) else by
    show_view(view, spec, variable_exhibits(data, spec), on_point=partial(ask_for_row, column=column))


def show_table_one(view: View) -> None:
    data = view.data
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        by = second_column(view, "Groups", "groups")
        chosen = st.multiselect(
            "Variables", data.variables, format_func=data.label, placeholder="All", **view.kept("table-one")
        )
        means = st.toggle("Mean (SD)", **view.kept("means"))
    spec = TableOneView(by=by, variables=chosen, means=means)
    if not (names := table_one_variables(data, spec)):
        st.info("Choose a variable other than the one that makes the groups.")
        return
    place, pages = st.container(), -(-len(names) // _VARIABLES_A_PAGE)
    page = st.pagination(pages, key=view.state(f"table-one:{pages}")) - 1 if pages > 1 else 0
    shown = spec.changed(variables=names[page * _VARIABLES_A_PAGE :][:_VARIABLES_A_PAGE])
    with place:
        show_view(view, spec, [table_one_exhibit(data, shown)], whole=partial(table_one_exhibit, data, spec))


def second_column(view: View, label: str, state: str) -> str | None:
    """A second column, which is at first the study's outcome."""
    data, options = view.data, ["", *view.data.groupable]
    name = st.selectbox(
        label,
        options,
        options.index(data.outcome) if data.outcome in options else 0,
        lambda name: data.label(name) if name else "Nothing",
        width=300,
        **view.kept(f"{state}:{data.outcome}"),
    )
    return name or None
