"""Renaming and deleting a study, and purging the patient files that it no longer needs."""

import streamlit as st

from engine.errors import InputError
from engine.studies import Study
from engine.studies.holdings import HeldFile, Use, held_files, purge
from engine.text import counted
from pages.server import sign_in
from pages.state import door
from pages.widgets.text import literal

_USES: dict[Use, str] = {
    "data": "the study's data",
    "frozen model": "a frozen model",
    "results": "the results on the screens",
    "earlier results": "earlier results",
    "re-check": "a re-check",
    "undo": "Undo",
}


@door.dialog("Rename this study")
def rename(study: Study, present: str) -> None:
    with st.form("rename", border=False):
        name = " ".join(st.text_input("Name", present, max_chars=200).split())
        if st.form_submit_button("Rename", type="primary"):
            if name:
                study.edit(lambda recipe: recipe.changed(name=name))
                st.rerun()
            st.error("Give the study a name.")


@door.dialog("Delete this study?")
def confirm_deletion(study: Study, name: str) -> None:
    st.text(name)
    st.write("Its copy of the data, its results and its models will be removed. This cannot be undone.")
    if st.button("Delete for good", type="primary"):
        door.delete(study)
        _forget_cached()
        st.rerun()


@door.dialog("Patient files in this study", width="medium")
def patient_files(study: Study) -> None:
    files = held_files(study)
    if not files:
        st.write("This study holds no file yet.")
    chosen = [file for file in files if _ticked(file)]
    if not any(not file.needed for file in files):
        return
    st.caption(
        "Purging removes a file and the results made from it, for good. Undo cannot then go back to it."
    )
    label = f"Purge {counted(len(chosen), 'file')} for good" if chosen else "Purge"
    if st.button(label, type="primary", disabled=not chosen, key="purge"):
        try:
            purge(study, [file.path for file in chosen])
        except InputError as error:
            st.error(literal(str(error)))
        else:
            _forget_cached()
            st.rerun(scope="fragment")


def _ticked(file: HeldFile) -> bool:
    uses = f"Kept for {' and '.join(_USES[use] for use in file.uses)}" if file.uses else "Not used"
    size = f"{file.size / 1e6:,.1f} MB" if file.size >= 1e6 else f"{max(1, round(file.size / 1e3))} kB"
    with st.container(gap=None):
        title = f"**{literal(file.name)}**"
        if file.needed:
            st.markdown(f"{title} :green-badge[In use]")
        ticked = not file.needed and st.checkbox(title, key=f"purge:{file.path}")
        travels = "Goes into exports" if file.exported else "Left out of exports"
        st.caption(f"{size}, added {file.added:%d %b %Y, %H:%M}. {uses}. {travels}.")
    return ticked


def _forget_cached() -> None:
    # On a shared server this would make everyone wait. There the entries age out.
    if not sign_in.required():
        st.cache_resource.clear()
