"""Checking an edit against the recipe that its author saw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import streamlit as st

from engine.recipe import Recipe
from engine.studies.study import Study
from pages.components import session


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


def watched(study: Study) -> Study:
    """The study, with its edits checked against what this tab shows."""
    study.permits = partial(_permits, study.id)
    return study


def _permits(study_id: str, stored: Recipe, edited: Recipe) -> bool:
    """Edits to different parts of a recipe are both kept. Of two to one part, the later is refused."""
    session.require(study_id)
    view = st.session_state.views[study_id]
    view.clashed = any(getattr(view.seen, part) != value != getattr(edited, part) for part, value in stored)
    if not view.clashed:
        view.seen, view.drawing = edited, view.drawing and edited
    elif view.drawing:
        st.rerun()
    return not view.clashed
