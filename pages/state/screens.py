"""The screens, in the order of the work, and moving between them."""

from contextlib import nullcontext
from typing import NoReturn

import streamlit as st

from pages.server import sign_in, sign_in_screen, startup
from pages.state import door, editing, session

SCREENS = {
    "studies": ("Studies", "folder_open"),
    "data": ("Data", "table"),
    "review": ("Review", "search"),
    "selection": ("Feature selection", "filter_alt"),
    "compare": ("Compare models", "leaderboard"),
    "patient": ("Patient", "person"),
    "report": ("Report", "description"),
    "methods": ("Published methods", "science"),
}
_WHEN_SHARED = {"bedside": ("Bedside", "bed")}


def _file(screen: str) -> str:
    return f"pages/{screen}.py"


def show() -> None:
    pages = [
        st.Page(_file(name), title=title, icon=f":material/{icon}:")
        for name, (title, icon) in (SCREENS | (_WHEN_SHARED if sign_in.required() else {})).items()
    ]
    page = st.navigation(pages, position="sidebar" if sign_in.admitted() else "hidden")
    st.set_page_config(page_title=f"{page.title} · Graftwise")
    door.new_screen()
    sign_in_screen.admit()
    st.sidebar.space("xxsmall")
    if study := session.current_study():
        with st.sidebar.container(gap="xxsmall"):
            st.caption("Open study")
            st.text(study.recipe.name)
    sign_in_screen.account()
    if page.title != pages[0].title:
        startup.await_libraries()
    with editing.showing(study) if study else nullcontext():
        page.run()


def go_to(screen: str) -> NoReturn:
    st.switch_page(_file(screen), query_params=session.address())


def next_step(screen: str, label: str) -> None:
    st.page_link(_file(screen), label=label, icon=":material/arrow_forward:", query_params=session.address())
