"""Clicks on a chart or a grid, which Streamlit knows only as a selection that lasts."""

from collections.abc import Callable
from typing import Any

import streamlit as st


def on_click(name: str, act: Callable[[Any], None]) -> dict[str, Any]:
    """A widget's options, so that `act` gets each selection once. A new key then lets go of it."""
    count = f"clicks:{name}"
    key = f"{count}:{st.session_state.setdefault(count, 0)}"

    def clicked() -> None:
        st.session_state[count] += 1
        act(st.session_state[key]["selection"])

    return {"key": key, "on_select": clicked}
