"""Which study this browser tab has open. Only its opaque id is in the URL; all else is in the store."""

from typing import TYPE_CHECKING

import streamlit as st

from engine.errors import InputError
from engine.studies import access, audit
from engine.studies.study import Study
from pages.components import sign_in

if TYPE_CHECKING:
    from engine.studies.run import Run

GONE = "This study has been deleted, or is no longer shared with you."


def open_study(study: Study | None) -> None:
    st.session_state.study = study and study.id
    st.query_params.from_dict(address())


def address() -> dict[str, str]:
    return {"study": st.session_state.study} if st.session_state.get("study") else {}


def current_study() -> Study | None:
    """The URL wins, for a refresh; the session fills it in again after a change of screen."""
    study_id = st.query_params.get("study") or st.session_state.get("study") or ""
    study = access.study_for(sign_in.person(), study_id)
    st.session_state.study = study and study.id
    if study:
        note_opening(study)
    if st.query_params.to_dict() != address():
        st.query_params.from_dict(address())
    return study


def note_opening(study: Study, detail: str | None = None) -> None:
    """Once for each tab, not on every click."""
    noted = st.session_state.setdefault("opened", set())
    if (study.id, detail) not in noted:
        audit.record(sign_in.person(), "opened", study.id, detail)
        noted.add((study.id, detail))


def require(study_id: str) -> None:
    """For callbacks and fragments, which act on a screen that may have been drawn before sharing ended."""
    if not access.study_for(sign_in.person(), study_id):
        raise InputError(GONE)


def start(run: "Run", workers: int | None = None, asking: str | None = None) -> None:
    """Start or resume a run of the open study, first `asking` it for an extra."""
    study_id = address().get("study", "")
    require(study_id)
    audit.record(sign_in.person(), "ran", study_id, run.folder.name)
    if asking:
        run.ask_for(asking)
    run.start(workers)


def cancel(run: "Run") -> None:
    require(address().get("study", ""))
    run.cancel()
