"""Which study this browser tab has open. Only its opaque id is in the URL; all else is in the store."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import streamlit as st

from engine.recipe import Recipe
from engine.store import RefusedError
from engine.studies import Study
from engine.studies.access import GONE
from pages.state import door

if TYPE_CHECKING:
    from engine.store import Job
    from engine.studies import Run


def open_study(study: Study | None) -> None:
    st.session_state.study = study and study.id
    st.query_params.from_dict(address())


def address() -> dict[str, str]:
    return {"study": st.session_state.study} if st.session_state.get("study") else {}


def current_study() -> Study | None:
    """The URL wins, for a refresh; the session fills it in again after a change of screen."""
    study_id = st.query_params.get("study") or st.session_state.get("study") or ""
    study = door.study(study_id)
    if study is None and study_id == st.session_state.get("study"):
        st.toast(GONE, icon=":material/lock:", duration="long")
    st.session_state.study = study and study.id
    if study:
        note_opening(study)
    if st.query_params.to_dict() != address():
        st.query_params.from_dict(address())
    return study


def note_opening(study: Study, detail: str | None = None) -> None:
    """Say that this is the study on screen. It is logged once for each tab, not on every click."""
    st.session_state.on_screen, st.session_state.stamp = study, study.stamp
    noted = st.session_state.setdefault("opened", set())
    if (study.id, detail) not in noted:
        study.permit.record("opened", detail)
        noted.add((study.id, detail))


def on_screen() -> Study:
    """The study that the screen was drawn from."""
    study: Study | None = st.session_state.get("on_screen")
    if study is None:
        raise RefusedError(GONE)
    return study


def redrawn_alone(draw: Callable[[], None]) -> None:
    """Draw a part whose widgets rerun only it. If the study has changed meanwhile, they rerun the whole screen."""
    drawn = False

    @door.fragment
    def part() -> None:
        nonlocal drawn
        if drawn and on_screen().stamp != st.session_state.stamp:
            st.rerun()
        drawn = True
        draw()

    part()


def require(study_id: str) -> Study:
    if study := door.study(study_id):
        return study
    raise RefusedError(GONE)


def _study_of(run: Run) -> Study:
    """A run is shared by all who see it and has no permit, so it is changed only through its study's."""
    study = require(on_screen().id)
    if not run.folder.is_relative_to(study.folder):
        raise RefusedError(GONE)
    return study


def start(
    run: Run,
    workers: int | None = None,
    asking: Job | None = None,
    recipe: Recipe | None = None,
    logged: bool = True,
) -> None:
    """Start or resume a run of the study on screen, first `asking` it for an extra.

    Work that a screen starts for itself is not `logged` as something that the person ran.
    """
    study = _study_of(run)
    if asking:
        run.ask_for(asking, recipe=recipe)
    run.start(workers)
    if logged:
        study.permit.record("ran", run.folder.name)


def cancel(run: Run) -> None:
    study = _study_of(run)
    run.cancel()
    study.permit.record("cancelled", run.folder.name)
