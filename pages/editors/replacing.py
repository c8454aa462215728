"""Replacing one of a study's tables with a newer export, after seeing what will change."""

from functools import partial

import streamlit as st

from engine.cohort import preview, replaced, successor
from engine.errors import InputError
from engine.recipe import Recipe, Source
from engine.store import file_name
from engine.studies import Study
from engine.studies.holdings import discard
from engine.text import listed
from pages.state import editing, loaded
from pages.widgets.tables import table
from pages.widgets.text import literal
from pages.widgets.uploading import receive


def replace_table(study: Study, recipe: Recipe, at: int, label: str) -> None:
    """`at` counts in the order of `recipe.sources`. Nothing changes until the preview is accepted."""
    key, read = f"{study.id}:replacement:{at}", partial(loaded.table, study)

    def turn_down(*sources: Source) -> None:
        st.session_state.pop(key, None)
        discard(study, [path for source in sources for path in (source.path, source.names_file) if path])

    def take(sources: list[Source]) -> None:
        try:
            if len(sources) > 1:
                names = listed([file_name(source) for source in sources])
                raise InputError(f"Upload one file at a time to replace a table. You uploaded {names}.")
            source = successor(recipe.sources[at], sources[0], read)
            if source.path == recipe.sources[at].path and not sources[0].picks:
                raise InputError("That is the file which the study already uses.")
        except InputError as error:
            turn_down(*sources)
            raise InputError(f"{error} The study keeps {file_name(recipe.sources[at])}.") from None
        st.session_state[key] = sources[0]

    def accept(source: Source) -> None:
        # The preview is of the whole study, so any change since makes it untrue.
        if editing.as_seen(study):
            with editing.explained():
                study.edit(lambda recipe: replaced(recipe, at, source))
                st.session_state.pop(key, None)

    waiting = st.session_state.get(key)
    if waiting is None or not (study.folder / waiting.path).exists():
        receive(study, label, take)
        return
    source = successor(recipe.sources[at], waiting, read)
    with st.container(border=True):
        _preview(study, recipe, at, source)
        with st.container(horizontal=True):
            st.button("Replace it", type="primary", on_click=accept, args=[source])
            st.button("Keep the present file", on_click=turn_down, args=[waiting])


def _preview(study: Study, recipe: Recipe, at: int, source: Source) -> None:
    found = preview(recipe, at, source, partial(loaded.table, study), partial(loaded.cohort, study))
    old, new = (literal(file_name(each)) for each in (recipe.sources[at], source))
    st.markdown(f"What will change if **{new}** replaces **{old}**")
    rows = [
        {"Count": title}
        | {
            when: "Not known" if n is None else f"{n:,}"
            for when, n in zip(("Now", "After"), pair, strict=True)
        }
        for title, pair in found.counts.items()
    ]
    table(rows, "The study now, and after the replacement")
    if found.notes:
        st.markdown(literal("\n".join(found.notes)))
    if found.cautions:
        st.warning(literal("\n".join(found.cautions)))
