"""The screens, in the order of the work, and moving between them."""

from typing import NoReturn

import streamlit as st

from pages.components import session

SCREENS = {
    "studies": ("Studies", "folder_open"),
    "data": ("Data", "table"),
    "review": ("Review", "search"),
    "selection": ("Feature selection", "filter_alt"),
    "compare": ("Compare models", "leaderboard"),
    "patient": ("Patient", "person"),
    "methods": ("Methods", "science"),
}


def _file(screen: str) -> str:
    return f"pages/{screen}.py"


def show() -> None:
    pages = [
        st.Page(_file(name), title=title, icon=f":material/{icon}:")
        for name, (title, icon) in SCREENS.items()
    ]
    page = st.navigation(pages)
    st.set_page_config(page_title=f"{page.title} · Graftwise")
    if study := session.current_study():
        st.sidebar.caption("Open study")
        st.sidebar.text(study.recipe.name)
    page.run()


def go_to(screen: str) -> NoReturn:
    st.switch_page(_file(screen), query_params=session.address())


def next_step(screen: str, label: str) -> None:
    st.page_link(_file(screen), label=label, icon=":material/arrow_forward:", query_params=session.address())
