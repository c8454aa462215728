"""Freezing a model, and renaming or deleting a frozen one."""

import streamlit as st

from engine.errors import InputError
from engine.studies import Run, Study, Version, delete_version, in_use, rename_version
from pages.patient_panels.bedside_panel import frozen_line
from pages.patient_panels.model_choice import model_key
from pages.state import editing
from pages.widgets.text import literal


def use_new(study: Study, version: Version) -> None:
    study.permit.record("froze", version.id)
    st.session_state[model_key(study)] = version.id
    st.rerun()


def freeze_form(study: Study, run: Run, method: str) -> None:
    with (
        st.popover("Freeze this model", icon=":material/ac_unit:", key="freezing"),
        st.form("freeze", border=False),
    ):
        st.markdown("A frozen model keeps its risks, whatever is later done to the study.")
        # A name typed for one model is not kept for another.
        key = f"name-{run.folder.name}-{method}"
        title = st.text_input("Name", key=key, placeholder="For example, Committee model 2027", max_chars=120)
        if st.form_submit_button("Freeze", type="primary") and editing.as_seen(study):
            try:
                with st.spinner("Saving the model"):
                    use_new(study, in_use.freeze(run, method, title))
            except InputError as error:
                st.error(literal(str(error)))


def about_frozen(study: Study, version: Version) -> None:
    with st.popover("About this model", icon=":material/info:", key=f"about-{version.id}"):
        st.markdown(frozen_line(version))
    with st.popover("Rename or delete", icon=":material/edit:", key=f"manage-{version.id}"):
        try:
            _rename(study, version)
            _delete(study, version)
        except InputError as error:
            st.error(literal(str(error)))


def _rename(study: Study, version: Version) -> None:
    with (
        st.form(f"rename-{version.id}", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input("New name", version.name, max_chars=120)
        if st.form_submit_button("Rename"):
            rename_version(study, version, name)
            study.permit.record("renamed", f"model {version.id}")
            st.rerun()


def _delete(study: Study, version: Version) -> None:
    sure = st.checkbox("Delete it for good, also for anyone it is shared with", key=f"sure-{version.id}")
    if st.button(
        "Delete this model", icon=":material/delete:", disabled=not sure, key=f"delete-{version.id}"
    ):
        delete_version(study, version)
        study.permit.record("deleted", f"model {version.id}")
        del st.session_state[model_key(study)]
        st.rerun()
