"""Dropping or mending the settings that name a column which the data no longer have."""

from functools import partial, reduce

import streamlit as st

from engine.cohort import Absent, absent_columns, mended
from engine.recipe import Recipe
from engine.store import recipe_changes, summary
from engine.studies import Study
from pages.state import loaded
from pages.widgets.bound import bound, edit
from pages.widgets.text import literal

_SHOWN = 8


def absent_settings(study: Study, recipe: Recipe) -> bool:
    """Whether the recipe names no absent column that would stop its cohort being built."""
    absent = absent_columns(
        recipe,
        partial(loaded.table, study),
        partial(loaded.assembly, study),
        lambda: loaded.cohort(study, recipe).metadata.names,
    )
    if not absent:
        return True
    with st.container(border=True):
        st.warning(
            "Choose the column that has taken each one's place, or drop the setting. Either can be undone.",
            title="Some settings name a column that the study does not have",
        )
        for each in sorted(absent, key=lambda each: not each.blocking)[:_SHOWN]:
            _row(study, recipe, each)
        if len(absent) > 1:
            drop = partial(reduce, partial(mended, instead=None), absent)
            st.button(f"Drop all {len(absent)}", on_click=edit, args=(study, drop))
    return not any(each.blocking for each in absent)


def _row(study: Study, recipe: Recipe, absent: Absent) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(absent.name)}** is {' and '.join(absent.roles)}.", width="stretch")
        bound(
            st.selectbox,
            f"In place of {literal(absent.name)}",
            study,
            None,
            lambda recipe, instead: mended(recipe, absent, instead) if instead else recipe,
            absent.candidates,
            index=None,
            placeholder="Use another column",
            label_visibility="collapsed",
            width=260,
        )
        drop = partial(mended, absent=absent, instead=None)
        st.button(
            "Drop",
            key=f"drop:{absent.name}",
            help=literal(summary(recipe_changes(recipe, drop(recipe)))),
            on_click=edit,
            args=(study, drop),
        )
