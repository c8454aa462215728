"""Which study this browser tab has open. Only its opaque id is in the URL; all else is in the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import streamlit as st

from engine.errors import InputError
from engine.recipe import Recipe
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
        study.permits = partial(_permits, study.id)
        note_opening(study)
    if st.query_params.to_dict() != address():
        st.query_params.from_dict(address())
    return study


@dataclass
class _View:
    """The recipe that this tab last showed, and the one that it is drawing now."""

    seen: Recipe
    drawing: Recipe | None = None
    clashed: bool = False


@contextmanager
def showing(study: Study) -> Iterator[None]:
    """Around the drawing of a screen, so that an edit can be checked against what its author saw."""
    recipe = study.recipe
    view = st.session_state.setdefault("views", {}).setdefault(study.id, _View(recipe))
    # Always there, since a new element would move, and so reset, those below it.
    notice = st.empty()
    if view.clashed:
        notice.warning(
            "This was changed in another tab, or by someone else, and is shown as it now stands. "
            "Make your change again if you still want it.",
            title="Your change was not saved",
        )
    view.drawing, view.clashed = recipe, False
    try:
        yield
    finally:
        # An interrupted drawing can end after the next has begun.
        view.seen, view.drawing = view.drawing or recipe, None


def _permits(study_id: str, stored: Recipe, edited: Recipe) -> bool:
    """Edits to different parts of a recipe are both kept. Of two to one part, the later is refused."""
    require(study_id)
    view = st.session_state.views[study_id]
    view.clashed = any(getattr(view.seen, part) != value != getattr(edited, part) for part, value in stored)
    if not view.clashed:
        view.seen, view.drawing = edited, view.drawing and edited
    elif view.drawing:
        st.rerun()
    return not view.clashed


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
