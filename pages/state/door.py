"""The one way from a screen to the studies. Whatever is got here checks person, sign-in and role at each use.

A callback, fragment, dialog or download acts on a screen that was drawn earlier. So a study carries a permit,
which its files cannot be reached without, and fragments and dialogs check all that their screen holds.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import streamlit as st

from engine.store import Action, RefusedError
from engine.studies import Study, access, library
from pages.server import sign_in, startup


def study(study_id: str) -> Study | None:
    """A study that this person owns or edits."""
    found = access.study_for(sign_in.current().person, study_id)
    return found and _hold(found)


def studies() -> list[Study]:
    return [_hold(each) for each in access.studies_for(sign_in.current().person)]


def bedside_models() -> list[tuple[Study, str]]:
    """Each frozen model shared with this person, as a study that allows nothing else, and a version's id."""
    return [
        (_hold(each, version), version) for each, version in access.bedside_models(sign_in.current().person)
    ]


def create(make: Callable[[str], Study], action: Action = "created", detail: str | None = None) -> Study:
    """The new study that `make` adds to the library, given its owner."""
    startup.await_libraries()
    made = study(make(sign_in.person()).id)
    if made is None:
        raise RefusedError(access.GONE)
    made.permit.record(action, detail)
    return made


def owns(held: Study) -> bool:
    return access.owns(sign_in.person(), held)


def delete(held: Study) -> None:
    access.delete(sign_in.person(), held)


def new_screen() -> None:
    """Forget what the last screen held, as the whole page is drawn again."""
    st.session_state.held = {}


def _hold(held: Study, version: str | None = None) -> Study:
    st.session_state.setdefault("held", {})[held.id, version] = held.permit
    return held


def _still_allowed() -> bool:
    try:
        sign_in.person()
        for (study_id, _), permit in st.session_state.get("held", {}).items():
            permit.check("model")
            if library.find_study(study_id) is None:
                return False
    except RefusedError:
        return False
    return True


def _checked(draw: Callable[..., None]) -> Callable[..., None]:
    @wraps(draw)
    def checked(*args: Any, **options: Any) -> None:
        if not _still_allowed():
            # The whole page is drawn again, with only what this person may now see.
            new_screen()
            st.rerun()
        startup.await_libraries()
        draw(*args, **options)

    return checked


def fragment(draw: Callable[..., None] | None = None, **options: Any) -> Any:
    """`st.fragment`, with the check before each rerun."""
    if draw is None:
        return lambda draw: fragment(draw, **options)
    return st.fragment(_checked(draw), **options)


def dialog(title: str, **options: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`st.dialog`, with the check before each rerun."""
    return lambda draw: st.dialog(title, **options)(_checked(draw))
