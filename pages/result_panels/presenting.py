"""The presenting view: a committee's questions in large type, one at a time."""

from dataclasses import replace

import streamlit as st

from engine.figures import enlarged
from engine.report import Answer, Evidence, not_for, standing_marks
from pages.widgets.exhibits import show
from pages.widgets.text import literal

SLIDE = "slide"


def go_to(slide: int | None) -> None:
    st.session_state[SLIDE] = slide


def present(evidence: Evidence, answers: list[Answer]) -> None:
    at, last = st.session_state[SLIDE], len(answers)
    with st.container(key="presenting"):
        with st.container(key="slide"):
            if at < last:
                _answer(answers[at])
            else:
                st.header("It must not be used for", anchor=False)
                st.markdown("\n".join(f"- {limit}" for limit in not_for(evidence)))
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            marks = [f":orange-badge[{mark}]" for mark in standing_marks(evidence)]
            st.markdown(" ".join([literal(evidence.recipe.name), *marks]), width="stretch")
            st.text(f"{at + 1} of {last + 1}")
            st.button("Previous", shortcut="Left", disabled=at == 0, on_click=_step, args=(-1, last))
            st.button("Next", shortcut="Right", disabled=at == last, on_click=_step, args=(1, last))
            st.button("Close", shortcut="Esc", on_click=go_to, args=(None,))


def _step(step: int, last: int) -> None:
    go_to(min(max((st.session_state[SLIDE] or 0) + step, 0), last))


def _answer(answer: Answer) -> None:
    st.header(literal(answer.question), anchor=False)
    beside = answer.exhibit and answer.exhibit.fits_half
    words, picture = st.columns([2, 3], gap="large") if beside else (st.container(), st.container())
    with words:
        st.subheader(literal(answer.headline), anchor=False)
        st.markdown(literal(answer.detail))
    if exhibit := answer.exhibit:
        with picture:
            figure = exhibit.figure and enlarged(exhibit.figure)
            show(replace(exhibit, title=exhibit.title or answer.question, figure=figure), titled=False)
