"""The study's open questions, each answered in a click."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from engine.cohort import Change, Question, answered
from engine.studies import Study
from engine.text import counted
from pages.widgets.bound import edit
from pages.widgets.text import literal

STATUSES = (
    "Censored: follow-up simply ended, and the event may still have come. Competing event: it ruled the event "
    "out, as a transplant rules out death on the waiting list."
)
_FIRST = 4


def questions_panel(study: Study, questions: Sequence[Question]) -> None:
    if not questions:
        return
    waits = any(not question.meanwhile for question in questions)
    with st.container(border=True, gap="small", key="questions"):
        st.markdown(
            f":material/help: **{counted(len(questions), 'question')} that only you can answer.** "
            + (
                "Answer before you run."
                if waits
                else "You can run first; the results will list what is unanswered."
            )
        )
        if any(question.topic == "status" for question in questions):
            st.caption(STATUSES)
        for at, question in enumerate(questions[:_FIRST]):
            ask(study, question, at)
        if rest := questions[_FIRST:]:
            more = st.expander(f"{len(rest)} more", key="more-questions", on_change="rerun")
            if more.open:
                with more:
                    for at, question in enumerate(rest, _FIRST):
                        ask(study, question, at)
        later = [each.answers["Known only later"] for each in questions if "Known only later" in each.answers]
        if len(later) > 2:
            changes = [change for answer in later for change in answer]
            _button(study, f"All {len(later)} columns in question are known only later", changes, "all-later")


def ask(study: Study, question: Question, at: int = 0) -> None:
    """One question, beside a button for each answer."""
    text, buttons = st.columns([1, 1], vertical_alignment="center")
    text.markdown(
        f"{literal(question.text)} :gray[{literal(question.meanwhile)}]"
        if question.meanwhile
        else literal(question.text)
    )
    with buttons.container(horizontal=True, horizontal_alignment="right", gap="xsmall"):
        for label, changes in question.answers.items():
            # Keyed by its text, so that a double click cannot answer the question that takes its place.
            _button(study, label, changes, f"answer:{at}:{question.text}:{label}")


def _button(study: Study, label: str, changes: Sequence[Change], key: str) -> None:
    st.button(label, key=key, on_click=edit, args=(study, partial(answered, changes=changes)))
