"""Graftwise's dashboard. Start it with `graftwise` or `streamlit run app.py`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.server import startup
from pages.server.gate import Gate
from pages.state import screens

ASSETS = Path(__file__).parent / "assets"


def main() -> None:
    st.set_page_config(page_icon=str(ASSETS / "mark.svg"), layout="wide", initial_sidebar_state=250)
    st.logo(str(ASSETS / "logo.svg"), size="large", icon_image=str(ASSETS / "mark.svg"))
    st.html(ASSETS / "style.css")
    screens.show()


# A callable, so that a deep link cannot run a file in pages/ without passing through main().
app = st.App(main, middleware=[Middleware(Gate)], lifespan=startup.lifespan, on_script_error=startup.on_error)
