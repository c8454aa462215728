"""The line under a chart or table: its note, and a menu that saves it."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from engine.store import RefusedError
from pages.state import session
from pages.widgets.downloads import download
from pages.widgets.text import literal

# By a button's label: the file's name, and what makes it, given whether the data are synthetic.
Savers = Mapping[str, tuple[str, Callable[[bool], bytes]]]


def footer(note: str, savers: Savers) -> None:
    """Someone who has only the bedside use of a model gets no menu, as they may export nothing."""
    try:
        study = session.on_screen()
        study.permit.check("study")
    except RefusedError:
        savers = {}
    with st.container(horizontal=True, wrap=False, horizontal_alignment="right"):
        if note:
            st.caption(literal(note), width="stretch")
        if savers:
            with st.popover("Save", type="tertiary", icon=":material/download:"):
                for label, (name, make) in savers.items():
                    download(label, partial(make, study.about.synthetic), name, key=None, type="tertiary")
