"""The top of a screen: what it is for, and which step is missing if it has nothing to show."""

from typing import NoReturn

import streamlit as st

from engine.studies import Study
from pages.state import editing, screens, session
from pages.widgets.text import literal


def heading(title: str, purpose: str | None = None) -> Study:
    st.title(title, anchor=False)
    if purpose:
        st.caption(purpose)
    study = session.current_study()
    if study is None:
        first("No study is open.", "studies", "Start or open a study")
    return editing.watched(study)


def question(study: Study, sentence: str) -> None:
    badge = ":orange-badge[Synthetic data] " if study.about.synthetic else ""
    st.markdown(f"{badge}**{literal(sentence)}**")


def first(reason: str, screen: str, label: str) -> NoReturn:
    st.info(reason)
    screens.next_step(screen, label)
    st.stop()
