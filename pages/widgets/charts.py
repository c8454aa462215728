"""Showing a figure."""

from collections.abc import Callable

import plotly.graph_objects as go
import streamlit as st

_CONFIG = {"displayModeBar": False, "showSendToCloud": False}


def chart(figure: go.Figure, alt: str, key: str | None = None) -> None:
    st.plotly_chart(figure, config=_CONFIG, alt=alt, key=key)


def live_chart(draw: Callable[[int], go.Figure], frame: int, alt: str, scope: str) -> None:
    """Show `draw(frame)` without a flicker.

    Streamlit rebuilds a chart whenever its data change, leaving a blank for a moment. So two charts
    take turns in one place, and the older is hidden only once the newer has been drawn.
    """
    frames, newest = st.session_state.get(f"live:{scope}", ([frame, frame], 0))
    if frame != frames[newest]:
        newest = 1 - newest
        frames[newest] = frame
    st.session_state[f"live:{scope}"] = frames, newest
    with st.container(key="live"):
        for turn, shown in enumerate(frames):
            chart(draw(shown), alt, f"live-{turn}")
    drawn = f".st-key-live:has(.st-key-live-{newest} .cartesianlayer .subplot)"
    st.html(f"<style>{drawn} .st-key-live-{1 - newest} {{ visibility: hidden; }}</style>")
