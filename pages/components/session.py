"""Which study this browser tab has open. Only its opaque id is in the URL; all else is in the store."""

import streamlit as st

from engine.studies.library import find_study
from engine.studies.study import Study


def open_study(study: Study | None) -> None:
    st.session_state.study = study and study.id
    st.query_params.from_dict(address())


def address() -> dict[str, str]:
    return {"study": st.session_state.study} if st.session_state.get("study") else {}


def current_study() -> Study | None:
    """The URL wins, for a refresh; the session fills it in again after a change of screen."""
    study = find_study(st.query_params.get("study") or st.session_state.get("study") or "")
    st.session_state.study = study and study.id
    if st.query_params.to_dict() != address():
        st.query_params.from_dict(address())
    return study
