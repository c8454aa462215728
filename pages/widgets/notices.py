"""Saying why an action was refused, in view however far the screen has been scrolled."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import streamlit as st
from pydantic import ValidationError
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import RerunException

from engine.errors import InputError
from engine.recipe import plainly
from engine.store import RefusedError
from pages.widgets.text import literal


@dataclass
class _Board:
    """The title and text of the notice that is waiting, and its place while a screen is being drawn."""

    notice: tuple[str, str] | None = None
    place: DeltaGenerator | None = None

    def draw(self) -> None:
        if self.notice and self.place:
            title, text = self.notice
            self.place.container(key="notice").warning(literal(text), title=title)


def _board() -> _Board:
    return st.session_state.setdefault("notices", _Board())


def post(title: str, text: str, redraw: bool = False) -> None:
    """It stays until the next action. Outside a drawing, or with `redraw`, this does not return."""
    board = _board()
    board.notice = title, text
    if redraw or board.place is None:
        st.rerun()
    board.draw()


@contextmanager
def explained() -> Iterator[None]:
    """Around a change: if it is refused, the reason is in view and the screen is still drawn."""
    try:
        yield
    except RefusedError:
        # The screen that would carry the notice is no longer theirs to see.
        raise
    except (InputError, ValidationError) as error:
        post("Not changed", plainly(error))


@contextmanager
def shown() -> Iterator[None]:
    """Around the drawing of a screen."""
    board = _board()
    # Always there, since a new element would move, and so reset, those below it.
    place = board.place = st.empty()
    board.draw()
    carried = None
    try:
        yield
    except RerunException:
        carried = board.notice
        raise
    finally:
        # An interrupted drawing can end after the next has begun.
        if board.place is place:
            board.notice, board.place = carried, None
