"""Who is eligible, and how many are left after each step."""

from typing import Any

import streamlit as st

from engine.cohort import Assembly, CohortMetadata, describe
from engine.figures import flow_diagram
from engine.recipe import Filter, Recipe
from engine.review import spelt_cell
from engine.studies import Study
from pages.widgets.charts import chart
from pages.widgets.text import literal


def filters_editor(
    study: Study, recipe: Recipe, assembly: Assembly | None, cohort: CohortMetadata | None
) -> None:
    def remove(rule: Filter) -> None:
        study.edit(lambda recipe: recipe.changed(filters=[each for each in recipe.filters if each != rule]))

    left, right = st.columns(2, gap="large")
    with left:
        for at, rule in enumerate(recipe.filters):
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                st.markdown(literal(describe(rule)), width="stretch")
                st.button("Remove", key=f"filter:{at}", type="tertiary", on_click=remove, args=(rule,))
        if assembly is None:
            return
        names = [
            name for name, column in assembly.columns.items() if column.type in ("number", "category", "date")
        ]
        key = f"{study.id}:filter:{len(recipe.filters)}"
        name = st.selectbox(
            "Keep only patients by", names, index=None, placeholder="Choose a column", key=key
        )
        if name:
            rule = ask_for_filter(assembly, name, f"{key}:{name}")
            add = (lambda recipe: recipe.changed(filters=[*recipe.filters, rule]),)
            st.button("Add this filter", on_click=study.edit, args=add)
        for note in cohort.notes if cohort else ():
            st.caption(literal(note))
    if cohort:
        with right:
            chart(flow_diagram(cohort.flow), "Patients and events after each step")


def ask_for_filter(assembly: Assembly, name: str, key: str, **options: Any) -> Filter:
    """The `options` go to each widget."""
    kind, column = assembly.columns[name].type, assembly.frame[name]
    if column.isna().all():
        return Filter(column=name)
    if kind == "category":
        return Filter(
            column=name, values=st.multiselect("Values to keep", column.cat.categories, key=key, **options)
        )
    ends: list[Any]
    with st.container(horizontal=True):
        if kind == "date":
            span = {"min_value": column.min(), "max_value": column.max(), "format": "YYYY-MM-DD"}
            ends = [st.date_input(end, None, key=f"{key}:{end}", **span, **options) for end in ("From", "To")]
        else:
            hints = {"From": spelt_cell(column.min()), "To": spelt_cell(column.max())}
            ends = [
                st.number_input(end, value=None, format="%g", placeholder=hint, key=f"{key}:{end}", **options)
                for end, hint in hints.items()
            ]
    return Filter(column=name, low=ends[0], high=ends[1])
