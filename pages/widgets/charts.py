"""Showing a figure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from pages.widgets.clicks import on_click
from pages.widgets.saving import footer

_CONFIG = {"displayModeBar": False, "showSendToCloud": False}


def chart(
    figure: go.Figure,
    alt: str,
    key: str | None = None,
    note: str = "",
    on_point: Callable[[int], None] | None = None,
) -> None:
    """`on_point` is called with the `customdata` of a point that is clicked."""
    if on_point:
        clicks = on_click("chart", partial(_clicked, on_point))
        st.plotly_chart(figure, config=_CONFIG, alt=alt, selection_mode="points", **clicks)
    else:
        st.plotly_chart(figure, config=_CONFIG, alt=alt, key=key)
    kinds = {"svg": "As SVG, for print", "png": "As PNG, for slides"}
    footer(
        note, {label: (f"chart.{kind}", partial(_image, figure, alt, kind)) for kind, label in kinds.items()}
    )


def _image(figure: go.Figure, title: str, kind: Any, synthetic: bool) -> bytes:
    # Matplotlib is slow to import, and only a saved chart needs it.
    from engine.figures.printing import image

    return image(figure, kind, f"Synthetic data. {title}" if synthetic else title)


def _clicked(on_point: Callable[[int], None], selection: Any) -> None:
    for point in selection["points"][:1]:
        if isinstance(place := point.get("customdata"), int):
            on_point(place)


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
            st.plotly_chart(draw(shown), config=_CONFIG, alt=alt, key=f"live-{turn}")
    drawn = f".st-key-live:has(.st-key-live-{newest} .cartesianlayer .subplot)"
    st.html(f"<style>{drawn} .st-key-live-{1 - newest} {{ visibility: hidden; }}</style>")
