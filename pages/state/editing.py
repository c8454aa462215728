"""Tying each action in a browser tab to the revision that the tab showed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import streamlit as st

from engine.store import ClashError, Revision, Viewpoint, changed_parts
from engine.studies import Study
from pages.server import sign_in
from pages.widgets import history_panel, notices
from pages.widgets.notices import explained
from pages.widgets.text import literal

__all__ = ["as_seen", "explained", "showing", "watched"]


@dataclass
class _Sight:
    """A revision's number, and the name of the run on the screens."""

    revision: int
    run: str | None


@dataclass
class _View:
    """What this tab last showed, and what it is drawing now."""

    seen: _Sight
    drawing: _Sight | None = None


def _view(study_id: str) -> _View:
    return st.session_state.views[study_id]


class _Tab(Viewpoint):
    """What this tab showed, looked up when the change is made."""

    def __init__(self, study_id: str) -> None:
        self.study_id = study_id

    def seen(self) -> int:
        return _view(self.study_id).seen.revision

    def saved(self, revision: Revision) -> None:
        view = _view(self.study_id)
        for sight in filter(None, (view.seen, view.drawing)):
            sight.revision = revision.number

    def clashed(self, clash: ClashError) -> None:
        _refuse("Your change was not saved", _meanwhile(clash.later))


def watched(study: Study) -> Study:
    """The study, with its changes checked against what this tab shows."""
    study.viewpoint = _Tab(study.id)
    return study


@contextmanager
def showing(study: Study) -> Iterator[None]:
    """Around the drawing of a screen, so that an action can be checked against what its author saw."""
    head = study.revision
    sight = _Sight(head.number, study.latest_run_name)
    view = st.session_state.setdefault("views", {}).setdefault(study.id, _View(sight))
    if head.number != view.seen.revision and head.who != sign_in.person():
        st.toast(literal(_meanwhile(head)), icon=":material/group:", duration="long")
    history_panel.controls(watched(study), head)
    view.drawing = sight
    try:
        with notices.shown():
            yield
    finally:
        # An interrupted drawing can end after the next has begun.
        if view.drawing is sight:
            view.seen, view.drawing = sight, None


def as_seen(study: Study) -> bool:
    """For an action that rests on the whole study, such as Run or Freeze: nothing has moved out of sight."""
    seen, head = _view(study.id).seen, study.revision
    base = study.history.get(seen.revision)
    if base is None or set(changed_parts(base.recipe, head.recipe)) - {"name"}:
        _refuse("Nothing was done", _meanwhile(head))
    elif study.latest_run_name != seen.run:
        _refuse("Nothing was done", "Meanwhile this study was run again, and its results have changed.")
    else:
        return True
    return False


def _meanwhile(revision: Revision) -> str:
    who = "you, in another tab," if revision.who == sign_in.person() else revision.who or "someone"
    return f"Meanwhile {who} changed this study. {revision.summary}"


def _refuse(title: str, reason: str) -> None:
    advice = "The screen shows the study as it now stands. Try again if you still want to."
    notices.post(title, f"{reason} {advice}", redraw=True)
