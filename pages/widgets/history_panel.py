"""Undo, and the list of a study's revisions."""

from collections.abc import Callable
from functools import partial
from itertools import islice

import streamlit as st

from engine.store import Revision
from engine.studies import Study
from pages.state import door
from pages.widgets import notices
from pages.widgets.text import literal

_PAGE = 25


def controls(study: Study, head: Revision) -> None:
    """One row in the sidebar."""
    # The screen in view may show nothing of what was taken back.
    if st.session_state.pop("went_back", False):
        st.toast(literal(head.summary), icon=":material/undo:")
    change = study.history.to_undo(head)
    with st.sidebar.container(horizontal=True, gap="small"):
        # Keyed by the revision, so that the second half of a double click takes back nothing more.
        st.button(
            "Undo",
            key=f"undo:{study.id}:{head.number}",
            help=literal(change.summary) if change else None,
            on_click=_act,
            args=[study.undo],
            disabled=change is None,
            icon=":material/undo:",
            type="tertiary",
        )
        if st.button("History", icon=":material/history:", type="tertiary"):
            _revisions(study)


def _act(action: Callable[[], None]) -> None:
    with notices.explained():
        action()
        st.session_state.went_back = True
    st.rerun()


def _older(shown: int) -> None:
    st.session_state.revisions_shown = shown + _PAGE


@door.dialog("History of this study", width="medium")
def _revisions(study: Study) -> None:
    st.caption("Going back loses nothing: it is a change like any other, and can be undone.")
    shown = st.session_state.get("revisions_shown", _PAGE)
    revisions = list(islice(study.history.newest_first(), shown + 1))
    were_run = {attempt.revision for attempt in study.attempts}
    for revision in revisions[:shown]:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            with st.container(gap=None):
                badge = " :blue-badge[Run]" if revision.number in were_run else ""
                st.markdown(literal(revision.summary) + badge)
                who = f", {revision.who}" if revision.who else ""
                when = f"{revision.when.astimezone():%d %b %Y, %H:%M}"
                st.caption(literal(f"Revision {revision.number}, {when}{who}"))
            if revision is revisions[0]:
                st.badge("Now", color="green")
            else:
                st.button(
                    "Go back to this",
                    key=f"restore:{revision.number}",
                    on_click=_act,
                    args=[partial(study.restore, revision.number)],
                    disabled=revision.recipe == revisions[0].recipe,
                )
    if len(revisions) > shown:
        st.button("Show older revisions", on_click=_older, args=[shown], type="tertiary")
